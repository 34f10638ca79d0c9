"""Solve a tall problem on the rows near its margin, and add rows until none outside is on the wrong side."""

import math
from dataclasses import replace

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.rows import TEACHING_SIZE
from robustsep.solvers.forms.iterate import Iterate, Method
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.reductions.aggregation import Aggregation, least, pieces, spread
from robustsep.solvers.reductions.sampling import sampled
from robustsep.solvers.run import Run

COARSE_TOL = 3e-3
MIN_ROWS = 5000  # in a small problem; with fewer, a step costs mostly its overhead, and a sample doubles the steps
MIN_SAVING = 2.5  # all rows over the working set's


def by_row_generation(method: Method, form: Form, run: Run, start: Iterate | None, size: int = 0) -> Iterate:
    """`method` solves each smaller problem. A start replaces the first guess, which comes from a sample."""
    n, size = form.rows.n, size or working_size(form)
    saves_little = MIN_SAVING * size > n or n < MIN_ROWS and form.rows.entries <= TEACHING_SIZE
    if form.loss.is_smooth or saves_little or size > form.rows.most_worked:
        return method(form, run, start)
    if start is None:
        sample, chosen = sampled(form, size)
        start = method(sample, run.inner(COARSE_TOL), None)
        if form.is_hard and not _separates(sample, start):  # perhaps even the sample's hulls meet
            start = method(sample, run.inner(run.tol), None)
            if not _separates(sample, start):
                return replace(start, alpha=spread(start.alpha, chosen, n))
        start = replace(start, alpha=None)
    r = form.residuals(start)
    (piece, distance), least_value = pieces(form, r), form.value(start, r)
    is_in = _nearest_of_each_class(form, distance, size) if form.is_hard else least(distance, size)
    x = start
    if form.is_hard:
        piece[:] = 0  # a row outside the set is simply left out, so it must not cross the margin
    while True:
        rows = Aggregation(form, is_in, piece)
        smaller = rows.smaller
        x = method(smaller, run.inner(run.tol / 2), replace(x, alpha=None if x.alpha is None else rows.down(x.alpha)))
        r = form.residuals(x)
        relaxed, upper = smaller.value(x, smaller.residuals(x)), form.value(x, r)
        has_failed = not x.gap < max(1e-4, 10 * run.tol)  # or the hulls meet, and more rows cannot part them
        gap = x.gap + float((upper - relaxed) / abs(upper)) if upper else x.gap
        x = replace(x, alpha=rows.up(x.alpha), gap=gap)
        run.report(relaxed - abs(relaxed) * min(x.gap, 1), upper)
        new_piece, new_distance = pieces(form, r)
        is_wrong = (new_piece != piece) & ~is_in
        wrong = int(np.count_nonzero(is_wrong))
        if gap <= run.tol or not wrong or has_failed or run.expired:
            return x
        if form.is_hard:
            is_in |= _nearest_of_each_class(form, new_distance, size)
            is_in |= least(np.where(is_wrong, new_distance, np.inf), min(wrong, size // 4))  # so it always grows
        elif wrong < size:
            is_in |= is_wrong | least(new_distance, min(2 * wrong, size))
        elif upper < least_value:  # a better plane, far from the first: sort the rows afresh around it
            piece, distance, least_value = new_piece, new_distance, upper
            is_in |= least(distance, size) | least(np.where(is_in, np.inf, distance), size // 4)
        else:  # the set was too small to hold the plane in place
            size = min(2 * size, n)
            is_in |= least(distance, size)


def working_size(form: Form) -> int:
    """A sample of this size places the plane so well that about as many rows can still change sides."""
    n, p = form.rows.n, form.rows.p + 1
    return max(400, int(max(math.sqrt(n * p), 4 * p) if form.is_hard else 1.3 * math.sqrt(p) * n ** (2 / 3)))


def is_short(form: Form) -> bool:
    """Whether the loss has a kink, but a sample would need too many of the rows to tell which are near it."""
    return not form.loss.is_smooth and MIN_SAVING * working_size(form) > form.rows.n


def size_near(form: Form, x: Iterate) -> int:
    """A working set for a start that is nearly optimal: the rows about as near a kink as those that it holds there."""
    distance = pieces(form, form.residuals(x))[1]
    held = distance[(x.alpha != 0) & ~form.is_at_limit(x.alpha)]
    reach = 3 * np.quantile(held, 0.9) if len(held) else np.inf
    return int(np.count_nonzero(distance <= reach)) + 2 * form.rows.p


def _separates(form: Form, x: Iterate) -> bool:
    return bool((form.residuals(x) < x.level).all())


def _nearest_of_each_class(form: Form, distance: Array, count: int) -> Array:
    """Hard margins have no mean rows, and with one class left out nothing would hold the plane."""
    chosen = np.zeros(len(distance), bool)
    for rows in (np.flatnonzero(form.sign > 0), np.flatnonzero(form.sign < 0)):
        chosen[rows] = least(distance[rows], count // 2)
    return chosen
