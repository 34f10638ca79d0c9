"""Proximal steps on the dual, each by semismooth Newton (Li, Sun and Toh, 2018), for a K that is held whole.

A step maximises the dual less ‖β − centre‖² / 2σ. Its primal, in w = Σ uᵢφ(xᵢ) and b, has a smoothed loss of slope
    β = clip(z ∓ σ eps, lo, hi),    z = centre + σ (goal − Ku − b),
and is least where u = β. Only the rows between their limits enter Newton's equations, and they are usually few.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from robustsep.checker.certificate import relative_gap
from robustsep.checker.kernel.sums import Sums
from robustsep.checker.kernel.tiles import Products
from robustsep.checker.point import Point
from robustsep.data.arrays import Array
from robustsep.modelling.formulation import Problem
from robustsep.solvers.forms.kernel import Dual, dual_of, first_coefficients, point_from
from robustsep.solvers.interior_point.kernel import newton_for
from robustsep.solvers.newton.driver import Direction, line_search
from robustsep.solvers.run import Run

POLISHED, NEARLY_POLISHED = 1e-12, 1e-9  # the gap to aim for, whatever tol is, and the gap to settle for
SIGMAS = 2 * 3.0 ** np.arange(22)  # times the largest entry of K
MAX_STEPS = 100  # of Newton's method, in all


def propose_by_newton(
    problem: Problem, run: Run, head_start: Callable[[Dual, Array, Array], Array] | None = None
) -> Iterator[Point]:
    """Yields nothing where rounding keeps it from the optimum, as at a huge C. `head_start` improves the first β."""
    dual, sums = dual_of(problem), Sums.zero(problem.structure.gram, run.tiles)
    K = _whole_matrix(sums)
    least_gap, best = math.inf, first_coefficients(problem, run)
    if head_start is not None:
        best = head_start(dual, K, best)
    for beta, b in _candidates(dual, K, best, run):
        lower, upper = dual.bounds(beta, dual.goal - K @ beta, b)
        run.report(lower, upper)
        gap = relative_gap(lower, upper)
        is_rounding = least_gap <= min(gap, NEARLY_POLISHED)
        if gap < least_gap:
            least_gap, best = gap, beta
        if least_gap <= POLISHED or is_rounding:
            break
    if least_gap <= NEARLY_POLISHED or run.expired:
        sums = sums.at(best)
        yield point_from(problem, dual, sums, dual.estimate(sums), run)


def _candidates(dual: Dual, K: Array, beta: Array, run: Run) -> Iterator[tuple[Array, float]]:
    """Feasible β, each with an intercept. A good start may already show which rows are free at the optimum."""
    yield from _on_same_face(dual, K, beta)
    state = Proximal(dual, K, beta)
    for sigma in SIGMAS / (K.diagonal().max() or 1.0):
        before = state.steps
        if run.expired or not state.advance(sigma):
            return
        if state.is_exact:
            yield state.centre, state.b
        if state.is_exact and state.steps == before + 1:  # no row changed its piece
            yield from _on_same_face(dual, K, state.centre)


def _on_same_face(dual: Dual, K: Array, beta: Array) -> Iterator[tuple[Array, float]]:
    """The best β that moves only the free rows, if they stay free."""
    free = np.flatnonzero(dual.is_free(beta))
    if not len(free):  # as where every support vector is at its limit
        yield beta, dual.best_intercept(dual.goal - K @ beta)
        return
    rows = K.take(free, axis=0)
    if (newton := newton_for(rows.take(free, axis=1), dual.intercept)) is None:
        return
    change, b = newton(dual.goal[free] - rows @ beta - dual.eps * np.sign(beta[free]), dual.mass - beta.sum())
    moved = beta.copy()
    moved[free] += change
    if (dual.is_free(moved) & (moved * beta > 0))[free].all():
        yield moved, b


def _whole_matrix(sums: Sums) -> Array:
    tiles, rows = sums.tiles, np.arange(len(sums.f))
    if isinstance(tiles, Products) and tiles.is_far.any():
        return sums.gram.block(rows, rows)
    return tiles.values(tiles.own(rows), tiles.partners(rows))


class Proximal:
    """The primal point u and b, with f = Ku, and the `centre` of the next step, feasible if `is_exact`."""

    def __init__(self, dual: Dual, K: Array, beta: Array) -> None:
        self.dual, self.K, self.steps, self.sigma = dual, K, 0, 0.0
        self.centre, self.u, self.f = beta, beta, K @ beta
        self.is_exact = True
        self.b = dual.best_intercept(dual.goal - self.f)

    def advance(self, sigma: float) -> bool:
        """Take one proximal step. False if Newton's method does not finish it."""
        self.sigma, self.z = sigma, self.centre + sigma * (self.dual.goal - self.f - self.b)
        while self.steps < MAX_STEPS:
            self.steps += 1
            beta = self.clipped(self.z)
            is_free = self.dual.is_free(beta)
            if (direction := self.direction(beta, np.flatnonzero(is_free))) is None:
                return False
            du, db = direction
            df = self.K @ du
            after = self.clipped(self.z - sigma * (df + db))
            # The function is quadratic while no row changes its piece, and then the whole step is exact.
            stays = np.where(is_free, self.dual.is_free(after) & (beta * after > 0), beta == after)
            self.is_exact = bool(stays.all() and (is_free.any() or not db))
            step = 1.0 if self.is_exact else self.step_along(du, df, db)
            self.u, self.f, self.b = self.u + step * du, self.f + step * df, self.b + step * db
            self.z -= sigma * step * (df + db)
            if self.is_exact:  # u is β there, but without the rounding that σ magnifies
                self.centre = np.where(is_free, self.u.clip(self.dual.lo, self.dual.hi), beta)
                return True
            if step >= 1 and is_free.any():  # near enough for the centre to move
                self.centre = self.clipped(self.z)
                return True
        return False

    def clipped(self, z: Array) -> Array:
        if self.dual.eps:
            z = np.sign(z) * np.maximum(abs(z) - self.sigma * self.dual.eps, 0)
        return np.minimum(np.maximum(z, self.dual.lo), self.dual.hi)

    def direction(self, beta: Array, free: Array) -> tuple[Array, float] | None:
        """The change in u and b after which u = β and Σ βᵢ = mass, if the same rows stay free."""
        du, excess = beta - self.u, self.dual.intercept * (beta.sum() - self.dual.mass)
        if not len(free):  # b has no curvature, so the line search finds how far it goes
            return du, excess / self.sigma if abs(excess) > 1e-14 * abs(beta).sum() else 0.0
        rows = self.K.take(free, axis=0)
        H = rows.take(free, axis=1)
        H.flat[:: len(free) + 1] += 1 / self.sigma
        if (newton := newton_for(H, self.dual.intercept)) is None:
            return None
        change, db = newton(-(rows @ du), -excess)
        du[free] += change
        return du, db

    def step_along(self, du: Array, df: Array, db: float) -> float:
        move, start, curvature = df + db, du @ self.f + self.dual.mass * db, du @ df

        def slope_at(t: float) -> tuple[float, float]:
            return start + t * curvature - move @ self.clipped(self.z - t * self.sigma * move), 0.0

        return line_search(Direction(-slope_at(0.0)[0], slope_at))
