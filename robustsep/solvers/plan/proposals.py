"""How each native method is run on a linear problem: its wrappers, its tolerances, and when it hands over."""

import functools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from robustsep.atoms.losses.hinge import SquaredHinge
from robustsep.atoms.penalties.elastic_net import L2, NO_PENALTY
from robustsep.checker.point import Point
from robustsep.modelling.formulation import Problem
from robustsep.operators.rows import TEACHING_SIZE
from robustsep.solvers.forms.linear import Form, Iterate, Method
from robustsep.solvers.forms.linear_answers import few_rows, flat_answer, points_from
from robustsep.solvers.interior_point.linear import interior_point
from robustsep.solvers.newton.steps import (
    MAX_FACTORISED_IN_PLAY,
    ByConjugateGradients,
    ByCoordinates,
    ByFactorising,
    ByProximalGradient,
    Step,
)
from robustsep.solvers.newton.two_classes import newton
from robustsep.solvers.pdhg.two_classes import by_working_sets
from robustsep.solvers.reductions.columns import (
    by_column_generation,
    favours_zeros,
    in_row_space,
    is_rotatable,
    on_independent_columns,
)
from robustsep.solvers.reductions.continuation import stiffened, through_soft_margin
from robustsep.solvers.reductions.moved_rows import by_moving_rows
from robustsep.solvers.reductions.polish import cleaned
from robustsep.solvers.reductions.rows import COARSE_TOL, by_row_generation, is_short, size_near
from robustsep.solvers.run import Run

MAX_UNKNOWNS = 5000  # of a dense system
MAX_DENSE_FACTORISED, MAX_SPARSE_FACTORISED = 2000, 1000  # features
MAX_STEPS = 300_000  # of the primal-dual method


def by_dual_descent(problem: Problem, form: Form, run: Run) -> Iterator[Point]:
    from robustsep.solvers.coordinate_descent.two_classes import dual_descent

    # Another method takes over: soon where it can factorise, and late where the loss lets rows be set aside.
    can_factorise = form.rows.p <= MAX_SPARSE_FACTORISED
    patience = 20 if can_factorise else 40 if form.loss.is_smooth and not form.loss.has_flat_piece else 1000
    x = dual_descent(form, replace(run, tol=0.98 * run.tol), _start(run), patience, can_factorise)
    if x.gap < math.inf:
        yield from points_from(problem, form, x, run.tol)


def by_stiffening(problem: Problem, form: Form, run: Run) -> Iterator[Point]:
    """Finds the hard margin in the 2-norm. In the 1-norm it only looks for rows that overlap."""
    for x in stiffened(form, run):
        if x.level:
            yield from points_from(problem, form, x, run.tol)
        elif (few := few_rows(form, x.alpha)) is not None:
            yield Point(alpha=few)


def by_soft_margins(problem: Problem, form: Form, run: Run) -> Iterator[Point]:
    for x in through_soft_margin(form, run):
        yield from points_from(problem, form, x, run.tol)


def by_primal_dual(problem: Problem, form: Form, run: Run) -> Iterator[Point]:
    x, most_steps = None if form.hulls else _start(run), _affordable_steps(form)
    if form.is_hard and form.penalty.norm_weight:  # the 2-norm shows far sooner whether the hulls meet
        rough = by_working_sets(replace(form, penalty=L2), run.inner(0.5), None, most_steps)
        if rough.gap > 0.5:
            yield from points_from(problem, form, replace(rough, level=0.0), run.tol)
            return
    for tol in (0.9 * run.tol, run.tol / 10):
        x = by_working_sets(form, replace(run, tol=tol), x, most_steps)
        yield from points_from(problem, form, x, run.tol)
        if x.gap > tol:
            return


def by_overlap(problem: Problem, form: Form, run: Run) -> Iterator[Point]:
    """The least squared slack is 0 unless the hulls meet. Then its multipliers cancel, and name a common point."""
    ones = np.ones(form.rows.n)
    slack = replace(form, target=ones, cost=ones, loss=SquaredHinge(), penalty=NO_PENALTY, hulls=0)
    alpha = newton(_step_for, slack, run.inner(1e-9), None).alpha
    if alpha.any():
        yield Point(alpha=alpha * (form.hulls / alpha.sum()))


