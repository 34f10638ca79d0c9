"""The estimators against their scikit-learn twins, each with its own default tolerance and limits."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import linear_model, svm
from sklearn.base import clone

from benchmarks.contest import Answer, Contest, Peer
from benchmarks.datasets import Recipe
from benchmarks.peers.linear import warming
from robustsep import estimators

# The twin, our estimator, and the parameters that give ours the twin's loss and penalty.
TWINS: dict[str, tuple[Any, str, dict[str, Any]]] = {
    "LinearSVC": (svm.LinearSVC(), "LinearClassifier", {"loss": "squared_hinge"}),
    "LogisticRegression": (linear_model.LogisticRegression(), "LinearClassifier", {"loss": "logistic"}),
    "LinearSVR": (svm.LinearSVR(), "LinearRegressor", {"epsilon": 0.0}),
    "Ridge": (linear_model.Ridge(), "LinearRegressor", {"loss": "squared", "C": 0.5}),
    "SVC": (svm.SVC(), "KernelClassifier", {}),
    "SVR": (svm.SVR(), "KernelRegressor", {}),
    "OneClassSVM": (svm.OneClassSVM(), "OneClassDetector", {}),
}
PREDICTIONS = 20  # of one row each, in a timed run


def fit(row: str, dataset: Recipe, twin: str) -> Contest:
    theirs, ours, params = TWINS[twin]

    def their_fit(X: Any, y: Any, _: float) -> Any:
        return clone(theirs).fit(X, y)

    def entry(contest: Contest, X: Any, y: Any) -> Callable[..., Answer]:
        model = _ours(contest, y)
        return lambda tol, time_limit=None: _answer(model.set_params(time_limit=time_limit).fit(X, y))

    peer = Peer(twin, their_fit, prepare=warming(their_fit))
    return Contest(row, dataset, ours, params, [peer], twin, entry=entry)


def predict(row: str, dataset: Recipe, twin: str) -> Contest:
    theirs, ours, params = TWINS[twin]

    def predict_singly(model: Any, rows: list[Any], _: float = 0) -> None:
        for one in rows:
            model.predict(one)

    def single_rows(X: Any) -> list[Any]:
        return [X[i : i + 1] for i in range(PREDICTIONS)]

    def entry(contest: Contest, X: Any, y: Any) -> Callable[..., Answer]:
        model = _ours(contest, y).fit(X, y)
        rows = single_rows(X)
        answer = _answer(model)

        def work(**_: Any) -> Answer:
            predict_singly(model, rows)
            return answer

        return work

    peer = Peer(twin, predict_singly, prepare=lambda X, y: (clone(theirs).fit(X, y), single_rows(X)))
    return Contest(row, dataset, ours, params, [peer], f"{twin}, {PREDICTIONS} single rows", entry=entry)


def _ours(contest: Contest, y: Any) -> Any:
    model = getattr(estimators, contest.formulation)(**contest.params)
    if contest.params.get("loss") == "logistic" and len(np.unique(y)) > 2:
        model.set_params(multi_class="joint")  # as LogisticRegression does
    return model


def _answer(model: Any) -> Answer:
    certificate = model.certificate_
    return Answer("optimal" if certificate.ok else "inaccurate", certificate.gap, np.nan)
