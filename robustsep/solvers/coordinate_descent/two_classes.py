"""Dual coordinate descent (Hsieh et al., 2008) for sparse data with an L2 penalty, as in LIBLINEAR.

Rows that sit firmly at a bound are set aside, and are looked at again whenever the true gap is measured.
A free intercept is the multiplier of Σ αᵢsᵢ = 0, in an augmented Lagrangian that is re-centred after each epoch.
"""

import functools
from typing import Any

import numpy as np

from robustsep.atoms.losses.loss import Pieces
from robustsep.data.arrays import Array
from robustsep.operators.sparse_loops import arrays_of
from robustsep.operators.threads import parallel_map
from robustsep.solvers.coordinate_descent.two_class_loops import ALPHA, epoch, shuffle
from robustsep.solvers.forms.linear import Form, Iterate
from robustsep.solvers.forms.linear_gaps import dual_value, rebalanced
from robustsep.solvers.reductions.aggregation import least
from robustsep.solvers.run import Run

BIAS_SHARE = 0.03  # of a row's mean squared norm
MANY_ROWS = 100_000  # more than stay in cache
MIN_SHARED = 2_500_000  # entries; smaller epochs lose more progress on two cores than they gain time
LEEWAY = 2.0  # in typical residuals
FIRST_DRIFT, DRIFT_EPOCHS = 9, 3  # from this epoch on, and this often, it looks for rows that still drift
REPEATS = 128
BUSY_SHARE = 0.4  # of the squared moves


