"""The time limit, for work that is too long to wait for: factorisations, Gram matrices and exact arithmetic.

A method looks at the clock between its steps and stops in good order. A single step that runs on past the grace
period raises OutOfTime instead, and its caller keeps what it had before.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

GRACE = 0.5  # seconds

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class OutOfTime(Exception):
    """The time limit has passed, or would before the next piece of work could end."""


@contextmanager
def until(deadline: float) -> Iterator[None]:
    """Let `keep_time` enforce this moment of `time.perf_counter`."""
    token = _deadline.set(deadline)
    try:
        yield
    finally:
        _deadline.reset(token)


def is_late(seconds_needed: float = 0.0) -> bool:
    """Say whether work that cannot be interrupted for so long would end after the grace period."""
    return time.perf_counter() + seconds_needed > _deadline.get() + GRACE


def keep_time(seconds_needed: float = 0.0) -> None:
    """Raise OutOfTime if it is too late for so much work."""
    if is_late(seconds_needed):
        raise OutOfTime
