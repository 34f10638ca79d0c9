"""The means and spreads of columns, and standardising by them. A weight counts as repeating its row."""

import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix, dense
from robustsep.data.remote import RemoteMatrix


def standardized(X: Matrix, center: Array, scale: Array) -> Matrix:
    """(X - center) / scale. A sparse matrix stays sparse unless it is centred."""
    if isinstance(X, RemoteMatrix):
        return X.mapped(lambda block: standardized(block, center, scale), is_sparse=X.is_sparse and not center.any())
    if sp.issparse(X) and not center.any():
        return sp.csr_array((X.data / scale[X.indices], X.indices, X.indptr), X.shape)
    return (dense(X) - center) / scale
