"""Budgeted sets, |uⱼ| ≤ rhoⱼ and Σ |uⱼ| / rhoⱼ ≤ budget: only so many features err at once. (Bertsimas and Sim, 2004)

The support function is the sum of the `budget` largest of rhoⱼ |wⱼ|. A fraction counts a share of the next.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.lifting import Lifting
from robustsep.atoms.rounding import Rounding
from robustsep.atoms.sets.uncertainty import Moves, Uncertainty, as_radii
from robustsep.data.arrays import Array, Matrix
from robustsep.data.errors import InputError, number


@dataclass(frozen=True, eq=False)
class Budgeted(Uncertainty):
    rho: Array
    budget: float

    @property
    def radii(self) -> tuple[Array, ...]:
        return (self.rho,)

    def with_radii(self, change: Callable[[Array], Array]) -> "Budgeted":
        return Budgeted(change(self.rho), self.budget)

    def expression(self, w: Any, y: Array) -> Any:
        # The sum of the largest is the least  budget · level + Σ (effectⱼ − level)₊.  The solver finds the level.
        by_row, axes = np.ones(len(y)), self.rho
        if not self.varies_by_cell:
            by_row, by_feature = self.factors(len(y), w.size)
            axes = by_feature[None]
        level = cp.Variable(len(axes), name="level", nonneg=True)
        of_row, of_feature = _cells(*axes.shape)
        effects = cp.multiply(axes.ravel(), of_feature @ cp.abs(w))
        return cp.multiply(by_row, self.budget * level + of_row.T @ cp.pos(effects - of_row @ level))

    def dual(self, alpha: Any, y: Array, p: int) -> tuple[Any, list[Any]]:
        if self.varies_by_cell:
            z = cp.Variable(self.rho.size, name="z")
            of_row, of_feature = _cells(*self.rho.shape)
            within = [cp.abs(z) <= of_row @ alpha, of_row.T @ cp.abs(z) <= self.budget * alpha]
            return of_feature.T @ cp.multiply(self.rho.ravel(), z), within
        by_row, by_feature = self.factors(len(y), p)
        z = cp.Variable(p, name="z")  # sets of one shape add up to a set of that shape
        total = by_row @ alpha
        return cp.multiply(by_feature, z), [cp.abs(z) <= total, cp.norm1(z) <= self.budget * total]

    def support_function(self, w: Array, y: Array) -> Array:
        if self.rho.shape[1] == 1:
            return np.broadcast_to(self.rho[:, 0] * (self._spending(abs(w)[None]) @ abs(w)), y.shape)
        effects = self.rho * abs(w)
        return np.broadcast_to(np.einsum("ij,ij->i", self._spending(effects), effects), y.shape)

    def worst_move(self, w: Array, y: Array) -> Array:
        effects = abs(w)[None] if self.rho.shape[1] == 1 else self.rho * abs(w)
        return -np.outer(y, np.sign(w)) * self.rho * self._spending(effects)

    def _spending(self, effects: Array) -> Array:
        """Return the share of its radius that each feature moves by, when the budget goes to the largest effects."""
        whole = int(self.budget)
        if whole >= effects.shape[1]:
            return np.ones(effects.shape)
        order = np.argpartition(-effects, whole, axis=1)[:, : whole + 1]
        shares = np.zeros(effects.shape)
        np.put_along_axis(shares, order, np.r_[np.ones(whole), self.budget - whole], axis=1)
        return shares

    def total_moves(self, alpha: Array, y: Array, aim: Array, w: Array, l2: float, rounding: Rounding) -> Moves:
        if self.varies_by_cell:
            move = self._mixed_moves(alpha, abs(aim), abs(w), l2)
        else:
            by_row, by_feature = self.factors(len(y), len(aim))
            move = self._projected(abs(aim), (alpha @ by_row) * by_feature)
        return Moves(-move, move)

    def _projected(self, need: Array, radii: Array) -> Array:
        """Return the point of one set that is nearest to `need`, by bisection on the price of its budget."""
        inverse = 1 / np.where(radii > 1e-150, radii, np.inf)

        def shares_at(price: float) -> Array:
            return np.clip((need - price * inverse) * inverse, 0, 1)

        low, high = 0.0, float((need * radii).max())
        if shares_at(0.0).sum() <= self.budget:
            return radii * shares_at(0.0)
        for _ in range(100):
            middle = (low + high) / 2
            low, high = (middle, high) if shares_at(middle).sum() > self.budget else (low, middle)
        shares = shares_at(low)
        return radii * shares * (self.budget / shares.sum())

    def _mixed_moves(self, alpha: Array, need: Array, guide: Array, l2: float) -> Array:
        """Return the mixture of the rows' worst moves that falls least short of `need`, by Wolfe's method."""
        from scipy.optimize import nnls

        rows = np.flatnonzero(alpha > 0)
        rho = self.rho[rows]
        alpha = alpha[rows]
        size = need.max()
        if not (size and len(rows)):
            return np.zeros(len(need))
        if guide.any() and not l2:  # aim a little beyond, so that the shortfall shows the way
            need = need + 1e-3 * size * guide / guide.max()
        corners = np.zeros((0, len(need)))
        move = np.zeros(len(need))
        direction = guide if guide.any() else need
        for _ in range(100 + 20 * len(need)):
            corner = alpha @ (rho * self._spending(rho * direction))
            if direction @ (corner - move) <= 1e-14 * (direction @ move):
                break
            corners = np.vstack([corners, corner])
            # The least ‖Σ θ (corner − need) − surplus‖ with Σ θ = 1, as least squares with signs.
            differences = np.c_[((corners - need) / size).T, -np.eye(len(need))]
            if not np.isfinite(differences).all():
                break
            is_corner = np.arange(differences.shape[1]) < len(corners)
            mixture = nnls(np.vstack([differences, is_corner]), np.r_[0 * need, 1], maxiter=100 * len(is_corner))[0]
            mixture = mixture[is_corner]
            corners, mixture = corners[mixture > 0], mixture[mixture > 0]
            move = mixture @ corners / mixture.sum()
            direction = np.maximum(need - move, 0)
        return move

    def lift(self, lifting: Lifting, size: int, axes: Array, price: float) -> None:
        features = np.flatnonzero(axes)
        count = len(features)
        level = lifting.add_variables(1, start=0.5 / count)
        above = lifting.add_variables(count, start=0.5 / count)
        share = min(self.budget / count, 1) / 2
        for side in (-1, 1):
            lifting.add_rows([(1.0, above), (1.0, level), (side * axes[features], features)], 0.0, price * share / 2)
        lifting.add_rows([(1.0, above)], 0.0, price * (1 - share))
        lifting.add_rows([(1.0, level)], 0.0, price * (self.budget - share * count))
        lifting.add_row(np.r_[1, -self.budget, -np.ones(count)], np.r_[size, level, above], 0.0, price)
        lifting.start[size] = 1 + self.budget / count


def _cells(n: int, p: int) -> tuple[Matrix, Matrix]:
    """Return the matrices that give each cell its row's value, and its feature's. CVXPY's broadcasting takes n²."""
    return sp.kron(sp.eye_array(n), np.ones((p, 1)), "csr"), sp.kron(np.ones((n, 1)), sp.eye_array(p), "csr")


def budgeted(shape: tuple[int, int], *, rho: Any = None, budget: float | None = None) -> Budgeted:
    if budget is None:
        raise InputError('uncertainty="budget" needs budget, the number of features that may err at once.')
    radii = as_radii(rho, "rho", shape)
    budget = min(number("budget", budget, least=0, finite=False), shape[1])
    return Budgeted(radii, budget) if budget else Budgeted(0 * radii, 1.0)
