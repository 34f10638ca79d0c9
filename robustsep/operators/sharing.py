"""Let a run of solves on one matrix, as along a path, share its best storage and its last Gram matrix."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from robustsep.data.arrays import Matrix
from robustsep.operators.rows import Rows, rows_of
from robustsep.operators.storage import in_best_storage


@dataclass
class _Shared:
    last: tuple[Matrix, Rows] | None = None  # one value, since parts may be solved on several threads


_shared: ContextVar[_Shared | None] = ContextVar("shared_rows", default=None)


@contextmanager
def sharing_rows() -> Iterator[None]:
    """Keep the last matrix's passes meanwhile. The matrix must not change."""
    token = _shared.set(_shared.get() or _Shared())
    try:
        yield
    finally:
        _shared.reset(token)


def rows_for_solving(X: Matrix) -> Rows:
    """Return the passes over X in its best storage."""
    shared = _shared.get()
    if shared is None:
        return rows_of(in_best_storage(X))
    last = shared.last
    if last is not None and last[0] is X:
        return last[1]
    rows = rows_of(in_best_storage(X))
    rows.is_shared = True
    shared.last = X, rows
    return rows
