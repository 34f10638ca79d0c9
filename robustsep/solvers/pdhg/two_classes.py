"""The primal-dual method for one plane: each epoch works on the rows and features that are in play."""

import math
from dataclasses import replace

import numpy as np

from robustsep.checker.certificate import relative_gap
from robustsep.checker.hull import summing_to_one
from robustsep.checker.rounding import Floats
from robustsep.data.arrays import Array
from robustsep.modelling.structures import members
from robustsep.solvers.forms.iterate import Best, Iterate
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.pdhg.driver import pdhg
from robustsep.solvers.pdhg.saddle import Saddle, spreads
from robustsep.solvers.reductions.aggregation import Aggregation, least, pieces
from robustsep.solvers.run import Run

FIRST_COLUMNS = 1000
SPARE, MIN_SPARE = 0.15, 200  # idle rows and features that are taken along, as a share of those in play
FLOOR = 0.3  # of a feature's spread over all rows; one that few working rows use must not take huge steps


def solve_by_pdhg(form: Form, run: Run, start: Iterate | None, max_steps: float = math.inf) -> Iterate:
    state = PlaneState(form, run, start)
    return pdhg(state, run, _first_weight(form, state.row_length), max_steps)


class PlaneState:
    def __init__(self, form: Form, run: Run, start: Iterate | None) -> None:
        self.form = form
        self.run = run
        has_start = start is not None and start.alpha is not None
        self.x = replace(start, alpha=form.clipped(start.alpha)) if start and has_start else _first_guess(form)
        self.best = Best(self.x)
        self.spread = spreads(form, np.ones(form.rows.n))
        self.row_length = math.sqrt(self.spread.sum()) or 1.0
        self.was_moving = np.zeros(form.rows.n, bool)

    def measure(self) -> bool:
        form, x = self.form, self.x
        self.r = form.residuals(x)
        alpha = _feasible(form, x.alpha)
        self.correlations = form.correlations(alpha, x.w)
        upper = _value(form, x, self.r)
        lower = form.dual_value(alpha, x.w, self.correlations, self.run.tol * upper / 4)
        self.gap = relative_gap(lower, upper)
        self.best.offer(replace(x, alpha=alpha), lower, upper)
        hulls_meet = form.hulls and -self.best.lower <= (1e-13 * self.row_length) ** (1 + form.penalty.l2)
        return math.isfinite(upper) and not hulls_meet

    def epoch(self, max_steps: int, weight: float) -> tuple[float, int]:
        form, x = self.form, self.x
        rows = self._rows_in_play()
        columns = _columns_in_play(form, x.w, self.correlations)
        saddle = Saddle(rows.smaller.take_columns(columns), weight, FLOOR * self.spread[columns])
        x, imbalance, taken = saddle.epoch(replace(x, w=x.w[columns], alpha=rows.down(x.alpha)), max_steps, self.run)
        self.x = replace(x, w=np.bincount(columns, x.w, form.rows.p), alpha=rows.up(x.alpha))
        return imbalance, taken

    def _rows_in_play(self) -> Aggregation:
        """Keep the rows that move or have just moved, and the nearest others. The rest are aggregated."""
        form, alpha = self.form, self.x.alpha
        piece, distance = pieces(form, self.r)
        is_resting = np.where(piece == 0, alpha == 0, form.is_at_limit(alpha) & (piece * alpha > 0))
        is_moving = ~is_resting | form.loss.is_smooth
        is_in = self.was_moving | _with_nearest(is_moving, distance, min(3 * self.gap, 1))
        self.was_moving = is_moving
        return Aggregation(form, is_in, piece)


def _first_guess(form: Form) -> Iterate:
    alpha = form.first_alpha()
    if not form.hulls:
        alpha = form.clipped(alpha / (2 * abs(alpha / form.cost).max() or 1))
    return Iterate(form.penalty.within_bounds(np.zeros(form.rows.p)), 0.0, alpha)


def _first_weight(form: Form, length: float) -> float:
    """A typical multiplier over a typical residual. `length` is a typical row's."""
    if form.hulls:
        return 1 / length ** (1 + form.penalty.l2)
    return float(form.cost.mean() / (form.target.std() or 1))


def _feasible(form: Form, alpha: Array) -> Array:
    if not form.hulls:
        return form.rebalanced(alpha)
    alpha = alpha.copy()
    for is_member in members(form.sign, form.intercept) > 0:
        cap = form.cost[is_member] * (np.inf if form.is_hard else 1)
        alpha[is_member] = summing_to_one(Floats(form.rows), alpha[is_member], cap)
    return alpha


def _value(form: Form, x: Iterate, r: Array) -> float:
    """A hard margin's level is the least margin, whatever the iterate has."""
    excess = r.max() if form.is_hard else 0.0
    return float(form.value(replace(x, level=x.level - excess), r - excess))


def _columns_in_play(form: Form, w: Array, correlations: Array) -> Array:
    """The weights that are not 0, and those that are most correlated. Their number can about double."""
    has_kinks = form.penalty.norm_weight or form.sets is not None and form.sets.norm == 1
    if not (form.penalty.is_lasso and has_kinks):
        return np.arange(form.rows.p)
    is_used = w != 0
    used = int(np.count_nonzero(is_used))
    held = correlations[is_used].sum() / max(used, 1) if form.hulls else form.penalty.norm_weight
    wanting = min(int(np.count_nonzero((correlations > held) & ~is_used)), max(used, FIRST_COLUMNS))
    return np.flatnonzero(_with_nearest(is_used, -correlations, wanting / max(used, 1)))


def _with_nearest(is_in_play: Array, distance: Array, growth: float) -> Array:
    """Those in play, and the nearest others: a few spare ones, and `growth` times as many as are in play."""
    count = int(np.count_nonzero(is_in_play))
    extra = max(MIN_SPARE, int(SPARE * count)) + int(growth * max(count, 1))
    return least(np.where(is_in_play, -np.inf, distance), count + extra)
