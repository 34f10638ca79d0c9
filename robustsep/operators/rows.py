"""The passes over a matrix, chosen by where and how it is held."""

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix
from robustsep.data.remote import RemoteMatrix
from robustsep.operators.in_memory import TEACHING_SIZE, rows_in_memory
from robustsep.operators.local_rows import Rows, scaled_csr

__all__ = ["TEACHING_SIZE", "Rows", "may_compile", "rows_of", "with_columns"]


def rows_of(X: Matrix) -> Rows:
    """The passes over X, wherever it is held."""
    if isinstance(X, RemoteMatrix):
        from robustsep.operators.dask_rows import DaskRows

        return DaskRows(X)
    return rows_in_memory(X)


def may_compile(rows: Rows) -> bool:
    """Whether the rows are too many for a teaching problem, or part of such rows whose loops are compiled."""
    return rows.entries > TEACHING_SIZE or type(rows) is not Rows


def with_columns(X: Matrix, sign: Array | None, *columns: Array) -> Matrix:
    """The matrix (sign ∘ X, columns...), in the layout of X."""
    if isinstance(X, RemoteMatrix):
        n, added = X.shape[0], sum(column.size // len(column) for column in columns)
        sizes = {"width": X.width + added, "nnz": X.nnz + n * added}
        return X.mapped(with_columns, np.ones(n) if sign is None else sign, *columns, **sizes)
    if not sp.issparse(X):
        return np.column_stack([X if sign is None else X * sign[:, None], *columns])
    if sign is not None:
        X = scaled_csr(X, sign)
    return sp.hstack([X, sp.csr_array(np.column_stack(columns))], format="csr") if columns else X
