"""Choose between NumPy's or SciPy's products and the compiled loops, for a matrix in memory."""

import scipy.sparse as sp

from robustsep.data.arrays import Matrix
from robustsep.operators.dense_rows import DenseRows, is_plain_array
from robustsep.operators.local_rows import Rows

TEACHING_SIZE = 50_000  # entries; up to here nothing is compiled
MIN_COMPILED_DENSE = 250_000  # entries; fewer stay in cache, so that NumPy's extra passes cost little


def rows_in_memory(X: Matrix) -> Rows:
    """The passes over a dense or CSR matrix."""
    if sp.issparse(X) and X.nnz > TEACHING_SIZE:
        from robustsep.operators.sparse_rows import SparseRows

        return SparseRows(X)
    return DenseRows(X) if is_plain_array(X) and X.size > MIN_COMPILED_DENSE else Rows(X)
