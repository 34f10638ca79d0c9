"""Many classes: Crammer-Singer and multinomial against specialised solvers, the nuclear norm against SCS."""

import importlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import logsumexp

import robustsep as rs
from benchmarks.contest import Contest, Peer
from benchmarks.datasets import Data

FINE = [step * 10.0**-digits for digits in range(1, 11) for step in (1, 0.3)]
MULTINOMIAL_PEERS = {  # the likely winner first, so that the others can be stopped early
    "letter": (
        "intelex newton-cg",
        "intelex lbfgs",
        "scikit-learn newton-cg",
        "scikit-learn newton-cholesky",
        "scikit-learn lbfgs",
    ),
    "news20": ("scikit-learn sag", "scikit-learn saga", "scikit-learn newton-cg", "scikit-learn lbfgs"),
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
        import scipy.sparse as sp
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
        importlib.import_module(module)
        return X, y

    def fit(X: Any, y: Any, tolerance: float) -> Any:
        settings = {"C": C, "solver": solver, "tol": tolerance, "max_iter": 10_000, "fit_intercept": False}
        return importlib.import_module(module).LogisticRegression(**settings).fit(X, y).coef_, 0.0

    return Peer(name, fit, objective("multinomial", C), FINE, prepare)


def scs(loss: str, C: float) -> Peer:
    def fit(X: Any, y: Any, tolerance: float) -> Any:
        built = rs.build("multiclass", rs.Dataset(X, y), C=C, loss=loss, penalty="nuclear")
        built.solve(solver="SCS", eps_abs=tolerance, eps_rel=tolerance)
        return built.var_dict["w"].value, built.var_dict["b"].value

    return Peer("SCS", fit, objective(loss, C, "nuclear"), (1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8))


def contests(data: Data) -> Iterator[Contest]:
    """Snap ML is absent because it fits one class against the rest, which is another problem."""
    C = 1.0
    for name, rivals in MULTINOMIAL_PEERS.items():
        multinomial = [logistic_regression(C, rival) for rival in rivals]
        for loss, peers in (("crammer_singer", [liblinear(C)]), ("multinomial", multinomial)):
            params = {"C": C, "loss": loss, "intercept": False}
            yield Contest("multi-class", name, "multiclass", params, peers, loss, cap=10)
    for name in ("dna", "satimage"):
        for loss in ("crammer_singer", "multinomial"):
            params = {"C": C, "loss": loss, "penalty": "nuclear"}
            yield Contest("nuclear norm", name, "multiclass", params, [scs(loss, C)], loss, cap=15, lead=25)
