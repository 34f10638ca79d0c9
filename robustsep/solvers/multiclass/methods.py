"""Which native method takes which multi-class problem. The choice rests on structure and size alone."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from formulations.multiclass_parts import ClassRisk, Nuclear
from formulations.record import Problem
from robustsep.certificates.point import Point
from robustsep.passes.rows import TEACHING_SIZE
from robustsep.solvers.multiclass.curvature import MOST_FACTORISED
from robustsep.solvers.multiclass.form import Form, Iterate
from robustsep.solvers.multiclass.newton import augmented_lagrangian
from robustsep.solvers.multiclass.wide import by_column_generation, in_row_space
from robustsep.solvers.run import Run, Solver

LEAST_PASSES = 50  # that coordinate descent needs to have a chance


def _is_multiclass(problem: Problem) -> bool:
    return isinstance(problem.structure, ClassRisk)


def _entries(problem: Problem) -> int:
    return problem.data.X.size  # of a sparse matrix, those that are stored


def _affordable_passes(problem: Problem) -> float:
    """How many passes of coordinate descent take as long as Newton's factorisations would."""
    data, K = problem.data, problem.structure.classes
    unknowns = K * (data.p if data.is_sparse else min(data.p, data.n))
    return math.inf if unknowns > MOST_FACTORISED else unknowns**3 / (3 * K * (_entries(problem) + 20 * data.n))


def _suits_descent(problem: Problem) -> bool:
    data, risk = problem.data, problem.structure
    if not _is_multiclass(problem) or risk.penalty.l1 or _entries(problem) <= TEACHING_SIZE:
        return False
    if risk.loss.is_smooth and not data.is_sparse:  # a few Newton steps, each made of matrix products
        return False
    return _affordable_passes(problem) >= LEAST_PASSES


def _descent(problem: Problem, run: Run) -> Iterator[Point]:
    from robustsep.solvers.multiclass.descent import coordinate_descent

    return coordinate_descent(problem, replace(run, start=_start(problem, run)), _affordable_passes(problem))


def _newton(problem: Problem, run: Run) -> Iterator[Point]:
    data, risk = problem.data, problem.structure
    X, centre = data.X, np.zeros(data.p)
    if risk.intercept and not data.is_sparse:  # b absorbs the shift, which conditions the equations better
        X = X - (centre := data.sample_weight @ X / data.sample_weight.sum())
    form = Form(X, data.y, risk.C * data.sample_weight, risk, abs(centre).max()).with_features(X)
    method, x = augmented_lagrangian, None
    if risk.penalty.l1 and not isinstance(risk.penalty, Nuclear):
        method = by_column_generation if data.p > min(max(2 * data.n, 200), 500) else method
    elif data.p > data.n and not data.is_sparse:
        method = in_row_space
    if (point := _start(problem, run)) is not None:
        theta = np.column_stack([point.w, point.b + point.w @ centre]) if risk.intercept else point.w
        x = Iterate(theta, None if point.alpha is None else np.ascontiguousarray(point.alpha.T))
    # Small problems are cheap to finish to near rounding level.
    first = min(0.9 * run.tol, 1e-10 if _entries(problem) * risk.classes <= TEACHING_SIZE else 1)
    for tol in (first, first / 30, first / 1000):
        x = method(form, replace(run, tol=tol), x)
        W = x.theta[:, : data.p]
        b = x.theta[:, -1] - W @ centre if risk.intercept else np.zeros(risk.classes)
        yield Point(np.ascontiguousarray(W), b - b.mean(), np.ascontiguousarray(x.alpha.T))
        if x.gap > max(100 * tol, run.tol):  # it has stalled
            return


def _start(problem: Problem, run: Run) -> Point | None:
    """An answer for another number of classes is no guide."""
    if run.start is None or run.start.w is None or len(run.start.w) != problem.structure.classes:
        return None
    return run.start


SOLVERS = (
    Solver("dual coordinate descent", _suits_descent, _descent),
    Solver("augmented Lagrangian", _is_multiclass, _newton),
)
