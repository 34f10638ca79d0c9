"""Work in a child process that can be ended, since compiled code cannot be interrupted."""

import contextlib
import ctypes
import multiprocessing
import os
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

_peers_modes: list[Any] = []


@contextlib.contextmanager
def importing_peers() -> Iterator[None]:
    """Put the processor's floating-point mode back afterwards, and keep the peers' own for `take_peers_mode`.

    Importing Snap ML makes it flush subnormal numbers. robustsep would then prove nothing, and search X in each check.
    """
    ours, theirs = ctypes.create_string_buffer(1024), ctypes.create_string_buffer(1024)  # room for any fenv_t
    ctypes.CDLL(None).fegetenv(ours)
    take_peers_mode()
    try:
        yield
    finally:
        ctypes.CDLL(None).fegetenv(theirs)
        ctypes.CDLL(None).fesetenv(ours)
        _peers_modes[:] = [theirs]


def take_peers_mode() -> None:
    """Give this thread the floating-point mode that the peers set for themselves."""
    for mode in _peers_modes:
        ctypes.CDLL(None).fesetenv(mode)


def let_blas_settle() -> None:
    """Wait after a fork, when BLAS starts new threads, which spin for a while and take a core."""
    time.sleep(0.3)


@contextlib.contextmanager
def child_process(work: Callable[..., None], *arguments: Any) -> Iterator[tuple[Any, Any]]:
    """Run `work(*arguments, send)` in a fork, and yield the pipe's other end with the process.

    On leaving, the child is ended with every process that it started.
    """
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def run() -> None:
        os.setpgid(0, 0)
        warnings.simplefilter("ignore")
        work(*arguments, sender.send)

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    sender.close()
    try:
        yield receiver, child
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.kill()  # in case it has not yet made its group
        child.join()
        receiver.close()
