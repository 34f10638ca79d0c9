"""Estimators with a plane: `coef_` and `intercept_`."""

import math
import warnings
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from robustsep.atoms.losses import MARGIN_LOSSES, REGRESSION_LOSSES
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, unknown
from robustsep.estimators.base import Classifier, Estimator, parameters_of
from robustsep.estimators.several_targets import MultiTargetRegressor
from robustsep.formulations.catalogue import lookup
from robustsep.results.schemes import log_probabilities
from robustsep.results.splitting import scaled_bars

JOINT_LOSSES = {
    "hinge": "crammer_singer",
    "logistic": "multinomial",
    "crammer_singer": "crammer_singer",
    "multinomial": "multinomial",
}
ERROR_BARS = ("rho", "rho_below", "rho_above")


def _require_loss(estimator: Any, known: list[str]) -> None:
    if estimator.loss not in known:
        raise unknown(f"{type(estimator).__name__} loss", estimator.loss, known)


class PlaneEstimator(Estimator):
    def _params(self, data: Dataset, **given: Any) -> dict[str, Any]:
        params = super()._params(data, **given)
        if isinstance(params["C"], float) and params["C"] == math.inf:
            raise InputError(
                "C must be finite. For no penalty, leave C out and give penalty=None. "
                'For the hard margin, use KernelClassifier(C=inf, kernel="linear").'
            )
        if params["penalty"] == "elasticnet":
            params["penalty"] = "elastic_net"
        # In LogisticRegression l1_ratio alone chooses the penalty, so it may be given to agree with one.
        ratio = params.get("l1_ratio")
        if ratio is None or (params["penalty"], ratio) in (("l2", 0), ("l1", 1)):
            params.pop("l1_ratio", None)
        return self._without_unused(params)

    def _without_unused(self, params: dict[str, Any]) -> dict[str, Any]:
        """Drop the parameters of other atoms, as a grid search needs. Warn of those that are None unless given."""
        formulation = lookup(self._formulation())
        defaults = parameters_of(type(self).__init__)
        for name, advice in formulation.unused(params).items():
            if params.get(name) is not None and defaults[name].default is None:
                warnings.warn(f"{name} has no effect here. {advice}", stacklevel=6)
        return formulation.without_unused(params)


