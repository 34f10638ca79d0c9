"""The shapes that linear problems take. A formulation declares one; the checker and the solvers read it."""

import math
from dataclasses import dataclass

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.errors import number
from robustsep.modelling.losses import Loss
from robustsep.modelling.penalties import Penalty
from robustsep.modelling.uncertainty import Uncertainty


@dataclass(frozen=True)
class Risk:
    """min R(w) + C Σ cᵢ loss(rᵢ), where rᵢ is row i's residual at the worst point of its uncertainty set."""

    loss: Loss
    penalty: Penalty
    C: float
    intercept: bool
    uncertainty: Uncertainty | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "C", number("C", self.C, above=0))


@dataclass(frozen=True)
class Margin:
    """min R(w) s.t. yᵢ f(xᵢ) ≥ 1, where R is 0 (power 0), ‖w‖ (power 1) or ½‖w‖² (power 2)."""

    norm: float
    power: int
    intercept: bool


@dataclass(frozen=True)
class Hull:
    """min ‖x₊ − x₋‖ over the classes' hulls, with each hull weight at most mu cᵢ (mu may be infinite)."""

    norm: float
    mu: float
    intercept: bool


def caps_at_most(mu: float, c: Array) -> Array:
    """mu cᵢ, rounded down. A product with a power of two is exact."""
    if mu == math.inf or math.frexp(mu)[0] == 0.5:
        return mu * c
    return np.where(np.frexp(c)[0] == 0.5, mu * c, np.nextafter(mu * c, 0))
