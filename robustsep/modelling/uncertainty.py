"""Uncertainty sets: row i may lie anywhere in xᵢ + Uᵢ. A sphere is an ellipsoid with equal axes.

Radii are 2-D arrays that broadcast against X, and are never expanded to its shape.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.data.arrays import Array, as_numbers
from robustsep.data.errors import InputError, unknown
from robustsep.modelling.building import cp


@dataclass(frozen=True, eq=False)
class Box:
    """−below ≤ u ≤ above, cell by cell. Its worst case is a weighted 1-norm of w."""

    below: Array
    above: Array

    @property
    def radii(self) -> tuple[Array, ...]:
        return (self.below,) if self.below is self.above else (self.below, self.above)

    def reach(self, w: Array, y: Array) -> Array:
        """The most that each row's margin can fall: max over u of −y wᵀu."""
        if self.below is self.above:
            return np.broadcast_to(_times(self.below, abs(w)), y.shape)
        up, down = np.maximum(w, 0), np.maximum(-w, 0)
        positives = _times(self.below, up) + _times(self.above, down)
        return np.where(y > 0, positives, _times(self.above, up) + _times(self.below, down))

    def worst_move(self, w: Array, y: Array) -> Array:
        """The u that attains `reach`, for each row."""
        side = np.sign(np.outer(y, w))
        return -side * np.where(side > 0, self.below, self.above)

    def allowance(self, alpha: Array, y: Array, v: Array, direction: Array) -> Array:
        """How far moving the rows can bring each entry of v = Σ αᵢyᵢxᵢ towards 0."""
        plus, minus = alpha * (y > 0), alpha * (y < 0)
        down = _weighted_sum(plus, self.below) + _weighted_sum(minus, self.above)
        return np.where(v > 0, down, _weighted_sum(plus, self.above) + _weighted_sum(minus, self.below))

    def expression(self, w: Any, y: Array) -> Any:
        """`reach`, in CVXPY."""
        spread = _times((self.above + self.below) / 2, cp.abs(w))
        if self.below is self.above:
            return spread
        return spread - cp.multiply(y, _times((self.above - self.below) / 2, w))

    def dual(self, alpha: Any, y: Array, p: int) -> tuple[Any, list[Any]]:
        """The values that Σ αᵢyᵢuᵢ can take, in CVXPY."""
        move = cp.Variable(p, name="move")
        centre = _weighted_sum(cp.multiply(y, alpha), (self.above - self.below) / 2)
        spread = _weighted_sum(alpha, (self.above + self.below) / 2)
        return centre + move, [(cp.abs(move) <= spread).set_label("sets")]


@dataclass(frozen=True, eq=False)
class Ellipsoid:
    """u = rho ∘ z with ‖z‖₂ ≤ 1. Its worst case is ‖rho ∘ w‖₂."""

    rho: Array

    @property
    def radii(self) -> tuple[Array, ...]:
        return (self.rho,)

    def reach(self, w: Array, y: Array) -> Array:
        size = abs(w).max() or 1.0  # w's own squares may overflow or underflow
        return np.broadcast_to(size * np.sqrt(_times(self.rho**2, (w / size) ** 2)), y.shape)

    def worst_move(self, w: Array, y: Array) -> Array:
        reach = self.reach(w, y)
        return -np.outer(y / np.where(reach > 0, reach, np.inf), w) * self.rho**2

    def allowance(self, alpha: Array, y: Array, v: Array, direction: Array) -> Array:
        """As for a box, when every row moves to the point of its set that lies farthest along `direction`."""
        reach = self.reach(direction, y)
        return abs(direction) * _weighted_sum(alpha / np.where(reach > 1e-140, reach, np.inf), self.rho**2)

    def expression(self, w: Any, y: Array) -> Any:
        if self.rho.shape[1] == 1:
            return self.rho[:, 0] * cp.norm2(w)
        return cp.norm(cp.multiply(self.rho, cp.reshape(w, (1, w.size), order="C")), 2, axis=1)

    def dual(self, alpha: Any, y: Array, p: int) -> tuple[Any, list[Any]]:
        if 1 not in self.rho.shape:
            z = cp.Variable(self.rho.shape, name="z")
            return cp.sum(cp.multiply(self.rho, z), axis=0), [(cp.norm(z, 2, axis=1) <= alpha).set_label("sets")]
        z = cp.Variable(p, name="z")  # sets of one shape add up to a set of that shape
        if self.rho.shape[1] == 1:
            return z, [(cp.norm2(z) <= _weighted_sum(alpha, self.rho)).set_label("sets")]
        return cp.multiply(self.rho[0], z), [(cp.norm2(z) <= cp.sum(alpha)).set_label("sets")]


Uncertainty = Box | Ellipsoid


def with_radii(sets: Uncertainty, change: Any) -> Uncertainty:
    """Sets of the same kind, with the function `change` applied to their radii."""
    radii = [change(rho) for rho in sets.radii]
    return Box(radii[0], radii[-1]) if isinstance(sets, Box) else Ellipsoid(radii[0])


def of_rows(sets: Uncertainty, rows: Array) -> Uncertainty:
    """The sets around these rows."""
    return with_radii(sets, lambda rho: rho[rows] if len(rho) > 1 else rho)


def uncertainty_named(
    name: str, shape: tuple[int, int], rho: Any = None, rho_below: Any = None, rho_above: Any = None
) -> Uncertainty:
    """The sets around the rows of a matrix of this shape."""
    if name not in ("box", "sphere", "ellipsoid"):
        raise unknown("uncertainty", name, ["box", "sphere", "ellipsoid"])
    if rho_below is not None or rho_above is not None:
        if name != "box" or rho is not None or rho_below is None or rho_above is None:
            raise InputError("rho_below and rho_above go together, in place of rho, and only with a box.")
        return Box(_radii(rho_below, "rho_below", shape), _radii(rho_above, "rho_above", shape))
    if rho is None:
        raise InputError("rho, the size of the error bars, is needed.")
    rho = as_numbers(rho, "rho")
    if name == "sphere" and np.shape(rho) not in ((), (1,), (1, 1), (shape[0], 1)):
        raise InputError(
            f"A sphere's rho is a number or has shape ({shape[0]}, 1), not {np.shape(rho)}. "
            "For a radius along each feature, use an ellipsoid."
        )
    radii = _radii(rho, "rho", shape)
    return Box(radii, radii) if name == "box" else Ellipsoid(radii)


def _radii(rho: Any, name: str, shape: tuple[int, int]) -> Array:
    radii = np.atleast_2d(as_numbers(rho, name))
    n, p = shape
    if radii.shape not in ((1, 1), (1, p), (n, 1), (n, p)):
        raise InputError(
            f"{name} has shape {np.shape(rho)}. Give a number, or one for each feature ({p},), "
            f"row ({n}, 1) or cell ({n}, {p})."
        )
    if radii.min() < 0:
        row, column = np.argwhere(radii < 0)[0]
        where = f" in row {row}" * (len(radii) > 1) + f" in column {column}" * (radii.shape[1] > 1)
        raise InputError(f"{name} is negative ({radii[row, column]:g}){where}; an error bar is a length.")
    return radii


def _times(rho: Array, v: Any) -> Any:
    """rho @ v, where a single column stands for every column. For NumPy and CVXPY alike."""
    return rho[:, 0] * v.sum() if rho.shape[1] == 1 else rho @ v


def _weighted_sum(alpha: Any, rho: Array) -> Any:
    """αᵀ rho, where a single row stands for every row."""
    return _times(rho.T, alpha)
