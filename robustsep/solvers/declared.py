"""Solve a user's formulation: its primal and its dual, separately, with a general solver."""

from dataclasses import replace
from typing import Any

from formulations.record import Problem
from robustsep.certificates import declared
from robustsep.certificates.certificate import Certificate
from robustsep.certificates.checker import certificate_from
from robustsep.solvers import conic
from robustsep.solvers.run import Run


def solve_declared(
    problem: Problem, solver: str, run: Run, fixed: dict[str, Any] | None = None
) -> tuple[Certificate, dict[str, Any], str]:
    """The certificate, the primal's variables and the solver used. `fixed` holds variables at given values."""
    answers = []
    for name in ("clarabel", "scs") if solver == "auto" else (solver,):
        primal = conic.build(problem)
        dual = conic.build(problem, "dual") if problem.formulation.dual else None
        held = [v == fixed[v.name()] for v in primal.variables() if fixed and v.name() in fixed]
        claim = conic.run_solver(
            type(primal)(primal.objective, primal.constraints + held) if held else primal, name, run
        )
        if dual is not None:
            conic.run_solver(dual, name, run)
        evidence, point = declared.evaluate(primal, dual, run.tol), conic.read_point(problem, primal)
        if not claim.startswith("optimal"):
            evidence.assumptions += (f"{name} reported {claim}, which was not checked.",)
        has_row_multipliers = point.alpha is not None and point.alpha.shape == (problem.data.n,)
        evidence = replace(evidence, alpha=point.alpha if has_row_multipliers else None)
        certificate = certificate_from(problem, point, evidence, run.tol)
        answers.append((certificate, {v.name(): v.value for v in primal.variables()}, name))
        if certificate.ok or dual is None and not certificate.faults or run.expired:
            break
    return min(answers, key=lambda answer: (len(answer[0].faults), answer[0].gap))
