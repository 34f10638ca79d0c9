"""Recognise a linear model's problem in a user's tree, run a native method, and translate its answer back.

A mistake here costs only time: the answer is judged on the tree.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.atoms.tree.piecewise import SQUARES, Zero
from robustsep.atoms.tree.reading import value_of
from robustsep.checker.point import Candidate
from robustsep.checker.rounding import UNIT
from robustsep.checker.tree import conditions
from robustsep.checker.tree.affine import ONE
from robustsep.checker.tree.lifting import Form, Term
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.formulations.catalogue import lookup
from robustsep.modelling.formulation import Problem
from robustsep.solvers.dispatch import best_answer
from robustsep.solvers.run import Run
from robustsep.solvers.tree.candidates import no_multipliers
from robustsep.solvers.tree.parts import Part, parts_of

# Each kind of part as a loss, with the power to which a row's scale passes to its weight.
MARGIN_LOSSES = {
    "pos": ("hinge", 1),
    "squared pos": ("squared_hinge", 2),
    "limit": (None, 0),
    "logistic": ("logistic", 0),
}
REGRESSION_LOSSES = {
    "square": ("squared", 2),
    "abs": ("epsilon_insensitive", 1),
    "tube": ("epsilon_insensitive", 1),
    "squared tube": ("squared_epsilon_insensitive", 2),
    "huber": ("huber", 0),
}
SPARE = 1e-7  # the share of the objective that bounds which are not quite active may add to the gap
MIN_DENSITY = 0.3  # of data that is handed over as a plain array


class NotNative(Exception):
    """The tree is not one of the native problems."""


def _expect(holds: Any) -> None:
    if not np.all(holds):
        raise NotNative


def _uniform(values: Array) -> float:
    _expect(np.ptp(values) <= 1e-12 * abs(values).max())
    return float(values[0])


@dataclass(frozen=True, eq=False)
class Known:
    """A native problem. A loss's row has the slope `slopes[i]` αᵢ + `shifts[i]` in the form."""

    form: Form
    problem: Problem
    losses: list[Part]
    w: Array  # the form's columns
    b: Array  # none or one
    b_unit: float
    slopes: Array
    shifts: Array

    def candidates(self, run: Run) -> Iterator[tuple[str, Candidate]]:
        try:
            certificate, solver = best_answer(self.problem, "native", run.inner(max(run.tol / 2, 1e-12)), False)
        except InputError:
            return
        point, alpha = certificate.point.rounded(), certificate.alpha
        if certificate.lower == np.inf:
            v = self._multipliers(self.form.without_objective, alpha, np.zeros(self.form.width), 0.0)
            yield from ((solver.method, Candidate("contradiction", v, exact=exact)) for exact in (False, True))
        if certificate.lower == np.inf or point.w is None or alpha is None:
            return
        for margin, exact in ((run.tol / 1000, False), (run.tol / 16, False), (run.tol / 1000, True)):
            x = self._point(point.w, point.b, margin)
            yield solver.method, Candidate("point", x)
            yield solver.method, Candidate("multipliers", self._multipliers(self.form, alpha, x, margin), exact=exact)

    def _point(self, w: Array, b: float, margin: float) -> Array:
        x = np.eye(1, self.form.width, ONE)[0]
        stretch = 1 + margin if self.losses[0].kind == "limit" else 1.0
        x[self.w] = w * stretch
        x[self.b] = b / self.b_unit * stretch
        for part in self.losses:
            if part.defined is None:
                continue
            rows = self.form.matrix.take(part.rows)
            own = rows.near(np.bincount(part.defined, minlength=len(x)))
            values = -rows.near(x) / own
            is_equality = any(term.slopes[0, 0] == part.rows[0] and term.rule == Zero() for term in self.form.terms)
            rounding = 8 * UNIT * np.bincount(rows.rows) * rows.sizes(x) / abs(own)
            x[part.defined] = values if is_equality else np.maximum(values + rounding, 0)
        return x

    def _multipliers(self, form: Form, alpha: Array, x: Array, margin: float) -> Array:
        """Give the losses' rows their slopes. Every other term then takes up what is left of its column."""
        v = no_multipliers(form)
        rows = np.concatenate([part.rows for part in self.losses])
        v[rows] = self.slopes * alpha * (1 - margin) + self.shifts
        z = conditions.read(form, x).z
        by_column = form.matrix.transposed(form.width)
        firsts = [part.rows[0] for part in self.losses]

        def turn(term: Term) -> tuple[bool, ...]:
            return term.slopes[0, 0] not in firsts, term.rule != SQUARES, term.rule.is_constraint

        for term in sorted(form.terms, key=turn):
            is_inner = not term.rule.is_constraint and (form.uses[term.t] > 1).all()
            is_given = term.slopes[0, 0] in firsts
            if not is_given and term.rule == SQUARES:
                v[term.slopes] = 2 * v[term.weights] * z[term.slopes]
            elif not is_given:
                own = form.matrix.take(term.slopes.ravel())
                own = own.entries(own.columns != ONE)
                u = (-by_column.near(v)[own.columns] / own.ball[0]).reshape(term.slopes.shape)
                if term.rule.is_constraint and np.isin(own.columns[0], self.w):
                    u *= abs(u * z[term.slopes]) <= SPARE * abs(z[0]) / len(self.w)
                v[term.slopes] = u if is_inner else term.rule.repair(v[term.weights], u, margin / 4)
            if is_inner:
                v[term.weights] = np.linalg.norm(v[term.slopes], axis=1, keepdims=True) * (1 + margin / 2)
        return v


