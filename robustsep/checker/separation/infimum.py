"""Bounds for the logistic loss with no penalty, on data that a plane d separates.

Going along d raises some margins and lowers none, so every point can be bettered and none is a minimiser. The
losses of the rows off the plane tend to 0. So the infimum is that of the rows on the plane alone.
"""

import math
from dataclasses import replace

import numpy as np

from robustsep.checker.certificate import Certificate
from robustsep.checker.check import check
from robustsep.checker.point import Point, floats
from robustsep.data.arrays import Array
from robustsep.modelling.formulation import Problem
from robustsep.modelling.structures import Risk


def may_lack_minimizer(problem: Problem) -> bool:
    shape = problem.structure
    return type(shape) is Risk and not shape.loss.is_regression and not shape.loss.has_margin and shape.penalty.is_zero


def check_infimum(problem: Problem, direction: Point, point: Point, tol: float, exact: bool) -> Certificate:
    """Judge the direction, and bound the infimum by `point`, whose α is for the rows on the plane."""
    name, is_finite = problem.formulation.name, np.isfinite(floats(np.append(direction.w, direction.b))).all()
    signs = signs_along(problem, direction) if is_finite and may_lack_minimizer(problem) else np.zeros(1)
    if not (signs.min() >= 0 and signs.max() > 0 and problem.structure.penalty.is_absent):
        faults = ("the loss does not fall for ever along the direction",)
        return Certificate(name, 0.0, math.inf, math.inf, tol, True, faults=faults, direction=direction)
    if signs.all():
        return Certificate(name, 0.0, 0.0, 0.0, tol, True, exact=True, direction=direction)
    rest = check(on_rows(problem, np.flatnonzero(signs == 0)), point, tol, exact=exact)
    return replace(rest, direction=direction, alpha=None)


def signs_along(problem: Problem, direction: Point) -> Array:
    """The exact sign of the rate at which each row's worst margin grows."""
    from robustsep.checker.separation.sets import Sets, sides
    from robustsep.checker.separation.witnesses import margins, signed_rows

    data, intercept, shape = problem.data, problem.params["intercept"], problem.structure.uncertainty
    Z, plane = signed_rows(data, intercept), np.append(direction.w, [direction.b] * intercept)
    return np.sign(margins(Z, plane)) if shape is None else sides(Sets(Z, data.y, data.p, shape), plane)


def on_rows(problem: Problem, rows: Array) -> Problem:
    """The same problem on these of its rows, which may all be of one class."""
    data, params = problem.data.take(rows), dict(problem.params)
    for name in problem.formulation.per_row:
        if np.ndim(params[name]) == 2 and len(params[name]) > 1:
            params[name] = np.asarray(params[name])[rows]
    assert problem.formulation.structure is not None
    structure, kept = problem.formulation.structure(data, **params), problem.kept
    return replace(problem, data=data, params=params, structure=structure, kept=rows if kept is None else kept[rows])
