"""Solve a user's formulation: its primal and its dual, separately, with a general solver."""

from typing import Any

import numpy as np

from robustsep.checker import declared
from robustsep.checker.certificate import Certificate, relative_gap
from robustsep.checker.check import certificate_from
from robustsep.checker.point import Evidence
from robustsep.modelling.formulation import Problem
from robustsep.solvers import conic
from robustsep.solvers.reductions.polish import thresholded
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
        evidence, point = _evidence(primal, dual, run.tol, fixed or {}), conic.read_point(problem, primal)
        if not claim.startswith("optimal"):
            evidence.assumptions += (f"{name} reported {claim}, which was not checked.",)
        alpha = point.alpha if point.alpha is not None or dual is None else conic.read_point(problem, dual).alpha
        if alpha is not None and alpha.shape == (problem.data.n,):
            evidence.alpha = thresholded(alpha, 1e-7)
        certificate = certificate_from(problem, point, evidence, run.tol)
        answers.append((certificate, {v.name(): v.value for v in primal.variables()}, name))
        if certificate.ok or dual is None and not certificate.faults or run.expired:
            break
    return min(answers, key=lambda answer: (len(answer[0].faults), answer[0].gap))


def _evidence(primal: Any, dual: Any | None, tol: float, fixed: dict[str, Any]) -> Evidence:
    """An optimum of 0 has no relative gap, so try the points with their dust as true zeros too."""
    evidence = declared.evaluate(primal, dual, tol)
    if dual is None or relative_gap(evidence.lower, evidence.upper) <= tol:
        return evidence
    free = [v for v in primal.variables() if v.name() not in fixed] + dual.variables()
    found = [(variable, variable.value) for variable in free if variable.value is not None]
    for variable, value in found:
        variable.save_value(np.where(abs(value) > 1e-9, value, 0.0))
    clean = declared.evaluate(primal, dual, 0.0)
    if clean.lower == clean.upper == 0:
        return clean
    for variable, value in found:
        variable.save_value(value)
    return evidence
