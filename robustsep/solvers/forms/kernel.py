"""The one form in which the native methods see a kernel problem, and the way back to a point."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from robustsep.checker.certificate import relative_gap
from robustsep.checker.kernel.sums import PointWithSums, Sums, spans, starting_sums
from robustsep.checker.point import Point, floats
from robustsep.data.arrays import Array
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernels import Gram
from robustsep.operators.clock import keep_time
from robustsep.operators.threads import parallel_map
from robustsep.solvers.run import Run


class Estimate(NamedTuple):
    """The errors e at some β, the best intercept, and the bounds there without any allowance for rounding."""

    e: Array
    b: float
    lower: float
    upper: float

    @property
    def gap(self) -> float:
        return relative_gap(self.lower, self.upper)


@dataclass(frozen=True, eq=False)
class Dual:
    """max  goalᵀβ − eps ‖β‖₁ − ½ βᵀKβ   s.t.   lo ≤ β ≤ hi,   and with an intercept Σ βᵢ = mass.

    Methods keep the errors e = goal − Kβ. At the optimum e − b = ±eps on every row between its limits.
    """

    goal: Array
    lo: Array
    hi: Array
    eps: float
    intercept: bool
    mass: float

    @property
    def is_hard(self) -> bool:
        return bool(self.hi[0] - self.lo[0] == math.inf)

    def take(self, rows: Array) -> "Dual":
        return Dual(self.goal[rows], self.lo[rows], self.hi[rows], self.eps, self.intercept, self.mass)

    def is_free(self, beta: Array) -> Array:
        return (beta > self.lo) & (beta < self.hi) & (beta != 0)

    def steepest(self, gains: Array) -> float:
        """The slope of the best move, from what each row gains by rising and by falling."""
        most = gains.max(axis=1)
        return most.sum() if self.intercept else 2 * most.max()

    def best_intercept(self, e: Array) -> float:
        """The b of least primal value; where a range of them is as good, its middle."""
        if not self.intercept:
            return 0.0
        if self.is_hard:
            return float(e[self.hi > 0].max() + e[self.lo < 0].min()) / 2
        # The slope in b starts at mass − Σ hi, and rises by hi at each e − eps and by −lo at each e + eps.
        kinks, rises = e, self.hi - self.lo
        if self.eps:
            kinks, rises = np.concatenate([e - self.eps, e + self.eps]), np.concatenate([self.hi, -self.lo])
        order = kinks.argsort()
        climbed = rises[order].cumsum()
        needed, doubt = self.hi.sum() - self.mass, 1e-12 * climbed[-1]
        first, last = climbed[:-1].searchsorted([needed - doubt, needed + doubt])
        return float(kinks[order[first]] + kinks[order[last]]) / 2

    def estimate(self, sums: Sums) -> Estimate:
        e = self.goal - sums.f
        b = self.best_intercept(e)
        return Estimate(e, b, *self.bounds(sums.beta, e, b))

    def bounds(self, beta: Array, e: Array, b: float) -> tuple[float, float]:
        """The dual's value, and the primal's with this intercept."""
        square = beta @ (self.goal - e)
        lower = self.goal @ beta - self.eps * abs(beta).sum() - square / 2
        if self.is_hard:
            least = 1 - ((e - b) * self.goal).max()
            return lower, square / 2 / least**2 if least > 0 else math.inf
        losses = self.hi @ np.maximum(e - b - self.eps, 0) + self.lo @ np.minimum(e - b + self.eps, 0)
        return lower, square / 2 + self.mass * b + losses


def dual_of(problem: Problem) -> Dual:
    shape, data = problem.structure, problem.data
    (sign, target), (lo, hi) = shape.sign_and_target(data), shape.limits(data)
    lo, hi = np.where(sign > 0, lo, -hi), np.where(sign > 0, hi, -lo)
    return Dual(sign * target, lo, hi, shape.loss.pieces.eps, shape.intercept, shape.mass)


def first_coefficients(problem: Problem, run: Run) -> Array:
    """A feasible β, from the start's multipliers if there are any."""
    shape, data = problem.structure, problem.data
    if run.start is None and not shape.mass:
        return np.zeros(data.n)
    sign, (lo, hi) = shape.sign_and_target(data)[0], shape.limits(data)
    given = None if run.start is None else run.start.alpha
    alpha = np.zeros(data.n) if given is None else np.clip(floats(given), lo, hi)
    alpha = np.where(abs(alpha) > hi * (1 - 1e-12), np.copysign(hi, alpha), alpha)  # scaling to a new C rounds
    return mended(dual_of(problem), alpha * sign, shape.mass)


def first_sums(problem: Problem, run: Run) -> Sums:
    """The sums at the first coefficients, from those that came with the start if any did."""
    gram = problem.structure.gram
    known = Sums.zero(gram, run.tiles) if run.tiles else starting_sums(gram, run.start or Point())
    return known.at(first_coefficients(problem, run))


def square_block(gram: Gram, rows: Array) -> Array:
    """K among these rows, as accurately as floats allow, on all cores and within the time limit."""

    def strip(span: slice) -> Array:
        keep_time()
        return gram.block(rows[span], rows)

    return np.vstack(parallel_map(strip, spans(len(rows), 256)))


def mended(dual: Dual, beta: Array, total: float) -> Array:
    """β with the right sum. Free rows give way first, and as few others as possible leave their limits."""
    if not dual.intercept or abs(excess := beta.sum() - total) <= 1e-15 * abs(beta).sum():
        return beta
    limit = dual.hi if excess < 0 else dual.lo
    ends = np.where(beta * excess > 0, 0, np.where(np.isfinite(limit), limit, beta - excess))
    order = np.lexsort((np.random.default_rng(0).random(len(beta)), beta == 0, ~dual.is_free(beta)))
    room, taken = abs(ends - beta)[order], np.zeros(len(beta))
    taken[order] = np.clip(abs(excess) - (np.cumsum(room) - room), 0, room)
    return np.where(taken == abs(ends - beta), ends, beta - np.sign(excess) * taken)


def point_from(problem: Problem, dual: Dual, sums: Sums, estimate: Estimate, run: Run) -> Point:
    """The model with the coefficients of these sums, and the best intercept."""
    shape, beta = problem.structure, sums.beta
    sign = shape.sign_and_target(problem.data)[0]
    can_stretch = not (shape.mass or shape.loss.is_regression or run.expired)  # its check takes another pass
    if can_stretch and (abs(beta) < dual.hi - dual.lo).all():
        stretched = _stretched(dual, sums, estimate.b, run.tol)
        if stretched is not None:
            return stretched
    return PointWithSums(beta, estimate.b, sign * beta + 0.0, sums)


def _stretched(dual: Dual, sums: Sums, b: float, tol: float) -> Point | None:
    """The classifier scaled to margins of 1 or more, if that is cheaper than falling just short, as at a huge C."""
    beta, f, sign = sums.beta, sums.f, dual.goal
    hard = replace(dual, lo=np.where(sign > 0, 0, -np.inf), hi=np.where(sign > 0, np.inf, 0))
    middle = hard.best_intercept(sign - f)
    least = (sign * (f + middle) - 4 * sums.error).min() - 1e-15 * (1 + abs(middle))
    if not least > 0:
        return None
    upper = math.inf if dual.is_hard else dual.bounds(beta, sign - f + 2 * sign * sums.error, b)[1]
    if not beta @ f / 2 / least**2 < upper * (1 - 1e-4 * tol):
        return None
    return PointWithSums(beta / least, middle / least, sign * beta / (least if least > 0.9 else 1), sums)
