"""Which native method takes which linear problem. The choice rests on structure and size alone."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from formulations.losses import Logistic
from formulations.record import Problem
from formulations.uncertainty import Box, Ellipsoid
from robustsep.certificates.point import Point
from robustsep.passes.rows import TEACHING_SIZE, Rows
from robustsep.solvers.linear.answers import points_from, units_of
from robustsep.solvers.linear.form import Form, Iterate, Method, form_of, is_linear
from robustsep.solvers.linear.interior_point import interior_point
from robustsep.solvers.linear.row_generation import by_row_generation
from robustsep.solvers.linear.wide import by_column_generation, favours_zeros, in_row_space, is_rotatable
from robustsep.solvers.run import Run, Solver

MOST_UNKNOWNS = 5000  # of a dense system
MOST_PRECISE_FEATURES, MOST_PRECISE_ENTRIES = 130, 1_000_000


def _suits_interior_point(form: Form) -> bool:
    sets, rows = form.sets, form.rows
    if isinstance(sets, Ellipsoid) and 1 not in sets.rho.shape:  # a cone for every row
        return False
    if isinstance(sets, Box) and sets.above is not sets.below and rows.is_sparse and rows.n * rows.p > 10**7:
        return False
    return rows.p <= MOST_UNKNOWNS or favours_zeros(form) or is_rotatable(form) and rows.n <= MOST_UNKNOWNS


def _interior_point(problem: Problem, form: Form, run: Run) -> Iterator[Point]:
    method: Method = functools.partial(by_row_generation, _in_unit_scale)
    n, p = form.rows.n, form.rows.p
    if p > n and is_rotatable(form):
        method = functools.partial(in_row_space, method)
    elif p > min(max(2 * n, 100), 500) and favours_zeros(form):
        method = functools.partial(by_column_generation, method)
    # Small problems are cheap to finish to rounding level; large ones need only their inactive rows told apart.
    first = min(run.tol / 10, 1e-9 if form.rows.entries <= TEACHING_SIZE else 1e-5)
    solved = form
    if form.sets is not None and not form.penalty:
        solved = _with_smaller_sets(form, run.tol / 100)
    for tol in (first, first * 1e-3):
        x = method(solved, replace(run, tol=tol), _start(problem, form, run) if not form.hulls else None)
        yield from points_from(problem, form, x, run.tol)


def _in_unit_scale(form: Form, run: Run, start: Iterate | None) -> Iterate:
    """A hull problem looks the same at any scale, so give the method data of size 1."""
    if not form.hulls:
        return interior_point(form, run)
    X = form.rows.X
    spread = (
        abs(X).max() if form.rows.is_sparse or not form.intercept else (X.max(axis=0) - X.min(axis=0)).max()
    )
    scale = 2.0 ** np.frexp(spread)[1]
    growth = scale if form.penalty.l2 else 1.0  # w is the difference of the closest pair, or has length 1
    units = run.units and (lambda lower, upper: run.units(lower * scale * growth, upper * scale * growth))
    x = interior_point(replace(form, rows=Rows(X / scale)), replace(run, units=units))
    return replace(x, w=x.w * growth, b=x.b * scale * growth, level=x.level * scale * growth)


def _with_smaller_sets(form: Form, share: float) -> Form:
    """With no penalty, α must be feasible outright. That of slightly smaller sets is, with room to spare."""
    from formulations.uncertainty import with_radii

    return replace(form, sets=form.sets and with_radii(form.sets, lambda rho: rho * (1 - share)))


def _suits_precise(form: Form) -> bool:
    is_small = form.rows.p <= MOST_PRECISE_FEATURES and form.rows.n * form.rows.p <= MOST_PRECISE_ENTRIES
    return is_small and form.sets is None and not isinstance(form.loss, Logistic)


def _precise(problem: Problem, form: Form, run: Run) -> Iterator[Point]:
    from robustsep.solvers.linear.precise import propose_precisely

    return propose_precisely(problem, form, run, _start(problem, form, run))


def _start(problem: Problem, form: Form, run: Run) -> Iterate | None:
    if run.start is None or run.start.w is None:
        return None
    point = run.start.rounded()
    return Iterate(point.w, point.b, None if form.hulls else point.alpha)


def _solver(method: str, suits: Callable[[Form], bool], propose: Callable[..., Iterator[Point]]) -> Solver:
    return Solver(
        method,
        accepts=lambda problem: is_linear(problem) and suits(form_of(problem)),
        propose=lambda problem, run: propose(
            problem, form_of(problem), replace(run, units=units_of(problem))
        ),
    )


SOLVERS = (
    _solver("interior point", _suits_interior_point, _interior_point),
    _solver("interior point in many digits", _suits_precise, _precise),
)
