"""Newton's method for many classes, with either loss and any penalty.

Both the loss and the norm are smoothed (see class_subproblem.py). Each round takes their projections as the new
multipliers, and sharpens whichever smoothing accounts for the gap. Since the multipliers are projections, inactive
rows, weights and singular values are exactly 0.
"""

import math
from dataclasses import replace

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.rows import TEACHING_SIZE
from robustsep.solvers.forms.class_design import Design
from robustsep.solvers.forms.iterate import Best, Iterate
from robustsep.solvers.forms.many_classes import ClassForm
from robustsep.solvers.newton.class_gaps import Gaps, assess
from robustsep.solvers.newton.class_steps import ClassEquations
from robustsep.solvers.newton.class_subproblem import Smoothing, Subproblem
from robustsep.solvers.newton.driver import Direction, newton
from robustsep.solvers.reductions.sampling import sampled
from robustsep.solvers.run import Run

MAX_ROUNDS, MAX_STEPS, MAX_STALLS = 100, 200, 6
MAX_ROUNDED_STEPS = 50  # a longer round may be held up by single precision
SLIGHT = 0.3  # a step that gains this share of the multipliers' move ends a round
ROUGH = 0.01  # an inner solve at this tolerance or above only serves as a start
MIN_SAMPLED = 4000  # rows


