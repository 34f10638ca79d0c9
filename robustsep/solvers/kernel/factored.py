"""A kernel problem is a linear one on any Φ with ΦΦᵀ = K, so the linear interior-point method solves it.

That is the way for small problems and for ill-conditioned ones: its work does not grow with C.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from formulations.arrays import Array, Matrix
from formulations.penalties import L2
from formulations.record import Problem
from robustsep.certificates.point import Point
from robustsep.passes.rows import Rows
from robustsep.solvers.kernel.dual import point_from
from robustsep.solvers.linear.answers import few_rows
from robustsep.solvers.linear.form import Form
from robustsep.solvers.linear.interior_point import interior_point
from robustsep.solvers.linear.row_generation import by_row_generation
from robustsep.solvers.run import Run


def form_on(problem: Problem, rows: Rows) -> Form:
    """One class is the distance from the origin to a reduced hull, and a hard margin that between two hulls."""
    shape, data = problem.structure, problem.data
    (sign, target), cost = shape.sign_and_target(data), shape.limits(data)[1]
    if not (shape.mass or shape.is_hard):
        return Form(rows, sign, target, cost, shape.loss, L2, shape.intercept)
    intercept = shape.intercept and not shape.mass
    return Form(rows, sign, 0 * target, np.minimum(cost, 2.0), shape.loss, L2, intercept, hulls=1 + intercept)


def propose_on(phi: Matrix, problem: Problem, run: Run) -> Iterator[Point]:
    shape = problem.structure
    is_hull = shape.mass or shape.is_hard
    scale = (
        (np.sqrt(shape.gram.diagonal.max()) or 1.0) if is_hull else 1.0
    )  # hulls look the same at any scale
    form = form_on(problem, Rows(phi / scale))
    for tol in (min(run.tol / 10, 1e-9), 1e-13):
        x = by_row_generation(
            interior_point, form, run.inner(tol) if is_hull else replace(run, tol=tol), None
        )
        beta = x.alpha * form.sign
        distance = np.linalg.norm(form.rows.tdot(beta))
        if is_hull and distance < 1e-6:
            yield from _witnesses(problem, form, x.alpha)
        if shape.is_hard:
            beta = beta * (form.hulls / max(distance * scale, 1e-100) ** 2)
        yield point_from(problem, beta, run.tol)


def _witnesses(problem: Problem, form: Form, alpha: Array) -> Iterator[Point]:
    """Weights under which the features cancel. For one class, they show that w = 0 is optimal."""
    if problem.structure.mass:
        yield Point(np.zeros(len(alpha)), 0.0, alpha)
        return
    if (few := few_rows(form, alpha)) is not None:
        yield Point(alpha=few)
    yield Point(alpha=alpha)
