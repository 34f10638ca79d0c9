"""Functions whose epigraph is a second-order cone."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.tree.errors import require
from robustsep.atoms.tree.graph import Graph, Linear
from robustsep.atoms.tree.piecewise import into_ball, squares_over
from robustsep.atoms.tree.rule import Matrices, Rule, Wording
from robustsep.data.arrays import Array

if TYPE_CHECKING:
    from robustsep.checker.tree.intervals import Interval


@dataclass(frozen=True)
class Norm(Rule):
    """‖z‖₂, which is its own dual."""

    def value(self, z: Interval, matrices: Matrices) -> Interval:
        return abs(z) if z.shape[1] == 1 else z.square().sum().maximum(0).sqrt()

    def room(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        return weight - self.value(u, matrices)

    def repair(self, weight: Array, u: Array, margin: float) -> Array:
        return into_ball(u, np.linalg.norm(u, axis=1, keepdims=True), weight * (1 - margin))

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        graph.rotated(t, t, z)

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        return 0, [cp.norm(u, 2, axis=1) <= weight[:, 0]]

    def wording(self) -> Wording:
        return Wording(domain=("‖{size}‖₂ ≤ {l}",))


@dataclass(frozen=True)
class QuadOverLin(Rule):
    """‖x‖₂² / y, where y is the row's last entry."""

    has_domain = True

    def value(self, z: Interval, matrices: Matrices) -> Interval:
        x, y = z[:, :-1], z[:, -1:]
        require(y.lo >= 0)
        is_zero = x.is_zero.all(axis=1, keepdims=True)
        return x.square().sum() / y.replaced(is_zero, y.like(1.0))

    def room(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        return -u[:, -1:] - u[:, :-1].square().sum() / (weight * 4)

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        graph.rotated(t, z[:, -1:], z[:, :-1])

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        rows = range(u.shape[0])
        return 0, [squares_over(u[i : i + 1, :-1], weight[i : i + 1]) / 4 + u[i, -1] <= 0 for i in rows]

    def wording(self) -> Wording:
        return Wording(domain=("‖{u0}‖₂²{over} + 4{u1} ≤ 0",))


@dataclass(frozen=True)
class NegativeRoot(Rule):
    """−√z."""

    has_domain = True

    def value(self, z: Interval, matrices: Matrices) -> Interval:
        return -z.sqrt()

    def room(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        return -u

    def conjugate(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        return weight.square() / (u * -4)

    def recession(self, z: Interval, matrices: Matrices) -> Interval:
        require(z.lo >= 0)
        return z * 0

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        root = graph.variables(*z.shape)
        graph.rotated(z, z.constant(1), root)
        graph.nonnegative(t + root)

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        return squares_over(weight, -u) / 4, []

    def wording(self) -> Wording:
        return Wording("Σ {li}²/{minus_i}", ("{minus} ≥ 0",), 0.25)


@dataclass(frozen=True, eq=False)
class QuadraticForm(Rule):
    """xᵀPx, for a P whose least eigenvalue is at least `least` ≥ 0 once rows and columns are divided by `scale`.

    A row holds x and then Px, so that no inverse is needed. With slopes (a, b), and lengths measured by P or its
    inverse, the conjugate is at most (‖a‖ + ‖b‖)² / 4λ. So b carries the slope, and a only what rounding leaves.
    """

    P: Interval
    scale: Array
    least: float

    def value(self, z: Interval, matrices: Matrices) -> Interval:
        size = len(self.scale)
        return (z[:, :size] * z[:, size:]).sum().maximum(0)

    def room(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval | None:
        if self.least:
            return None
        size = len(self.scale)
        a = abs(u[:, :size])
        return u.joined([-a, a * 0 + abs(u).max()], axis=1)

    def conjugate(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        size = len(self.scale)
        a, b = u[:, :size], u[:, size:]
        length = (b * (self.P * b).sum().moved(np.transpose)).sum().maximum(0).sqrt()
        if self.least:
            length = length + ((a / self.scale).square().sum() / self.least).maximum(0).sqrt()
        return length.square() / (weight * 4)

    def recession(self, z: Interval, matrices: Matrices) -> Interval:
        require(z[:, len(self.scale) :].is_zero)
        return z[:, -1:]

    def repair(self, weight: Array, u: Array, margin: float) -> Array:
        a, b = np.split(u, 2, axis=1)
        values, vectors = self._spectrum
        vectors = vectors / self.scale[:, None]
        return np.hstack([np.zeros(a.shape), b + (a @ vectors / values) @ vectors.T])

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        root = self.root
        graph.squares(t, (z[:, : len(self.scale)] * root).sum().T)

    @property
    def root(self) -> Array:
        """A matrix F in floats with FᵀF near P."""
        values, vectors = self._spectrum
        return (vectors * np.sqrt(values)).T * self.scale

    @cached_property
    def _spectrum(self) -> tuple[Array, Array]:
        values, vectors = np.linalg.eigh(self.P.middle / np.outer(self.scale, self.scale))
        is_kept = values > 1e-15 * len(values) * values[-1]
        return values[is_kept], vectors[:, is_kept]

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        raise TypeError("The readable dual writes xᵀPx as the sum of the squares of its root times x.")

    def wording(self) -> Wording:
        return Wording()
