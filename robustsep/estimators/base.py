"""What the estimators share: validation as scikit-learn expects it, the call to `solve`, and prediction."""

import contextlib
import copy
import functools
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from robustsep.api.solution import Solution
from robustsep.api.solving import solve
from robustsep.data.arrays import Array, Matrix, as_matrix, column_names, frozen
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, unknown
from robustsep.data.remote import RemoteMatrix, is_dask, needs_memory
from robustsep.data.targets import require_class_labels
from robustsep.estimators.advice import refuse_names, refuse_values
from robustsep.estimators.pickling import LEFT_OUT, LEFT_OUT_OF_PLANES, expanded, reduced
from robustsep.files.saved.fingerprint import shape_fingerprint
from robustsep.formulations.catalogue import lookup
from robustsep.modelling.formulation import Formulation, names_by_row
from robustsep.operators.threads import using_threads
from robustsep.results.ensembles import Ensemble, KernelEnsemble, joined
from robustsep.results.fitted import NoModelError
from robustsep.results.schemes import class_scores, packed, winners
from robustsep.results.splitting import is_precomputed
from robustsep.results.statement import Statement
from robustsep.results.withheld import withholding
from robustsep.solvers.plan.kernel import compiling_at_any_size


@functools.cache
def parameters_of(constructor: Callable[..., None]) -> Mapping[str, inspect.Parameter]:
    """The parameters of a constructor, after self. Reading them takes as long as a small solve."""
    _, *parameters = inspect.signature(constructor).parameters.values()
    return {p.name: p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}


