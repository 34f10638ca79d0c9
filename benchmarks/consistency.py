"""robustsep against itself: in another storage, on ten times the rows, and with each method named."""

import math
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import scipy.sparse as sp

import robustsep as rs
from benchmarks.contest import MAX_SECONDS, Answer, Contest, Peer, certified, median_seconds, solving
from benchmarks.datasets import STORAGES, Data
from benchmarks.generators import Synthetic
from benchmarks.processes import let_blas_settle
from benchmarks.suites.formulations import posed, varied
from benchmarks.suites.halves import Half
from benchmarks.targets import GAP, Score

STORAGE, GROWTH, MEMORY, METHOD = "another storage", "ten times the rows", "extra memory", "auto against named methods"
METHODS = ("newton", "interior_point", "coordinate_descent", "pdhg", "smo")
PROBLEMS = [*varied("erm", loss=["logistic", "hinge"]), *varied("erm", loss=["squared_hinge"], penalty=["l1"])]


def storage_contests(half: Half) -> Iterator[Contest]:
    sparse = Synthetic(20_000, 300, 0.03, seed=half.seed + 870)
    return posed(STORAGE, [half.tables[0], half.words, half.embeddings, sparse], PROBLEMS)


def growth_contests(half: Half) -> Iterator[Contest]:
    dense = Synthetic(300_000, 50, correlation=0.5, seed=half.seed + 871)
    sparse = Synthetic(300_000, 30_000, 0.002, seed=half.seed + 872)
    apart = Synthetic(1_000_000, 20, noise=0, seed=half.seed + 873)
    yield from posed(GROWTH, [dense, sparse], PROBLEMS + varied("erm", loss=["logistic"], penalty=["l1"]))
    yield from posed(GROWTH, [dense], [("slack_lp", {})])
    yield from posed(GROWTH, [apart], [("hard_margin", {})])


def against_methods(contest: Contest) -> Contest:
    """The same problem, with robustsep's own methods as the peers."""

    def peer(method: str) -> Peer:
        def fit(X: Any, y: Any, tol: float, **options: Any) -> Answer:
            try:
                return solving(contest, X, y)(tol=tol, method=method, **options)
            except rs.InputError:  # the method does not take this problem
                return Answer("refused", math.inf, math.inf)

        def prepare(X: Any, y: Any) -> tuple[Any, Any]:
            fit(X, y, GAP, time_limit=2)  # loads its compiled loops
            return X, y

        return Peer(method, fit, _certified_objective, [GAP], prepare)

    if contest.params.get("intercept") is False:  # no peer here needs that
        contest = contest.changed(intercept=True)
    label = f"{contest.row}, {contest.label}"
    return replace(contest, row=METHOD, label=label, peers=[peer(method) for method in METHODS], lead=2, cap=60)


def _certified_objective(X: Any, y: Any, answer: Answer) -> float:
    return answer.objective if answer.status == "optimal" else math.inf


def _seconds(contest: Contest, X: Any, y: Any, budget: float) -> float:
    work = solving(contest, X, y)
    certified(work, tol=GAP, time_limit=MAX_SECONDS)
    let_blas_settle()
    return median_seconds(lambda: certified(work, tol=GAP), budget=budget)


def storage_scores(data: Data, contest: Contest, budget: float) -> list[Score]:
    """The slowest storage against the quickest, once each is excused the time of converting to that one."""
    X, y = data(contest.dataset)
    X = X.astype("float32").astype(float)  # so that every storage holds the same numbers
    forms = {name: convert(X) for name, convert in STORAGES.items()}
    times = {name: _seconds(contest, form, y, budget) for name, form in forms.items()}
    best = min(times, key=times.__getitem__)
    conversions = {
        name: median_seconds(lambda form=form: STORAGES[best](form), budget=0.1) if name != best else 0.0
        for name, form in forms.items()
    }
    worst = max(times, key=lambda name: times[name] - conversions[name])
    ours = times[worst] - conversions[worst]
    details = {"seconds": times, "conversions": conversions}
    return [Score(STORAGE, f"{contest.name}, as {worst}", ours, best, times[best], details=details)]


def growth_scores(data: Data, contest: Contest, budget: float) -> list[Score]:
    X, y = data(contest.dataset)
    tenth = len(y) // 10
    small = _seconds(contest, X[:tenth], y[:tenth], budget)
    large = _seconds(contest, X, y, budget)
    tracemalloc.start()
    solving(contest, X, y)(tol=GAP)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    size = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes if sp.issparse(X) else X.nbytes
    return [
        Score(GROWTH, contest.name, large, "ten times a tenth", 10 * small),
        Score(MEMORY, contest.name, peak, "the bytes of X", size),
    ]
