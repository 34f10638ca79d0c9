"""The primal-dual hybrid gradient method (Chambolle and Pock, 2011), for problems too large to factorise.

Steps are reflected, and drawn towards the point of the last restart by Halpern's rule (Lu and Yang, 2024). Between
restarts the method works only on the weights and rows that are in play. At each restart the true gap is measured on
all the data, and the side that has moved further gets longer steps.
"""

import math
from typing import Protocol

from robustsep.solvers.forms.iterate import Best, Iterate
from robustsep.solvers.run import Run

MIN_STEPS, EPOCH_SHARE = 51, 0.25  # between restarts: at least so many, or this share of all so far
MAX_REWEIGHTING = 3.0  # at one restart
PATIENCE_STEPS, PATIENCE_FACTOR = 20_000, 8  # the gap must halve in so many steps, or before their total grows so


class SaddleState(Protocol):
    best: Best

    def measure(self) -> bool:
        """Offer the point to `best`. Return False if going on is of no use."""

    def epoch(self, max_steps: int, weight: float) -> tuple[float, int]:
        """Step from a restart, with dual steps `weight` times longer and primal ones so much shorter.

        Returns how much further the multipliers moved than the weights, and the number of steps.
        """


def pdhg(state: SaddleState, run: Run, weight: float, max_steps: float = math.inf) -> Iterate:
    """Run until the gap is within run.tol, progress stalls, `max_steps` are spent, or time is up."""
    best, steps = state.best, 0
    marked_gap, give_up = math.inf, PATIENCE_STEPS
    while True:
        can_go_on = state.measure()
        run.report(best.lower, best.upper)
        if best.gap < marked_gap / 2 or best.gap >= 1:  # beyond 1 the gap says nothing of progress
            marked_gap, give_up = best.gap, max(steps + PATIENCE_STEPS, steps * PATIENCE_FACTOR)
        if best.gap <= run.tol or not can_go_on or steps >= min(give_up, max_steps) or run.expired:
            return best.iterate
        imbalance, taken = state.epoch(max(MIN_STEPS, int(EPOCH_SHARE * steps)), weight)
        weight *= min(max(math.sqrt(imbalance), 1 / MAX_REWEIGHTING), MAX_REWEIGHTING)
        steps += taken
