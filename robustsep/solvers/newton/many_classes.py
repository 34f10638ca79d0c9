"""The augmented Lagrangian method, for either loss with any penalty.

Each round minimises a smoothed objective (see subproblem.py), takes the projections as the new multipliers,
and sharpens whichever smoothing accounts for the gap. Since the multipliers are projections, inactive rows,
weights and singular values are exactly 0. The multinomial loss with the L2 penalty needs no smoothing, and
there this is Newton's method.
"""

import math
from dataclasses import replace

import numpy as np

from robustsep.data.arrays import Array
from robustsep.solvers.forms.multiclass import Form, Iterate, Smoothing
from robustsep.solvers.newton.class_gaps import Gaps, assess
from robustsep.solvers.newton.class_subproblem import Subproblem
from robustsep.solvers.run import Run

MAX_ROUNDS, MAX_STEPS, MAX_STALLS = 100, 200, 6
SLIGHT = 0.02  # a step that gains this share of the multipliers' move ends a round
ROUGH = 0.01  # an inner solve at this tolerance or above only serves as a start
MIN_SAMPLED = 4000  # rows


def augmented_lagrangian(form: Form, run: Run, start: Iterate | None) -> Iterate:
    """The first iterate that seems to meet run.tol, or else the best. Out of time, the best θ with the best α."""
    start = start or _from_sample(form, run)
    smoothing = start and start.smoothing or _first_smoothing(form)
    theta, p, Z = _first_point(form, start)
    best, bounds, stalls = None, Iterate(theta), 0
    for _ in range(MAX_ROUNDS):
        inner = Subproblem(form, theta, p, Z, smoothing)
        steps = _minimise(inner, run)
        x, gaps = assess(inner)
        if run.tol >= ROUGH and run.units is None and sum(gaps) <= run.tol:
            return x
        if sum(gaps) < run.tol / 2 and x.gap > run.tol:  # only stationarity is lacking
            _minimise(inner, run, is_final=True)
            x, gaps = assess(inner)
        run.report(x.lower, x.upper)
        bounds = bounds.joined(x)
        if best is None or (x.gap, x.upper) < (best.gap, best.upper):
            best, stalls = x, 0
        stalls += sum(gaps) < max(run.tol, 1e-9) or steps == MAX_STEPS and x is not best and best.gap < 0.5
        if x.gap <= run.tol or stalls > MAX_STALLS or run.expired or not np.isfinite(sum(gaps)):
            break
        if not inner.is_smooth and 0 < (share := 1e3 * x.upper / form.cost.min()) < 1e-3:
            # No α can exceed twice the objective. So lower costs pose the same problem, and p keeps digits.
            x = replace(x, smoothing=smoothing._replace(sigma=smoothing.sigma / share))
            return augmented_lagrangian(replace(form, cost=share * form.cost), run, x)
        theta, p, Z = inner.theta, inner.p, inner.ball.Z if inner.ball else Z
        smoothing = _sharpened(smoothing, gaps, run.tol, steps)
    return bounds if run.expired else best or x


def _minimise(inner: Subproblem, run: Run, is_final: bool = False) -> int:
    """Newton steps, until one gains little or, if final, until the gradient vanishes. Returns how many."""
    least, moved, steps, stalls = np.inf, np.inf, 0, 0
    while steps < MAX_STEPS and stalls < 4 and not run.expired:
        g, size = inner.gradient(), inner.size()
        if (residual := inner.residual(g)) <= run.tol * size / 4:
            break
        D = -inner.curvature().solve(g, lambda: run.expired)
        D[:, inner.form.p :] -= D[:, inner.form.p :].mean(axis=0)  # shifting b would only add rounding
        if not 0 < (gain := -float(np.vdot(g, D))) < np.inf:
            break
        inner.advance(D, -gain)
        steps += 1
        run.history.tick()
        if is_final:
            stalls += gain <= 1e-14 * size and residual > 0.9 * least  # what is left is rounding
            least = min(least, residual)
            continue
        if gain <= 3 * SLIGHT * moved:  # otherwise not worth measuring again
            moved = inner.distance_moved()
        if gain <= max(SLIGHT * moved, run.tol * size / 100):
            break
    return steps


def _sharpened(smoothing: Smoothing, gaps: Gaps, tol: float, steps: int) -> Smoothing:
    """The fewer steps the last round took, the bolder the next can be."""
    growth = 10 if steps <= 2 and gaps.loss + gaps.norm > 0.5 else 3.5 if steps <= 5 else 2.5
    (sigma, tau, hold), enough = smoothing, max(*gaps, tol) / 10
    return Smoothing(
        sigma * (growth if gaps.loss > enough else 1),
        tau * (1.5 * growth if gaps.norm > enough else 1),
        hold / (30 if sum(gaps) < tol and gaps.hold > 1e-9 * tol else 2 * growth if gaps.hold > enough else 1),
    )


def _first_smoothing(form: Form) -> Smoothing:
    """So smooth that no row bends the objective far more than the penalty does."""
    penalty, sizes = form.risk.penalty, form.sizes[: form.p]
    # A weight counts as large once it moves the scores by about 1.
    scale = np.sqrt(sizes if penalty.is_separable else sizes.mean(keepdims=True))
    freedom = (sizes / (penalty.l2 + penalty.norm_weight * scale)).sum()
    hold = np.full(form.shape[1], min(form.p / freedom, form.cost.mean() / 100))
    hold[: form.p] = penalty.norm_weight * scale
    if form.risk.loss.is_smooth:
        hold[form.p :] *= 1e-4
    return Smoothing(min(30 / (form.cost.mean() * freedom), 1.0), 10 * scale, hold)


def _first_point(form: Form, start: Iterate | None) -> tuple[Array, Array, Array]:
    """θ, p and Z. Given a θ alone, p = 0 favours no class."""
    theta, penalty = np.zeros(form.shape) if start is None else start.theta, form.risk.penalty
    p, Z = np.zeros((len(theta), form.n)), np.zeros((len(theta), form.p))
    if start is not None and start.alpha is None:
        return theta, p, Z
    p[form.own] = 1
    if start is not None:
        p -= start.alpha / form.cost
        if penalty.norm_weight:
            Z = penalty.onto_dual_ball(
                (form.pull(start.alpha) - penalty.l2 * theta)[:, : form.p] / penalty.norm_weight
            ).Z
    return theta, p, Z


def _from_sample(form: Form, run: Run) -> Iterate | None:
    """A rough answer from a quarter of each class, which spares the full data the many short first steps."""
    if form.n < max(MIN_SAMPLED, 8 * math.prod(form.shape)):
        return None
    order, counts = np.argsort(form.y, kind="stable"), np.bincount(form.y)
    rank = np.arange(form.n) - np.repeat(np.cumsum(counts) - counts, counts)
    stride = np.repeat(np.where(counts > 100, 4, 1), counts)
    if (is_chosen := rank % stride == 0).mean() > 0.5:
        return None
    sample = form.take(order[is_chosen])
    x = augmented_lagrangian(replace(sample, cost=sample.cost * stride[is_chosen]), run.inner(0.1), None)
    return Iterate(x.theta, None, x.smoothing)
