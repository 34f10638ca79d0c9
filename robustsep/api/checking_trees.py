"""Check again an answer that was proved on its tree. This builds the CVXPY problem, but calls no solver."""

from collections.abc import Iterator
from typing import Any

from robustsep.atoms.tree.errors import Unsupported
from robustsep.checker.certificate import Certificate, Status
from robustsep.checker.tree.judge import Judge
from robustsep.checker.tree.lifting import lift
from robustsep.data.errors import InputError
from robustsep.modelling.formulation import Problem
from robustsep.results.solution import BaseSolution
from robustsep.results.trees import Findings, findings


def checked_tree(saved: BaseSolution, posed: Any, tol: float, exact: bool) -> tuple[Certificate, Findings]:
    """Return the certificate that the saved candidates prove for this problem, and what a solution would show."""
    problem = posed if isinstance(posed, Problem) else None
    built = posed if problem is None else problem.build()
    try:
        form = lift(built)
    except Unsupported as reason:
        raise InputError(f"Nothing can be checked, since {reason}.") from None
    judge = Judge(form, tol, exact)
    for candidate in saved.certificate.candidates:
        judge.offer(candidate)
    certificate, x = judge.certificate(saved.formulation), judge.found("point")
    has_optimum = certificate.status not in (Status.INFEASIBLE, Status.UNBOUNDED)
    values = None if x is None else form.values_of(x)
    v = judge.found("multipliers")
    return certificate, findings(built, problem if has_optimum else None, form, values, v)


def shown_parts(saved: BaseSolution, found: Findings) -> Iterator[tuple[str, Any, Any]]:
    """Yield each part of the answer by name, as it was saved and as the proof gives it."""
    # An unnamed variable is called something else each time, so the variables are compared in their order.
    yield "variables", tuple(saved.variables.values()), tuple(found.variables.values())
    yield "shadow prices", tuple(saved.multipliers.items()), tuple(found.multipliers.items())
    yield "multipliers", saved.alpha, found.alpha
    yield "radius", saved.radius, found.radius
