"""A kernel problem is a linear one on any Φ with ΦΦᵀ = K, so the linear interior-point method solves it.

That is the way for small problems, and a block at a time for ill-conditioned ones: its work does not grow with C.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from formulations.arrays import Array
from formulations.losses import HINGE
from formulations.penalties import L2
from formulations.record import Problem
from robustsep.certificates.certificate import relative_gap
from robustsep.certificates.kernel import sums_of
from robustsep.certificates.point import Point
from robustsep.passes.rows import Rows, dense
from robustsep.solvers.kernel.dual import Dual, dual_of, first_coefficients, mended, point_from
from robustsep.solvers.linear.answers import few_rows
from robustsep.solvers.linear.form import Form
from robustsep.solvers.linear.interior_point import interior_point
from robustsep.solvers.linear.row_generation import by_row_generation
from robustsep.solvers.run import Run

LEAST_BLOCK = 1000  # rows


def form_on(problem: Problem, phi: Rows, rows: Array) -> Form:
    """One class is the distance from the origin to a reduced hull, and a hard margin that between two hulls."""
    shape = problem.structure
    sign, target, cost = (
        v[rows] for v in (*shape.sign_and_target(problem.data), shape.limits(problem.data)[1])
    )
    if not (shape.mass or shape.is_hard):
        return Form(phi, sign, target, cost, shape.loss, L2, shape.intercept)
    return Form(
        phi, sign, 0 * target, cost.clip(max=2), HINGE, L2, shape.is_balanced, hulls=1 + shape.is_balanced
    )


def propose_whole(problem: Problem, run: Run) -> Iterator[Point]:
    shape = problem.structure
    form, scale = _scaled_form(problem, np.arange(problem.data.n))
    for tol in (min(run.tol / 10, 1e-9), 1e-13):
        x = by_row_generation(
            interior_point, form, run.inner(tol) if form.hulls else replace(run, tol=tol), None
        )
        beta = x.alpha * form.sign
        distance = np.linalg.norm(form.rows.tdot(beta))
        if shape.mass and distance < 1e-6:  # the features may cancel, and then w = 0 is optimal
            yield Point(0 * beta, 0.0, beta)
        if shape.is_hard:
            yield from _common_points(problem, form, x.alpha, np.arange(len(beta)))
            beta = beta * (form.hulls / max(distance * scale, 1e-100) ** 2)
        yield point_from(problem, beta, run.tol)


def propose_equal_rows(problem: Problem, run: Run) -> Iterator[Point]:
    """No kernel separates two equal rows with opposite labels."""
    data = problem.data
    mark = sp.csr_array(data.X) @ np.random.default_rng(0).random(data.p)
    order = np.lexsort((data.y, mark))
    for k in np.flatnonzero((np.diff(mark[order]) == 0) & (np.diff(data.y[order]) != 0))[:3]:
        yield Point(alpha=np.bincount(order[k : k + 2], minlength=data.n) * 1.0)


def propose_by_factors(problem: Problem, run: Run, most_rows: int) -> Iterator[Point]:
    """Solve exactly for the free rows and those nearest to moving, with the rest fixed, again and again."""
    shape, dual, beta = problem.structure, dual_of(problem), first_coefficients(problem, run)
    sums, best, setbacks = sums_of(shape), -math.inf, 0
    while True:
        e = dual.goal - sums(beta)[0]
        b = dual.best_intercept(e)
        lower, upper = dual.bounds(beta, e, b)
        run.report(lower, upper)
        setbacks, best = setbacks + (lower - best <= 1e-3 * run.tol * abs(lower)), max(best, lower)
        is_last = setbacks > 3 or run.expired
        if is_last or relative_gap(lower, upper) <= run.tol:
            yield point_from(problem, beta, run.tol)
            if is_last:
                return
        is_free = dual.is_free(beta)
        if dual.intercept and is_free.any():
            b = float(np.median((e - dual.eps * np.sign(beta))[is_free]))
        rows = _block(dual, beta, e - b, most_rows)
        if shape.is_hard and upper == math.inf and np.ptp(dual.goal[rows]):
            form = _scaled_form(problem, rows)[0]
            yield from _common_points(problem, form, interior_point(form, run.inner(1e-9)).alpha, rows)
        beta[rows] = _best_move(
            dual.take(rows), dense(shape.gram.features(rows)), beta[rows], e[rows] - b, run
        )
        beta = mended(dual, beta)


def _scaled_form(problem: Problem, rows: Array) -> tuple[Form, float]:
    """A hull problem looks the same at any scale, so give the method features of size 1."""
    shape = problem.structure
    scale = (shape.gram.lengths[rows].max() or 1.0) if shape.mass or shape.is_hard else 1.0
    return form_on(problem, Rows(shape.gram.features(rows) / scale), rows), scale


def _common_points(problem: Problem, form: Form, alpha: Array, rows: Array) -> Iterator[Point]:
    if np.linalg.norm(form.rows.tdot(alpha * form.sign)) < 1e-6:
        for weights in (few_rows(form, alpha), alpha):
            if weights is not None:
                yield Point(alpha=np.bincount(rows, weights, problem.data.n))


def _block(dual: Dual, beta: Array, r: Array, most_rows: int) -> Array:
    """Free rows, for up to two thirds of the block, then the rows that gain most or lose least by moving."""
    gain = np.maximum(*(np.where(end != beta, slope, -np.inf) for end, slope in dual.moves(beta, r)))
    order = np.argsort(-gain, kind="stable")
    free = order[dual.is_free(beta)[order]][: 2 * most_rows // 3]
    size = min(most_rows, max(LEAST_BLOCK, 2 * len(free)))
    return np.sort(np.r_[free, order[~np.isin(order, free)]][:size])


def _best_move(dual: Dual, phi: Array, beta: Array, r: Array, run: Run) -> Array:
    """The change in β is itself an SVM's α, with one row for each direction in which a coefficient can move."""
    ends, slopes = (np.concatenate(part) for part in zip(*dual.moves(beta, r)))
    owner, sign = np.tile(np.arange(len(beta)), 2), np.repeat([1.0, -1.0], len(beta))
    room = abs(ends - beta[owner])
    room[room == np.inf] = 1e3 * max(abs(beta).max(), 1 / abs(phi).max() ** 2)
    ends, slopes, owner, sign, room = (values[room > 0] for values in (ends, slopes, owner, sign, room))
    if not len(owner) or dual.intercept and not np.ptp(sign):
        return beta
    form = Form(Rows(phi[owner]), sign, slopes, room, HINGE, L2, dual.intercept)
    alpha = interior_point(form, run.inner(1e-9)).alpha
    moved = beta + np.bincount(owner, sign * alpha, len(beta))
    for end, rows in ((ends, owner), (beta, np.arange(len(beta)))):  # leave no dust beside a limit
        is_near = abs(moved[rows] - end) <= 1e-13 * room.max()
        moved[rows[is_near]] = end[is_near]
    return moved.clip(dual.lo, dual.hi)
