"""Solve a tall problem on the rows near its margin, and add rows until none outside is on the wrong side.

Rows far from the margin lie on one linear piece of the loss, so each such group acts as its mean row with the
group's total cost. By convexity that smaller problem is a lower bound, and exact once no group straddles a kink.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from formulations.arrays import Array
from formulations.uncertainty import with_radii
from robustsep.solvers.linear.form import Form, Iterate, Method
from robustsep.solvers.run import Run

COARSE_TOL = 3e-3


def by_row_generation(method: Method, form: Form, run: Run, start: Iterate | None, size: int = 0) -> Iterate:
    """`method` solves each smaller problem. A start replaces the first guess, which comes from a sample."""
    n, size = form.rows.n, size or working_size(form)
    if form.loss.is_smooth or 2.5 * size > n or size > form.rows.most_worked:
        return method(form, run, start)
    if start is None:
        sample, chosen = sampled(form, size)
        start = method(sample, run.inner(COARSE_TOL), None)
        if form.is_hard and not _separates(sample, start):  # perhaps even the sample's hulls meet
            start = method(sample, run.inner(run.tol), None)
            if not _separates(sample, start):
                return replace(start, alpha=_spread(start.alpha, chosen, n))
        start = replace(start, alpha=None)
    r = form.residuals(start)
    (piece, distance), least_value = _pieces(form, r), form.value(start, r)
    is_in = _nearest_of_each_class(form, distance, size) if form.is_hard else _least(distance, size)
    x = start
    while True:
        inside = np.flatnonzero(is_in)
        groups = _groups(form, piece, is_in)
        smaller = _folded(form, inside, groups)
        guess = None if x.alpha is None else np.r_[x.alpha[inside], [x.alpha @ group for group in groups]]
        x = method(smaller, run.inner(run.tol / 2), replace(x, alpha=guess))
        r = form.residuals(x)
        relaxed, upper = smaller.value(x, smaller.residuals(x)), form.value(x, r)
        has_failed = not x.gap < max(1e-4, 10 * run.tol)  # or the hulls meet, and more rows cannot part them
        gap = x.gap + float((upper - relaxed) / abs(upper)) if upper else x.gap
        alpha = _spread(x.alpha[: len(inside)], inside, n)
        for group, total, cost in zip(groups, x.alpha[len(inside) :], smaller.cost[len(inside) :]):
            alpha = alpha + form.cost * group * (total / cost) if total else alpha
        x = replace(x, alpha=alpha, gap=gap)
        run.report(relaxed - abs(relaxed) * min(x.gap, 1), upper)
        new_piece, new_distance = _pieces(form, r)
        is_wrong = (new_piece != piece) & ~is_in
        wrong = int(np.count_nonzero(is_wrong))
        if gap <= run.tol or not wrong or has_failed or run.expired:
            return x
        if form.is_hard:
            is_in |= _nearest_of_each_class(form, new_distance, size)
            is_in |= _least(np.where(is_wrong, new_distance, np.inf), min(wrong, size // 4))  # so it always grows
        elif wrong < size:
            is_in |= is_wrong | _least(new_distance, min(2 * wrong, size))
        elif upper < least_value:  # a better plane, far from the first: sort the rows afresh around it
            piece, distance, least_value = new_piece, new_distance, upper
            is_in |= _least(distance, size) | _least(np.where(is_in, np.inf, distance), size // 4)
        else:  # the set was too small to hold the plane in place
            size = min(2 * size, n)
            is_in |= _least(distance, size)


def working_size(form: Form) -> int:
    """A sample of this size places the plane so well that about as many rows can still change sides."""
    n, p = form.rows.n, form.rows.p + 1
    return max(400, int(max(math.sqrt(n * p), 4 * p) if form.is_hard else 1.3 * math.sqrt(p) * n ** (2 / 3)))


def sampled(form: Form, size: int) -> tuple[Form, Array]:
    """A seeded sample that keeps each class's total cost and gives a rare class more than its share of rows."""
    rng, n, size = np.random.default_rng(0), form.rows.n, min(size, form.rows.most_sampled)
    classes = [rows for side in (form.sign > 0, form.sign < 0) if len(rows := np.flatnonzero(side))]
    counts = [min(len(rows), max(size * len(rows) // n, size // 4)) for rows in classes]
    # One row from each of k equal stretches: quicker than a free choice, and more even.
    places = [np.linspace(0, len(rows), k + 1).astype(int) for rows, k in zip(classes, counts)]
    picks = [
        rows[ends[:-1] + (rng.random(len(ends) - 1) * np.diff(ends)).astype(int)] for rows, ends in zip(classes, places)
    ]
    chosen = np.sort(np.concatenate(picks), kind="stable")
    sample = form.take(chosen)
    cost = sample.cost.copy()
    for rows, picked in zip(classes, picks):
        cost[np.searchsorted(chosen, picked)] *= form.cost[rows].sum() / form.cost[picked].sum()
    return replace(sample, cost=np.minimum(cost, 2.0) if form.is_hard else cost), chosen


def _separates(form: Form, x: Iterate) -> bool:
    return bool((form.residuals(x) < x.level).all())


def _pieces(form: Form, r: Array) -> tuple[Array, Array]:
    """Which linear piece of the loss each row is on (−1, 0 or 1), and how far it is from a kink."""
    r, eps = np.asarray(r, dtype=float), form.loss.eps
    if form.is_hard:
        return (r > 0).astype(np.int8), -r
    if form.loss.is_regression:
        return (r > eps).astype(np.int8) - (r < -eps), abs(abs(r) - eps)
    return (r > 0).astype(np.int8), abs(r)


def _least(values: Array, count: int) -> Array:
    chosen = np.zeros(len(values), bool)
    chosen[np.argpartition(values, count - 1)[:count]] = True
    return chosen


def _nearest_of_each_class(form: Form, distance: Array, count: int) -> Array:
    """Hard margins have no mean rows, and with one class left out nothing would hold the plane."""
    chosen = np.zeros(len(distance), bool)
    for rows in (np.flatnonzero(form.sign > 0), np.flatnonzero(form.sign < 0)):
        chosen[rows] = _least(distance[rows], min(len(rows), count // 2))
    return chosen


def _groups(form: Form, piece: Array, is_in: Array) -> list[Array]:
    if form.is_hard:
        piece[:] = 0  # a row outside the set is simply left out, so it must not cross the margin
        return []
    label = np.where(is_in, np.int8(-9), 2 * piece + (form.sign > 0))
    return [group for value in range(-2, 4) if (group := label == value).any()]


def _folded(form: Form, inside: Array, groups: list[Array]) -> Form:
    """The rows inside the set, then the mean row of each group."""
    near = form.take(inside)
    if not groups:
        return near
    shares = np.stack([form.cost * group for group in groups])
    costs = shares.sum(axis=1)
    means = form.rows.tdot(shares.T).T / costs[:, None]
    X = sp.vstack([near.rows.X, sp.csr_array(means)], "csr") if near.rows.is_sparse else np.vstack([near.rows.X, means])

    def with_means(rho: Array) -> Any:
        return np.vstack([rho[inside], shares @ rho / costs[:, None]]) if len(rho) > 1 else rho

    return replace(
        near,
        rows=type(near.rows).in_memory(X),
        sign=np.r_[near.sign, [form.sign[group.argmax()] for group in groups]],
        target=np.r_[near.target, shares @ form.target / costs],
        cost=np.r_[near.cost, costs],
        sets=form.sets and with_radii(form.sets, with_means),
    )


def _spread(alpha: Array, rows: Array, n: int) -> Array:
    spread = np.full(n, 0 * alpha[0], dtype=alpha.dtype)
    spread[rows] = alpha
    return spread
