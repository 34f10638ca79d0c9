"""Linear losses and penalties, against the specialised solvers. LIBLINEAR penalises b, so none has one."""

import importlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from benchmarks.contest import Contest, Peer
from benchmarks.datasets import Recipe
from benchmarks.generators import overlapping
from benchmarks.processes import importing_peers

ITERATIONS = 1_000_000
EPSILON, L1_RATIO = 0.1, 0.5  # our defaults
L1_SHARE = {"l2": 0.0, "l1": 1.0, "elastic_net": L1_RATIO}
LOSSES: dict[str, Any] = {
    "hinge": lambda y, f: np.maximum(1 - y * f, 0),
    "squared_hinge": lambda y, f: np.maximum(1 - y * f, 0) ** 2,
    "logistic": lambda y, f: np.logaddexp(0, -y * f),
    "squared": lambda y, f: (y - f) ** 2,
    "epsilon_insensitive": lambda y, f: np.maximum(abs(y - f) - EPSILON, 0),
    "squared_epsilon_insensitive": lambda y, f: np.maximum(abs(y - f) - EPSILON, 0) ** 2,
}
# LIBLINEAR's -s for each loss and penalty
LIBLINEAR = {
    ("hinge", "l2"): (3,),
    ("squared_hinge", "l2"): (2, 1),
    ("logistic", "l2"): (0, 7),
    ("squared_hinge", "l1"): (5,),
    ("logistic", "l1"): (6,),
    ("epsilon_insensitive", "l2"): (13,),
    ("squared_epsilon_insensitive", "l2"): (11, 12),
}


def contest(row: str, dataset: Recipe, loss: str, penalty: str, C: float = 1.0, **more: Any) -> Contest:
    """It has no peers where no specialised solver takes the problem."""
    value = objective(loss, penalty, C)
    peers = [
        Peer(name, fit, value, prepare=warming(fit) if name != "Snap ML" else Peer.prepare, takes=takes)
        for name, fit, takes in _fits(loss, penalty, C)  # Snap ML compiles nothing, and on few rows may never stop
    ]
    params = {"loss": loss, "penalty": penalty, "C": C, "intercept": False}
    return Contest(row, dataset, "erm", params, peers, **{"cap": 10} | more)


def objective(loss: str, penalty: str, C: float) -> Callable[[Any, Any, Any], float]:
    """The value of a peer's w, computed without robustsep."""

    def value(X: Any, y: Any, w: Any) -> float:
        w = np.ravel(w).astype(float)
        share = L1_SHARE[penalty]
        return share * abs(w).sum() + (1 - share) * (w @ w) / 2 + C * LOSSES[loss](y, X @ w).sum()

    return value


def _fits(loss: str, penalty: str, C: float) -> Iterator[tuple[str, Any, Any]]:
    """Each peer's name, fit and test of the data. Likely winners come first, since they set the others' time limit."""
    if (loss, penalty) == ("logistic", "l2"):
        yield "scikit-learn newton-cholesky", _logistic("sklearn", "newton-cholesky", C), _is_narrow
        yield "scikit-learn lbfgs", _logistic("sklearn", "lbfgs", C), _any
        yield "intelex lbfgs", _logistic("sklearnex", "lbfgs", C), is_dense
    if (loss, penalty) == ("squared", "l2"):
        yield "scikit-learn cholesky", _ridge("cholesky", C), lambda X: min(X.shape) <= 5000
        yield "scikit-learn sparse_cg", _ridge("sparse_cg", C), _any
    if loss == "squared" and penalty != "l2":
        estimator = "Lasso" if penalty == "l1" else "ElasticNet"  # whose l1_ratio is also 0.5 by default
        yield "scikit-learn", least_squares("sklearn.linear_model", estimator, C), _any
        fit = least_squares("sklearn.linear_model", estimator, C, precompute=True)
        yield "scikit-learn Gram", fit, lambda X: is_dense(X) and X.shape[1] <= X.shape[0]
        yield "celer", least_squares("celer", estimator, C), _any
        yield "skglm", least_squares("skglm", estimator, C), _any
    if loss in ("hinge", "epsilon_insensitive") and penalty == "l2":
        described = {"name": "svm"} if loss == "hinge" else {"name": "svr", "epsilon": EPSILON}
        yield "ReHLine", rehline(described, C), is_dense
    for kind in LIBLINEAR.get((loss, penalty), ()):
        yield f"LIBLINEAR -s {kind}", _liblinear(kind, C), _any
    if (loss, penalty) in LIBLINEAR and "epsilon" not in loss:
        yield "scikit-learn liblinear", _sklearn_liblinear(loss, penalty, C), _any
        if loss == "logistic" or penalty == "l2":
            yield "Snap ML", _snapml(loss, penalty, C), _any
    if loss == "logistic" and penalty != "l2":
        yield "skglm", _skglm(penalty, C), _any
    if (loss, penalty) == ("logistic", "l1"):
        yield "celer", _celer(C), _any
    if loss in ("logistic", "squared_hinge", "squared"):
        yield "cyanure", _cyanure(loss, penalty, C), _any
    if loss in ("logistic", "squared") and penalty == "l1":
        yield "cyanure active set", _cyanure(loss, penalty, C, has_active_set=True), lambda X: X.shape[1] > 1000


def is_dense(X: Any) -> bool:
    return not sp.issparse(X)


def _is_narrow(X: Any) -> bool:
    return X.shape[1] <= 3000


def _any(X: Any) -> bool:
    return True


