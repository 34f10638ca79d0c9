"""What every loss of one score provides.

A loss is a function of the residual r = t − s f: 1 − y f for the hinges, −y f for the logistic loss, and y − f in
regression. It is the upper envelope  max over lo ≤ a ≤ hi of  a r − conjugate(a).  A row of cost C c has α = C c a.

The checker allows for a few dozen roundings in `value` and `conjugate`, so nothing in them may cancel.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from robustsep.data.arrays import Array


class Pieces(NamedTuple):
    """The conjugate as numbers, for compiled loops and the interior point: on [lo, hi] it is eps |a| + q a²/2, or if
    `is_entropic` the negative entropy."""

    lo: float
    hi: float
    eps: float = 0.0
    q: float = 0.0
    is_entropic: bool = False


class Loss(ABC):
    name: ClassVar[str]
    is_regression: ClassVar[bool] = False
    margin: ClassVar[float] = 1.0  # the target t, in classification
    is_log_lipschitz: ClassVar[bool] = False  # whether the slope is nowhere greater than the value

    @property
    @abstractmethod
    def pieces(self) -> Pieces: ...

    @property
    @abstractmethod
    def is_smooth(self) -> bool: ...

    @property
    def is_quadratic(self) -> bool:
        """Whether its curvature is the same everywhere."""
        lo, hi, eps, q, _ = self.pieces
        return q > 0 and not eps and lo == -np.inf and hi == np.inf

    @property
    def has_margin(self) -> bool:
        """Whether it is a classification loss that is 0 beyond the margin, so that stretching a plane lowers it."""
        return not self.is_regression and self.has_flat_piece

    @property
    @abstractmethod
    def has_flat_piece(self) -> bool:
        """Whether it is 0 on an interval, where rows have no multiplier."""

    def sign_and_target(self, y: Array) -> tuple[Array, Array]:
        """Return s and t such that the residual is t − s f."""
        if self.is_regression:
            return np.ones(len(y)), y
        return y, np.full(len(y), self.margin)

    def limits(self, cost: Array) -> tuple[Array, Array]:
        """Return the least and the greatest α. Clipping to them is the repair into the conjugate's domain."""
        return self.pieces.lo * cost, self.pieces.hi * cost

    @abstractmethod
    def expression(self, r: Any) -> Any:
        """Return the loss of each row, in CVXPY."""

    @abstractmethod
    def dual(self, alpha: Any, cost: Array) -> tuple[Any, list[Any]]:
        """Return Σ costᵢ conjugate(αᵢ / costᵢ) and the limits on α, in CVXPY."""

    @abstractmethod
    def value(self, r: Array) -> Array: ...

    @abstractmethod
    def is_zero_at(self, r: Array) -> Array:
        """Say where the value is exactly 0, and not merely too small for a float."""

    @abstractmethod
    def conjugate(self, a: Array) -> Array: ...

    @abstractmethod
    def conjugate_rise(self, alpha: Array, spread: Array, cost: Array) -> float:
        """Return the most that Σ costᵢ conjugate(αᵢ / costᵢ) can rise when each αᵢ moves by `spread`."""

    @abstractmethod
    def conjugate_prox(self, z: Array, step: Any, guess: Array | None = None) -> Array:
        """Return the a that minimises  step · conjugate(a) + (a − z)² / 2."""

    @abstractmethod
    def derivatives(self, r: Array, step: float = np.inf) -> tuple[Array, Array]:
        """Return the slope and the curvature. A finite `step` rounds off any kink, by Moreau's envelope."""

    @abstractmethod
    def best_constant(self, positives: float, negatives: float) -> float:
        """Return the best score for all rows alike, given the total cost of each class."""

    def prox(self, r: Array, step: Any) -> Array:
        """Return the u that minimises  step · value(u) + (u − r)² / 2,  by Moreau's identity."""
        return r - step * self.conjugate_prox(r / step, 1 / step)
