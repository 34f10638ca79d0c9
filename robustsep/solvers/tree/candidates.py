"""Candidates from a solver's numbers: as they are, or with what is nearly 0 or nearly at a limit made exactly so."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from robustsep.checker.point import Candidate, floats
from robustsep.checker.tree.affine import ONE
from robustsep.checker.tree.lifting import Form
from robustsep.data.arrays import Array
from robustsep.solvers.tree.backends import Answer
from robustsep.solvers.tree.interior import inside_dual, inside_primal
from robustsep.solvers.tree.program import Program

DUST = (1e-7, 1e-10)  # shares of the largest entry that may stand for 0
SHARES = (1e-9, 3e-8, 1e-5)  # of a point deep inside; the last gives a loose bound where no tight one holds
PRIMAL = ("point", "ray")


def margins_for(program: Program, tol: float) -> tuple[float, ...]:
    """Return how far inside the cones to try, relative. Each row may add about the first to the gap."""
    first = max(tol / 100 / (10 + program.G.height), 1e-13)
    return first, first * 30, first * 1000


def unsnapped(program: Program, answer: Answer, kind: str, tol: float) -> Iterator[Candidate]:
    """Yield the solver's own numbers, and then the same moved ever further inside the cones."""
    form = program.form
    if kind in PRIMAL and answer.y is not None:
        yield Candidate(kind, answer.y[: form.width])
        for margin in margins_for(program, tol):
            if (y := inside_primal(program, answer.y, margin)) is not None:
                yield Candidate(kind, y[: form.width])
    elif kind not in PRIMAL and answer.z is not None:
        v = program.multipliers(answer.z)
        if not form.costs[form.is_variable].any():  # then smaller slopes cancel too, and have room in every ball
            v[1:] *= 1 - tol / 100
        yield Candidate(kind, repaired(form, v, tol / 1e5))
        for margin in margins_for(program, tol):
            if (z := inside_dual(program, answer.z, margin)) is not None:
                yield Candidate(kind, repaired(form, program.multipliers(z), margin / 100))


def blended(program: Program, answer: Answer, kind: str, deep: Answer) -> Iterator[Candidate]:
    """Yield the answer moved a little towards a point deep inside. By convexity that gives every constraint room."""
    ours, theirs = (answer.y, deep.y) if kind in PRIMAL else (answer.z, deep.z)
    if ours is None or theirs is None or deep.claim != "optimal":
        return
    for share in SHARES:
        mixed = ours + share * (theirs - ours)
        if kind in PRIMAL and (y := inside_primal(program, mixed, share / 100)) is not None:
            yield Candidate(kind, y[: program.form.width])
        elif kind not in PRIMAL and (z := inside_dual(program, mixed, share / 100)) is not None:
            yield Candidate(kind, repaired(program.form, program.multipliers(z), 0.0))


def snapped(program: Program, answer: Answer, kind: str) -> Iterator[Candidate]:
    """Yield candidates on a face of the feasible set, which is all that a set with no interior has."""
    form = program.form
    for share in DUST:
        if kind in PRIMAL and answer.y is not None:
            candidate = snapped_point(form, kind, answer.y, answer.units, share)
        elif kind not in PRIMAL and answer.z is not None:
            v = snapped_multipliers(form, program.multipliers(answer.z), answer.units, share)
            candidate = Candidate(kind, repaired(form, v, 0.0))
        else:
            return
        yield candidate
        yield replace(candidate, exact=True)


def repaired(form: Form, v: Array, margin: float) -> Array:
    """Return multipliers with the outermost weights as the objective has them, and slopes in their domains."""
    v = v.copy()
    for term in form.terms:
        if not term.rule.is_constraint:
            v[term.weights] = np.where(form.uses[term.t] == 1, form.costs[term.t], np.maximum(v[term.weights], 0))
        u = term.rule.repair(v[term.weights], v[term.slopes], margin)
        v[term.slopes] = u if term.rule.is_constraint or term.rule.has_domain else u * (v[term.weights] > 0)
    return v


def no_multipliers(form: Form) -> Array:
    """Return slopes of 0, which show that a sum of norms and losses is at least its constant."""
    return repaired(form, np.eye(1, form.matrix.height, ONE)[0], 0.0)


def snapped_point(form: Form, kind: str, y: Array, units: Array, share: float) -> Candidate:
    """Set entries that are a tiny share of the largest to 0, and ask that rows which are nearly 0 be exactly so."""
    x = y[: form.width].copy()
    sizes = abs(floats(x)) / units[: form.width] * form.is_variable
    largest = sizes.max() if kind == "ray" else max(sizes.max(), share**0.5)
    x[sizes <= share * largest] *= 0
    near = floats(x) * form.is_variable
    near[ONE] = float(kind == "point")
    matrix = form.matrix
    is_plain = matrix.row_sums(~form.is_variable[matrix.columns] & (matrix.columns != ONE)) == 0
    is_plain[0] = False
    is_tight = abs(_values(form, x, near)) <= share * matrix.sizes(near)
    return Candidate(kind, x, np.flatnonzero(is_plain & is_tight), exact=x.dtype == object)


def _values(form: Form, x: Array, near: Array) -> Array:
    """Return the form's rows at the variables' values, without cancellation if those are rationals."""
    if x.dtype != object:
        return form.matrix.near(near)
    exact = form.in_rationals().matrix
    point = exact.values.like(near).replaced(form.is_variable, exact.values.like(x[form.is_variable]))
    return exact.at(point).middle


def snapped_multipliers(form: Form, v: Array, units: Array, share: float) -> Array:
    """Set slopes whose pull is a tiny share of the largest to 0, and put those near their weight at it."""
    v, near = v.copy(), floats(v)
    lengths = form.matrix.sizes(np.r_[0.0, units[1 : form.width]])
    pulls = abs(near) * np.where(lengths > 0, lengths, 1.0)
    is_dust = pulls <= share * pulls[0 if form.has_objective else 1 :].max()
    is_dust[ONE] = False
    v[is_dust] *= 0
    for term in form.terms:
        if term.rule.is_constraint:
            continue
        is_outermost = form.uses[term.t] == 1
        prices: Any = form.in_rationals().matrix.values.like(form.costs).lo if v.dtype == object else form.costs
        v[term.weights] = np.where(is_outermost, prices[term.t], v[term.weights])
        weight, u = v[term.weights], v[term.slopes]
        for limit in (weight, -weight):
            u = np.where(abs(floats(u - limit)) <= share * floats(weight), limit, u)
        v[term.slopes] = u if term.rule.has_domain else np.where(weight == 0, weight, u)
    return v
