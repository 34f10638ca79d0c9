"""A kernel problem by blocks of rows, each solved outright in double precision. Unlike SMO, it does not slow with C."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from robustsep.checker.kernel.sums import Sums
from robustsep.checker.point import Point
from robustsep.data.arrays import Array
from robustsep.modelling.formulation import Problem
from robustsep.operators.clock import OutOfTime
from robustsep.solvers.forms.kernel import Dual, Estimate, dual_of, first_sums, point_from, square_block
from robustsep.solvers.interior_point.kernel import solve_block
from robustsep.solvers.reductions.kernel_features import common_points_among
from robustsep.solvers.run import Run

MIN_BLOCK = 200  # rows
GROWTH = 1.3  # of the block, after a round that did not halve the gap
MAX_SETBACKS = 4


def work_on_blocks(n: int, free: int, unsettled: int) -> float:
    """About how many nanoseconds it takes from a point with so many rows free, and so many that would move."""
    size = min(n, max(MIN_BLOCK, 2 * free))
    iteration = 2e5 + 10 * size**2 + size**3 / 100
    return (3 + unsettled / size) * (20 * iteration + 10 * n * size)


def propose_by_dense_blocks(problem: Problem, run: Run, max_rows: int) -> Iterator[Point]:
    """Solve for the free rows and those nearest to moving, with the rest fixed, again and again."""
    shape, dual = problem.structure, dual_of(problem)
    sums = first_sums(problem, run)
    random = np.random.default_rng(0)
    if not shape.mass and dual.estimate(sums).lower < 0:  # rounding wrecked the start, and may wreck what follows
        sums = sums.at(np.zeros(problem.data.n))
        yield point_from(problem, dual, sums, dual.estimate(sums), run)
    best_lower, least_gap = -math.inf, math.inf
    setbacks = 0
    size = MIN_BLOCK if problem.data.n > 2.5 * MIN_BLOCK else problem.data.n
    while True:
        estimate = dual.estimate(sums)
        run.report(estimate.lower, estimate.upper)
        is_halved = estimate.gap < least_gap / 2
        if not (is_halved or estimate.lower - best_lower > 1e-2 * run.tol * abs(estimate.lower)):
            setbacks += 1
        is_last = run.expired or setbacks > MAX_SETBACKS
        if estimate.gap <= run.tol or estimate.gap < least_gap and setbacks or is_last:
            yield point_from(problem, dual, sums, estimate, run)
        if is_last:
            return
        best_lower = max(best_lower, estimate.lower)
        least_gap = min(least_gap, estimate.gap)
        size = size if is_halved else int(GROWTH * size)
        r = _residuals(dual, sums.beta, estimate)
        free = int(np.count_nonzero(dual.is_free(sums.beta)))
        rows = _block(dual, sums.beta, r, min(max_rows, max(size, 2 * free)), random)
        if shape.is_hard and estimate.upper == math.inf and sums.beta.any():
            yield from common_points_among(problem, rows, run)
        block = replace(dual.take(rows), eps=_narrowed(dual.eps, sums, run.tol / 10 * abs(estimate.lower)))
        inner = run.inner(1e-4 * min(run.tol, 1e-6))
        beta = sums.beta.copy()
        with contextlib.suppress(OutOfTime):  # then the last round's point stands
            K = square_block(shape.gram, rows)
            beta[rows] = solve_block(block, K, beta[rows], r[rows], abs(estimate.lower), inner)
            sums = sums.at(beta)


def _residuals(dual: Dual, beta: Array, estimate: Estimate) -> Array:
    """e − b, with b where the free rows show it to be."""
    is_free = dual.is_free(beta)
    if not (dual.intercept and is_free.any()):
        return estimate.e - estimate.b
    return estimate.e - np.median((estimate.e - dual.eps * np.sign(beta))[is_free])


def _narrowed(eps: float, sums: Sums, max_cost: float) -> float:
    """The tube's width less a rounding error. At a huge C that is cheaper than rows that may be just outside it."""
    return eps - min(8 * sums.error.max(), eps, max_cost / (abs(sums.beta).sum() or 1))


def _block(dual: Dual, beta: Array, r: Array, size: int, random: np.random.Generator) -> Array:
    """Free rows, for up to two thirds of the block, then those that gain most or lose least by moving."""
    rising = np.where(beta < dual.hi, r - np.where(beta < 0, -dual.eps, dual.eps), -np.inf)
    falling = np.where(beta > dual.lo, np.where(beta > 0, dual.eps, -dual.eps) - r, -np.inf)
    gain = np.maximum(rising, falling)
    # Rows that gain are shuffled, since those that gain most tend to be alike.
    order = np.argsort(np.where(gain > 0, -gain * random.random(len(r)) ** 4, -gain))
    free = order[dual.is_free(beta)[order]][: 2 * size // 3]
    return np.sort(np.r_[free, order[~np.isin(order, free)]][:size])
