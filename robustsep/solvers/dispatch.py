"""Hand a problem to one solver after another, until the checker accepts a point."""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robustsep.checker.certificate import Certificate
from robustsep.checker.check import check
from robustsep.checker.narrowing import narrowing_of
from robustsep.checker.point import Point
from robustsep.data.errors import InputError, unknown
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernel_structure import KernelRisk
from robustsep.modelling.structures import Risk
from robustsep.operators.clock import OutOfTime, is_late, until
from robustsep.solvers import conic
from robustsep.solvers.plan.admission import admitted
from robustsep.solvers.plan.table import steps_for
from robustsep.solvers.run import Run, Solver

FALLBACKS = (conic.fallback("clarabel"), conic.fallback("scs"))
NOT_BEGUN = Solver("not begun", lambda problem: False, lambda problem, run: iter(()))
NAMES = ("auto", "native", *conic.SETTINGS)


class Answer(NamedTuple):
    certificate: Certificate
    solver: Solver


def solver_name(solver: str) -> str:
    if not isinstance(solver, str) or solver.lower() not in NAMES and solver.upper() not in conic.installed():
        raise unknown("solver", solver, NAMES)
    return solver.lower()


def on_used_columns(answer: Callable[..., tuple[Certificate, Solver]]) -> Callable[..., Answer]:
    """Make a function like `best_answer` leave out the empty columns of a very wide sparse matrix."""

    @functools.wraps(answer)
    def wrapped(problem: Problem, name: str, run: Run, exact: bool) -> Answer:
        narrow = narrowing_of(problem)
        if narrow is None:
            return Answer(*answer(problem, name, run, exact))
        start = run.start and narrow.narrowed(run.start)
        certificate, solver = answer(narrow.problem, name, replace(run, start=start), exact)
        return Answer(narrow.widened(certificate), solver)

    return wrapped


@on_used_columns
def best_answer(problem: Problem, name: str, run: Run, exact: bool) -> Answer:
    """Return the first certificate that is ok, or else the best bounds that were found."""
    with until(run.deadline), np.errstate(all="ignore"):  # a method that overflows simply fails the check
        return _best_answer(admitted(problem, name, exact), name, run, exact)


def _best_answer(problem: Problem, name: str, run: Run, exact: bool) -> Answer:
    def judged(point: Point, solver: Solver) -> Answer:
        return Answer(check(problem, point, run.tol, exact=exact), solver)

    if is_late() and isinstance(problem.structure, Risk | KernelRisk):
        return Answer(_unjudged_origin(problem, run.tol), NOT_BEGUN)
    tried: list[Answer] = []
    last = None
    for last in _solvers(problem, name, run):
        try:
            for point in last.propose(problem, run):
                answer = judged(point, last)
                run.history.add(answer.certificate.lower, answer.certificate.upper, checked=True)
                if answer.certificate.ok:
                    return answer
                tried = _best_of([*tried, answer])
                if run.expired:
                    break
        except OutOfTime:
            run.history.is_cut_short = True
        if run.expired:
            break
        if tried:
            run = replace(run, start=tried[0].certificate.point)
    if last is None:
        advice = 'Use solver="auto".' if name == "native" else "It is too large for the general solvers too."
        raise InputError(
            f"No native method takes {problem.formulation.name} with these parameters at this size. {advice}"
        )
    if len(tried) > 1:  # one point may hold the best plane, and another the best multipliers
        first, second = (answer.certificate.point for answer in tried)
        for plane, weights in ((first, second), (second, first)):
            tried.append(judged(Point(plane.w, plane.b, weights.alpha), tried[0].solver))
    return min(tried or [judged(Point(), last)], key=_rank)


def _unjudged_origin(problem: Problem, tol: float) -> Certificate:
    """Return the model with no weights, and bounds that claim nothing. There is no time to check it."""
    is_kernel = isinstance(problem.structure, KernelRisk)
    origin = Point(np.zeros(problem.data.n if is_kernel else problem.data.p), 0.0)
    return Certificate(problem.formulation.name, -np.inf, np.inf, np.inf, tol, proved=True, point=origin)


def _solvers(problem: Problem, name: str, run: Run) -> Iterator[Solver]:
    if name not in ("auto", "native"):
        return iter([conic.named(name)])
    fallbacks = FALLBACKS if name == "auto" and run.method is None else ()
    return itertools.chain(steps_for(problem, run.method), (solver for solver in fallbacks if solver.accepts(problem)))


def _rank(answer: Answer) -> tuple[bool, float, float]:
    return not answer.certificate.ok, answer.certificate.gap, answer.certificate.upper


def _best_of(tried: list[Answer]) -> list[Answer]:
    """Keep the answer with the best upper bound, then that with the best lower bound if it is another."""
    upper = min(tried, key=lambda answer: answer.certificate.upper)
    lower = max(tried, key=lambda answer: answer.certificate.lower)
    return [upper] if upper is lower else [upper, lower]
