"""What the methods pass around: a primal and a dual point, and the best of those met so far."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from robustsep.checker.certificate import relative_gap
from robustsep.data.arrays import Array
from robustsep.solvers.run import Run


@dataclass(frozen=True, eq=False)
class Iterate:
    """A plane and multipliers, shaped as in a Point, with the method's own estimate of their relative gap."""

    w: Array
    b: Any
    alpha: Any
    level: Any = 0.0
    gap: float = math.inf
    value: float | None = None  # the plane's objective, if the method knows it
    smoothing: Any = None  # how far an augmented Lagrangian had got, for the next one to go on from
    is_abandoned: bool = False  # the method was too slow, so whatever wraps it should stop too


# A method solves a form, of two classes or of many, to run.tol. It begins at the start if it can use one.
Method = Callable[[Any, Run, Iterate | None], Iterate]


class Best:
    """The best plane and the best multipliers, which need not come from the same iterate."""

    def __init__(self, first: Iterate) -> None:
        self.primal = self.dual = first
        self.lower = -math.inf
        self.upper = math.inf

    def offer(self, x: Iterate, lower: float, upper: float) -> None:
        if upper - self.upper <= 1e-13 * abs(upper):  # within rounding, the later one is the more accurate
            self.primal, self.upper = x, upper
        if lower >= self.lower:
            self.dual, self.lower = x, lower

    @property
    def gap(self) -> float:
        return relative_gap(min(self.lower, self.upper), self.upper)

    @property
    def iterate(self) -> Iterate:
        return replace(self.primal, alpha=self.dual.alpha, gap=self.gap)
