"""The rules of a race.

Same data, objective and machine, both cores allowed to all. A peer gets the loosest of its tolerances that comes
within the target of the optimum, and one that hits the time cap counts at the cap. robustsep is timed from arrays
to a certified answer. Times are medians of warm runs.
"""

import math
import multiprocessing
import os
import statistics
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import robustsep as rs

GAPS = (1e-4, 1e-6)


@dataclass(frozen=True)
class Peer:
    """`fit(X, y, tolerance)` is timed. `objective(X, y, fitted)` is not, nor is `prepare(X, y)`, which warms up."""

    name: str
    fit: Callable[[Any, Any, float], Any]
    objective: Callable[[Any, Any, Any], float]
    tolerances: Sequence[float] = (1e0, 3e-1, 1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8)
    prepare: Callable[[Any, Any], tuple[Any, Any]] = lambda X, y: (X, y)


@dataclass(frozen=True)
class Contest:
    """`rs.solve(formulation, data(dataset), **params)` against the peers. Contests of one `row` are averaged."""

    row: str
    dataset: str
    formulation: str
    params: dict[str, Any]
    peers: Sequence[Peer]
    label: str = ""
    cap: float = 20.0  # seconds for one fit of a peer
    lead: float = 8.0  # a peer is also stopped at this multiple of our time, well past the target
    named_peer: str = ""  # always timed in full, since a target names it


@dataclass
class Result:
    """Seconds by gap. A peer that never gets there has infinity; `capped` lists those that ran out of time."""

    ours: dict[float, float] = field(default_factory=dict)
    peers: dict[str, dict[float, float]] = field(default_factory=dict)
    capped: set[tuple[str, float]] = field(default_factory=set)
    other_intercept: float = math.nan  # our time at the first gap with the other choice of intercept

    def seconds(self, peer: str, gap: float) -> float:
        """A fit that reaches a smaller gap reaches this one too, and may by chance have been quicker."""
        return min(seconds for reached, seconds in self.peers[peer].items() if reached <= gap)

    def fastest(self, gap: float) -> tuple[str, float]:
        return min(((name, self.seconds(name, gap)) for name in self.peers), key=lambda pair: pair[1])


def median_seconds(work: Callable[[], Any], first: float | None = None, budget: float = 1.5) -> float:
    """The median of up to nine runs, as many as fit in the budget."""
    times = [] if first is None else [first]
    while not times or len(times) < 9 and sum(times) < budget:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def run_contest(contest: Contest, X: Any, y: Any, gaps: Sequence[float] = GAPS) -> Result:
    def solve(tol: float, **changes: Any) -> Any:
        solution = rs.solve(contest.formulation, rs.Dataset(X, y), tol=tol, **contest.params | changes)
        if solution.status != "optimal":
            raise RuntimeError(f"{contest.dataset}: {solution}")
        return solution

    result, optimum = Result(), solve(min(gaps) / 3).certificate.upper
    time.sleep(0.3)  # after a fork, BLAS starts new threads, which spin for a while and take a core
    for gap in gaps:
        result.ours[gap] = median_seconds(lambda gap=gap: solve(gap), budget=3)
    if contest.params.get("intercept") is False:
        result.other_intercept = median_seconds(lambda: solve(gaps[0], intercept=True), budget=3)
    for peer in contest.peers:
        caps = {gap: min(contest.cap, max(contest.lead * result.ours[gap], 0.3)) for gap in gaps}
        if result.peers and peer.name != contest.named_peer:  # only the fastest counts, so stop one that is behind
            caps = {gap: min(cap, 1.2 * result.fastest(gap)[1] + 0.05) for gap, cap in caps.items()}
        result.peers[peer.name] = _time_peer(peer, X, y, optimum, caps, result)
    return result


def _time_peer(peer: Peer, X: Any, y: Any, optimum: float, caps: dict[float, float], result: Result) -> Any:
    """Compiled peers cannot be interrupted, so each runs in a child process that can be ended."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_climb, args=(peer, X, y, optimum, list(caps), sender))
    child.start()
    sender.close()
    times, is_fitting = dict.fromkeys(caps, math.inf), False
    try:
        while waiting := [gap for gap in caps if times[gap] == math.inf]:
            cap = max(caps[gap] for gap in waiting)
            if not receiver.poll(cap if is_fitting else None):
                times |= dict.fromkeys(waiting, cap)
                result.capped |= {(peer.name, gap) for gap in waiting}
                break
            is_fitting, reached = receiver.recv()
            times |= reached
    except EOFError:  # it ran out of tolerances, or failed
        child.join()
    child.kill()
    child.join()
    if child.exitcode == 1:
        raise RuntimeError(f"The peer {peer.name} failed; its traceback is above.")
    return times


def _climb(peer: Peer, X: Any, y: Any, optimum: float, gaps: list[float], sender: Any) -> None:
    warnings.simplefilter("ignore")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    inputs = peer.prepare(X, y)
    time.sleep(0.15)
    is_far = False
    for tolerance in peer.tolerances:
        if is_far and tolerance != peer.tolerances[-1]:  # one step tighter could not close such a distance
            is_far = False
            continue
        sender.send((True, {}))
        began = time.perf_counter()
        fitted = peer.fit(*inputs, tolerance)
        seconds = time.perf_counter() - began
        sender.send((False, {}))
        error = abs(peer.objective(X, y, fitted) - optimum) / abs(optimum)
        if reached := [gap for gap in gaps if error <= gap]:
            seconds = median_seconds(lambda tolerance=tolerance: peer.fit(*inputs, tolerance), seconds)
            sender.send((False, dict.fromkeys(reached, seconds)))
            gaps = [gap for gap in gaps if gap not in reached]
        if not gaps:
            return
        is_far = error > 1000 * max(gaps)
