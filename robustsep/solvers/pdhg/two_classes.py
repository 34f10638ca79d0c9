"""Problems too large to factorise: epochs of a first-order method, each on the rows and features that are in play.

The true gap is measured between epochs, on all the data, and the sets are then chosen afresh.
"""

import math
from dataclasses import replace

import numpy as np

from robustsep.checker.certificate import relative_gap
from robustsep.checker.hull import summing_to_one
from robustsep.checker.rounding import Floats
from robustsep.data.arrays import Array
from robustsep.modelling.structures import members
from robustsep.solvers.forms.linear import Form, Iterate
from robustsep.solvers.forms.linear_gaps import correlations, dual_value, first_alpha, rebalanced
from robustsep.solvers.pdhg.saddle import Saddle, spreads
from robustsep.solvers.reductions.aggregation import Fold, least, pieces
from robustsep.solvers.run import Run

MIN_STEPS, EPOCH_SHARE = 41, 0.3  # an epoch may take this share of the steps so far
FIRST_COLUMNS = 1000
SPARE, MIN_SPARE = 0.15, 200  # idle rows and features that are taken along, as a share of those in play
FLOOR = 0.3  # of a feature's spread over all rows; one that few working rows use must not take huge steps
MAX_REWEIGHTING = 3.0  # in one epoch


def by_working_sets(form: Form, run: Run, start: Iterate | None, most_steps: int) -> Iterate:
    """The best plane and the best multipliers that were met."""
    x = _first_guess(form)
    if start is not None and start.alpha is not None:
        x = replace(start, w=form.penalty.within_bounds(start.w), alpha=form.clipped(start.alpha))
    spread = spreads(form, np.ones(form.rows.n))
    length = math.sqrt(spread.sum()) or 1.0
    weight, steps, was_moving = _first_weight(form, length), 0, np.zeros(form.rows.n, bool)
    best, lower, upper = x, -math.inf, math.inf
    while True:
        r, alpha = form.residuals(x), _feasible(form, x.alpha)
        pull = correlations(form, alpha, x.w)
        above = _value(form, x, r)
        below = dual_value(form, alpha, x.w, None if form.penalty.is_bounded else pull, run.tol * above / 4)
        if above < upper:
            best, upper = replace(x, alpha=best.alpha), above
        if below > lower:
            best, lower = replace(best, alpha=alpha), below
        run.report(lower, upper)
        gap, hulls_meet = relative_gap(lower, upper), form.hulls and -lower <= (1e-13 * length) ** (1 + form.penalty.l2)
        if gap <= run.tol or hulls_meet or steps >= most_steps or run.expired or not math.isfinite(above):
            return replace(best, gap=gap)

        (piece, distance), columns = pieces(form, r), _columns_in_play(form, x.w, pull)
        is_resting = np.where(piece == 0, x.alpha == 0, form.is_at_limit(x.alpha) & (piece * x.alpha > 0))
        is_moving = ~is_resting | form.loss.is_smooth
        is_in = was_moving | _with_nearest(is_moving, distance, min(3 * relative_gap(below, above), 1))
        fold, was_moving = Fold(form, is_in, piece), is_moving
        saddle = Saddle(fold.smaller.take_columns(columns), weight, FLOOR * spread[columns])
        x = replace(x, w=x.w[columns], alpha=fold.down(x.alpha))
        x, imbalance, taken = saddle.epoch(x, max(MIN_STEPS, int(EPOCH_SHARE * steps)), run)
        x = replace(x, w=np.bincount(columns, x.w, form.rows.p), alpha=fold.up(x.alpha))
        weight *= min(max(math.sqrt(imbalance), 1 / MAX_REWEIGHTING), MAX_REWEIGHTING)
        steps += taken


def _first_guess(form: Form) -> Iterate:
    alpha = first_alpha(form)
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
        return rebalanced(form, alpha)
    alpha = alpha.copy()
    for is_member in members(form.sign, form.intercept) > 0:
        cap = form.cost[is_member] * (np.inf if form.is_hard else 1)
        alpha[is_member] = summing_to_one(Floats(form.rows), alpha[is_member], cap)
    return alpha


def _value(form: Form, x: Iterate, r: Array) -> float:
    """A hard margin's level is the least margin, whatever the iterate has."""
    excess = r.max() if form.is_hard else 0.0
    return float(form.value(replace(x, level=x.level - excess), r - excess))


def _columns_in_play(form: Form, w: Array, pull: Array) -> Array:
    """The weights that are not 0, and those that are pulled hardest. Their number can about double."""
    has_kinks = form.penalty.norm_weight or form.sets is not None and form.sets.norm == 1
    if not (form.penalty.is_lasso and has_kinks):
        return np.arange(form.rows.p)
    is_used = w != 0
    used = int(np.count_nonzero(is_used))
    held = pull[is_used].sum() / max(used, 1) if form.hulls else form.penalty.norm_weight
    wanting = min(int(np.count_nonzero((pull > held) & ~is_used)), max(used, FIRST_COLUMNS))
    return np.flatnonzero(_with_nearest(is_used, -pull, wanting / max(used, 1)))


def _with_nearest(is_in_play: Array, distance: Array, growth: float) -> Array:
    """Those in play, and the nearest others: a few spare ones, and `growth` times as many as are in play."""
    count = int(np.count_nonzero(is_in_play))
    extra = max(MIN_SPARE, int(SPARE * count)) + int(growth * max(count, 1))
    return least(np.where(is_in_play, -np.inf, distance), count + extra)