def solve_by_newton(form: ClassForm, run: Run, start: Iterate | None, patience: float = math.inf) -> Iterate:
    """It gives up after `patience` steps."""
    if start is None and form.rows.n >= max(MIN_SAMPLED, 8 * form.classes * form.rows.p):
        # A rough answer from a quarter of the rows spares the full data the many short first steps.
        sample = sampled(form, form.rows.n // 4)[0]
        start = replace(solve_by_newton(sample, run.inner(0.1), None, patience), alpha=None)
    return newton(ClassState(Design.of(form), run, start, patience), run)


class ClassState:
    """The round's subproblem, and how far Newton's method has got with it."""

    def __init__(self, design: Design, run: Run, start: Iterate | None, patience: float) -> None:
        self.run = run
        self.patience = patience
        self.equations = ClassEquations()
        self._begin_round(design, *_first_point(design, start), start and start.smoothing or _first_smoothing(design))
        self.best = Best(design.iterate(self.inner.theta, np.zeros(self.inner.rows.p.shape)))
        self.least_gap = math.inf
        self.gain = 0.0
        self.rounds = self.stalls = 0
        self.is_finished = False

    def _begin_round(self, design: Design, theta: Array, p: Array, Z: Array, smoothing: Smoothing) -> None:
        self.inner = Subproblem(design, theta, p, Z, smoothing)
        self.steps = self.idle_steps = 0
        self.moved = self.least_residual = math.inf
        self.is_final = False  # whether the gradient is to vanish, and not merely to gain little

    def direction(self) -> Direction | None:
        inner = self.inner
        g, self.size = inner.gradient(), inner.size()
        last_gain = self.gain
        self.residual, self.gain = inner.residual(g), 0.0
        is_whole_gap = inner.is_smooth and not inner.ball
        if self.residual <= self.run.tol * self.size * (0.9 if is_whole_gap else 0.25):
            return None
        may_round = inner.is_smooth and not self.stalls and self.steps < MAX_ROUNDED_STEPS
        H = replace(inner.curvature(last_gain), may_round=may_round)
        is_large = inner.design.form.rows.entries > TEACHING_SIZE  # a small problem gets the digits of a whole step
        lacks_only_balance = is_large and is_whole_gap and inner.residual(g[inner.W]) <= self.run.tol * self.size / 2
        D = -(H.for_intercepts(g) if lacks_only_balance else self.equations.solve(H, g))
        D[:, inner.design.p :] -= D[:, inner.design.p :].mean(axis=0)  # shifting b would only add rounding
        gain = -float(np.vdot(g, D))
        if not 0 < gain < math.inf:
            return None
        self.gain = gain
        return Direction(gain, inner.along(D, -gain), longest=math.inf if is_whole_gap else 1.0)

    def move(self, length: float) -> None:
        self.inner.move(length)
        self.steps += 1
        self.patience -= 1
        self.run.history.tick()

    def is_centred(self) -> bool:
        if not self.gain or self.steps >= MAX_STEPS or self.patience < 0 or self.run.expired:
            return True
        if self.is_final:
            if self.gain <= 1e-14 * self.size and self.residual > 0.9 * self.least_residual:  # only rounding is left
                self.idle_steps += 1
            self.least_residual = min(self.least_residual, self.residual)
            return self.idle_steps >= 4
        if self.gain <= 3 * SLIGHT * self.moved:  # otherwise not worth measuring again
            self.moved = self.inner.distance_moved()
        return self.gain <= max(SLIGHT * self.moved, self.run.tol * self.size / 100)

    def measure(self, is_centred: bool) -> None:
        if not is_centred:
            return
        tol = self.run.tol
        self.x, lower, self.upper, self.gaps = assess(self.inner)
        self.best.offer(self.x, lower, self.upper)
        self.run.report(lower, self.upper)
        smoothing_gap = sum(self.gaps)
        is_best = self.x.gap < self.least_gap
        if is_best:
            self.least_gap, self.stalls = self.x.gap, 0
        is_stuck = self.steps >= MAX_STEPS and not is_best and self.least_gap < 0.5
        if (smoothing_gap < max(tol, 1e-9) or is_stuck) and not self._lacks_only_stationarity():
            self.stalls += 1
        serves_as_start = tol >= ROUGH and self.run.units is None and smoothing_gap <= tol
        has_failed = self.stalls > MAX_STALLS or self.rounds >= MAX_ROUNDS or not np.isfinite(smoothing_gap)
        self.is_finished = serves_as_start or has_failed or self.patience < 0

    def _lacks_only_stationarity(self) -> bool:
        return not self.is_final and sum(self.gaps) < self.run.tol / 2

    def recentre(self) -> None:
        if self._lacks_only_stationarity():
            self.is_final, self.steps_before = True, self.steps
            return
        inner, design = self.inner, self.inner.design
        self.rounds += 1
        share = 1e3 * self.upper / design.cost.min()
        if not inner.is_smooth and 0 < share < 1e-3:
            # No α can exceed twice the objective. So lower costs pose the same problem, and p keeps its digits.
            design = replace(design, cost=share * design.cost)
            smoothing = inner.smoothing._replace(sigma=inner.smoothing.sigma / share)
            self._begin_round(design, *_first_point(design, self.x), smoothing)
            return
        smoothing = _sharpened(
            inner.smoothing, self.gaps, self.run.tol, self.steps_before if self.is_final else self.steps
        )
        self._begin_round(design, inner.theta, inner.rows.p, inner.ball.Z if inner.ball else inner.Z_before, smoothing)


def _sharpened(smoothing: Smoothing, gaps: Gaps, tol: float, steps: int) -> Smoothing:
    """Sharpen whichever smoothing accounts for the gap. The fewer steps the last round took, the bolder."""
    growth = 10 if steps <= 2 and gaps.loss + gaps.norm > 0.5 else 3.5 if steps <= 3 else 1.5
    sigma, tau, hold = smoothing
    enough = max(*gaps, tol) / 10
    return Smoothing(
        sigma * (growth if gaps.loss > enough else 1),
        tau * (1.5 * growth if gaps.norm > enough else 1),
        hold / (30 if sum(gaps) < tol and gaps.hold > 1e-9 * tol else 2 * growth if gaps.hold > enough else 1),
    )


def _first_smoothing(design: Design) -> Smoothing:
    """Return a smoothing so strong that no row bends the objective far more than the penalty does."""
    penalty, sizes = design.form.penalty, design.sizes[: design.p]
    # A weight counts as large once it moves the scores by about 1.
    scale = np.sqrt(sizes if penalty.is_separable else sizes.mean(keepdims=True))
    freedom = (sizes / (penalty.l2 + penalty.norm_weight * scale)).sum()
    hold = np.full(design.shape[1], min(design.p / freedom, design.cost.mean() / 100))
    hold[: design.p] = penalty.norm_weight * scale
    if design.form.loss.is_smooth:
        hold[design.p :] *= 1e-4
    return Smoothing(min(30 / (design.cost.mean() * freedom), 1.0), 10 * scale, hold)


def _first_point(design: Design, start: Iterate | None) -> tuple[Array, Array, Array]:
    """Return θ, p and Z. Given a plane alone, p = 0 favours no class."""
    theta, penalty = design.theta(start), design.form.penalty
    p = np.zeros((len(theta), design.n))
    Z = np.zeros((len(theta), design.p))
    if start is not None and start.alpha is None:
        return theta, p, Z
    p[design.own] = 1
    if start is not None:
        p -= start.alpha.T / design.cost
        if penalty.norm_weight:
            V = design.correlations(start.alpha.T) - penalty.l2 * theta
            Z = penalty.onto_dual_ball(V[:, : design.p] / penalty.norm_weight).Z
    return theta, p, Z
