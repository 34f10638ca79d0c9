"""Exponentials, logarithms and entropies. Each one's conjugate is another of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.losses import logistic
from robustsep.atoms.tree.errors import require
from robustsep.atoms.tree.graph import Graph, Linear
from robustsep.atoms.tree.piecewise import POS
from robustsep.atoms.tree.rule import Matrices, Rule, Total, Wording, across
from robustsep.data.arrays import Array

if TYPE_CHECKING:
    from robustsep.checker.tree.intervals import Interval

LOSS = logistic.Logistic()


def relative_entropy(x: Interval, y: Interval) -> Interval:
    """Enclose x log(x / y), which is 0 at x = 0."""
    require((x.lo >= 0) & (y.lo >= 0))
    y = y + x * 0
    one = x.like(1.0)
    is_zero = x.is_zero
    touches_zero = (x.lo == 0) & ~is_zero
    far_end = x.replaced(touches_zero, type(x)(x.hi[touches_zero]))
    y = y.replaced(is_zero, one)
    value = far_end * (far_end.replaced(is_zero, one) / y).log()
    if not touches_zero.any():
        return value
    # A convex function is greatest at an end, and this one is never below −y.
    return value.replaced(touches_zero, type(x)(-y.hi, value.maximum(0).hi)[touches_zero])


@dataclass(frozen=True)
class Logistic(Rule):
    """log(1 + eᶻ), the logistic loss."""

    def value(self, z: Interval, matrices: Matrices) -> Interval:
        return z.positive_increasing(LOSS.value, lambda ball: ball.exp().log1p())

    def room(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval | None:
        return POS.room(weight, u, matrices)

    def conjugate(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        nearer_end = (u.minimum(weight - u) / weight).rounded().maximum(0).minimum(0.5)
        entropy = nearer_end.increasing(lambda share: -LOSS.conjugate(share))
        return -weight * (entropy - 1e-300)  # which covers underflow

    def recession(self, z: Interval, matrices: Matrices) -> Interval:
        return z.maximum(0)

    def repair(self, weight: Array, u: Array, margin: float) -> Array:
        return POS.repair(weight, u, margin)

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        LogSumExp().graph(Linear.joined([z, z.constant(0)]), t, graph)

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        return cp.sum(cp.rel_entr(u, weight) + cp.rel_entr(weight - u, weight)), [u >= 0, u <= weight]

    def wording(self) -> Wording:
        return Wording("Σ ({ui} log({ui}{over}) + ({li} − {ui}) log(1 − {ui}{over}))", ("0 ≤ {u} ≤ {l}",))


@dataclass(frozen=True)
class LogSumExp(Rule):
    """log Σ exp zⱼ."""

    def value(self, z: Interval, matrices: Matrices) -> Interval:
        top = type(z)(z.max().hi)
        return (z - top).exp().sum().log() + top

    def room(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        return u

    def conjugate(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        return relative_entropy(u, weight).sum()

    def total(self, width: int) -> Total:
        return Total(np.arange(width), 1.0)

    def recession(self, z: Interval, matrices: Matrices) -> Interval:
        return z.max()

    def repair(self, weight: Array, u: Array, margin: float) -> Array:
        return np.clip(u, 0, weight)

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        shares = graph.variables(*z.shape)
        graph.exponential(z - t, z.constant(1), shares)
        graph.nonnegative(-shares.sum() + 1)

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        return cp.sum(cp.rel_entr(u, across(weight, u))), [u >= 0]

    def wording(self) -> Wording:
        return Wording("Σ {ui} log({ui}{over})", ("{u} ≥ 0", "{sum} = {l}"))


@dataclass(frozen=True)
class Exp(Rule):
    """eᶻ."""

    def value(self, z: Interval, matrices: Matrices) -> Interval:
        return z.exp()

    def room(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        return u

    def conjugate(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        return relative_entropy(u, weight) - u

    def recession(self, z: Interval, matrices: Matrices) -> Interval:
        require(z.hi <= 0)
        return z * 0

    def repair(self, weight: Array, u: Array, margin: float) -> Array:
        return np.where(weight > 0, np.maximum(u, 0), 0.0)

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        graph.exponential(z, z.constant(1), t)

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        return cp.sum(cp.rel_entr(u, weight) - u), [u >= 0]

    def wording(self) -> Wording:
        return Wording("Σ {ui}(log({ui}{over}) − 1)", ("{u} ≥ 0",))


@dataclass(frozen=True)
class NegativeLog(Rule):
    """−log z."""

    has_domain = True

    def value(self, z: Interval, matrices: Matrices) -> Interval:
        return -z.log()

    def room(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        return -u

    def conjugate(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        return relative_entropy(weight, -u) - weight

    def recession(self, z: Interval, matrices: Matrices) -> Interval:
        require(z.lo >= 0)
        return z * 0

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        graph.exponential(-t, z.constant(1), z)

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        return cp.sum(cp.rel_entr(weight, -u) - weight), []

    def wording(self) -> Wording:
        return Wording("Σ {times}(1 + log({minus_i}{over}))", factor=-1.0)


@dataclass(frozen=True)
class NegativeEntropy(Rule):
    """z log z."""

    has_domain = True

    def value(self, z: Interval, matrices: Matrices) -> Interval:
        return relative_entropy(z, z.like(1.0))

    def conjugate(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        return weight * (u / weight - 1).exp()

    def recession(self, z: Interval, matrices: Matrices) -> Interval:
        require(z.is_zero)
        return z

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        graph.exponential(-t, z, z.constant(1))

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        if weight.is_constant() and (weight.value > 0).all():
            return cp.sum(cp.multiply(weight, cp.exp(u / weight - 1))), []
        bound = cp.Variable(u.shape)  # CVXPY has no atom for the perspective of an exponential
        return cp.sum(bound), [u - weight + cp.rel_entr(weight, bound) <= 0]

    def wording(self) -> Wording:
        return Wording("Σ {times}exp({ui}{over} − 1)")


@dataclass(frozen=True)
class RelativeEntropy(Rule):
    """x log(x / y), for rows (x, y)."""

    has_domain = True

    def value(self, z: Interval, matrices: Matrices) -> Interval:
        return relative_entropy(z[:, :1], z[:, 1:])

    def room(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        least = NegativeEntropy().conjugate(weight, u[:, :1], matrices)
        return -u[:, 1:] - least

    def repair(self, weight: Array, u: Array, margin: float) -> Array:
        least = weight * np.exp(np.divide(u[:, :1], weight, out=np.zeros(weight.shape), where=weight > 0) - 1)
        return np.hstack([u[:, :1], np.minimum(u[:, 1:], -least * (1 + margin))])

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        graph.exponential(-t, z[:, :1], z[:, 1:])

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        return 0, [u[:, :1] - weight + cp.rel_entr(weight, -u[:, 1:]) <= 0]

    def wording(self) -> Wording:
        return Wording(domain=("{times}exp({u0}{over} − 1) + {u1} ≤ 0",))
