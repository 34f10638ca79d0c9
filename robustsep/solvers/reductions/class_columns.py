"""Two ways to solve a problem with many features through a problem with few."""

from dataclasses import replace

import numpy as np

from robustsep.data.arrays import Array
from robustsep.solvers.forms.multiclass import Form, Iterate
from robustsep.solvers.newton.many_classes import augmented_lagrangian
from robustsep.solvers.run import Run

FIRST_COLUMNS = 100


def in_row_space(form: Form, run: Run, start: Iterate | None) -> Iterate:
    """Under a penalty that turning the axes leaves alone, W combines the rows: n coordinates are enough."""
    Q, R = np.linalg.qr(form.X[:, : form.p].T)

    def turned(x: Iterate, basis: Array) -> Iterate:
        W, b = np.split(x.theta, [len(basis)], axis=1)
        return replace(x, theta=np.hstack([W @ basis, b]))

    narrow = form.with_features(np.ascontiguousarray(R.T))
    return turned(augmented_lagrangian(narrow, run, start and turned(start, Q)), Q.T)


def by_column_generation(form: Form, run: Run, start: Iterate | None) -> Iterate:
    """Solve on a few features, and add those that α pulls on harder than the lasso holds back."""
    x, l1, tol = start or Iterate(np.zeros(form.shape)), form.risk.penalty.norm_weight, max(run.tol, 0.03)
    shares = np.bincount(form.y, form.cost)[:, None] / form.cost.sum()
    pull = _pull(form, form.multipliers(shares) if x.alpha is None else x.alpha)
    columns = np.union1d(_greatest(pull, FIRST_COLUMNS), np.flatnonzero(x.theta[:, : form.p].any(axis=0)))
    best = Iterate(x.theta)
    while True:
        used = np.r_[columns, form.p : form.shape[1]]
        narrow = replace(form, X=form.rows.take_columns(used))
        x = augmented_lagrangian(narrow, run.inner(tol), start and Iterate(start.theta[:, used], start.alpha))
        theta = np.zeros(form.shape)
        theta[:, used] = x.theta
        x = start = replace(x, theta=theta, smoothing=None)
        pull = _pull(form, x.alpha)
        best = best.joined(replace(x, lower=_lower_on_all_columns(form, x, columns, pull)))
        run.report(best.lower, best.upper)
        pull[columns] = -np.inf
        wanting = int((pull > l1 * (1 + run.tol / 4)).sum())
        if not wanting and tol == run.tol:
            return x
        if run.expired:
            return best
        if wanting < 0.05 * len(columns):  # the last solves are costly, so bring in the near misses too
            tol, wanting = run.tol, max(wanting, int((pull > 0.9 * l1).sum()))
        columns = np.union1d(columns, _greatest(pull, min(wanting, len(columns))))


def _lower_on_all_columns(form: Form, x: Iterate, columns: Array, pull: Array) -> float:
    """About what is left of the lower bound on `columns` once the others count too."""
    l1, l2 = form.risk.penalty.norm_weight, form.risk.penalty.l2
    if l2:
        return max(x.lower - (np.maximum(np.delete(pull, columns) - l1, 0) ** 2).sum() / (2 * l2), 0.0)
    return x.lower * max(pull[columns].max(), l1) / max(pull.max(), l1)


def _pull(form: Form, alpha: Array) -> Array:
    return abs(form.pull(alpha)[:, : form.p]).max(axis=0)


def _greatest(values: Array, count: int) -> Array:
    return np.argpartition(-values, min(count, len(values)) - 1)[:count]
