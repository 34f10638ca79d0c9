"""Work in a child process that can be ended, since compiled code cannot be interrupted."""

import contextlib
import multiprocessing
import os
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any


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
