"""The broad benchmark repeats itself, keeps its halves apart, and counts its results rightly."""

import math

import numpy as np
import pytest

from benchmarks import timings
from benchmarks.datasets import Cut, dense
from benchmarks.generators import Synthetic
from benchmarks.suites import halves
from benchmarks.targets import Score, Target, table


@pytest.mark.parametrize("traits", [{"correlation": 0.9, "units": 4}, {"density": 0.1, "classes": 5}, {"classes": 0}])
def test_the_seed_decides_the_data(traits):
    first, again, other = (Synthetic(300, 40, seed=seed, **traits).generate() for seed in (1, 1, 2))
    assert np.array_equal(dense(first[0]), dense(again[0])) and np.array_equal(first[1], again[1])
    assert not np.array_equal(dense(first[0]), dense(other[0]))


def test_generated_data_has_the_density_and_balance_asked_for():
    X, y = Synthetic(2000, 500, density=0.05, positives=0.1).generate()
    assert X.nnz / (2000 * 500) == pytest.approx(0.05, rel=0.03)
    assert np.sum(y > 0) == 200


def sources_of(half):
    """What each of a half's sets is drawn from, with the rows that it takes if the source has 100,000."""
    stand_in = Synthetic(50, 3).generate()
    sources = {}
    for contest in halves.contests(lambda *_: stand_in, half):
        cut = contest.dataset if isinstance(contest.dataset, Cut) else Cut(contest.dataset)
        source = cut.source.seed if isinstance(cut.source, Synthetic) else cut.source.removeprefix("raw ").split()[0]
        sources.setdefault(source, np.zeros(100_000, bool))[cut.chosen(100_000)] = True
    return sources


def test_the_halves_share_no_seed_and_no_row():
    tune, report = (sources_of(half) for half in halves.HALVES.values())
    shared = tune.keys() & report.keys()
    assert shared == {"embeddings", "imdb", "news20", "pixels"}
    assert not any((tune[source] & report[source]).any() for source in shared)


def test_a_race_is_lost_by_more_than_the_slack_or_by_having_no_answer():
    scores = [
        Score("work", "won", 1.0, "peer", 16.0),
        Score("work", "close", 0.002, "peer", 0.001),
        Score("work", "slow", 2.0, "peer", 0.25),
        Score("work", "unanswered", fault="inaccurate"),
        Score("work", "alone", 1.0, "peer", math.inf),
    ]
    target = Target("mean 4", mean=4)
    assert [score.name for score in scores if target.is_lost(score)] == ["slow", "unanswered"]
    assert "| work | mean 4 | 5 | 1.00 | 0.12 | 2 | - | no |" in table(scores, {"work": target})


def test_a_comparison_gives_geometric_means_and_changes_of_status():
    def records(*timed):
        return [{"group": "g", "name": name, "seconds": seconds, "status": status} for name, seconds, status in timed]

    before = records(("a", 1.0, "optimal"), ("b", 2.0, "optimal"), ("c", 1.0, "optimal"))
    after = records(("a", 8.0, "timeout"), ("b", 1.0, "optimal"), ("c", math.nan, "error"))
    text = timings.comparison(before, after)
    assert "| g | 2 | 2.00 | 8.00 | 0.50 |" in text
    assert "optimal to timeout: g: a" in text and "optimal to error: g: c" in text
