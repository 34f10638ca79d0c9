"""How each method is run: the reductions that wrap it, its tolerances, and how long it goes on.

A method that the caller named is given all the time it needs, since no other will take over.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from robustsep.atoms.losses.hinge import SquaredHinge
from robustsep.atoms.penalties.elastic_net import L2, NO_PENALTY
from robustsep.checker.point import Point
from robustsep.data.errors import InputError
from robustsep.modelling.formulation import Problem
from robustsep.operators.rows import TEACHING_SIZE
from robustsep.solvers.forms.answers import few_rows, flat_answer, points_from
from robustsep.solvers.forms.iterate import Iterate, Method
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.forms.many_classes import ClassForm
from robustsep.solvers.forms.posing import AnyForm, start_for
from robustsep.solvers.interior_point.by_rows import can_solve_by_rows, row_count
from robustsep.solvers.interior_point.linear import interior_point
from robustsep.solvers.interior_point.many_classes import class_interior_point
from robustsep.solvers.newton import many_classes, two_classes
from robustsep.solvers.newton.preconditioners import has_lasting_gram
from robustsep.solvers.newton.steps import MAX_DENSE_FACTORISED, MAX_SPARSE_FACTORISED
from robustsep.solvers.pdhg.two_classes import solve_by_pdhg
from robustsep.solvers.plan import choice
from robustsep.solvers.plan.scope import MAX_UNKNOWNS
from robustsep.solvers.reductions.columns import (
    FIRST_COLUMNS,
    by_column_generation,
    favours_zeros,
    on_independent_columns,
)
from robustsep.solvers.reductions.continuation import hard_margin_by_continuation, through_soft_margin
from robustsep.solvers.reductions.homotopy import by_homotopy
from robustsep.solvers.reductions.moved_rows import by_moving_rows
from robustsep.solvers.reductions.polish import cleaned
from robustsep.solvers.reductions.row_space import in_row_space, is_rotatable
from robustsep.solvers.reductions.rows import COARSE_TOL, by_row_generation, is_short, size_near
from robustsep.solvers.reductions.scaling import in_unit_scale, with_room, with_weaker_norm
from robustsep.solvers.run import Run

MANY_COLUMNS = 300  # with fewer, a Gram matrix of them all costs about as much as choosing some
FIRST_SPARSE_COLUMNS, MAX_SPARSE_COLUMNS = 200, 3000  # more hold most of the entries, so that a copy saves little
MAX_COLUMNS = 2500  # a denser answer is left to a solver with sparse factorisations
MAX_ENTRIES_AT_ONCE = 2_000_000
DENSE_LEEWAY = 1.5  # descent that has come so far is nearly done
POOR_GAP = 0.9  # Newton's method does better from its own start
MAX_CLASS_WORK = 50_000_000  # about the entries that the first primal-dual steps must hold and visit

Points = Iterator[Point]


def _tightening(method: Method, problem: Problem, form: AnyForm, run: Run, *tols: float) -> Points:
    """Solve to each tolerance in turn, for as long as the method gets there and the checker wants more."""
    x = start_for(form, run)
    for tol in tols:
        x = method(form, replace(run, tol=tol), x)
        if x.gap < math.inf or run.expired:
            yield from points_from(problem, form, x, run.tol)
        if not x.gap <= max(tol, run.tol):
            return


def _ladder(run: Run) -> tuple[float, ...]:
    return 0.95 * run.tol, run.tol / 10, run.tol / 300


def by_descent(problem: Problem, form: Form, run: Run) -> Points:
    from robustsep.solvers.coordinate_descent.two_classes import solve_by_descent

    method: Method = solve_by_descent
    if run.method is None:
        passes = choice.affordable_passes(form)
        method = partial(solve_by_descent, max_passes=passes, is_impatient=passes < choice.PATIENCE)
    return _tightening(method, problem, form, run, *_ladder(run))


def by_dense_descent(problem: Problem, form: Form, run: Run) -> Points:
    from robustsep.solvers.coordinate_descent.two_classes import solve_by_descent

    if run.tiles is None:  # else SMO has the Gram matrix already
        passes = DENSE_LEEWAY * choice.affordable_passes(form)
        method = partial(solve_by_descent, max_passes=passes, is_impatient=choice.may_be_independent(form))
        yield from _tightening(method, problem, form, run, *_ladder(run))


def by_class_descent(problem: Problem, form: ClassForm, run: Run) -> Points:
    from robustsep.solvers.coordinate_descent.driver import coordinate_descent
    from robustsep.solvers.coordinate_descent.many_classes import ClassState
    from robustsep.solvers.coordinate_descent.splitting import SplitState

    def method(form: ClassForm, run: Run, start: Iterate | None) -> Iterate:
        state = (SplitState if form.penalty.norm_weight else ClassState)(form, run, start)
        x = coordinate_descent(state, run, math.inf if run.method else choice.affordable_class_passes(form))
        is_poor_start = x.gap > POOR_GAP and not (run.method or run.expired)
        return replace(x, gap=math.inf) if is_poor_start else x

    _require_patience(form, run)
    return _tightening(method, problem, form, run, *_ladder(run))


def by_continuation(problem: Problem, form: Form, run: Run) -> Points:
    """Find the hard margin in the 2-norm. In the 1-norm, only look for rows that overlap."""
    for x in hard_margin_by_continuation(form, run):
        few = None if x.level else few_rows(form, x.alpha)
        if x.level:
            yield from points_from(problem, form, x, run.tol)
        elif few is not None:
            yield Point(alpha=few)


def by_soft_margins(problem: Problem, form: Form, run: Run) -> Points:
    for x in through_soft_margin(form, run):
        yield from points_from(problem, form, x, run.tol)


def by_overlap(problem: Problem, form: Form, run: Run) -> Points:
    """The least squared slack is 0 unless the hulls meet. Then its multipliers cancel, and name a common point."""
    ones = np.ones(form.rows.n)
    slack = replace(form, target=ones, cost=ones, loss=SquaredHinge(), penalty=NO_PENALTY, hulls=0)
    alpha = two_classes.solve_by_newton(slack, run.inner(1e-9), None).alpha
    if alpha.any():
        yield Point(alpha=alpha * (form.hulls / alpha.sum()))


def by_pdhg(problem: Problem, form: Form, run: Run) -> Points:
    method = partial(solve_by_pdhg, max_steps=choice.MAX_PDHG_STEPS if run.method else choice.affordable_steps(form))
    if form.is_hard and form.has_unit_ball:  # the 2-norm shows far sooner whether the hulls meet
        rough = method(replace(form, penalty=L2), run.inner(0.5), None)
        if rough.gap > 0.5:
            yield from points_from(problem, form, replace(rough, level=0.0), run.tol)
            return
    yield from _tightening(method, problem, form, replace(run, start=None) if form.hulls else run, *_ladder(run))


def by_class_pdhg(problem: Problem, form: ClassForm, run: Run) -> Points:
    from robustsep.solvers.pdhg import many_classes

    _require_patience(form, run)
    return _tightening(many_classes.solve_by_pdhg, problem, form, run, *_ladder(run))


def by_newton(problem: Problem, form: Form, run: Run) -> Points:
    rows, x = form.rows, start_for(form, run)
    patience = math.inf if run.method else choice.affordable_newton_steps(form)
    method: Method = partial(two_classes.solve_by_newton, patience=patience)
    takes_all = has_lasting_gram(form) and form.loss.is_regression and rows.p <= min(rows.n, MAX_DENSE_FACTORISED)
    is_small = choice.is_small(form)
    many = FIRST_COLUMNS if is_small else math.inf if rows.is_sparse else MANY_COLUMNS
    is_wide_and_sparse = rows.is_sparse and rows.is_local and rows.p > MAX_SPARSE_FACTORISED and not is_small
    if favours_zeros(form) and is_wide_and_sparse and form.loss.is_smooth:
        all_beyond = min(rows.p / 4, MAX_SPARSE_COLUMNS)
        method = partial(by_column_generation, method, all_beyond=all_beyond, first=FIRST_SPARSE_COLUMNS)
    elif favours_zeros(form) and rows.p > many and not takes_all:
        method = _on_few_columns(method, form)
    elif choice.row_space(form):
        method = partial(in_row_space, method)
    elif x is None and is_short(form) and form.penalty == L2 and rows.is_local and run.tol < COARSE_TOL / 100:
        x = method(form, replace(run, tol=COARSE_TOL), x)  # this shows the rows that the last digits depend on
        method = partial(by_row_generation, method, size=size_near(form, x))
    else:
        method = partial(by_row_generation, method)
    if choice.homotopy(form):
        method = partial(by_homotopy, method)
    # On a small problem one more step reaches rounding level. A second try begins with a fresh smoothing.
    for tol in (1e-14 if form.loss.is_smooth else 1e-10,) if is_small else (0.98 * run.tol, run.tol / 100):
        x = method(form, replace(run, tol=tol), x)
        yield from points_from(problem, form, x, run.tol)
        if x.is_abandoned:
            return


def by_brief_class_newton(problem: Problem, form: ClassForm, run: Run) -> Points:
    return by_class_newton(problem, form, run, choice.affordable_class_steps(form))


def by_class_newton(problem: Problem, form: ClassForm, run: Run, patience: float = math.inf) -> Points:
    rows = form.rows
    method: Method = partial(many_classes.solve_by_newton, patience=patience)
    if favours_zeros(form) and rows.p > min(max(2 * rows.n, 200), 500):
        method = partial(by_column_generation, method)
    elif is_rotatable(form) and rows.p > rows.n and not rows.is_sparse:
        method = partial(in_row_space, method)
    first = _first_class_tol(form, run)
    _require_patience(form, run)
    return _tightening(method, problem, form, run, first, first / 30, first / 1000)


def by_class_lasso(problem: Problem, form: ClassForm, run: Run) -> Points:
    from robustsep.solvers.newton.class_lasso import solve_by_proximal_newton

    return _tightening(solve_by_proximal_newton, problem, form, run, *_ladder(run))


def by_class_interior_point(problem: Problem, form: ClassForm, run: Run) -> Points:
    method: Method = class_interior_point
    if form.rows.p > form.rows.n and not form.rows.is_sparse:
        method = partial(in_row_space, method)
    first = min(_first_class_tol(form, run), 1e-6)  # near enough to tell which multipliers are 0
    return _tightening(method, problem, form, run, first, first / 1000)


def _first_class_tol(form: ClassForm, run: Run) -> float:
    """A problem for teaching is finished to rounding level."""
    return min(0.9 * run.tol, 1e-10 if form.rows.entries * form.classes <= TEACHING_SIZE else 1)


def by_moved_rows(problem: Problem, form: Form, run: Run) -> Points:
    is_small = choice.is_small(form)
    method: Method = interior_point if is_small and not form.loss.is_smooth else two_classes.solve_by_newton
    tol = min(run.tol / 2, 1e-9) if is_small else run.tol / 2
    x = by_moving_rows(partial(by_row_generation, method), form, replace(run, tol=tol), start_for(form, run))
    yield from points_from(problem, form, x, run.tol)
    yield from points_from(problem, form, flat_answer(form), run.tol)


def by_interior_point(problem: Problem, form: Form, run: Run) -> Points:
    n, p = form.rows.n, form.rows.p
    # Small problems are cheap to finish to rounding level; large ones need only their inactive rows told apart.
    first = min(run.tol / 10, 1e-9 if choice.is_small(form) else 1e-5)
    x: Iterate | None = None
    for tol, distance in ((first, 1.0), (first * 1e-3, 1e6)):
        method: Method = partial(in_unit_scale, partial(interior_point, distance=distance))
        if form.penalty.is_absent and distance == 1:
            method = partial(on_independent_columns, method)
        method = partial(by_row_generation, method)
        if p > n and is_rotatable(form):
            method = partial(in_row_space, method)
        elif p > min(max(2 * n, 100), 500) and favours_zeros(form):
            method = _on_few_columns(method, form, by_rows=can_solve_by_rows(form))
        start = None if form.hulls else start_for(form, run)
        eased = form if x is None else with_weaker_norm(form, x, run.tol)
        x = method(with_room(eased, min(run.tol / 100, 10 * tol)), replace(run, tol=tol), start)
        is_unsettled = x.alpha.all() and form.loss.has_flat_piece  # the optimum is degenerate
        for point in points_from(problem, form, x, run.tol):
            if point.w is not None and (is_unsettled or not form.penalty.is_lasso) and not run.expired:
                yield from cleaned(problem, point, run.tol)
            yield point
        if x.gap == math.inf and p > MAX_UNKNOWNS and favours_zeros(form):
            return  # the answer needs too many features, and a second try would find the same


def in_many_digits(problem: Problem, form: Form, run: Run) -> Points:
    from robustsep.solvers.interior_point.precise import propose_precisely

    return propose_precisely(problem, form, run, start_for(form, run))


def _on_few_columns(method: Method, form: Form, by_rows: bool = False) -> Method:
    """Wrap column generation round a method. With `by_rows` its system has the rows' size, however many features."""
    rows = form.rows
    if by_rows:
        are_cheap = rows.entries <= MAX_ENTRIES_AT_ONCE
        return partial(
            by_column_generation, method, all_beyond=min(rows.p / 2, row_count(form) if are_cheap else math.inf)
        )
    all_beyond = max(0.7 * rows.p - FIRST_COLUMNS, rows.p / 3) if rows.p <= MAX_COLUMNS else math.inf
    give_up_beyond = max(4 * FIRST_COLUMNS, min(2 * rows.n, MAX_COLUMNS))
    return partial(by_column_generation, method, all_beyond=all_beyond, give_up_beyond=give_up_beyond)


def _require_patience(form: ClassForm, run: Run) -> None:
    """Refuse, unless there is a time limit, what no method is quick on: corners in both parts, and much dense data."""
    work = form.rows.n * form.classes * min(form.rows.n, form.rows.p)
    is_cornered = form.penalty.norm_weight and not form.loss.is_smooth
    is_large = choice.has_many_unknowns(form) and choice.is_filled(form) and work > MAX_CLASS_WORK
    if is_cornered and is_large and run.deadline == math.inf:
        raise InputError(
            f"Crammer-Singer with this penalty would take many minutes on dense data of this size: classes × rows × "
            f"min(rows, features) is {work:,}, and the limit is {MAX_CLASS_WORK:,}. Use "
            'loss="multinomial", penalty="l2" or fewer rows or features, or give a time_limit to run it anyway.'
        )
