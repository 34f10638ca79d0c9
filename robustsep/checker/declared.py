"""Bounds for a user's formulation, which declares no structure: each side's objective at a feasible point."""

import math
from typing import Any

import numpy as np

from robustsep.checker.point import DUAL_FEASIBILITY, PRIMAL_FEASIBILITY, Condition, Evidence


def evaluate(primal: Any, dual: Any | None, tol: float) -> Evidence:
    """Read two CVXPY problems whose variables hold values. Objectives and violations are computed afresh."""
    sense = 1 if primal.objective.NAME == "minimize" else -1
    value, worth, feasibility = _side(primal, PRIMAL_FEASIBILITY)
    achieved = value + sense * worth if feasibility.violation <= tol else sense * math.inf
    conditions, bound = [feasibility], -sense * math.inf
    if dual is None:
        assumption = "Only feasibility was checked: with no dual, nothing shows that the answer is optimal."
    else:
        dual_value, worth, dual_feasibility = _side(dual, DUAL_FEASIBILITY)
        dual_value -= sense * worth
        conditions.append(dual_feasibility)
        assumption = "The gap rests on the dual that was supplied, and on both points being feasible within tol."
        if sense * (dual_value - achieved) > tol * max(abs(dual_value), abs(achieved)):
            assumption = f"The dual's value, {dual_value:.9g}, is past the primal's, so it is not this problem's dual."
        elif dual_feasibility.violation <= tol:
            bound = dual_value
    lower, upper = sorted((bound, achieved))
    return Evidence(lower, upper, value, conditions=conditions, assumptions=(assumption,))


def _side(built: Any, name: str) -> tuple[float, float, Condition]:
    """The objective, twice what the violations gain it at the multipliers' prices, and the worst one."""
    if any(variable.value is None for variable in built.variables()):
        return math.nan, 0.0, Condition(name, math.inf)
    worth, worst = 0.0, Condition(name, 0.0)
    for number, constraint in enumerate(built.constraints):
        kind = f"constraint {constraint.label or number}, entry"
        found = Condition.worst(name, violations := np.ravel(constraint.violation()), kind=kind)
        prices = [abs(np.ravel(v.value)) for v in constraint.dual_variables if v.value is not None]
        if prices:
            is_paired = prices[0].shape == violations.shape
            worth += 2 * float(prices[0] @ violations if is_paired else prices[0].sum() * found.violation)
        worst = worst if found.violation <= worst.violation else found
    return float(built.objective.value), worth, worst
