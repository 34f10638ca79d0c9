"""The broad benchmark: race robustsep over many shapes and kinds of data, and print the table of targets.

    python -m benchmarks.grid DATA_FOLDER --half tune|report [--quick] [--only REGEX] [--save JSON]

Tune on the first half only. Figures that are published come from a whole run of the second.
"""

import argparse
import re
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import consistency
from benchmarks.consistency import GROWTH, MEMORY, METHOD, STORAGE
from benchmarks.contest import Contest, Uncertified, solving
from benchmarks.datasets import Data
from benchmarks.suites import halves
from benchmarks.targets import Score, Target, race, report

FOURFOLD = (*halves.ROWS.values(), "multinomial", "Crammer-Singer", "hinge, sparse")
TARGETS = dict.fromkeys(FOURFOLD, Target("mean 4", mean=4)) | {
    "hinge, dense": Target("mean 10", mean=10),
    "kernels": Target("mean 5", mean=5),
    "other losses and penalties": Target("none slower"),
    "paths": Target("mean 2", mean=2),
    "cross-validation": Target("mean 5", mean=5),
    "estimators": Target("mean 2.5, none slower", mean=2.5, slack=0),
    "predicting one row": Target("none slower", slack=0),
    STORAGE: Target("within 1.5 times: each 0.67", each=1 / 1.5, slack=0),
    METHOD: Target("within 1.5 times: each 0.67", each=1 / 1.5, slack=0),
    GROWTH: Target("at most 12 times: each 0.83", each=10 / 12, slack=0),
    MEMORY: Target("at most 1.5 times X: each 0.67", each=1 / 1.5, slack=0),
}
MEASURES = {STORAGE: consistency.storage_scores, GROWTH: consistency.growth_scores}
METHOD_STRIDE = 5  # one in so many of the single solves is also raced against the named methods
QUICK_RACES = 2  # for each row
SLOW_ROWS = ("cross-validation", "other losses and penalties", METHOD)  # which get one
MAX_QUICK_ENTRIES = 2_000_000


def contests(data: Data, half: halves.Half) -> list[Contest]:
    races = list(halves.contests(data, half))
    solves = [contest for contest in races if contest.entry is solving]
    methods = map(consistency.against_methods, solves[::METHOD_STRIDE])
    return [*races, *consistency.storage_contests(half), *methods, *consistency.growth_contests(half)]


def sample(data: Data, every: list[Contest]) -> Iterator[Contest]:
    """A few contests of each row, drawn by a fixed seed from those with small data, if it has any."""
    rows = defaultdict(list)
    for contest in every:
        rows[contest.row].append(contest)
    rng = np.random.default_rng(0)
    for row, own in rows.items():
        small = [contest for contest in own if data(contest.dataset)[0].size <= MAX_QUICK_ENTRIES] or own[:1]
        count = 1 if row in SLOW_ROWS else QUICK_RACES
        yield from (small[index] for index in rng.permutation(len(small))[:count])


def scores(data: Data, chosen: list[Contest], budget: float) -> Iterator[Score]:
    for contest in chosen:
        if contest.row not in MEASURES:
            yield race(data, contest, budget)
            continue
        try:
            yield from MEASURES[contest.row](data, contest, budget)
        except Uncertified as error:
            yield Score(contest.row, contest.name, fault=str(error))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", help="the folder of public data sets")
    parser.add_argument("--half", choices=halves.HALVES, required=True)
    parser.add_argument("--quick", action="store_true", help="a small sample of each row, with fewer repeats")
    parser.add_argument("--only", default="", help="a regular expression for 'WORK: RACE'")
    parser.add_argument("--list", action="store_true", help="name the races without running them")
    parser.add_argument("--save", type=Path, metavar="JSON", help="by default, a file in the temporary folder")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # an answer that falls short is listed as lost
    data = Data(arguments.folder)
    every = contests(data, halves.HALVES[arguments.half])
    chosen = [contest for contest in every if re.search(arguments.only, f"{contest.row}: {contest.name}")]
    if arguments.quick:
        chosen = list(sample(data, chosen))
    if arguments.list:
        print("\n".join(f"{contest.row}: {contest.name}" for contest in chosen))
        return
    path = arguments.save or Path(tempfile.gettempdir(), f"robustsep-grid-{arguments.half}.json")
    report(scores(data, chosen, budget=0.2 if arguments.quick else 0.6), TARGETS, path)


if __name__ == "__main__":
    main()
