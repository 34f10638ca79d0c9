"""With no penalty, the logistic and the multinomial loss have a minimiser only if no direction separates the data."""

from dataclasses import replace

import numpy as np

from robustsep.api.solution import Solution
from robustsep.checker.certificate import Certificate
from robustsep.checker.point import Point
from robustsep.checker.separation.infimum import check_infimum, in_the_limit, rows_off, shows_minimizer
from robustsep.data.errors import InputError, listing
from robustsep.modelling.formulation import Problem
from robustsep.results.separability import direction_witness
from robustsep.solvers.dispatch import on_used_columns
from robustsep.solvers.run import Run, Solver
from robustsep.solvers.separation.directions import Search, has_full_search, search_direction
from robustsep.solvers.separation.unpenalised import best_unpenalised

SEARCH = Solver("separability", lambda problem: False, lambda problem, run: iter(()))
UNKNOWN = "it is undecided whether a plane separates the classes, in which case there is no minimiser"
SEPARATED = "a plane separates the classes, so there is no minimiser and any answer can be bettered"


@on_used_columns
def infimum_answer(problem: Problem, solver: str, run: Run, exact: bool) -> tuple[Certificate, Solver]:
    """Solve, as `best_answer` does. On separated data the certificate holds the direction and bounds the infimum."""
    search = search_direction(problem, run)
    if search.direction is None:
        return _minimizer(problem, search, solver, run, exact)
    point, winner = Point(), SEARCH
    limit = in_the_limit(problem, search.direction)
    if limit is not None:
        found, winner = best_unpenalised(limit, solver, replace(run, start=search.start), exact)
        point = found.point
        if found.upper == np.inf:  # any plane gives a finite bound
            point = Point(np.zeros(search.direction.w.shape), 0.0, point.alpha)
    return check_infimum(problem, search.direction, point, run.tol, exact), winner


def _minimizer(problem: Problem, search: Search, solver: str, run: Run, exact: bool) -> tuple[Certificate, Solver]:
    """Solve where no direction was found. If the search did not rule one out, the multipliers must."""
    certificate, winner = best_unpenalised(problem, solver, replace(run, start=search.start or run.start), exact)
    if search.is_decided or shows_minimizer(certificate):
        return certificate, winner
    if has_full_search(problem) or run.expired:
        return replace(certificate, faults=(*certificate.faults, UNKNOWN)), winner
    raise InputError(
        "With no penalty, the logistic loss has a minimiser only if no plane separates the rows' sets. For budgeted or "
        "correlated sets, and for sets together with bounds, that can be decided only in clear cases, and this is not "
        'one. Add a penalty, such as penalty="l2", or give every weight finite bounds.'
    )


def faults_of_any_point(problem: Problem, run: Run) -> tuple[str, ...]:
    """Return what keeps every answer from being optimal, however small its gap."""
    search = search_direction(problem, run)
    if search.direction is not None:
        return (SEPARATED,)
    if search.is_decided or UNKNOWN not in _minimizer(problem, search, "auto", run, False)[0].faults:
        return ()
    return (UNKNOWN,)


def explained(problem: Problem, solution: Solution) -> Solution:
    """Give a `no_minimizer` answer a witness and advice in place of a model."""
    direction = solution.certificate.direction
    if direction is None:
        return solution
    is_off = rows_off(problem, direction)
    witness = direction_witness(problem, direction, is_off)
    if direction.w.ndim == 2:
        cause = "Planes set some classes apart"
        cure = "merge or leave out those classes"
    elif is_off.all():
        cause = "The classes are separable"
        cure = "solve hard_margin"
    else:
        cause = f"A plane in {listing(witness.features)} separates {is_off.sum():,} rows and holds the rest"
        cure = "leave out those features or rows"
    note = (
        f"{cause}, so the {problem.structure.loss.name} loss falls for ever along `direction` and has no minimiser. "
        f'Add a penalty, such as penalty="l2", or {cure}.'
    )
    return replace(solution, model=None, witness=witness, notes=(note,))
