"""Problems to time without peers: the formulations that no race covers, and the sweep for stalls."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from benchmarks.contest import Contest
from benchmarks.datasets import Cut, Recipe
from benchmarks.generators import Synthetic
from benchmarks.suites.halves import Half, generated

Problem = tuple[str, dict[str, Any]]

HARD_MARGINS: list[Problem] = [(name, {}) for name in ("feasibility", "hard_margin", "sphere", "box")]
HULLS: list[Problem] = [("convex_hull", {}), ("convex_hull", {"norm": math.inf}), ("reduced_hull", {})]
SLACK_LP: list[Problem] = [("slack_lp", {})]
PENALTIES = ("l2", "l1", "elastic_net")
SETS = ("box", "sphere", "ellipsoid")
COSTS = (0.01, 1, 1e4)

RAW_TWO_CLASSES: list[Recipe] = [
    *("heart_scale", "german.numer", "fourclass", "svmguide1", "a9a", "w8a"),
    *("raw sonar", "raw ionosphere", "raw wdbc", "raw spambase", "raw magic04", "raw leukemia"),
    Cut("raw shuttle", positives=(5,)),
]
RAW_REGRESSIONS = ("raw abalone", "raw cpu_act", "raw wine")
RAW_MANY_CLASSES = ("dna", "raw satimage", Cut("raw letter", 5000))


def varied(name: str, **axes: Any) -> list[Problem]:
    """The formulation with every combination of those values of its parameters."""
    return [(name, dict(zip(axes, values))) for values in itertools.product(*axes.values())]


def posed(row: str, datasets: Any, problems: list[Problem], storage: str = "") -> Iterator[Contest]:
    for dataset, (name, params) in itertools.product(datasets, problems):
        label = " ".join([name, *(f"{key}={value}" for key, value in params.items())])
        yield Contest(row, dataset, name, params, label=label, storage=storage)


def unraced(half: Half) -> Iterator[Contest]:
    """The formulations that have no specialised peer, on a half's data."""
    shapes = [(200, 5, 1), (20_000, 20, 1), (1500, 200, 1), (150, 1000, 1), (1000, 3000, 0.01)]
    apart = [Synthetic(*shape, noise=0, seed=half.seed + 850 + index) for index, shape in enumerate(shapes)]
    mixed = [half.tables[0], half.tables[2], *generated(half, 9, [(10_000, 30), (1000, 200), (1500, 2000, 0.01)])]
    yield from posed("hard margins", [*apart, *mixed[:2]], HARD_MARGINS)
    yield from posed("hulls", [*apart[1:4], *mixed[:2]], HULLS)
    yield from posed("slack LP", [*mixed, half.sparse], SLACK_LP)
    yield from posed("robust", mixed[:4], varied("robust_soft_margin", uncertainty=SETS[:2], rho=[0.05]))
    robust = varied("robust_soft_margin", uncertainty=SETS, rho=[0.01], loss=["hinge", "logistic"], penalty=["l1"])
    yield from posed("robust", mixed[:1], robust)
    yield from posed("hinge, L1", mixed, varied("erm", penalty=PENALTIES[1:]))
    joint = varied("multiclass", loss=["crammer_singer", "multinomial"], penalty=["l1", "nuclear"])
    yield from posed("multi-class, L1 and nuclear", [Synthetic(1000, 20, classes=5, seed=half.seed + 860)], joint)
    yield from posed("multi-class, L1 and nuclear", half.classes[:1], joint)
    sizes = [Cut(half.tables[0], rows) for rows in (100, 600, 3000)]
    others = [("one_class", {"nu": 0.1}), *varied("kernel_svm", kernel=["poly", "linear"])]
    yield from posed("other kernel problems", sizes, others)
    yield from posed("other kernel problems", apart[:1], [("kernel_svm", {"C": math.inf})])


def stalls() -> Iterator[Contest]:
    """Ordinary problems in raw units, and then the kinds that are known to have been slow."""
    margins = varied("erm", loss=["hinge", "squared_hinge", "logistic"], penalty=PENALTIES, C=COSTS)
    robust = varied("robust_soft_margin", uncertainty=SETS, rho=[0.01], penalty=["l2", "l1"])
    losses = ["squared", "epsilon_insensitive", "squared_epsilon_insensitive"]
    joint = varied("multiclass", loss=["crammer_singer", "multinomial"], penalty=["l2", "l1"], C=COSTS)
    yield from posed("sweep: margins and hulls", RAW_TWO_CLASSES, HARD_MARGINS + HULLS + SLACK_LP)
    yield from posed("sweep: classification", RAW_TWO_CLASSES, margins)
    yield from posed("sweep: robust", RAW_TWO_CLASSES, robust)
    yield from posed("sweep: regression", RAW_REGRESSIONS, varied("erm", loss=losses, penalty=PENALTIES, C=COSTS))
    yield from posed("sweep: many classes", RAW_MANY_CLASSES, joint)
    few = [Cut(dataset, 4000) for dataset in RAW_TWO_CLASSES if isinstance(dataset, str)]
    yield from posed("sweep: kernels", few, [*varied("kernel_svm", C=COSTS), ("one_class", {})])

    words = [Cut("news20 words", 4000, positives=(3,))]
    large_costs = varied("erm", loss=["hinge", "squared_hinge", "logistic"], C=[1e3, 1e4])
    yield from posed("slow: 0/1 entries, rare class", words, HARD_MARGINS + HULLS + SLACK_LP + large_costs, "dense")
    wide = varied("robust_soft_margin", uncertainty=SETS[1:], rho=[0.1], penalty=["l1"])
    yield from posed("slow: robust and wide", ["raw leukemia"], wide)
    yield from posed("slow: kernel SVR", RAW_REGRESSIONS, varied("kernel_svr", C=COSTS))

    yield from posed("long", ["a9a"], varied("kernel_svm", C=[1e4]))
    yield from posed("long", ["imdb"], [("box", {})])
    yield from posed("long", ["news20"], varied("multiclass", loss=["multinomial"], penalty=["l1"], C=[100]))
    yield from posed("long", [Synthetic(5000, 50, classes=100)], varied("multiclass", penalty=["nuclear"]))
    yield from posed("long", [Cut("pixels", 6000)], varied("multiclass", penalty=["l1"]))
