"""Time robustsep alone, to find regressions and to weigh a change.

    python -m benchmarks.timings DATA_FOLDER --suite tune|race|stalls [--only REGEX] [--cpu] --save after.json
    python -m benchmarks.timings --compare before.json after.json

tune     the smaller problems of the broad benchmark's tuning half, and the formulations that it does not race
race     our side of `benchmarks.race`, by the rows of its table
stalls   ordinary problems in raw units at the default tolerance, and the kinds that have been slow
"""

import argparse
import importlib
import json
import math
import re
import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import robustsep as rs
from benchmarks.alone import Case, Stopwatch, timings
from benchmarks.contest import GAPS, solving
from benchmarks.datasets import Data
from benchmarks.suites import classic, formulations, halves

Record = dict[str, Any]
LIMITS = {"tune": 2.0, "race": 40.0, "stalls": 10.0}  # seconds for one run
BUDGETS = {"tune": 0.03, "race": 0.3, "stalls": 0.01}  # seconds for repeating it
MAX_TUNING_ENTRIES = 4_000_000
STALL = 5.0  # seconds
ANSWERED = ("optimal", "infeasible", "no_minimizer")


def tune(data: Data) -> Iterator[Case]:
    """A race has no intercept, but a free one is the default, so every other problem gets one here."""
    half = halves.HALVES["tune"]
    for index, contest in enumerate(halves.contests(data, half)):
        if data(contest.dataset)[0].size > MAX_TUNING_ENTRIES:
            continue
        if contest.entry is not solving and index % 3:  # each of these is many solves, so a sample must do
            continue
        if index % 2 and contest.params.get("intercept") is False:
            contest = replace(contest.changed(intercept=True), label=f"{contest.label}, free b")
        yield Case(contest, GAPS[0])
    yield from (Case(contest, GAPS[1]) for contest in formulations.unraced(half))


def race(data: Data) -> Iterator[Case]:
    for contest in classic.contests(data):
        for gap in GAPS:
            yield Case(replace(contest, row=f"{contest.row} at {gap:.0e}"), gap)
        if contest.params.get("intercept") is False:
            yield Case(replace(contest.changed(intercept=True), row=f"{contest.row} with a free b"), GAPS[0])


def stalls(data: Data) -> Iterator[Case]:
    return (Case(contest, GAPS[1]) for contest in formulations.stalls())


SUITES = {"tune": tune, "race": race, "stalls": stalls}


def title(record: Record) -> str:
    return f"{record['group']}: {record['name']}"


def by_group(records: list[Record]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[record["group"]].append(record)
    return groups


def summary(records: list[Record]) -> str:
    lines = ["| group | cases | seconds | slowest | statuses |", "| --- " * 5 + "|"]
    for group, members in (by_group(records) | {"all": records}).items():
        seconds = [member["seconds"] for member in members if math.isfinite(member["seconds"])]
        statuses = ", ".join(f"{count} {status}" for status, count in Counter(m["status"] for m in members).items())
        lines.append(f"| {group} | {len(members)} | {sum(seconds):.3g} | {max(seconds, default=0):.3g} | {statuses} |")
    stalled = [record for record in records if record["status"] not in ANSWERED or record["seconds"] > STALL]
    lines.append(f"\nUnanswered, or over {STALL:g} s: {len(stalled)}")
    return "\n".join(lines + [f"  {r['seconds']:.3g} s, {r['status']}: {title(r)}" for r in stalled])


def comparison(before: list[Record], after: list[Record], listed: int = 10) -> str:
    """Ratios are the later time over the earlier. A timeout counts at its limit."""
    earlier = {title(record): record for record in before}
    pairs = [record | {"before": earlier[title(record)]} for record in after if title(record) in earlier]
    ratios = [pair | {"ratio": pair["seconds"] / pair["before"]["seconds"]} for pair in pairs]
    ratios = sorted((pair for pair in ratios if math.isfinite(pair["ratio"])), key=lambda pair: -pair["ratio"])
    lines = ["| group | cases | mean of after / before | worst | best |", "| --- " * 5 + "|"]
    for group, members in [*sorted(by_group(ratios).items()), ("all", ratios)]:
        if members:
            own = [member["ratio"] for member in members]
            mean = statistics.geometric_mean(own)
            lines.append(f"| {group} | {len(own)} | {mean:.2f} | {max(own):.2f} | {min(own):.2f} |")
    lines.append("\nThe worst cases:")
    lines += [
        f"  {pair['ratio']:.2f} ({pair['before']['seconds']:.3g} s to {pair['seconds']:.3g} s) {title(pair)}"
        for pair in ratios[:listed]
    ]
    changed = [pair for pair in pairs if pair["status"] != pair["before"]["status"]]
    lines.append(f"\nChanges of status: {len(changed)}")
    lines += [f"  {pair['before']['status']} to {pair['status']}: {title(pair)}" for pair in changed]
    lines.append(f"Cases in only one of the files: {len(before) + len(after) - 2 * len(pairs)}")
    return "\n".join(lines)


def run(arguments: argparse.Namespace) -> None:
    data = Data(arguments.folder)
    cases = [
        case
        for case in SUITES[arguments.suite](data)
        if re.search(arguments.only, f"{case.contest.row}: {case.contest.name}")
    ][:: arguments.every]
    stopwatch = Stopwatch(arguments.limit or LIMITS[arguments.suite], arguments.cpu, BUDGETS[arguments.suite])
    importlib.import_module("cvxpy")  # once, and not in every child
    code = str(Path(rs.__file__).parent)
    print(f"Timing {len(cases)} cases with {code}", file=sys.stderr)
    records: list[Record] = []
    for timing, (contest, _) in zip(timings(data, cases, stopwatch), cases):
        records.append({"group": contest.row, "name": contest.name, **timing._asdict()})
        print(f"{timing.seconds:9.4f} s {timing.status:10} {timing.gap:7.0e}  {title(records[-1])}", file=sys.stderr)
        if arguments.save:  # each time, so that an interrupted run keeps what it has
            arguments.save.write_text(json.dumps({"code": code, "cpu": arguments.cpu, "cases": records}, indent=1))
    print(summary(records))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", help="the folder of public data sets")
    parser.add_argument("--suite", choices=SUITES, default="tune")
    parser.add_argument("--only", default="", help="a regular expression for 'GROUP: CASE'")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth case")
    parser.add_argument("--cpu", action="store_true", help="one thread and CPU time, for a busy machine")
    parser.add_argument("--limit", type=float, help=f"seconds for one run; by default {LIMITS}")
    parser.add_argument("--save", type=Path, metavar="JSON")
    parser.add_argument("--compare", nargs=2, type=Path, metavar=("BEFORE", "AFTER"))
    arguments = parser.parse_args()
    if arguments.compare:
        before, after = (json.loads(path.read_text()) for path in arguments.compare)
        if before["cpu"] != after["cpu"]:
            parser.error("only one of the two runs used --cpu, so their times cannot be compared")
        print(comparison(before["cases"], after["cases"]))
    elif arguments.folder:
        run(arguments)
    else:
        parser.error("give the folder of data sets, or --compare")


if __name__ == "__main__":
    main()
