"""What a solver is, and what it is told during one solve: the target, the clock, and where to start."""

import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from robustsep.checker.certificate import relative_gap
from robustsep.checker.kernel.tiles import Tiles
from robustsep.checker.point import Point
from robustsep.modelling.formulation import Problem
from robustsep.results.history import Step

PROGRESS_AFTER = 2.0  # seconds


class History:
    """The bounds over time. Long work shows them on a terminal or in a notebook."""

    def __init__(self, name: str, progress: bool | None = None) -> None:
        self.name, self.began = name, time.perf_counter()
        self.steps: list[Step] = []
        self.is_shown = progress
        self.bar: Any = None
        self.is_cut_short = False  # whether some work was left out because it would have overrun the time limit

    def add(self, lower: float, upper: float, checked: bool = False) -> None:
        self.steps.append(Step(time.perf_counter() - self.began, float(lower), float(upper), checked))
        self.tick()

    def tick(self) -> None:
        if self.is_shown is False or time.perf_counter() - self.began < PROGRESS_AFTER:
            return
        if self.bar is None:
            self.is_shown = self.is_shown or "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
            if not self.is_shown:
                return
            from tqdm import tqdm

            self.bar = tqdm(bar_format="{desc}", leave=False, mininterval=0.2, miniters=1, desc=self._status())
        self.bar.set_description_str(self._status(), refresh=False)
        self.bar.update()

    def _status(self) -> str:
        gap = relative_gap(*self.steps[-1][1:3]) if self.steps else math.inf
        return f"{self.name}: {time.perf_counter() - self.began:.0f} s, gap {gap:.1e}"

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()


@dataclass(frozen=True)
class Run:
    """`start` is the best point known, from a warm start or an earlier method. It may be ignored."""

    tol: float
    history: History
    deadline: float = math.inf
    start: Point | None = None
    is_guess: bool = False  # whether only a good start is wanted, so that the gap need not be shown
    method: str | None = None  # the one algorithm to use
    tiles: Tiles | None = None  # this problem's kernel values, where a job has computed them already
    options: Mapping[str, Any] = field(default_factory=dict)
    units: Callable[[float, float], tuple[float, float]] | None = lambda lower, upper: (lower, upper)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.perf_counter()

    @property
    def expired(self) -> bool:
        return self.seconds_left <= 0

    def report(self, lower: float, upper: float) -> None:
        """Record a solver's running estimates."""
        if self.units is None:
            self.history.tick()
        else:
            self.history.add(*self.units(float(lower), float(upper)))

    def inner(self, tol: float) -> "Run":
        """For a subproblem, whose bounds are not those of the whole."""
        return replace(self, tol=tol, units=None)

    def guess(self, tol: float) -> "Run":
        """For a subproblem whose answer only starts the next one."""
        return replace(self, tol=tol, units=None, is_guess=True)


@dataclass(frozen=True)
class Solver:
    """One way to solve problems. `propose` yields ever better points until it stalls or time is up.

    `accepts` says which problems it can take, and `suits` for which of them "auto" tries it.
    """

    method: str
    accepts: Callable[[Problem], bool]
    propose: Callable[[Problem, Run], Iterator[Point]]
    name: str = "native"
    algorithm: str | None = None  # as `method=` names it
    suits: Callable[[Problem], bool] = lambda problem: True
