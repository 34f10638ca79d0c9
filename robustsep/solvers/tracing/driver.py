"""Propose a point for each of many values of C, for a smooth loss with an L1 term.

The objective is divided by C. The loss and its Hessian are then the same all the way, and only the penalty weakens.
"""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from robustsep.atoms.penalties.elastic_net import ElasticNet
from robustsep.checker.narrowing import narrowing_of
from robustsep.checker.point import Point
from robustsep.modelling.formulation import Problem
from robustsep.modelling.structures import Risk
from robustsep.operators.rows import TEACHING_SIZE, Rows
from robustsep.solvers.forms.iterate import Iterate
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.forms.posing import form_of
from robustsep.solvers.newton.steps import MAX_SPARSE_FACTORISED, step_for
from robustsep.solvers.newton.two_classes import solve_by_newton
from robustsep.solvers.run import Run

PATIENCE = 20  # Newton's steps for one value
PASSES_PER_VALUE = 3  # that Newton's method takes
MAX_RATIO = 1.7  # of neighbouring values; further apart they share too little, and the plan is as quick
MAX_STRIDE = 1.5  # of the last change in log C, as far as which the path is continued in a straight line
BATCH_ENTRIES, MIN_BATCH = 2**19, 8


def can_trace(problem: Problem) -> bool:
    """Whether `trace` takes the problem. A small one is finished to rounding level by the plan instead."""
    risk, data = problem.structure, problem.data
    if type(risk) is not Risk or risk.uncertainty is not None or data.is_remote:
        return False
    is_suited = risk.loss.is_smooth and risk.penalty.is_lasso and risk.penalty.norm_weight > 0
    return is_suited and Rows(data.X).entries > TEACHING_SIZE and narrowing_of(problem) is None


def batch_size(problem: Problem) -> int:
    """How many points are multiplied by X together."""
    return max(BATCH_ENTRIES // max(problem.data.n, problem.data.p), MIN_BATCH)


def trace(problem: Problem, values: Sequence[float], run: Run) -> Iterator[Point]:
    """Yield a point for each value of C in turn. It ends early where the plan would do better."""
    from robustsep.solvers.tracing.lasting_step import MAX_COLUMNS, TooManyColumns

    form = replace(form_of(problem), cost=problem.data.sample_weight)
    rows = form.rows
    is_gram_cheap = rows.gram_cost(rows.n) < PASSES_PER_VALUE * len(values) * rows.entries
    if form.loss.is_quadratic and is_gram_cheap and rows.p <= min(rows.n, MAX_COLUMNS):
        yield from _on_gram(form, values, run, batch_size(problem))
    elif np.median(np.divide(values[1:], values[:-1])) <= MAX_RATIO:
        with contextlib.suppress(TooManyColumns):
            yield from _by_newton(form, values, run)


def _penalty_at(form: Form, C: float) -> ElasticNet:
    return ElasticNet(form.penalty.norm_weight / C, form.penalty.l2 / C)


def _on_gram(form: Form, values: Sequence[float], run: Run, batch: int) -> Iterator[Point]:
    """A quadratic loss is its own model, so the rows are needed again only for the multipliers."""
    from robustsep.solvers.tracing.active_set import ActiveSet

    rows = form.rows
    d = form.cost / form.loss.pieces.q
    centre = d @ form.target / d.sum() if form.intercept else 0.0
    v, moment = rows.tdot_each(d * (form.target - centre), d)
    means = moment / d.sum() if form.intercept else np.zeros(rows.p)
    active = ActiveSet(rows.p)
    active.replace(rows.gram(d) - np.outer(moment, means))
    for first in range(0, len(values), batch):
        some = values[first : first + batch]
        W = np.array([active.minimum(v, np.zeros(rows.p), _penalty_at(form, C), run.tol) for C in some])
        for C, w, scores in zip(some, W, rows.dot_each(W)):
            b = float(centre - means @ w)
            yield Point(w.copy(), b, (form.target - b - scores) * d * C)


def _by_newton(form: Form, values: Sequence[float], run: Run) -> Iterator[Point]:
    from robustsep.solvers.tracing.lasting_step import ByActiveSet

    rows = form.rows
    step = step_for(form) if rows.is_sparse and rows.p > MAX_SPARSE_FACTORISED else ByActiveSet(form)
    run = replace(run, tol=0.95 * run.tol)  # the rest is for the checker's rounding
    known: list[tuple[float, Iterate]] = []
    for C in values:
        start = _predicted(known, C) if known else Iterate(np.zeros(rows.p), 0.0, None)
        x = solve_by_newton(replace(form, penalty=_penalty_at(form, C)), run, start, PATIENCE, step)
        if not x.gap <= run.tol:
            return
        known = [*known[-1:], (C, x)]
        yield Point(x.w, x.b, x.alpha * C)


def _predicted(known: list[tuple[float, Iterate]], C: float) -> Iterate:
    """Continue the line through the last two answers. A weight stops at 0."""
    (earlier_C, earlier), (last_C, last) = known[0], known[-1]
    if not earlier_C < last_C < C:
        return last
    stride = min(math.log(C / last_C) / math.log(last_C / earlier_C), MAX_STRIDE)
    w = last.w + stride * (last.w - earlier.w)
    return Iterate(w * (w * last.w > 0), last.b + stride * (last.b - earlier.b), None)
