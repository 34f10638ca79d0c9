"""The losses and the penalty that only many classes need, and the structure that they make up.

A row's loss depends on its leads fₖ − f_y, by which each class outscores its own. Both losses are
    max over p in the simplex of  Σ pₖ leadₖ + reward(p),
where the reward is 1 − p_y for Crammer-Singer and the entropy of p for the multinomial loss.
A row of cost C c has the multipliers α = C c (e_y − p).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.modelling.building import cp
from robustsep.modelling.penalties import Penalty


@dataclass(frozen=True)
class ClassLoss:
    """`highest` and `reward` give one CVXPY value for each row. `own` has a 1 at each row's class."""

    name: str
    is_smooth: bool
    highest: Callable[[Any, Array], Any]  # the loss plus f_y
    reward: Callable[[Any, Array], Any]

    def value(self, leads: Array, y: Array) -> Array:
        """Each row's loss. Nothing cancels, so a tiny loss keeps its digits."""
        rivals = leads.copy(order="K")
        rivals[np.arange(len(y)), y] = -np.inf
        top = rivals.max(axis=1)
        if not self.is_smooth:
            return np.maximum(1 + top, 0)
        top = np.maximum(top, 0)
        rivals -= top[:, None]
        return top + np.log1p(np.expm1(-top) + np.exp(rivals, out=rivals).sum(axis=1))


CLASS_LOSSES = {
    loss.name: loss
    for loss in (
        ClassLoss(
            "crammer_singer",
            is_smooth=False,
            highest=lambda f, own: cp.max(1 - own + f, axis=1),
            reward=lambda p, own: cp.sum(cp.multiply(1 - own, p), axis=1),
        ),
        ClassLoss(
            "multinomial",
            is_smooth=True,
            highest=lambda f, own: cp.log_sum_exp(f, axis=1),
            reward=lambda p, own: cp.sum(cp.entr(p), axis=1),
        ),
    )
}


class Nuclear(Penalty):
    """‖W‖*, the lasso on the singular values of W. Its conjugate is the constraint ‖V‖₂ ≤ 1."""

    def terms(self, w: Array) -> Array:
        return super().terms(np.linalg.svd(w, compute_uv=False) if np.isfinite(w).all() else w)

    def expression(self, w: Any) -> Any:
        return self.l1 * cp.normNuc(w)

    def dual(self, v: Any) -> tuple[Any, list[Any]]:
        return 0, [(cp.sigma_max(v) <= self.l1).set_label("ball")]


NUCLEAR = Nuclear(1.0, 0.0)


@dataclass(frozen=True)
class ClassRisk:
    """min R(W) + C Σ cᵢ loss(W xᵢ + b), where W has a row for each of `classes`."""

    loss: ClassLoss
    penalty: Penalty
    C: float
    intercept: bool
    classes: int
