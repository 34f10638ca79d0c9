"""When the ascent should stop short of its aim: another method would be sooner, or time is running out.

Work is counted and not timed, so that the answer does not depend on the machine. Its unit is about a nanosecond.
"""

import math
import time

import numpy as np

from robustsep.checker.kernel.sums import Sums
from robustsep.data.arrays import Array
from robustsep.solvers.reductions.kernel_blocks import MIN_BLOCK, work_on_blocks
from robustsep.solvers.run import Run

ROUND_WORK = 3e5  # the bookkeeping
STEP_WORK = 0.6  # for each row of the block
VALUE_WORK = 1.0  # to fetch or compute a kernel value in single precision
RESERVE = 1.5  # times the estimate, for a machine that gets busier
PROBE = 256  # columns of K, which are timed


class Progress:
    """The work of one solve, in all and since the gap was last halved."""

    def __init__(self, sums: Sums, run: Run, max_work: float) -> None:
        self.n = len(sums.beta)
        self.run = run
        self.work = 0.0
        self.max_work = max_work
        self.has_stalled = False
        self.column_seconds = _column_seconds(sums) if run.deadline < math.inf and self.n > 8 * PROBE else 0.0
        self.restart()

    def restart(self, gap: float = math.inf) -> None:
        """Count from this gap."""
        self.gap = gap
        self.recent_work = 0.0
        self.rows_visited = 0

    def observe(self, gap: float) -> None:
        if gap < self.gap / 2:
            self.restart(gap)

    def count_round(self, rows: int, steps: int, moved: int, active: int) -> None:
        """Add a round on a block of so many rows. The ascent has stalled if none moved, or its work is used up."""
        values = moved * active + (rows**2 if rows < active else 0)
        work = ROUND_WORK + STEP_WORK * steps * (rows + 100) + VALUE_WORK * values
        self.work += work
        self.recent_work += work
        self.rows_visited += rows
        self.has_stalled = not moved or self.work > self.max_work

    def should_hand_over(self, aim: float, is_free: Array, gains: Array, slope: float) -> bool:
        """Whether the interior point would cost less than both the work so far and, at this rate, the work to come."""
        halvings = max(1, math.log2(min(self.gap, 1) / aim))
        work = min(self.work, halvings * self.recent_work)
        if work > work_on_blocks(self.n, 0, MIN_BLOCK):
            unsettled = int(np.count_nonzero(gains.max(axis=0) > 0))
            self.has_stalled = work > work_on_blocks(self.n, int(is_free.sum()), unsettled)
        return self.has_stalled

    def is_time_short(self, known: Sums, beta: Array) -> bool:
        """Whether the time that is left is needed to bring the sums in double precision up to this β."""
        if not self.column_seconds:
            return self.run.expired
        columns = int(min(np.count_nonzero(beta != known.beta), np.count_nonzero(beta)))
        return self.run.seconds_left <= RESERVE * columns * self.column_seconds


def _column_seconds(sums: Sums) -> float:
    """How long one column of K takes in double precision."""
    beta = np.zeros(len(sums.beta))
    zero = Sums.zero(sums.gram, sums.tiles)
    beta[0] = 1
    zero.at(beta)  # the first pass may load compiled loops
    beta[:PROBE] = 1
    began = time.perf_counter()
    zero.at(beta)
    return (time.perf_counter() - began) / PROBE
