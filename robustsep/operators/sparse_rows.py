"""The passes over a large CSR matrix: compiled, on all cores, and skipping rows of weight 0."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix
from robustsep.operators import sparse_loops as loops
from robustsep.operators.local_rows import ENTRIES_PER_TASK, MAX_TASKS, Rows, plain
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
            return _added(self._each(loops.tdot, (a,), self.p, False))
        return super().tdot(a) if a.shape[1] > FEW_VECTORS else np.array([self.tdot(column) for column in a.T]).T

    def gram(self, d: Array) -> Array:
        return _added(self._each(loops.gram, (d,), self.p, work=self.entries / self.n / 2, results=self.p**2 / 8))

    def gram_dot(self, d: Array, u: Array) -> Array:
        return _added(self._each(loops.gram_dot, (d,), plain(u)))

    def gram_diagonal(self, d: Array) -> Array:
        return _added(self._each(loops.tdot, (d,), self.p, True))

    @classmethod
    def in_memory(cls, X: Matrix) -> Rows:
        return cls(X) if sp.issparse(X) else Rows(X)  # the loops are loaded, so small parts use them too

    def _tasks(self, work: float, results: float) -> int:
        """Each task has its own results to clear and add up, so it must have much more work than that."""
        tasks = int(min(work * self.entries / max(ENTRIES_PER_TASK / 1.5, 12 * results), MAX_TASKS, self.n))
        return max(tasks - tasks % 2, 1)

    def _each(
        self,
        loop: Callable[..., Array],
        per_row: tuple[Array, ...],
        *shared: Any,
        work: float = 1,
        results: float = 0,
    ) -> list[Array]:
        tasks, per_row = self._tasks(work, results or self.p), tuple(map(plain, per_row))

        def task(k: int) -> Array:
            first, last = self.n * k // tasks, self.n * (k + 1) // tasks
            parts = (a[first:last] for a in per_row)
            return loop(self.indptr[first : last + 1], self.indices, self.data, *parts, *shared)

        return parallel_map(task, range(tasks))


def _added(parts: list[Array]) -> Array:
    return functools.reduce(lambda total, part: np.add(total, part, out=total), parts)
