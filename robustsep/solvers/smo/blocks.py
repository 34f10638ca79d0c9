"""Sequential minimal optimisation on blocks of rows (Joachims, 1999; Wen et al., 2018).

Each round takes rows that gain much by moving, solves for them with the rest fixed, and brings the errors up
to date by matrix products. Rows that rest at a limit, far from the margin, are set aside, and once few are left they
all make one block. This is in single precision. Then the errors of all rows are computed afresh in double precision,
and if the gap is still too wide the ascent goes on from those.
"""

import contextlib
import functools
import math
from collections.abc import Iterator

import numpy as np

from robustsep.checker.kernel.sums import Sums
from robustsep.checker.point import Point
from robustsep.data.arrays import Array, read_only
from robustsep.modelling.formulation import Problem
from robustsep.operators.clock import OutOfTime
from robustsep.solvers.forms.kernel import Dual, Estimate, dual_of, first_sums, point_from
from robustsep.solvers.run import Run
from robustsep.solvers.smo import loops
from robustsep.solvers.smo.cache import RowCache
from robustsep.solvers.smo.progress import VALUE_WORK, Progress

BLOCK = 1024  # rows, at first
FIRST_AIM = 1e-5  # the gap at which the errors of rows that were set aside begin to show
BLOCK_SHARE = 0.1  # a block is solved until its steepest slope is this share of the steepest of all
MIN_SHARE = 1e-6  # ... or, if it holds all rows, no further than single precision can tell
LONG_WAY = 1e-3  # a share of the gap
MAX_STEPS = 20  # ... or for this many steps for each of its rows
MAX_WHOLE_STEPS = 16_000  # ... or, if it holds all rows, for this many before those at rest are set aside
MAX_SWEEPS = 4  # over the active rows without halving the gap, before the block grows
MAX_SETBACKS = 3
REST_SHARE = 0.7  # a row is set aside if moving would lose this share of the steepest slope
REVIEW_AFTER = 5  # times the work of computing every row's error
POOL_SHARE = 0.05  # a row may be drawn at random if it gains this share of the most that any does


def propose_by_smo(problem: Problem, run: Run, cache_bytes: float, max_work: float = math.inf) -> Iterator[Point]:
    """Ascend in single precision and measure in double, by turns, until the gap closes or the ascent stalls."""
    dual = dual_of(problem)
    sums = first_sums(problem, run)
    cache = RowCache(sums, cache_bytes)
    progress = Progress(sums, run, max_work)
    aim = 0.7 * run.tol
    if problem.data.n > 2 * BLOCK:
        aim = max(aim, FIRST_AIM)
    least_gap, setbacks = math.inf, 0
    while True:
        estimate = dual.estimate(sums)
        run.report(estimate.lower, estimate.upper)
        if estimate.gap >= 0.7 * least_gap:
            setbacks += 1
        least_gap = min(least_gap, estimate.gap)
        is_last = progress.has_stalled or setbacks > MAX_SETBACKS or run.expired
        if estimate.gap <= run.tol or is_last:
            yield point_from(problem, dual, sums, estimate, run)
        if is_last or estimate.gap <= run.tol / 100:  # then only the allowance for rounding is too wide
            return
        ascent = Ascent(dual, sums, estimate, cache)
        ascent.climb(min(aim, estimate.gap / 3), progress, run)
        with contextlib.suppress(OutOfTime):  # then the last point that was measured stands
            sums = sums.at(ascent.all_beta)
        aim = 0.7 * run.tol


