"""The shape that the three kernel problems share. The checker and the solvers read it."""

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
