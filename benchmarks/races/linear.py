"""Linear losses with L2 and L1 penalties, against the specialised solvers. LIBLINEAR penalises b, so none has one."""

import importlib
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from benchmarks.contest import Contest, Peer
from benchmarks.datasets import Data, narrow, overlapping
from robustsep.modelling.losses import loss_named
from robustsep.modelling.penalties import penalty_named

DENSE = ("magic04", "skin", "raw spambase", "fashion", "overlapping 500000x54")
SPARSE = ("a9a", "w8a", "imdb", "text 677399x47236")
ITERATIONS = 1_000_000
# LIBLINEAR's -s for each loss and penalty
LIBLINEAR = {
    ("hinge", "l2"): (3,),
    ("squared_hinge", "l2"): (2, 1),
    ("logistic", "l2"): (0, 7),
    ("squared_hinge", "l1"): (5,),
    ("logistic", "l1"): (6,),
    ("epsilon_insensitive", "l2"): (13,),
}


def contests(data: Data) -> Iterator[Contest]:
    _load_peers()
    for dataset in (*DENSE, *SPARSE):
        row = "hinge, dense" if dataset in DENSE else "hinge, sparse"
        yield contest(
            row, dataset, "hinge", "l2", **{"lead": 30} if dataset in DENSE else {"named_peer": "LIBLINEAR -s 3"}
        )
        for penalty in ("l2", "l1"):
            for loss in ("logistic", "squared_hinge"):
                yield contest(f"{loss.replace('_', ' ')}, {penalty.upper()}", dataset, loss, penalty)
    for dataset in ("cpu_act", "raw cpu_act"):
        yield contest("SVR", dataset, "epsilon_insensitive", "l2")
    for C in (0.01, 100.0):
        for dataset in ("raw magic04", "overlapping 30000x300", "a9a", "text 50000x20000"):
            for loss in ("hinge", "logistic"):
                yield contest("other C and shapes", dataset, loss, "l2", C, label=f"{loss}, C = {C:g}")


def contest(row: str, dataset: str, loss: str, penalty: str, C: float = 1.0, **more: Any) -> Contest:
    def objective(X: Any, y: Any, w: Any) -> float:
        w, ell = np.ravel(w), loss_named(loss)
        sign, target = ell.sign_and_target(y)
        return penalty_named(penalty).terms(w).sum() + C * ell.value(target - sign * (X @ w)).sum()

    is_sparse = dataset in SPARSE or dataset.startswith("text")
    fits = dict(_fits(loss, penalty, C, is_sparse, dataset))
    names = sorted(fits, key=lambda name: not (name == "Snap ML" and "677399" in dataset))  # it wins at that size
    peers = [Peer(name, fits[name], objective, prepare=partial(_warmed, name, fits[name])) for name in names]
    params = {"loss": loss, "penalty": penalty, "C": C, "intercept": False}
    return Contest(row, dataset, "erm", params, peers, cap=25 if "677399" in dataset else 10, **more)


def _fits(loss: str, penalty: str, C: float, is_sparse: bool, dataset: str) -> Iterator[tuple[str, Any]]:
    """The likeliest winners come first, since they set the others' time limit."""
    is_narrow = not is_sparse or dataset in ("a9a", "w8a")
    if (loss, penalty) == ("logistic", "l2"):
        for solver in ("newton-cholesky", "lbfgs") if is_narrow else ("lbfgs",):
            yield f"scikit-learn {solver}", _logistic("sklearn", solver, C)
        if not is_sparse:
            yield "intelex lbfgs", _logistic("sklearnex", "lbfgs", C)
    if loss in ("hinge", "epsilon_insensitive") and not is_sparse:
        yield "ReHLine", _rehline(loss, C)
    for kind in LIBLINEAR[loss, penalty]:
        yield f"LIBLINEAR -s {kind}", _liblinear(kind, C)
    if loss != "epsilon_insensitive":
        yield "scikit-learn liblinear", _sklearn_liblinear(loss, penalty, C)
    if loss == "logistic" or penalty == "l2" and loss != "epsilon_insensitive":
        yield "Snap ML", _snapml(loss, penalty, C)
    if (loss, penalty) == ("logistic", "l1"):
        yield "skglm", _skglm(C)


