"""For notebooks: a builder's source to read, and the checker's mark on an exercise."""

import inspect
import math
from dataclasses import dataclass
from typing import Any

from robustsep.api.certifying import certify
from robustsep.api.reporting import without_accuracy_warnings
from robustsep.api.solving import solve
from robustsep.checker.certificate import Certificate
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, unknown
from robustsep.formulations.catalogue import BUILT_IN, lookup
from robustsep.modelling.formulation import Formulation
from robustsep.results.verification import DualCheck
from robustsep.teaching.marking import Attempt, can_explain, shown, told_apart

OPTIMUM_TOL = 1e-10  # so that every digit that a mark shows of the optimum is right


class Source(str):
    """Python that a notebook shows highlighted."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        return f"```python\n{self}```"


def source(name: str, side: str = "primal") -> Source:
    """The code that builds one side of a formulation, read from the installed package."""
    formulation = lookup(name)
    builders = {"primal": formulation.primal} | ({"dual": formulation.dual} if formulation.dual else {})
    if side not in builders:
        raise unknown("side", side, builders)
    return Source(inspect.getsource(builders[side]))


@dataclass(frozen=True)
class Mark:
    """A verdict with its reason. It is true only if the answer is right, so it can be asserted."""

    ok: bool
    reason: str

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"{'Correct' if self.ok else 'Not yet'}: {self.reason}."


def mark(
    problem: str | Formulation | Certificate | DualCheck,
    data: Dataset | None = None,
    *,
    w: Any = None,
    b: Any = None,
    alpha: Any = None,
    tol: float = 1e-6,
    **params: Any,
) -> Mark:
    """Mark a plane, multipliers or both, given as they are to `certify`. Any optimal answer is right.

    It also marks what `check_dual` found, or a Certificate, which holds no data and so allows a briefer mark only.
    """
    if isinstance(problem, Certificate):
        return _mark_certificate(problem)
    if isinstance(problem, DualCheck):
        return _mark_dual(problem)
    if data is None:
        raise InputError("mark takes a formulation and data, as rs.certify does, or a Certificate.")
    certificate = certify(problem, data, w=w, b=b, alpha=alpha, tol=tol, **params)
    formulation = lookup(problem)
    if formulation not in BUILT_IN or not can_explain(formulation.name, params, has_multipliers=alpha is not None):
        return _mark_certificate(certificate)
    with without_accuracy_warnings():
        best = solve(problem, data, tol=min(tol, OPTIMUM_TOL), progress=False, **params)
    attempt = Attempt(w, b, alpha, certificate, best)
    fault = next(attempt.faults(), None)
    if fault is not None:
        return Mark(False, fault)
    if certificate.ok and (certificate.lower == math.inf) == attempt.is_witness:
        return Mark(True, attempt.praise())
    return _mark_certificate(certificate)


def _mark_dual(found: DualCheck) -> Mark:
    """The check's reason, and the tiny problem on which a student can see the fault by hand."""
    reason = found.reason[0].lower() + found.reason[1:].rstrip(".")
    if found.counterexample is not None:
        facts = "; ".join(f"{label}: {text}" for label, text in found.counterexample.lines())
        reason += f". Check it by hand with {facts}"
    return Mark(found.ok, reason)


def _mark_certificate(certificate: Certificate) -> Mark:
    if certificate.ok and certificate.lower == math.inf:
        if _was_repaired(certificate):
            return Mark(False, "no plane exists, but these weights do not make one point out of both classes")
        return Mark(True, "these weights prove that no plane exists")
    if certificate.ok:
        lower, upper = shown(certificate.lower), shown(certificate.upper)
        return Mark(True, f"both bounds are {lower}" if lower == upper else f"the bounds are {lower} and {upper}")
    if certificate.faults:
        return Mark(False, "; ".join(fault.rstrip(".") for fault in certificate.faults))
    if certificate.upper == math.inf:
        return Mark(False, "this is neither a feasible plane nor a proof that there is none")
    if certificate.lower == -math.inf and certificate.notes:  # as for an atom with no rule
        return Mark(False, " ".join(certificate.notes).rstrip("."))
    objective, lower = told_apart(certificate.objective, certificate.lower)
    return Mark(False, f"the objective is {objective} and the dual value is {lower}, and at the optimum they meet")


def _was_repaired(certificate: Certificate) -> bool:
    """Whether the weights that prove infeasibility are other than a multiple of those that were given."""
    given = certificate.point.rounded().alpha
    if given is None or certificate.alpha is None:
        return False
    shares = [weights / abs(weights).sum() for weights in (given, certificate.alpha)]
    return bool(abs(shares[0] - shares[1]).max() > certificate.tol)
