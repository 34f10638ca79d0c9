"""Which native method takes which multi-class problem. The choice rests on structure and size alone."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from robustsep.checker.point import Point
from robustsep.data.errors import InputError
from robustsep.modelling.formulation import Problem
from robustsep.modelling.structures import ClassRisk
from robustsep.operators.rows import TEACHING_SIZE
from robustsep.solvers.forms.multiclass import Form, Iterate
from robustsep.solvers.newton.class_gaps import is_astray
from robustsep.solvers.newton.class_hessian import MAX_FACTORISED
from robustsep.solvers.newton.many_classes import augmented_lagrangian
from robustsep.solvers.reductions.class_columns import by_column_generation, in_row_space
from robustsep.solvers.run import Run, Solver

Method = Callable[[Form, Run, Iterate | None], Iterator[Iterate]]

MIN_PASSES = 50  # that coordinate descent needs to have a chance
MIN_FILLED = 0.1  # the share of its entries that a matrix must store to count as dense
PASSES_WHEN_FILLED = 500  # after these, conjugate gradients finish sooner
MAX_WORK = 50_000_000  # about the entries that the first primal-dual steps must hold and visit


def _is_multiclass(problem: Problem) -> bool:
    return isinstance(problem.structure, ClassRisk)


def _entries(problem: Problem) -> int:
    return problem.data.X.size  # of a sparse matrix, those that are stored


def _unknowns(problem: Problem) -> int:
    data = problem.data
    return problem.structure.classes * (data.p if data.is_sparse else min(data.p, data.n))


def _is_filled(problem: Problem) -> bool:
    return _entries(problem) > MIN_FILLED * problem.data.n * problem.data.p


def _is_large(problem: Problem) -> bool:
    """Beyond both teaching and Newton's factorisations."""
    return _entries(problem) > TEACHING_SIZE and _unknowns(problem) > MAX_FACTORISED


def _favours_zeros(risk: ClassRisk) -> bool:
    return risk.penalty.is_lasso and bool(risk.penalty.norm_weight)


def _is_too_large(problem: Problem) -> bool:
    """With corners in both the loss and the penalty, no method is quick on so much dense data."""
    risk = problem.structure
    is_cornered = risk.penalty.norm_weight > 0 and not risk.loss.is_smooth
    return is_cornered and _is_large(problem) and _is_filled(problem) and _work(problem) > MAX_WORK


def _work(problem: Problem) -> int:
    return problem.data.n * problem.structure.classes * min(problem.data.n, problem.data.p)


def _require_patience(problem: Problem, run: Run) -> None:
    if _is_too_large(problem) and run.deadline == math.inf:
        raise InputError(
            f"Crammer-Singer with this penalty would take many minutes on dense data of this size: classes × rows × "
            f"min(rows, features) is {_work(problem):,}, and the limit is {MAX_WORK:,}. Use "
            'loss="multinomial", penalty="l2" or fewer rows or features, or give a time_limit to run it anyway.'
        )


def _affordable_passes(problem: Problem) -> float:
    """How many passes of coordinate descent take as long as Newton's method would."""
    if (unknowns := _unknowns(problem)) > MAX_FACTORISED:
        is_ridge = not problem.structure.penalty.norm_weight
        return PASSES_WHEN_FILLED if is_ridge and _is_filled(problem) else math.inf
    return unknowns**3 / (3 * problem.structure.classes * (_entries(problem) + 20 * problem.data.n))


def _suits_descent(problem: Problem) -> bool:
    data, risk = problem.data, problem.structure
    if not _is_multiclass(problem) or not risk.penalty.is_rotation_invariant or _entries(problem) <= TEACHING_SIZE:
        return False
    if risk.loss.is_smooth and not data.is_sparse:  # a few Newton steps, each made of matrix products
        return False
    if risk.penalty.norm_weight:
        return _is_large(problem) and not _is_too_large(problem)
    return _affordable_passes(problem) >= MIN_PASSES


def _descent(problem: Problem, run: Run) -> Iterator[Point]:
    from robustsep.solvers.coordinate_descent.many_classes import State, coordinate_descent
    from robustsep.solvers.coordinate_descent.splitting import SplitState

    kind = SplitState if problem.structure.penalty.norm_weight else State
    return coordinate_descent(kind(problem, _start(problem, run)), run, _affordable_passes(problem))


def _suits_primal_dual(problem: Problem) -> bool:
    risk = problem.structure
    if not _is_multiclass(problem) or risk.loss.is_smooth or not _favours_zeros(risk):
        return False
    return _is_large(problem) and not _is_too_large(problem)


def _primal_dual(form: Form, run: Run, x: Iterate | None) -> Iterator[Iterate]:
    from robustsep.solvers.pdhg.many_classes import primal_dual

    return primal_dual(form, run, x)


def _newton(form: Form, run: Run, x: Iterate | None) -> Iterator[Iterate]:
    risk, method = form.risk, augmented_lagrangian
    if _favours_zeros(risk):
        method = by_column_generation if form.p > min(max(2 * form.n, 200), 500) else method
    elif risk.penalty.is_rotation_invariant and form.p > form.n and not form.rows.is_sparse:
        method = in_row_space
    # Small problems are cheap to finish to near rounding level.
    is_small = (form.rows.entries - form.n * risk.intercept) * risk.classes <= TEACHING_SIZE
    first = min(0.9 * run.tol, 1e-10 if is_small else 1)
    for tol in (first, first / 30, first / 1000):
        yield (x := method(form, replace(run, tol=tol), x))
        if x.gap > max(100 * tol, run.tol):  # it has stalled
            return


def _on_form(method: Method, problem: Problem, run: Run) -> Iterator[Point]:
    """Pose the problem and the start as the method sees them, and turn its iterates back."""
    _require_patience(problem, run)
    data, risk = problem.data, problem.structure
    X, centre, start = data.X, np.zeros(data.p), None
    if risk.intercept and not data.is_sparse:  # b absorbs the shift, which conditions the equations better
        X = X - (centre := data.sample_weight @ X / data.sample_weight.sum())
    form = Form(X, data.y, risk.C * data.sample_weight, risk, abs(centre).max()).with_features(X)
    if (point := _start(problem, run)) is not None:
        theta = np.column_stack([point.w, point.b + point.w @ centre]) if risk.intercept else point.w
        if not is_astray(form, theta):
            start = Iterate(theta, None if point.alpha is None else np.ascontiguousarray(point.alpha.T))
    for x in method(form, run, start):
        W = x.theta[:, : data.p]
        b = x.theta[:, -1] - W @ centre if risk.intercept else np.zeros(risk.classes)
        yield Point(np.ascontiguousarray(W), b - b.mean(), np.ascontiguousarray(x.alpha.T))


def _start(problem: Problem, run: Run) -> Point | None:
    """An answer for another number of classes is no guide."""
    if run.start is None or run.start.w is None or len(run.start.w) != problem.structure.classes:
        return None
    return run.start


SOLVERS = (
    Solver("dual coordinate descent", _suits_descent, _descent),
    Solver("primal-dual hybrid gradient", _suits_primal_dual, partial(_on_form, _primal_dual)),
    Solver("augmented Lagrangian", _is_multiclass, partial(_on_form, _newton)),
)
