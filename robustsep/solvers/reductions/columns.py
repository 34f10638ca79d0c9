"""Solve a problem with many features through a problem with few of them."""

import math
from dataclasses import replace

import numpy as np
import scipy.linalg as sl

from robustsep.checker.certificate import relative_gap
from robustsep.data.arrays import Array, dense
from robustsep.operators.rows import may_compile
from robustsep.solvers.forms.iterate import Iterate, Method
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.forms.posing import AnyForm
from robustsep.solvers.interior_point.program import MAX_QR_WORK, centre_of
from robustsep.solvers.reductions.aggregation import least
from robustsep.solvers.run import Run

FIRST_COLUMNS, MIN_JOINING = 100, 10
SETTLED = 0.05  # of the columns; once fewer want to join, the next solve may be the last
FULL, FULL_GROWTH = 0.9, 3  # an answer that uses this share of its columns gets so many times as many more
ROUGH = 1e-2  # the gap to which each problem is solved while many columns are still joining
NEAR_MISS = 0.95  # of the threshold; the last solves are dear, so columns this near join for them


def favours_zeros(form: AnyForm) -> bool:
    """Whether each feature has a threshold of its own, below which its weight is 0."""
    if not form.penalty.is_lasso:
        return False
    sets = form.sets
    if sets is None or sets.norm == 2 and sets.is_along_axes:  # an ellipsoid's worst move leaves such features alone
        return bool(form.penalty.norm_weight)
    return sets.norm == 1


def by_column_generation(
    method: Method,
    form: AnyForm,
    run: Run,
    start: Iterate | None,
    all_beyond: float = math.inf,
    give_up_beyond: float = math.inf,
    first: int = FIRST_COLUMNS,
) -> Iterate:
    """Solve on a few features, and add those whose correlation with the multipliers passes the penalty's threshold.

    With more than `all_beyond` features in play it takes them all, and with more than `give_up_beyond` it stops.
    """
    x, p = start, form.rows.p
    if x is not None and x.alpha is not None:
        correlations = form.correlations(x.alpha)
    elif isinstance(form, Form):
        correlations = form.first_correlations.copy()
    else:
        correlations = form.correlations(form.first_alpha())
    is_in = np.zeros(p, bool) if x is None else np.atleast_2d(x.w).any(axis=0)
    tol, joining = max(run.tol, ROUGH), first
    is_scaled = x is not None and x.alpha is not None or form.loss.is_smooth  # as the optimal multipliers are
    if is_scaled and form.sets is None and not form.has_unit_ball:
        correlations[is_in] = -np.inf
        near = int(np.count_nonzero(correlations > NEAR_MISS * form.penalty.norm_weight))
        count = int(np.count_nonzero(is_in))
        if near < max(count / 2, first):  # as from the last point of a path
            tol = run.tol
        joining = min(max(near, MIN_JOINING), max(count // 2, first))
        if form.rows.is_sparse and may_compile(form.rows) and x is None and near > all_beyond:
            joining = near  # sparse columns overlap little, so most of these would join
    is_in |= least(-correlations, int(joining))
    while np.count_nonzero(is_in) <= all_beyond:
        inner = run.guess(tol) if tol > run.tol else run.inner(tol)
        x = _on_columns(method, form, inner, x, np.flatnonzero(is_in))
        correlations = form.correlations(x.alpha, x.w) if isinstance(form, Form) else form.correlations(x.alpha)
        threshold = correlations[is_in].max() if form.has_unit_ball else form.penalty.norm_weight
        noise = 1e-14 * abs(x.alpha).sum() if form.has_unit_ball else 0.0
        if x.value is not None and isinstance(form, Form):
            lower = max(form.dual_value(x.alpha, x.w, correlations), 0)
            run.report(lower, x.value)
            if (gap := relative_gap(min(lower, x.value), x.value)) <= run.tol:
                return replace(x, gap=gap)
        correlations[is_in] = -np.inf
        wanting = np.count_nonzero(correlations > threshold * (1 + run.tol / 4) + noise)
        count = int(np.count_nonzero(is_in))
        is_settled = wanting < SETTLED * count
        if run.expired or x.is_abandoned or not wanting and tol == run.tol or is_settled and run.is_guess:
            return x
        if run.units is not None and not form.has_unit_ball and x.gap < 1 and x.value is None:
            run.report(max(form.dual_value(x.alpha, x.w), 0), form.value(x))
        if wanting and count > give_up_beyond:
            return replace(x, gap=math.inf)
        if is_settled:
            tol = run.tol
            wanting = max(wanting, np.count_nonzero(correlations > NEAR_MISS * threshold + noise))
        is_full = x.value is not None and np.count_nonzero(x.w) > FULL * count
        is_full = is_full and (1 + FULL_GROWTH) * count < form.rows.n  # more columns than rows make a singular matrix
        is_in |= least(-correlations, min(int(wanting), count * (FULL_GROWTH if is_full else 1)))
    is_used = is_in | (form.rows.gram_diagonal(np.ones(form.rows.n)) > 0 if form.rows.is_sparse else True)
    return _on_columns(method, form, run, x, np.flatnonzero(is_used | (is_used.mean() > FULL)))


def on_independent_columns(method: Method, form: Form, run: Run, start: Iterate | None) -> Iterate:
    """Leave out dependent columns. With no penalty their weights would drift apart, to ±1e10.

    Columns with error bars all stay, since the sets charge for their weights.
    """
    rows = form.rows
    is_kept = np.zeros(rows.p, bool) if form.sets is None else form.sets.uncertain_features(rows.p).copy()
    exact = np.flatnonzero(~is_kept)
    if not len(exact) or not rows.is_local or rows.n * rows.p**2 > MAX_QR_WORK:  # there the factor's ridge holds them
        return method(form, run, start)
    X = dense(rows.X[:, exact])
    if form.intercept:
        X = X - centre_of(X, np.ones(rows.n))
    R, order = sl.qr(X / np.maximum(abs(X).max(axis=0), 1e-300), mode="r", pivoting=True, check_finite=False)
    rank = np.count_nonzero(abs(R.diagonal()) > 1e-13 * abs(R[0, 0]))
    is_kept[exact[order[:rank]]] = True
    if not is_kept.any():  # a method needs one column
        is_kept[0] = True
    return method(form, run, start) if is_kept.all() else _on_columns(method, form, run, None, np.flatnonzero(is_kept))


def _on_columns(method: Method, form: AnyForm, run: Run, start: Iterate | None, columns: Array) -> Iterate:
    """Solve with all other weights at 0."""
    x = method(form.take_columns(columns), run, start and replace(start, w=start.w[..., columns], smoothing=None))
    w = np.zeros((*x.w.shape[:-1], form.rows.p))
    w[..., columns] = x.w
    return replace(x, w=w)
