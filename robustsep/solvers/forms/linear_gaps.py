"""The first-order methods' own, unchecked, view of the dual. It only tells them when to call the checker."""

import numpy as np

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


def pull_on_weights(form: Form, alpha: Array, w: Array | None = None) -> Array:
    """|Σ αᵢsᵢxᵢ|, less what moving the rows within their sets takes off. It is negative where they can take more."""
    v = form.rows.tdot(alpha * form.sign)
    if form.sets is None:
        return abs(v)
    return abs(v) - form.sets.allowance(alpha, form.sign, v, v if w is None or not w.any() else w)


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


def dual_value(form: Form, alpha: Array, pull: Array | None = None) -> float:
    """For a balanced α within its limits. With no penalty, a pull of 0 is left for the checker to enforce."""
    l1, l2, conjugate = form.penalty.l1, form.penalty.l2, 0.0
    if form.penalty:
        pull = pull_on_weights(form, alpha) if pull is None else pull
        if form.hulls and l1:
            return -float(pull.max())
        if l2:
            excess = np.maximum(pull - l1, 0)
            conjugate = excess @ excess / (2 * l2)
        else:
            alpha = alpha * (l1 / max(pull.max(), l1))
    return float(alpha @ form.target - form.cost @ form.loss.conjugate(alpha / form.cost) - conjugate)
