"""The shapes of the kernel problems. The checker and the solvers read them."""

import math
from dataclasses import dataclass

import numpy as np

from robustsep.atoms.losses.loss import Loss
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.modelling.kernels import Gram


@dataclass(frozen=True, eq=False)
class KernelRisk:
    """min ½‖w‖² + mass · b + C Σ cᵢ loss(rᵢ),   rᵢ = tᵢ − sᵢ(wᵀφ(xᵢ) + b).

    The optimal w is Σ βᵢφ(xᵢ) with βᵢ = αᵢsᵢ, so a point holds β in place of w. A free b demands Σ βᵢ = mass,
    which is 1 for one class and otherwise 0. An infinite C allows no loss at all.
    """

    gram: Gram
    loss: Loss
    C: float
    intercept: bool
    mass: int = 0

    @property
    def is_hard(self) -> bool:
        return math.inf == self.C

    @property
    def is_balanced(self) -> bool:
        """Whether Σ βᵢ = 0."""
        return self.intercept and not self.mass

    def sign_and_target(self, data: Dataset) -> tuple[Array, Array]:
        return (np.ones(data.n), np.zeros(data.n)) if self.mass else self.loss.sign_and_target(data.y)

    def limits(self, data: Dataset) -> tuple[Array, Array]:
        """The least and the greatest α."""
        cost = self.C * data.sample_weight
        return -cost if self.loss.is_regression else np.zeros(data.n), cost


@dataclass(frozen=True, eq=False)
class FreeMargin(KernelRisk):
    """The ν-SVM: minus half the squared distance between hulls whose weights are at most C cᵢ.

    A point is scaled to margins of 1, so its α is a multiple of the hull weights.
    """


@dataclass(frozen=True, eq=False)
class FreeTube(KernelRisk):
    """ν regression: the loss's tube has any half-width ε ≥ 0, which costs `budget` · ε."""

    nu: float = 0.5

    def budget(self, data: Dataset) -> float:
        """Return the limit on ‖α‖₁, which is Cν Σ cᵢ."""
        return self.C * (self.nu * math.fsum(data.sample_weight))

    def best_width(self, data: Dataset, r: Array) -> float:
        return tube_width(r, data.sample_weight, self.nu)


@dataclass(frozen=True, eq=False)
class HardTube(KernelRisk):
    """Regression with an infinite C: every row must lie within the loss's tube."""


def tube_width(r: Array, weights: Array, nu: float) -> float:
    """Return the half-width that leaves a share nu of the residuals r outside."""
    return abs(level_holding(-abs(r), weights, nu * weights.sum()))


def level_holding(values: Array, weights: Array, mass: float) -> float:
    """Return the level below which the values weigh `mass`. Where a range of levels does so, its middle."""
    order = values.argsort()
    below = weights[order].cumsum()[:-1]
    first, last = below.searchsorted([mass * (1 - 1e-12), mass * (1 + 1e-12)])
    return float(values[order[first]] + values[order[last]]) / 2
