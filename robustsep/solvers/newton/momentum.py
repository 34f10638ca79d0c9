"""Nesterov's momentum between the sweeps of coordinate descent."""

import math
from collections.abc import Callable, Sequence

from robustsep.data.arrays import Array
from robustsep.operators.clock import keep_time

PLAIN_SWEEPS, STRIDE = 4, 2  # before any momentum, and between its pushes, whose noise one sweep does not take out
RISE = 30  # of the squared violations, at which the momentum is dropped
FIRST_LIMIT, LAST_LIMIT = 300, 5000  # sweeps


def sweep_with_momentum(sweep: Callable[[], float], moving: Sequence[Array], enough: float, last_count: int) -> int:
    """Sweep until the squared violations, which `sweep` returns, are down to `enough`. Return the number of sweeps.

    `moving` is all that a sweep changes. `last_count` is the number that the previous Newton step took. A descent that
    was cut short shows neither what it needs nor what its momentum can do, so the next one may go on for twice as long.
    """
    limit = min(max(FIRST_LIMIT, 2 * last_count), LAST_LIMIT)
    last: list[Array] = []
    age, least = 0, math.inf
    for count in range(1, limit):
        keep_time()
        left = sweep()
        if left <= enough:
            return count
        if count < PLAIN_SWEEPS or count % STRIDE:
            continue
        age, least = (0, left) if left > RISE * least else (age, min(least, left))
        before, last = last, [part.copy() for part in moving]
        if age:
            for part, old in zip(moving, before):
                part += age / (age + 3) * (part - old)
        age += 1
    sweep()  # so that it ends with exact zeros, and not on a push
    return limit
