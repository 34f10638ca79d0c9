"""Blocks again, but each solved outright, in double precision. Unlike ascent, this does not slow with C.

On a block, Mehrotra's method runs on the dual itself. β is split into pieces 0 ≤ x ≤ cap, one for each sign
that it can take. With g = ±(e − b) − eps it follows   g + z − s = 0,   x ∘ z = (cap − x) ∘ s = μ → 0.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from robustsep.checker.point import Point
from robustsep.checker.rounding import UNIT
from robustsep.data.arrays import Array
from robustsep.modelling.formulation import Problem
from robustsep.operators.rows import Rows
from robustsep.solvers.forms.kernel import Dual, dual_of, first_sums, mended, point_from
from robustsep.solvers.reductions.kernel_features import common_points_among
from robustsep.solvers.run import Run

MIN_BLOCK = 200  # rows
MAX_ITERATIONS, MAX_SETBACKS = 100, 4

Newton = Callable[[Array, float], tuple[Array, float]]


def work_on_blocks(n: int, free: int, unsettled: int) -> float:
    """About how many nanoseconds it takes from a point with so many rows free, and so many that would move."""
    size = min(n, max(MIN_BLOCK, 2 * free))
    iteration = 2e5 + 10 * size**2 + size**3 / 100
    return (3 + unsettled / size) * (20 * iteration + 10 * n * size)


def propose_by_dense_blocks(problem: Problem, run: Run, max_rows: int) -> Iterator[Point]:
    """Solve for the free rows and those nearest to moving, with the rest fixed, again and again."""
    shape, dual, sums = problem.structure, dual_of(problem), first_sums(problem, run)
    random = np.random.default_rng(0)
    if not shape.mass and dual.estimate(sums).lower < 0:  # rounding wrecked the start, and may wreck what follows
        sums = sums.at(0 * sums.beta)
        yield point_from(problem, sums, dual.estimate(sums), run.tol)
    best_lower, best_gap, setbacks, least, free = -math.inf, math.inf, 0, MIN_BLOCK, 0
    while True:
        beta, estimate = sums.beta.copy(), dual.estimate(sums)
        (e, b, lower, upper), gap = estimate, estimate.gap
        run.report(lower, upper)
        setbacks += not (lower - best_lower > 1e-2 * run.tol * abs(lower) or gap < best_gap / 2)
        is_last = run.expired or setbacks > MAX_SETBACKS
        if gap <= run.tol or gap < best_gap and setbacks or is_last:
            yield point_from(problem, sums, estimate, run.tol)
        if is_last:
            return
        least = least if gap < best_gap / 2 else int(1.3 * least)  # slow progress calls for larger blocks
        best_lower, best_gap = max(best_lower, lower), min(best_gap, gap)
        if dual.intercept and (is_free := dual.is_free(beta)).any():
            b = float(np.median((e - dual.eps * np.sign(beta))[is_free]))
        free = int(np.count_nonzero(dual.is_free(beta)))
        rows = _block(dual, beta, e - b, min(max_rows, max(least, 2 * free)), random)
        if shape.is_hard and upper == math.inf and beta.any():
            yield from common_points_among(problem, rows, run)
        # At a huge C, a tube narrower by a rounding error is cheaper than rows that may be just outside it.
        narrowing = min(8 * sums.error.max(), dual.eps, run.tol / 10 * abs(lower) / (abs(beta).sum() or 1))
        block = replace(dual.take(rows), eps=dual.eps - narrowing)
        state = State(block, shape.gram.block(rows, rows), beta[rows], e[rows] - b)
        beta[rows] = state.solved(1e-4 * min(run.tol, 1e-6), abs(lower), run)
        sums = sums.at(beta)


def _block(dual: Dual, beta: Array, r: Array, size: int, random: np.random.Generator) -> Array:
    """Free rows, for up to two thirds of the block, then those that gain most or lose least by moving."""
    rising = np.where(beta < dual.hi, r - np.where(beta < 0, -dual.eps, dual.eps), -np.inf)
    falling = np.where(beta > dual.lo, np.where(beta > 0, dual.eps, -dual.eps) - r, -np.inf)
    gain = np.maximum(rising, falling)
    # Rows that gain are shuffled, since those that gain most tend to be alike.
    order = np.argsort(np.where(gain > 0, -gain * random.random(len(r)) ** 4, -gain))
    free = order[dual.is_free(beta)[order]][: 2 * size // 3]
    return np.sort(np.r_[free, order[~np.isin(order, free)]][:size])


def newton_for(H: Array, intercept: bool) -> Newton | None:
    """A function that solves  H dβ + db = r,  with Σ dβᵢ = shortfall or, without an intercept, db = 0."""
    if (solve := Rows.factorise(H)) is None:
        return None
    along = solve(np.ones(len(H)))

    def newton(r: Array, shortfall: float) -> tuple[Array, float]:
        step = solve(r)
        db = (step.sum() - shortfall) / along.sum() if intercept else 0.0
        return step - db * along, db

    return newton


class State:
    """`first` is the block's β on arrival, and `r` was e − b then."""

    def __init__(self, dual: Dual, K: Array, first: Array, r: Array) -> None:
        self.dual, self.K, self.first, self.r, self.b = dual, K, first, r, 0.0
        self.lengths = np.sqrt(abs(K.diagonal()))
        cap = np.r_[dual.hi, -dual.lo]
        pieces = np.flatnonzero(cap)
        self.owner, self.sign = pieces % len(K), np.where(pieces < len(K), 1.0, -1.0)
        usual = max(abs(first).max(), abs(r).max() / (K.diagonal().max() or 1))
        self.cap = np.minimum(cap[pieces], 1e4 * usual)  # a later round can go further
        self.x, self.u = self.cap / 2, self.cap / 2
        g = self.sign * self.residuals(self.joined(self.x))[self.owner] - dual.eps
        pad = abs(g).mean() or 1.0
        self.z, self.s = np.maximum(-g, 0) + pad, np.maximum(g, 0) + pad

    def joined(self, x: Array) -> Array:
        return np.bincount(self.owner, self.sign * x, len(self.K))

    def residuals(self, beta: Array) -> Array:
        return self.r - self.K @ (beta - self.first) - self.b

    def gain(self, beta: Array) -> float:
        change = beta - self.first
        return change @ (self.r - self.K @ change / 2) - self.dual.eps * (abs(beta) - abs(self.first)).sum()

    def solved(self, tol: float, size: float, run: Run) -> Array:
        """The best β, to a share `tol` of the whole objective, whose size is about `size`."""
        for count in range(MAX_ITERATIONS):
            beta = self.joined(self.x)
            r = self.residuals(beta)
            self.g, self.shortfall = self.sign * r[self.owner] - self.dual.eps, (self.first - beta).sum()
            self.D = self.z / self.x + self.s / self.u
            self.stiffness = 1 / np.bincount(self.owner, 1 / self.D)
            self.newton = newton_for(self.K + np.diag(self.stiffness), self.dual.intercept)
            if self.newton is None or run.expired:
                return self.first
            dx, dz, ds, _, step = self.direction(0.0, 0.0)
            comp = self.x @ self.z + self.u @ self.s
            noise = UNIT * (abs(beta) @ self.lengths) * np.linalg.norm(beta * self.lengths)
            if comp <= max(tol * max(size, self.gain(beta)), noise) or count == MAX_ITERATIONS - 1:
                break
            self.correct(dx, dz, ds, step, comp)
            run.history.tick()
        for found in (self.settled(dx), beta.clip(self.dual.lo, self.dual.hi)):
            found = mended(self.dual, found, self.first.sum())
            if self.gain(found) >= max(self.gain(beta), 0) - 100 * comp:
                return found
        return self.first

    def correct(self, dx: Array, dz: Array, ds: Array, step: float, comp: float) -> None:
        """Take the corrector that follows this predictor. A short predictor is trusted less."""
        after = (self.x + step * dx) @ (self.z + step * dz) + (self.u - step * dx) @ (self.s + step * ds)
        mu, dx = min(1, after / comp) ** 2 * comp / (2 * len(dx)), min(1, 2 * step) ** 0.5 * dx
        dx, dz, ds, db, step = self.direction((mu - dx * dz) / self.x, (mu + dx * ds) / self.u)
        step *= 0.99
        self.x, self.u, self.b = self.x + step * dx, self.u - step * dx, self.b + step * db
        self.z, self.s = self.z + step * dz, self.s + step * ds

    def direction(self, z_aim: Any, s_aim: Any) -> tuple[Array, Array, Array, float, float]:
        """The step towards x ∘ z = x ∘ z_aim and u ∘ s = u ∘ s_aim, and how much of it stays inside."""
        assert self.newton is not None
        alone = (self.g + z_aim - s_aim) / self.D  # the step if the errors stayed as they are
        change, db = self.newton(self.joined(alone) * self.stiffness, self.shortfall)
        dx = alone + self.sign * ((change - self.joined(alone)) * self.stiffness)[self.owner] / self.D
        dz, ds = z_aim - self.z * (1 + dx / self.x), s_aim - self.s * (1 - dx / self.u)
        rate = max(np.max(closing) for closing in (-dx / self.x, dx / self.u, -dz / self.z, -ds / self.s))
        return dx, dz, ds, db, 1 / max(1, rate)

    def settled(self, dx: Array) -> Array:
        """Each piece goes to the limit that the predictor heads for, and the free rows make up for that."""
        beta = self.joined(np.where(-dx > 0.7 * self.x, 0, np.where(dx > 0.7 * self.u, self.cap, self.x)))
        for _ in range(10):
            free = np.flatnonzero(self.dual.is_free(beta) & (abs(beta) < self.cap.max()))
            H, side = self.K[np.ix_(free, free)] + np.diag(self.stiffness[free]), np.sign(beta)
            if not len(free) or not (newton := newton_for(H, self.dual.intercept)):
                break
            for _ in range(3):
                r = (self.residuals(beta) - self.dual.eps * side)[free]
                change, db = newton(r, (self.first - beta).sum())
                beta[free], self.b = beta[free] + change, self.b + db
            wanted, beta = beta, np.where(beta * side > 0, beta.clip(self.dual.lo, self.dual.hi), 0.0)
            if (beta == wanted).all():
                break
        return beta
