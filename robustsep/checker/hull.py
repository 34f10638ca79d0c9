"""Bounds for the distance between two (reduced) hulls.

Hull weights name a pair of points, whose distance is an upper bound. Along any direction w the hulls are
intervals, and the space between them, over ‖w‖*, is a lower bound.
"""

import math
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
from robustsep.checker.rounding import DRIFT, TINY, Floats, flushed, norm_at_most, norm_of, sum_at_most, total, up
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.modelling.structures import DUAL_NORM, Hull, caps_at_most, members


def evaluate(hull: Hull, data: Dataset, point: Point, arithmetic: Floats, tol: float) -> Evidence:
    """Bound the distance from below by the point's direction, and from above by its hull weights."""
    evidence = Evidence()
    y = data.y
    membership = members(y, hull.intercept)
    hulls = [np.flatnonzero(row) for row in membership]
    cap = hull.mu * data.sample_weight
    has_plane = point.w is not None and floats(point.w).any()
    if has_plane:
        w = floats(point.w)
        r, error = arithmetic.residuals(point.w, point.b, y, 0.0)
        margins = -r - error
        dual_norm = norm_at_most(w, DUAL_NORM[hull.norm])
        evidence.lower = distance_at_least([(margins[rows], cap[rows]) for rows in hulls], dual_norm)
    if point.alpha is None:
        return evidence

    evidence.conditions.append(_feasibility(floats(point.alpha), cap, hulls))
    safe_cap = flushed(caps_at_most(hull.mu, data.sample_weight))
    alpha = clipped(arithmetic, point.alpha, 0.0, safe_cap)
    for rows in hulls:
        alpha[rows] = summing_to_one(arithmetic, alpha[rows], safe_cap[rows])
    evidence.alpha = floats(alpha)
    if evidence.lower == 0:
        common = restore(arithmetic, alpha, y, [(row, 1.0) for row in membership], 0.0, safe_cap, insist=True)
        if common is not None:
            return Evidence(0.0, 0.0, 0.0, floats(common.alpha), evidence.conditions)
    # What rounding leaves of a sum can be made good by scaling, unless there are caps: then any row may take it.
    radius = DRIFT if hull.mu < math.inf else 0.0
    v, v_error = arithmetic.correlations(signed(alpha, y), radius)
    evidence.objective = norm_of(v, hull.norm)
    evidence.upper = up(norm_of(abs(v) + v_error, hull.norm))
    if has_plane and dual_norm * evidence.objective > 0:
        size = dual_norm * evidence.objective
        evidence.conditions += [
            Condition(STATIONARITY, max(0.0, 1 - float(w @ v) / size), "feature"),
            Condition.worst(COMPLEMENTARITY, _row_gaps(evidence.alpha, margins, cap, hulls), size),
        ]
    return evidence


def distance_at_least(hulls: list[tuple[Array, Array]], dual_norm: float) -> float:
    """Bound the distance from below, given each hull's margins and caps, and a bound on ‖w‖*.

    Whatever the level is, a hull's points have margins  Σ αᵢmᵢ ≥ level − Σ capᵢ (level − mᵢ)₊.
    """
    terms = []
    for margins, cap in hulls:
        if not np.isfinite(margins).all():
            return 0.0
        level = _level(margins, cap)
        is_below = margins < level
        terms += [-level, total(np.maximum(cap[is_below], TINY) * (level - margins[is_below]))]
    distance = -sum_at_most(*terms, TINY) / dual_norm
    return distance if TINY < distance < math.inf else 0.0


def _level(margins: Array, cap: Array) -> float:
    """Return the margin at which the caps of the rows below it first add up to 1."""
    count = int(min(len(cap), 1 / cap.min() + 1))
    if count == 1:
        return float(margins.min())
    lowest = np.argpartition(margins, count - 1)[:count]
    lowest = lowest[np.argsort(margins[lowest])]
    place = int(np.searchsorted(np.cumsum(cap[lowest]), 1.0))
    return float(margins[lowest[min(place, count - 1)]])


def summing_to_one(arithmetic: Floats, alpha: Array, cap: Array) -> Any:
    """Scale the weights to a sum of 1. Where caps forbid that, rows share the shortfall by their room."""
    weight = arithmetic.total(alpha)
    if weight >= 1 or (weight > 0 and cap.min() == math.inf):
        return alpha / weight
    room = arithmetic.number(np.minimum(cap, 1)) - alpha
    support_room = room * (alpha > 0).astype(int)
    if arithmetic.total(support_room) >= 1 - weight:  # then no new row is needed
        room = support_room
    return alpha + room * ((1 - weight) / (arithmetic.total(room) or 1))


def _feasibility(given: Array, cap: Array, hulls: list[Array]) -> Condition:
    """Measure how far the weights are outside their limits, or from sums of 1."""
    off_one = max(abs(total(given[rows]) - 1) for rows in hulls)
    outside = Condition.worst(PRIMAL_FEASIBILITY, np.maximum(-given, given - cap))
    return outside if outside.violation >= off_one else Condition(PRIMAL_FEASIBILITY, off_one)


def _row_gaps(alpha: Array, margins: Array, cap: Array, hulls: list[Array]) -> Array:
    """Return each row's share of the gap. A row above its hull's level should have no weight, one below it its cap."""
    above = margins.copy()
    for rows in hulls:
        above[rows] -= _level(margins[rows], cap[rows])
    return np.where(above > 0, alpha, alpha - np.minimum(cap, 1)) * above