def recognised(form: Form) -> Known | None:
    """Return the native problem that the form is, if there is one."""
    parts = parts_of(form)
    try:
        return None if not parts else _known(form, parts)
    except (NotNative, InputError):
        return None


def _known(form: Form, parts: list[Part]) -> Known:
    plain = [part for part in parts if part.is_simple and part.defined is None]
    limits = [part for part in plain if part.kind == "limit"]
    penalties = [part for part in plain if part.kind in ("square", "abs", "norm") and not part.offsets.any()]
    losses = [part for part in parts if part not in limits + penalties]
    _expect(len({(part.kind, part.parameter) for part in losses}) == 1)
    kind, parameter = losses[0].kind, losses[0].parameter
    _expect(kind in MARGIN_LOSSES or kind in REGRESSION_LOSSES)
    Z = sp.vstack([part.Z for part in losses], format="csr") if len(losses) > 1 else losses[0].Z
    offsets = np.concatenate([part.offsets for part in losses])
    weights = np.concatenate([form.costs[part.outputs] * part.gains for part in losses])
    loss, power = (MARGIN_LOSSES | REGRESSION_LOSSES)[kind]
    _expect(loss is None or weights > 0)
    left = form.costs * form.is_variable
    for part in parts:
        left[part.outputs] = 0
    is_flipped = _flipped(form, Z, weights, left) if kind == "logistic" and left.any() else np.zeros(len(offsets), bool)
    _expect(is_flipped.any() or not left.any())

    w, b = _plane(Z, penalties, limits)
    pulls = Z @ np.bincount(b, minlength=form.width).astype(float)
    scales, y, b_unit = _normalised(kind, offsets, pulls, is_flipped, has_intercept=len(b) > 0)
    _expect(power or loss is None or abs(abs(scales) - 1) < 1e-12)
    X = sp.diags_array(-(y if kind in MARGIN_LOSSES else 1) / scales) @ Z[:, w]
    X = X.toarray() if X.nnz >= MIN_DENSITY * X.shape[0] * X.shape[1] else X
    strengths = _strengths(form, penalties, w)
    params: dict[str, Any] = {"intercept": len(b) > 0}
    if loss is None:
        _expect(not limits and len(strengths) <= 1)
        name = {"square": "hard_margin", "abs": "box", "norm": "sphere"}.get(next(iter(strengths), ""), "feasibility")
        data = Dataset(X, y)
    else:
        _expect("norm" not in strengths)
        name, weights = "erm", weights * abs(scales) ** power
        data = Dataset(X, y, weights / weights.max())
        params |= {"loss": loss, "C": weights.max() / (sum(strengths.values()) or 1), "bounds": _bounds(limits, w)}
        params |= {"epsilon": parameter / _uniform(abs(scales)) if parameter else 0.0, "delta": parameter}
        params |= _penalty(strengths)
    factors = np.concatenate([part.factors for part in losses])
    slopes = factors / scales * (sum(strengths.values()) or 1)
    problem = lookup(name).pose(data, lookup(name).without_unused(params))
    return Known(form, problem, losses, w, b, b_unit, slopes, factors * weights * is_flipped)


