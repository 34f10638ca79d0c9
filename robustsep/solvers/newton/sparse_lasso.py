"""The columns of a CSR matrix that coordinate descent has needed so far, copied out at four bytes an entry.

They only shape Newton's step. The gradient always comes from X itself, so the answer keeps its full precision.
"""

from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.rows import Rows
from robustsep.operators.sparse_loops import arrays_of
from robustsep.operators.threads import parallel_map
from robustsep.solvers.newton.lasso_loops import scatter_columns, survey_columns, sweep_columns

MAX_SWEEPS = 100
MIN_SHARED = 2_500_000  # entries in a sweep
KEPT_FEATURES = 4.0  # the constant direction keeps the weight of about this many features


class Columns:
    def __init__(self, rows: Rows) -> None:
        indptr, self.indices, self.data = arrays_of(rows.X)
        self.block_rows = min(-(-rows.n // 2), 2**16)  # a row's number within its block fits 16 bits
        self.blocks = [indptr[first : first + self.block_rows + 1] for first in range(0, rows.n, self.block_rows)]
        self.survey = parallel_map(lambda block: survey_columns(block, self.indices, self.data, rows.p), self.blocks)
        self.counts = np.zeros(rows.p)  # of stored entries
        self.batches: list[tuple[Array, ...]] = []  # columns, their starts, rows, values, and units
        self.rng = np.random.default_rng(0)

    def descend(self, model: Any, wanted: Array, accuracy: float) -> Array:
        """Minimise Newton's model over the wanted weights, until its violations have fallen by `accuracy`.

        Common features all resemble the constant one, which slows coordinate descent. An intercept takes that
        direction out. Without one, most of it is taken out all the same, and fed back between sweeps (ADMM).
        """
        w, d, l1, l2 = model.w, model.d, model.penalty.norm_weight, model.penalty.l2
        self._store(wanted[self.counts[wanted] == 0], model.v, l1)
        moment, mass, kept = model.moment, model.mass, 0.0
        if mass == np.inf:
            per_row = self.counts[wanted].sum() / len(d)
            moment, mass, kept = model.rows.tdot(d), d.sum() or 1.0, min(1.0, KEPT_FEATURES / max(per_row, 1))
        is_wanted = np.zeros(len(w), bool)
        is_wanted[wanted] = True
        work: list[Any] = []
        for j, *arrays in self.batches:
            features = [w[j], model.v[j], -np.ones(len(j)), moment[j], moment[j] * (1 - kept) / mass]
            work.append((np.flatnonzero(is_wanted[j]), arrays, np.column_stack(features)))
        state, shift = np.zeros((len(self.blocks), self.block_rows, 2), np.float32), 0.0
        state.reshape(-1, 2)[: len(d), 0] = d
        descent = model.v - l2 * w
        first = np.where(w == 0, np.maximum(abs(descent) - l1, 0), descent - l1 * np.sign(w))[wanted]
        for _ in range(MAX_SWEEPS):
            for order, *_ in work:
                self.rng.shuffle(order)
            violations, shift = _sweep(work, state, l1, l2, shift, self.counts[wanted].sum() > MIN_SHARED)
            violations += bool(kept) * shift**2 * (moment[wanted] @ moment[wanted])
            if violations <= accuracy**2 * (first @ first):
                break
            shift *= 1 - kept
        w = w.copy()
        for (columns, *_), (*_, features) in zip(self.batches, work):
            w[columns] = features[:, 0]
        return w

    def _store(self, columns: Array, v: Array, l1: float) -> None:
        if not len(columns):
            return
        # Each batch costs a pass over X, so take along the columns that are likely to be wanted next.
        sizes = np.where(self.counts == 0, abs(v), 0)
        likely = np.flatnonzero(sizes > 0.7 * l1)
        columns = np.union1d(columns, likely[np.argsort(-sizes[likely])[: 2 * len(columns) + 1000]])
        places = np.full(len(self.counts), -1, np.int32)
        places[columns] = np.arange(len(columns))
        counts, largest = np.array([found[columns] for found in self.survey], dtype=float).T
        self.counts[columns] = np.maximum(counts.sum(axis=1), 1)
        starts = np.r_[0, np.cumsum(counts)].astype(np.uint64)
        units = np.maximum(largest.max(axis=1), 1e-300) / (2**15 - 1)
        rows, values = np.empty(starts[-1], np.uint16), np.empty(starts[-1], np.int16)

        def copy(k: int) -> None:
            ends = starts[k : -1 : len(self.blocks)].copy()
            scatter_columns(self.blocks[k], self.indices, self.data, places, units, ends, rows, values)

        parallel_map(copy, range(len(self.blocks)))
        self.batches.append((columns, starts, rows, values, units))


def _sweep(work: list[Any], state: Array, l1: float, l2: float, shift: float, is_shared: bool) -> tuple[float, float]:
    """The squared violations and the new shift. Two cores share the columns as dual descent shares its rows."""
    states = [state, state.copy()] if is_shared else [state]

    def share(k: int) -> tuple[float, float]:
        violations, own_shift = 0.0, shift
        for order, arrays, features in work:
            mine, echo = order[k :: len(states)].copy(), float(len(states))
            found, own_shift = sweep_columns(mine, *arrays, states[k], features, l1, l2, own_shift, echo)
            violations += found
        return violations, own_shift

    violations, shifts = zip(*parallel_map(share, range(len(states))))
    if is_shared:
        state += states[1]
        state *= 0.5
    return sum(violations), sum(shifts) / len(shifts)
