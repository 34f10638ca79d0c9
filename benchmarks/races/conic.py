"""Problems that have no specialised solver, against the same builder handed whole to CVXPY."""

from collections.abc import Iterator
from typing import Any

import cvxpy
import numpy as np

import robustsep as rs
from benchmarks.contest import Contest, Peer
from benchmarks.datasets import Data

OPTIONS: dict[str, Any] = {
    "ECOS": lambda tol: {"reltol": tol, "abstol": tol, "feastol": tol},
    "CLARABEL": lambda tol: {"tol_gap_rel": tol, "tol_gap_abs": tol, "tol_feas": tol},
    "SCS": lambda tol: {"eps_rel": tol, "eps_abs": tol},
    "HIGHS": lambda tol: {},
}
TOLERANCES = (1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-9)


def contests(data: Data) -> Iterator[Contest]:
    for dataset in ("separable 100000x20", "separable 20000x200"):
        for name in ("hard_margin", "sphere", "box", "convex_hull"):
            yield contest("hard margin, sphere, box, hull", dataset, name, name, {})
    for dataset in ("magic04", "a9a", "overlapping 100000x20"):
        row, y = "slack LP and its kin", data(dataset)[1]
        yield contest(row, dataset, "slack LP", "slack_lp", {})
        yield contest(row, dataset, "spheres", "robust_soft_margin", {"uncertainty": "sphere", "rho": 0.1})
        yield contest(row, dataset, "boxes", "robust_soft_margin", {"uncertainty": "box", "rho": 0.01})
        yield contest(row, dataset, "L1 hinge", "erm", {"penalty": "l1"})
        mu = 1.2 / min(np.sum(y > 0), np.sum(y < 0))  # small enough to keep the reduced hulls apart
        yield contest(row, dataset, "reduced hull", "reduced_hull", {"mu": mu})
    yield contest("lecture size", "overlapping 200x2", "soft margin", "soft_margin", {})
    yield contest("lecture size", "separable 200x2", "hard margin", "hard_margin", {})
    yield contest("lecture size", "separable 200x2", "box", "box", {})


def contest(row: str, dataset: str, label: str, name: str, params: dict[str, Any]) -> Contest:
    def peer(solver: str) -> Peer:
        def fit(X: Any, y: Any, tol: float) -> float:
            try:
                return rs.build(name, rs.Dataset(X, y), **params).solve(solver=solver, **OPTIONS[solver](tol))
            except cvxpy.error.SolverError:  # it lacks a cone, or failed
                return np.inf

        return Peer(solver, fit, lambda X, y, value: value, TOLERANCES if solver != "HIGHS" else (0,))

    return Contest(row, dataset, name, params, [peer(solver) for solver in OPTIONS], label, cap=10, lead=40)
