"""How much memory this process may use: the least of the machine's, its container's and its own limits."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


class Limit(NamedTuple):
    size: float  # bytes
    phrase: str  # to go before the size in a message


def memory_limit() -> Limit:
    return min([Limit(psutil.virtual_memory().total, "this machine has"), *_of_process(), *_of_container()])


def _of_process() -> Iterator[Limit]:
    """Yield what is left under `ulimit -v` and `ulimit -d`, which count memory that is reserved but not used too."""
    if not psutil.LINUX:
        return
    process = psutil.Process()
    used = process.memory_info()
    for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
        size = process.rlimit(kind)[0]
        if size != psutil.RLIM_INFINITY:
            yield Limit(size - taken, "this process's limit leaves")


def _of_container() -> Iterator[Limit]:
    """Yield the limits of Linux's control groups, in either version, from this process's own up to the root."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controller, group = line.split(":", 2)
        name = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller)
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents) if name else ():
            with contextlib.suppress(OSError, ValueError):  # a group without a limit has no file, or "max" in it
                yield Limit(int((CGROUPS / controller / folder / str(name)).read_text()), "this container has")
