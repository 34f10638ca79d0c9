"""Estimators in a kernel's feature space. Only the linear kernel gives them a `coef_`."""

from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.validation import check_is_fitted

from robustsep.data.arrays import Array
from robustsep.data.errors import InputError, unknown
from robustsep.estimators.base import Classifier, Estimator, Regressor
from robustsep.results.fitted import least_inside


class KernelEstimator(Estimator):
    kernel: Any
    gamma: Any
    degree: int
    coef0: float


class KernelClassifier(KernelEstimator, Classifier):
    """The kernel SVM. `C=inf` is the hard margin. `multi_class` is "ovo", as in LIBSVM, or "ovr"."""

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: Any = "rbf",
        gamma: float | str | None = None,
        degree: int = 3,
        coef0: float = 0.0,
        assume_psd: bool = False,
        intercept: bool = True,
        class_weight: Any = None,
        multi_class: str = "ovo",
        decision_function_shape: str = "ovr",
        solver: str = "auto",
        method: str | None = None,
        tol: float = 1e-6,
        time_limit: float | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.C = C
        self.assume_psd = assume_psd
        self.intercept = intercept
        self.class_weight = class_weight
        self.multi_class = multi_class
        self.decision_function_shape = decision_function_shape
        self.solver = solver
        self.method = method
        self.tol = tol
        self.time_limit = time_limit

    def decision_function(self, X: Any) -> Array:
        """A score for each class, or with decision_function_shape="ovo" for each pair. For two classes, one score."""
        check_is_fitted(self)
        if self._wants_pairs(self.scheme_) and len(self.classes_) > 2:
            return self.part_scores(X)
        return super().decision_function(X)

    def _scheme(self) -> str:
        scheme = super()._scheme()
        self._wants_pairs(scheme)
        return scheme

    def _wants_pairs(self, scheme: str) -> bool:
        shape = self.decision_function_shape
        if shape not in ("ovr", "ovo"):
            raise unknown("decision_function_shape", shape, ("ovr", "ovo"))
        if shape == "ovo" and scheme != "ovo":
            raise InputError('decision_function_shape="ovo" needs a model fitted with multi_class="ovo".')
        return shape == "ovo"

    def _formulation(self) -> str:
        return "kernel_svm"


class KernelRegressor(KernelEstimator, Regressor):
    """Support vector regression with a kernel."""

    def __init__(
        self,
        C: float = 1.0,
        *,
        epsilon: float = 0.1,
        kernel: Any = "rbf",
        gamma: float | str | None = None,
        degree: int = 3,
        coef0: float = 0.0,
        assume_psd: bool = False,
        intercept: bool = True,
        solver: str = "auto",
        method: str | None = None,
        tol: float = 1e-6,
        time_limit: float | None = None,
    ) -> None:
        self.C = C
        self.epsilon = epsilon
        self.assume_psd = assume_psd
        self.intercept = intercept
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.solver = solver
        self.method = method
        self.tol = tol
        self.time_limit = time_limit

    def _formulation(self) -> str:
        return "kernel_svr"


class OneClassDetector(OutlierMixin, KernelEstimator):
    """The one-class SVM. It predicts +1 inside its region, and −1 for at most a share `nu` of the rows.

    Its multipliers add up to 1, so its scores are those of OneClassSVM divided by nu × the number of rows.
    """

    def __init__(
        self,
        nu: float = 0.5,
        *,
        kernel: Any = "rbf",
        gamma: float | str | None = None,
        degree: int = 3,
        coef0: float = 0.0,
        assume_psd: bool = False,
        solver: str = "auto",
        method: str | None = None,
        tol: float = 1e-6,
        time_limit: float | None = None,
    ) -> None:
        self.nu = nu
        self.assume_psd = assume_psd
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.solver = solver
        self.method = method
        self.tol = tol
        self.time_limit = time_limit

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """y is ignored."""
        return self._fit(X, None, sample_weight)

    @property
    def offset_(self) -> float:
        b = float(self.intercept_[0])
        return least_inside(b) - b

    def score_samples(self, X: Any) -> Array:
        return self._scores(X)[:, 0] - self.intercept_[0]

    def decision_function(self, X: Any) -> Array:
        """Negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Array:
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def _formulation(self) -> str:
        return "one_class"
