"""Problems that have no specialised solver, against the same builder handed whole to CVXPY."""

from collections.abc import Callable
from typing import Any

import cvxpy
import numpy as np

import robustsep as rs
from benchmarks.contest import Contest, Peer
from benchmarks.datasets import Recipe

OPTIONS: dict[str, Any] = {
    "ECOS": lambda tol: {"reltol": tol, "abstol": tol, "feastol": tol},
    "CLARABEL": lambda tol: {"tol_gap_rel": tol, "tol_gap_abs": tol, "tol_feas": tol},
    "SCS": lambda tol: {"eps_rel": tol, "eps_abs": tol},
    "HIGHS": lambda tol: {},
}
TOLERANCES = (1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-9)


def peers(name: str, params: dict[str, Any], pose: Callable[[Any, Any], Any] = rs.Dataset) -> list[Peer]:
    """One for each solver. `pose(X, y)` makes the Dataset."""

    def peer(solver: str) -> Peer:
        def fit(data: Any, _: Any, tol: float) -> float:
            try:
                return rs.build(name, data, **params).solve(solver=solver, **OPTIONS[solver](tol))
            except cvxpy.error.SolverError:  # it lacks a cone, or failed
                return np.inf

        tolerances = TOLERANCES if solver != "HIGHS" else (0,)
        return Peer(solver, fit, lambda X, y, value: value, tolerances, lambda X, y: (pose(X, y), None))

    return [peer(solver) for solver in OPTIONS]


def contest(row: str, dataset: Recipe, label: str, name: str, params: dict[str, Any], lead: float = 40) -> Contest:
    return Contest(row, dataset, name, params, peers(name, params), label, cap=10, lead=lead)
