"""The columns of a CSR matrix that coordinate descent has needed so far, copied out in single precision.

They only shape Newton's step. The gradient always comes from X itself, so the answer keeps its full precision.
"""

from typing import Any

import numpy as np

from formulations.arrays import Array
from robustsep.passes.rows import Rows
from robustsep.passes.sparse_loops import arrays_of
from robustsep.solvers.linear.lasso_loops import count_entries, scatter_columns, sweep_columns
from robustsep.threads import parallel_map

MOST_SWEEPS = 100


class Columns:
    def __init__(self, rows: Rows) -> None:
        self.indptr, self.indices, self.data = arrays_of(rows.X)
        self.halves = [(0, rows.n // 2), (rows.n // 2, rows.n)]
        self.counts = parallel_map(
            lambda half: count_entries(self.indices[self.indptr[half[0]] : self.indptr[half[1]]], rows.p),
            self.halves,
        )
        self.is_stored = np.zeros(rows.p, bool)
        self.batches: list[tuple[Array, Array, Array, Array]] = []  # columns, their starts, rows, values
        self.rng = np.random.default_rng(0)

    def descend(
        self,
        wanted: Array,
        w: Array,
        pull: Array,
        d: Array,
        moment: Array,
        mass: float,
        l1: float,
        l2: float,
        accuracy: float,
    ) -> Array:
        """Minimise Newton's model over the wanted weights, until its violations have fallen by `accuracy`."""
        self._store(wanted[~self.is_stored[wanted]])
        is_wanted = np.zeros(len(w), bool)
        is_wanted[wanted] = True
        work: list[Any] = []
        for columns, *arrays in self.batches:
            parts = w[columns], pull[columns] + l2 * w[columns], -np.ones(len(columns)), moment[columns]
            work.append(
                (np.flatnonzero(is_wanted[columns]), arrays, np.column_stack([*parts, parts[3] / mass]))
            )
        state, shift = np.zeros((len(d), 2), np.float32), 0.0
        state[:, 0] = d
        first = np.where(w == 0, np.maximum(abs(pull) - l1, 0), pull - l1 * np.sign(w))[wanted]
        for _ in range(MOST_SWEEPS):
            violations = 0.0
            for order, arrays, features in work:
                self.rng.shuffle(order)
                found, shift = sweep_columns(order, *arrays, state, features, l1, l2, shift)
                violations += found
            if violations <= accuracy**2 * (first @ first):
                break
        w = w.copy()
        for (columns, *_), (*_, features) in zip(self.batches, work):
            w[columns] = features[:, 0]
        return w

    def _store(self, columns: Array) -> None:
        if not len(columns):
            return
        is_new = np.zeros(len(self.is_stored), bool)
        is_new[columns] = self.is_stored[columns] = True
        starts = np.r_[0, np.cumsum(self.counts[0][columns] + self.counts[1][columns])].astype(np.uint64)
        rows, values = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.float32)

        def copy(half: int) -> None:
            (first, last), ends = self.halves[half], np.zeros(len(is_new), np.uint64)
            ends[columns] = starts[:-1] + (half * self.counts[0][columns]).astype(np.uint64)
            scatter_columns(
                self.indptr[first : last + 1], self.indices, self.data, first, is_new, ends, rows, values
            )

        parallel_map(copy, (0, 1))
        self.batches.append((columns, starts, rows, values))
