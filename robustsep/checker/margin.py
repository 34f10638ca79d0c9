"""Bounds for  min R(w)  s.t.  yᵢ f(xᵢ) ≥ 1.

A plane whose least margin m is positive is feasible once divided by m. A balanced α ≥ 0 with v = Σ αᵢyᵢxᵢ shows
that ‖w‖ ≥ Σ αᵢ / ‖v‖*. If v is exactly 0, no plane exists.
"""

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
from robustsep.checker.rounding import DRIFT, TINY, Floats, down, norm_of, total, up
from robustsep.data.dataset import Dataset
from robustsep.modelling.structures import DUAL_NORM, Margin


def evaluate(margin: Margin, data: Dataset, point: Point, arithmetic: Floats, tol: float) -> Evidence:
    evidence, y = Evidence(), data.y
    if point.w is not None:
        w = floats(point.w)
        r, error = arithmetic.leading_residuals(point.w, point.b, y, 0.0)
        least = float((-r - error).min())
        evidence.conditions.append(Condition.worst(PRIMAL_FEASIBILITY, 1 + r + error))
        if least > 0:
            size = norm_of(w, margin.norm)
            evidence.objective = _objective(margin, size / min(1, -r.max()))
            evidence.upper = up(_objective(margin, up(size / min(1, least)))) + TINY * bool(margin.power)
    if point.alpha is None:
        return evidence

    evidence.conditions += dual_feasibility(point.alpha, 0.0, np.inf, y if margin.intercept else None)
    alpha = clipped(arithmetic, point.alpha, 0.0, np.inf)
    if evidence.upper == np.inf and alpha.any():
        sums = [(np.ones(data.n), 1.0 + margin.intercept), *[(y, 0.0)] * margin.intercept]
        weights = alpha * (arithmetic.number(sums[0][1]) / arithmetic.total(alpha))
        if common := restore(arithmetic, weights, y, sums, 0.0, np.inf, insist=True):
            return Evidence(lower=np.inf, alpha=floats(common.alpha))
    alpha = balanced(arithmetic, alpha, y) if margin.intercept else alpha
    a = evidence.alpha = floats(alpha) * bool(margin.power)  # with no objective, no constraint has a price
    if not a.any():
        return evidence
    v, v_error = arithmetic.correlations(signed(alpha, y))
    gain, pull = down(total(a) * (1 - DRIFT)), up(norm_of(abs(v) + v_error, DUAL_NORM[margin.norm]))
    if margin.power == 2:
        evidence.lower = max(0.0, down(gain - up(pull * pull / 2)) - TINY)
    elif pull > 0:
        evidence.lower = down(gain / max(pull, 1.0))
        evidence.alpha = a / max(pull, 1.0)
    if point.w is not None and w.any():
        # At the optimum v is a subgradient of R at w.
        gradient = np.sign(w) if margin.norm == 1 else w / norm_of(w, 2) ** (2 - margin.power)
        is_kink = (margin.norm == 1) & (abs(w) <= 1e-9 * abs(w).max())
        distance = np.where(is_kink, abs(v) - 1, abs(v - gradient))
        evidence.conditions += [
            Condition.worst(STATIONARITY, distance, abs(gradient).max(), "feature"),
            Condition.worst(COMPLEMENTARITY, a * abs(1 + r), gain),
        ]
    return evidence


def _objective(margin: Margin, size: float) -> float:
    return (0.0, size, size * size / 2)[margin.power]