class Ascent:
    """The active rows' β and errors e, the intercept b, and the dual's value. `all_beta` is β on every row."""

    def __init__(self, dual: Dual, sums: Sums, start: Estimate, cache: RowCache) -> None:
        self.dual = dual
        self.cache = cache
        self.start = sums
        self.all_beta = sums.beta.copy()
        self.beta = sums.beta.copy()
        self.e = start.e.copy()
        self.b = start.b
        self.value = start.lower
        self.size = BLOCK
        self.is_laborious = not self.fits_one_block()  # so that setting rows aside repays its cost
        self.recent = np.arange(0)  # free rows of the last block, which stay for the next
        self.shrunk_at = math.inf  # the work that had been done when rows were last set aside
        cache.activate_all()

    @functools.cached_property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(0)

    def climb(self, aim: float, progress: Progress, run: Run) -> None:
        """Go on until the active rows' gap is within `aim`, time is short, or another method would be sooner."""
        progress.restart()
        while not progress.is_time_short(self.start, self.all_beta):
            gap, slope = self.survey()
            run.report(self.value, math.inf if self.dual.is_hard and slope >= 2 else self.value + gap)
            if gap <= aim * abs(self.value) or slope <= 0:
                return
            progress.observe(gap / abs(self.value) if self.value else math.inf)
            if progress.should_hand_over(aim, self.dual.is_free(self.beta), self.gains, slope):
                return
            if self.is_review_due(progress):
                return
            self.shrink(slope, progress)
            self.grow(progress)
            chosen = self.choose()
            needed = max(aim * abs(self.value) / gap, aim)
            new, steps = self.solve_block(chosen, slope, needed)
            if len(chosen) == len(self.all_beta) and not self.is_laborious and needed < LONG_WAY and steps:
                self.all_beta = new  # the errors would now be mostly rounding, so leave them to double precision
                return
            moved = self.move(chosen, new)
            progress.count_round(len(chosen), steps, moved, len(self.e))
            if progress.has_stalled:
                return
            self.follow_free_rows(chosen)

    def survey(self) -> tuple[float, float]:
        """Find what each row gains by rising and by falling. Returns the active rows' gap, and the steepest slope."""
        dual = self.dual
        self.gains = np.empty((2, len(self.e)))
        short, idle = loops.survey(self.beta, self.e, dual.lo, dual.hi, dual.eps, self.b, *self.gains)
        slope = dual.steepest(self.gains)
        if not dual.is_hard:
            return short + idle, slope
        return abs(idle) + 2 * self.gains.max() * self.value if self.value > 0 else math.inf, slope

    def is_review_due(self, progress: Progress) -> bool:
        """Whether to look at all rows before going on. Some that were set aside on the first way up will come back."""
        work_of_review = VALUE_WORK * len(self.all_beta) * int(np.count_nonzero(self.all_beta))
        return progress.work - self.shrunk_at > REVIEW_AFTER * work_of_review and not self.start.beta.any()

    def shrink(self, slope: float, progress: Progress) -> None:
        """Set aside the rows that would lose much by moving, if they are many."""
        if not self.is_laborious:
            return
        is_kept = self.gains.max(axis=0) > -REST_SHARE * slope
        is_kept[self.gains.argmax(axis=1)] = True
        keep = np.flatnonzero(is_kept)
        if len(keep) >= 0.75 * len(is_kept):
            return
        self.recent = (np.cumsum(is_kept) - 1)[self.recent[is_kept[self.recent]]]
        self.dual = self.dual.take(keep)
        self.beta = self.beta[keep]
        self.e = self.e[keep]
        self.gains = self.gains[:, keep]
        self.cache.shrink(keep)
        self.shrunk_at = progress.work

    def grow(self, progress: Progress) -> None:
        """Double the block if the gap is slow to fall, as it is when the free rows do not fit in one."""
        if progress.rows_visited > MAX_SWEEPS * len(self.e) and len(self.recent) == self.size // 2:
            self.size = max(self.size, min(2 * self.size, self.cache.max_block))
            progress.rows_visited = 0

    def fits_one_block(self) -> bool:
        return len(self.e) <= min(2 * self.size, self.cache.max_block)

    def choose(self) -> Array:
        """The next block: all the active rows if they are few, or else recent free rows and promising ones."""
        if self.fits_one_block():
            return np.arange(len(self.e))
        self.gains[:, self.recent] = -np.inf
        count = (self.size - len(self.recent)) // 2
        new = [_promising(gain, count, self.random) for gain in self.gains]
        return np.flatnonzero(self._marked(np.concatenate([self.recent, *new])))

    def _marked(self, positions: Array) -> Array:
        mask = np.zeros(len(self.e), bool)
        mask[positions] = True
        return mask

    def solve_block(self, chosen: Array, slope: float, needed: float) -> tuple[Array, int]:
        """The chosen rows' new β, and the steps that it took. `needed` is the share of the gap that may be left."""
        is_whole = len(chosen) == len(self.e)
        share, max_steps = BLOCK_SHARE, MAX_STEPS * len(chosen)
        if is_whole:  # the gap falls about as the slope does
            share, max_steps = min(max(needed / 2, MIN_SHARE), 0.3), MAX_WHOLE_STEPS
        block, K = self.dual.take(chosen), self.cache.block(chosen)
        r = self.e[chosen] - self.b
        beta, steps = _stepped(block, K, self.cache.single.scale, self.beta[chosen], r, slope, share, max_steps)
        self.is_laborious = not is_whole or steps == max_steps
        return beta, steps

    def move(self, chosen: Array, new: Array) -> int:
        """Give the chosen rows this β, and bring the errors and the value up to date. Returns how many moved."""
        old = self.beta[chosen]
        is_moved = new != old
        moved, steps = chosen[is_moved], (new - old)[is_moved]
        if not len(moved):
            return 0
        change = self.cache.product(moved, steps)
        self.value += steps @ (self.e[moved] - change[moved] / 2 - self.b)
        self.value -= self.dual.eps * (abs(new) - abs(old)).sum()
        self.e -= change
        self.beta[chosen] = new
        self.all_beta[self.cache.active[chosen]] = new
        return len(moved)

    def follow_free_rows(self, chosen: Array) -> None:
        """Keep the block's free rows for the next, newcomers first, and put b where they show it to be."""
        free = chosen[self.dual.is_free(self.beta)[chosen]]
        if len(chosen) < len(self.e):
            self.recent = free[np.argsort(self._marked(self.recent)[free], kind="stable")[: self.size // 2]]
        if self.dual.intercept and len(free):
            self.b = float(np.mean(self.e[free] - self.dual.eps * np.sign(self.beta[free])))
        elif self.dual.intercept:
            self.survey()
            rising, falling = self.gains.max(axis=1)
            self.b += np.nan_to_num((rising - falling) / 2, posinf=0, neginf=0)


def head_start(dual: Dual, K: Array, beta: Array) -> Array:
    """A β that is about as good as single precision can tell, for a method that holds K whole and will finish it."""
    e = dual.goal - K @ beta
    r = e - dual.best_intercept(e)
    scale = K.diagonal().max() or 1.0
    rows = loops.on_demand(K.diagonal() / scale, lookup=loops.Lookup(read_only(K), np.arange(len(K)), 1 / scale))
    return _stepped(dual, rows, scale, beta, r, abs(r).max(), MIN_SHARE, MAX_WHOLE_STEPS)[0]


def _stepped(
    block: Dual, K: loops.KernelRows, scale: float, beta: Array, r: Array, slope: float, share: float, max_steps: int
) -> tuple[Array, int]:
    """Step until a share of the slope is left. K is divided by `scale`, and r is e − b. Returns β and the steps."""
    # In these units the block's numbers are near 1. A power of 2 keeps each limit exact.
    beta_unit = 2.0 ** math.frexp(slope / scale)[1]
    unit = beta_unit * scale
    beta = beta / beta_unit
    limits = block.lo / beta_unit, block.hi / beta_unit, block.eps / unit
    loop = loops.move_pairs if block.intercept else loops.move_singly
    steps = loop(K, beta, r / unit, *limits, share * slope / unit, max_steps)
    return beta * beta_unit, steps


def _promising(gain: Array, count: int, random: np.random.Generator) -> Array:
    """Rows that gain much. Those that gain most tend to be alike, and moving a few mends them all, so mix in others."""
    pool = np.flatnonzero(gain > POOL_SHARE * gain.max())
    if len(pool) <= count:
        return _greatest(gain, np.flatnonzero(gain > -np.inf), count)
    top = count // 4
    return np.concatenate([_greatest(gain, pool, top), random.choice(pool, count - top, False, shuffle=False)])


def _greatest(gain: Array, pool: Array, count: int) -> Array:
    return pool if len(pool) <= count else pool[np.argpartition(gain[pool], -count)[-count:]]
