"""Many classes: Crammer-Singer and multinomial against specialised solvers, the nuclear norm against SCS."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp

import robustsep as rs
from benchmarks.contest import Contest, Peer
from benchmarks.datasets import Recipe
from benchmarks.peers.linear import few_rows, is_dense, rows_of

FINE = [step * 10.0**-digits for digits in range(1, 11) for step in (1, 0.3)]
# Those that take the multinomial loss, and on what data. Likely winners come first, since they set the others' limit.
MULTINOMIAL_SOLVERS: dict[str, Callable[[Any], bool]] = {
    "intelex newton-cg": is_dense,
    "intelex lbfgs": is_dense,
    "scikit-learn sag": sp.issparse,
    "scikit-learn saga": sp.issparse,
    "scikit-learn newton-cg": lambda X: True,
    "scikit-learn lbfgs": lambda X: True,
    "scikit-learn newton-cholesky": lambda X: X.shape[1] <= 200,
}


def objective(loss: str, C: float, penalty: str = "l2") -> Callable[[Any, Any, Any], float]:
    """The value of a peer's (W, b), computed without robustsep."""

    def value(X: Any, y: Any, fitted: Any) -> float:
        W, b = fitted
        f, own = X @ W.T + b, np.eye(len(W))[y.astype(int)]
        highest = logsumexp(f, axis=1) if loss == "multinomial" else (1 - own + f).max(axis=1)
        R = np.linalg.norm(W, "nuc") if penalty == "nuclear" else (W * W).sum() / 2
        return R + C * (highest - (own * f).sum(axis=1)).sum()

    return value


def liblinear(C: float) -> Peer:
    def prepare(X: Any, y: Any) -> Any:
        from liblinear.liblinear import problem

        return problem(y.astype(float), sp.csr_matrix(X)), None

    def fit(posed: Any, _: Any, tolerance: float) -> Any:
        from liblinear.liblinearutil import train

        model = train(posed, f"-s 4 -c {C} -e {tolerance} -q")
        W = np.ctypeslib.as_array(model.w, (model.nr_feature, model.nr_class))
        return W.T[np.argsort(model.get_labels())], 0.0

    return Peer("LIBLINEAR", fit, objective("crammer_singer", C), prepare=prepare)


def logistic_regression(C: float, name: str) -> Peer:
    library, solver = name.split()
    module = {"scikit-learn": "sklearn", "intelex": "sklearnex"}[library] + ".linear_model"

    def prepare(X: Any, y: Any) -> Any:
        fit(*few_rows(X, y), 1.0)
        return X, y

    def fit(X: Any, y: Any, tolerance: float) -> Any:
        settings = {"C": C, "solver": solver, "tol": tolerance, "max_iter": 10_000, "fit_intercept": False}
        return importlib.import_module(module).LogisticRegression(**settings).fit(X, y).coef_, 0.0

    return Peer(name, fit, objective("multinomial", C), FINE, prepare, MULTINOMIAL_SOLVERS[name])


def cyanure(C: float) -> Peer:
    def fit(X: Any, y: Any, tolerance: float) -> Any:
        from cyanure.estimators import Classifier

        settings = {"tol": tolerance, "max_iter": 10_000, "fit_intercept": False, "verbose": False}
        model = Classifier(loss="logistic", lambda_1=1 / (C * len(y)), **settings)
        return model.fit(rows_of(X), y).coef_.T, 0.0

    return Peer("cyanure", fit, objective("multinomial", C))


def scs(loss: str, C: float) -> Peer:
    def fit(X: Any, y: Any, tolerance: float) -> Any:
        built = rs.build("multiclass", rs.Dataset(X, y), C=C, loss=loss, penalty="nuclear")
        built.solve(solver="SCS", eps_abs=tolerance, eps_rel=tolerance)
        return built.var_dict["w"].value, built.var_dict["b"].value

    return Peer("SCS", fit, objective(loss, C, "nuclear"), (1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8))


def contest(row: str, dataset: Recipe, loss: str, C: float = 1.0, penalty: str = "l2", **more: Any) -> Contest:
    """Snap ML is absent because it fits one class against the rest, which is another problem."""
    params = {"C": C, "loss": loss, "penalty": penalty}
    more = {"label": loss} | more
    if penalty == "nuclear":
        return Contest(row, dataset, "multiclass", params, [scs(loss, C)], cap=15, lead=25, **more)
    peers = [liblinear(C)]
    if loss == "multinomial":
        peers = [*(logistic_regression(C, name) for name in MULTINOMIAL_SOLVERS), cyanure(C)]
    return Contest(row, dataset, "multiclass", params | {"intercept": False}, peers, cap=10, **more)
