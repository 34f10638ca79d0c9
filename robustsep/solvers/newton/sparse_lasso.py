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
from robustsep.solvers.newton.momentum import sweep_with_momentum
from robustsep.solvers.newton.quadratic import violations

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

    def descend(self, model: Any, wanted: Array, accuracy: float, last_count: int) -> tuple[Array, int]:
        """Minimise Newton's model over the wanted weights, until its violations have fallen by `accuracy`.

        Returns the weights, and the number of sweeps that this took.

        Common features all resemble the constant one, which slows coordinate descent. An intercept takes that
        direction out. Without one, most of it is taken out all the same, and fed back between sweeps (ADMM).
        """
        w, d, l1, l2 = model.w, model.d, model.penalty.norm_weight, model.penalty.l2
        self._store(wanted[self.counts[wanted] == 0], model.v, l1)
        entries = self.counts[wanted].sum()
        kept = min(1.0, KEPT_FEATURES / max(entries / len(d), 1)) if model.mass == np.inf else 0.0
        share = (1 - kept) / (d.sum() or 1.0)
        is_wanted = np.zeros(len(w), bool)
        is_wanted[wanted] = True
        j = np.concatenate([columns for columns, *_ in self.batches])
        damping = model.damping[j] if np.ndim(model.damping) else np.zeros(len(j))
        if model.reach:
            largest = np.max([found[j, 1] for found in self.survey], axis=0)
            damping += model.reach.damping(violations(w[j], model.v[j] - l2 * w[j], l1), largest)
        features = np.column_stack(
            [w[j], model.v[j] + damping * w[j], -np.ones(len(j)), np.zeros(len(j)), l2 + damping]
        )
        ends = np.cumsum([len(columns) for columns, *_ in self.batches])
        work = [
            (np.flatnonzero(is_wanted[columns]), arrays, features[end - len(columns) : end])
            for (columns, *arrays), end in zip(self.batches, ends)
        ]
        state, shift = np.zeros((len(self.blocks), self.block_rows, 2), np.float32), np.zeros(1)
        state.reshape(-1, 2)[: len(d), 0] = d
        first = violations(w[wanted], model.v[wanted] - l2 * w[wanted], l1)

        def sweep() -> float:
            for order, *_ in work:
                self.rng.shuffle(order)
            left, moved = _sweep(work, state, l1, share, shift[0], entries > MIN_SHARED)
            shift[0] = (1 - kept) * moved
            return left + bool(kept) * moved**2 * (features[:, 3] @ features[:, 3])

        moving = features[:, 0], state[..., 1], shift
        count = sweep_with_momentum(sweep, moving, accuracy**2 * (first @ first), last_count)
        w = w.copy()
        w[j] = features[:, 0]
        return w, count

    def entries_in(self, columns: Array) -> float:
        return float(sum(found[columns, 0].sum() for found in self.survey))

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


def _sweep(
    work: list[Any], state: Array, l1: float, share: float, shift: float, is_shared: bool
) -> tuple[float, float]:
    """The squared violations and the new shift. Two cores share the columns as dual descent shares its rows."""
    states = [state, state.copy()] if is_shared else [state]

    def sweep(k: int) -> tuple[float, float]:
        violations, own_shift = 0.0, shift
        for order, arrays, features in work:
            mine, echo = order[k :: len(states)].copy(), float(len(states))
            found, own_shift = sweep_columns(mine, *arrays, states[k], features, l1, share, own_shift, echo)
            violations += found
        return violations, own_shift

    violations, shifts = zip(*parallel_map(sweep, range(len(states))))
    if is_shared:
        state += states[1]
        state *= 0.5
    return sum(violations), sum(shifts) / len(shifts)
