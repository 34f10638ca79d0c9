"""Newton's method inside an augmented Lagrangian. (Li, Sun and Toh, 2018)

A kink, in the loss or in the penalty, is rounded off by a proximal term about the current multipliers. Newton's
method minimises that smooth function. Once little is left to gain, the multipliers move to the function's slopes and
the rounding is made sharper. Most smooth problems need no rounding, and then this is Newton's method alone.
"""

import contextlib
import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

from robustsep.operators.clock import OutOfTime
from robustsep.solvers.forms.iterate import Best, Iterate
from robustsep.solvers.run import Run

MAX_TRIALS = 30  # of a line search
OVERSHOOT, UNDERSHOOT = 0.1, 0.2  # a line search ends within these shares of its first slope


class Direction(NamedTuple):
    """A Newton step. `slope_at(t)` gives the slope along it, and the curvature if that comes cheaply, or else 0."""

    decrement: float  # minus the slope at 0
    slope_at: Callable[[float], tuple[float, float]]
    longest: float = math.inf


class NewtonState(Protocol):
    best: Best
    is_finished: bool  # for a reason other than the gap or the clock

    def direction(self) -> Direction | None:
        """Solve Newton's equations. None if there is nothing to gain."""

    def move(self, length: float) -> None:
        """Go so far along the direction, which is where `slope_at` was last asked."""

    def is_centred(self) -> bool:
        """Say whether the smoothed function is minimised well enough for the multipliers to move."""

    def measure(self, is_centred: bool) -> None:
        """Offer the point to `best`, if its bounds are worth their cost."""

    def recentre(self) -> None: ...


def newton(state: NewtonState, run: Run) -> Iterate:
    """Run until the gap is within run.tol, the state stalls, or time is up."""
    with contextlib.suppress(OutOfTime):
        while not (state.is_finished or state.best.gap <= run.tol or run.expired):
            direction = state.direction()
            if direction is not None:
                state.move(line_search(direction))
            is_centred = state.is_centred()
            state.measure(is_centred)
            if is_centred and state.best.gap > run.tol:
                state.recentre()
    return state.best.iterate


def line_search(direction: Direction) -> float:
    """Return a length at which a convex function has nearly stopped falling. It is the last one tried.

    Each guess comes from Newton's method on the slope, or from the secant, and is kept within a bracket.
    """
    decrement, slope_at, high = direction
    low, low_slope, high_slope = 0.0, -decrement, math.inf
    length = 1.0
    for trial in range(MAX_TRIALS):
        slope, curvature = slope_at(length)
        is_flat = -UNDERSHOOT * decrement <= slope <= OVERSHOOT * decrement
        if is_flat or slope < 0 and length == high or not decrement > 0 or math.isnan(slope) or trial == MAX_TRIALS - 1:
            break
        if slope > 0:
            high, high_slope = length, slope
        else:
            low, low_slope = length, slope
        if curvature > 0:
            guess = length - slope / curvature
        elif high_slope < math.inf:  # the slope steepens, so secants fall short again and again
            guess = low + (high - low) * max(low_slope / (low_slope - high_slope), 0.15)
            guess = max(guess, min(3 * low, (low + high) / 2)) if slope < 0 else guess
        else:
            guess = 2 * length
        middle = min(math.sqrt(low * high) if low else high / 8, 8 * length)
        length = guess if low < guess < min(high, 8 * length) and trial % 4 < 3 else middle
    return length
