"""Hand a problem to one solver after another, until the checker accepts a point."""

from dataclasses import replace

import numpy as np

from robustsep.checker.certificate import Certificate
from robustsep.checker.check import check
from robustsep.checker.point import Point
from robustsep.data.errors import InputError, unknown
from robustsep.modelling.formulation import Problem
from robustsep.solvers import conic
from robustsep.solvers.plan import kernel, linear, multiclass
from robustsep.solvers.plan.admission import admitted
from robustsep.solvers.run import Run, Solver

NATIVE: tuple[Solver, ...] = (
    *linear.SOLVERS,
    *kernel.SOLVERS,
    *multiclass.SOLVERS,
)  # fmt: skip
FALLBACKS = (conic.fallback("clarabel"), conic.fallback("scs"))
NAMES = ("auto", "native", *conic.SETTINGS)


def solver_name(solver: str) -> str:
    if not isinstance(solver, str) or solver.lower() not in NAMES and solver.upper() not in conic.installed():
        raise unknown("solver", solver, NAMES)
    return solver.lower()


def best_answer(problem: Problem, name: str, run: Run, exact: bool) -> tuple[Certificate, Solver]:
    """The first certificate that is ok, or else the best bounds that were found."""
    problem = admitted(problem, name, exact)
    solvers = {"auto": (*NATIVE, *FALLBACKS), "native": NATIVE}.get(name) or (conic.named(name),)
    tried: list[tuple[Certificate, Solver]] = []
    for solver in solvers:
        if tried and run.expired or not solver.accepts(problem):
            continue
        with np.errstate(all="ignore"):  # a method that overflows simply fails the check
            for point in solver.propose(problem, run):
                certificate = check(problem, point, run.tol, exact=exact)
                run.history.add(certificate.lower, certificate.upper, checked=True)
                if certificate.ok:
                    return certificate, solver
                tried = _best_of([*tried, (certificate, solver)])
                if run.expired:
                    break
        if tried:
            run = replace(run, start=tried[0][0].point)
    if not tried:
        advice = 'Use solver="auto".' if name == "native" else "It is too large for the general solvers too."
        raise InputError(
            f"No native method takes {problem.formulation.name} with these parameters at this size. {advice}"
        )
    if len(tried) > 1:  # one point may hold the best plane, and another the best multipliers
        (first, solver), (second, _) = tried
        for plane, weights in ((first.point, second.point), (second.point, first.point)):
            tried.append((check(problem, Point(plane.w, plane.b, weights.alpha), run.tol, exact=exact), solver))
    return min(tried, key=lambda pair: (not pair[0].ok, pair[0].gap, pair[0].upper))


def _best_of(tried: list[tuple[Certificate, Solver]]) -> list[tuple[Certificate, Solver]]:
    """The answer with the best upper bound, then that with the best lower bound if it is another."""
    upper, lower = min(tried, key=lambda pair: pair[0].upper), max(tried, key=lambda pair: pair[0].lower)
    return [upper] if upper is lower else [upper, lower]
