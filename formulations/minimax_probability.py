"""The plane whose accuracy is best in the worst case, over all distributions with the classes' means and covariances.

If the optimum is v, either class is on its own side with probability at least 1 / (1 + v²), which is the answer's
`variables["accuracy"]`. (Lanckriet, El Ghaoui, Bhattacharyya and Jordan, "A Robust Minimax Approach to Classification")
"""

from __future__ import annotations

from typing import Any

import numpy as np

from robustsep.data.arrays import Array, Matrix
from robustsep.data.dataset import Dataset
from robustsep.modelling.building import cp
from robustsep.modelling.formulation import Formulation


def primal(data: Dataset) -> cp.Problem:
    """min  √(wᵀS₊w) + √(wᵀS₋w)   s.t.   wᵀ(μ₊ − μ₋) = 1"""
    w = cp.Variable(data.p, name="w")
    means = cp.Variable(2, name="means")  # of the classes' scores, so that sparse rows need no centring
    spreads, constraints = [], [(means[0] - means[1] == 1).set_label("apart")]
    for mean, (X, shares) in zip(means, _classes(data)):
        spreads.append(cp.norm2(cp.multiply(np.sqrt(shares), X @ w - mean)))  # √(wᵀSw), without forming S
        constraints.append((shares @ X) @ w == mean)
    return cp.Problem(cp.Minimize(spreads[0] + spreads[1]), constraints)


def outputs(data: Dataset, variables: dict[str, Any]) -> dict[str, Any]:
    """The plane lies the same number of standard deviations from either mean."""
    w, means = variables["w"], variables["means"]
    spreads = [np.sqrt(shares @ (X @ w - mean) ** 2) for mean, (X, shares) in zip(means, _classes(data))]
    total = sum(spreads)
    towards_negatives = spreads[0] / total if total > 1e-9 else 0.5
    return {"b": np.array(towards_negatives - means[0]), "accuracy": np.array(1 / (1 + total**2))}


def _classes(data: Dataset) -> list[tuple[Matrix, Array]]:
    """Return the rows of the positives and of the negatives, each with shares that add up to 1."""
    sides = [np.flatnonzero(data.y == sign) for sign in (1, -1)]
    return [(data.X[rows], data.sample_weight[rows] / data.sample_weight[rows].sum()) for rows in sides]


FORMULATION = Formulation(
    "minimax_probability",
    primal,
    summary="the best worst-case accuracy, given only the classes' means and covariances",
    has_plane=True,
    outputs=outputs,
)
