"""Hold a matrix in the way that suits its share of non-zeros, whichever way it came."""

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Matrix
from robustsep.operators.local_rows import sparse_view
from robustsep.operators.rows import TEACHING_SIZE

# Products and Gram matrices cost about the same either way where about a quarter of the entries are not 0.
SPARSE_UP_TO, DENSE_FROM = 0.2, 0.25
SAMPLED_ROWS = 100


def in_best_storage(X: Matrix) -> Matrix:
    """Return X itself, or a copy where the other layout is clearly quicker to multiply by."""
    n, p = X.shape
    if sp.issparse(X):
        return X.toarray() if X.nnz >= DENSE_FROM * n * p else X
    if not isinstance(X, np.ndarray) or n * p * SPARSE_UP_TO <= TEACHING_SIZE or n * p >= 2**31:
        return X
    sample = X[:: n // SAMPLED_ROWS + 1]
    share = np.count_nonzero(sample) / sample.size
    if share > SPARSE_UP_TO:
        return X
    from robustsep.operators.sparse_loops import compressed

    return sparse_view(sp.csr_array, X.shape, *compressed(X))
