"""Bounds for  min R(w) + Σ costᵢ loss(rᵢ).

Any plane gives an upper bound. Any feasible α gives the lower bound
    Σ αᵢtᵢ − Σ costᵢ loss*(αᵢ / costᵢ) − R*(v),    v = Σ αᵢsᵢxᵢ.
"""

from typing import Any

import numpy as np

from robustsep.checker.equalities import Restored, restore
from robustsep.checker.point import COMPLEMENTARITY, STATIONARITY, Condition, Evidence, Point, floats
from robustsep.checker.repairs import balanced, clipped, dual_feasibility, signed
from robustsep.checker.rounding import DRIFT, SLACK, TINY, UNIT, Floats, down, total, up
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.modelling.losses import Logistic, Loss
from robustsep.modelling.structures import Risk
from robustsep.modelling.uncertainty import Box
from robustsep.operators.rows import Rows


def evaluate(risk: Risk, data: Dataset, point: Point, arithmetic: Floats, tol: float) -> Evidence:
    evidence, loss, cost = Evidence(), risk.loss, risk.C * data.sample_weight
    sign, target = loss.sign_and_target(data.y)
    w = None if point.w is None else floats(point.w)
    if w is not None:
        is_one_sided = risk.uncertainty is None and not (loss.is_regression or isinstance(loss, Logistic))
        residuals = arithmetic.leading_residuals if is_one_sided else arithmetic.residuals
        r, error = residuals(point.w, point.b, sign, target)
        if risk.uncertainty is not None:
            reach = risk.uncertainty.reach(w, sign)
            r, error = r + reach, error + (data.p + 8) * UNIT * reach + 2 * UNIT * abs(r)
            error += 2.0**-536 * abs(w).sum()  # a radius below this has no square
        penalty, losses = total(risk.penalty.terms(w)), cost * loss.value(r)
        evidence.objective = penalty + (mean_case := total(losses))
        if isinstance(loss, Logistic) and (widest := error.max()) < 1e-12:  # its slope is below its value
            worst_case = mean_case * (1 + 2 * widest) + TINY * (1 + cost.sum())
        else:
            worst_case = loss_at_most(loss, r, error, cost)
        evidence.upper = up(penalty + worst_case + TINY * bool(risk.penalty and w.any()))
        if not risk.penalty and _is_perfect_fit(risk, data, point, r, error, evidence, arithmetic, tol):
            evidence.objective, evidence.upper, evidence.alpha = 0.0, 0.0, np.zeros(data.n)
            return evidence
    if point.alpha is None:
        return evidence

    lo, hi = loss.lo * cost, loss.hi * cost
    evidence.conditions += dual_feasibility(point.alpha, lo, hi, sign if risk.intercept else None)
    alpha = clipped(arithmetic, point.alpha, lo, hi)
    evidence.alpha = floats(alpha)
    if (feasible := _with_equalities(risk, data, alpha, sign, lo, hi, arithmetic)) is None:
        return evidence
    alpha, radius, a = feasible.alpha, feasible.radius, floats(feasible.alpha)
    v, v_error = arithmetic.correlations(signed(alpha, sign), radius)
    pull = _pull(risk, data, a - radius, v, v_error, w)
    scale, conjugate = _penalty_conjugate(risk, data, pull)
    gain, gain_error = arithmetic.inner(alpha, target, radius)
    if scale < 1:
        a, radius = scale * a, scale * radius
    conjugates: Any = 0.0
    loss_conjugate = 0.0
    if loss.is_smooth or loss.eps:
        conjugates = cost * loss.conjugate((a / cost).clip(loss.lo, loss.hi))
        rise = loss.conjugate_rise(a, radius + 2 * DRIFT * abs(a), cost)
        loss_conjugate = up(total(conjugates)) + 1.01 * rise
    lower = down(down(scale * (gain - gain_error)) - loss_conjugate - up(conjugate))
    evidence.lower, evidence.alpha = max(0.0, lower - TINY), a if scale else evidence.alpha
    evidence.backward_error = feasible.backward_error
    if w is not None:
        row_gaps = losses + conjugates - a * r
        evidence.conditions += [
            _stationarity(risk, w, np.sign(v) * np.maximum(pull - v_error, 0), abs(a).sum()),
            Condition.worst(COMPLEMENTARITY, row_gaps, evidence.objective),
        ]
    return evidence


def loss_at_most(loss: Loss, r: Array, error: Array, cost: Array) -> float:
    """The total loss with every residual at the bad end of its error bound."""
    worst = (abs(r) if loss.is_regression else r) + error
    underflow = TINY * (1 + cost.sum()) * bool(isinstance(loss, Logistic) or (worst > loss.eps).any())
    return total(cost * loss.value(worst)) + underflow


