"""The two bounds of a lifted problem, and the ray that shows it unbounded. Each raises Outside if it proves nothing.

Upper: meet the equalities, evaluate the tree from its leaves, and check every constraint.

Lower: give every term its multipliers v. By Fenchel's inequality the objective is at least vᵀ matrix · (1, x, t) less
the conjugates, at every feasible point. If every column's coefficient cancels, what is left is a number.

Neither bound relies on convexity, or on CVXPY's verdict about it. The ray does.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from robustsep.atoms.tree.errors import require
from robustsep.atoms.tree.piecewise import Zero
from robustsep.checker.rounding import UNIT
from robustsep.checker.tree import matrices
from robustsep.checker.tree.affine import ONE, Affine
from robustsep.checker.tree.equations import meet
from robustsep.checker.tree.intervals import Interval
from robustsep.checker.tree.lifting import Form, Term
from robustsep.data.arrays import Array

MAX_BACKWARD_ERROR = 256 * UNIT


class Bound(NamedTuple):
    """A bound, and the point that gives it. `excused` is how far each row's constant was changed for it."""

    value: float
    point: Interval
    excused: Array | None = None
    backward_error: float | None = None


def upper_bound(form: Form, guess: Array, tight: Array, may_excuse: bool = False) -> Bound:
    """Bound the optimum from above, by a point near `guess` at which the rows `tight` are 0.

    With `may_excuse`, an equality that rounding keeps from holding has its constant changed instead.
    """
    rows = _equalities(form, tight)
    sizes = _constant_sizes(form)[rows] if may_excuse else np.zeros(len(rows))
    x = _meeting(form, rows[sizes == 0], guess)
    excused, backward_error = None, None
    if sizes.any():
        excused = np.zeros(form.matrix.height)
        excused[rows] = np.where(sizes > 0, abs(form.matrix.at(x)[rows]).rounded().hi, 0.0)
        backward_error = 1.01 * float((excused[rows][sizes > 0] / sizes[sizes > 0]).max()) or None
        require(np.array((backward_error or 0) <= MAX_BACKWARD_ERROR))
    objective, x = _evaluated(form, x, rows, "value")
    return Bound(_finite(objective.rounded().hi), x, excused, backward_error)


def descent_along(form: Form, guess: Array, tight: Array) -> Bound:
    """Show that a direction near `guess` stays feasible for ever, and return a negative bound on its slope."""
    linear = replace(form, matrix=form.matrix.entries(form.matrix.columns != ONE))
    rows = _equalities(form, tight)
    slope, direction = _evaluated(linear, _meeting(linear, rows, guess), rows, "recession")
    require(slope.hi < 0)
    return Bound(_finite(slope.rounded().hi), direction)


def lower_bound(form: Form, guess: Array) -> Bound:
    """Bound the optimum from below, by multipliers near `guess`."""
    v = Interval.of(guess, form.is_exact)
    require(v[ONE : ONE + 1].lo == 1)
    room = _rooms(form, v)
    by_column = form.matrix.transposed(form.width)
    equations = by_column.entries(by_column.rows != ONE)
    substitution = _totals_solved(form, room)
    if substitution is None:
        v = meet(equations, v, room)
    else:
        v = substitution.at(meet(equations.after(substitution), v, room))
    parts = [by_column.entries(by_column.rows == ONE).at(v)[None, :1]]
    for term in form.terms:
        weight, u, _ = _active_rows(term, v)
        if not len(u.lo):
            continue
        require(weight.lo >= 0)
        if (slack := term.rule.room(weight, u, matrices)) is not None:
            require(slack.lo >= 0)
        if (conjugates := term.rule.conjugate(weight, u, matrices)) is not None:
            parts.append(-v.like(conjugates).moved(np.transpose))
    return Bound(_finite(Interval.joined(parts, axis=1).sum().rounded().lo), v)


def _finite(value: Array) -> float:
    require(np.isfinite(value))
    return float(value.item())


