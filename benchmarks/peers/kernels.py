"""The kernel SVM and kernel SVR against scikit-learn-intelex and LIBSVM."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from benchmarks.contest import Contest, Peer
from benchmarks.datasets import Recipe, dense
from benchmarks.peers.linear import few_rows

TOLERANCES = (3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 1e-5, 1e-6)
CACHE_MB = 2000  # four times our default


def objective(C: float, gamma: float, epsilon: float | None = None) -> Callable[[Any, Any, Any], float]:
    """The primal value of a fitted SVC or SVR, computed without robustsep."""

    def value(X: Any, y: Any, model: Any) -> float:
        X, beta = dense(X), np.ravel(model.dual_coef_)
        parts, vectors = np.array_split(X, len(X) // 500 + 1), X[model.support_]
        sums = np.concatenate([rbf_kernel(part, vectors, gamma) @ beta for part in parts])
        f = sums + model.intercept_[0]
        excess = 1 - y * f if epsilon is None else abs(y - f) - epsilon
        return beta @ sums[model.support_] / 2 + C * np.maximum(excess, 0).sum()

    return value


def peer(name: str, params: dict[str, Any]) -> Peer:
    """LIBSVM is run through scikit-learn. Both peers get dense rows."""

    def fit(X: Any, y: Any, tolerance: float) -> Any:
        if name == "intelex":
            from sklearnex import svm
        else:
            from sklearn import svm
        kind = svm.SVR if "epsilon" in params else svm.SVC
        return kind(tol=tolerance, cache_size=CACHE_MB, **params).fit(X, y)

    def prepare(X: Any, y: Any) -> Any:
        X = dense(X)
        fit(*few_rows(X, y), 0.1)  # loads the library
        return X, y

    return Peer(name, fit, objective(**params), TOLERANCES, prepare)


def contest(row: str, dataset: Recipe, params: dict[str, Any]) -> Contest:
    formulation = "kernel_svr" if "epsilon" in params else "kernel_svm"
    label = ", ".join(f"{name} {value:g}" for name, value in params.items())
    peers = [peer("intelex", params), peer("LIBSVM", params)]
    return Contest(row, dataset, formulation, params, peers, label, cap=20, named_peer="LIBSVM")
