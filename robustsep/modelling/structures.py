"""The shapes that linear problems take. A formulation declares one; the checker and the solvers read it."""

import math
from dataclasses import dataclass

import numpy as np

from robustsep.atoms.losses.class_loss import ClassLoss
from robustsep.atoms.losses.loss import Loss
from robustsep.atoms.penalties.penalty import Penalty
from robustsep.atoms.sets.uncertainty import Uncertainty
from robustsep.data.arrays import Array
from robustsep.data.errors import number

DUAL_NORM = {2: 2, 1: math.inf, math.inf: 1}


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
class ClassRisk:
    """min R(W) + C Σ cᵢ loss(W xᵢ + b), where W has a row for each of `classes`."""

    loss: ClassLoss
    penalty: Penalty
    C: float
    intercept: bool
    classes: int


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


def members(y: Array, intercept: bool) -> Array:
    """Return one row for each hull, with 1 where a point belongs to it."""
    return np.array([y > 0, y < 0] if intercept else [y != 0], dtype=float)


def caps_at_most(mu: float, c: Array) -> Array:
    """mu cᵢ, rounded down. A product with a power of two is exact."""
    if mu == math.inf or math.frexp(mu)[0] == 0.5:
        return mu * c
    return np.where(np.frexp(c)[0] == 0.5, mu * c, np.nextafter(mu * c, 0))
