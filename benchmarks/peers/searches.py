"""Paths against `lasso_path` and celer, and cross-validation against GridSearchCV."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.linear_model import lasso_path
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.svm import LinearSVC

import robustsep as rs
from benchmarks.contest import GAPS, Answer, Contest, Peer
from benchmarks.datasets import Data, Recipe
from benchmarks.peers.linear import columns_of, objective, warming

PATH_LENGTH = 50
SEARCHED = np.geomspace(1e-3, 1e2, 10)
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
EPOCHS = 1000  # LinearSVC's default limit


def path(row: str, data: Data, dataset: Recipe, loss: str) -> Contest:
    """The L1 path, from the C at which the first weight enters to 100 times that."""
    X, y = data(dataset)
    slope = 2 if loss == "squared" else 0.5  # of the loss at f = 0, over y
    values = np.geomspace(1, 100, PATH_LENGTH) / (slope * abs(X.T @ y).max())

    def objectives(X: Any, y: Any, W: Any) -> Any:
        return np.array([objective(loss, "l1", C)(X, y, w) for C, w in zip(values, W.T)])

    def scikit_learn(X: Any, y: Any, tol: float) -> Any:
        return lasso_path(X, y, alphas=1 / (2 * len(y) * values), tol=tol, max_iter=100_000)[1]

    def celer(X: Any, y: Any, tol: float) -> Any:
        from celer import celer_path

        common = {"tol": tol, "max_iter": 1000, "prune": True}
        if loss == "squared":
            return celer_path(columns_of(X), y, "lasso", alphas=1 / (2 * len(y) * values), **common)[1]
        return celer_path(columns_of(X), y, "logreg", alphas=1 / values, use_PN=True, **common)[1]

    fits = {"lasso_path": scikit_learn, "celer": celer} if loss == "squared" else {"celer": celer}
    peers = [Peer(name, fit, objectives, prepare=warming(fit)) for name, fit in fits.items()]
    params = {"C": values, "loss": loss, "penalty": "l1", "intercept": False}
    return Contest(row, dataset, "erm", params, peers, f"{loss} path", entry=_following)


def _following(contest: Contest, X: Any, y: Any) -> Callable[..., Answer]:
    def work(**options: Any) -> Answer:
        result = rs.path(contest.formulation, rs.Dataset(X, y), **contest.params | options)
        return _answer(result, [solution.certificate.gap for solution in result.solutions])

    return work


def _searching(contest: Contest, X: Any, y: Any) -> Callable[..., Answer]:
    def work(**options: Any) -> Answer:
        result = rs.cross_validate(contest.formulation, rs.Dataset(X, y), cv=FOLDS, **contest.params | options)
        return _answer(result, result.gaps)

    return work


def _answer(result: Any, gaps: Any) -> Answer:
    return Answer("optimal" if result.certified else "inaccurate", np.max(gaps), np.asarray(result.objectives))


def cross_validation(row: str, dataset: Recipe, loss: str) -> Contest:
    """Five folds over ten values of C, and a refit of the best. Both may use all cores.

    LinearSVC gets, for each C, the loosest tolerance at which every fold comes within the first of the gaps.
    A fit that its limit on epochs cuts off counts at the time that it had used, which favours LinearSVC.
    """
    params = {"C": SEARCHED, "loss": loss, "intercept": False}
    model = LinearSVC(loss=loss, dual=loss == "hinge", fit_intercept=False, random_state=0, max_iter=EPOCHS)

    def is_close(X: Any, y: Any, optimum: float) -> bool:
        return objective(loss, "l2", model.C)(X, y, model.fit(X, y).coef_) <= optimum * (1 + GAPS[0])

    def setting(X: Any, y: Any, C: float, optima: Any) -> dict[str, list[float]]:
        for tol in Peer.tolerances:
            model.set_params(C=C, tol=tol)
            folds = zip(FOLDS.split(X, y), optima)
            if all(is_close(X[rows], y[rows], best) for (rows, _), best in folds) or model.n_iter_ >= EPOCHS:
                break
        return {"C": [C], "tol": [tol]}

    def prepare(X: Any, y: Any) -> Any:
        optima = rs.cross_validate("erm", rs.Dataset(X, y), cv=FOLDS, tol=GAPS[0] / 100, **params).objectives
        grid = [setting(X, y, C, row) for C, row in zip(SEARCHED, optima)]
        GridSearchCV(model, grid[0], cv=FOLDS, n_jobs=-1).fit(X, y)  # starts the workers
        return GridSearchCV(model, grid, cv=FOLDS, n_jobs=-1), (X, y)

    peer = Peer("GridSearchCV", lambda search, pair, _: search.fit(*pair), prepare=prepare)
    return Contest(row, dataset, "erm", params, [peer], f"{loss} search", entry=_searching, cap=60, lead=30)
