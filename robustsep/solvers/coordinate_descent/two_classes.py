"""Coordinate descent for one plane.

A free intercept is the multiplier of Σ αᵢsᵢ = 0, in an augmented Lagrangian that is re-centred after each epoch.
"""

import functools
import math
from dataclasses import replace

import numpy as np

from robustsep.data.arrays import Array, read_only
from robustsep.operators.rows import Rows
from robustsep.operators.sparse_loops import arrays_of
from robustsep.operators.threads import parallel_map
from robustsep.solvers.coordinate_descent.driver import coordinate_descent
from robustsep.solvers.coordinate_descent.two_class_loops import ALPHA, epoch, shuffle
from robustsep.solvers.forms.iterate import Iterate
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.reductions.aggregation import least
from robustsep.solvers.reductions.stretching import best_stretch
from robustsep.solvers.run import Run

BIAS_SHARE = 0.03  # of a row's mean squared norm
BIAS_REACH = 30.0  # how far b moves if every multiplier crosses its range; at a small C it must still get there
BIAS_STEP = 0.1  # the most that it may come to move for one such multiplier
MANY_ROWS = 100_000  # more than stay in cache
MIN_SHARED = 2_500_000  # entries; smaller epochs lose more progress on two cores than they gain time
LEEWAY = 2.0  # in typical residuals
FIRST_DRIFT, DRIFT_EPOCHS = 9, 3  # from this epoch on, and this often, it looks for rows that still drift
FIRST_FORECAST = 4  # epochs
OPTIMISM = 1.5  # of a forecast, since later epochs gain less
FEW_PASSES = 50  # within which no row drifts for long
REPEATS = 128
BUSY_SHARE = 0.4  # of the squared moves


def solve_by_descent(
    form: Form, run: Run, start: Iterate | None, max_passes: float = math.inf, is_impatient: bool = False
) -> Iterate:
    """`is_impatient` says that a cheap method can take over, so that a slow beginning is reason enough to stop."""
    return coordinate_descent(PlaneState(form, run, start, max_passes if is_impatient else math.inf), run, max_passes)


def _end_to_end(rows: Rows) -> tuple[Array, Array | None, Array]:
    """Return where each row starts, the entries' columns unless the rows are dense, and the entries."""
    if rows.is_sparse:
        return arrays_of(rows.X)
    return np.arange(rows.n + 1, dtype=np.uint64) * np.uint64(rows.p), None, read_only(rows.X.ravel())


