"""Estimators in a kernel's feature space. Only the linear kernel gives them a `coef_`."""

import copy
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import OutlierMixin
from sklearn.utils.validation import check_is_fitted

from robustsep.data.arrays import Array, as_numbers, dense
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, require_memory, unknown
from robustsep.data.remote import RemoteMatrix, is_dask
from robustsep.estimators.base import Classifier, Estimator
from robustsep.estimators.several_targets import MultiTargetRegressor
from robustsep.results.fitted import least_inside


class KernelEstimator(Estimator):
    """With a function as `kernel`, X may hold texts or any objects. Their table of kernel values is then the data."""

    kernel: Any
    gamma: Any
    degree: int
    coef0: float
    _objects: Any = None  # the training objects, if they are no rows of numbers

    def _dataset(self, X: Any, y: Any, sample_weight: Any) -> Dataset:
        self._objects = copy.copy(X) if callable(self.kernel) and _holds_objects(X) else None
        data = super()._dataset(X, y, sample_weight)
        if self._objects is not None:
            del self.n_features_in_  # objects have no features
        return data

    def _validated(self, X: Any, **options: Any) -> Any:
        if self._objects is None:
            return super()._validated(X, **options)
        if isinstance(X, str | bytes) or not hasattr(X, "__len__"):
            raise InputError(f"X must be a sequence of objects, not one {type(X).__name__}. Put it in a list.")
        shape = (len(X), len(self._objects))
        require_memory(8 * shape[0] * shape[1], "The kernel's table of these objects")
        table = as_numbers(dense(self.kernel(X, self._objects)), "The kernel's result")
        if table.shape != shape:
            raise InputError(f"kernel(X, Z) must return a matrix of shape {shape}, not {table.shape}.")
        return super()._validated(table, **options)

    def _params(self, data: Dataset, **given: Any) -> dict[str, Any]:
        params = super()._params(data, **given)
        return params if self._objects is None else params | {"kernel": "precomputed"}


def _holds_objects(X: Any) -> bool:
    """Whether X is a sequence of anything but rows of numbers."""
    if sp.issparse(X) or is_dask(X) or isinstance(X, RemoteMatrix):
        return False
    if isinstance(X, list | tuple) and any(isinstance(row, str | bytes) for row in X):
        return True  # NumPy would pad every text to the longest
    try:
        array = np.asarray(X)
        return array.dtype.kind in "SU" or array.astype(float, copy=False).ndim != 2
    except (TypeError, ValueError):
        return True


class KernelClassifier(KernelEstimator, Classifier):
    """The kernel SVM. `C=inf` is the hard margin, and `nu` in place of C is the ν-SVM.

    `multi_class` is "ovo", as in LIBSVM, or "ovr".
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        nu: float | None = None,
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
        self.nu = nu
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


class KernelRegressor(KernelEstimator, MultiTargetRegressor):
    """Support vector regression with a kernel. With `nu` in place of `epsilon`, the tube's width is fitted too."""

    def __init__(
        self,
        C: float = 1.0,
        *,
        epsilon: float = 0.1,
        nu: float | None = None,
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
        self.nu = nu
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
