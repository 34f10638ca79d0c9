"""Work on several cores: serial functions that release the GIL, on one shared pool of threads.

BLAS is held to one thread meanwhile, since its idle threads spin and take the cores from ours. Work is cut up
by its size alone, never by the number of threads, so that the answer does not depend on that number.
"""

import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from robustsep.data.errors import number

Item = TypeVar("Item")
Result = TypeVar("Result")

# Held around code that swaps the process's warning filters, which two threads at once would leave swapped.
WARNING_FILTERS = threading.RLock()

_requested: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """The `threads` of the current solve, else OMP_NUM_THREADS (joblib sets it), else the usable cores."""
    variable = os.environ.get("OMP_NUM_THREADS", "")
    return _requested.get() or (int(variable) if variable.isdigit() else 0) or _cores()


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[function(item) for item in items]`, shared between this thread and the pool."""
    if len(items) <= 1 or (threads := min(thread_count(), len(items))) == 1:
        return [function(item) for item in items]
    return parallel_stream(function, items, threads)


def parallel_stream(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """The same on so many threads. An item is drawn only when a thread is free for it, so few are held at once."""
    results: dict[int, Result] = {}
    waiting, lock = enumerate(items), threading.Lock()
    is_over = False

    def draw() -> tuple[int, Item] | None:
        with lock:
            return None if is_over else next(waiting, None)

    def work() -> None:
        nonlocal is_over
        try:
            for index, item in iter(draw, None):
                results[index] = function(item)
        finally:
            is_over = True  # after an error or Ctrl-C, the other threads stop too

    futures = [_pool().submit(copy_context().run, work) for _ in range(threads - 1)]
    work()
    for future in futures:
        if not future.cancel():
            future.result()
    return [results[index] for index in range(len(results))]


@contextmanager
def using_threads(count: int | None = None) -> Iterator[None]:
    """Let `parallel_map` use `count` threads, and hold BLAS to one."""
    token = _requested.set(_requested.get() if count is None else int(number("threads", count, least=1)))
    _blas.hold()
    try:
        yield
    finally:
        _blas.release()
        _requested.reset(token)


class _SerialBlas:
    """The BLAS limit is one per process, so it is lifted only when the last concurrent solve ends."""

    def __init__(self) -> None:
        self.lock, self.holders = threading.Lock(), 0

    def hold(self) -> None:
        with self.lock:
            if not self.holders:
                self.original = [library.get_num_threads() for library in _blas_libraries()]
                _set_blas_threads([1] * len(self.original))
            self.holders += 1

    def release(self) -> None:
        with self.lock:
            self.holders -= 1
            if not self.holders:
                _set_blas_threads(self.original)


def _set_blas_threads(counts: list[int]) -> None:
    """threadpoolctl heeds only the first thread to set OpenBLAS, until that lets go."""
    for library, count in zip(_blas_libraries(), counts):
        library.set_num_threads(count)
        if hasattr(library, "clear_controlling_thread"):
            library.clear_controlling_thread()


@functools.cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (SciPy brings a second BLAS, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


@functools.cache
def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(_cores() - 1, 1), thread_name_prefix="robustsep")


def _after_fork() -> None:
    _pool.cache_clear()  # a forked child has none of its parent's threads
    _blas.lock = threading.Lock()


_blas = _SerialBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
