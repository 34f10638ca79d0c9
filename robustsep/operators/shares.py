"""Into how many shares a sweep of coordinate descent is cut, each of which works on its own copy of the state."""

import math

from robustsep.operators.local_rows import MAX_TASKS

MIN_SHARED = 2_500_000  # entries; a smaller sweep loses more progress on two cores than it gains time
GROWTH = 8  # in entries for each doubling of the shares, since every further share takes shorter steps
ENTRIES_PER_COPIED = 4


def share_count(entries: float, state_size: int) -> int:
    """Return a power of two that depends on the sweep's size alone, so that no answer depends on the cores."""
    if entries <= MIN_SHARED:
        return 1
    doublings = 1 + int(math.log(entries / MIN_SHARED, GROWTH))
    affordable = int(math.log2(max(entries / (ENTRIES_PER_COPIED * state_size), 1)))
    return min(2 ** min(doublings, affordable), MAX_TASKS)
