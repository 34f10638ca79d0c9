"""A kernel problem is a linear one on any Φ with ΦΦᵀ = K, so the linear interior-point method solves it.

That is the way for problems with few rows, or with few dimensions in feature space.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from robustsep.atoms.losses import HINGE
from robustsep.atoms.penalties.elastic_net import L2
from robustsep.checker.kernel.sums import Sums
from robustsep.checker.point import Point
from robustsep.data.arrays import Array
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernel_structure import FreeMargin, HardTube, KernelRisk
from robustsep.operators.rows import Rows
from robustsep.solvers.forms.answers import few_rows
from robustsep.solvers.forms.kernel import dual_of, point_from
from robustsep.solvers.forms.kernel_nu import point_of_weights
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.interior_point.linear import interior_point
from robustsep.solvers.reductions.presolve import conflicting_rows, row_keys
from robustsep.solvers.reductions.rows import by_row_generation
from robustsep.solvers.run import Run


def compares_hulls(shape: KernelRisk) -> bool:
    """Whether the problem is a distance between hulls in feature space, which may be 0."""
    return bool(shape.mass) or isinstance(shape, FreeMargin) or shape.is_hard and not shape.loss.is_regression


def form_on(problem: Problem, phi: Rows, rows: Array) -> Form:
    """One class is the distance from 0 to a reduced hull, and a hard margin that between two hulls."""
    shape, data = problem.structure, problem.data
    sign, target, cost = (values[rows] for values in (*shape.sign_and_target(data), shape.limits(data)[1]))
    if not compares_hulls(shape):
        return Form(phi, sign, target, cost, shape.loss, L2, shape.intercept)
    hulls = 1 + shape.is_balanced
    return Form(phi, sign, 0 * target, cost.clip(max=2), HINGE, L2, shape.is_balanced, hulls=hulls)


def propose_whole(problem: Problem, run: Run) -> Iterator[Point]:
    shape, dual = problem.structure, dual_of(problem)
    form, scale = _scaled_form(problem, np.arange(problem.data.n))
    for tol in (min(run.tol / 10, 1e-9), 1e-13):
        tighter = run.inner(tol) if form.hulls else replace(run, tol=tol)
        x = by_row_generation(interior_point, form, tighter, None)
        beta = x.alpha * form.sign
        distance = np.linalg.norm(form.rows.tdot(beta))
        if shape.mass and distance < 1e-6:  # the features may cancel, and then w = 0 is optimal
            yield Point(0 * beta, 0.0, beta)
        if isinstance(shape, FreeMargin):
            if distance < 1e-6:
                yield Point(alpha=x.alpha)
            yield point_of_weights(problem, beta)
            continue
        if shape.is_hard:
            yield from _common_points(problem, form, x.alpha, np.arange(len(beta)))
            beta = beta * (form.hulls / max(distance * scale, 1e-100) ** 2)
        sums = Sums.zero(shape.gram).at(beta)
        yield point_from(problem, dual, sums, dual.estimate(sums), run)


def presolved(problem: Problem) -> Iterator[Point]:
    """The answer where the rows show it: no kernel separates equal rows with opposite labels, and rows at the origin
    of feature space that can hold all the weight of one class make w = 0 optimal."""
    shape, data = problem.structure, problem.data
    if isinstance(shape, FreeMargin | HardTube):
        yield from equal_rows_answer(problem)
    elif shape.is_hard:
        first, second, _ = conflicting_rows(data.X, data.y)
        if len(first):
            yield Point(alpha=np.bincount([first[0], second[0]], minlength=data.n).astype(float))
    if shape.mass:
        caps = np.where(shape.gram.diagonal == 0, np.minimum(shape.limits(data)[1], 2), 0.0)
        if caps.sum() > 1:
            yield Point(np.zeros(data.n), 0.0, caps / caps.sum())


def equal_rows_answer(problem: Problem) -> list[Point]:
    """The multipliers, if any, with which equal rows cancel: in both reduced hulls, or too far apart for one tube."""
    shape, data = problem.structure, problem.data
    kinds = np.unique(row_keys(data.X), return_inverse=True)[1]
    sign, target = shape.sign_and_target(data)
    if isinstance(shape, HardTube):
        highest = np.full(data.n, -np.inf)
        np.maximum.at(highest, kinds, target)
        low = (highest[kinds] - target).argmax()
        high = np.where(kinds == kinds[low], target, -np.inf).argmax()
        is_too_far = target[high] - target[low] > 2 * shape.loss.pieces.eps
        return [Point(alpha=np.bincount([high, low], [1.0, -1.0], data.n))] if is_too_far else []
    caps = shape.limits(data)[1].clip(max=1)
    positive, negative = (np.bincount(kinds, caps * (sign == side)) for side in (1, -1))
    shared = np.minimum(positive, negative)
    order = np.argsort(-shared)
    needed = (1 + shape.intercept) / 2
    shared[order[shared[order].cumsum().searchsorted(needed * (1 + 1e-9)) + 1 :]] = 0  # few kinds make a short proof
    if not shared.sum() > needed:
        return []
    return [Point(alpha=caps * shared[kinds] / np.where(sign > 0, positive[kinds], negative[kinds]))]


def common_points_among(problem: Problem, rows: Array, run: Run) -> Iterator[Point]:
    """If even these rows cannot be separated, the weights that show it."""
    if np.ptp(problem.data.y[rows]):
        form = _scaled_form(problem, rows)[0]
        yield from _common_points(problem, form, interior_point(form, run.inner(1e-9)).alpha, rows)


def _scaled_form(problem: Problem, rows: Array) -> tuple[Form, float]:
    """A hull problem looks the same at any scale, so give the method features of size 1."""
    shape = problem.structure
    scale = (shape.gram.lengths[rows].max() or 1.0) if compares_hulls(shape) else 1.0
    return form_on(problem, Rows(shape.gram.features(rows) / scale), rows), scale


def _common_points(problem: Problem, form: Form, alpha: Array, rows: Array) -> Iterator[Point]:
    if np.linalg.norm(form.rows.tdot(alpha * form.sign)) < 1e-6:
        for weights in (few_rows(form, alpha), alpha):
            if weights is not None:
                yield Point(alpha=np.bincount(rows, weights, problem.data.n))
