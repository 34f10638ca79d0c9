"""Block ascent on the dual (Joachims, 1999; Wen et al., 2018), for large problems.

Each round takes rows that gain much by moving, solves for them with the rest fixed, and brings the errors up
to date by matrix products. Rows that rest at a limit, far from the margin, are set aside. All this is in
single precision. Then the errors of all rows are computed afresh in double precision, and if the gap is still
too wide the ascent goes on from those.
"""

import math
from collections.abc import Iterator

import numpy as np

from robustsep.checker.certificate import relative_gap
from robustsep.checker.kernel.sums import Sums
from robustsep.checker.point import Point
from robustsep.data.arrays import Array
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernels import Gram
from robustsep.solvers.forms.kernel import Dual, dual_of, first_coefficients, point_from
from robustsep.solvers.run import Run
from robustsep.solvers.smo import loops
from robustsep.solvers.smo.cache import RowCache, SingleTiles

BLOCK = 1024  # rows
FIRST_AIM = 1e-5  # the gap at which single precision's errors begin to show
STEPS_PER_ROUND = 2000  # what the rest of a round costs at least, in steps of the inner method
PROBE = 500  # rows
BLOCK_SHARE = 0.1  # a block is solved until its steepest slope is this share of the steepest of all
MAX_STEPS = 20  # ... or for this many steps for each of its rows
REST_SHARE = 0.7  # a row is set aside if moving would lose this share of the steepest slope
POOL_SHARE = 0.05  # a row may be drawn at random if it gains this share of the most that any does


def propose_by_blocks(problem: Problem, run: Run, cache_bytes: float) -> Iterator[Point]:
    dual, gram, sums, n = dual_of(problem), problem.structure.gram, Sums.zero(problem.structure.gram), problem.data.n
    single = SingleTiles(sums.tiles, gram.diagonal)
    store = np.empty(int(min(cache_bytes / 4, n * n)), np.float32)  # unwritten pages cost nothing
    beta, aim = first_coefficients(problem, run), max(0.7 * run.tol, FIRST_AIM)
    best, setbacks = math.inf, 0
    while True:
        sums = sums.at(beta)
        e = dual.goal - sums.f
        b = dual.best_intercept(e)
        lower, upper = dual.bounds(beta, e, b)
        run.report(lower, upper)
        gap = relative_gap(lower, upper)
        setbacks, best = setbacks + (gap >= 0.7 * best), min(best, gap)
        is_last = setbacks > 3 or run.expired
        if gap <= run.tol or is_last:
            yield point_from(problem, sums, run.tol)
            if is_last or gap <= run.tol / 100:  # then only the allowance for rounding is too wide
                return
        ascent = Ascent(dual, beta, e, b, lower, RowCache(single, np.arange(n), store))
        setbacks += 0 if ascent.climb(min(aim, gap / 3), gram, run) else 4
        aim = 0.7 * run.tol


