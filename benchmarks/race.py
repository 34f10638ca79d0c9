"""Race robustsep against its peers on the sets that release 0.1.0 was measured on.

python -m benchmarks.race DATA_FOLDER [--only REGEX] [--quick]
"""

import argparse
import math
import re
import statistics
import sys

from benchmarks.contest import GAPS, Contest, Result, run_contest
from benchmarks.datasets import Data
from benchmarks.peers import linear
from benchmarks.suites import classic


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of public data sets")
    parser.add_argument("--only", default="", help="a regular expression for the work and data of the contests to run")
    parser.add_argument("--quick", action="store_true", help="race to a gap of 1e-4 only")
    arguments = parser.parse_args()
    data, gaps = Data(arguments.folder), GAPS[:1] if arguments.quick else GAPS
    rows: dict[str, list[tuple[Contest, Result]]] = {}
    columns = "".join(f" ours at {gap:.0e} | fastest peer | ratio |" for gap in gaps)
    print(f"| work | data |{columns}\n|{' --- |' * (2 + 3 * len(gaps))}")
    for contest in classic.contests(data):
        if re.search(arguments.only, f"{contest.row} {contest.dataset} {contest.label}"):
            linear.load(contest, *data(contest.dataset))
            result = run_contest(contest, *data(contest.dataset), gaps)
            rows.setdefault(contest.row, []).append((contest, result))
            cells = " | ".join(_cells(result, gap) for gap in gaps)
            print(f"| {contest.row} | {contest.name} | {cells} |", flush=True)
            print("   ", result, file=sys.stderr, flush=True)
    columns = "".join(f" mean ratio at {gap:.0e} | least |" for gap in gaps)
    print(f"\n| work |{columns} against one peer | cost of a free b |\n|{' --- |' * (3 + 2 * len(gaps))}")
    for row, results in rows.items():
        print(f"| {row} | {_summary(results, gaps)} |")


def _cells(result: Result, gap: float) -> str:
    name, seconds = result.fastest(gap)
    if seconds == math.inf:
        return f"{result.ours[gap]:.3g} s | none gets there | -"
    more = ">" if (name, gap) in result.capped else ""
    peer = f"{'all' if more else name} {more}{seconds:.3g} s"
    return f"{result.ours[gap]:.3g} s | {peer} | {more}{seconds / result.ours[gap]:.1f}"


def _summary(results: list[tuple[Contest, Result]], gaps: tuple[float, ...]) -> str:
    def mean(ratios: list[float]) -> str:
        finite = [ratio for ratio in ratios if math.isfinite(ratio)]
        return f"{statistics.geometric_mean(finite):.1f}" if finite else "-"

    cells = []
    for gap in gaps:
        ratios = [result.fastest(gap)[1] / result.ours[gap] for _, result in results]
        cells += [mean(ratios), f"{min(ratios):.1f}"]
    named = [r.seconds(c.named_peer, gaps[0]) / r.ours[gaps[0]] for c, r in results if c.named_peer]
    cells.append(f"{results[0][0].named_peer} {mean(named)}".strip())
    return " | ".join([*cells, mean([r.other_intercept / r.ours[gaps[0]] for _, r in results])])


if __name__ == "__main__":
    main()
