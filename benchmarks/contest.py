"""The rules of a race.

Same data, objective and machine, all cores allowed to all. A peer gets the loosest of its tolerances that comes
within the target of the optimum, and one that hits the time cap counts at the cap. robustsep is timed from arrays
to a certified answer, through its public interface. Times are medians of warm runs.
"""

import logging
import math
import os
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

import robustsep as rs
from benchmarks.datasets import Recipe, plain
from benchmarks.processes import child_process, let_blas_settle, take_peers_mode
from robustsep.checker.processor import departures

GAPS = (1e-4, 1e-6)
MAX_SECONDS = 30.0  # for our untimed solve that finds the optimum; a race that needs longer is lost
MAX_UNTIMED = 120.0  # for whatever a peer does untimed


class Answer(NamedTuple):
    status: str
    gap: float
    objective: Any  # an upper bound on the optimum, or an array of them where several problems are solved


@dataclass(frozen=True)
class Peer:
    """`fit(X, y, tolerance)` is timed. `objective(X, y, fitted)` is not, nor is `prepare(X, y)`, which warms up.

    Without an objective, the peer is taken at its word at its first tolerance.
    """

    name: str
    fit: Callable[[Any, Any, float], Any]
    objective: Callable[[Any, Any, Any], Any] | None = None
    tolerances: Sequence[float] = (1e0, 3e-1, 1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8)
    prepare: Callable[[Any, Any], tuple[Any, Any]] = lambda X, y: (X, y)
    takes: Callable[[Any], bool] = lambda X: True


def answer_of(solution: Any) -> Answer:
    return Answer(str(solution.status), solution.certificate.gap, solution.certificate.upper)


def solving(contest: "Contest", X: Any, y: Any) -> Callable[..., Answer]:
    """Our usual entry: one call of `rs.solve`."""
    return lambda **options: answer_of(rs.solve(contest.formulation, rs.Dataset(X, y), **contest.params | options))


@dataclass(frozen=True)
class Contest:
    """robustsep against the peers on `data(dataset, storage)`. Contests of one `row` are averaged.

    `entry(contest, X, y)` is not timed. It returns our work, which is, and which takes `tol` and `time_limit`.
    """

    row: str
    dataset: Recipe
    formulation: str
    params: dict[str, Any]
    peers: Sequence[Peer] = ()
    label: str = ""
    storage: str = ""
    entry: Callable[["Contest", Any, Any], Callable[..., Answer]] = solving
    cap: float = 10.0  # seconds for one fit of a peer
    lead: float = 8.0  # a peer is also stopped at this multiple of our time, well past the target
    named_peer: str = ""  # always timed in full, since a target names it

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [str(self.dataset), self.storage, self.label]))

    def changed(self, **params: Any) -> "Contest":
        return replace(self, params=self.params | params)


@dataclass
class Result:
    """Seconds by gap. A peer that never gets there has infinity; `capped` lists those that ran out of time."""

    ours: dict[float, float] = field(default_factory=dict)
    peers: dict[str, dict[float, float]] = field(default_factory=dict)
    capped: set[tuple[str, float]] = field(default_factory=set)
    failed: list[str] = field(default_factory=list)  # peers that raised an error or crashed
    other_intercept: float = math.nan  # our time at the first gap with a free intercept

    def seconds(self, peer: str, gap: float) -> float:
        """A fit that reaches a smaller gap reaches this one too, and may by chance have been quicker."""
        return min(seconds for reached, seconds in self.peers[peer].items() if reached <= gap)

    def fastest(self, gap: float) -> tuple[str, float]:
        times = [(name, self.seconds(name, gap)) for name in self.peers]
        return min(times, key=lambda pair: pair[1], default=("", math.inf))


class Uncertified(Exception):
    """robustsep has no certified answer to race with."""


def median_seconds(work: Callable[[], Any], first: float | None = None, budget: float = 1.5) -> float:
    """The median of up to nine runs, as many as fit in the budget."""
    times = [] if first is None else [first]
    while not times or len(times) < 9 and sum(times) < budget:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def certified(work: Callable[..., Answer], **options: Any) -> Answer:
    answer = work(**options)
    if answer.status != "optimal":
        raise Uncertified(f"{answer.status}, with a gap of {answer.gap:.1e}")
    return answer


