"""The logistic loss with no penalty has a minimiser only if no plane separates the classes. So ask that first."""

from dataclasses import replace

import numpy as np

from formulations.errors import listing
from formulations.record import Problem
from robustsep.certificates.certificate import Certificate
from robustsep.certificates.point import Point
from robustsep.certificates.separation import Verdict
from robustsep.certificates.separation_infimum import check_infimum, on_rows, signs_along
from robustsep.separation.answers import witness_from
from robustsep.separation.search import overlaps_plainly
from robustsep.separation.verdicts import answer_for
from robustsep.solution import Solution
from robustsep.solvers.dispatch import best_answer
from robustsep.solvers.run import Run, Solver

SEARCH = Solver("separability", lambda problem: False, lambda problem, run: iter(()))
UNKNOWN = "it is undecided whether a plane separates the classes, in which case there is no minimiser"


def infimum_answer(problem: Problem, solver: str, run: Run, exact: bool) -> tuple[Certificate, Solver]:
    """As `best_answer`. On separated data the certificate holds the direction, and its bounds are the infimum's."""
    if overlaps_plainly(problem.data, problem.params["intercept"], run):
        return best_answer(problem, solver, run, exact)
    answer = answer_for(problem, run.inner(1e-9))
    direction = answer.witness and replace(answer.witness.exact, alpha=None)
    has_plane = answer.proved and direction is not None and direction.w is not None
    if not (direction and has_plane and (signs := signs_along(problem, direction)).any()):
        certificate, winner = best_answer(problem, solver, run, exact)
        if answer.verdict is Verdict.UNDECIDED:
            certificate = replace(certificate, faults=(*certificate.faults, UNKNOWN))
        return certificate, winner
    point, winner = Point(), SEARCH
    if not signs.all():
        rest = on_rows(problem, np.flatnonzero(signs == 0))
        found, winner = best_answer(rest, solver, replace(run, start=None), exact)
        point = found.point if found.upper < np.inf else replace(found.point, w=np.zeros(rest.data.p), b=0.0)
    return check_infimum(problem, direction, point, run.tol, exact), winner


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
