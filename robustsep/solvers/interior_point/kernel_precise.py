"""Beyond floats. At a huge C, or with a narrow margin, the terms of Σ βⱼ k(xⱼ, x) cancel to many digits."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from flint import arb

from robustsep.checker.kernel.exact import exact_block, exact_sums
from robustsep.checker.point import Point, floats
from robustsep.checker.rationals import midpoint, precision, rationals
from robustsep.checker.repairs import signed
from robustsep.data.arrays import Array
from robustsep.modelling.formulation import Problem
from robustsep.operators.rows import Rows
from robustsep.solvers.forms.kernel import dual_of, first_coefficients, square_block
from robustsep.solvers.interior_point.kernel import newton_for
from robustsep.solvers.interior_point.linear import interior_point
from robustsep.solvers.interior_point.precise import BITS, TOL, PreciseRows
from robustsep.solvers.reductions.kernel_features import form_on
from robustsep.solvers.run import Run

MAX_RANK = 130


def propose_refined(problem: Problem, run: Run) -> Iterator[Point]:
    """If floats found which rows are free, Newton's method with exact errors puts them on the margin."""
    shape, dual, start = problem.structure, dual_of(problem), first_coefficients(problem, run)
    free = np.flatnonzero(dual.is_free(start))
    if not len(free) or not (newton := newton_for(square_block(shape.gram, free), dual.intercept)):
        return
    goal = rationals(dual.goal[free]) - rationals(dual.eps * (1 - 2.0**-46) * np.sign(start[free]))  # just inside
    beta, b, size = rationals(start), rationals(0.0)[()], np.inf
    for _ in range(12):
        r = floats(goal - b - exact_sums(shape.gram, beta, free)[0])
        if run.expired:  # an exact check would take longer still
            return
        if not abs(r).max() < size / 2:
            break
        (change, db), size = newton(r, float(floats(shape.mass - beta.sum()))), abs(r).max()
        if not np.isfinite(np.r_[change, db]).all():  # the free rows' block of K is 0
            return
        beta[free], b = beta[free] + rationals(change), b + rationals(db)[()]
        if size < 1e-25:
            break
    yield Point(beta, b, signed(beta, shape.sign_and_target(problem.data)[0]))


def propose_precisely(problem: Problem, run: Run) -> Iterator[Point]:
    """The interior-point method on a factor of K, both in about 200 digits."""
    shape, rows = problem.structure, np.arange(problem.data.n)
    with precision(BITS):
        if (phi := _factor(problem, run)) is None:
            return
        form = form_on(problem, Rows(phi), rows)
        numbers: dict[str, Any] = {name: PreciseRows.number(getattr(form, name)) for name in ("sign", "target", "cost")}
        x = interior_point(replace(form, rows=PreciseRows(phi), **numbers), run.inner(TOL))
        if not all(arb(value).is_finite() for value in (*x.alpha, x.b, x.level)):
            return
        alpha, b, level = np.array([midpoint(a) for a in x.alpha]), midpoint(x.b), midpoint(x.level)
    if shape.is_hard:
        yield Point(alpha=floats(alpha))
        if level <= 0:
            return
        alpha, b = alpha / level, b / level
    yield Point(signed(alpha, form.sign), -level if shape.mass else b, alpha)


def _factor(problem: Problem, run: Run) -> Array | None:
    """Cholesky's method with the greatest pivot first, until what is left of K cannot matter."""
    shape, n, number = problem.structure, problem.data.n, PreciseRows.number
    rows = np.arange(n)
    left = number(np.array([exact_block(shape.gram, rows[[i]], rows[[i]])[0, 0] for i in rows]))
    negligible = max(1e-100 * shape.gram.diagonal.max(), 0 if shape.mass else 1e-25 / shape.C / n)
    columns: list[Array] = []
    while left[pivot := int(floats(left).argmax())] > negligible:
        if len(columns) == MAX_RANK or run.expired:
            return None
        column = number(exact_block(shape.gram, rows, rows[[pivot]])[:, 0])
        column = column - sum(earlier * earlier[pivot] for earlier in columns)
        columns.append(number(column / left[pivot].sqrt()))
        left = number(left - columns[-1] * columns[-1])
    return np.column_stack(columns) if columns else None
