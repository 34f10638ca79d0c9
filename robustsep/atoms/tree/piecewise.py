"""Piecewise linear and quadratic functions, and the linear constraints."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.losses.hinge import Hinge
from robustsep.atoms.losses.loss import Pieces
from robustsep.atoms.losses.squared import Squared
from robustsep.atoms.tree.errors import require
from robustsep.atoms.tree.graph import Graph, Linear
from robustsep.atoms.tree.rule import Matrices, Rule, Total, Wording, across
from robustsep.data.arrays import Array

if TYPE_CHECKING:
    from robustsep.checker.tree.intervals import Interval


@dataclass(frozen=True)
class Piecewise(Rule):
    """The sum over a row of  max over lo ≤ a ≤ hi of a z − q a²/2:  a loss with these pieces, and `lo` 0 or −`hi`."""

    pieces: Pieces

    def value(self, z: Interval, matrices: Matrices) -> Interval:
        lo, hi, _, q, _ = self.pieces
        size = abs(z) if lo else z.maximum(0)
        if not q:
            return (size * hi).sum()
        if hi == math.inf:
            return size.square().sum() / (2 * q)
        curved = size.minimum(q * hi)
        return (curved.square() / (2 * q) + (size - q * hi).maximum(0) * hi).sum()

    def room(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval | None:
        lo, hi = self.pieces[:2]
        return None if hi == math.inf else (u - weight * lo).minimum(weight * hi - u)

    def conjugate(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval | None:
        return u.square().sum() * (self.pieces.q / 2) / weight if self.pieces.q else None

    def recession(self, z: Interval, matrices: Matrices) -> Interval:
        if self.pieces.hi < math.inf:
            return Piecewise(self.pieces._replace(q=0.0)).value(z, matrices)
        require(z.is_zero)
        return z[:, :1]

    def repair(self, weight: Array, u: Array, margin: float) -> Array:
        lo, hi = self.pieces[:2]
        if hi == math.inf:
            return np.where(weight > 0, u, 0.0)
        return np.clip(u, lo * (1 - margin) * weight, hi * (1 - margin) * weight)

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        lo, hi, _, q, _ = self.pieces
        if hi == math.inf:
            graph.squares(t, z * math.sqrt(0.5 / q))
            return
        is_own_slack = not q and z.shape[1] == 1
        slack = t if is_own_slack else graph.variables(*z.shape)
        if q:
            curved = graph.variables(*z.shape)
            graph.squares(t - slack.sum(), curved * math.sqrt(0.5 / q))
            z = z - curved
        elif not is_own_slack:
            graph.nonnegative(t - slack.sum())
        graph.nonnegative(slack - z * hi)
        graph.nonnegative(slack - z * lo)

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        lo, hi, _, q, _ = self.pieces
        limits = [] if hi == math.inf else [u >= (lo * across(weight, u) if lo else 0), u <= hi * across(weight, u)]
        return (q / 2 * squares_over(u, weight) if q else 0), limits

    def wording(self) -> Wording:
        lo, hi, _, q, _ = self.pieces
        limit = "{l}" if hi == 1 else f"{hi:g}·{{l}}"
        domain = () if hi == math.inf else (f"|{{size}}| ≤ {limit}",) if lo else (f"0 ≤ {{u}} ≤ {limit}",)
        return Wording("{squares}" if q else "", domain, q / 2)


POS = Piecewise(Hinge.pieces)
ABS = Piecewise(Pieces(lo=-1.0, hi=1.0))
SQUARES = Piecewise(Squared.pieces)


@dataclass(frozen=True)
class SumLargest(Rule):
    """The sum of a row's k largest entries, where k need not be whole. The maximum has k = 1."""

    k: float = 1.0

    def value(self, z: Interval, matrices: Matrices) -> Interval:
        if self.k == 1:
            return z.max()
        shares = np.clip(self.k - np.arange(z.shape[1]), 0, 1)
        return (z.moved(lambda end: np.sort(end, axis=1)[:, ::-1]) * shares).sum()

    def room(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        return u if self.k <= 1 else u.minimum(weight - u)

    def total(self, width: int) -> Total:
        return Total(np.arange(width), self.k)

    def repair(self, weight: Array, u: Array, margin: float) -> Array:
        return np.clip(u, 0, weight * (1 - margin if self.k > 1 else 1))

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        if self.k == 1:
            graph.nonnegative(t - z)
            return
        level = graph.variables(*t.shape)
        excess = graph.variables(*z.shape)
        graph.nonnegative(excess)
        graph.nonnegative(excess + level - z)
        graph.nonnegative(t - level * self.k - excess.sum())

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        return 0, [u >= 0] if self.k <= 1 else [u >= 0, u <= across(weight, u)]

    def wording(self) -> Wording:
        if self.k == 1:
            return Wording(domain=("{u} ≥ 0", "{sum} = {l}"))
        return Wording(domain=("0 ≤ {u} ≤ {l}", f"{{sum}} = {self.k:g}·{{l}}"))


@dataclass(frozen=True)
class MaxNorm(Rule):
    """‖z‖∞, whose dual is the 1-norm."""

    def value(self, z: Interval, matrices: Matrices) -> Interval:
        return abs(z).max()

    def room(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        return weight - abs(u).sum()

    def repair(self, weight: Array, u: Array, margin: float) -> Array:
        return into_ball(u, abs(u).sum(axis=1, keepdims=True), weight * (1 - margin))

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        graph.nonnegative(t - z)
        graph.nonnegative(t + z)

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        return 0, [cp.sum(cp.abs(u), axis=1, keepdims=True) <= weight]

    def wording(self) -> Wording:
        return Wording(domain=("‖{size}‖₁ ≤ {l}",))


@dataclass(frozen=True)
class NonPositive(Rule):
    """z ≤ 0."""

    is_constraint = True

    def value(self, z: Interval, matrices: Matrices) -> Interval:
        require(z.hi <= 0)
        return z

    def room(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        return u

    def repair(self, weight: Array, u: Array, margin: float) -> Array:
        return np.maximum(u, 0)

    def violation(self, z: Array) -> Array:
        return np.maximum(z[:, 0], 0)

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        graph.nonnegative(-z)

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        return 0, [u >= 0]

    def wording(self) -> Wording:
        return Wording(domain=("{u} ≥ 0",))


@dataclass(frozen=True)
class Zero(Rule):
    """z = 0."""

    is_constraint = True

    def value(self, z: Interval, matrices: Matrices) -> Interval:
        require(z.is_zero)
        return z

    def violation(self, z: Array) -> Array:
        return abs(z[:, 0])

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        graph.zero(z)

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        return 0, []

    def wording(self) -> Wording:
        return Wording()


def into_ball(u: Array, length: Array, radius: Array) -> Array:
    """Shrink each row whose length is beyond its radius."""
    return u * np.divide(radius, length, out=np.ones(length.shape), where=length > radius)


def squares_over(u: Any, weight: Any) -> Any:
    """Return Σ ‖uᵢ‖² / weightᵢ in CVXPY. A row of weight 0 must have u = 0, which the caller states."""
    if weight.is_constant():
        values = np.asarray(weight.value)
        if np.ptp(values) == 0 and values.flat[0] > 0:
            return cp.sum_squares(u) / values.flat[0]
        inverse = np.divide(1, values, out=np.zeros(values.shape), where=values > 0)
        return cp.sum(cp.multiply(np.broadcast_to(inverse, u.shape), cp.square(u)))
    return sum(cp.quad_over_lin(u[i], weight[i, 0]) for i in range(u.shape[0]))