def run_contest(contest: Contest, X: Any, y: Any, gaps: Sequence[float] = GAPS, budget: float = 1.5) -> Result:
    """Time us, and then each peer. `budget` is the seconds that each may spend on repeating a run."""
    if found := departures():
        raise Uncertified(" ".join(found))
    result = Result()
    work = contest.entry(contest, X, y)
    optimum = certified(work, tol=min(gaps) / 3, time_limit=MAX_SECONDS).objective
    if contest.entry is not solving:  # under a time limit, a search may have taken a way that loads other loops
        work(tol=gaps[0])
    let_blas_settle()
    for gap in gaps:
        result.ours[gap] = median_seconds(lambda gap=gap: certified(work, tol=gap), budget=budget)
    if contest.params.get("intercept") is False:
        free = contest.entry(contest.changed(intercept=True), X, y)
        began = time.perf_counter()
        if free(tol=gaps[0], time_limit=MAX_SECONDS).status == "optimal":
            first = time.perf_counter() - began
            result.other_intercept = median_seconds(lambda: certified(free, tol=gaps[0]), first, budget)
        else:
            result.other_intercept = math.inf
    for peer in contest.peers:
        if not peer.takes(X):
            continue
        caps = {gap: min(contest.cap, max(contest.lead * result.ours[gap], 0.3)) for gap in gaps}
        if peer.name != contest.named_peer:  # only the fastest counts, so stop one that is behind
            caps = {gap: min(cap, 1.2 * result.fastest(gap)[1] + 0.05) for gap, cap in caps.items()}
        with child_process(_climb, peer, X, y, optimum, list(gaps), budget) as (receiver, child):
            result.peers[peer.name] = _times(peer, receiver, child, caps, result)
    return result


def _times(peer: Peer, receiver: Any, child: Any, caps: dict[float, float], result: Result) -> dict[float, float]:
    """Follow a peer's process until it reaches every gap, runs out of time, or ends."""
    times = dict.fromkeys(caps, math.inf)
    is_fitting = False
    try:
        while waiting := [gap for gap in caps if times[gap] == math.inf]:
            cap = max(caps[gap] for gap in waiting)
            if receiver.poll(cap if is_fitting else MAX_UNTIMED):
                is_fitting, reached = receiver.recv()
                times |= reached
            elif is_fitting:
                result.capped |= {(peer.name, gap) for gap in waiting}
                return times | dict.fromkeys(waiting, cap)
            else:
                result.failed.append(peer.name)
                break
    except EOFError:  # it ran out of tolerances, or failed
        child.join()
        if child.exitcode:
            result.failed.append(peer.name)
    return times


def _climb(peer: Peer, X: Any, y: Any, optimum: Any, gaps: list[float], budget: float, send: Any) -> None:
    """Tighten the peer's tolerance. Each message says whether a fit is starting, and the seconds to each new gap."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    logging.disable()
    take_peers_mode()
    inputs = peer.prepare(X, y)
    X = plain(X)
    time.sleep(0.15)
    is_far = False
    for tolerance in peer.tolerances:
        if is_far and tolerance != peer.tolerances[-1]:  # one step tighter could not close such a distance
            is_far = False
            continue
        send((True, {}))
        began = time.perf_counter()
        fitted = peer.fit(*inputs, tolerance)
        seconds = time.perf_counter() - began
        send((False, {}))
        error = np.max(abs(peer.objective(X, y, fitted) / optimum - 1)) if peer.objective else 0
        if reached := [gap for gap in gaps if error <= gap]:
            seconds = median_seconds(lambda tolerance=tolerance: peer.fit(*inputs, tolerance), seconds, budget)
            send((False, dict.fromkeys(reached, seconds)))
            gaps = [gap for gap in gaps if gap not in reached]
        if not gaps:
            return
        is_far = error > 1000 * max(gaps)
