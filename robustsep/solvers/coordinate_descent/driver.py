"""Dual coordinate descent (Hsieh et al., 2008), as in LIBLINEAR, for an L2 penalty.

An epoch maximises the dual over each row's multipliers in turn, keeping w = Σ αᵢxᵢ. Rows that rest firmly at a limit
are set aside. The gaps that the rows show on the way say when the true gap is worth a pass over all of them.
"""

import math
from typing import Protocol

from robustsep.solvers.forms.iterate import Iterate
from robustsep.solvers.run import Run

PATIENCE = 1000  # passes in which the gap must halve, or the lower bound rise by a fifth
MAX_PASSES_UNMEASURED = 50


class DescentState(Protocol):
    passes: float  # the work so far, in passes over all the rows
    first_goal: float  # the relative gap, as an epoch shows it, at which to measure first

    def epoch(self) -> float:
        """Visit the active rows, and return the relative gap that they show. NaN asks to give up at once."""

    def measure(self) -> tuple[float, float]:
        """Estimate the lower and the upper bound from all the rows."""

    def reactivate(self) -> None:
        """Take back the rows that the measurement found to be no longer at rest."""

    def iterate(self, gap: float) -> Iterate: ...


def coordinate_descent(state: DescentState, run: Run, max_passes: float) -> Iterate:
    """Run until the gap is within run.tol, progress stalls, `max_passes` are spent, or time is up."""
    goal, due = state.first_goal, 10.0
    marked_lower, marked_gap, give_up = 0.0, math.inf, min(PATIENCE, max_passes)
    while True:
        shown = state.epoch()
        if math.isnan(shown):
            return state.iterate(math.inf)
        if shown > goal and state.passes < min(due, give_up) and not run.expired:
            continue
        lower, upper = state.measure()
        run.report(lower, upper)
        gap = abs(upper - lower) / upper if upper else 0.0  # estimates that cross are no nearer the truth
        if upper - lower < marked_gap / 2 or lower > 1.2 * marked_lower:
            marked_lower, marked_gap = lower, upper - lower
            give_up = min(state.passes + PATIENCE, max_passes)
        if gap <= run.tol or state.passes >= give_up or run.expired or not math.isfinite(gap):
            return state.iterate(gap if gap == gap else math.inf)
        # An epoch sees each row at its worst, so it overstates the gap by a steady factor.
        overstatement = min(max(shown / gap, 1.0), 100.0)
        goal = overstatement * max(run.tol * (0.5 if gap < 2 * run.tol else 0.9), gap / 20)
        due = state.passes + min(state.passes + 10, MAX_PASSES_UNMEASURED)
        state.reactivate()
