"""The way back from a form's iterate to a point of the problem as it was posed."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from robustsep.checker.point import Point
from robustsep.checker.products import scores_with_sizes
from robustsep.data.arrays import Array, dense
from robustsep.modelling.formulation import Problem
from robustsep.modelling.structures import DUAL_NORM, ClassRisk, Hull, Margin, Risk
from robustsep.operators.rows import TEACHING_SIZE, with_columns
from robustsep.solvers.forms.iterate import Iterate
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.forms.many_classes import ClassForm
from robustsep.solvers.reductions.stretching import best_stretch

MAX_THINNED = 5_000_000  # entries
MAX_READ = 100  # features


def points_from(problem: Problem, form: Form | ClassForm, x: Iterate, tol: float) -> Iterator[Point]:
    """Yield the points that an iterate suggests: a plane, or weights that may show that the hulls meet."""
    shape = problem.structure
    if isinstance(form, ClassForm):
        yield Point(x.w, x.b, x.alpha)
        return
    if isinstance(shape, Risk):
        x = tidied(form, x, tol) if x.w.dtype != object else x
        yield Point(x.w, x.b, x.alpha)
        return
    margins = form.sign * (form.rows.dot(x.w) + x.b)
    is_apart = x.level > 0 and (margins.min() > 0 or not form.is_hard)
    if is_apart and isinstance(shape, Hull):
        size = _norm(x.w, DUAL_NORM[shape.norm])
        midpoint = x.b - (x.alpha * form.sign) @ margins / x.alpha.sum() if shape.intercept else 0.0
        yield Point(x.w / size, midpoint / size, x.alpha)
    elif is_apart:
        least = margins.min()
        size = _norm(x.w, shape.norm) / least
        yield Point(x.w / least, x.b / least, x.alpha * (size**shape.power / x.alpha.sum()) * bool(shape.power))
    # The hulls meet, or seemed apart through rounding alone.
    if x.gap > tol or not is_apart:
        # Weights on many rows have room to spare, which floats can prove. Few rows need rationals, but can be read.
        is_readable = form.rows.p <= MAX_READ or form.rows.is_sparse
        if not is_readable:
            yield Point(alpha=x.alpha)
        if form.is_hard and (few := few_rows(form, np.asarray(x.alpha, dtype=float))) is not None:
            yield Point(alpha=few)
        if is_readable:
            yield Point(alpha=x.alpha)


def units_of(problem: Problem) -> Callable[[float, float], tuple[float, float]]:
    """From bounds on the form's optimum, which is −d²/2 or −d for a distance d, to bounds on the problem's."""
    shape = problem.structure

    def convert(value: float) -> float:
        if isinstance(shape, Risk | ClassRisk):
            return max(value, 0.0)
        distance = math.sqrt(max(-2 * value, 0)) if shape.norm == 2 else max(-value, 0)
        if not isinstance(shape, Margin):
            return distance
        size = (1 + shape.intercept) / distance if distance else math.inf
        return (0.0, size, size * size / 2)[shape.power]

    return lambda lower, upper: (min(ends := (convert(lower), convert(upper))), max(ends))


def tidied(form: Form, x: Iterate, tol: float) -> Iterate:
    """Among equally good answers, the one that a reader expects; none of these steps raises the objective."""
    loss, penalty = form.loss, form.penalty
    if not penalty.is_zero and not x.alpha.any():
        x = replace(x, w=penalty.within_bounds(np.zeros_like(x.w)))
    if penalty.is_bounded:
        x = replace(x, w=penalty.within_bounds(x.w))
    if loss.is_smooth and form.sets is None and form.rows.entries > TEACHING_SIZE and x.alpha.any():
        return x  # none of the rest applies
    is_at_limit = form.is_at_limit(x.alpha)
    has_free_rows = ((x.alpha != 0) & ~is_at_limit).any()
    if form.intercept and not has_free_rows and not loss.pieces.is_entropic:
        x = _with_middle_intercept(form, x)
    is_zero_allowed = not penalty.within_bounds(np.zeros(len(x.w))).any()
    if is_zero_allowed and not loss.is_regression and (form.sets is not None or form.rows.entries <= TEACHING_SIZE):
        flat = replace(x, w=np.zeros_like(x.w), b=_intercept_alone(form))
        if form.value(flat, form.residuals(flat)) <= form.value(x, form.residuals(x)):
            return flat
    can_stretch = loss.has_margin and not (loss.is_smooth or penalty.is_zero or penalty.is_bounded)
    return _clear_of_rounding(form, x, tol) if can_stretch and not is_at_limit.any() else x


def _with_middle_intercept(form: Form, x: Iterate) -> Iterate:
    """With no row held on the margin, b can slide until one reaches it. Take the middle of that range."""
    r, eps = form.residuals(x), form.loss.pieces.eps
    floor = -eps if form.loss.is_regression else -np.inf
    least = np.where(x.alpha > 0, eps, np.where(x.alpha < 0, -np.inf, floor))
    most = np.where(x.alpha > 0, np.inf, np.where(x.alpha < 0, -eps, eps))
    ends = (r - least) * form.sign, (r - most) * form.sign
    middle = (np.minimum(*ends).max() + np.maximum(*ends).min()) / 2
    if not np.isfinite(middle) or form.value(x, r - form.sign * middle) > form.value(x, r) * (1 + 1e-13):
        return x
    return replace(x, b=x.b + middle)


def flat_answer(form: Form) -> Iterate:
    """w = 0, with multipliers that treat all rows of a class alike. Large enough error bars make it optimal."""
    x = Iterate(np.zeros(form.rows.p), _intercept_alone(form), None)
    shares = form.loss.derivatives(form.residuals(x))[0] if form.loss.is_smooth else 1.0
    return replace(x, alpha=form.rebalanced(shares * form.cost))


def _intercept_alone(form: Form) -> float:
    """The best b when w = 0."""
    if not form.intercept:
        return 0.0
    return form.loss.best_constant(form.cost[form.sign > 0].sum(), form.cost[form.sign < 0].sum())


def _clear_of_rounding(form: Form, x: Iterate, tol: float) -> Iterate:
    """Stretch the plane past what rounding may take from its margins, where at a huge C that matters."""
    size = scores_with_sizes(form.rows, x.w)[1]
    r = form.residuals(x)
    doubt = r + 4 * (form.rows.p + 6) * form.rows.unit * (size + abs(x.b) + 1)
    if not 0 < doubt.max() < tol / 8 or form.cost @ np.maximum(doubt, 0) < 1e-4 * tol * form.value(x, r):
        return x
    factor = best_stretch(form.penalty, x.w, form.cost, doubt, doubt > 0)[0]
    return replace(x, w=factor * x.w, b=factor * x.b)


def few_rows(form: Form, alpha: Array) -> Array | None:
    """Weights of a common point on at most p + 2 rows (Carathéodory), which a person can read."""
    from scipy.optimize import nnls

    support = np.flatnonzero(alpha > 0)
    if form.rows.is_sparse and len(support) ** 2 > MAX_THINNED:
        support = _with_common_features(form, support)
    if not len(support) or not form.rows.is_sparse and len(support) * form.rows.p > MAX_THINNED:
        return None
    X = form.rows.take(support)
    if form.rows.is_sparse:
        X = X[:, np.union1d(X.indices, [0])]
    if X.shape[0] * X.shape[1] > MAX_THINNED:
        return None
    X, sign = np.asarray(dense(X), dtype=float), np.asarray(form.sign[support], dtype=float)
    X = X - X.mean(axis=0) * form.intercept
    Z = with_columns(X / np.maximum(abs(X).max(axis=0), 1e-300), sign, sign * form.intercept, np.ones(len(sign)))
    try:
        weights, residual = nnls(Z.T, np.r_[np.zeros(Z.shape[1] - 1), form.hulls])
    except RuntimeError:  # its iteration limit
        return None
    return np.bincount(support, weights * (weights > 1e-14), len(alpha)) if residual < 1e-9 else None


def _with_common_features(form: Form, rows: Array) -> Array:
    """As many of these rows as use few features between them. Where they far outnumber those, they often overlap."""
    X = form.rows.take(rows)
    rank = np.argsort(np.argsort(-np.bincount(X.indices, minlength=form.rows.p), kind="stable")) + 1
    X.data = rank[X.indices]
    needed = np.ravel(dense(X.max(axis=1)))
    order = np.argsort(needed, kind="stable")
    return np.sort(rows[order[: np.searchsorted(needed[order] * np.arange(1, len(rows) + 1), MAX_THINNED / 5)]])


def _norm(w: Array, order: float) -> float:
    return abs(w).sum() if order == 1 else (w @ w) ** 0.5
