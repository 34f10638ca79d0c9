"""The passes over rows that Dask holds: the local pass on each block, where the block is.

Vectors with an entry for each row stay with the caller, and each task carries its own share of them.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix
from robustsep.data.errors import InputError, require_memory
from robustsep.data.remote import RemoteMatrix, needs_memory
from robustsep.operators.in_memory import rows_in_memory
from robustsep.operators.local_rows import Rows
from robustsep.operators.threads import thread_count, using_threads

SAMPLE_BYTES, WORKING_SET_BYTES, MAX_BYTES = 2**27, 2**30, 2**32
MAX_FETCHED_WHOLE = 2**22  # entries, which is less than one block of the usual size
SMALL_PIECE, MIN_PIECE_ROWS = 15_000, 125


class Block(Rows):
    """One block, on its worker. Dask has malloc return every temporary over 128 KiB, so ours are smaller."""

    @functools.cached_property
    def cuts(self) -> list[int]:
        if self.is_sparse or (height := SMALL_PIECE // self.p) < MIN_PIECE_ROWS:
            return super().cuts
        return [*range(0, self.n, height), self.n]


class DaskRows(Rows):
    is_local = False

    def __init__(self, X: RemoteMatrix) -> None:
        self.X, (self.n, self.p) = X, X.shape
        self.is_sparse, self.entries = X.is_sparse, X.nnz
        self.row_bytes = (12 if X.is_sparse else 8) * X.nnz / self.n + 8
        self.most_sampled = max(int(SAMPLE_BYTES / self.row_bytes), 100)
        self.most_worked = int(WORKING_SET_BYTES / self.row_bytes)
        self.can_be_whole = X.nnz <= MAX_FETCHED_WHOLE

    def map(self, function: Callable[..., Any], per_row: tuple[Array, ...], join: Any, work: float) -> Any:
        def local(block: Matrix, *shares: Array) -> Array:
            return Block(block).map(function, shares, join, work)

        return join(self._each(local, self.X.shares(per_row), 8 * self.p))

    def gram(self, d: Array) -> Array:
        def local(block: Matrix, d: Array) -> Array:
            return (rows_in_memory if sp.issparse(block) else Block)(block).gram(d)  # SciPy's sparse product is slow

        return functools.reduce(np.add, self._each(local, self.X.shares([d]), 8 * self.p**2))

    def take(self, rows: Array) -> Matrix:
        size, what = len(rows) * self.row_bytes, f"Working on {len(rows):,} of the rows together"
        if size > MAX_BYTES:
            limit = f"the limit is {MAX_BYTES >> 30} GiB"
            raise InputError(f"{what} would fetch {size / 2**30:.1f} GiB from Dask, and {limit}.")
        require_memory(3 * size, what)
        order = None if (np.diff(rows) >= 0).all() else np.argsort(rows)
        places = self.X.places(np.asarray(rows if order is None else rows[order]))
        parts = list(self._each(lambda block, rows: block[rows], places)) or [np.empty((0, self.p))]
        X = sp.vstack([sp.csr_array(part) for part in parts], "csr") if self.is_sparse else np.vstack(parts)
        return X if order is None else X[np.argsort(order)]

    @classmethod
    def in_memory(cls, X: Matrix) -> Rows:
        return cls(X) if isinstance(X, RemoteMatrix) else rows_in_memory(X)  # picked columns stay with Dask

    def take_columns(self, columns: Array) -> Matrix:
        return self.X[:, columns]

    def whole(self) -> Rows:
        if not self.can_be_whole:
            raise needs_memory(f"Exact arithmetic on more than {MAX_FETCHED_WHOLE:,} entries")
        return rows_in_memory(self.take(np.arange(self.n)))

    def pieces(self, size: int) -> Iterator[Matrix]:
        return itertools.chain.from_iterable(Rows(block).pieces(size) for block in self.X.pieces())

    def _each(self, function: Callable[..., Any], shares: Any, result_bytes: float = 0) -> Iterator[Any]:
        def alone(*arguments: Any) -> Any:
            with using_threads(1):  # Dask runs a task on each core already
                return function(*arguments)

        return self.X.each(alone, shares, result_bytes, thread_count())
