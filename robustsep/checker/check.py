"""The one checker: repair, then evaluate; floats first, and rationals where floats cannot decide."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from robustsep.checker import hull, margin, risk
from robustsep.checker.certificate import Certificate, relative_gap
from robustsep.checker.kernel import bounds as kernel
from robustsep.checker.kernel import hard_tube, nu
from robustsep.checker.multiclass import bounds as multiclass
from robustsep.checker.narrowing import narrowing_of
from robustsep.checker.point import BALANCE, DUAL_FEASIBILITY, PRIMAL_FEASIBILITY, Evidence, Point
from robustsep.checker.processor import departures, require_readable
from robustsep.checker.rounding import Floats
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernel_structure import FreeMargin, FreeTube, HardTube, KernelRisk
from robustsep.modelling.structures import ClassRisk, Hull, Margin, Risk
from robustsep.operators.clock import OutOfTime
from robustsep.operators.rows import TEACHING_SIZE, rows_of

# evaluate(structure, data, point, arithmetic, tol) -> Evidence
EVALUATORS: dict[type, Callable[..., Evidence]] = {
    Risk: risk.evaluate,
    Margin: margin.evaluate,
    Hull: hull.evaluate,
    ClassRisk: multiclass.evaluate,
    multiclass.LimitingRisk: multiclass.evaluate,
    KernelRisk: partial(kernel.evaluate, kernel.risk_bounds),
    FreeMargin: partial(kernel.evaluate, nu.margin_bounds),
    FreeTube: partial(kernel.evaluate, nu.tube_bounds),
    HardTube: partial(kernel.evaluate, hard_tube.hard_tube_bounds),
}
MAX_REPAIR = 1e-3  # multipliers further than this from feasible are wrong, not merely rounded
TOO_LATE = "the time limit was reached before the bounds were computed in rationals"


def check(
    problem: Problem,
    point: Point,
    tol: float,
    *,
    exact: bool = False,
    as_given: bool = False,
    first: Floats | None = None,
) -> Certificate:
    """Judge a point. With `as_given`, multipliers that need more than a slight repair are a fault.

    `first` is an arithmetic on the same rows that is quicker, but perhaps coarser. Its maker has found them readable.
    """
    narrow = narrowing_of(problem, point.w)
    if narrow is not None:
        return narrow.widened(check(narrow.problem, narrow.narrowed(point), tol, exact=exact, as_given=as_given))
    rows = rows_of(problem.data.X)

    def evaluate(arithmetic: Floats) -> Evidence:
        with np.errstate(all="ignore"):  # overflow gives an infinite or NaN bound, which is discarded
            evidence = EVALUATORS[type(problem.structure)](problem.structure, problem.data, finite, arithmetic, tol)
        evidence.lower = -math.inf if math.isnan(evidence.lower) else float(evidence.lower)
        evidence.upper = float(np.fmin(evidence.upper, math.inf))
        return evidence

    if first is None:
        require_readable(problem.data.X)
    finite = _usable_parts(problem, point)
    wants_exact = exact or finite.is_exact
    evidence = None
    if not wants_exact:
        evidence = evaluate(first or Floats(rows))
        if first is not None and _shortfall(evidence) > tol:
            evidence = evaluate(Floats(rows))
        shortfall = _shortfall(evidence)
        if shortfall > tol and rows.can_be_whole:
            without_rounding = _shortfall(evaluate(Floats(rows, caution=0)))
            wants_exact = without_rounding < shortfall - max(tol, shortfall) / 8  # else rationals would not help
        elif evidence.backward_error is not None and rows.entries <= TEACHING_SIZE:
            proof = check(problem, point, tol, exact=True, as_given=as_given)
            if proof.ok:
                return proof
    if wants_exact:
        from robustsep.checker.rationals import Rationals

        with contextlib.suppress(OutOfTime):
            return certificate_from(problem, finite, evaluate(Rationals(rows.whole())), tol, True, as_given)
    if evidence is None:
        finite = finite.rounded()
        evidence = evaluate(Floats(rows))
    certificate = certificate_from(problem, finite, evidence, tol, False, as_given)
    return replace(certificate, faults=(*certificate.faults, TOO_LATE)) if exact else certificate


def with_model_gap(problem: Problem, certificate: Certificate) -> Certificate:
    """For a point in rationals: record the gap of its plane in floats, if that is beyond tol."""
    point = certificate.point
    plane = check(problem, replace(point.rounded(), alpha=point.alpha), certificate.tol)
    return certificate if plane.ok else replace(certificate, model_gap=plane.gap)


def shows_overlap(problem: Problem, certificate: Certificate) -> bool:
    """Whether the bounds prove that the classes' hulls meet, so that there is no plane."""
    if isinstance(problem.structure, FreeMargin):
        return certificate.lower == 0
    return certificate.lower == math.inf or isinstance(problem.structure, Hull) and certificate.upper == 0


