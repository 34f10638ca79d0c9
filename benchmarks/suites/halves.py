"""The broad benchmark's problems, in two halves that share no row of data: one to tune on, and one to report.

Both halves span the same axes. Their seeds differ, and so do their real sets, or their parts of a large one.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchmarks.contest import Contest
from benchmarks.datasets import Cut, Data, Recipe
from benchmarks.generators import Synthetic
from benchmarks.peers import conic, estimators, kernels, linear, multiclass, searches

# Rows, features and density. Each half moves the rows and features by up to a fifth, within the limits.
SHAPES = [
    (100, 5, 1),
    (300, 3000, 1),
    (1000, 200, 1),
    (1500, 1000, 1),
    (3000, 2000, 1),
    (5000, 8, 1),
    (5000, 400, 1),
    (8000, 700, 1),
    (13_000, 250, 1),
    (20_000, 50, 1),
    (200_000, 20, 1),
    (1_000_000, 10, 1),
    (3000, 1500, 0.09),
    (6000, 500, 0.3),
    (30_000, 300, 0.03),
    (4000, 20_000, 0.003),
    (100_000, 10_000, 0.002),
    (15_000, 100_000, 0.0005),
]
# Rows, features, density and classes.
MANY_CLASSES = [(300, 10, 1, 3), (2000, 300, 1, 5), (5000, 40, 1, 100), (20_000, 20, 1, 10), (5000, 5000, 0.01, 30)]
# Rows and features.
KERNEL_SHAPES = [(100, 5), (400, 30), (1200, 200), (2500, 10), (5000, 50), (15_000, 15)]
LIMITS = {"rows": (100, 1_000_000), "features": (5, 100_000)}
TRAITS = {
    "correlation": (0, 0.5, 0.9, 0.99),
    "units": (0, 0, 2, 4),
    "positives": (0.5, 0.3, 0.1, 0.02),
    "noise": (0, 0.05, 0.3, 1),
}
COSTS = (1e-3, 1e-2, 0.1, 1, 1, 10, 100, 1e3, 1e4)
DENSE_STORAGES = ("dense", "dense", "dense", "float32", "Fortran", "frame")
SPARSE_STORAGES = ("CSR", "CSR", "CSC")
MAX_DENSIFIED = 2e7  # entries of a sparse set that is also raced as an array

# Each set gets one of these two lists of losses and penalties, by turns.
PROBLEMS = (
    [("logistic", "l2"), ("squared_hinge", "l1"), ("hinge", "l2"), ("squared", "l1")],
    [("logistic", "l1"), ("squared_hinge", "l2"), ("hinge", "l2")],
)
ROWS = {
    ("logistic", "l2"): "logistic, L2",
    ("logistic", "l1"): "logistic, L1",
    ("squared_hinge", "l2"): "squared hinge, L2",
    ("squared_hinge", "l1"): "squared hinge, L1",
    ("squared", "l1"): "lasso",
}


@dataclass(frozen=True)
class Half:
    """A half's seed and its own real sets. Of the sets that both use, it takes the rows of its `part`."""

    seed: int
    part: int
    tables: tuple[Recipe, ...]  # two classes, dense; the first is standardised and has a few thousand rows
    sparse: Recipe  # two classes
    classes: tuple[Recipe, ...]  # many classes; the first is small
    regressions: tuple[Recipe, ...]  # the first is standardised

    def cut(self, source: str, rows: int | None = None, positives: Sequence[int] = ()) -> Cut:
        return Cut(source, rows, self.part, tuple(positives))

    @property
    def pixels(self) -> Cut:
        return self.cut("pixels", 5000, [(2, 4), (0, 6)][self.part])

    @property
    def embeddings(self) -> Cut:
        return self.cut("embeddings", positives=range(self.part, 20, 2))

    @property
    def words(self) -> Cut:
        """0/1 entries, and a rare class."""
        return self.cut("news20 words", 4000, [3 + self.part])

    def draws(self, purpose: int) -> Any:
        return np.random.default_rng([self.seed, purpose])


HALVES = {
    "tune": Half(
        seed=1000,
        part=0,
        tables=("spambase", "raw magic04", "raw wdbc", "raw skin"),
        sparse="w8a",
        classes=("dna", "letter"),
        regressions=("cpu_act", "raw cpu_act"),
    ),
    "report": Half(
        seed=4000,
        part=1,
        tables=("svmguide1", "german.numer", "leukemia", Cut("raw shuttle", positives=(6,))),
        sparse="a9a.t",
        classes=(Cut("satimage", 3000), "shuttle"),
        regressions=("wine", "raw abalone"),
    ),
}


def contests(data: Data, half: Half) -> Iterator[Contest]:
    yield from _two_classes(data, half)
    yield from _other_losses(half)
    yield from _many_classes(half)
    yield from _kernels(data, half)
    yield from _searches(data, half)
    yield from _estimators(half)


def balanced(rng: Any, values: Sequence[Any]) -> Iterator[Any]:
    """The values in one random order after another, so that each comes equally often."""
    while True:
        yield from (values[i] for i in rng.permutation(len(values)))


def generated(half: Half, purpose: int, shapes: Sequence[tuple[Any, ...]]) -> list[Synthetic]:
    """A set of about each shape, with traits drawn for it. Each purpose has its own seeds."""
    rng = half.draws(purpose)
    traits = {name: balanced(rng, values) for name, values in TRAITS.items()}
    recipes = []
    for index, shape in enumerate(shapes):
        fields = dict(zip(("rows", "features", "density", "classes"), shape))
        for name, (least, most) in LIMITS.items():
            if least < fields[name] < most:
                fields[name] = round(np.clip(fields[name] * rng.uniform(0.8, 1.2), least, most))
        fields |= {name: next(values) for name, values in traits.items()}
        if fields.get("density", 1) < 1:
            del fields["correlation"]
        if fields.get("classes", 2) != 2:
            del fields["positives"]
        recipes.append(Synthetic(**fields, seed=half.seed + 100 * purpose + index))
    return recipes


