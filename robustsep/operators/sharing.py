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
_in_turn = ContextVar("in_turn", default=False)


@contextmanager
def sharing_rows(in_turn: bool = True) -> Iterator[None]:
    """Keep the last matrix's passes meanwhile. The matrix must not change.

    Only solves that come in turn share a Gram matrix. Side by side, an answer would depend on which thread was first.
    """
    token = _shared.set(_shared.get() or _Shared())
    order = _in_turn.set(in_turn)
    try:
        yield
    finally:
        _in_turn.reset(order)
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
    rows.is_shared = _in_turn.get()
    shared.last = X, rows
    return rows