def _warmed(name: str, fit: Any, X: Any, y: Any) -> tuple[Any, Any]:
    """A fit on a few rows, so that loading and compiling are not timed."""
    if name != "Snap ML":  # it compiles nothing, and on so few rows may never stop
        fit(X[:: len(y) // 100], y[:: len(y) // 100], 1.0)
    return X, y


def _load_peers() -> None:
    """Import and compile once, here, rather than in every child process."""
    for module in ("rehline", "snapml", "sklearn.svm", "sklearnex.linear_model"):
        importlib.import_module(module)
    X, y = overlapping(200, 3)
    with warnings.catch_warnings(action="ignore"):
        for fit, matrix in ((_liblinear(0, 1), X), (_skglm(1), X), (_skglm(1), narrow(sp.csr_matrix(X)))):
            fit(matrix, y, 1.0)


def _liblinear(kind: int, C: float) -> Any:
    def fit(X: Any, y: Any, tol: float) -> Any:
        from liblinear.liblinearutil import train

        model = train(y, X if sp.issparse(X) else sp.csr_matrix(X), f"-s {kind} -c {C} -e {tol} -p 0.1 -q")
        w = np.ctypeslib.as_array(model.w, (model.nr_feature,)).copy()
        return np.pad(w, (0, X.shape[1] - len(w))) * (model.get_labels() or [1])[0]

    return fit


def _sklearn_liblinear(loss: str, penalty: str, C: float) -> Any:
    """The same library, but reading dense arrays directly and with no limit of 1,000 epochs."""

    def fit(X: Any, y: Any, tol: float) -> Any:
        from sklearn.linear_model import LogisticRegression
        from sklearn.svm import LinearSVC

        common = {"C": C, "tol": tol, "fit_intercept": False, "max_iter": ITERATIONS, "random_state": 0}
        if loss == "logistic":
            return LogisticRegression(solver="liblinear", l1_ratio=float(penalty == "l1"), **common).fit(X, y).coef_
        return LinearSVC(loss=loss, penalty=penalty, **common).fit(X, y).coef_

    return fit


def _logistic(package: str, solver: str, C: float) -> Any:
    def fit(X: Any, y: Any, tol: float) -> Any:
        model = importlib.import_module(f"{package}.linear_model").LogisticRegression
        return model(C=C, solver=solver, tol=tol / 100, fit_intercept=False, max_iter=ITERATIONS).fit(X, y).coef_

    return fit


def _rehline(loss: str, C: float) -> Any:
    def fit(X: Any, y: Any, tol: float) -> Any:
        from rehline import plqERM_Ridge

        described = {"name": "svm"} if loss == "hinge" else {"name": "svr", "epsilon": 0.1}
        model = plqERM_Ridge(loss=described, C=C, tol=tol, max_iter=ITERATIONS)
        model.fit(X, y)
        return model.coef_

    return fit


def _snapml(loss: str, penalty: str, C: float) -> Any:
    def fit(X: Any, y: Any, tol: float) -> Any:
        import snapml

        common = {
            "regularizer": 1 / C,
            "tol": tol / 100,
            "n_jobs": 2,
            "fit_intercept": False,
            "max_iter": ITERATIONS,
        }
        if loss == "logistic":
            return snapml.LogisticRegression(penalty=penalty, dual=penalty == "l2", **common).fit(X, y).coef_
        return snapml.SupportVectorMachine(loss=loss, **common).fit(X, y).coef_

    return fit


def _skglm(C: float) -> Any:
    def fit(X: Any, y: Any, tol: float) -> Any:
        from skglm.datafits import Logistic
        from skglm.penalties import L1
        from skglm.solvers import ProxNewton

        X = X.tocsc() if sp.issparse(X) else np.asfortranarray(X)
        solver = ProxNewton(tol=tol / 100, fit_intercept=False, max_iter=1000)
        return solver.solve(X, y, Logistic(), L1(1 / (C * len(y))))[0]

    return fit
