"""The first-order methods' own, unchecked, view of the dual. It only tells them when to call the checker."""

import numpy as np

from robustsep.checker import norms
from robustsep.checker.conjugate import conjugate_at_most
from robustsep.data.arrays import Array
from robustsep.solvers.forms.linear import Form


def first_alpha(form: Form) -> Array:
    """Multipliers of a model with no features: the two classes, or the two sides of the mean, weigh the same."""
    if form.loss.is_regression:
        return form.cost * (form.target - np.average(form.target, weights=form.cost) * form.intercept)
    is_positive = form.sign > 0
    return form.cost / (
        np.where(is_positive, form.cost @ is_positive, form.cost @ ~is_positive) if form.intercept else 1
    )


def correlations(form: Form, alpha: Array, w: Array | None = None) -> Array:
    """Return |Σ αᵢsᵢxᵢ|, less what moving the rows within their sets takes off. That may be more than all."""
    v = form.rows.tdot(alpha * form.sign)
    if form.sets is None:
        return abs(v)
    if form.sets.norm == 1:
        down, up = form.sets.total_moves(alpha, form.sign, v, v, 0.0, norms)
        return abs(v) - np.where(v > 0, -down, up)
    return abs(v) - abs(form.sets.total_worst_move(alpha, form.sign, v if w is None or not w.any() else w))


def rebalanced(form: Form, alpha: Array) -> Array:
    """Make Σ αᵢsᵢ = 0 by moving the free multipliers, which costs the dual only in second order."""
    if not form.intercept:
        return alpha
    size, imbalance = abs(alpha), alpha @ form.sign
    room = np.minimum(size, abs(form.limit_towards(alpha)) - size)
    if room.sum() > abs(imbalance):
        return alpha - form.sign * room * (imbalance / room.sum())
    is_heavy = alpha * form.sign * imbalance > 0
    return alpha * (1 - is_heavy * (abs(imbalance) / (size @ is_heavy or 1)))


def dual_value(form: Form, alpha: Array, w: Array, v: Array | None = None, spare: float = 0.0) -> float:
    """Estimate the dual at a balanced α within its limits. `v` is its correlations, with their signs if w has bounds.

    An unpenalised weight's equality is left for the checker to enforce. Bounds that are nearly active at w may add
    `spare` to the gap.
    """
    penalty, conjugate = form.penalty, 0.0
    if not penalty.is_absent:
        if penalty.is_bounded and v is None:
            v = form.rows.tdot(alpha * form.sign)
        elif not penalty.is_bounded:
            v = np.maximum(correlations(form, alpha, w) if v is None else v, 0)
        assert v is not None
        if form.has_unit_ball:
            return -float(v.max())
        if penalty.is_smooth:
            conjugate = v @ v / (2 * penalty.l2)
        else:
            is_free = np.less(*penalty.face(w)[:2]) if penalty.is_zero else None
            scale, conjugate = conjugate_at_most(penalty, v, v, w, spare, is_free)
            alpha = alpha * scale
    return float(alpha @ form.target - form.cost @ form.loss.conjugate(alpha / form.cost) - conjugate)
