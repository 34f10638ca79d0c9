"""Tiny data sets of whole numbers for each task, on which a formulation can be read or checked by hand."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.data.dataset import Dataset
from robustsep.data.tasks import Task
from robustsep.modelling.formulation import Problem

ROWS, FEATURES = 23, 7  # of the data on which a builder is read; few other numbers in a formula are 23


def sample(task: Task, seed: int, n: int, p: int, width: int = 2, is_weighted: bool = False) -> Dataset:
    """Return n rows with entries from −`width` to `width`. Every class has a row."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-width, width + 1, (n, p)).astype(float)
    targets = {
        Task.TWO_CLASSES: np.r_[1, -1, rng.choice([-1, 1], n)][:n],
        Task.MANY_CLASSES: np.r_[0, 1, 2, rng.integers(0, 3, n)][:n],
        Task.REGRESSION: rng.integers(-2 * width, 2 * width + 1, n).astype(float),
        Task.UNLABELLED: None,
    }
    return Dataset(X, targets[task], np.resize([2.0, 1.0, 3.0], n) if is_weighted else None)


def legible_sample(task: Task) -> Dataset:
    """Return data whose arrays and sizes can be told by their values from each other, and from a formula's numbers."""
    return sample(task, 0, ROWS, FEATURES, width=9, is_weighted=True)


def names_in(data: Dataset) -> dict[str, Any]:
    """Return the data's arrays by the names that formulas give them, and its sizes if they can be recognised."""
    arrays = {"X": data.X, "c": data.sample_weight} | ({} if data.y is None else {"y": data.y})
    total = data.sample_weight.sum()
    sizes = {"n": data.n, "/n": 1 / data.n, "Σ cᵢ": total, "/(Σ cᵢ)": 1 / total}
    return arrays | sizes if (data.n, data.p) == (ROWS, FEATURES) else arrays


def numbers_of(problem: Problem) -> dict[str, float]:
    """Return the parameters that are finite numbers."""
    return {
        name: value for name, value in problem.params.items() if type(value) in (int, float) and math.isfinite(value)
    }


def in_symbols(problem: Problem) -> Problem:
    """Return the problem with its numbers as named CVXPY parameters, which a formula shows whatever their values."""
    symbols = {
        name: cp.Parameter(name=name, nonneg=value >= 0, value=value) for name, value in numbers_of(problem).items()
    }
    return replace(problem, params=problem.params | symbols)
