"""Losses whose conjugate is eps |a| + q a²/2 on [lo, hi], with lo ≤ 0 < hi. All else follows from those numbers.

The loss is 0 within eps of 0. Beyond that it grows quadratically until its slope is hi, or lo on the left, and then
linearly.
"""

import math
from typing import Any

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.losses.loss import Loss
from robustsep.data.arrays import Array


class PiecewiseQuadratic(Loss):
    @property
    def is_smooth(self) -> bool:
        return self.pieces.q > 0

    @property
    def has_flat_piece(self) -> bool:
        return self.pieces.lo == 0 or self.pieces.eps > 0

    def dual(self, alpha: Any, cost: Array) -> tuple[Any, list[Any]]:
        lo, hi, eps, q, _ = self.pieces
        terms = [eps * cp.norm1(alpha)] if eps else []
        terms += [q / 2 * cp.sum_squares(alpha / np.sqrt(cost))] if q else []
        limits = [(alpha >= lo * cost).set_label("floor")] if lo > -math.inf else []
        limits += [(alpha <= hi * cost).set_label("cap")] if hi < math.inf else []
        return sum(terms), limits

    def value(self, r: Array) -> Array:
        lo, hi, _, q, _ = self.pieces
        excess = self._excess(r)
        steepest: Any = hi if lo in (0, -hi) else np.where(r > 0, hi, -lo)
        if not q:
            return steepest * excess
        if hi == math.inf and lo in (0, -hi):
            return excess * excess * (0.5 / q)
        slope = np.minimum(excess / q, steepest)
        return slope * (excess - q / 2 * slope)  # at most half of the excess is taken away

    def is_zero_at(self, r: Array) -> Array:
        return self._excess(r) == 0

    def conjugate(self, a: Array) -> Array:
        quadratic = self.pieces.q / 2 * a * a
        return quadratic + self.pieces.eps * abs(a) if self.pieces.eps else quadratic

    def conjugate_rise(self, alpha: Array, spread: Array, cost: Array) -> float:
        rise = self.pieces.eps * spread.sum()
        if self.pieces.q:
            rise += self.pieces.q * (spread / cost) @ (abs(alpha) + spread)
        return float(rise)

    def conjugate_prox(self, z: Array, step: Any, guess: Array | None = None) -> Array:
        lo, hi, eps, q, _ = self.pieces
        if eps:
            z = z - np.clip(z, -eps * step, eps * step)
        if q:
            z = z / (1 + q * step)
        return np.minimum(np.maximum(z, lo), hi)

    def derivatives(self, r: Array, step: float = np.inf) -> tuple[Array, Array]:
        lo, hi, eps, q, _ = self.pieces
        gain = 1 / (q + 1 / step)
        slope = (r - np.clip(r, -eps, eps) if eps else r) * gain
        is_curved = (slope > lo) & (slope < hi)
        if eps:
            is_curved &= slope != 0
        return slope.clip(lo, hi, out=slope), is_curved * gain

    def best_constant(self, positives: float, negatives: float) -> float:
        lead = (positives - negatives) / (positives + negatives)
        return lead if self.is_smooth else float(np.sign(lead))

    def _excess(self, r: Array) -> Array:
        """Return how far r is beyond the interval where the loss is 0."""
        lo, _, eps, _, _ = self.pieces
        size = abs(r) if lo else r
        if lo and not eps:
            return size
        return (size - eps if eps else size).clip(0, math.inf)
