"""Bounds for the logistic or the multinomial loss with no penalty, on data that a direction d separates.

Going along d keeps any bounds on the weights, raises some margins and lowers none. So every point can be bettered, and
none is a minimiser. The losses of the margins that rise tend to 0, so the infimum is that of the others alone.
With many classes, a row has a margin f_y − fₖ over each rival class k.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.checker.certificate import Certificate
from robustsep.checker.check import check
from robustsep.checker.multiclass.bounds import LimitingRisk
from robustsep.checker.multiclass.repairs import pair_rows
from robustsep.checker.narrowing import narrowing_of
from robustsep.checker.point import Point, floats
from robustsep.checker.processor import departures, require_readable
from robustsep.checker.risk import worst_residuals
from robustsep.checker.rounding import Floats
from robustsep.data.arrays import Array, Matrix
from robustsep.modelling.formulation import Problem
from robustsep.modelling.structures import ClassRisk, Risk
from robustsep.operators.rows import Rows


def may_lack_minimizer(problem: Problem) -> bool:
    """Say whether the loss never reaches 0, and neither a penalty nor bounds keep the weights finite."""
    risk = problem.structure
    if isinstance(risk, ClassRisk):
        return risk.penalty.is_zero
    if type(risk) is not Risk or risk.loss.is_regression or risk.loss.has_margin or not risk.penalty.is_zero:
        return False
    return not np.isfinite(risk.penalty.limits(problem.data.p)).all()


def check_infimum(problem: Problem, direction: Point, point: Point, tol: float, exact: bool) -> Certificate:
    """Judge the direction, and bound the infimum by `point`, which is for the problem `in_the_limit`."""
    name = problem.formulation.name
    if not (may_lack_minimizer(problem) and is_descent(problem, direction)):
        faults = ("the loss does not fall for ever along the direction",)
        return Certificate(name, 0.0, math.inf, math.inf, tol, True, faults=faults, direction=direction)
    limit = in_the_limit(problem, direction)
    if limit is None:
        notes = departures()
        return Certificate(name, 0.0, 0.0, 0.0, tol, not notes, notes=notes, exact=True, direction=direction)
    return replace(check(limit, point, tol, exact=exact), direction=direction, alpha=None)


def shows_minimizer(certificate: Certificate) -> bool:
    """Say whether the multipliers prove that no direction separates two classes. Those of many never do.

    A lower bound above 0 took a feasible α, and with no penalty that means Σ αᵢ marginᵢ(d) ≤ 0 for every direction d
    that keeps the bounds. If every αᵢ is positive, no margin can rise unless another falls.
    """
    return certificate.proved and certificate.lower > 0 and bool((certificate.alpha > 0).all())


def is_descent(problem: Problem, direction: Point) -> bool:
    """Decide whether the direction keeps the bounds, raises some margins and lowers none."""
    if not np.isfinite(floats(np.append(direction.w, direction.b))).all():
        return False
    lower, upper = problem.structure.penalty.limits(problem.data.p)
    if (np.isfinite(lower) & (direction.w < 0) | np.isfinite(upper) & (direction.w > 0)).any():
        return False
    signs = signs_along(problem, direction)
    return bool(signs.min() >= 0 and signs.max() > 0)


def signs_along(problem: Problem, direction: Point) -> Array:
    """Return the sign of the rate at which each worst margin grows. With many classes there is one for each rival."""
    from robustsep.checker.separation.sets import Sets, sides
    from robustsep.checker.separation.witnesses import margins, signed_rows

    data, risk = problem.data, problem.structure
    require_readable(data.X)
    plane = as_plane(direction, risk.intercept)
    if isinstance(risk, ClassRisk):
        rows, rivals = all_pairs(problem)
        Z = pair_rows(data.X, data.y, rows, rivals, risk.classes + 1, risk.intercept)  # so that no class is left out
        signs = np.zeros((data.n, risk.classes))
        signs[rows, rivals] = np.sign(margins(Z, plane))
        return signs
    sets = risk.uncertainty
    Z = signed_rows(data, risk.intercept)
    if sets is None or not (direction.w[sets.uncertain_features(data.p)] != 0).any():
        return np.sign(margins(Z, plane))
    if sets.norm is not None:
        return sides(Sets(Z, data.y, data.p, sets), plane)
    return _signs_in_floats(problem, direction)


def _signs_in_floats(problem: Problem, direction: Point) -> Array:
    """For sets with no exact test: 1 where a margin is proved to rise, and −1 elsewhere."""
    data, risk = problem.data, problem.structure
    with np.errstate(all="ignore"):
        b = direction.b if risk.intercept else 0.0
        r, error = worst_residuals(risk, Floats(Rows(data.X)), direction.w, b, data.y, 0.0)
        return np.where(r + error < 0, 1.0, -1.0)


def rows_off(problem: Problem, direction: Point) -> Array:
    """Say which rows have a margin that rises along the direction."""
    narrow = narrowing_of(problem, direction.w)
    signs = (
        signs_along(problem, direction) if narrow is None else signs_along(narrow.problem, narrow.narrowed(direction))
    )
    return (signs if signs.ndim == 1 else signs.max(axis=1)) > 0


def in_the_limit(problem: Problem, direction: Point) -> Problem | None:
    """Return the problem without the margins that rise along the direction, or None if they all do."""
    risk = problem.structure
    rises = signs_along(problem, direction) > 0
    if isinstance(risk, ClassRisk):
        if rises[all_pairs(problem)].all():
            return None
        return replace(problem, structure=LimitingRisk(**vars(risk), is_behind=rises))
    return None if rises.all() else _on_rows(problem, np.flatnonzero(~rises))


def _on_rows(problem: Problem, rows: Array) -> Problem:
    """Return the same problem on these of its rows, which may all be of one class."""
    changes = {
        name: np.asarray(problem.params[name])[rows]
        for name in problem.formulation.per_row
        if np.ndim(problem.params[name]) == 2 and len(problem.params[name]) > 1
    }
    kept = rows if problem.kept is None else problem.kept[rows]
    return with_params(replace(problem, data=problem.data.take(rows), kept=kept), **changes)


def with_params(problem: Problem, **changes: Any) -> Problem:
    """Return the problem with other parameters."""
    assert problem.formulation.structure is not None
    params = problem.params | changes
    return replace(problem, params=params, structure=problem.formulation.structure(problem.data, **params))


def as_plane(direction: Point, intercept: bool) -> Array:
    """Return w and then b as one vector, class after class if there are many."""
    parts = [np.atleast_2d(direction.w)]
    if intercept:
        parts.append(np.reshape(direction.b, (-1, 1)))
    return np.hstack(parts).ravel()


def all_pairs(problem: Problem) -> tuple[Array, Array]:
    """Return each row's number beside each class other than its own."""
    rows, rivals = np.nonzero(np.arange(problem.structure.classes) != problem.data.y[:, None])
    return rows, rivals


def with_cone_rows(Z: Matrix, lower: Array, upper: Array) -> tuple[Matrix, Array]:
    """Restate bounds on the first columns of Z as margins. Return the new matrix, and which columns it keeps.

    A direction must be 0 where both bounds are finite, so those columns go. One finite bound fixes its sign, which is
    the margin of a unit row. These rows come after those of Z.
    """
    signs = np.zeros(Z.shape[1])
    signs[: len(lower)] = np.select([np.isfinite(lower), np.isfinite(upper)], [1.0, -1.0])
    columns = np.setdiff1d(np.arange(Z.shape[1]), np.flatnonzero(np.isfinite(lower) & np.isfinite(upper)))
    signs = signs[columns]
    if not signs.any():
        return Z[:, columns], columns
    unit_rows = sp.diags_array(signs, format="csr")[np.flatnonzero(signs)]
    if sp.issparse(Z):
        return sp.vstack([Z[:, columns], unit_rows], format="csr"), columns
    return np.vstack([Z[:, columns], unit_rows.toarray()]), columns
