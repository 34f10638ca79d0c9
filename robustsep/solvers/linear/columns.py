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
KEPT_FEATURES = 4.0  # the constant direction keeps the weight of about this many features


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

    def descend(self, model: Any, wanted: Array, accuracy: float) -> Array:
        """Minimise Newton's model over the wanted weights, until its violations have fallen by `accuracy`.

        Common features all resemble the constant one, which slows coordinate descent. An intercept takes that
        direction out. Without one, most of it is taken out all the same, and fed back between sweeps (ADMM).
        """
        w, d, l1, l2 = model.w, model.d, model.penalty.l1, model.penalty.l2
        self._store(wanted[~self.is_stored[wanted]])
        moment, mass, kept = model.moment, model.mass, 0.0
        if mass == np.inf:
            per_row = (self.counts[0][wanted].sum() + self.counts[1][wanted].sum()) / len(d)
            moment, mass, kept = model.rows.tdot(d), d.sum() or 1.0, min(1.0, KEPT_FEATURES / max(per_row, 1))
        is_wanted = np.zeros(len(w), bool)
        is_wanted[wanted] = True
        work: list[Any] = []
        for j, *arrays in self.batches:
            features = [w[j], model.v[j], -np.ones(len(j)), moment[j], moment[j] * (1 - kept) / mass]
            work.append((np.flatnonzero(is_wanted[j]), arrays, np.column_stack(features)))
        state, shift = np.zeros((len(d), 2), np.float32), 0.0
        state[:, 0] = d
        pull = model.v - l2 * w
        first = np.where(w == 0, np.maximum(abs(pull) - l1, 0), pull - l1 * np.sign(w))[wanted]
        for _ in range(MOST_SWEEPS):
            violations = 0.0
            for order, arrays, features in work:
                self.rng.shuffle(order)
                found, shift = sweep_columns(order, *arrays, state, features, l1, l2, shift)
                violations += found
            violations += bool(kept) * shift**2 * (moment[wanted] @ moment[wanted])
            if violations <= accuracy**2 * (first @ first):
                break
            shift *= 1 - kept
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