def _plane(Z: sp.csr_array, penalties: list[Part], limits: list[Part]) -> tuple[Array, Array]:
    """Return the columns of w, and that of an intercept: one that every row holds, and that nothing else does."""
    counts = np.bincount(Z.indices, minlength=Z.shape[1])
    is_held = np.zeros(Z.shape[1], bool)
    for part in penalties + limits:
        is_held[part.Z.indices] = True
    free = np.flatnonzero((counts == Z.shape[0]) & ~is_held)
    b = free[:1] if penalties else np.array([j for j in free[-1:] if np.ptp(abs(Z[:, [j]].data)) == 0], int)
    is_weight = is_held | (counts > 0)
    is_weight[b] = False
    _expect(is_weight.any())
    return np.flatnonzero(is_weight), b


def _normalised(
    kind: str, offsets: Array, pulls: Array, is_flipped: Array, has_intercept: bool
) -> tuple[Any, Any, float]:
    """Write each row as a scale times the native residual. Return the scales, the targets, and the unit of b."""
    if kind in REGRESSION_LOSSES:
        unit = abs(pulls[0]) if has_intercept else 1.0
        scales = -pulls / unit if has_intercept else np.ones(len(offsets))
        return scales, offsets / scales, unit
    _expect(offsets == 0 if kind == "logistic" else offsets > 0)
    scales = np.where(is_flipped, -1.0, 1.0) if kind == "logistic" else offsets
    if not has_intercept:
        return scales, np.resize([1.0, -1.0], len(offsets)), 1.0  # only the products yᵢxᵢ matter
    return scales, -np.sign(pulls / scales), _uniform(abs(pulls / scales))


def _flipped(form: Form, Z: sp.csr_array, weights: Array, linear: Array) -> Array:
    """With labels 0 and 1, the logistic loss is often written log(1 + eᶻ) − y z. Find that y among the constants."""
    for leaf in (*form.problem.constants(), *form.problem.parameters()):
        if leaf.size == len(weights) and not sp.issparse(values := value_of(leaf)):
            for is_one in (np.ravel(values) != 0, np.ravel(values) == 0):
                if (abs(Z.T @ (weights * is_one) + linear) <= 1e-10 * abs(linear).max()).all():
                    return is_one
    raise NotNative


def _strengths(form: Form, penalties: list[Part], w: Array) -> dict[str, float]:
    """Return the factors of ½‖w‖², ‖w‖₁ and ‖w‖₂. Each must treat all weights alike."""
    by_kind: dict[str, Array] = {}
    for part in penalties:
        _expect(part.kind != "norm" or part.kind not in by_kind and np.ptp(part.outputs) == 0)
        sizes = 2 * part.Z.data**2 if part.kind == "square" else abs(part.Z.data)
        each = np.bincount(part.Z.indices, form.costs[part.outputs] * part.gains * sizes, form.width)
        by_kind[part.kind] = by_kind.get(part.kind, 0) + each[w]
    return {kind: _uniform(each) for kind, each in by_kind.items() if each.any()}


def _penalty(strengths: dict[str, float]) -> dict[str, Any]:
    if len(strengths) == 2:
        return {"penalty": "elastic_net", "l1_ratio": strengths["abs"] / sum(strengths.values())}
    return {"penalty": "l2" if "square" in strengths else "l1" if strengths else None}


def _bounds(limits: list[Part], w: Array) -> tuple[Array, Array] | None:
    lower, upper = np.full(len(w), -np.inf), np.full(len(w), np.inf)
    for part in limits:
        places, ends, is_upper = np.searchsorted(w, part.Z.indices), -part.offsets / part.Z.data, part.Z.data > 0
        np.minimum.at(upper, places[is_upper], ends[is_upper])
        np.maximum.at(lower, places[~is_upper], ends[~is_upper])
    return (lower, upper) if limits else None
