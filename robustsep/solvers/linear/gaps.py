"""The first-order methods' own, unchecked, view of the dual. It only tells them when to call the checker."""

import numpy as np

from formulations.arrays import Array
from robustsep.solvers.linear.form import Form


def rebalanced(form: Form, alpha: Array) -> Array:
    """Make Σ αᵢsᵢ = 0 by moving the free multipliers, which costs the dual only in second order."""
    if not form.intercept:
        return alpha
    size, imbalance = abs(alpha), alpha @ form.sign
    room = np.minimum(size, form.loss.hi * form.cost - size)
    if room.sum() > abs(imbalance):
        return alpha - form.sign * room * (imbalance / room.sum())
    is_heavy = alpha * form.sign * imbalance > 0
    return alpha * (1 - is_heavy * (abs(imbalance) / (size @ is_heavy or 1)))


def dual_value(form: Form, alpha: Array, v: Array | None = None) -> float:
    """For a balanced α within its limits. With no penalty, v = 0 is left for the checker to enforce."""
    l1, l2, conjugate = form.penalty.l1, form.penalty.l2, 0.0
    if form.penalty:
        pull = abs(form.rows.tdot(alpha * form.sign) if v is None else v)
        if l2:
            excess = np.maximum(pull - l1, 0)
            conjugate = excess @ excess / (2 * l2)
        else:
            alpha = alpha * (l1 / max(pull.max(), l1))
    return float(alpha @ form.target - form.cost @ form.loss.conjugate(alpha / form.cost) - conjugate)
