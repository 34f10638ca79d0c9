"""Bounds for  min ½‖w‖²  s.t.  |rᵢ| ≤ ε.

Only a model that is inside the tube, whatever the rounding, bounds it from above. If Σ αᵢφ(xᵢ) = 0 and the dual's value
is positive at α, then it grows without end along α, and no function fits in the tube.
"""

import math

import numpy as np

from robustsep.checker.kernel.bounds import Expander, dual_at_least, dual_square, no_bounds
from robustsep.checker.kernel.expansion import residuals
from robustsep.checker.point import COMPLEMENTARITY, PRIMAL_FEASIBILITY, Condition, Evidence, Point, floats
from robustsep.checker.repairs import balanced, clipped, dual_feasibility
from robustsep.checker.rounding import Floats, sum_at_most
from robustsep.data.dataset import Dataset
from robustsep.modelling.kernel_structure import HardTube


def hard_tube_bounds(
    shape: HardTube, data: Dataset, point: Point, expand: Expander, arithmetic: Floats, tol: float
) -> Evidence:
    evidence = no_bounds(shape)
    sign, target = shape.sign_and_target(data)
    cap, eps = shape.limits(data)[1], shape.loss.pieces.eps
    model = None if point.w is None else expand(arithmetic.number(point.w), arithmetic)
    if model is not None:
        r, error = residuals(model, point.b, sign, target, arithmetic)
        reach = abs(r) + error
        evidence.conditions.append(Condition.worst(PRIMAL_FEASIBILITY, reach - eps, eps))
        evidence.squared_norm = model.square
        evidence.objective = model.square / 2
        evidence.upper = sum_at_most(model.max_square / 2) if sum_at_most(reach.max()) <= eps else math.inf
    if point.alpha is None:
        return evidence

    evidence.conditions += dual_feasibility(point.alpha, -cap, cap, sign if shape.intercept else None)
    alpha = clipped(arithmetic, point.alpha, -cap, cap)
    alpha = balanced(arithmetic, alpha, sign) if shape.intercept else alpha
    a = evidence.alpha = floats(alpha)
    if model is None and a.any():
        from robustsep.checker.kernel.exact import vanishing

        weights = vanishing(shape.gram, abs(a), np.sign(a), cap, shape.intercept)
        if weights is not None and dual_at_least(np.sign(a) * weights, target, eps, 0.0, Floats(arithmetic.rows)) > 0:
            evidence.lower = math.inf
            evidence.alpha = np.sign(a) * weights
            return evidence
    square = dual_square(alpha, model, expand, arithmetic, tol * abs(evidence.objective))
    evidence.lower = max(evidence.lower, dual_at_least(alpha, target, eps, square, arithmetic))
    if model is not None:
        evidence.conditions.append(Condition.worst(COMPLEMENTARITY, eps * abs(a) - a * r, evidence.objective))
    return evidence