def _is_perfect_fit(
    risk: Risk,
    data: Dataset,
    point: Point,
    r: Array,
    error: Array,
    evidence: Evidence,
    arithmetic: Floats,
    tol: float,
) -> bool:
    """An optimum of 0 has no relative gap: it takes a plane with no loss at all."""
    loss = risk.loss
    if evidence.upper == 0 or isinstance(loss, Logistic):
        return evidence.upper == 0
    if not loss.is_regression:  # margins of at least 1 − tol become margins of 1 by scaling
        return bool((r + error).max() <= min(tol, 0.5))
    # Huge weights that cancel make any residual look like rounding, so it must be slight beside y too.
    if arithmetic.is_exact or not (loss.excess(r) <= np.minimum(8 * error, 1e-9 * abs(data.y).max())).all():
        return False
    evidence.backward_error = 9.1 * (data.p + 6) * UNIT
    return True


def _with_equalities(
    risk: Risk, data: Dataset, alpha: Array, sign: Array, lo: Array, hi: Array, arithmetic: Floats
) -> Restored | None:
    """A variable that nothing holds back, be it b or an unpenalised weight, demands an equality."""
    free = _free_columns(risk, data)
    if not free.any():
        return Restored(balanced(arithmetic, alpha, sign) if risk.intercept else alpha)
    if not free.all():
        arithmetic = type(arithmetic)(Rows(data.X[:, np.flatnonzero(free)]))
    return restore(arithmetic, alpha, sign, [(sign, 0.0)] * risk.intercept, lo, hi, insist=False)


def _free_columns(risk: Risk, data: Dataset) -> Array:
    free = np.full(data.p, not risk.penalty)
    for rho in risk.uncertainty.radii if risk.uncertainty is not None and not risk.penalty else ():
        free &= ~rho.any(axis=0)
    return free


def _pull(risk: Risk, data: Dataset, alpha: Array, v: Array, v_error: Array, w: Array | None) -> Array:
    """An upper bound on |v| once the rows have moved within their uncertainty sets to make it small."""
    pull, sets, (l1, l2) = abs(v) + v_error, risk.uncertainty, (risk.penalty.l1, risk.penalty.l2)
    if sets is None:
        return pull
    safe = 1 - (data.n + data.p + 8) * 2 * UNIT - 2 * DRIFT
    if isinstance(sets, Box):
        towards_zero, away = (safe * sets.allowance(alpha, data.y, side, v) for side in (v, -v))
        return np.maximum(pull - towards_zero, v_error - abs(v) - away)
    # Any direction gives a valid bound. The best is the optimal w, which solves |v| − l1 = l2 |w| + allowance(w).
    need, best, least = np.maximum(pull - l1, 0), pull, np.inf
    direction = abs(w) + 1e-14 * abs(w).max() if w is not None and w.any() else need
    for _ in range(200):
        allowance = safe * sets.allowance(alpha, data.y, v, direction / (direction.max() or 1))
        unmet = float(np.linalg.norm(np.maximum(need - allowance, 0)))
        if unmet > least * (1 - 1e-9) and (l2 or unmet < 2 * least):
            break
        if unmet < least:
            best, least = pull - allowance, unmet
        supplied = l2 * direction + allowance
        direction = np.where(supplied > 0, direction * need / np.maximum(supplied, TINY), need)
        if not least:
            break
    return best


def _penalty_conjugate(risk: Risk, data: Dataset, pull: Array) -> tuple[float, float]:
    """By how much α must be scaled to bring v into the domain of R*, and R*(v) then."""
    l1, l2 = risk.penalty.l1, risk.penalty.l2
    if l2:
        return 1.0, total(np.maximum(pull * (1 + SLACK) - l1, 0) ** 2) / (2 * l2)
    largest = pull[~_free_columns(risk, data)].max(initial=0)
    return (1.0 if up(largest) <= l1 else down(l1 / largest)), 0.0


def _stationarity(risk: Risk, w: Array, v: Array, scale: float) -> Condition:
    """The distance of v from R's subgradients at w."""
    l1, l2 = risk.penalty.l1, risk.penalty.l2
    is_zero = abs(w) <= 1e-9 * abs(w).max()
    distance = np.where(is_zero, abs(v) - l1, abs(v - l2 * w - l1 * np.sign(w)))
    return Condition.worst(STATIONARITY, distance, l1 + l2 * abs(w).max() or scale, "feature")
