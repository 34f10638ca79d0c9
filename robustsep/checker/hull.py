"""Bounds for the distance between two (reduced) hulls.

Hull weights name a pair of points, whose distance is an upper bound. Along any direction w the hulls are
intervals, and the space between them, over ‖w‖*, is a lower bound.
"""

from typing import Any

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
from robustsep.checker.repairs import clipped, signed
from robustsep.checker.rounding import DRIFT, Floats, down, norm_of, total, up
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.modelling.structures import DUAL_NORM, Hull, caps_at_most, members


def evaluate(hull: Hull, data: Dataset, point: Point, arithmetic: Floats, tol: float) -> Evidence:
    evidence, y, cap = Evidence(), data.y, hull.mu * data.sample_weight
    hulls = [np.flatnonzero(row) for row in members(y, hull.intercept)]
    has_plane = point.w is not None and floats(point.w).any()
    if has_plane:
        w, levels = floats(point.w), np.zeros(data.n)
        r, error = arithmetic.residuals(point.w, point.b, y, 0.0)
        margins, width = -r - error, 0.0
        for rows in hulls:  # Σ αᵢmᵢ ≥ level − Σ capᵢ (level − mᵢ)₊ for every level
            levels[rows] = level = _level(margins[rows], cap[rows])
            inside = rows[margins[rows] < level]
            width += down(down(level) - up(total(cap[inside] * (level - margins[inside]))))
        evidence.lower = max(0.0, down(width / up(norm_of(w, DUAL_NORM[hull.norm]))))
    if point.alpha is None:
        return evidence

    given = floats(point.alpha)
    unequal = max(abs(total(given[rows]) - 1) for rows in hulls)
    outside = Condition.worst(PRIMAL_FEASIBILITY, np.maximum(-given, given - cap))
    evidence.conditions.append(outside if outside.violation >= unequal else Condition(PRIMAL_FEASIBILITY, unequal))
    cap = caps_at_most(hull.mu, data.sample_weight)
    alpha = clipped(arithmetic, point.alpha, 0.0, cap)
    for rows in hulls:
        alpha[rows] = summing_to_one(arithmetic, alpha[rows], cap[rows])
    a = evidence.alpha = floats(alpha)
    if evidence.lower == 0:
        sums = [(row, 1.0) for row in members(y, hull.intercept)]
        if common := restore(arithmetic, alpha, y, sums, 0.0, cap, insist=True):
            return Evidence(0.0, 0.0, 0.0, floats(common.alpha), evidence.conditions)
    # What rounding leaves of a sum can be made good by scaling, unless there are caps: then any row may take it.
    v, v_error = arithmetic.correlations(signed(alpha, y), DRIFT * (hull.mu < np.inf))
    evidence.objective, evidence.upper = norm_of(v, hull.norm), up(norm_of(abs(v) + v_error, hull.norm))
    if has_plane and (size := norm_of(w, DUAL_NORM[hull.norm]) * evidence.objective) > 0:
        beyond = margins - levels
        row_gaps = np.where(beyond > 0, a, a - np.minimum(cap, 1)) * beyond
        evidence.conditions += [
            Condition(STATIONARITY, max(0.0, 1 - float(w @ v) / size), "feature"),
            Condition.worst(COMPLEMENTARITY, row_gaps, size),
        ]
    return evidence


def _level(margins: Array, cap: Array) -> float:
    """The margin at which the caps of the rows below it first add up to 1."""
    count = int(min(len(cap), 1 / cap.min() + 1))
    if count == 1:
        return float(margins.min())
    lowest = np.argpartition(margins, count - 1)[:count]
    lowest = lowest[np.argsort(margins[lowest])]
    return float(margins[lowest[min(int(np.searchsorted(np.cumsum(cap[lowest]), 1.0)), count - 1)]])


def summing_to_one(arithmetic: Floats, alpha: Array, cap: Array) -> Any:
    """Scale the weights; where caps forbid that, share the shortfall by room, among the support if it can."""
    weight = arithmetic.total(alpha)
    if weight >= 1 or (weight > 0 and cap[0] == np.inf):
        return alpha / weight
    room = arithmetic.number(np.minimum(cap, 1)) - alpha
    support_room = room * (alpha > 0).astype(int)
    room = support_room if arithmetic.total(support_room) >= 1 - weight else room
    return alpha + room * ((1 - weight) / (arithmetic.total(room) or 1))
