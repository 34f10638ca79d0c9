"""Boxes, −below ≤ u ≤ above. The support function is a weighted 1-norm of w. (El Ghaoui, "Separating boxes")"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.lifting import Lifting
from robustsep.atoms.rounding import Rounding
from robustsep.atoms.sets.uncertainty import Moves, Uncertainty, as_radii, times, weighted_sum
from robustsep.data.arrays import Array
from robustsep.data.errors import InputError


@dataclass(frozen=True, eq=False)
class Box(Uncertainty):
    below: Array
    above: Array
    norm = 1

    @property
    def radii(self) -> tuple[Array, ...]:
        return (self.below,) if self.below is self.above else (self.below, self.above)

    def with_radii(self, change: Callable[[Array], Array]) -> "Box":
        radii = [change(rho) for rho in self.radii]
        return Box(radii[0], radii[-1])

    def expression(self, w: Any, y: Array) -> Any:
        spread = times(self.half_widths, cp.abs(w))
        return spread if self.centres is None else spread - cp.multiply(y, times(self.centres, w))

    def dual(self, alpha: Any, y: Array, p: int) -> tuple[Any, list[Any]]:
        move = cp.Variable(p, name="move")
        within = (cp.abs(move) <= weighted_sum(alpha, self.half_widths)).set_label("sets")
        return move if self.centres is None else move + weighted_sum(cp.multiply(y, alpha), self.centres), [within]

    def support_function(self, w: Array, y: Array) -> Array:
        if self.below is self.above:
            return np.broadcast_to(times(self.below, abs(w)), y.shape)
        up = np.maximum(w, 0)
        down = np.maximum(-w, 0)
        of_positives = times(self.below, up) + times(self.above, down)
        of_negatives = times(self.above, up) + times(self.below, down)
        return np.where(y > 0, of_positives, of_negatives)

    def worst_move(self, w: Array, y: Array) -> Array:
        side = np.sign(np.outer(y, w))
        return -side * np.where(side > 0, self.below, self.above)

    def total_moves(self, alpha: Array, y: Array, aim: Array, w: Array, l2: float, rounding: Rounding) -> Moves:
        # Boxes add up to a box, so there is nothing to choose.
        if self.below is self.above:
            half_width = weighted_sum(alpha, self.below) + np.zeros(len(aim))
            return Moves(-half_width, half_width)
        plus = alpha * (y > 0)
        minus = alpha * (y < 0)
        down = weighted_sum(plus, self.below) + weighted_sum(minus, self.above)
        up = weighted_sum(plus, self.above) + weighted_sum(minus, self.below)
        return Moves(np.zeros(len(aim)) - down, np.zeros(len(aim)) + up)

    def kinked_features(self, p: int) -> Array:
        return self.uncertain_features(p)

    def lift(self, lifting: Lifting, size: int, axes: Array, price: float) -> None:
        features = np.flatnonzero(axes)
        magnitudes = lifting.magnitude[features]
        lifting.add_row(np.r_[-axes[features], 1], np.r_[magnitudes, size], 0.0, price)
        lifting.start[size] = 2 * axes[features] @ lifting.start[magnitudes]


def box(shape: tuple[int, int], *, rho: Any = None, rho_below: Any = None, rho_above: Any = None) -> Box:
    if rho_below is None and rho_above is None:
        radii = as_radii(rho, "rho", shape)
        return Box(radii, radii)
    if rho is not None or rho_below is None or rho_above is None:
        raise InputError("rho_below and rho_above go together, in place of rho, and only with a box.")
    return Box(as_radii(rho_below, "rho_below", shape), as_radii(rho_above, "rho_above", shape))
