"""The passes over a large dense matrix: compiled, skipping rows of weight 0, and in single precision on request."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from robustsep.data.arrays import Array, Matrix, read_only
from robustsep.data.errors import fits_in_memory
from robustsep.operators.clock import keep_time
from robustsep.operators.local_rows import BLOCK_ENTRIES, MAX_TASKS, THIN, Rows, added, plain
from robustsep.operators.threads import parallel_map

MIN_ROUGH = 32  # features; with fewer, the work on vectors outweighs the passes
LARGEST_ROUGH = 1e12  # squares and their sums must fit in single precision
LEAST_RANGE = 0.01  # of a column's size; centring a narrower one would cancel too many digits
GRAM_ROWS = 3  # for each feature, in a block whose p² results repay adding them up


class DenseRows(Rows):
    def __init__(self, X: Matrix) -> None:
        super().__init__(read_only(X))
        self.is_rough = X.dtype == np.float32

    def dot(self, w: Array) -> Array:
        if not self._suits_loops(w):
            return self._by_blas(super().dot, w)
        times = _loops().dot if self.is_rough else np.dot  # so a prediction loads nothing compiled
        return np.concatenate(self._each(times, (), plain(w)))

    def tdot(self, a: Array) -> Array:
        if not self._suits_loops(a):
            return self._by_blas(super().tdot, a)
        return added(self._each(_loops().tdot, (a,), False))

    def tdot_each(self, *vectors: Array) -> Array:
        if self.p <= THIN:
            return super().tdot_each(*vectors)
        tdot = _loops().tdot
        return self.sum(lambda block, *shares: np.array([tdot(block, a, False) for a in shares]), *map(plain, vectors))

    def gram(self, d: Array) -> Array:
        if self.p <= THIN:
            return super().gram(d)
        curved = np.flatnonzero(d)
        unit = (d.max() or 1.0) if self.is_rough else 1.0
        count = int(np.ceil(len(curved) / max(BLOCK_ENTRIES / self.p, GRAM_ROWS * self.p)))
        count += count % 2 * (len(curved) * self.p > BLOCK_ENTRIES)
        blocks = np.array_split(curved, max(count, 1))
        is_even = len(curved) == self.n and d.min() == d.max()  # then the rows need no scaled copy
        unit = d[0] if is_even else unit

        def task(first: int) -> Array:
            total = np.zeros((self.p, self.p))
            for rows in blocks[first::MAX_TASKS]:
                keep_time()
                if is_even and len(rows):
                    scaled = self.X[rows[0] : rows[-1] + 1]
                else:
                    scaled = _loops().scaled_rows(self.X, rows, np.sqrt(d[rows] / unit))
                total += scaled.T @ scaled
            return total

        total = added(parallel_map(task, range(min(len(blocks), MAX_TASKS))))
        total *= unit
        return total

    def gram_dot(self, d: Array, u: Array) -> Array:
        return added(self._each(_loops().gram_dot, (d,), plain(u)))

    def gram_diagonal(self, d: Array) -> Array:
        return added(self._each(_loops().tdot, (d,), True))

    def _each(self, loop: Callable[..., Array], per_row: tuple[Array, ...], *shared: Any) -> list[Array]:
        per_row = tuple(map(plain, per_row))
        return parallel_map(lambda span: loop(self.X[span], *(a[span] for a in per_row), *shared), self.spans())

    def _suits_loops(self, vector: Array) -> bool:
        return vector.ndim == 1 and vector.dtype != object and self.p > THIN

    def _by_blas(self, times: Callable[[Array], Array], vectors: Array) -> Array:
        """Multiply in the precision of the rows. Single precision has a short range, so the vectors are scaled."""
        if not self.is_rough:
            return times(vectors)
        unit = max(vectors.max(), -vectors.min()) or 1.0
        return np.multiply(times(np.divide(vectors, unit, out=np.empty_like(vectors, np.float32))), unit, dtype=float)

    @functools.cached_property
    def _rounded(self) -> Rows | None:
        if self.is_rough or self.p * self.vectors < MIN_ROUGH or not fits_in_memory(2 * self.X.nbytes):
            return None
        X = np.empty(self.X.shape, np.float32)
        parts = parallel_map(lambda span: _loops().round_rows(self.X[span], X[span]), self.spans(work=2))
        ends = np.vstack(parts, dtype=float)
        low, high = ends.min(axis=0), ends.max(axis=0)
        size = np.maximum(-low, high)
        is_in_range = (size > 1 / LARGEST_ROUGH) & (size < LARGEST_ROUGH) & (high - low >= LEAST_RANGE * size)
        is_exact_constant = (low == high) & (low == self.X[0]) & (size < LARGEST_ROUGH)
        return DenseRows(X) if (is_in_range | is_exact_constant).all() else None

    @property
    def rough(self) -> Rows:
        return self._rounded or self

    @classmethod
    def in_memory(cls, X: Matrix) -> Rows:
        return cls(X) if is_plain_array(X) else Rows(X)


def is_plain_array(X: Matrix) -> bool:
    """Whether the compiled loops take X."""
    return isinstance(X, np.ndarray) and X.dtype in (np.float32, np.float64) and X.flags.c_contiguous


def _loops() -> Any:
    """Numba is loaded only by the first pass that needs it."""
    from robustsep.operators import dense_loops

    return dense_loops