class Estimator(BaseEstimator):
    """A subclass names its formulation. Its parameters have the formulation's names."""

    solver: str
    method: str | None
    tol: float
    time_limit: float | None
    model_: Ensemble

    def __new__(cls, *args: Any, **params: Any) -> Self:
        refuse_names(cls, params, parameters_of(cls.__init__))
        return super().__new__(cls)

    @classmethod
    def _get_param_names(cls) -> list[str]:
        """As scikit-learn's, which reads the signature again for every `clone` and `set_params`."""
        return sorted(parameters_of(cls.__init__))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify. A sample weight is the same as repeating the row."""
        return self._fit(X, y, sample_weight)

    def problem(self, data: Dataset, **given: Any) -> tuple[Formulation, dict[str, Any]]:
        """The formulation and the parameters that `fit` gives to `solve` for this data."""
        formulation = lookup(self._formulation())
        return formulation, formulation.without_unused(self._params(data, **given))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `solution_` to a file, for `rs.load_solution`, `rs.check` and the command line."""
        check_is_fitted(self)
        self.solution_.save(path)

    @property
    def solutions_(self) -> Sequence[Solution]:
        """The solution of each problem."""
        check_is_fitted(self)
        return self.solution_.parts or [self.solution_]

    @property
    def coef_(self) -> Array:
        check_is_fitted(self)
        return frozen(self._per_score(self.model_.w))

    @property
    def intercept_(self) -> Array:
        check_is_fitted(self)
        return frozen(self._per_score(self.model_.b))

    @property
    def dual_coef_(self) -> Array:
        """The signed multipliers of the rows in `support_`, with a row for each output."""
        check_is_fitted(self)
        return frozen(self._per_score(self._signed_multipliers().T))

    def _signed_multipliers(self) -> Array:
        """A row for each of `support_`. A kernel's model holds them; for a plane they are made on request."""
        if "_multipliers" in vars(self):
            return self._multipliers.toarray()
        support = self.support_
        alpha = self.solution_.alpha
        return np.empty((0, len(self.solution_.W))) if alpha is None else self._signed(alpha[support]) + 0.0

    def _signed(self, alpha: Array) -> Array:
        return alpha[:, None]

    def _per_score(self, values: Array) -> Array:
        return values

    def _formulation(self) -> str:
        raise NotImplementedError

    def _params(self, data: Dataset, **given: Any) -> dict[str, Any]:
        """The formulation's parameters: those of the same name, unless `fit` was given them."""
        names = lookup(self._formulation()).defaults.keys() & parameters_of(type(self).__init__).keys()
        return {name: getattr(self, name) for name in sorted(names)} | given

    def _options(self) -> dict[str, Any]:
        """The options of `solve`. A value that only scikit-learn knows gets advice."""
        refuse_values(self.__dict__)
        return {name: getattr(self, name) for name in ("solver", "method", "tol", "time_limit")}

    def _fit(self, X: Any, y: Any, sample_weight: Any, **given: Any) -> Self:
        self.__dict__.pop("model_", None)  # a fit that fails must not leave the last model behind
        options = self._options()
        data = self._dataset(X, y, sample_weight)
        formulation, params = self.problem(data, **given)
        with compiling_at_any_size():
            solution = solve(formulation, data, **options, **params)
        if solution.model is None:
            raise NoModelError(f"{formulation.name} has no model ({solution.status}). {' '.join(solution.notes)}")
        self.given_to_fit_ = tuple(name for name, value in given.items() if value is not None)
        kept = withholding(solution.params, names_by_row(solution.params, formulation.per_row, data.n))
        self.problem_ = Statement(solution.formulation, kept, solution.task, data.n)
        self.solution_ = replace(solution, params=kept, data=None, fingerprint=shape_fingerprint(data))
        self.certificate_ = solution.certificate
        self.model_ = self._keep(data, solution)
        self._freeze()
        return self

    def _keep(self, data: Dataset, solution: Solution) -> Ensemble:
        """Store what is wanted of the training data, and return the model that predicts."""
        codes = None if solution.classes is None else np.searchsorted(solution.classes, data.y)
        model: Any = solution.model
        if not solution.parts:
            model = joined([model], [np.arange(data.n)], data.X, codes)
        support = solution.support
        self.n_support_ = np.array([len(support)])  # a classifier counts them by class
        if isinstance(model, KernelEnsemble):
            self.support_ = model.support
            self._multipliers = model.coefficients
            self.support_vectors_ = np.empty((0, 0)) if is_precomputed(solution.params) else model.vectors
            self.gamma_ = model.kernel.gamma
            return model
        self.__dict__.pop("_multipliers", None)
        self.support_ = support if codes is None else support[np.argsort(codes[support], kind="stable")]
        return model

    def _freeze(self) -> None:
        """An edit in place would change the predictions and leave the certificate standing."""
        fitted = {name: value for name, value in vars(self).items() if name.endswith("_") or name == "_multipliers"}
        self.__dict__.update({name: frozen(value) for name, value in fitted.items()})

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return reduced(state) if "model_" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(expanded(state) if "model_" in state else state)
        self._freeze()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copy, unlike a pickle, keeps everything."""
        other = object.__new__(type(self))
        other.__dict__.update(copy.deepcopy(vars(self), memo))
        other._freeze()
        return other

    def __getattr__(self, name: str) -> Any:
        if name in LEFT_OUT + LEFT_OUT_OF_PLANES and "model_" in vars(self):
            what = "solution_ or solutions_, which save needs" if name in LEFT_OUT else "support_ or dual_coef_"
            raise AttributeError(f"A pickled {type(self).__name__} does not keep {what}. Use it before pickling.")
        return object.__getattribute__(self, name)  # raises the error that the first attempt did

    def _dataset(self, X: Any, y: Any, sample_weight: Any) -> Dataset:
        sample_weight = None if sample_weight is None else np.asarray(sample_weight)
        needs_target = self.__sklearn_tags__().target_tags.required
        if _is_plain(X, 2) and (not needs_target or _is_plain(y, 1) and not sp.issparse(y)):
            with contextlib.suppress(InputError):  # scikit-learn words the error
                data = Dataset.unwatched(X, y if needs_target else None, sample_weight)
                self.__dict__.pop("feature_names_in_", None)
                self.n_features_in_ = data.p
                return data
        if not needs_target:
            X, y = self._validated(X), None
        else:
            if isinstance(y, list | tuple) and any(isinstance(label, str) for label in y):
                y = np.array(y, dtype=object)  # NumPy would merge 1 with "1", and read NaN as "nan"
            X, y = self._validated(X, y=y)
        return Dataset.unwatched(X, y, sample_weight, getattr(self, "feature_names_in_", None))

    def _validated(self, X: Any, **options: Any) -> Any:
        if is_dask(X) or isinstance(X, RemoteMatrix):  # scikit-learn would gather the rows
            raise needs_memory(f"{type(self).__name__}, unlike rs.solve,")
        try:
            return validate_data(self, X, accept_sparse="csr", dtype=np.float64, order="C", **options)
        except ValueError as error:
            raise InputError(str(error)) from None

    def _scores(self, X: Any) -> Array:
        """A column for each output of the model."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)  # for its error
        X = self._rows_to_score(X)
        with using_threads():
            return self.model_.scores(X).reshape(X.shape[0], -1)

    def _rows_to_score(self, X: Any) -> Matrix:
        fitted = vars(self)
        if _is_plain(X, 2) and X.shape[1] == fitted.get("n_features_in_") and "feature_names_in_" not in fitted:
            with contextlib.suppress(InputError):  # scikit-learn words the error
                return as_matrix(X)
        return as_matrix(self._validated(X, reset=False), column_names(X))

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = is_precomputed(vars(self))
        tags.input_tags.sparse = True
        return tags