class PlaneState:
    """The plane, the active rows in `order`, and a line of `table` for each row, which holds its α over its cost."""

    def __init__(self, form: Form, run: Run, start: Iterate | None, patience: float) -> None:
        self.form = form
        self.run = run
        self.patience = patience  # it gives up as soon as it expects to need more passes
        self.marked_gaps = math.inf
        n = form.rows.n
        indptr, indices, data = _end_to_end(form.rows)
        self.row_length = len(data) / n
        self.table = np.column_stack([np.zeros(n), form.cost * form.sign, form.target, np.full(n, -1.0)])
        self.sweep = functools.partial(epoch, indptr, indices, data, self.table, tuple(map(float, form.loss.pieces)))
        self.w, self.b, self.imbalance = np.zeros(form.rows.p), 0.0, 0.0
        if start is not None and start.alpha is not None:
            alpha = form.rebalanced(form.clipped(start.alpha))
            self.table[:, ALPHA] = alpha / form.cost
            self.w, self.b = form.rows.tdot(alpha * form.sign), float(start.b)
        mean_square = form.stiffness / form.cost.mean() if form.intercept else 0.0
        self.bias_size = max(BIAS_SHARE * mean_square, BIAS_REACH / form.cost.sum()) if form.intercept else 0.0
        self.bias_limits = BIAS_SHARE * mean_square, max(self.bias_size, BIAS_STEP / form.cost.mean())
        self.order = np.arange(n)
        self.leeway = self.last_gaps = math.inf
        self.earlier: Array | None = None
        self.epochs, self.passes, self.lower = 0, 0.0, 0.0
        self.first_goal = max(0.8 * run.tol, 0 if form.loss.is_smooth else 3e-3)

    @property
    def alpha(self) -> Array:
        return self.table[:, ALPHA] * self.form.cost

    def epoch(self) -> float:
        self.epochs += 1
        self.passes += len(self.order) / self.form.rows.n + 0.002
        shuffle(self.order, 8 if len(self.order) > MANY_ROWS else 1, self.epochs)
        b = self._revisit_drifting(self.b + self.bias_size * self.imbalance)
        b, gaps = self._visit_active(b)
        if self.form.intercept:
            self._recentre(b)
        if self.epochs < 6 or self.epochs % 8 == 0:
            self.lower = self.form.dual_value(self.alpha, self.w, abs(self.w))
        self.run.report(self.lower, self.lower + gaps)
        if self.run.method is None and self._is_too_slow(gaps) and not self.run.expired:
            return math.nan
        # The gaps were met during the epoch, so the gap at its end is lower by about half an epoch's progress.
        progress = min(1, gaps / self.last_gaps) if 0 < self.last_gaps < math.inf else 1
        self.last_gaps = gaps
        return gaps * math.sqrt(max(progress, 0)) / self.lower if self.lower > 0 else math.inf if gaps > 0 else 0.0

    def _recentre(self, b: float) -> None:
        """Move the centre to b. Its steps grow while it keeps its direction, and shrink when it turns back."""
        before, self.imbalance = self.imbalance, (b - self.b) / self.bias_size
        self.b = b
        least_size, greatest_size = self.bias_limits
        growth = 2 if before * self.imbalance >= 0 else 1 / 4
        self.bias_size = min(max(growth * self.bias_size, least_size, 1e-9 * greatest_size), greatest_size)

    def _visit_active(self, b: float) -> tuple[float, float]:
        """Run the compiled epoch, and return b and the rows' gaps.

        In a large epoch each half of the rows gets its own copy of w, and counts its changes twice to stand in for
        the other's. The copies' mean is then the true w, and the dual still rises (CoCoA+; Ma et al., 2015).
        """
        is_shared = len(self.order) * self.row_length > max(MIN_SHARED, 8 * len(self.w))
        parts = (
            [(half, self.w.copy()) for half in np.array_split(self.order, 2)] if is_shared else [(self.order, self.w)]
        )
        settings = b, self.bias_size, self.leeway, float(len(parts))
        kept, intercepts, gaps, typical = zip(*parallel_map(lambda part: self.sweep(*part, *settings), parts))
        if is_shared:
            np.multiply(parts[0][1] + parts[1][1], 0.5, out=self.w)
        self.order = np.concatenate([rows[:count] for (rows, _), count in zip(parts, kept)])
        self.leeway = LEEWAY * max(typical)
        return sum(intercepts) / len(parts), sum(gaps)

    def _revisit_drifting(self, b: float) -> float:
        """Give an epoch's worth of visits to the few rows that moved most, if they did most of the moving. Return b.

        Near-duplicate rows pass their multipliers to each other in tiny steps, long after the others have settled.
        """
        if self.patience < FEW_PASSES or self.epochs < FIRST_DRIFT or self.epochs % DRIFT_EPOCHS or not len(self.order):
            return b
        if self.earlier is not None:
            moves = self.table[self.order, ALPHA] - self.earlier[self.order]
            is_busy = least(-abs(moves), -(-len(moves) // REPEATS))
            if moves[is_busy] @ moves[is_busy] > BUSY_SHARE * (moves @ moves):
                b = self.sweep(np.tile(self.order[is_busy], REPEATS), self.w, b, self.bias_size, math.inf, 1.0)[1]
        self.earlier = self.table[:, ALPHA].copy()
        return b

    def _is_too_slow(self, gaps: float) -> bool:
        """Forecast the passes from how the rows' gaps fell while the number of epochs last doubled."""
        if self.patience == math.inf:
            return self.epochs == 3 and gaps > self.lower and self._is_dominated()
        if self.epochs.bit_count() != 1:
            return False
        before, self.marked_gaps = self.marked_gaps, gaps
        goal = self.run.tol * max(self.lower, self.w @ self.w / 2)
        if self.epochs < FIRST_FORECAST or not gaps > goal > 0:
            return False
        if gaps >= before:
            return True
        epochs = math.log(gaps / goal) / math.log(before / gaps) * self.epochs / 2
        return OPTIMISM * epochs * len(self.order) / self.form.rows.n > self.patience

    def _is_dominated(self) -> bool:
        """Say whether a few unscaled features make all rows nearly parallel, so that no multiplier can move far."""
        squares = self.form.rows.gram_diagonal(np.ones(self.form.rows.n))
        return bool(squares[least(-squares, 10)].sum() > 0.9 * squares.sum())

    def measure(self) -> tuple[float, float]:
        form = self.form
        x = Iterate(self.w.copy(), self.b, form.rebalanced(self.alpha))
        self.r = form.residuals(x)
        self.passes += 0.5
        if form.loss.has_margin and not form.loss.is_smooth:
            factor, upper = best_stretch(form.penalty, x.w, form.cost, self.r, x.alpha < form.cost)
        else:
            factor, upper = 1.0, form.value(x, self.r)
        self.measured = Iterate(factor * x.w, factor * x.b, x.alpha)
        self.lower = form.dual_value(x.alpha, x.w, None if form.intercept else abs(x.w))
        return self.lower, upper

    def reactivate(self) -> None:
        lo, hi, eps, q, is_entropic = self.form.loss.pieces
        a, r = self.table[:, ALPHA], self.r
        is_idle = (a == 0) & ((abs(r) if lo else r) < eps - self.leeway)
        is_pressed = ((a == hi) | (a == lo) & (a != 0)) & (np.sign(a) * (r - q * a) > eps + self.leeway)
        self.order = np.arange(len(a)) if is_entropic else np.flatnonzero(~(is_idle | is_pressed))
        self.last_gaps = math.inf

    def iterate(self, gap: float) -> Iterate:
        return replace(self.measured, gap=gap) if gap < math.inf else Iterate(self.w, self.b, self.alpha)
