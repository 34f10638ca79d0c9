"""A loss as Newton's method sees it: a slope and a curvature for each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.modelling.losses import Logistic, Loss


@dataclass(frozen=True, eq=False)
class Smoothed:
    """max over a of  a r − conjugate(a) − (a − centre)² / (2 stiffness), times each row's cost.

    A loss with a kink is smoothed by that last term; moving the centre to the slope, again and again, is the
    augmented Lagrangian method. A smooth loss has infinite stiffness and is left as it is.
    """

    loss: Loss
    cost: Array
    stiffness: float = np.inf
    shift: Any = 0.0  # centre / stiffness

    def derivatives(self, r: Array) -> tuple[Array, Array]:
        """α and its derivative with respect to r."""
        loss = self.loss
        if isinstance(loss, Logistic):
            a = loss.slope(r)
            alpha = self.cost * a
            return alpha, alpha * (1 - a)
        gain = 1 / (loss.q + 1 / self.stiffness)
        z = r + self.shift
        if loss.eps:
            z -= np.clip(z, -loss.eps, loss.eps)
        z *= gain
        is_curved = (z > loss.lo) & (z < loss.hi)
        if loss.eps:
            is_curved &= z != 0
        return np.clip(z, loss.lo, loss.hi, out=z) * self.cost, is_curved * gain * self.cost

    def centred_at(self, alpha: Array, stiffness: float) -> "Smoothed":
        return Smoothed(self.loss, self.cost, stiffness, alpha / (stiffness * self.cost))

    def distance_from_centre(self, alpha: Array) -> float:
        """Twice the proximal term."""
        move = alpha / (self.stiffness * self.cost) - self.shift
        return self.stiffness * float((move * move) @ self.cost)
