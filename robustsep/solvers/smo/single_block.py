"""Sequential minimal optimisation on all rows at once, for problems of middling size.

It is block ascent with a single block, and without the bookkeeping, which would cost more than the steps. Most
rows never move, so where kernel values are cheap a row of K is computed only when a step first needs it.
"""

from collections.abc import Iterator

import numpy as np

from robustsep.checker.certificate import relative_gap
from robustsep.checker.kernel.sums import Sums
from robustsep.checker.point import Point
from robustsep.modelling.formulation import Problem
from robustsep.solvers.forms.kernel import dual_of, first_coefficients, point_from
from robustsep.solvers.run import Run
from robustsep.solvers.smo import loops
from robustsep.solvers.smo.blocks import moved_block
from robustsep.solvers.smo.cache import RowCache, SingleTiles

MAX_TERMS = 64  # of a product; with more, one matrix product for all of K is sooner than a row at a time
MAX_STEPS = 40_000  # about the cost of the next method, to which a harder problem goes on
MAX_ROUNDS = 4
ROUNDING, MAX_ROUNDING = 1e-6, 1e-4  # of single precision's slopes, as a share of the steepest; it grows with β


def propose_by_smo(problem: Problem, run: Run) -> Iterator[Point]:
    """Each round is in single precision, and starts from errors that were computed afresh in double."""
    dual, sums, n = dual_of(problem), Sums.zero(problem.structure.gram), problem.data.n
    single = SingleTiles(sums.tiles, problem.structure.gram.diagonal)
    K, beta, steps_left = _kernel_rows(single, n), first_coefficients(problem, run), MAX_STEPS
    gains = np.empty((2, n))
    for count in range(MAX_ROUNDS + 1):
        sums = sums.at(beta)
        e = dual.goal - sums.f
        b = dual.best_intercept(e)
        lower, upper = dual.bounds(beta, e, b)
        run.report(lower, upper)
        gap = relative_gap(lower, upper)
        loops.survey(beta, e, dual.lo, dual.hi, dual.eps, b, *gains)
        width = dual.steepest(gains)
        if gap <= 0.9 * run.tol or width <= 0 or count == MAX_ROUNDS or steps_left <= 0 or run.expired:
            break
        rounding = min(ROUNDING * max(1, (dual.hi - dual.lo).max() * single.scale / width), MAX_ROUNDING)
        share = max(0.5 * run.tol / min(gap, 1), rounding)  # the gap falls about as the slope does
        beta, steps = moved_block(K, single.scale, dual, beta, e - b, width, share, steps_left)
        steps_left -= steps
    yield point_from(problem, sums, run.tol)


def _kernel_rows(single: SingleTiles, n: int) -> loops.KernelRows:
    tiles, rows = single.tiles, np.arange(n)
    if single.cost > MAX_TERMS or tiles.is_sparse or tiles.left.dtype != np.float32:
        return loops.whole(RowCache(single, rows, np.empty(0, np.float32)).block(rows))
    right = np.ascontiguousarray(tiles.partners(rows).T)
    return loops.on_demand(tiles.left, right, 0 if tiles.is_rbf else tiles.kernel.degree, single.diagonal)