def _two_classes(data: Data, half: Half) -> Iterator[Contest]:
    rng = half.draws(10)
    costs = {problem: balanced(rng, COSTS) for problem in itertools.chain(*PROBLEMS)}
    dense = balanced(rng, DENSE_STORAGES)
    sparse = balanced(rng, SPARSE_STORAGES)
    either = balanced(rng, ("CSR", "CSC", "dense", "dense"))
    texts = [half.cut("imdb"), half.cut("news20", positives=range(10))]
    common = [half.pixels, half.embeddings, half.words]
    # The common sets come twice, and so meet every problem.
    datasets = [*generated(half, 0, SHAPES), *half.tables, half.sparse, *texts, *common, *common]
    for dataset, problems in zip(datasets, itertools.cycle(PROBLEMS)):
        X = data(dataset)[0]
        for loss, penalty in problems:
            C = next(costs[loss, penalty])
            if linear.is_dense(X) or dataset == half.words:
                storage = next(dense)
            elif loss == "hinge" or np.prod(X.shape) > MAX_DENSIFIED:
                storage = next(sparse)
            else:
                storage = next(either)
            row = ROWS.get((loss, penalty), "hinge, sparse" if storage in SPARSE_STORAGES else "hinge, dense")
            lead = 30 if row == "hinge, dense" else 12
            yield linear.contest(row, dataset, loss, penalty, C, label=f"C = {C:g}", storage=storage, lead=lead)


def _other_losses(half: Half) -> Iterator[Contest]:
    """Every other pair of a loss and a penalty, against CVXPY's solvers where no specialised one takes it."""
    row = "other losses and penalties"
    costs = balanced(half.draws(11), COSTS)
    classifications = itertools.cycle([*generated(half, 1, [(2000, 250), (8000, 30)]), half.tables[0]])
    regressions = itertools.cycle([*generated(half, 2, [(1500, 300, 1, 0), (10_000, 20, 1, 0)]), *half.regressions])
    for loss, penalty in itertools.product(linear.LOSSES, linear.L1_SHARE):
        if (loss, penalty) in PROBLEMS[0] + PROBLEMS[1]:
            continue
        dataset = next(classifications if "hinge" in loss or loss == "logistic" else regressions)
        C = next(costs)
        contest = linear.contest(row, dataset, loss, penalty, C, label=f"{loss}, {penalty}, C = {C:g}")
        yield replace(contest, peers=contest.peers or conic.peers("erm", contest.params))


def _many_classes(half: Half) -> Iterator[Contest]:
    real = [*half.classes, half.cut("pixels", 4000), half.cut("embeddings"), half.cut("news20")]
    for purpose, (row, loss) in enumerate({"multinomial": "multinomial", "Crammer-Singer": "crammer_singer"}.items()):
        costs = balanced(half.draws(12 + purpose), COSTS)
        for dataset in (*generated(half, 3, MANY_CLASSES), *real):
            C = next(costs)
            yield multiclass.contest(row, dataset, loss, C, label=f"C = {C:g}", lead=12)


def _kernels(data: Data, half: Half) -> Iterator[Contest]:
    rng = half.draws(14)
    costs = balanced(rng, (0.1, 1, 10, 100, 1e3))
    widths = balanced(rng, (0.3, 1, 3))
    regressions = [half.regressions[0], *generated(half, 5, [(800, 10, 1, 0)])]
    for dataset in (*generated(half, 4, KERNEL_SHAPES), half.tables[0], half.pixels, half.embeddings, *regressions):
        X = data(dataset, "dense")[0]
        gamma = float(f"{next(widths) / X.var(axis=0).sum():.2g}")
        params = {"C": next(costs), "gamma": gamma} | ({"epsilon": 0.1} if dataset in regressions else {})
        yield replace(kernels.contest("kernels", dataset, params), storage="dense", named_peer="", lead=15)


def _searches(data: Data, half: Half) -> Iterator[Contest]:
    shapes = [(500, 2500, 1), (5000, 250, 1), (4000, 10_000, 0.004)]
    for dataset in (*generated(half, 6, [(*shape, 0) for shape in shapes]), half.regressions[0], half.embeddings):
        yield searches.path("paths", data, dataset, "squared")
    for dataset in (*generated(half, 7, shapes), half.tables[0]):
        yield searches.path("paths", data, dataset, "logistic")
    for dataset in (half.tables[0], half.sparse, half.embeddings):
        for loss in ("hinge", "squared_hinge"):
            yield searches.cross_validation("cross-validation", dataset, loss)


def _estimators(half: Half) -> Iterator[Contest]:
    tiny = Synthetic(150, 5, classes=3, seed=half.seed + 800)
    many = [tiny, half.classes[0], half.cut("pixels", 2000), half.cut("embeddings")]
    for dataset in (*many, half.tables[0], half.cut("news20", 3000)):
        for twin in ("LinearSVC", "LogisticRegression"):
            yield estimators.fit("estimators", dataset, twin)
    for dataset in (*many[:3], half.tables[0]):
        yield estimators.fit("estimators", dataset, "SVC")
    for twin in ("LinearSVR", "Ridge", "SVR", "OneClassSVM"):
        yield estimators.fit("estimators", half.regressions[0], twin)
    for dataset, twin in ((tiny, "LogisticRegression"), (tiny, "SVC"), (half.sparse, "LinearSVC")):
        yield estimators.predict("predicting one row", dataset, twin)
    yield estimators.predict("predicting one row", half.regressions[0], "Ridge")
