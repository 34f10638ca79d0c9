"""A model as LIBLINEAR's and LIBSVM's files hold it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix, dense
from robustsep.data.dataset import Dataset, as_rows
from robustsep.data.errors import InputError, require_memory
from robustsep.data.tasks import Task
from robustsep.operators.threads import using_threads
from robustsep.results.ensembles import Ensemble, KernelEnsemble, simplified
from robustsep.results.fitted import LinearModel, NoModelError
from robustsep.results.schemes import class_scores, winners

# LIBLINEAR's solver_type, and the loss and penalty that it minimises.
SOLVER_TYPES = {
    "L2R_LR": ("logistic", "l2"),
    "L2R_LR_DUAL": ("logistic", "l2"),
    "L1R_LR": ("logistic", "l1"),
    "L2R_L1LOSS_SVC_DUAL": ("hinge", "l2"),
    "L2R_L2LOSS_SVC": ("squared_hinge", "l2"),
    "L2R_L2LOSS_SVC_DUAL": ("squared_hinge", "l2"),
    "L1R_L2LOSS_SVC": ("squared_hinge", "l1"),
    "MCSVM_CS": ("crammer_singer", "l2"),
    "L2R_L1LOSS_SVR_DUAL": ("epsilon_insensitive", "l2"),
    "L2R_L2LOSS_SVR": ("squared_epsilon_insensitive", "l2"),
    "L2R_L2LOSS_SVR_DUAL": ("squared_epsilon_insensitive", "l2"),
    "ONECLASS_SVM": ("one_class", "l2"),
}
SVM_TYPES = ("c_svc", "nu_svc", "epsilon_svr", "nu_svr", "one_class")
KERNEL_TYPES = {"linear": "linear", "polynomial": "poly", "rbf": "rbf", "precomputed": "precomputed"}
LARGEST_LABEL = 2**31 - 1


@dataclass(frozen=True)
class Sigmoid:
    """tanh(gamma xᵀz + coef0). It is no kernel, but LIBSVM's models that use it can still predict."""

    gamma: float
    coef0: float

    def __call__(self, X: Matrix, Z: Matrix) -> Array:
        return np.tanh(self.gamma * dense(X @ Z.T) + self.coef0)


@dataclass(frozen=True, eq=False, repr=False)
class ImportedModel:
    """Predicts as its own library does. `classes` are sorted, and a positive score means the greater label.

    `model` and `labels` keep the file's order, which settles ties. Of two labels the positive one is last.
    """

    format: str
    kind: str  # the file's solver_type or svm_type
    model: Ensemble
    labels: Array | None = None
    bias: float | None = None  # LIBLINEAR's -B
    zero_based: bool = False
    notes: tuple[str, ...] = ()
    schema = None  # such a file says nothing about how its data was read

    @property
    def task(self) -> Task:
        if self.labels is not None:
            return Task.TWO_CLASSES if len(self.labels) == 2 else Task.MANY_CLASSES
        return Task.REGRESSION if "svr" in self.kind.lower() else Task.UNLABELLED

    @property
    def scheme(self) -> str:
        return "ovo" if self.format == "libsvm" else "joint" if self.kind == "MCSVM_CS" else "ovr"

    @property
    def classes(self) -> Array | None:
        return None if self.labels is None else np.sort(self.labels)

    @property
    def n_features(self) -> int:
        return self.model.n_features

    @property
    def w(self) -> Array:
        """For a linear model: one vector, or a row for each class."""
        return self._plane(lambda plane: plane.w.T).T

    @property
    def b(self) -> Any:
        return self._plane(lambda plane: plane.b[None])[0]

    def decision_function(self, X: Any) -> Array:
        return self._in_sorted_order(self._scores(X))

    def predict(self, X: Any) -> Array:
        scores = self._scores(X)
        if self.labels is not None:
            return self.labels[winners(scores)]
        return scores if self.task is Task.REGRESSION else np.where(scores > 0, 1, -1)

    def aligned(self, X: Any) -> tuple[Ensemble, Matrix]:
        """The model and the rows at one width. A sparse file's ends at its last non-zero column."""
        if isinstance(X, Dataset):
            X.require_unchanged()
        schema = X.schema if isinstance(X, Dataset) else None
        base = getattr(schema, "zero_based", None)
        if base is not None and base != self.zero_based and not self._is_precomputed():
            first = int(self.zero_based)
            raise InputError(
                f"The model counts features from {1 - first}, but the data was read from {first}. "
                "Give zero_based to load or to import_model."
            )
        X, model = X.X if isinstance(X, Dataset) else as_rows(X), self.model
        if self._is_precomputed() and base:
            X = X[:, 1:]  # column 0 of such a file only numbers the rows
        serials = getattr(schema, "kernel_columns", None)
        if self._is_precomputed() and serials:  # load put the columns in the rows' order
            by_serial = np.zeros((X.shape[0], max(serials)))
            by_serial[:, np.array(serials) - 1] = X
            X = by_serial
        width, own = X.shape[1], self.n_features
        if width == own:
            return model, X
        if isinstance(model, KernelEnsemble) and not model.coefficients.nnz:  # a constant fits any width
            return replace(model, vectors=sp.csr_array((model.vectors.shape[0], width))), X
        is_short = width < own and (self._is_precomputed() or not sp.issparse(X))
        if is_short or not (sp.issparse(X) or self._is_precomputed()) and X[:, own:].any():
            hint = "" if is_short else f" If its data had {width}, import it with n_features={width}."
            raise InputError(f"X has {width} columns, but the model has {own}.{hint}")
        return (widened(model, width), X) if width > own else (model, _padded(X, own))

    def _is_precomputed(self) -> bool:
        return isinstance(self.model, KernelEnsemble) and self.model.kernel.name == "precomputed"

    def _scores(self, X: Any) -> Array:
        model, X = self.aligned(X)
        with using_threads():
            return self._by_class(model.scores(X))

    def _by_class(self, outputs: Array) -> Array:
        return outputs[:, 0] if self.labels is None else class_scores(outputs, self.scheme, len(self.labels))

    def _in_sorted_order(self, scores: Array) -> Array:
        if self.labels is None:
            return scores
        if len(self.labels) == 2:
            return scores if self.labels[0] < self.labels[1] else -scores
        return scores[:, np.argsort(self.labels)]

    def _plane(self, part: Any) -> Array:
        if self.scheme == "ovo" and self.task is Task.MANY_CLASSES:
            raise NoModelError("One against one has no plane for each class. Use decision_function.")
        model = simplified(self.model) if isinstance(self.model, KernelEnsemble) else self.model
        return self._in_sorted_order(self._by_class(part(model)))

    def __repr__(self) -> str:
        target = self.task if self.labels is None else f"{len(self.labels):,} classes"
        headline = f"{self.format.upper()} model {self.kind}: {target}, {self.n_features:,} features"
        return "\n  ".join([headline, *self.notes])


def widened(model: Ensemble, width: int) -> Ensemble:
    """The same function of more columns, in which its weights or vectors are 0."""
    if isinstance(model, LinearModel):
        require_memory(8 * len(model.w) * width, f"A model with {width:,} features")
        return LinearModel(_padded(model.w, width), model.b)
    return replace(model, vectors=_padded(model.vectors, width))


def _padded(X: Matrix, width: int) -> Matrix:
    if sp.issparse(X):
        return sp.csr_array((X.data, X.indices, X.indptr), (X.shape[0], width))
    return np.pad(X, ((0, 0), (0, width - X.shape[1])))
