"""Solvers' multipliers are nearly always slightly infeasible. These repairs work in floats and in rationals."""

from typing import Any

import numpy as np

from robustsep.checker.point import BALANCE, DUAL_FEASIBILITY, Condition, floats
from robustsep.checker.rounding import Floats
from robustsep.data.arrays import Array


def clipped(arithmetic: Floats, alpha: Any, lo: Any, hi: Any) -> Array:
    """α within its limits. Each limit is finite in every row or in none."""
    alpha = arithmetic.number(alpha)
    if np.isfinite(np.ravel(lo)[0]):
        alpha = np.maximum(alpha, arithmetic.number(lo))
    return np.minimum(alpha, arithmetic.number(hi)) if np.isfinite(np.ravel(hi)[0]) else alpha


def balanced(arithmetic: Floats, alpha: Array, sign: Array) -> Array:
    """α with the heavier side scaled down until Σ αᵢ signᵢ = 0."""
    pulls, zero = signed(alpha, sign), arithmetic.number(np.zeros(len(alpha)))
    ups, downs = np.maximum(pulls, zero), np.minimum(pulls, zero)
    up_total, down_total = arithmetic.total(ups), -arithmetic.total(downs)
    if up_total > down_total:
        return signed(ups * (down_total / up_total) + downs, sign)
    return signed(ups + downs * (up_total / down_total), sign) if up_total < down_total else alpha


def signed(alpha: Array, sign: Array) -> Array:
    return alpha * (sign.astype(int) if alpha.dtype == object else sign)


def dual_feasibility(given: Any, lo: Any, hi: Any, sign: Array | None) -> list[Condition]:
    """How much repair α needed. `sign` is None where there is no balance to keep."""
    alpha = floats(given)
    size = abs(alpha)
    conditions = [Condition.worst(DUAL_FEASIBILITY, np.maximum(lo - alpha, alpha - hi), size.max())]
    if sign is not None:
        conditions.append(Condition(BALANCE, float(abs(alpha @ sign) / (size.sum() or 1))))
    return conditions
