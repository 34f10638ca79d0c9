"""Ellipsoids along the axes, u = rho ∘ z with ‖z‖₂ ≤ 1. The support function is ‖rho ∘ w‖₂.

A sphere is an ellipsoid with equal axes. (El Ghaoui, "Robust classification")
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.lifting import Cones, Lifting
from robustsep.atoms.rounding import Rounding
from robustsep.atoms.sets.uncertainty import Moves, Uncertainty, as_radii, times, weighted_sum
from robustsep.data.arrays import Array, as_numbers
from robustsep.data.errors import InputError

MAX_STEPS = 200
MIN_SQUARED = 2.0**-511  # the least number whose square does not underflow


@dataclass(frozen=True, eq=False)
class Ellipsoid(Uncertainty):
    rho: Array
    norm = 2

    @property
    def radii(self) -> tuple[Array, ...]:
        return (self.rho,)

    def with_radii(self, change: Callable[[Array], Array]) -> "Ellipsoid":
        return Ellipsoid(change(self.rho))

    @property
    def is_rotation_invariant(self) -> bool:
        return self.rho.shape[1] == 1

    def expression(self, w: Any, y: Array) -> Any:
        if self.rho.shape[1] == 1:
            return self.rho[:, 0] * cp.norm2(w)
        return cp.norm(cp.multiply(self.rho, cp.reshape(w, (1, w.size), order="C")), 2, axis=1)

    def dual(self, alpha: Any, y: Array, p: int) -> tuple[Any, list[Any]]:
        if self.varies_by_cell:
            z = cp.Variable(self.rho.shape, name="z")
            return cp.sum(cp.multiply(self.rho, z), axis=0), [(cp.norm(z, 2, axis=1) <= alpha).set_label("sets")]
        by_row, by_feature = self.factors(len(y), p)
        z = cp.Variable(p, name="z")  # sets of one shape add up to a set of that shape
        return cp.multiply(by_feature, z), [(cp.norm2(z) <= by_row @ alpha).set_label("sets")]

    def support_function(self, w: Array, y: Array) -> Array:
        size = abs(w).max() or 1.0  # w's own squares may overflow or underflow
        return np.broadcast_to(size * np.sqrt(times(self.rho**2, (w / size) ** 2)), y.shape)

    def support_at_most(self, w: Array, y: Array, rounding: Rounding) -> Array:
        size = abs(w).max()
        raised = np.where(w != 0, np.maximum(abs(w), MIN_SQUARED * size), 0.0)  # a huge radius may meet a tiny weight
        return self.support_function(raised, y) + 2.0**-536 * np.sqrt(len(w)) * size  # for squares of tiny radii

    def worst_move(self, w: Array, y: Array) -> Array:
        fall = self.support_function(w, y)
        return -np.outer(y / np.where(fall > 0, fall, np.inf), w) * self.rho**2

    def total_moves(self, alpha: Array, y: Array, aim: Array, w: Array, l2: float, rounding: Rounding) -> Moves:
        # Every row moves to its farthest point along one direction. The best solves need = l2 · direction + move.
        need = abs(aim)
        direction = abs(w) + 1e-14 * abs(w).max() if w.any() else need
        best, least = np.zeros(len(need)), np.inf
        for _ in range(MAX_STEPS):
            move = self._farthest(alpha, y, direction / (direction.max() or 1), rounding)
            unmet = float(np.linalg.norm(np.maximum(need - move, 0)))
            if unmet > least * (1 - 1e-9) and (l2 or unmet < 2 * least):
                break
            if unmet < least:
                best, least = move, unmet
            if not least:
                break
            supplied = l2 * direction + move
            direction = np.where(supplied > 0, direction * need / np.maximum(supplied, 1e-300), need)
        return Moves(-best, best)

    def _farthest(self, alpha: Array, y: Array, direction: Array, rounding: Rounding) -> Array:
        """Return m where each row moves as far along `direction` as it can. Where that would underflow, it stays."""
        length = self.support_at_most(direction, y, rounding)
        shares = alpha / np.where(length > 1e-140, length, np.inf)
        return direction * weighted_sum(np.where(shares > 1e-300, shares, 0.0), self.rho**2)

    def lift(self, lifting: Lifting, size: int, axes: Array, price: float) -> None:
        lifting.cones.append(Cones(np.r_[size, np.flatnonzero(axes)], np.r_[1, axes[axes > 0]], np.zeros(1, int)))

    def scatter(self, basis: Array) -> Array:
        squares = np.broadcast_to(self.rho**2, (len(self.rho), len(basis)))
        return np.einsum("ij,jk,jl->ikl", squares, basis, basis, optimize=True)


def ellipsoid(shape: tuple[int, int], *, rho: Any = None) -> Ellipsoid:
    return Ellipsoid(as_radii(rho, "rho", shape))


def sphere(shape: tuple[int, int], *, rho: Any = None) -> Ellipsoid:
    if rho is not None and as_numbers(rho, "rho").shape not in ((), (1,), (1, 1), (shape[0], 1)):
        raise InputError(
            f"A sphere's rho is a number or has shape ({shape[0]}, 1), not {np.shape(rho)}. "
            "For a radius along each feature, use an ellipsoid."
        )
    return ellipsoid(shape, rho=rho)
