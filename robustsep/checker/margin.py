"""Bounds for  min R(w)  s.t.  yᵢ f(xᵢ) ≥ 1.

A plane whose least margin m is positive is feasible once divided by m. A balanced α ≥ 0 with v = Σ αᵢyᵢxᵢ shows
that ‖w‖ ≥ Σ αᵢ / ‖v‖*. If v is exactly 0, no plane exists.
"""

import math

import numpy as np

from robustsep.checker.equalities import restore
from robustsep.checker.point import (
    COMPLEMENTARITY,
    PRIMAL_FEASIBILITY,
    STATIONARITY,
    Condition,
    Evidence,
    Point,
    floats,
)
from robustsep.checker.repairs import balanced, clipped, dual_feasibility, signed
from robustsep.checker.rounding import DRIFT, SLACK, TINY, Floats, norm_at_most, norm_of, total
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.modelling.structures import DUAL_NORM, Margin


def evaluate(margin: Margin, data: Dataset, point: Point, arithmetic: Floats, tol: float) -> Evidence:
    """Bound the optimum from above by the point's plane, and from below by its multipliers."""
    evidence = Evidence()
    y = data.y
    if point.w is not None:
        w = floats(point.w)
        r, error = arithmetic.leading_residuals(point.w, point.b, y, 0.0)
        least_margin = float((-r - error).min())
        evidence.conditions.append(Condition.worst(PRIMAL_FEASIBILITY, 1 + r + error))
        if least_margin > 0:
            evidence.objective = _objective(margin, norm_of(w, margin.norm) / min(1, -r.max()))
            evidence.upper = objective_at_most(margin, w, least_margin)
    if point.alpha is None:
        return evidence

    evidence.conditions += dual_feasibility(point.alpha, 0.0, math.inf, y if margin.intercept else None)
    alpha = clipped(arithmetic, point.alpha, 0.0, math.inf)
    if evidence.upper == math.inf and alpha.any():
        weights = _common_point(margin, arithmetic, alpha, y)
        if weights is not None:
            return Evidence(lower=math.inf, alpha=weights)
    if margin.intercept:
        alpha = balanced(arithmetic, alpha, y)
    evidence.alpha = floats(alpha) if margin.power else np.zeros(data.n)  # with no objective, nothing has a price
    if not evidence.alpha.any():
        return evidence
    v, v_error = arithmetic.correlations(signed(alpha, y))
    dual_norm = norm_at_most(abs(v) + v_error, DUAL_NORM[margin.norm])
    evidence.lower = dual_at_least(margin, evidence.alpha, dual_norm)
    if point.w is not None and w.any():
        evidence.conditions += [
            _stationarity(margin, w, v),
            Condition.worst(COMPLEMENTARITY, evidence.alpha * abs(1 + r), total(evidence.alpha)),
        ]
    if margin.power == 1 and dual_norm > 1:
        evidence.alpha = evidence.alpha / dual_norm
    return evidence


def objective_at_most(margin: Margin, w: Array, least_margin: float) -> float:
    """Bound R(w) once the plane is stretched to margins of 1 or more."""
    if not margin.power:
        return 0.0
    return _objective(margin, norm_at_most(w, margin.norm) / min(1, least_margin)) + TINY


def dual_at_least(margin: Margin, alpha: Array, dual_norm: float) -> float:
    """Bound the dual's value from below, for any point within DRIFT of α whose ‖v‖* is at most `dual_norm`."""
    gain = total(alpha) * (1 - DRIFT - SLACK)
    value = gain - dual_norm * dual_norm / 2 if margin.power == 2 else gain / max(dual_norm, 1.0)
    return max(0.0, value - TINY)


def _objective(margin: Margin, norm: float) -> float:
    return (0.0, norm, norm * norm / 2)[margin.power]


def _common_point(margin: Margin, arithmetic: Floats, alpha: Array, y: Array) -> Array | None:
    """Return weights near α that name a point in both hulls, if the checker can prove that there are any."""
    hulls = 2.0 if margin.intercept else 1.0
    sums = [(np.ones(len(y)), hulls)]
    if margin.intercept:
        sums.append((y, 0.0))
    weights = alpha / arithmetic.total(alpha) * arithmetic.number(hulls)
    found = restore(arithmetic, weights, y, sums, 0.0, math.inf, insist=True)
    return None if found is None else floats(found.alpha)


def _stationarity(margin: Margin, w: Array, v: Array) -> Condition:
    """Measure how far v is from the subgradients of R at w."""
    if margin.norm == 1:
        gradient = np.sign(w)
        is_kink = abs(w) <= 1e-9 * abs(w).max()
        distance = np.where(is_kink, abs(v) - 1, abs(v - gradient))
    else:
        gradient = w if margin.power == 2 else w / norm_of(w, 2)
        distance = abs(v - gradient)
    return Condition.worst(STATIONARITY, distance, abs(gradient).max(), "feature")
