"""R(w) = l1 ‖w‖₁ + l2 ½‖w‖₂². The lasso, ridge, the elastic net and no penalty differ by those two numbers.

The conjugate is ‖(|v| − l1)₊‖² / (2 l2). Where l2 = 0 it is the constraint ‖v‖∞ ≤ l1.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.lifting import Lifting
from robustsep.atoms.penalties.penalty import Face, Penalty
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.errors import number

NEGLIGIBLE = 1e-9  # of the largest weight


class OntoBox:
    is_diagonal = True

    def __init__(self, T: Array) -> None:
        self.Z = np.clip(T, -1, 1)
        self.excess = T - self.Z
        self.diagonal = abs(T) <= 1

    def derivative(self, D: Array) -> Array:
        return D * self.diagonal


@dataclass(frozen=True)
class ElasticNet(Penalty):
    norm_weight: float
    l2: float
    is_lasso = is_separable = True

    @property
    def is_rotation_invariant(self) -> bool:  # type: ignore[override]
        return not self.norm_weight

    def expression(self, w: Any) -> Any:
        lasso = self.norm_weight * cp.norm1(cp.vec(w, order="C")) if self.norm_weight else 0
        return lasso + (self.l2 / 2 * cp.sum_squares(w) if self.l2 else 0)

    def dual(self, v: Any) -> tuple[Any, list[Any]]:
        l1 = self.norm_weight
        if self.l2:
            return cp.sum_squares(cp.pos(cp.abs(v) - l1) if l1 else v) / (2 * self.l2), []
        return 0, [(cp.abs(v) <= l1).set_label("ball") if l1 else (v == 0).set_label("stationary")]

    def terms(self, w: Array) -> Array:
        if not self.norm_weight:
            return self.l2 / 2 * w * w
        size = abs(w)
        return (self.norm_weight + self.l2 / 2 * size) * size

    def norm_change(self, before: Array, after: Array) -> float:
        return self.norm_weight and self.norm_weight * (abs(after) - abs(before)).sum()

    def dual_norm(self, v: Array) -> float:
        return float(abs(v).max())

    def conjugate_terms(self, v: Array) -> Array:
        if not self.l2:
            return np.zeros(1)
        excess = np.maximum(abs(v) - self.norm_weight, 0) if self.norm_weight else v
        return excess * excess / (2 * self.l2)

    def prox(self, z: Array, step: Any) -> Array:
        if self.norm_weight:
            z = z - np.clip(z, -step * self.norm_weight, step * self.norm_weight)
        return z / (1 + step * self.l2) if self.l2 else z

    def nearest_subgradient(self, v: Array, w: Array) -> Array:
        l1 = self.norm_weight
        if not l1:
            return self.l2 * w
        is_zero = abs(w) <= NEGLIGIBLE * abs(w).max()
        return np.where(is_zero, np.clip(v, -l1, l1), self.l2 * w + l1 * np.sign(w))

    def onto_dual_ball(self, T: Array) -> OntoBox:
        return OntoBox(T)

    def without_negligible(self, w: Array, sizes: Array, least: float) -> Array:
        return np.where(abs(w) * sizes > least, w, 0.0) if self.norm_weight else w

    def face(self, w: Array) -> Face:
        if not self.norm_weight:
            return Face(np.full(len(w), -np.inf), np.full(len(w), np.inf), np.zeros(len(w)))
        return Face(np.where(w < 0, -np.inf, 0.0), np.where(w > 0, np.inf, 0.0), self.norm_weight * np.sign(w))

    def kinked_features(self, p: int) -> Array:
        return np.full(p, self.norm_weight > 0)

    def lift(self, lifting: Lifting) -> None:
        if self.norm_weight:
            lifting.cost[lifting.magnitude] += self.norm_weight
            lifting.prices += self.norm_weight


L1 = ElasticNet(1.0, 0.0)
L2 = ElasticNet(0.0, 1.0)
NO_PENALTY = ElasticNet(0.0, 0.0)


def elastic_net(data: Dataset, *, l1_ratio: float = 0.5) -> ElasticNet:
    ratio = number("l1_ratio", l1_ratio, least=0, most=1)
    return ElasticNet(ratio, 1 - ratio)
