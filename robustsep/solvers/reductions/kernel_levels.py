"""Solve a ν problem with any method for the ordinary one, by finding the level at which ‖β‖₁ meets its budget.

The answer is piecewise linear in the level. So the mixture of two answers, on either side of the budget, that meets it
exactly is feasible, and its gap falls as the square of their distance. The secant method needs only a few solves.
"""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from robustsep.checker.certificate import relative_gap
from robustsep.checker.kernel.sums import PointWithSums, Sums
from robustsep.checker.point import Point
from robustsep.data.arrays import Array
from robustsep.modelling.formulation import Problem
from robustsep.operators.clock import OutOfTime
from robustsep.solvers.forms.kernel import Estimate, dual_of, first_sums
from robustsep.solvers.forms.kernel_nu import Levels, levels_of
from robustsep.solvers.run import Run

Method = Callable[[Problem, Run], Iterator[Point]]

MAX_TRIALS = 60
MAX_FACTOR = 8  # between one level and the next, until the budget lies between two
MAX_SETBACKS = 6  # trials in a row that do not halve the gap, once it does
ON_BUDGET = 1e-13
LOOSEST = 1e-2  # tol of a trial


class Trial(NamedTuple):
    level: float
    sums: Sums
    excess: float
    gap: float  # between its own bounds, and not relative to them
    value: float


class Mixture(NamedTuple):
    """The trials around the budget, each with its share. `is_on_budget` is false for one that is merely the nearest."""

    parts: list[tuple[float, Trial]]
    is_on_budget: bool

    @property
    def beta(self) -> Array:
        return self._mixed(lambda trial: trial.sums.beta)

    @property
    def f(self) -> Array:
        return self._mixed(lambda trial: trial.sums.f)

    def _mixed(self, values: Callable[[Trial], Array]) -> Array:
        first = values(self.parts[0][1])
        share, last = self.parts[-1]
        return first + share * (values(last) - first)  # what is at a limit in both stays exactly there


def solved_by(method: Method, problem: Problem, run: Run) -> tuple[Sums, Estimate] | None:
    """Return the method's first answer that is within tol, or else its last, if it has any."""
    dual, answer = dual_of(problem), None
    with contextlib.suppress(OutOfTime):
        for point in method(problem, run):
            if isinstance(point, PointWithSums) and point.sums is not None:
                answer = point.sums, dual.estimate(point.sums)
                if answer[1].gap <= run.tol:
                    break
    return answer


def by_levels(method: Method, problem: Problem, run: Run) -> Iterator[Point]:
    levels = levels_of(problem, run.start)
    sums = first_sums(levels.at(1.0), run)
    level, beta, tol = levels.first(sums), sums.beta, LOOSEST
    trials: list[Trial] = []
    least_gap, setbacks = math.inf, 0
    for _ in range(MAX_TRIALS):
        inner = levels.at(level)
        start = PointWithSums(beta, 0.0, beta * inner.structure.sign_and_target(inner.data)[0], sums)
        answer = solved_by(method, inner, replace(run.inner(tol), start=start))
        if answer is None:
            break
        sums, estimate = answer
        trial = Trial(
            level, sums, levels.excess(sums.beta, level), abs(estimate.upper - estimate.lower), estimate.lower
        )
        trials = [*(other for other in trials if other.level != level), trial]
        mixture = _around_budget(trials)
        beta = mixture.beta
        lower, upper = levels.bounds(beta, mixture.f)
        run.report(levels.unit * lower, levels.unit * upper)
        gap = relative_gap(lower, upper)
        setbacks = setbacks + 1 if mixture.is_on_budget and least_gap / 2 <= gap < 1 else 0
        least_gap = min(least_gap, gap)
        if estimate.gap > max(tol, 1e-9) or setbacks > MAX_SETBACKS or run.expired:
            break
        if gap <= run.tol:
            yield levels.point(sums.at(beta))
        if gap <= run.tol / 100:  # then only the allowance for rounding is too wide
            return
        share, rough = max(mixture.parts, key=lambda part: part[0] * part[1].gap)
        is_too_rough = mixture.is_on_budget and share * rough.gap > (upper - lower) / 4
        following = rough.level if is_too_rough else _next_level(levels, trials, mixture, lower, setbacks)
        if following is None:
            break
        level = following
        wanted = max(min(gap, 1) * min(gap**0.5, 0.03), min(gap, run.tol) / 5) * abs(lower if gap < math.inf else upper)
        tol = float(np.clip(wanted / (abs(trial.value) or 1), 1e-14, LOOSEST)) if wanted else LOOSEST
    if trials:
        with contextlib.suppress(OutOfTime):  # then the last trial stands, and the checker brings it within the budget
            sums = sums.at(beta)
        yield levels.point(sums)
    elif run.expired:
        raise OutOfTime


def _around_budget(trials: list[Trial]) -> Mixture:
    """Return the two neighbouring trials on either side of the budget; of several such pairs, the latest."""
    nearest = min(reversed(trials), key=lambda trial: abs(trial.excess))
    if abs(trials[-1].excess) <= ON_BUDGET:
        return Mixture([(1.0, trials[-1])], True)
    ordered = sorted(enumerate(trials), key=lambda pair: pair[1].level)
    pairs = [
        (max(i, j), low, high) for (i, low), (j, high) in pairwise(ordered) if (low.excess < 0) != (high.excess < 0)
    ]
    if not pairs:
        return Mixture([(1.0, ordered[0 if nearest.excess > 0 else -1][1])], False)
    _, low, high = max(pairs, key=lambda pair: pair[0])
    share = low.excess / (low.excess - high.excess)
    return Mixture([(1 - share, low), (share, high)], True)


def _next_level(levels: Levels, trials: list[Trial], mixture: Mixture, lower: float, setbacks: int) -> float | None:
    """Take a secant step, kept between the trials around the budget, or within a factor of the nearest."""
    secant = _secant(*trials[-2:]) if len(trials) > 1 else math.nan
    first, last = mixture.parts[0][1], mixture.parts[-1][1]
    if mixture.is_on_budget:
        if setbacks > 1:
            return (first.level + last.level) / 2
        return secant if first.level < secant < last.level else sum(s * trial.level for s, trial in mixture.parts)
    if len(trials) == 1:
        factor = math.exp(min(2 * abs(first.excess), math.log(MAX_FACTOR / 2)))
    else:
        ratio = secant / first.level if first.level else math.nan
        ratio = ratio if first.excess < 0 else 1 / ratio
        factor = min(ratio**1.1, MAX_FACTOR) if ratio > 1 else MAX_FACTOR  # a little too far, so as to get past
    if first.excess < 0:
        return first.level * factor or None
    return levels.below(first.level, first.level / factor, lower)


def _secant(one: Trial, other: Trial) -> float:
    """Return where the line through two trials meets the budget. ‖β‖₁ is nearer a line in the level's logarithm."""
    if one.excess == other.excess or not (one.level and other.level):
        return math.nan
    steps = other.excess / (one.excess - other.excess)
    return other.level * math.exp(np.clip(steps * math.log(other.level / one.level), -50, 50))