class Classifier(ClassifierMixin, Estimator):
    class_weight: Any
    multi_class: str
    _schemes: tuple[str, ...] = ("ovr", "ovo")

    def decision_function(self, X: Any) -> Array:
        """A score for each class. For two classes one score, which is positive for the greater label."""
        return class_scores(self._scores(X), self.scheme_, len(self.classes_))

    def part_scores(self, X: Any) -> Array:
        """A score for each problem. One against one, these are SVC's with decision_function_shape="ovo"."""
        return self._scores(X)

    def predict(self, X: Any) -> Array:
        places = winners(class_scores(self._scores(X), self.scheme_, len(self.classes_)))
        return self.classes_[places]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that are predicted right. scikit-learn's own refuses labels such as 0.2."""
        if self.__sklearn_is_fitted__() and self.classes_.dtype.kind == "f":
            data = Dataset(self._validated(X, reset=False), y, sample_weight)
            return float(np.average(self.predict(X) == data.y, weights=data.sample_weight))
        return super().score(X, y, sample_weight)

    def _scheme(self) -> str:
        if self.multi_class not in self._schemes:
            raise unknown("multi_class", self.multi_class, self._schemes)
        return self.multi_class

    def _signed_multipliers(self) -> Array:
        """One against one, the layout is that of SVC: a column for each class but the vector's own."""
        if self.scheme_ == "ovo" and "_multipliers" in vars(self):
            return packed(self._multipliers, self._support_codes(), len(self.classes_))
        return super()._signed_multipliers()

    def _signed(self, alpha: Array) -> Array:
        own = self._support_codes()[:, None]
        if alpha.ndim == 1:
            return np.where(own == 1, 1, -1) * alpha[:, None]
        others = np.arange(alpha.shape[1])
        if self.solution_.scheme == "ovo":
            return np.where(own < others, alpha, -alpha)[own != others].reshape(len(alpha), len(others) - 1)
        return np.where(own == others, alpha, -alpha) if self.solution_.parts else alpha

    def _support_codes(self) -> Array:
        return np.repeat(np.arange(len(self.classes_)), self.n_support_)

    def _per_score(self, values: Array) -> Array:
        is_joint_pair = len(values) == len(self.classes_) == 2
        return np.diff(values, axis=0) if is_joint_pair else values

    def problem(self, data: Dataset, **given: Any) -> tuple[Formulation, dict[str, Any]]:
        formulation, params = super().problem(data, **given)
        require_class_labels(data.y)
        return formulation, params | {"multi_class": self._scheme(), "class_weight": self.class_weight}

    def _keep(self, data: Dataset, solution: Solution) -> Ensemble:
        model = super()._keep(data, solution)
        assert solution.classes is not None
        self.classes_ = solution.classes
        self.scheme_ = self._scheme()
        codes = np.searchsorted(self.classes_, data.y[self.support_])
        self.n_support_ = np.bincount(codes, minlength=len(self.classes_))
        return model


class Regressor(RegressorMixin, Estimator):
    def predict(self, X: Any) -> Array:
        return self._scores(X)[:, 0]


def _is_plain(values: Any, dimensions: int) -> bool:
    """Whether it is a bare array of real numbers. Our own checks then cover scikit-learn's, which are far slower."""
    is_bare = type(values) in (np.ndarray, sp.csr_array, sp.csr_matrix)
    return is_bare and values.ndim == dimensions and values.dtype.kind in "biuf"
