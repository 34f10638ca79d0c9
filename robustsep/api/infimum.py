"""The logistic loss with no penalty has a minimiser only if no plane separates the classes."""

from dataclasses import replace

import numpy as np

from robustsep.api.separability import answer_for
from robustsep.api.solution import Solution
from robustsep.checker.certificate import Certificate
from robustsep.checker.point import Point
from robustsep.checker.separation.infimum import check_infimum, on_rows, signs_along
from robustsep.data.errors import listing
from robustsep.modelling.formulation import Problem
from robustsep.results.separability import witness_from
from robustsep.solvers.dispatch import best_answer
from robustsep.solvers.run import Run, Solver
from robustsep.solvers.separation.search import overlaps_plainly

SEARCH = Solver("separability", lambda problem: False, lambda problem, run: iter(()))
UNKNOWN = "it is undecided whether a plane separates the classes, in which case there is no minimiser"
SEPARATED = "a plane separates the classes, so there is no minimiser and any answer can be bettered"


def direction_of(problem: Problem, run: Run) -> tuple[Point | None, bool]:
    """The direction along which the objective falls for ever, if any, and whether that is decided."""
    if overlaps_plainly(problem.data, problem.params["intercept"], run):
        return None, True
    answer = answer_for(problem, run.inner(1e-9))
    if not answer.proved or answer.witness is None or answer.witness.exact.w is None:
        return None, answer.proved
    direction = replace(answer.witness.exact, alpha=None)
    return direction if signs_along(problem, direction).any() else None, True


def infimum_answer(problem: Problem, solver: str, run: Run, exact: bool) -> tuple[Certificate, Solver]:
    """As `best_answer`. On separated data the certificate holds the direction and bounds the infimum."""
    direction, is_decided = direction_of(problem, run)
    if direction is None:
        certificate, winner = best_answer(problem, solver, run, exact)
        return replace(certificate, faults=certificate.faults + (UNKNOWN,) * (not is_decided)), winner
    point, winner = Point(), SEARCH
    if len(on_plane := np.flatnonzero(signs_along(problem, direction) == 0)):
        found, winner = best_answer(on_rows(problem, on_plane), solver, replace(run, start=None), exact)
        point = found.point if found.upper < np.inf else Point(np.zeros(problem.data.p), 0.0, found.point.alpha)
    return check_infimum(problem, direction, point, run.tol, exact), winner


def faults_of_any_point(problem: Problem, run: Run) -> tuple[str, ...]:
    """What keeps every answer from being optimal, however small its gap."""
    direction, is_decided = direction_of(problem, run)
    return (SEPARATED,) if direction is not None else (UNKNOWN,) * (not is_decided)


def explained(problem: Problem, solution: Solution) -> Solution:
    """A `no_minimizer` answer has no model. It has a witness, and advice."""
    if (direction := solution.certificate.direction) is None:
        return solution
    is_off = signs_along(problem, direction) > 0
    witness = witness_from(problem, np.append(direction.w, direction.b), is_off)
    cause, cure = "The classes are separable", "solve hard_margin"
    if not is_off.all():
        cause = f"A plane in {listing(witness.features)} separates {is_off.sum():,} rows and holds the rest"
        cure = "leave out those features or rows"
    note = (
        f"{cause}, so the logistic loss falls for ever along `direction` and has no minimiser. "
        f'Add a penalty, such as penalty="l2", or {cure}.'
    )
    return replace(solution, model=None, witness=witness, notes=(note,))