class PlaneClassifier(PlaneEstimator, Classifier):
    """Has a row of `coef_` for each class, for each pair of classes, or one row for two classes."""

    loss: str

    def _has_probabilities(self) -> bool:
        if self.loss == "multinomial" or self.loss == "logistic" and self.multi_class != "ovo":
            return True
        raise AttributeError('Probabilities need loss="logistic" without "ovo", or CalibratedClassifierCV.')

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        return log_probabilities(self.decision_function(X), self.scheme_ == "joint")

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, for the logistic losses."""
        return np.exp(self.predict_log_proba(X))


class LinearClassifier(PlaneClassifier):
    """min R(w) + C Σ cᵢ loss(yᵢ f(xᵢ)), with an intercept that is not penalised. The default is the SVM.

    `multi_class` is "ovr", "ovo" or "joint". Jointly, the hinge becomes "crammer_singer" and the logistic
    loss "multinomial"; naming either of those as the `loss` does the same.
    """

    _schemes = ("ovr", "ovo", "joint")

    def __init__(
        self,
        C: float = 1.0,
        *,
        loss: str = "hinge",
        penalty: str | None = "l2",
        l1_ratio: float | None = None,
        feature_groups: Any = None,
        bounds: Any = None,
        intercept: bool = True,
        class_weight: Any = None,
        multi_class: str = "ovr",
        solver: str = "auto",
        method: str | None = None,
        tol: float = 1e-6,
        time_limit: float | None = None,
    ) -> None:
        self.C = C
        self.loss = loss
        self.penalty = penalty
        self.l1_ratio = l1_ratio
        self.feature_groups = feature_groups
        self.bounds = bounds
        self.intercept = intercept
        self.class_weight = class_weight
        self.multi_class = multi_class
        self.solver = solver
        self.method = method
        self.tol = tol
        self.time_limit = time_limit

    def _scheme(self) -> str:
        scheme = super()._scheme()
        _require_loss(self, list(JOINT_LOSSES) + ["squared_hinge"] * (scheme != "joint"))
        return scheme if self.loss in MARGIN_LOSSES.makers else "joint"

    def _formulation(self) -> str:
        return "multiclass" if self._scheme() == "joint" else "erm"

    def _params(self, data: Dataset, **given: Any) -> dict[str, Any]:
        loss = JOINT_LOSSES[self.loss] if self._scheme() == "joint" else self.loss
        return super()._params(data, loss=loss, **given)


class RobustClassifier(PlaneClassifier):
    """A linear classifier that charges each row for the worst point within its error bars.

    Give the constructor a `rho` that all rows share: a number, or one for each feature. Give `fit` error
    bars that differ by row, so that cross-validation splits them too. `rho_scale` multiplies either kind.
    """

    __metadata_request__fit = dict.fromkeys(ERROR_BARS, True)

    def __init__(
        self,
        C: float = 1.0,
        *,
        uncertainty: str = "box",
        rho: Any = None,
        rho_below: Any = None,
        rho_above: Any = None,
        rho_scale: float = 1.0,
        budget: float | None = None,
        covariance: Any = None,
        loss: str = "hinge",
        penalty: str | None = "l2",
        l1_ratio: float | None = None,
        feature_groups: Any = None,
        bounds: Any = None,
        intercept: bool = True,
        class_weight: Any = None,
        multi_class: str = "ovr",
        solver: str = "auto",
        method: str | None = None,
        tol: float = 1e-6,
        time_limit: float | None = None,
    ) -> None:
        self.C = C
        self.loss = loss
        self.penalty = penalty
        self.l1_ratio = l1_ratio
        self.feature_groups = feature_groups
        self.bounds = bounds
        self.intercept = intercept
        self.uncertainty = uncertainty
        self.rho = rho
        self.rho_below = rho_below
        self.rho_above = rho_above
        self.rho_scale = rho_scale
        self.budget = budget
        self.covariance = covariance
        self.class_weight = class_weight
        self.multi_class = multi_class
        self.solver = solver
        self.method = method
        self.tol = tol
        self.time_limit = time_limit

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        rho: Any = None,
        rho_below: Any = None,
        rho_above: Any = None,
    ) -> Self:
        """Error bars given here replace the constructor's."""
        return self._fit(X, y, sample_weight, rho=rho, rho_below=rho_below, rho_above=rho_above)

    def _formulation(self) -> str:
        return "robust_soft_margin"

    def _params(self, data: Dataset, **given: Any) -> dict[str, Any]:
        if all(given.get(name) is None for name in ERROR_BARS):
            given = {name: self._own_bars(name, data.n) for name in ERROR_BARS}
        params = super()._params(data, **dict.fromkeys(ERROR_BARS) | given)
        if all(given.get(name) is None for name in ERROR_BARS) and params.get("covariance") is None:
            warnings.warn("RobustClassifier was given no rho, so it fits the plain model.", stacklevel=4)
            params["rho"] = 0.0
        return scaled_bars(params, ERROR_BARS, self.rho_scale)

    def _own_bars(self, name: str, n: int) -> Any:
        bars = getattr(self, name)
        if np.ndim(bars) == 2 and len(bars) not in (1, n):
            raise InputError(
                f"{name} has {len(bars)} rows, but X has {n}. To have error bars split with their rows, "
                f"pass them to fit: search.fit(X, y, {name}=...), or "
                f"cross_val_score(..., params={{'{name}': ...}})."
            )
        return bars


class LinearRegressor(PlaneEstimator, MultiTargetRegressor):
    """min R(w) + C Σ cᵢ loss(yᵢ − f(xᵢ)). The default is support vector regression."""

    def __init__(
        self,
        C: float = 1.0,
        *,
        loss: str = "epsilon_insensitive",
        epsilon: float = 0.1,
        delta: float = 1.0,
        quantile: float = 0.5,
        penalty: str | None = "l2",
        l1_ratio: float | None = None,
        feature_groups: Any = None,
        bounds: Any = None,
        intercept: bool = True,
        solver: str = "auto",
        method: str | None = None,
        tol: float = 1e-6,
        time_limit: float | None = None,
    ) -> None:
        self.C = C
        self.loss = loss
        self.penalty = penalty
        self.l1_ratio = l1_ratio
        self.feature_groups = feature_groups
        self.bounds = bounds
        self.intercept = intercept
        self.epsilon = epsilon
        self.delta = delta
        self.quantile = quantile
        self.solver = solver
        self.method = method
        self.tol = tol
        self.time_limit = time_limit

    @property
    def coef_(self) -> Array:
        return super().coef_ if self._has_several else super().coef_[0]

    def _formulation(self) -> str:
        _require_loss(self, list(REGRESSION_LOSSES.makers))
        return "erm"