def dual_descent(
    form: Form, run: Run, start: Iterate | None, most_passes: float, is_impatient: bool = False
) -> Iterate:
    """Gives up after `most_passes` passes' worth of rows, or at once if slow and either impatient or ill-suited."""
    rows, loss, n = form.rows, form.loss, form.rows.n
    numbers = tuple(map(float, loss.pieces))
    state = np.column_stack([np.zeros(n), form.cost * form.sign, form.target, np.full(n, -1.0)])
    w, b, imbalance = np.zeros(rows.p), 0.0, 0.0
    if start is not None and start.alpha is not None:
        alpha = rebalanced(form, form.clipped(start.alpha))
        state[:, ALPHA], w, b = alpha / form.cost, rows.tdot(alpha * form.sign), float(start.b)
    sample = rows.X.data[:: rows.entries // 4096 + 1]
    bias_size = form.intercept * (BIAS_SHARE * (sample @ sample) / max(len(sample), 1) * rows.entries / n or 1.0)
    order, leeway, goal = np.arange(n), np.inf, max(0.8 * run.tol, 3e-3 * (not loss.is_smooth))
    passes, measured_at, epochs, lower, last_gaps = 0.0, 0.0, 0, 0.0, np.inf
    sweep = functools.partial(epoch, *arrays_of(rows.X), state)
    earlier: Array | None = None
    while True:
        epochs, passes = epochs + 1, passes + len(order) / n + 0.002
        shuffle(order, 8 if len(order) > MANY_ROWS else 1, epochs)
        is_shared = len(order) * rows.entries / n > max(MIN_SHARED, 8 * rows.p)
        moved_b = b + bias_size * imbalance
        if not is_impatient and epochs >= FIRST_DRIFT and epochs % DRIFT_EPOCHS == 0:
            if earlier is not None:
                drifting = _drifting(order, state[order, ALPHA] - earlier[order])
                moved_b = sweep(drifting, w, moved_b, bias_size, numbers, np.inf, 1.0)[1]
            earlier = state[:, ALPHA].copy()
        order, moved_b, gaps, typical = _epoch(sweep, order, w, is_shared, moved_b, bias_size, numbers, leeway)
        imbalance, b = (moved_b - b) / (bias_size or 1), moved_b
        leeway = LEEWAY * typical
        if epochs < 6 or epochs % 8 == 0:
            lower = dual_value(form, state[:, ALPHA] * form.cost, w, abs(w))
        run.report(lower, lower + gaps)
        has_hardly_begun = epochs == 3 and gaps > lower and not run.expired
        if has_hardly_begun and (is_impatient or _is_dominated(form)):
            return Iterate(w, b, state[:, ALPHA] * form.cost)
        is_over = passes > most_passes or run.expired
        # The gaps were met during the epoch, so the gap at its end is lower by about half an epoch's progress.
        expected, last_gaps = gaps * min(1, gaps / last_gaps) ** 0.5 if 0 < last_gaps < np.inf else gaps, gaps
        if expected > goal * lower and passes < 2 * measured_at + 10 and not is_over:
            continue
        x = Iterate(w.copy(), b, rebalanced(form, state[:, ALPHA] * form.cost))
        r = form.residuals(x)
        (stretch, upper), passes = _best_stretch(form, x, r), passes + 0.5
        lower = dual_value(form, x.alpha, w, None if form.intercept else abs(w))
        gap = (upper - lower) / upper if upper else 0.0
        if gap <= run.tol or is_over:
            return Iterate(stretch * x.w, stretch * b, x.alpha, gap=gap)
        # Stretching can make the true gap far less than the estimate; rows that were set aside, far more.
        overestimate = max(1.0, expected / (upper - lower))
        goal = overestimate * max(run.tol * (0.5 if gap < 2 * run.tol else 0.9), gap / 30)
        measured_at, last_gaps = passes, np.inf
        order = np.flatnonzero(~_is_settled(loss.pieces, state[:, ALPHA], r, leeway))


def _is_settled(pieces: Pieces, a: Array, r: Array, leeway: float) -> Array:
    """Say which multipliers rest at 0 or at a limit, with their residuals more than `leeway` from moving them."""
    lo, hi, eps, q, is_entropic = pieces
    if is_entropic:
        return np.zeros(len(a), bool)
    is_idle = (a == 0) & ((abs(r) if lo else r) < eps - leeway)
    return is_idle | ((a == hi) | (a == lo) & (a != 0)) & (np.sign(a) * (r - q * a) > eps + leeway)


def _is_dominated(form: Form) -> bool:
    """Whether a few unscaled features make all rows nearly parallel, so that no multiplier can move far alone."""
    squares = form.rows.gram_diagonal(np.ones(form.rows.n))
    return bool(squares[least(-squares, 10)].sum() > 0.9 * squares.sum())


def _drifting(order: Array, moves: Array) -> Array:
    """An epoch's worth of visits to the few rows that moved most, or none if all rows moved alike.

    Near-duplicate rows pass their multipliers to each other in tiny steps, long after the other rows have settled.
    """
    is_busy = least(-abs(moves), -(-len(order) // REPEATS))
    return np.tile(order[is_busy], REPEATS * (moves[is_busy] @ moves[is_busy] > BUSY_SHARE * (moves @ moves)))


def _epoch(sweep: Any, order: Array, w: Array, is_shared: bool, *settings: Any) -> tuple[Array, float, float, float]:
    """The rows that are kept, b, the rows' gaps and a typical residual. w is updated in place.

    On two cores each takes half of the rows and its own copy of w, and counts its changes twice to stand in for the
    other's. The copies' mean is then the true w, and the dual still rises (CoCoA+; Ma et al., 2015).
    """
    halves = [(half, w.copy()) for half in np.array_split(order, 2)] if is_shared else [(order, w)]
    kept, b, gaps, typical = zip(*parallel_map(lambda half: sweep(*half, *settings, float(len(halves))), halves))
    if is_shared:
        np.multiply(halves[0][1] + halves[1][1], 0.5, out=w)
    order = np.concatenate([half[:count] for (half, _), count in zip(halves, kept)])
    return order, sum(b) / len(b), sum(gaps), max(typical)


def _best_stretch(form: Form, x: Iterate, r: Array) -> tuple[float, float]:
    """At a large C, margins just short of 1 cost more than stretching the plane does. The factor, and the value."""
    best, short = (form.value(x, r), 1.0), r[(r > 0) & (x.alpha < form.cost)]
    if form.loss.has_margin and not form.loss.is_smooth and len(short):
        penalty = form.penalty.terms(x.w).sum()
        for stretch in 1 + np.quantile(short, [0.5, 0.9, 0.99, 1]):
            best = min(best, (stretch**2 * penalty + form.cost @ form.loss.value(1 - stretch * (1 - r)), stretch))
    return best[1], best[0]
