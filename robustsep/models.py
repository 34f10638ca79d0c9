"""The fitted function that a solution predicts with."""

from dataclasses import dataclass
from typing import Any, Protocol

from formulations.arrays import Array, Matrix
from formulations.record import Problem
from robustsep.certificates.point import Point
from robustsep.passes.rows import rows_of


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
class LinearModel:
    """f(x) = wᵀx + b. With many classes, w has a row and b an entry for each."""

    w: Array
    b: Any

    @property
    def n_features(self) -> int:
        return self.w.shape[-1]

    def scores(self, X: Matrix) -> Array:
        return rows_of(X).dot(self.w.T) + self.b


def model_from(problem: Problem, point: Point) -> Model | None:
    """The model of a point in floats, if it has one."""
    if point.w is None:
        return None
    return LinearModel(point.w, point.b)
