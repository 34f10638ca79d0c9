"""What every penalty provides.

A penalty is R(w) = norm_weight · N(w) + l2 · ½‖w‖₂² for some norm N, perhaps within bounds. In the dual it meets
v = Σ αᵢsᵢxᵢ. With many classes w and v are matrices, with a column for each feature.

The checker allows for a few dozen roundings in each of `terms`, `conjugate_terms` and `dual_norm`, so nothing in them
may cancel. The last two must not fall as any |vⱼ| grows; an atom for which that fails overrides `dual_norm_at_most`.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol

import numpy as np

from robustsep.atoms.lifting import Lifting
from robustsep.atoms.rounding import Rounding
from robustsep.data.arrays import Array

BYTES_PER_FEATURE = 200  # that a solve takes under a penalty that has something to say of each, empty or not


class Face(NamedTuple):
    """The box around w in which the norm term is smooth, and its derivatives. A weight at a kink has no room."""

    low: Array
    high: Array
    gradient: Array
    hessian: Any = None  # a function of some features that returns their block, or None where it is 0

    @property
    def is_free(self) -> Array:
        return self.low < self.high


class Projection(Protocol):
    """The point Z of the dual norm's unit ball that is nearest to T, what was cut off, and the derivative of Z."""

    Z: Array
    excess: Array
    diagonal: Array  # of the derivative, or near it
    is_diagonal: bool

    def derivative(self, D: Array) -> Array: ...


class Penalty(ABC):
    norm_weight: float
    l2: float
    is_lasso = False  # whether N is the 1-norm and there are no bounds, as compiled loops need
    is_separable = False  # whether it is a sum over the weights
    is_bounded = False
    is_rotation_invariant = False

    @property
    def is_zero(self) -> bool:
        """Whether its value is 0 wherever it is finite."""
        return not (self.norm_weight or self.l2)

    @property
    def is_absent(self) -> bool:
        return self.is_zero and not self.is_bounded

    @property
    def is_smooth(self) -> bool:
        return not (self.norm_weight or self.is_bounded)

    @abstractmethod
    def expression(self, w: Any) -> Any:
        """Return R(w), in CVXPY."""

    def constraints(self, w: Any) -> list[Any]:
        """Return the limits on w, in CVXPY."""
        return []

    @abstractmethod
    def dual(self, v: Any) -> tuple[Any, list[Any]]:
        """Return R*(v) and its constraints, in CVXPY."""

    @abstractmethod
    def terms(self, w: Array) -> Array:
        """Return terms of one sign that add up to R(w)."""

    def value(self, w: Array) -> Any:
        return self.terms(w).sum()

    def norm_change(self, before: Array, after: Array) -> float:
        """Return how much the norm term grows, added up term by term so that a small change keeps its digits."""
        return (self.terms(after) - self.terms(before)).sum()

    def value_at_most(self, w: Array, rounding: Rounding) -> float:
        """Return R(w), to within the checker's allowance for a sum."""
        return rounding.total(self.terms(w))

    @abstractmethod
    def dual_norm(self, v: Array) -> float:
        """Return N*(v). With no L2 term, v is repaired into the domain of R* by scaling this down to `norm_weight`."""

    def dual_norm_at_most(self, v: Array, error: Any, rounding: Rounding) -> float:
        """Return the greatest N* within `error` of v."""
        return self.dual_norm(abs(v) + error)

    def conjugate_terms(self, v: Array) -> Array:
        """Return terms of one sign that add up to R*(v), within its domain."""
        return np.zeros(1)

    @abstractmethod
    def prox(self, z: Array, step: Any) -> Array:
        """Return the w that minimises  R(w) + Σ (wⱼ − zⱼ)² / (2 stepⱼ),  for steps from `common_steps`."""

    def common_steps(self, steps: Array) -> Array:
        """Shorten each feature's step to one that it can share with the features that N ties it to."""
        return steps

    @abstractmethod
    def nearest_subgradient(self, v: Array, w: Array) -> Array:
        """Return the subgradient of R at w that is nearest to v."""

    @abstractmethod
    def onto_dual_ball(self, T: Array) -> Projection: ...

    @abstractmethod
    def without_negligible(self, w: Array, sizes: Array, least: float) -> Array:
        """Set to 0 each part of w that moves the scores by at most `least`. `sizes` are typical feature values."""

    def face(self, w: Array) -> Face:
        raise NotImplementedError

    def lift(self, lifting: Lifting) -> None:
        """State the norm term and any bounds as rows and cones."""
        raise NotImplementedError

    def kinked_features(self, p: int) -> Array:
        """Say for which features `lift` needs a variable for |wⱼ|."""
        return np.zeros(p, bool)

    def of_columns(self, columns: Array) -> "Penalty":
        """Return the penalty on these features alone."""
        return self

    def within_bounds(self, w: Array) -> Array:
        return w

    def limits(self, p: int) -> tuple[Array, Array]:
        """Return the least and the greatest value of each weight."""
        return self.within_bounds(np.full(p, -np.inf)), self.within_bounds(np.full(p, np.inf))

    def absorb(self, low: Array, high: Array, w: Array, spare: float) -> tuple[Array, Array, Array]:
        """Let the bounds' multipliers take their share of low ≤ v ≤ high. Return what is left, and what that costs."""
        return low, high, np.zeros(1)

    def held_by_bounds(self, v: Array, error: Array, w: Array, spare: float) -> Array:
        """Say for which features `absorb` is sure to take all of v, even if v moves a little."""
        return np.zeros(len(v), bool)
