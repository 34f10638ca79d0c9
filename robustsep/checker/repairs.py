"""Solvers' multipliers are nearly always slightly infeasible. These repairs work in floats and in rationals."""

from typing import Any

import numpy as np

from robustsep.checker.point import BALANCE, DUAL_FEASIBILITY, Condition, floats
from robustsep.checker.rounding import HUGE, TINY, Floats
from robustsep.data.arrays import Array


def clipped(arithmetic: Floats, alpha: Any, lo: Any, hi: Any) -> Array:
    """Return α within its limits, and small enough for its sum not to overflow."""
    largest = HUGE / len(alpha)
    lo = arithmetic.number(np.maximum(lo, -largest))
    hi = arithmetic.number(np.minimum(hi, largest))
    return np.minimum(np.maximum(arithmetic.number(alpha), lo), hi)


def balanced(arithmetic: Floats, alpha: Array, sign: Array) -> Array:
    """Return α with the heavier side scaled down until Σ αᵢ signᵢ = 0."""
    terms = signed(alpha, sign)
    zero = arithmetic.number(np.zeros(len(alpha)))
    sides = [np.maximum(terms, zero), np.minimum(terms, zero)]
    weights = [abs(arithmetic.total(side)) for side in sides]
    if weights[0] == weights[1]:
        return alpha
    lighter, heavier = sides if weights[0] < weights[1] else sides[::-1]
    share = min(weights) / max(weights)
    if not arithmetic.is_exact and min(share, min(weights)) < TINY:  # scaling would underflow, and miss the balance
        return zero
    return signed(lighter + heavier * share, sign)


def signed(alpha: Array, sign: Array) -> Array:
    """Return αᵢ signᵢ, in α's kind of number."""
    return alpha * (sign.astype(int) if alpha.dtype == object else sign)


def dual_feasibility(given: Any, lo: Any, hi: Any, sign: Array | None) -> list[Condition]:
    """Measure how much repair α needed. `sign` is None where there is no balance to keep."""
    alpha = floats(given)
    size = abs(alpha)
    conditions = [Condition.worst(DUAL_FEASIBILITY, np.maximum(lo - alpha, alpha - hi), size.max())]
    if sign is not None:
        conditions.append(Condition(BALANCE, float(abs(alpha @ sign) / (size.sum() or 1))))
    return conditions
