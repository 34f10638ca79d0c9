"""Which native method takes which linear problem. The choice rests on structure and size alone."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from formulations.losses import Logistic
from formulations.penalties import L2
from formulations.record import Problem
from formulations.uncertainty import Box, Ellipsoid, with_radii
from robustsep.certificates.point import Point
from robustsep.passes.rows import TEACHING_SIZE
from robustsep.solvers.linear.answers import few_rows, points_from, units_of
from robustsep.solvers.linear.by_rows import can_solve_by_rows
from robustsep.solvers.linear.form import Form, Iterate, Method, form_of, is_linear
from robustsep.solvers.linear.interior_point import interior_point
from robustsep.solvers.linear.newton import newton
from robustsep.solvers.linear.newton_steps import ByConjugateGradients, ByCoordinates, ByFactorising, Step
from robustsep.solvers.linear.row_generation import by_row_generation
from robustsep.solvers.linear.through_soft_margin import through_soft_margin, way_back
from robustsep.solvers.linear.wide import (
    by_column_generation,
    favours_zeros,
    in_row_space,
    is_rotatable,
    on_independent_columns,
)
from robustsep.solvers.run import Run, Solver

MOST_UNKNOWNS = 5000  # of a dense system
MOST_DENSE_FACTORISED, MOST_SPARSE_FACTORISED = 2000, 1000  # features
MOST_PRECISE_FEATURES, MOST_PRECISE_ENTRIES = 130, 1_000_000


def _suits_interior_point(form: Form) -> bool:
    sets, rows = form.sets, form.rows
    if isinstance(sets, Ellipsoid) and 1 not in sets.rho.shape:  # a cone for every row
        return False
    if isinstance(sets, Box) and sets.above is not sets.below and rows.is_sparse and rows.n * rows.p > 10**7:
        return False
    return rows.p <= MOST_UNKNOWNS or favours_zeros(form) or is_rotatable(form) and rows.n <= MOST_UNKNOWNS


def _interior_point(problem: Problem, form: Form, run: Run) -> Iterator[Point]:
    n, p = form.rows.n, form.rows.p
    # Small problems are cheap to finish to rounding level; large ones need only their inactive rows told apart.
    first = min(run.tol / 10, 1e-9 if form.rows.entries <= TEACHING_SIZE else 1e-5)
    for tol, distance in ((first, 1.0), (first * 1e-3, 1e6)):
        method: Method = functools.partial(_in_unit_scale, distance)
        if not form.penalty and form.sets is None and distance == 1:
            method = functools.partial(on_independent_columns, method)
        method = functools.partial(by_row_generation, method)
        if p > n and is_rotatable(form):
            method = functools.partial(in_row_space, method)
        elif p > min(max(2 * n, 100), 500) and favours_zeros(form):
            method = functools.partial(by_column_generation, method, by_rows=True)
        start = None if form.hulls else _start(run)
        x = method(_with_room(form, min(run.tol / 100, 10 * tol)), replace(run, tol=tol), start)
        yield from points_from(problem, form, x, run.tol)
        if x.gap == math.inf and p > MOST_UNKNOWNS and favours_zeros(form):
            return  # the answer needs too many features, and a second try would find the same


def _is_large_risk(form: Form) -> bool:
    return form.rows.entries > TEACHING_SIZE and not form.hulls and form.sets is None


def _suits_dual_descent(form: Form) -> bool:
    """It needs many epochs on correlated features, where few enough of them let Newton's method factorise."""
    is_wide = form.rows.p > (MOST_SPARSE_FACTORISED if form.loss.is_smooth else 0)
    return _is_large_risk(form) and form.rows.is_sparse and form.penalty == L2 and is_wide and form.rows.is_local


def _dual_descent(problem: Problem, form: Form, run: Run) -> Iterator[Point]:
    from robustsep.solvers.linear.dual_descent import dual_descent

    # Newton's method takes over: soon where it can factorise, late where it has only conjugate gradients.
    can_factorise = form.rows.p <= MOST_SPARSE_FACTORISED
    patience = 20 if can_factorise else 40 if form.loss.is_smooth else 1000
    x = dual_descent(form, replace(run, tol=0.98 * run.tol), _start(run), patience, can_factorise)
    if x.gap < math.inf:
        yield from points_from(problem, form, x, run.tol)


def _suits_stiffening(form: Form) -> bool:
    return form.is_hard and form.penalty == L2 and form.rows.is_sparse and min(form.rows.n, form.rows.p) > 1000


def _stiffening(problem: Problem, form: Form, run: Run) -> Iterator[Point]:
    """The soft margin is the hard margin once no multiplier reaches C. If some always do, their rows overlap."""
    from robustsep.solvers.linear.dual_descent import dual_descent

    ones = np.ones(form.rows.n)
    C, x = 10 / (form.rows.gram_diagonal(ones).sum() / len(ones) or 1), None
    for _ in range(4):
        soft = replace(form, target=ones, cost=C * ones, hulls=0)
        x = dual_descent(soft, run.inner(1e-2), x, 100)
        is_apart = (soft.residuals(x) < 1).all()
        if is_apart and x.alpha.max() < C / 2:
            x = dual_descent(replace(soft, cost=1e9 * soft.cost), run.inner(run.tol / 2), x, 2000)
            break
        if not is_apart and (few := few_rows(form, x.alpha * (x.alpha > 0.99 * C))) is not None:
            yield Point(alpha=few)
        if run.expired:
            break
        C *= 10
    assert x is not None
    yield from points_from(problem, form, Iterate(x.w, x.b, x.alpha * form.hulls / x.alpha.sum(), 1.0, 0.0), run.tol)


