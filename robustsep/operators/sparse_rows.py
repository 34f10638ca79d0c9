"""The passes over a large CSR matrix: compiled, on all cores, and skipping rows of weight 0."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix
from robustsep.operators import sparse_loops as loops
from robustsep.operators.local_rows import Rows, added, plain, sparse_view
from robustsep.operators.threads import parallel_map

FEW_VECTORS = 6  # SciPy is better at more


class SparseRows(Rows):
    def __init__(self, X: Matrix) -> None:
        super().__init__(X)
        self.indptr, self.indices, self.data = loops.arrays_of(X)

    def dot(self, w: Array) -> Array:
        return super().dot(w) if w.ndim > 1 else np.concatenate(self._each(loops.dot, (), plain(w)))

    def tdot(self, a: Array) -> Array:
        if a.ndim == 1:
            return added(self._each(loops.tdot, (a,), self.p, False))
        return super().tdot(a) if a.shape[1] > FEW_VECTORS else np.array([self.tdot(column) for column in a.T]).T

    def gram(self, d: Array) -> Array:
        work = self.entries / self.n / 2 * np.count_nonzero(d) / self.n
        return added(self._each(loops.gram, (d,), self.p, work=work, results=self.p**2 / 2))

    def gram_dot(self, d: Array, u: Array) -> Array:
        return added(self._each(loops.gram_dot, (d,), plain(u)))

    def gram_diagonal(self, d: Array) -> Array:
        return added(self._each(loops.tdot, (d,), self.p, True))

    def take_columns(self, columns: Array) -> Matrix:
        if self.entries >= 2**31 or (np.diff(columns) <= 0).any():
            return super().take_columns(columns)
        places = np.full(self.p, -1, np.int32)
        places[columns] = np.arange(len(columns))
        indptr = np.zeros(self.n + 1, np.int32)
        np.cumsum(np.concatenate(self._each(loops.count_placed, (), places, results=1)), out=indptr[1:])
        indices, data = np.empty(indptr[-1], np.int32), np.empty(indptr[-1])
        self._each(loops.copy_placed, (indptr[:-1], indptr[1:]), places, indices, data, results=1)
        return sparse_view(sp.csr_array, (self.n, len(columns)), data, indices, indptr)

    @classmethod
    def in_memory(cls, X: Matrix) -> Rows:
        return cls(X) if sp.issparse(X) else Rows(X)  # the loops are loaded, so small parts use them too

    def _each(
        self,
        loop: Callable[..., Array],
        per_row: tuple[Array, ...],
        *shared: Any,
        work: float = 1,
        results: float = 0,
    ) -> list[Array]:
        per_row = tuple(map(plain, per_row))

        def task(span: slice) -> Array:
            parts = (a[span] for a in per_row)
            return loop(self.indptr[span.start : span.stop + 1], self.indices, self.data, *parts, *shared)

        return parallel_map(task, self.spans(work, results))
