"""scikit-learn's linear models, with its parameters and its scaling, each solved as `erm` or `multiclass`.

The parameters that only steer scikit-learn's own algorithms, such as `max_iter`, are taken and have no effect.
"""

import math
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from robustsep.api.solution import Solution
from robustsep.api.solving import MIN_TOL
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, flag, number, unknown
from robustsep.estimators.base import Estimator
from robustsep.estimators.linear import PlaneClassifier
from robustsep.estimators.several_targets import MultiTargetRegressor
from robustsep.formulations.catalogue import lookup
from robustsep.modelling.formulation import Formulation
from robustsep.results.ensembles import Ensemble

THEIR_SOLVERS = [
    "lbfgs",
    "liblinear",
    "newton-cg",
    "newton-cholesky",
    "sag",
    "saga",
    "svd",
    "cholesky",
    "lsqr",
    "sparse_cg",
]
L1_RATIOS = {"l2": 0.0, "l1": 1.0}


def _penalty(l1_ratio: Any) -> dict[str, Any]:
    ratio = number("l1_ratio", l1_ratio, least=0, most=1)
    if ratio in (0, 1):
        return {"penalty": "l1" if ratio else "l2"}
    return {"penalty": "elastic_net", "l1_ratio": ratio}


class DropIn(Estimator):
    """`n_iter_` counts the steps in the solution's history."""

    def _options(self) -> dict[str, Any]:
        solver = getattr(self, "solver", "auto")
        tol = max(number("tol", self.tol, least=0), MIN_TOL)
        return {"solver": "auto" if solver in THEIR_SOLVERS else solver, "tol": tol, "time_limit": self.time_limit}

    def _keep(self, data: Dataset, solution: Solution) -> Ensemble:
        self.n_iter_: Any = len(solution.history)
        return super()._keep(data, solution)


class LogisticRegression(DropIn, PlaneClassifier):
    """min R(w) + C Σ cᵢ loss, where R is `l1_ratio` ‖w‖₁ + (1 − `l1_ratio`) ½‖w‖₂².

    The loss is logistic for two classes and multinomial for more. `C=inf` is no penalty. A `penalty` that is given
    overrules `l1_ratio`, as in scikit-learn. The intercept is never penalised, even with solver="liblinear".
    """

    loss = "logistic"
    multi_class = "ovr"  # of two classes; `problem` solves more of them jointly

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-6,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "auto",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.time_limit = time_limit

    def _formulation(self) -> str:
        return "erm"

    def _params(self, data: Dataset, **given: Any) -> dict[str, Any]:
        known = (*L1_RATIOS, "elasticnet", None, "deprecated")
        if self.penalty not in known:
            raise unknown("penalty", self.penalty, known[:-1])
        params = {"loss": "logistic", "intercept": flag("fit_intercept", self.fit_intercept)}
        if self.penalty is None or number("C", self.C, above=0, finite=False) == math.inf:
            return params | {"penalty": None}
        ratio = 0.0 if self.l1_ratio is None and self.penalty != "elasticnet" else self.l1_ratio
        return params | {"C": self.C} | _penalty(L1_RATIOS.get(self.penalty, ratio))

    def problem(self, data: Dataset, **given: Any) -> tuple[Formulation, dict[str, Any]]:
        formulation, params = super().problem(data, **given)
        if len(set(data.y[data.sample_weight > 0].tolist())) <= 2:
            return formulation, params
        return lookup("multiclass"), params | {"loss": "multinomial", "multi_class": "joint"}

    def _keep(self, data: Dataset, solution: Solution) -> Ensemble:
        model = super()._keep(data, solution)
        self.scheme_ = "joint" if solution.formulation == "multiclass" else "ovr"
        self.n_iter_ = np.array([self.n_iter_])
        return model


class LeastSquares(DropIn, MultiTargetRegressor):
    """min Σ cᵢrᵢ² / (2 `_rows`) + alpha R(w). `alpha` may have an entry for each target."""

    alpha: Any
    fit_intercept: bool
    positive: bool
    l1_ratio: float

    @property
    def coef_(self) -> Any:
        return super().coef_ if self._has_several else super().coef_[0]

    @property
    def intercept_(self) -> Any:
        check_is_fitted(self)
        return super().intercept_ if self._has_several else super().intercept_[0]

    def _rows(self, data: Dataset) -> float:
        return float(data.sample_weight.sum())

    def _formulation(self) -> str:
        return "erm"

    def _params(self, data: Dataset, **given: Any) -> dict[str, Any]:
        alpha = number("alpha", self._alphas(1)[0], least=0)
        penalty = _penalty(self.l1_ratio)
        params = {"loss": "squared", "intercept": flag("fit_intercept", self.fit_intercept)}
        params |= {"bounds": (0, None)} if flag("positive", self.positive) else {}
        return params | (penalty | {"C": 1 / (2 * alpha * self._rows(data))} if alpha else {"penalty": None})

    def _alphas(self, count: int) -> list[Any]:
        alphas = np.ravel(self.alpha).tolist()
        if len(alphas) not in (1, count):
            raise InputError(f"alpha has {len(alphas)} entries. Give one, or one for each of {count} targets.")
        return alphas if len(alphas) == count else alphas * count

    def _copies(self, count: int) -> list[Self]:
        return [copy.set_params(alpha=alpha) for copy, alpha in zip(super()._copies(count), self._alphas(count))]


class ElasticNet(LeastSquares):
    """min Σ cᵢrᵢ² / (2 Σ cᵢ) + alpha (`l1_ratio` ‖w‖₁ + (1 − `l1_ratio`) ½‖w‖₂²). `positive` keeps w ≥ 0."""

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-6,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        time_limit: float | None = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.time_limit = time_limit


class Lasso(LeastSquares):
    """min Σ cᵢrᵢ² / (2 Σ cᵢ) + alpha ‖w‖₁. `positive` keeps w ≥ 0."""

    l1_ratio = 1.0

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-6,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        time_limit: float | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.time_limit = time_limit


class Ridge(LeastSquares):
    """min Σ cᵢrᵢ² + alpha ‖w‖₂². `positive` keeps w ≥ 0."""

    l1_ratio = 0.0

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-6,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        time_limit: float | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state
        self.time_limit = time_limit

    def _rows(self, data: Dataset) -> float:
        return 1.0
