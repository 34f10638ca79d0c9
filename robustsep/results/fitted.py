"""The fitted function that a solution predicts with."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from robustsep.checker.kernel.sums import kernel_sums
from robustsep.checker.point import Point
from robustsep.data.arrays import Array, Matrix, ReadOnlyArrays
from robustsep.data.remote import RemoteMatrix
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernel_structure import KernelRisk
from robustsep.modelling.kernels import Kernel, KernelChoice
from robustsep.operators.rows import rows_of

BOUNDARY_WIDTH = 1e-9


class NoModelError(AttributeError, ValueError):
    """The answer has no plane to read or predict with. The message says why, and what to try."""


class Model(Protocol):
    """A model is a frozen dataclass of arrays and plain values, so that it can be saved field by field."""

    @property
    def w(self) -> Array: ...

    @property
    def b(self) -> Any: ...

    @property
    def n_features(self) -> int: ...

    def scores(self, X: Matrix) -> Array: ...


@dataclass(frozen=True, eq=False)
class LinearModel(ReadOnlyArrays):
    """f(x) = wᵀx + b. With many classes, w has a row and b an entry for each."""

    w: Array
    b: Any

    @property
    def n_features(self) -> int:
        return self.w.shape[-1]

    def scores(self, X: Matrix) -> Array:
        return rows_of(X).dot(self.w.T) + self.b


@dataclass(frozen=True, eq=False)
class KernelModel(ReadOnlyArrays):
    """f(x) = Σ dual_coefⱼ k(support_vectorsⱼ, x) + b. `support` says which of the caller's rows those are.

    A precomputed kernel needs no support vectors: new rows come as kernel values against the training rows.
    """

    kernel: KernelChoice
    gamma: float
    degree: int
    coef0: float
    support: Array
    support_vectors: Matrix
    dual_coef: Array
    b: float
    plane: Array | None = None  # w, which only the linear kernel has

    @property
    def w(self) -> Array:
        if self.plane is None:
            raise NoModelError(
                "A kernel model's w lies in feature space, so it has no weight for each column. "
                'Use decision_function, or model.dual_coef and model.support_vectors, or kernel="linear".'
            )
        return self.plane

    @property
    def n_features(self) -> int:
        return self.support_vectors.shape[1]

    def scores(self, X: Matrix) -> Array:
        if isinstance(X, RemoteMatrix):
            return np.concatenate(list(X.each(self.scores, X.shares(()))))
        if self.plane is not None:
            return rows_of(X).dot(self.plane) + self.b
        if self.kernel == "precomputed":
            return rows_of(X).dot(np.bincount(self.support, self.dual_coef, self.n_features) + 0.0) + self.b
        kernel = Kernel(self.kernel, self.gamma, self.degree, self.coef0)
        return kernel_sums(kernel, X, self.support_vectors, self.dual_coef) + self.b


def least_inside(b: float) -> float:
    """The least score inside a one-class region. Rows on the boundary itself are in, whichever way rounding falls."""
    return -BOUNDARY_WIDTH * abs(b)


def model_from(problem: Problem, point: Point) -> Model | None:
    """The model of a point in floats, if it has one."""
    if point.w is None:
        return None
    if problem.structure is not None and "kernel" in problem.params:
        return _kernel_model(problem, point)
    return LinearModel(point.w, point.b)


def _kernel_model(problem: Problem, point: Point) -> KernelModel:
    shape, X = problem.structure, problem.given_data.X
    if isinstance(shape, KernelRisk):
        kernel, beta = shape.gram.kernel, point.w
        plane = rows_of(problem.data.X).tdot(beta) if kernel.name == "linear" else None
    else:  # a linear kernel was solved as the linear problem that it is
        alpha = np.zeros(problem.data.n) if point.alpha is None else point.alpha
        kernel, beta, plane = (
            Kernel("linear"),
            alpha * (1 if problem.classes is None else problem.data.y),
            point.w,
        )
    beta = problem.to_given_rows(beta)
    support = np.flatnonzero(beta)
    vectors = np.empty((0, X.shape[1])) if kernel.name == "precomputed" else rows_of(X).take(support)
    return KernelModel(
        kernel.name,
        kernel.gamma,
        kernel.degree,
        kernel.coef0,
        support,
        vectors,
        beta[support],
        point.b,
        plane,
    )
