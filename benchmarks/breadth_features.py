"""What benchmarks.breadth times: the public features, and the generated data that each gets."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC

import robustsep as rs
from benchmarks.generators import overlapping, separable, text

SEED = 2718  # no race uses it
# kind: its generator, and the rows of a small sample
KINDS: dict[str, tuple[Callable[[int], Any], int]] = {
    "dense": (lambda n: overlapping(n, 24, seed=SEED), 5000),
    "separable": (lambda n: separable(n, 24, seed=SEED), 5000),
    "wide": (lambda n: overlapping(n, 1500, seed=SEED), 30),
    "sparse": (lambda n: text(n, 8000, words=40, seed=SEED), 300),
}
USUAL, ALL, APART = ("dense", "sparse"), ("dense", "wide", "sparse"), ("separable", "wide", "sparse")
# The command line, which then prints its own peak memory in kB.
PROGRAM = """import re, sys
from robustsep.cli import main
status = main()
print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
sys.exit(status)"""


class Sample:
    """Rows with each kind of target, and as files."""

    def __init__(self, folder: Path, kind: str, rows: int) -> None:
        self.kind, self.stem = kind, folder / f"{kind}-{rows}"
        self.X, self.y = KINDS[kind][0](rows)
        self.is_sparse = kind == "sparse"
        self.megabytes = (12 * self.X.nnz if self.is_sparse else self.X.nbytes) / 2**20
        self.rho = 1e-4 if self.is_sparse else 0.02  # small enough that the optimum is not w = 0
        rng = np.random.default_rng(SEED)
        score = self.X @ rng.normal(size=self.X.shape[1])
        values = score / score.std() + 0.3 * rng.normal(size=rows)
        self.targets = {"two": self.y, "values": values, "many": np.digitize(values, [-0.8, 0, 0.8])}

    def __str__(self) -> str:
        return f"{self.kind} {self.X.shape[0]:,} × {self.X.shape[1]:,}"

    def data(self, target: str = "two") -> rs.Dataset:
        return rs.Dataset(self.X, self.targets.get(target))

    def solved(self, name: str = "soft_margin") -> rs.Solution:
        return rs.solve(name, self.data())

    def file(self, suffix: str = "") -> str:
        path = self.stem.with_suffix(suffix or (".svm" if self.is_sparse else ".csv"))
        writers: dict[str, Callable[[], Any]] = {
            ".svm": lambda: dump_svmlight_file(self.X, self.y, str(path), zero_based=False),
            ".csv": lambda: self._frame().to_csv(path, index=False, float_format="%.6g"),
            ".xlsx": lambda: self._frame().to_excel(path, index=False),
            ".parquet": lambda: self._frame().to_parquet(path),
            ".npz": lambda: np.savez(path, X=self.X, y=self.y),
            ".model": lambda: rs.solve("soft_margin", rs.load(self.file(), warn=False)).save(path),
            ".liblinear": lambda: rs.export_model(rs.load_solution(self.file(".model")), path),
        }
        if not path.exists():
            writers[path.suffix]()
        return str(path)

    def output(self, suffix: str) -> str:
        return f"{self.stem}-output{suffix}"

    def _frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.X).add_prefix("x").assign(label=self.y)


@dataclass(frozen=True)
class Feature:
    """`prepare(sample)` is not timed, and returns the work that is. It gets `share` of the usual rows."""

    name: str
    prepare: Callable[[Sample], Callable[[], Any]]
    kinds: tuple[str, ...] = USUAL
    share: float = 1.0
    is_command: bool = False


def features() -> Iterator[Feature]:
    for group in (_formulations, _checking, _using, _estimators, _commands):
        yield from group()


def _solving(name: str, kinds: Any = ALL, target: str = "two", share: float = 1.0, **params: Any) -> Feature:
    def prepare(s: Sample) -> Callable[[], Any]:
        given = {key: value(s) if callable(value) else value for key, value in params.items()}
        return lambda: rs.solve(name, s.data(target), **given)

    words = (v.__name__ if callable(v) else f"{k}={v}" for k, v in params.items())
    return Feature(" ".join(["solve", name, *words]), prepare, kinds, share)


def _formulations() -> Iterator[Feature]:
    def rho(s: Sample) -> float:
        return s.rho

    def rho_by_cell(s: Sample) -> Any:
        return s.rho * np.random.default_rng(SEED).uniform(0.5, 1.5, s.X.shape)

    def mu(s: Sample) -> float:
        return 4 / len(s.y)

    for name in ("feasibility", "hard_margin", "sphere", "box", "convex_hull"):
        yield _solving(name, APART)
    yield _solving("hard_margin", ("dense",))
    yield _solving("slack_lp")
    yield _solving("soft_margin")
    yield _solving("reduced_hull", mu=mu)
    yield _solving("robust_soft_margin", uncertainty="sphere", rho=rho)
    yield _solving("robust_soft_margin", uncertainty="box", rho=rho)
    yield _solving("robust_soft_margin", uncertainty="sphere", rho=rho, loss="logistic")
    for shape in ("box", "ellipsoid"):
        yield _solving("robust_soft_margin", ("dense",), uncertainty=shape, rho=rho_by_cell)
    for loss, penalty in (("hinge", "l1"), ("hinge", "elastic_net"), ("logistic", "l1"), ("logistic", "l2")):
        yield _solving("erm", loss=loss, penalty=penalty)
    yield _solving("erm", loss="squared_hinge")
    yield _solving("erm", target="values", loss="squared", penalty="l1")
    yield _solving("svr", target="values")
    for loss in ("crammer_singer", "multinomial"):
        yield _solving("multiclass", target="many", loss=loss)
    yield _solving("multiclass", USUAL, "many", 0.1, penalty="nuclear")
    yield _solving("multiclass", USUAL, "many", penalty="l1")
    for name, target in (("kernel_svm", "two"), ("kernel_svr", "values"), ("one_class", "none")):
        yield _solving(name, ("dense",), target, 0.1)
        yield _solving(name, ("sparse",), target)
    yield _solving("soft_margin", ("dense",), share=0.1, solver="clarabel")


def _checking() -> Iterator[Feature]:
    def certifying(s: Sample, *parts: str, **options: Any) -> Callable[[], Any]:
        solution = s.solved()
        given = {part: getattr(solution, part) for part in parts}
        return partial(rs.certify, "soft_margin", s.data(), **given, **options)

    def auditing(model: Any) -> Callable[[Sample], Any]:
        return lambda s: partial(rs.audit, model.fit(s.X, s.y), s.X, s.y, tol=0.5)

    yield Feature("verify", lambda s: partial(rs.verify, s.data()), ("dense", "separable"), 0.2)
    yield Feature("verify", lambda s: partial(rs.verify, s.data()), ("wide", "sparse"), 0.2)
    yield Feature("separability", lambda s: partial(rs.separability, s.data()), ("dense", *APART))
    yield Feature(
        "separability with error bars",
        lambda s: partial(rs.separability, s.data(), rho=0.005),
        ("separable",),
    )
    yield Feature("certify a plane", lambda s: certifying(s, "w", "b"))
    yield Feature("certify with alpha", lambda s: certifying(s, "w", "b", "alpha"))
    yield Feature("certify exact=True", lambda s: certifying(s, "w", "b", "alpha", exact=True))
    yield _solving("soft_margin", exact=True)
    yield _solving("hard_margin", ("separable",), exact=True)
    yield _solving("slack_lp", ("dense",), exact=True)
    yield _solving("kernel_svm", ("dense",), share=0.01, exact=True)
    yield Feature("audit LinearSVC", auditing(LinearSVC()))
    yield Feature("audit LogisticRegression", auditing(LogisticRegression()))
    yield Feature("audit SVC", auditing(SVC()), ("dense",), 0.1)
    yield Feature("check", lambda s: partial(rs.check, s.file(".model"), rs.load(s.file(), warn=False)))


def _using() -> Iterator[Feature]:
    def plotting(s: Sample) -> Callable[[], Any]:
        solution = s.solved()
        return lambda: rs.plots.save(solution.plot(), s.output(".png"))

    for suffix, share in ((".csv", 1), (".parquet", 1), (".npz", 1), (".xlsx", 0.02)):
        yield Feature(f"load {suffix}", lambda s, x=suffix: partial(rs.load, s.file(x)), ("dense",), share)
    yield Feature("load .csv", lambda s: partial(rs.load, s.file()), ("wide",))
    yield Feature("load LIBSVM text", lambda s: partial(rs.load, s.file(".svm"), warn=False))
    yield Feature("build", lambda s: partial(rs.build, "soft_margin", s.data()))
    yield Feature("predict", lambda s: partial(s.solved().predict, s.X))
    yield Feature("predict by kernel", lambda s: partial(s.solved("kernel_svm").predict, s.X), ("dense",), 0.1)
    yield Feature("robustness", lambda s: partial(rs.robustness, s.solved(), s.X, s.y, rho=s.rho))
    yield Feature("save", lambda s: partial(s.solved().save, s.output(".model")))
    yield Feature("load_solution", lambda s: partial(rs.load_solution, s.file(".model")))
    yield Feature("export_model", lambda s: partial(rs.export_model, s.solved(), s.output(".liblinear")))
    yield Feature("import_model", lambda s: partial(rs.import_model, s.file(".liblinear")))
    for search in (rs.cross_validate, rs.path):
        yield Feature(search.__name__, lambda s, f=search: partial(f, "soft_margin", s.data(), C=[0.1, 1, 10]))
    yield Feature("plot", plotting)


def _estimators() -> Iterator[Feature]:
    def fitting(model: Any, target: str, kinds: Any = USUAL, share: float = 1.0) -> Feature:
        def prepare(s: Sample) -> Callable[[], Any]:
            return lambda: model.fit(s.X, s.targets.get(target)).predict(s.X)

        return Feature(f"{model} fit and predict{' of 4 classes' * (target == 'many')}", prepare, kinds, share)

    yield fitting(rs.estimators.LinearClassifier(), "two")
    yield fitting(rs.estimators.LinearClassifier(), "many")
    yield fitting(rs.estimators.LinearRegressor(), "values")
    yield fitting(rs.estimators.RobustClassifier(rho=0.02), "two", ("dense",))
    yield fitting(rs.estimators.KernelClassifier(), "many", ("dense",), 0.1)
    yield fitting(rs.estimators.KernelRegressor(), "values", ("dense",), 0.1)
    yield fitting(rs.estimators.OneClassDetector(), "none", ("dense",), 0.1)


def _command(words: str, kinds: Any = ("dense",), share: float = 1.0) -> Feature:
    def run(arguments: list[str]) -> float:
        done = subprocess.run([sys.executable, "-c", PROGRAM, *arguments], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"robustsep {words} ended with status {done.returncode}: {done.stderr}")
        return float(done.stdout.split()[-1]) / 1024

    def prepare(s: Sample) -> Callable[[], float]:
        files = {"DATA": "", "MODEL": ".model", "LIBLINEAR": ".liblinear"}
        given = [s.file(files[word]) if word in files else word for word in words.split()]
        return partial(run, [s.output(word) if word.startswith(".") else word for word in given])

    return Feature(f"robustsep {words}", prepare, kinds, share, is_command=True)


def _commands() -> Iterator[Feature]:
    yield _command("list")
    yield _command("solve soft_margin DATA --save .model", USUAL)
    yield _command("solve soft_margin DATA --plot .png")
    yield _command("predict MODEL DATA --rho 0.02 --output .csv")
    yield _command("check MODEL DATA", USUAL)
    yield _command("export MODEL .liblinear")
    yield _command("audit LIBLINEAR DATA --C 1 --free-intercept --tol 1e-4")
    yield _command("separability DATA")
    yield _command("verify DATA", share=0.2)
    yield _command("cv soft_margin DATA --C 0.1,1,10")
