"""Search for a direction along which a logistic or multinomial loss with no penalty falls for ever."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robustsep.checker.equalities import MAX_ENCLOSED
from robustsep.checker.multiclass.repairs import pair_rows
from robustsep.checker.point import Point
from robustsep.checker.processor import require_readable
from robustsep.checker.separation.infimum import (
    all_pairs,
    in_the_limit,
    is_descent,
    rows_off,
    with_cone_rows,
    with_params,
)
from robustsep.checker.separation.witnesses import Verdict, encloses_cancelling, margins, signed_rows
from robustsep.data.arrays import Array, Matrix
from robustsep.data.errors import InputError
from robustsep.modelling.formulation import Problem
from robustsep.modelling.structures import ClassRisk
from robustsep.solvers.dispatch import best_answer
from robustsep.solvers.run import Run
from robustsep.solvers.separation.search import decide_rows, overlaps_plainly, widened
from robustsep.solvers.separation.unpenalised import penalised_points

FIRST_COSTS = (1e4, 1e8)


class Search(NamedTuple):
    """A proved direction, or whether it is proved that there is none. `start` is a good point met on the way."""

    direction: Point | None = None
    is_decided: bool = True
    start: Point | None = None


def has_full_search(problem: Problem) -> bool:
    """Say whether the search covers every direction. With some uncertainty sets it only tries a few."""
    sets = getattr(problem.structure, "uncertainty", None)
    return sets is None or sets.norm is not None and not problem.structure.penalty.is_bounded


def search_direction(problem: Problem, run: Run) -> Search:
    """Find a direction of descent, or prove that there is none."""
    data, risk = problem.data, problem.structure
    require_readable(data.X)
    if isinstance(risk, ClassRisk):
        return _for_many_classes(problem, run)
    if overlaps_plainly(data, risk.intercept, run):
        return Search()
    run = replace(run.inner(1e-9), start=None)
    if risk.uncertainty is None:
        return _for_rows_alone(problem, run, *risk.penalty.limits(data.p))
    return _for_sets(problem, run) if has_full_search(problem) else _among_guesses(problem, run)


def _for_rows_alone(problem: Problem, run: Run, lower: Array, upper: Array) -> Search:
    """Search within these bounds, and ignore any uncertainty sets."""
    data, intercept = problem.data, problem.structure.intercept
    rows = signed_rows(data, intercept)
    Z, columns = with_cone_rows(rows, lower, upper)
    if not len(columns):
        return Search()
    is_plain = Z.shape[0] == data.n and Z.shape[1] > 1  # then the last column still holds the labels
    found = decide_rows(Z, intercept and is_plain, run)
    plane = widened(found.plane, columns, rows.shape[1])
    if plane is None or not margins(rows, plane).any():  # no plane leaves more rows off it than the one found
        return Search(is_decided=found.verdict is not Verdict.UNDECIDED)
    return Search(_as_point(plane, data.p))


def _for_sets(problem: Problem, run: Run) -> Search:
    from robustsep.solvers.separation.error_bars import decide_sets

    data, risk = problem.data, problem.structure
    with np.errstate(all="ignore"):  # a proposal that overflows simply fails the check
        found, _ = decide_sets(data, risk.uncertainty, risk.intercept, run)
    if found.plane is not None and is_descent(problem, _as_point(found.plane, data.p)):
        return Search(_as_point(found.plane, data.p))
    return Search(is_decided=found.verdict is Verdict.NONE)


def _among_guesses(problem: Problem, run: Run) -> Search:
    """Try a few directions. One that separates the sets separates the rows, so there is none if the rows have none."""
    of_rows = _for_rows_alone(problem, run, *problem.structure.penalty.limits(problem.data.p))
    if of_rows.direction is None:
        return of_rows
    proved = []
    for guess in _guesses(problem, run, of_rows.direction):
        if guess is not None and guess.w is not None and is_descent(problem, guess):
            if in_the_limit(problem, guess) is None:
                return Search(guess)
            proved.append(guess)
    best = max(proved, key=lambda direction: rows_off(problem, direction).sum(), default=None)
    return Search(best, is_decided=best is not None)


def _guesses(problem: Problem, run: Run, of_rows: Point) -> Iterator[Point | None]:
    """Yield the rows' own direction, one in the features that are certain, and the plane of least hinge loss."""
    yield of_rows
    risk = problem.structure
    lower, upper = risk.penalty.limits(problem.data.p)
    is_uncertain = risk.uncertainty.uncertain_features(problem.data.p)
    yield _for_rows_alone(problem, run, np.where(is_uncertain, 0, lower), np.where(is_uncertain, 0, upper)).direction
    cone = [np.where(np.isfinite(limit), 0, limit) for limit in (lower, upper)]
    plane = best_answer(with_params(problem, loss="hinge", bounds=cone), "auto", run.inner(1e-3), False)[0].point
    if plane.w is not None:
        plane = plane.rounded()
        yield Point(np.clip(plane.w, *cone), plane.b)


def _for_many_classes(problem: Problem, run: Run) -> Search:
    """Solve with a slight penalty, which settles most data. The rest takes the full search, over all pairs."""
    data, risk = problem.data, problem.structure
    rows, rivals = all_pairs(problem)
    Z = pair_rows(data.X, data.y, rows, rivals, risk.classes, risk.intercept)
    for point, _ in penalised_points(problem, run, FIRST_COSTS):
        direction = Point(point.w, point.b)
        is_all_right = ((data.X @ point.w.T + point.b).argmax(axis=1) == data.y).all()
        if is_all_right and is_descent(problem, direction) and in_the_limit(problem, direction) is None:
            return Search(direction)
        if _flows_cancel(Z, -point.alpha[rows, rivals]):
            return Search(start=point)
    if Z.shape[1] > MAX_ENCLOSED:
        raise InputError(
            f"With no penalty, classes that overlap can have up to {MAX_ENCLOSED:,} free weights, and these have "
            f'{Z.shape[1]:,}. Add a penalty, such as penalty="l2".'
        )
    found = decide_rows(Z, False, replace(run.inner(1e-9), start=None))
    if found.plane is None:
        return Search(None, found.verdict is Verdict.NONE, point)
    planes = widened(found.plane, np.arange(Z.shape[1]), risk.classes * (data.p + risk.intercept))
    assert planes is not None
    planes = planes.reshape(risk.classes, -1)
    b = planes[:, -1] if risk.intercept else np.zeros(risk.classes)
    return Search(Point(planes[:, : data.p], b), True, point)


def _flows_cancel(Z: Matrix, flows: Array) -> bool:
    """Say whether floats can prove, from a solver's flows, that the pairs overlap in every direction."""
    used = np.flatnonzero(flows > 0)
    return Z.shape[1] <= min(len(used), MAX_ENCLOSED) and encloses_cancelling(Z[used], flows[used])


def _as_point(plane: Array, p: int) -> Point:
    return Point(plane[:p], plane[-1] if len(plane) > p else 0.0)