def by_newton(problem: Problem, form: Form, run: Run) -> Iterator[Point]:
    method, rows, x = functools.partial(newton, _step_for), form.rows, _start(run)
    if favours_zeros(form) and not rows.is_sparse and rows.p > min(max(rows.n, 300), MAX_DENSE_FACTORISED):
        solve = functools.partial(by_column_generation, method)
    elif form.penalty.is_absent and rows.p > rows.n:
        solve = functools.partial(in_row_space, method)
    elif x is None and is_short(form) and form.penalty == L2 and rows.is_local and run.tol < COARSE_TOL / 100:
        x = method(form, replace(run, tol=COARSE_TOL), x)  # this shows the rows that the last digits depend on
        solve = functools.partial(by_row_generation, method, size=size_near(form, x))
    else:
        solve = functools.partial(by_row_generation, method)
    is_small = rows.entries <= TEACHING_SIZE  # then one more step reaches rounding level
    for tol in (1e-14,) if is_small else (0.98 * run.tol, run.tol / 100):
        x = solve(form, replace(run, tol=tol), x)
        yield from points_from(problem, form, x, run.tol)


def by_quadratic_steps(problem: Problem, form: Form, run: Run) -> Iterator[Point]:
    is_small = form.rows.entries <= TEACHING_SIZE
    method: Method = interior_point if is_small and not form.loss.is_smooth else functools.partial(newton, _step_for)
    tol = min(run.tol / 2, 1e-9) if is_small else run.tol / 2
    x = by_moving_rows(functools.partial(by_row_generation, method), form, replace(run, tol=tol), _start(run))
    yield from points_from(problem, form, x, run.tol)
    yield from points_from(problem, form, flat_answer(form), run.tol)


def _affordable_steps(form: Form) -> int:
    """If the interior point can take over, as many primal-dual steps as take about the time that it needs."""
    rows = form.rows
    if (unknowns := min(rows.n, rows.p)) > MAX_UNKNOWNS:
        return MAX_STEPS
    return 1000 + unknowns**2 // 100 + rows.p // 10 if rows.is_sparse else 2 * unknowns


def _step_for(form: Form) -> Step:
    rows = form.rows
    if not form.penalty.is_lasso:
        return ByFactorising() if rows.p <= MAX_FACTORISED_IN_PLAY else ByProximalGradient()
    if rows.is_sparse and rows.p > MAX_SPARSE_FACTORISED and form.penalty.norm_weight:
        return ByCoordinates()
    most = MAX_SPARSE_FACTORISED if rows.is_sparse else MAX_DENSE_FACTORISED
    return ByFactorising() if rows.p <= most or form.penalty != L2 else ByConjugateGradients()


def by_interior_point(problem: Problem, form: Form, run: Run) -> Iterator[Point]:
    n, p = form.rows.n, form.rows.p
    # Small problems are cheap to finish to rounding level; large ones need only their inactive rows told apart.
    first = min(run.tol / 10, 1e-9 if form.rows.entries <= TEACHING_SIZE else 1e-5)
    for tol, distance in ((first, 1.0), (first * 1e-3, 1e6)):
        method: Method = functools.partial(_in_unit_scale, distance)
        if form.penalty.is_absent and form.sets is None and distance == 1:
            method = functools.partial(on_independent_columns, method)
        method = functools.partial(by_row_generation, method)
        if p > n and is_rotatable(form):
            method = functools.partial(in_row_space, method)
        elif p > min(max(2 * n, 100), 500) and favours_zeros(form):
            method = functools.partial(by_column_generation, method, by_rows=True)
        start = None if form.hulls else _start(run)
        x = method(_with_room(form, min(run.tol / 100, 10 * tol)), replace(run, tol=tol), start)
        for point in points_from(problem, form, x, run.tol):
            is_unsettled = x.alpha.all() and form.loss.has_flat_piece  # the optimum is degenerate
            if point.w is not None and (is_unsettled or not form.penalty.is_lasso) and not run.expired:
                yield from cleaned(problem, point, run.tol)
            yield point
        if x.gap == math.inf and p > MAX_UNKNOWNS and favours_zeros(form):
            return  # the answer needs too many features, and a second try would find the same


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
    return replace(form, sets=form.sets.with_radii(lambda rho: rho * (1 - share)))


def in_many_digits(problem: Problem, form: Form, run: Run) -> Iterator[Point]:
    from robustsep.solvers.interior_point.precise import propose_precisely

    return propose_precisely(problem, form, run, _start(run))


def _start(run: Run) -> Iterate | None:
    if run.start is None or run.start.w is None:
        return None
    point = run.start.rounded()
    return Iterate(point.w, point.b, point.alpha)
