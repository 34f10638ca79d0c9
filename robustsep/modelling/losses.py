"""Losses, as functions of a residual r: 1 − y f for the hinges, −y f for the logistic loss, y − f in regression.

Each is the upper envelope  max over lo ≤ a ≤ hi of  a r − conjugate(a).  A row of cost C c has α = C c a.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.errors import number, unknown
from robustsep.modelling.building import cp


@dataclass(frozen=True)
class Loss:
    """A loss whose conjugate is eps |a| + q a²/2 on [lo, hi]. Everything follows from those four numbers."""

    name: str
    lo: float
    hi: float
    eps: float
    q: float
    primal: Callable[[Any, float], Any]  # the textbook form in CVXPY, as an independent witness
    margin: float = 1.0

    @property
    def is_regression(self) -> bool:
        return self.lo < 0

    @property
    def is_smooth(self) -> bool:
        return self.q > 0

    def sign_and_target(self, y: Array) -> tuple[Array, Array]:
        """s and t such that the residual is t − s f."""
        return (np.ones(len(y)), y) if self.is_regression else (y, np.full(len(y), self.margin))

    def excess(self, r: Array) -> Array:
        """How far r is beyond the zone where the loss is zero."""
        return (abs(r) - self.eps if self.is_regression else r).clip(0, math.inf)

    def value(self, r: Array) -> Array:
        excess = self.excess(r)
        return excess * excess * (0.5 / self.q) if self.q else self.hi * excess

    def slope(self, r: Array) -> Array:
        """The a that attains the maximum."""
        excess = self.excess(r)
        return np.sign(r) * (excess / self.q if self.q else self.hi * (excess > 0))

    def conjugate(self, a: Array) -> Array:
        quadratic = self.q / 2 * a * a
        return quadratic + self.eps * abs(a) if self.eps else quadratic

    def conjugate_rise(self, alpha: Array, spread: Array, cost: Array) -> float:
        """The most that Σ costᵢ conjugate(αᵢ / costᵢ) can rise when each αᵢ moves by `spread`."""
        return float(self.eps * spread.sum() + (self.q and self.q * (spread / cost) @ (abs(alpha) + spread)))

    def expression(self, r: Any) -> Any:
        """The loss of each row, in CVXPY."""
        return self.primal(r, self.eps)

    def dual(self, alpha: Any, cost: Array) -> tuple[Any, list[Any]]:
        """Σ costᵢ conjugate(αᵢ / costᵢ) and the limits on α, in CVXPY."""
        terms = [self.eps * cp.norm1(alpha)] if self.eps else []
        terms += [self.q / 2 * cp.sum_squares(alpha / np.sqrt(cost))] if self.q else []
        limits = [(alpha >= self.lo * cost).set_label("floor")] if self.lo > -math.inf else []
        limits += [(alpha <= self.hi * cost).set_label("cap")] if self.hi < math.inf else []
        return sum(terms), limits


class Logistic(Loss):
    """log(1 + eʳ), whose conjugate is the negative entropy a log a + (1 − a) log(1 − a)."""

    @property
    def is_smooth(self) -> bool:
        return True

    def value(self, r: Array) -> Array:
        return r.clip(0, math.inf) + np.log1p(np.exp(-abs(r)))

    def slope(self, r: Array) -> Array:
        return 1 / (1 + np.exp(-r.clip(-700, math.inf)))

    def conjugate(self, a: Array) -> Array:
        less = np.minimum(a, 1 - a)  # the entropy is symmetric, and this keeps it accurate near 0 and 1
        return less * np.log(less.clip(1e-300, 1)) + (1 - less) * np.log1p(-less)

    def conjugate_rise(self, alpha: Array, spread: Array, cost: Array) -> float:
        """The entropy H changes by at most H(spread), and it is concave, so the mean spread bounds the sum."""
        mean = min(spread.sum() / cost.sum(), 0.5)
        return float(-cost.sum() * self.conjugate(np.array([mean]))[0])

    def dual(self, alpha: Any, cost: Array) -> tuple[Any, list[Any]]:
        return cp.sum(cp.rel_entr(alpha, cost) + cp.rel_entr(cost - alpha, cost)), []


_inf = math.inf
LOSSES = {
    loss.name: loss
    for loss in (
        # name, lo, hi, eps, q, and the primal
        Loss("hinge", 0, 1, 0, 0, lambda r, eps: cp.pos(r)),
        Loss("squared_hinge", 0, _inf, 0, 0.5, lambda r, eps: cp.square(cp.pos(r))),
        Logistic("logistic", 0, 1, 0, 0, lambda r, eps: cp.logistic(r), margin=0.0),
        Loss("squared", -_inf, _inf, 0, 0.5, lambda r, eps: cp.square(r)),
        Loss("epsilon_insensitive", -1, 1, 0.1, 0, lambda r, eps: cp.pos(cp.abs(r) - eps)),
        Loss("squared_epsilon_insensitive", -_inf, _inf, 0.1, 0.5, lambda r, eps: cp.pos(cp.abs(r) - eps) ** 2),
    )
}
HINGE = LOSSES["hinge"]


def loss_named(name: str, epsilon: float = 0.1) -> Loss:
    """The loss of that name. Only the two insensitive ones use `epsilon`."""
    if not isinstance(name, str) or name not in LOSSES:
        raise unknown("loss", name, LOSSES)
    epsilon = number("epsilon", epsilon, least=0)
    return replace(LOSSES[name], eps=epsilon) if LOSSES[name].eps else LOSSES[name]
