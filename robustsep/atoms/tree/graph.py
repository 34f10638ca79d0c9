"""The language in which a rule states its epigraph for a solver: linear forms, and the cones that they lie in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from robustsep.data.arrays import Array


@dataclass(frozen=True, eq=False)
class Linear:
    """An array of forms Σₖ factors[..., k] · quantity[places[..., k]]. Quantity 0 is the number 1."""

    factors: Array
    places: Array
    __array_ufunc__ = None

    @classmethod
    def of(cls, places: Array) -> "Linear":
        return cls(np.ones((*places.shape, 1)), places[..., None])

    @classmethod
    def joined(cls, parts: Sequence["Linear"], axis: int = 1) -> "Linear":
        length = max(part.factors.shape[-1] for part in parts)

        def padded(array: Array) -> Array:
            return np.concatenate([array, np.zeros((*array.shape[:-1], length - array.shape[-1]), array.dtype)], -1)

        factors = np.concatenate([padded(part.factors) for part in parts], axis)
        return cls(factors, np.concatenate([padded(part.places) for part in parts], axis))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.factors.shape[:-1]

    @property
    def T(self) -> "Linear":
        return Linear(self.factors.swapaxes(0, 1), self.places.swapaxes(0, 1))

    def __getitem__(self, index: Any) -> "Linear":
        return Linear(self.factors[index], self.places[index])

    def reshape(self, *shape: int) -> "Linear":
        length = self.factors.shape[-1]
        return Linear(self.factors.reshape(*shape, length), self.places.reshape(*shape, length))

    def sum(self) -> "Linear":
        """Return the sum of each row, as a column."""
        return Linear(self.factors.reshape(self.shape[0], 1, -1), self.places.reshape(self.shape[0], 1, -1))

    def constant(self, value: Any) -> "Linear":
        """Return numbers in this shape."""
        return Linear.of(np.zeros(self.shape, int)) * value

    def __mul__(self, factor: Any) -> "Linear":
        factors = self.factors * np.asarray(factor)[..., None]
        return Linear(factors, np.broadcast_to(self.places, factors.shape))

    def __neg__(self) -> "Linear":
        return Linear(-self.factors, self.places)

    def __add__(self, other: Any) -> "Linear":
        other = other if isinstance(other, Linear) else self.constant(other)
        if other.shape != self.shape:
            ones = np.ones(np.broadcast_shapes(self.shape, other.shape))
            return self * ones + other * ones
        return Linear(
            np.concatenate([self.factors, other.factors], -1), np.concatenate([self.places, other.places], -1)
        )

    def __sub__(self, other: Any) -> "Linear":
        return self + -other


class Graph(Protocol):
    def variables(self, *shape: int) -> Linear:
        """Return new variables."""

    def zero(self, forms: Linear) -> None: ...

    def nonnegative(self, forms: Linear) -> None: ...

    def rotated(self, t: Linear, y: Linear, x: Linear) -> None:
        """‖x‖₂² ≤ t y in each row, with t and y non-negative."""

    def squares(self, t: Linear, x: Linear) -> None:
        """‖x‖₂² ≤ t in each row. Where only the objective holds t, this stays a quadratic."""

    def exponential(self, x: Linear, y: Linear, t: Linear) -> None:
        """y exp(x / y) ≤ t, entry by entry."""

    def semidefinite(self, matrix: Linear) -> None:
        """A symmetric matrix is positive semidefinite."""
