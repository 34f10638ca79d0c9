"""A loss as Newton's method sees it: a slope and a curvature for each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.atoms.losses.loss import Loss
from robustsep.data.arrays import Array


@dataclass(frozen=True, eq=False)
class Smoothed:
    """max over a of  a r − conjugate(a) − (a − centre)² / (2 step), times each row's cost.

    A loss with a kink is smoothed by that last term; moving the centre to the slope, again and again, is the
    augmented Lagrangian method. A smooth loss has infinite step and is left as it is.
    """

    loss: Loss
    cost: Array
    step: float = np.inf
    shift: Any = 0.0  # centre / step

    def derivatives(self, r: Array) -> tuple[Array, Array]:
        """α and its derivative with respect to r."""
        slope, curvature = self.loss.derivatives(r if self.step == np.inf else r + self.shift, self.step)
        slope *= self.cost
        curvature *= self.cost
        return slope, curvature

    def centred_at(self, alpha: Array, step: float) -> "Smoothed":
        return Smoothed(self.loss, self.cost, step, alpha / (step * self.cost))

    def distance_from_centre(self, alpha: Array) -> float:
        """Twice the proximal term."""
        move = alpha / (self.step * self.cost) - self.shift
        return self.step * float((move * move) @ self.cost)