def _equalities(form: Form, tight: Array) -> Array:
    rows = [term.slopes.ravel() for term in form.terms if isinstance(term.rule, Zero)]
    return np.unique(np.concatenate([tight, *rows])) if rows or len(tight) else tight


def _constant_sizes(form: Form) -> Array:
    """Return for each row the largest constant in its term."""
    constants = abs(form.matrix.near(np.eye(1, form.width, ONE)[0]))
    sizes = np.zeros(len(constants))
    for term in form.terms:
        sizes[term.slopes] = constants[term.slopes].max()
    return sizes


def _meeting(form: Form, rows: Array, guess: Array) -> Interval:
    """Enclose values of the variables, near the guess, at which these rows are 0."""
    x = Interval.of(guess, form.is_exact)
    x = x.replaced(~form.is_variable, x.like(0.0)).replaced(slice(ONE, ONE + 1), x.like(1.0))
    if not len(rows):
        return x
    equations = form.matrix.take(rows)
    require(form.is_variable[equations.columns] | (equations.columns == ONE))
    return meet(equations, x, abs(x.middle))


def _evaluated(form: Form, x: Interval, zero_rows: Array, method: str) -> tuple[Interval, Interval]:
    """Fill in every t, inner atoms first, and check the constraints. Return the objective and all the columns."""
    for depth in sorted({term.depth for term in form.terms}):
        z = form.matrix.at(x).replaced(zero_rows, x.like(0.0))
        columns, values = [], []
        for term in form.terms:
            if term.depth == depth:
                value = getattr(term.rule, method)(z[term.slopes], matrices)
                if not term.rule.is_constraint:
                    columns.append(term.t)
                    values.append(x.like(value))
        if columns:
            x = x.replaced(np.concatenate(columns), Interval.joined(values))
    return form.matrix.entries(form.matrix.rows == 0).at(x)[:1], x


def _active_rows(term: Term, v: Interval) -> tuple[Interval, Interval, Any]:
    """Return the weights, slopes and places of a term's rows, but for those that are all 0 and so cost nothing."""
    u = v[term.slopes]
    weight = v[term.weights]
    is_active = slice(None) if term.rule.is_constraint else ~(weight.is_zero[:, 0] & u.is_zero.all(axis=1))
    return weight[is_active], u[is_active], is_active


def _rooms(form: Form, v: Interval) -> Array:
    """Return about how far each multiplier can move. This only guides the choice of which to move."""
    room = np.zeros(len(v.lo))
    for term in form.terms:
        weight, u, is_active = _active_rows(term, v)
        if not len(u.lo):
            continue
        slack = term.rule.room(weight, u, matrices)
        sizes = abs(u.middle).max() or 1.0 if slack is None else np.maximum(Interval(slack.hi).middle, 0)
        room[term.slopes[is_active]] = sizes
        if not term.rule.is_constraint:
            least = np.inf if slack is None else np.min(sizes, axis=1, keepdims=True)
            room[term.weights[is_active]] = np.minimum(least, abs(weight.middle))
    require(np.isfinite(room))
    return room


def _totals_solved(form: Form, room: Array) -> Affine | None:
    """Where a row's slopes must add up to its weight, express the roomiest by the rest. Return that map, if any."""
    is_kept = np.ones(len(room), bool)
    entries = []
    for term in form.terms:
        if (total := term.rule.total(term.slopes.shape[1])) is None:
            continue
        places = term.slopes[:, total.places]
        pivots = np.take_along_axis(places, room[places].argmax(axis=1)[:, None], axis=1)
        is_kept[pivots] = False
        factors = np.c_[np.where(places == pivots, 0.0, -1.0), np.full(pivots.shape, total.factor)]
        entries.append(np.broadcast_arrays(pivots, np.c_[places, term.weights], factors))
    if not entries:
        return None
    kept = np.flatnonzero(is_kept)
    entries.append((kept, kept, np.ones(len(kept))))
    rows, columns, factors = (np.concatenate([part.ravel() for part in parts]) for parts in zip(*entries))
    return Affine.collected(rows, columns, Interval.of(factors, form.is_exact), len(room))
