"""What a point and its multipliers look like in plain floats: the objective, the violations and the shadow prices."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.atoms.tree.errors import Outside
from robustsep.atoms.tree.reading import kind_of
from robustsep.checker.point import COMPLEMENTARITY, PRIMAL_FEASIBILITY, Condition
from robustsep.checker.rounding import TINY, UNIT
from robustsep.checker.tree import matrices
from robustsep.checker.tree.affine import ONE
from robustsep.checker.tree.intervals import Interval
from robustsep.checker.tree.lifting import Form, Term
from robustsep.data.arrays import Array


@dataclass(frozen=True, eq=False)
class Reading:
    """The form at one point. `violations` are by row, relative to the size of the row's terms."""

    x: Array
    z: Array
    violations: dict[Term, Array]
    rounding: float  # about how much the objective changes when the point is rounded

    @property
    def objective(self) -> float:
        return float(self.z[0])

    @property
    def violation(self) -> float:
        return float(np.max([0.0, *(rows.max() for rows in self.violations.values())]))

    def reaches(self, lower: float, upper: float, tol: float) -> bool:
        """Say whether the point is feasible and its objective is the optimum, both within tol."""
        allowed = tol * max(abs(lower), abs(upper)) or self.rounding
        return self.violation <= tol and upper - 2 * allowed <= self.objective <= lower + 2 * allowed


def read(form: Form, x: Array) -> Reading:
    """Evaluate the tree at values of its variables, which need not be feasible."""
    x = np.where(form.is_variable, x, 0.0)
    x[ONE] = 1.0
    excesses = {}
    with np.errstate(all="ignore"):
        for depth in sorted({term.depth for term in form.terms}):
            z = form.matrix.near(x)
            for term in form.terms:
                if term.depth == depth and term.rule.is_constraint:
                    excesses[term] = term.rule.violation(z[term.slopes])
                elif term.depth == depth:
                    x[term.t], excesses[term] = _value_near(term, z[term.slopes])
        # A variable that should be 0 has no size of its own, so it borrows that of the others.
        floor = min(1.0, abs(x[form.is_variable]).max(initial=0.0))
        sizes = form.matrix.sizes(np.maximum(abs(x), floor))
        violations = {term: excess / (sizes[term.slopes].max(axis=1) + TINY) for term, excess in excesses.items()}
        return Reading(x, form.matrix.near(x), violations, 1e3 * UNIT * float(sizes.max()))


def _value_near(term: Term, z: Array) -> tuple[Any, Array]:
    """Return an atom's values, and how far its arguments had to be raised into its domain."""
    for inside in (z, np.maximum(z, TINY)) if term.rule.has_domain else (z,):
        try:
            return term.rule.value(Interval(inside), matrices).hi, (inside - z).max(axis=1)
        except (Outside, np.linalg.LinAlgError):
            continue
    return math.inf, np.full(len(z), math.inf)


def report(form: Form, reading: Reading, v: Array | None) -> tuple[Condition, ...]:
    """Return the worst violation of all, and the conditions of each labelled constraint."""
    worst = max(reading.violations, key=lambda term: reading.violations[term].max(), default=None)
    found = [Condition(PRIMAL_FEASIBILITY, 0.0)]
    if worst is not None:
        found = [Condition.worst(PRIMAL_FEASIBILITY, reading.violations[worst], kind=f"{_place(form, worst)}, entry")]
    for label, term in labelled(form):
        found.append(Condition.worst(f"{label}: feasibility", reading.violations[term], kind="entry"))
        if v is not None:
            products = abs((v[term.slopes] * reading.z[term.slopes]).sum(axis=1))
            found.append(Condition.worst(f"{label}: {COMPLEMENTARITY}", products, abs(reading.objective), "entry"))
    return tuple(found)


def _place(form: Form, term: Term) -> str:
    source = term.source
    if source is None:
        return "a variable's attribute" if term.rule.is_constraint else "an atom's domain"
    return f"constraint {source.label or [c.id for c in form.problem.constraints].index(source.id)}"


def labelled(form: Form) -> list[tuple[str, Term]]:
    return [(term.source.label, term) for term in form.terms if term.source is not None and term.source.label]


def by_name(constraints: list[Any], values: dict[int, Any], numbers_unlabelled: bool = False) -> dict[str, Any]:
    """Key values by their constraints' labels. A label that is used again becomes "label (2)", and so on."""
    named = {}
    counts: Counter[str] = Counter()
    for place, constraint in enumerate(constraints):
        label = constraint.label or (f"constraint {place}" if numbers_unlabelled else None)
        if label and values.get(constraint.id) is not None:
            counts[label] += 1
            value = values[constraint.id]
            is_number = not isinstance(value, list) and np.ndim(value) == 0
            named[label if counts[label] == 1 else f"{label} ({counts[label]})"] = float(value) if is_number else value
    return named


def dual_values(form: Form, v: Array) -> dict[int, Any]:
    """Return each constraint's multiplier by its id, in the shape and with the sign of CVXPY's `dual_value`."""
    found: dict[int, Any] = {c.id: np.zeros(c.shape) for c in form.problem.constraints if kind_of(c) == "Inequality"}
    for index, term in enumerate(form.terms):
        if term.requirement is None or (source := term.requirement.source) is None:
            continue
        values = v[term.slopes].ravel()
        if kind_of(source) in ("SOC", "ExpCone"):
            found[source.id] = _of_cone(source, values, form.terms[index - 1], v)
        elif term.requirement.kept is not None:
            found[source.id].flat[term.requirement.kept] = values
        else:
            values = values.reshape(source.shape)
            found[source.id] = (values + values.T) / 2 if kind_of(source) == "PSD" else values
    return found


def _of_cone(cone: Any, weights: Array, atom: Term, v: Array) -> list[Array]:
    """A cone was read as an atom within an inequality, so the rest of its multiplier is that atom's slope."""
    is_own_atom = not atom.rule.is_constraint and len(atom.slopes) == len(weights)
    if not is_own_atom:  # the atom held only constants
        return [weights, *(np.zeros(arg.shape) for arg in cone.args[1:])]
    slopes = -v[atom.slopes]
    if kind_of(cone) == "ExpCone":
        return [part.reshape(cone.args[0].shape) for part in (-weights, slopes[:, 0], slopes[:, 1])]
    return [weights, (slopes.T if cone.axis == 0 else slopes).reshape(cone.args[1].shape)]