def certificate_from(
    problem: Problem, point: Point, evidence: Evidence, tol: float, exact: bool = False, as_given: bool = False
) -> Certificate:
    """Turn evidence into a verdict, with its faults, and with rows numbered as the caller has them."""
    if found := departures():
        evidence = replace(evidence, assumptions=evidence.assumptions + found)
    evidence = _without_false_assumptions(evidence, tol)
    conditions = tuple(
        replace(c, index=int(problem.kept[c.index]))
        if c.kind == "row" and c.index is not None and problem.kept is not None
        else c
        for c in evidence.conditions
    )
    limits = {PRIMAL_FEASIBILITY: tol}
    if as_given:
        limits |= dict.fromkeys((DUAL_FEASIBILITY, BALANCE), max(tol, MAX_REPAIR))
    faults = tuple(
        f"{c.name} fails by {c.violation:.3g}" + ("" if c.index is None else f" at {c.kind} {c.index}")
        for c in conditions
        if c.name in limits and not c.violation <= limits[c.name]
    )
    return Certificate(
        problem.formulation.name,
        evidence.lower,
        evidence.upper,
        objective=float(np.fmax(np.fmin(evidence.objective, evidence.upper), evidence.lower)),
        tol=tol,
        proved=evidence.backward_error is None and not evidence.assumptions,
        conditions=conditions,
        faults=faults,
        notes=evidence.assumptions,
        exact=exact,
        backward_error=evidence.backward_error,
        point=Point(point.w, point.b, point.alpha),  # without the sums that a kernel solver hands back
        squared_norm=evidence.squared_norm,
        alpha=evidence.alpha,
    )


def _without_false_assumptions(evidence: Evidence, tol: float) -> Evidence:
    """Settle bounds that cross although they were not proved. Proved ones are left for the Certificate to refuse."""
    if evidence.lower <= evidence.upper or evidence.backward_error is None and not evidence.assumptions:
        return evidence
    if relative_gap(evidence.lower, evidence.upper) <= tol:
        return replace(evidence, lower=evidence.upper)
    return replace(
        evidence, lower=-math.inf, assumptions=(*evidence.assumptions, "The bounds crossed, so that is false.")
    )


def _shortfall(evidence: Evidence) -> float:
    """Return what must be within tol: the gap, and how far the point is from feasible."""
    violations = (c.violation for c in evidence.conditions if c.name == PRIMAL_FEASIBILITY)
    return min(max([relative_gap(evidence.lower, evidence.upper), *violations]), 2.0)


def _usable_parts(problem: Problem, point: Point) -> Point:
    """Return the point without any part that is not finite, and without a plane that has an intercept it may not."""

    def is_finite(part: Any) -> bool:
        return part is not None and (np.asarray(part).dtype == object or bool(np.isfinite(part).all()))

    has_false_intercept = not getattr(problem.structure, "intercept", True) and np.any(point.b != 0)
    if has_false_intercept or not (is_finite(point.w) and is_finite(point.b)):
        point = replace(point, w=None, b=0.0)
    return point if is_finite(point.alpha) else replace(point, alpha=None)
