"""Ways to solve a problem with many features through a problem with few."""

from dataclasses import replace

import numpy as np
import scipy.linalg as sl

from robustsep.data.arrays import dense
from robustsep.operators.rows import Rows
from robustsep.solvers.forms.linear import Form, Iterate, Method
from robustsep.solvers.forms.linear_gaps import correlations, first_alpha
from robustsep.solvers.interior_point.by_rows import can_solve_by_rows, row_count
from robustsep.solvers.interior_point.program import MAX_QR_WORK, centre_of
from robustsep.solvers.reductions.aggregation import least
from robustsep.solvers.run import Run

FIRST_COLUMNS = 100
MAX_ENTRIES_AT_ONCE = 2_000_000
MAX_COLUMNS = 2500  # a denser answer is left to a solver with sparse factorisations


def is_rotatable(form: Form) -> bool:
    """Whether turning the axes leaves the problem as it is."""
    return form.penalty.is_rotation_invariant and (form.sets is None or form.sets.is_rotation_invariant)


def in_row_space(method: Method, form: Form, run: Run, start: Iterate | None) -> Iterate:
    """The optimal w is a combination of the rows, so n coordinates are enough."""
    X = form.rows.X
    if form.rows.is_sparse:
        K = (X @ X.T).toarray()
        K[0, 0] += 1e-300  # so that even an empty X has a rank of 1
        factor, order, rank, _ = sl.lapack.dpstrf(K, tol=1e-14 * K.diagonal().max(), lower=True)
        L = np.tril(factor[:, :rank])  # the rows, in pivot order, on an orthonormal basis of the first few
        x = method(replace(form, rows=Rows(L[np.argsort(order)])), run, None)
        shares = sl.solve_triangular(L[:rank], x.w, trans="T", lower=True, check_finite=False)
        return replace(x, w=form.rows.tdot(np.bincount(order[:rank] - 1, shares, len(K))))
    centre = centre_of(X, np.ones(len(X))) * form.intercept
    Q, R = sl.qr((X - centre).T, mode="economic", check_finite=False, overwrite_a=True)
    rank = max(1, form.rows.n - form.intercept)  # centred rows add up to 0, so the last coordinate is noise
    x = method(replace(form, rows=Rows(np.ascontiguousarray(R[:rank].T))), run, None)
    w = Q[:, :rank] @ x.w
    return replace(x, w=w, b=x.b - centre @ w)


def on_independent_columns(method: Method, form: Form, run: Run, start: Iterate | None) -> Iterate:
    """With no penalty, the weights of repeated or one-hot columns would drift apart, to ±1e10."""
    rows = form.rows
    if not rows.is_local or rows.n * rows.p**2 > MAX_QR_WORK:  # there the factor's ridge holds them
        return method(form, run, start)
    X = dense(rows.X)
    X = X - centre_of(X, np.ones(rows.n)) * form.intercept
    R, order = sl.qr(X / np.maximum(abs(X).max(axis=0), 1e-300), mode="r", pivoting=True, check_finite=False)
    columns = np.sort(order[: max(1, np.count_nonzero(abs(R.diagonal()) > 1e-13 * abs(R[0, 0])))])
    if len(columns) == rows.p:
        return method(form, run, start)
    x = method(form.take_columns(columns), run, None)
    return replace(x, w=np.bincount(columns, x.w, rows.p))


def favours_zeros(form: Form) -> bool:
    """Whether each feature has a threshold of its own, below which its weight is 0."""
    if not form.penalty.is_lasso:
        return False
    return bool(form.penalty.norm_weight) if form.sets is None else form.sets.norm == 1


def by_column_generation(method: Method, form: Form, run: Run, start: Iterate | None, by_rows: bool = False) -> Iterate:
    """Solve on a few features, and add those that the multipliers pull on harder than the penalty holds back.

    With `by_rows`, the method's system has the rows' size, so features beyond that many cost it little.
    """
    by_rows = by_rows and can_solve_by_rows(form)
    p, x = form.rows.p, start
    pull = correlations(form, first_alpha(form) if x is None or x.alpha is None else x.alpha)
    columns = np.flatnonzero(least(-pull, FIRST_COLUMNS) | (x is not None and x.w != 0))
    tol, most = max(run.tol, 1e-3), max(4 * FIRST_COLUMNS, min(2 * form.rows.n, MAX_COLUMNS))
    while True:
        is_nearly_all = 2 * len(columns) > p and (by_rows or p <= MAX_COLUMNS)
        are_cheap = by_rows and form.rows.entries <= MAX_ENTRIES_AT_ONCE and len(columns) > row_count(form)
        if is_nearly_all or are_cheap:
            used = np.union1d(form.rows.X.indices, columns) if form.rows.is_sparse else np.arange(p)
            x = method(form.take_columns(used), run, x and replace(x, w=x.w[used]))
            return replace(x, w=np.bincount(used, x.w, p))
        x = method(form.take_columns(columns), run.inner(tol), x and replace(x, w=x.w[columns]))
        x = replace(x, w=np.bincount(columns, x.w, p))
        pull = correlations(form, x.alpha)
        held = pull[columns].max() if form.hulls else form.penalty.norm_weight
        pull[columns] = -np.inf
        wanting = np.count_nonzero(pull > held * (1 + run.tol / 4) + 1e-14 * abs(x.alpha).sum() * bool(form.hulls))
        run.history.tick()
        if run.expired or not wanting and tol == run.tol:
            return x
        if wanting and not by_rows and len(columns) > most:
            return replace(x, gap=np.inf)
        if wanting < 0.05 * len(columns):
            tol = run.tol
        columns = np.union1d(columns, np.flatnonzero(least(-pull, min(int(wanting), len(columns)))))
