"""The logistic loss log(1 + eʳ), whose conjugate is the negative entropy a log a + (1 − a) log(1 − a)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.losses.loss import Loss, Pieces
from robustsep.data.arrays import Array

MAX_STEPS = 100


@dataclass(frozen=True)
class Logistic(Loss):
    name = "logistic"
    margin = 0.0
    is_smooth = is_log_lipschitz = True
    has_flat_piece = False
    pieces = Pieces(lo=0.0, hi=1.0, is_entropic=True)

    def expression(self, r: Any) -> Any:
        return cp.logistic(r)

    def dual(self, alpha: Any, cost: Array) -> tuple[Any, list[Any]]:
        return cp.sum(cp.rel_entr(alpha, cost) + cp.rel_entr(cost - alpha, cost)), []

    def value(self, r: Array) -> Array:
        return r.clip(0, math.inf) + np.log1p(np.exp(-abs(r)))

    def is_zero_at(self, r: Array) -> Array:
        return np.zeros(len(r), bool)

    def conjugate(self, a: Array) -> Array:
        less = np.minimum(a, 1 - a)  # the entropy is symmetric, and this keeps it accurate near 0 and 1
        return less * np.log(less.clip(1e-300, 1)) + (1 - less) * np.log1p(-less)

    def conjugate_rise(self, alpha: Array, spread: Array, cost: Array) -> float:
        # The entropy H changes by at most H(spread), and it is concave, so the mean spread bounds the sum.
        mean = min(spread.sum() / cost.sum(), 0.5)
        return float(-cost.sum() * self.conjugate(np.array([mean]))[0])

    def conjugate_prox(self, z: Array, step: Any, guess: Array | None = None) -> Array:
        # Solve step · u + expit(u) = z by Newton's method, which is safe on the root's side of the inflection.
        side = np.sign(z - 0.5)
        u = 0 * z if guess is None else np.log(guess.clip(1e-300) / (1 - guess).clip(1e-16))
        for _ in range(MAX_STEPS):
            u = u * (u * side > 0)
            a = _expit(u)
            change = (step * u + a - z) / (step + a * (1 - a))
            u = u - change
            if abs(change).max() < 1e-5:
                break
        return _expit(u)

    def derivatives(self, r: Array, step: float = np.inf) -> tuple[Array, Array]:
        slope = _expit(r)
        return slope, slope * (1 - slope)

    def best_constant(self, positives: float, negatives: float) -> float:
        return math.log(positives / negatives)


def _expit(u: Array) -> Array:
    return 1 / (1 + np.exp(-u.clip(-700, math.inf)))