def _suits_soft_margins(form: Form) -> bool:
    rows = form.rows
    return rows.is_sparse and rows.is_local and min(rows.n, rows.p) > 1000 and way_back(form) is not None


def _soft_margins(problem: Problem, form: Form, run: Run) -> Iterator[Point]:
    for x in through_soft_margin(form, run):
        yield from points_from(problem, form, x, run.tol)


def _suits_newton(form: Form) -> bool:
    if form.rows.n <= min(form.rows.p, 300) and is_rotatable(form):
        return False  # tiny in its row space
    if form.loss.is_smooth:
        is_plain_ridge = form.penalty == L2 and form.sets is None  # needs nothing compiled, so suits any size
        return is_plain_ridge or _is_large_risk(form) and (bool(form.penalty) or form.rows.p <= MOST_UNKNOWNS)
    if not form.rows.is_sparse and form.rows.p > 2 * form.rows.n and can_solve_by_rows(form):
        return False  # the interior point's system is the smaller
    return _is_large_risk(form) and bool(form.penalty.l2)


def _newton(problem: Problem, form: Form, run: Run) -> Iterator[Point]:
    method = functools.partial(newton, _step_for)
    if form.penalty.l1 and not form.rows.is_sparse and form.rows.p > MOST_DENSE_FACTORISED:
        solve = functools.partial(by_column_generation, method)
    else:
        solve = functools.partial(by_row_generation, method)
    x = _start(run)
    is_small = form.rows.entries <= TEACHING_SIZE  # then one more step reaches rounding level
    for tol in (1e-14,) if is_small else (0.98 * run.tol, run.tol / 100):
        x = solve(form, replace(run, tol=tol), x)
        yield from points_from(problem, form, x, run.tol)


def _step_for(form: Form) -> Step:
    rows = form.rows
    if rows.is_sparse and rows.p > MOST_SPARSE_FACTORISED and form.penalty.l1:
        return ByCoordinates()
    most = MOST_SPARSE_FACTORISED if rows.is_sparse else MOST_DENSE_FACTORISED
    return ByFactorising() if rows.p <= most or form.penalty != L2 else ByConjugateGradients()


def _in_unit_scale(distance: float, form: Form, run: Run, start: Iterate | None) -> Iterate:
    """A hull problem looks the same at any scale, so give the method data of size 1."""
    if not form.hulls or not form.rows.is_local:
        return interior_point(form, run, distance=distance)
    X = form.rows.X
    spread = abs(X).max() if form.rows.is_sparse or not form.intercept else (X.max(axis=0) - X.min(axis=0)).max()
    scale = 2.0 ** np.frexp(spread)[1]
    growth = scale if form.penalty.l2 else 1.0  # w is the difference of the closest pair, or has length 1
    outer = run.units
    units = outer and (lambda lower, upper: outer(lower * scale * growth, upper * scale * growth))
    x = interior_point(replace(form, rows=form.rows.in_memory(X / scale)), replace(run, units=units), distance=distance)
    return replace(x, w=x.w * growth, b=x.b * scale * growth, level=x.level * scale * growth)


def _with_room(form: Form, share: float) -> Form:
    """With no L2 term, α must be feasible outright. That of slightly smaller sets is, with room for rounding."""
    if form.sets is None or form.penalty.l2:
        return form
    return replace(form, sets=with_radii(form.sets, lambda rho: rho * (1 - share)))


def _suits_precise(form: Form) -> bool:
    is_small = form.rows.p <= MOST_PRECISE_FEATURES and form.rows.n * form.rows.p <= MOST_PRECISE_ENTRIES
    return is_small and form.sets is None and not isinstance(form.loss, Logistic)


def _precise(problem: Problem, form: Form, run: Run) -> Iterator[Point]:
    from robustsep.solvers.linear.precise import propose_precisely

    return propose_precisely(problem, form, run, _start(run))


def _start(run: Run) -> Iterate | None:
    if run.start is None or run.start.w is None:
        return None
    point = run.start.rounded()
    return Iterate(point.w, point.b, point.alpha)


def _solver(method: str, suits: Callable[[Form], bool], propose: Callable[..., Iterator[Point]]) -> Solver:
    return Solver(
        method,
        accepts=lambda problem: is_linear(problem) and suits(form_of(problem)),
        propose=lambda problem, run: propose(problem, form_of(problem), replace(run, units=units_of(problem))),
    )


SOLVERS = (
    _solver("dual coordinate descent", _suits_dual_descent, _dual_descent),
    _solver("dual coordinate descent", _suits_stiffening, _stiffening),
    _solver("dual coordinate descent", _suits_soft_margins, _soft_margins),
    _solver("Newton", _suits_newton, _newton),
    _solver("interior point", _suits_interior_point, _interior_point),
    _solver("interior point in many digits", _suits_precise, _precise),
)
