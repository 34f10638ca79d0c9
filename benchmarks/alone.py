"""Time robustsep by itself, in a child process that the system ends when a run passes its time limit."""

import math
import os
import resource
import signal
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from numba.core import event
from threadpoolctl import threadpool_limits

import robustsep as rs
from benchmarks.contest import Contest
from benchmarks.datasets import Data
from benchmarks.processes import child_process, let_blas_settle


class Case(NamedTuple):
    contest: Contest
    tol: float


class Timing(NamedTuple):
    seconds: float  # the limit, where the status is "timeout"
    status: str  # the answer's, or "timeout", "refused" or "error"
    gap: float = math.nan


def cpu_seconds() -> float:
    """This process's CPU time. While an alarm is set on it, Linux rounds `time.process_time` to whole ticks."""
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_utime + usage.ru_stime


@dataclass
class Stopwatch(event.Listener):
    """Times runs under an alarm whose signal ends the process. The alarm is off while Numba compiles or loads."""

    limit: float
    is_cpu: bool = False  # one thread and CPU time, in place of all threads and wall time
    budget: float = 0.03  # seconds to spend on repeating a run
    depth: int = 0
    has_compiled: bool = False

    def on_start(self, _: Any) -> None:
        self.depth += 1
        self.has_compiled = True
        self.set_alarm(0)

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if not self.depth:
            self.set_alarm(self.limit)

    def set_alarm(self, seconds: float) -> None:
        signal.setitimer(signal.ITIMER_PROF if self.is_cpu else signal.ITIMER_REAL, seconds)

    def time(self, work: Callable[..., Any], tol: float) -> Timing:
        """The median of up to five runs, leaving out up to three that compiled or imported something."""
        clock = cpu_seconds if self.is_cpu else time.perf_counter
        times: list[float] = []
        warm_ups = 0
        while len(times) < 5 and sum(times) < self.budget:
            self.has_compiled = False
            modules = len(sys.modules)
            self.set_alarm(self.limit)
            with event.install_listener("numba:compiler_lock", self):
                began = clock()
                try:
                    answer = work(tol=tol)
                finally:
                    seconds = clock() - began
                    self.set_alarm(0)
            if (self.has_compiled or len(sys.modules) > modules) and warm_ups < 3:
                warm_ups += 1
            else:
                times.append(seconds)
        return Timing(statistics.median(times), answer.status, float(answer.gap))


def timings(data: Data, cases: Sequence[Case], stopwatch: Stopwatch) -> Iterator[Timing]:
    """One for each case. A single child takes them in turn, and a new one carries on if it is ended."""
    done = 0
    while done < len(cases):
        with child_process(_time_all, data, cases[done:], stopwatch) as (receiver, child):
            try:
                while done < len(cases):
                    yield receiver.recv()
                    done += 1
            except EOFError:
                child.join()
                is_late = -child.exitcode in (signal.SIGPROF, signal.SIGALRM)
                yield Timing(stopwatch.limit, "timeout") if is_late else Timing(math.nan, "error")
                done += 1


def _time_all(data: Data, cases: Sequence[Case], stopwatch: Stopwatch, send: Any) -> None:
    if stopwatch.is_cpu:
        os.environ["OMP_NUM_THREADS"] = "1"
        threadpool_limits(1)
        let_blas_settle()
    for contest, tol in cases:
        try:
            send(stopwatch.time(contest.entry(contest, *data(contest.dataset, contest.storage)), tol))
        except rs.InputError:
            send(Timing(math.nan, "refused"))
