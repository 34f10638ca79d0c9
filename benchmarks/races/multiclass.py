"""Many classes: Crammer-Singer and multinomial against specialised solvers, the nuclear norm against SCS."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import logsumexp

import robustsep as rs
from benchmarks.contest import Contest, Peer
from benchmarks.datasets import Data

FINE = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 3e-7, 1e-7, 3e-8, 1e-8, 1e-9, 1e-10)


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


def logistic_regression(C: float, solver: str, intelex: bool = False) -> Peer:
    def fit(X: Any, y: Any, tolerance: float) -> Any:
        if intelex:
            from sklearnex.linear_model import LogisticRegression
        else:
            from sklearn.linear_model import LogisticRegression
        model = LogisticRegression(C=C, solver=solver, tol=tolerance, max_iter=10_000, fit_intercept=False)
        return model.fit(X, y).coef_, 0.0

    name = f"{'intelex' if intelex else 'scikit-learn'} {solver}"
    return Peer(name, fit, objective("multinomial", C), FINE, warm_up=True)


def scs(loss: str, C: float) -> Peer:
    def fit(X: Any, y: Any, tolerance: float) -> Any:
        built = rs.build("multiclass", rs.Dataset(X, y), C=C, loss=loss, penalty="nuclear")
        built.solve(solver="SCS", eps_abs=tolerance, eps_rel=tolerance)
        return built.var_dict["w"].value, built.var_dict["b"].value

    return Peer("SCS", fit, objective(loss, C, "nuclear"), (1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8))


def contests(data: Data) -> Iterator[Contest]:
    """Snap ML is absent because it fits one class against the rest, which is another problem."""
    C = 1.0
    for name, solvers in (
        ("letter", ("newton-cholesky", "lbfgs")),
        ("news20", ("newton-cg", "sag", "lbfgs")),
    ):
        multinomial = [logistic_regression(C, solver) for solver in solvers]
        multinomial += [logistic_regression(C, solver, intelex=True) for solver in ("lbfgs", "newton-cg")]
        for loss, peers in (("crammer_singer", [liblinear(C)]), ("multinomial", multinomial)):
            params = {"C": C, "loss": loss, "intercept": False}
            yield Contest("multi-class", name, "multiclass", params, peers, loss, cap=10)
    for name in ("dna", "satimage"):
        for loss in ("crammer_singer", "multinomial"):
            params = {"C": C, "loss": loss, "penalty": "nuclear"}
            yield Contest("nuclear norm", name, "multiclass", params, [scs(loss, C)], loss, cap=15)