class Ascent:
    """The active rows' β and errors. The caller's β, for all rows, is kept up to date in place."""

    def __init__(self, dual: Dual, beta: Array, e: Array, b: float, value: float, cache: RowCache) -> None:
        self.dual, self.whole, self.cache = dual, beta, cache
        self.beta, self.e, self.b, self.value = beta.copy(), e, b, value
        self.recent = np.arange(0)  # free rows of the last block, which stay for the next
        self.random = np.random.default_rng(0)
        self.steps, self.patience = 0, 0.0

    def climb(self, aim: float, gram: Gram, run: Run) -> bool:
        """Go on until the active rows' gap is within `aim`. False if another method would be sooner."""
        best = math.inf
        while not run.expired:
            gap, width = self.survey()
            run.report(self.value, math.inf if self.dual.is_hard and width >= 2 else self.value + gap)
            if gap <= aim * abs(self.value) or width <= 0:
                break
            if gap < best / 2 * abs(self.value):
                best, self.steps, self.patience = gap / abs(self.value), 0, 0
            if self.steps > max(10**6, 50 * len(self.whole), self.patience):
                self.patience = self.steps_worth_handing_over(gram) / max(1, math.log2(min(best, 1) / aim))
                if self.steps > self.patience:
                    return False
            self.shrink(width)
            chosen = self.choose()
            needed = np.clip(aim * abs(self.value) / gap / 2, 0.01, 0.3)
            share = BLOCK_SHARE if len(chosen) < len(self.e) else needed
            if not self.advance(chosen, width, share):
                return False
        return True

    def steps_worth_handing_over(self, gram: Gram) -> int:
        """About what dense blocks would cost. No more rows stay free than they span dimensions."""
        free = self.cache.active[self.dual.is_free(self.beta)]
        probe = free[:: len(free) // PROBE + 1]
        rank = gram.features(probe).shape[1] if len(probe) else 0
        return (rank if rank < 0.9 * len(probe) else min(len(free), 2000)) ** 3 // 100

    def survey(self) -> tuple[float, float]:
        """The active rows' gap, and the steepest slope of any move."""
        dual = self.dual
        gains = self.rising, self.falling = np.empty((2, len(self.e)))
        short, idle = loops.survey(self.beta, self.e, dual.lo, dual.hi, dual.eps, self.b, *gains)
        width = dual.steepest(gains)
        if not dual.is_hard:
            return short + idle, width
        return abs(idle) + 2 * gains.max() * self.value if self.value > 0 else math.inf, width

    def shrink(self, width: float) -> None:
        is_kept = np.maximum(self.rising, self.falling) > -REST_SHARE * width
        is_kept[[self.rising.argmax(), self.falling.argmax()]] = True
        if len(is_kept) > BLOCK and np.count_nonzero(is_kept) < 0.75 * len(is_kept):
            keep = np.flatnonzero(is_kept)
            self.recent = (np.cumsum(is_kept) - 1)[self.recent[is_kept[self.recent]]]
            self.dual, self.beta, self.e = self.dual.take(keep), self.beta[keep], self.e[keep]
            self.rising, self.falling = self.rising[keep], self.falling[keep]
            self.cache.shrink(keep)

    def choose(self) -> Array:
        if len(self.e) <= 1.5 * BLOCK:
            return np.arange(len(self.e))
        self.rising[self.recent] = self.falling[self.recent] = -np.inf
        count = (BLOCK - len(self.recent)) // 2
        new = [self.promising(gain, count) for gain in (self.rising, self.falling)]
        return np.unique(np.concatenate([self.recent, *new]))

    def promising(self, gain: Array, count: int) -> Array:
        """The rows that gain most tend to be alike, and moving a few mends them all. So mix in others."""
        pool = np.flatnonzero(gain > POOL_SHARE * gain.max())
        if len(pool) <= count:
            return _greatest(gain, np.flatnonzero(gain > -np.inf), count)
        top = count // 4
        return np.r_[_greatest(gain, pool, top), self.random.choice(pool, count - top, False, shuffle=False)]

    def advance(self, chosen: Array, width: float, share: float) -> bool:
        """Move the chosen rows until their steepest slope is this share of `width`. False if none moves."""
        block, old = self.dual.take(chosen), self.beta[chosen]
        K, scale, r = loops.whole(self.cache.block(chosen)), self.cache.single.scale, self.e[chosen] - self.b
        new, count = moved_block(K, scale, block, old, r, width, share, MAX_STEPS * len(chosen))
        self.steps += STEPS_PER_ROUND + count
        if not (is_moved := new != old).any():
            return False
        moved, steps = chosen[is_moved], (new - old)[is_moved]
        change = self.cache.product(moved, steps)
        self.value += steps @ (self.e[moved] - change[moved] / 2 - self.b)
        self.value -= block.eps * (abs(new) - abs(old)).sum()
        self.e -= change
        self.beta[chosen] = self.whole[self.cache.active[chosen]] = new
        self.follow(chosen[block.is_free(new)])
        return True

    def follow(self, free: Array) -> None:
        """The block's free rows stay for the next, newcomers first. They also show where b is."""
        self.recent = free[np.argsort(np.isin(free, self.recent), kind="stable")[: BLOCK // 2]]
        if self.dual.intercept and len(free):
            self.b = float(np.mean(self.e[free] - self.dual.eps * np.sign(self.beta[free])))
        elif self.dual.intercept:
            self.survey()
            self.b += np.nan_to_num((self.rising.max() - self.falling.max()) / 2, posinf=0, neginf=0)


def moved_block(
    K: loops.KernelRows, scale: float, block: Dual, beta: Array, r: Array, width: float, share: float, most: int
) -> tuple[Array, int]:
    """β once the steepest slope is this share of `width`, and the steps taken. K is divided by `scale`; r is e − b."""
    # In these units the block's numbers are near 1. A power of 2 keeps each limit exact.
    beta_unit = 2.0 ** math.frexp(width / scale)[1]
    unit = beta_unit * scale
    new, limits = beta / beta_unit, (block.lo / beta_unit, block.hi / beta_unit, block.eps / unit)
    move = loops.move_pairs if block.intercept else loops.move_singly
    steps = move(K, new, (r / unit).astype(np.float32), *limits, share * width / unit, most)
    return new * beta_unit, steps


def _greatest(gain: Array, pool: Array, count: int) -> Array:
    return pool if len(pool) <= count else pool[np.argpartition(gain[pool], -count)[-count:]]
