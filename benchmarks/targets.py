"""Run contests, and set their results against targets."""

import json
import math
import statistics
import sys
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import robustsep as rs
from benchmarks.contest import GAPS, Contest, Uncertified, run_contest
from benchmarks.datasets import Data
from benchmarks.peers import linear

GAP = GAPS[0]


@dataclass(frozen=True)
class Score:
    """What one race cost us and the best rival, in seconds or, for memory, in bytes."""

    row: str
    name: str
    ours: float = math.nan
    rival: str = ""
    theirs: float = math.nan
    is_capped: bool = False  # the rival was stopped, so `theirs` is a lower bound
    fault: str = ""  # why we have no certified answer
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    def __str__(self) -> str:
        if self.fault:
            return f"{self.row}: {self.name}: {self.fault}"
        if math.isinf(self.theirs):
            return f"{self.row}: {self.name}: {self.ours:.3g}, and no rival gets there"
        more = ">" if self.is_capped else ""
        return (
            f"{self.row}: {self.name}: {self.ours:.3g} against {self.rival} {more}{self.theirs:.3g} ({self.ratio:.2f})"
        )


@dataclass(frozen=True)
class Target:
    """The least mean of the rival's cost over ours, and the least in each race unless we lose by under `slack`."""

    words: str
    mean: float = 0.0
    each: float = 1.0
    slack: float = 0.002

    def is_lost(self, score: Score) -> bool:
        return bool(score.fault) or score.ratio < self.each and score.ours - score.theirs > self.slack


def race(data: Data, contest: Contest, budget: float) -> Score:
    X, y = data(contest.dataset, contest.storage)
    linear.load(contest, X, y)
    try:
        result = run_contest(contest, X, y, [GAP], budget)
    except (Uncertified, rs.InputError) as error:
        return Score(contest.row, contest.name, fault=str(error))
    rival, theirs = result.fastest(GAP)
    details = {
        "peers": {name: times[GAP] for name, times in result.peers.items()},
        "capped": sorted(name for name, _ in result.capped),
        "failed": result.failed,
        "free b": result.other_intercept,
    }
    is_capped = (rival, GAP) in result.capped
    return Score(contest.row, contest.name, result.ours[GAP], rival, theirs, is_capped, details=details)


def table(scores: list[Score], targets: Mapping[str, Target]) -> str:
    """Ratios are the best rival's cost over ours. Stopped rivals make a mean a lower bound, shown by `>`."""
    lines = ["| work | target | races | mean | worst | lost | cost of a free b | met |", "| --- " * 8 + "|"]
    for row, target in targets.items():
        own = [score for score in scores if score.row == row]
        if not own:
            continue
        ratios = [score.ratio for score in own if math.isfinite(score.ratio)]
        mean = _mean(ratios)
        lost = sum(map(target.is_lost, own))
        free = _mean([score.details.get("free b", math.nan) / score.ours for score in own])
        more = ">" if any(score.is_capped for score in own) else ""
        figures = f"{more}{mean:.2f} | {min(ratios, default=math.nan):.2f} | {lost} | {free:.1f}".replace("nan", "-")
        lines.append(f"| {row} | {target.words} | {len(own)} | {figures} | {_verdict(mean, target, lost)} |")
    remarks = {
        "Lost": [str(score) for score in scores if targets[score.row].is_lost(score)],
        "Left out of the means": [str(score) for score in scores if math.isinf(score.theirs)],
        "Uncertified with a free b": [f"{s.row}: {s.name}" for s in scores if s.details.get("free b") == math.inf],
        "Peers that failed": [f"{s.row}: {s.name}: {peer}" for s in scores for peer in s.details.get("failed", ())],
    }
    for heading, entries in remarks.items():
        if entries:
            lines += [f"\n{heading}:", *(f"- {entry}" for entry in entries)]
    return "\n".join(lines)


def _mean(ratios: list[float]) -> float:
    finite = [ratio for ratio in ratios if math.isfinite(ratio)]
    return statistics.geometric_mean(finite) if finite else math.nan


def _verdict(mean: float, target: Target, lost: int) -> str:
    if lost or mean < target.mean:
        return "no"
    return "-" if math.isnan(mean) else "yes"


def report(scores: Iterable[Score], targets: Mapping[str, Target], path: Path) -> None:
    """Show and save each score as it comes, and then print the table."""
    done = []
    for score in scores:
        done.append(score)
        print(score, file=sys.stderr, flush=True)
        path.write_text(json.dumps([asdict(score) for score in done], indent=1))
    print(table(done, targets))
    print(f"\nThe raw results are in {path}.")