def rows_of(X: Any) -> Any:
    """CSR or an array in C order, for a peer that takes nothing else."""
    return X.tocsr() if sp.issparse(X) else np.ascontiguousarray(X)


def columns_of(X: Any) -> Any:
    """CSC or a writable array of float64 in Fortran order, likewise."""
    return X.tocsc() if sp.issparse(X) else np.require(np.asarray(X), float, ["F", "W"])


def few_rows(X: Any, y: Any) -> tuple[Any, Any]:
    """About a hundred rows, with every class among them, stored as X is."""
    firsts = np.unique(y, return_index=True)[1][:100]
    rows = np.union1d(firsts, np.arange(0, len(y), len(y) // 100 + 1))
    few = getattr(X, "iloc", X)[rows]
    return np.asfortranarray(few) if isinstance(X, np.ndarray) and np.isfortran(X) else few, y[rows]


def warming(fit: Any) -> Any:
    """A peer's `prepare` that fits a few rows, so that loading and compiling are not timed."""

    def prepare(X: Any, y: Any) -> tuple[Any, Any]:
        fit(*few_rows(X, y), 1e-1)
        return X, y

    return prepare


def load(contest: Contest, X: Any, y: Any) -> None:
    """Import the peers and compile what this contest needs, here rather than in every child process."""
    with importing_peers():
        for module in ("celer", "cyanure.estimators", "rehline", "snapml", "sklearn.svm", "sklearnex.linear_model"):
            importlib.import_module(module)
    with warnings.catch_warnings(action="ignore"):
        _liblinear(0, 1)(*overlapping(200, 3), 1.0)
        for peer in contest.peers:
            if peer.name == "skglm":
                peer.prepare(X, y)


def _liblinear(kind: int, C: float) -> Any:
    def fit(X: Any, y: Any, tol: float) -> Any:
        from liblinear.liblinearutil import train

        model = train(y, sp.csr_matrix(X), f"-s {kind} -c {C} -e {tol} -p {EPSILON} -q")
        w = np.ctypeslib.as_array(model.w, (model.nr_feature,)).copy()
        sign = 1 if model.is_regression_model() else model.get_labels()[0]
        return sign * np.pad(w, (0, X.shape[1] - len(w)))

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


def _ridge(solver: str, C: float) -> Any:
    def fit(X: Any, y: Any, tol: float) -> Any:
        from sklearn.linear_model import Ridge

        return Ridge(1 / (2 * C), solver=solver, tol=tol, fit_intercept=False).fit(X, y).coef_

    return fit


def least_squares(package: str, estimator: str, C: float, **more: Any) -> Any:
    """A lasso or its kin, from a package that follows scikit-learn's scaling."""

    def fit(X: Any, y: Any, tol: float) -> Any:
        model = getattr(importlib.import_module(package), estimator)
        common = {"alpha": 1 / (2 * C * len(y)), "tol": tol, "fit_intercept": False, "max_iter": 100_000}
        return model(**common, **more).fit(X, y.astype(float)).coef_

    return fit


def rehline(loss: dict[str, Any], C: float, **more: Any) -> Any:
    def fit(X: Any, y: Any, tol: float) -> Any:
        from rehline import plqERM_Ridge

        model = plqERM_Ridge(loss=loss, C=C, tol=tol, max_iter=ITERATIONS, **more)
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
            return snapml.LogisticRegression(penalty=penalty, dual=penalty == "l2", **common).fit(rows_of(X), y).coef_
        return snapml.SupportVectorMachine(loss=loss, **common).fit(rows_of(X), y).coef_

    return fit


def _skglm(penalty: str, C: float) -> Any:
    def fit(X: Any, y: Any, tol: float) -> Any:
        from skglm.datafits import Logistic
        from skglm.penalties import L1, L1_plus_L2
        from skglm.solvers import ProxNewton

        alpha = 1 / (C * len(y))
        solver = ProxNewton(tol=tol / 100, fit_intercept=False, max_iter=1000)
        term = L1(alpha) if penalty == "l1" else L1_plus_L2(alpha, L1_RATIO)
        return solver.solve(columns_of(X), y, Logistic(), term)[0]

    return fit


def _celer(C: float) -> Any:
    def fit(X: Any, y: Any, tol: float) -> Any:
        from celer import celer_path

        return celer_path(columns_of(X), y, "logreg", alphas=[1 / C], tol=tol, use_PN=True, max_iter=1000)[1]

    return fit


def _cyanure(loss: str, penalty: str, C: float, has_active_set: bool = False) -> Any:
    """It takes the mean of the losses, and halves the squared ones."""

    def fit(X: Any, y: Any, tol: float) -> Any:
        from cyanure.estimators import Classifier, L1Logistic, Lasso, Regression

        scale = 1 / (C * len(y)) if loss == "logistic" else 1 / (2 * C * len(y))
        common = {"penalty": penalty, "lambda_1": scale}
        if penalty == "elastic_net":
            common = {"penalty": "elasticnet", "lambda_1": scale * L1_RATIO, "lambda_2": scale * (1 - L1_RATIO)}
        common |= {"tol": tol, "fit_intercept": False, "max_iter": 10_000, "verbose": False}
        if has_active_set:
            del common["penalty"]
            return (Lasso if loss == "squared" else L1Logistic)(**common).fit(rows_of(X), y).coef_
        if loss == "squared":
            return Regression(**common).fit(rows_of(X), y).coef_
        return Classifier(loss="logistic" if loss == "logistic" else "sqhinge", **common).fit(rows_of(X), y).coef_

    return fit
