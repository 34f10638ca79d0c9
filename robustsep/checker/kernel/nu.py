"""Bounds for the ν problems, in which the margin or the tube's width is a variable.

Any value of that variable gives an upper bound, so a point need not hold it: the best one follows from the scores.
"""

import numpy as np

from robustsep.atoms.losses.epsilon_insensitive import EpsilonInsensitive
from robustsep.checker.hull import summing_to_one
from robustsep.checker.kernel.bounds import Expander, dual_at_least, dual_square, no_bounds, with_true_caps
from robustsep.checker.kernel.expansion import Expansion, residuals
from robustsep.checker.point import COMPLEMENTARITY, DUAL_FEASIBILITY, Condition, Evidence, Point, floats
from robustsep.checker.repairs import balanced, clipped, dual_feasibility, signed
from robustsep.checker.risk import loss_at_most
from robustsep.checker.rounding import DRIFT, TINY, Floats, sum_at_most, total
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.modelling.kernel_structure import FreeMargin, FreeTube
from robustsep.modelling.structures import members

MAX_SCALE = 1e100  # of a model beside its hull weights, so that squares of either neither overflow nor underflow


def margin_bounds(
    shape: FreeMargin, data: Dataset, point: Point, expand: Expander, arithmetic: Floats, tol: float
) -> Evidence:
    """Bound the ν-SVM. The model has margins of 1, and α is any multiple of the hull weights."""
    evidence = no_bounds(shape)
    evidence.upper = evidence.objective = 0.0  # at w = 0
    cap = shape.limits(data)[1]
    hulls = [np.flatnonzero(row) for row in members(data.y, shape.intercept)]
    model = None if point.w is None else expand(arithmetic.number(point.w), arithmetic)
    if model is not None:
        r, error = residuals(model, point.b, data.y, np.ones(data.n), arithmetic)
        _bound_best_multiple(shape, model, r, error, cap, len(hulls), evidence)
    if point.alpha is None:
        return evidence

    scale = total(abs(floats(point.alpha))) / len(hulls)
    scale = scale if 1 / MAX_SCALE < scale < MAX_SCALE else 1.0
    given = arithmetic.number(point.alpha) / arithmetic.number(scale)
    evidence.conditions += dual_feasibility(given, 0 * cap, cap, data.y if shape.intercept else None)
    weights = clipped(arithmetic, given, 0 * cap, cap)
    for rows in hulls:
        weights[rows] = summing_to_one(arithmetic, weights[rows], cap[rows])
    a = floats(weights)
    evidence.alpha = scale * a
    if evidence.upper == 0:
        from robustsep.checker.kernel.exact import vanishing

        common = vanishing(shape.gram, a, data.y, cap, shape.intercept)
        if common is not None:  # the reduced hulls meet
            evidence.lower = 0.0
            evidence.alpha = common
            return evidence
    beta = signed(weights, data.y) * arithmetic.number(scale)  # near the model's own, whose sums then serve
    square = dual_square(beta, model, expand, arithmetic, tol * abs(evidence.objective) * scale**2) / scale**2
    for rows in hulls:
        square = with_true_caps(square, (cap - a)[rows], shape.gram.lengths[rows])
    evidence.lower = -sum_at_most(square / 2, TINY)
    if model is not None:
        row_gaps = (cap * shape.loss.value(r) - a * r) / scale
        evidence.conditions.append(Condition.worst(COMPLEMENTARITY, row_gaps, abs(evidence.objective)))
    return evidence


def _bound_best_multiple(
    shape: FreeMargin, model: Expansion, r: Array, error: Array, cap: Array, hulls: int, evidence: Evidence
) -> None:
    """Set the upper bound. The model times t has the margin t, and the value  t² ‖w‖² / 2 − t (hulls − loss)."""
    evidence.squared_norm = model.square
    loss = loss_at_most(shape.loss, r, error, cap)
    if not (model.max_square > 0 and 1 / MAX_SCALE < (hulls - loss) / model.max_square < MAX_SCALE):
        return
    t = (hulls - loss) / model.max_square
    evidence.upper = min(0.0, sum_at_most(t * t * model.max_square / 2, t * loss, -t * hulls))
    evidence.objective = t * (t * model.square / 2 + total(cap * shape.loss.value(r)) - hulls)


def tube_bounds(
    shape: FreeTube, data: Dataset, point: Point, expand: Expander, arithmetic: Floats, tol: float
) -> Evidence:
    """Bound ν regression. The dual is that of a tube of width 0, with a limit on ‖α‖₁."""
    evidence = no_bounds(shape)
    sign, target = shape.sign_and_target(data)
    cap, budget = shape.limits(data)[1], shape.budget(data)
    model = None if point.w is None else expand(arithmetic.number(point.w), arithmetic)
    if model is not None:
        r, error = residuals(model, point.b, sign, target, arithmetic)
        width = shape.best_width(data, r)
        loss = EpsilonInsensitive(epsilon=width if width < MAX_SCALE else 0.0)
        level = budget * loss.epsilon
        evidence.squared_norm = model.square
        evidence.objective = model.square / 2 + total(cap * loss.value(r)) + level
        evidence.upper = sum_at_most(model.max_square / 2, loss_at_most(loss, r, error, cap), level)
    if point.alpha is None:
        return evidence

    evidence.conditions += dual_feasibility(point.alpha, -cap, cap, sign if shape.intercept else None)
    alpha = clipped(arithmetic, point.alpha, -cap, cap)
    spent = total(abs(floats(alpha)))
    allowed = budget * (1 - 4 * DRIFT) if budget > TINY else 0.0  # room for the rounding here, and in the balance
    if spent > allowed:
        excess = Condition(DUAL_FEASIBILITY, max(0.0, 1 - budget / spent))
        evidence.conditions[0] = max(evidence.conditions[0], excess, key=lambda condition: condition.violation)
        alpha = alpha * arithmetic.number(allowed / spent)
    alpha = balanced(arithmetic, alpha, sign) if shape.intercept else alpha
    a = evidence.alpha = floats(alpha)
    square = dual_square(alpha, model, expand, arithmetic, tol * abs(evidence.objective))
    evidence.lower = max(evidence.lower, dual_at_least(alpha, target, 0.0, square, arithmetic))
    if model is not None:
        row_gaps = cap * loss.value(r) - a * r + loss.conjugate(a)
        evidence.conditions.append(Condition.worst(COMPLEMENTARITY, row_gaps, abs(evidence.objective)))
    return evidence
