"""From a certificate to the Solution that the caller sees, with its notes and warnings."""

import copy
import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from robustsep.api.solution import AccuracyWarning, Solution
from robustsep.checker.certificate import Certificate, Status
from robustsep.checker.check import shows_overlap
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernel_structure import FreeMargin, HardTube, KernelRisk
from robustsep.modelling.structures import Hull, Margin, Risk
from robustsep.results.fitted import model_from
from robustsep.results.radius import radius_of
from robustsep.results.witnesses import common_point, hull_points
from robustsep.solvers.run import Run

_is_quiet = ContextVar("is_quiet", default=False)


def solution_from(problem: Problem, certificate: Certificate, solver: str, method: str, run: Run) -> Solution:
    shape, point, alpha = problem.structure, certificate.point.rounded(), certificate.alpha
    is_overlap = shows_overlap(problem, certificate)
    model = None if is_overlap else model_from(problem, point)
    return Solution(
        problem.formulation.name,
        own_params(problem.given_params),
        problem.task,
        certificate.status,
        certificate,
        model,
        None if alpha is None else problem.to_given_rows(alpha),
        problem.classes,
        solver,
        method,
        radius=radius_of(problem, certificate),
        points=hull_points(problem, alpha) if isinstance(shape, Hull) and alpha is not None else None,
        witness=common_point(problem, alpha) if is_overlap and isinstance(shape, Hull | Margin | KernelRisk) else None,
        notes=_notes(problem, certificate, is_overlap, solver, run),
        history=tuple(run.history.steps),
        feature_names=problem.data.feature_names,
        schema=problem.data.schema,
        data=problem.given_data,
    )


@contextmanager
def without_accuracy_warnings() -> Iterator[None]:
    """For a caller that reports inaccurate fits itself. Unlike a warning filter, it holds for this thread alone."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


def warn_of_shortfall(solution: Solution) -> None:
    """Warn the caller of `solve` if the answer, or its plane in floats, is not within tol."""
    name, certificate = solution.formulation, solution.certificate
    if solution.status is Status.INACCURATE:
        if _is_quiet.get():
            return
        reasons = " ".join([*solution.notes, *certificate.notes, *certificate.faults])
        warnings.warn(f"{name} is inaccurate: {_bounds_text(certificate)}. {reasons}", AccuracyWarning, stacklevel=3)
    elif certificate.model_gap is not None:
        loss = f"is only within {certificate.model_gap:.1e} of the optimum"
        loss = loss if certificate.model_gap > certificate.tol else "breaks a constraint by more than tol"
        message = f"rounded to floats, the exact plane {loss}"
        warnings.warn(f"{name}: {message}. Centring the features may help.", AccuracyWarning, stacklevel=3)


def _bounds_text(certificate: Certificate) -> str:
    """The gap, and the bounds with enough digits to tell them apart."""
    lower, upper = certificate.lower, certificate.upper
    digits = next((digits for digits in range(9, 18) if f"{lower:.{digits}g}" != f"{upper:.{digits}g}"), 9)
    bounds = f"the optimum lies between {lower:.{digits}g} and {upper:.{digits}g}"
    return f"{bounds}, a gap of {certificate.gap:.1e} (tol {certificate.tol:g})"


def own_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """Copy what the caller could change later, such as error bars, so that the answer still says what it solved."""
    return {
        name: copy.deepcopy(value) if isinstance(value, list | tuple | dict) or hasattr(value, "__array__") else value
        for name, value in params.items()
    }


def _notes(problem: Problem, certificate: Certificate, is_overlap: bool, solver: str, run: Run) -> tuple[str, ...]:
    if isinstance(problem.structure, HardTube) and is_overlap:
        return ("No function of this kernel keeps every row within epsilon. Try a finite C, or a larger epsilon.",)
    if isinstance(problem.structure, FreeMargin) and is_overlap:
        return ("The classes' reduced hulls meet in feature space, so the optimum is w = 0. Try a larger nu.",)
    if isinstance(problem.structure, FreeMargin) and not certificate.ok and not run.expired:
        return ("The classes' reduced hulls may meet in feature space, or nearly. Try a larger nu.",)
    if is_overlap and "kernel" in problem.params:
        return ("The classes' hulls meet in feature space, so nothing separates them. Try a finite C.",)
    if is_overlap:
        return ("The classes' hulls meet, so nothing separates them. Try soft_margin, which allows for that.",)
    if not certificate.ok:
        if run.expired or run.history.is_cut_short:
            return ("The time limit was reached.",)
        if isinstance(problem.structure, Margin) and certificate.upper == math.inf and solver == "native":
            return ("No separating plane was found, and no proof that there is none. Try soft_margin.",)
        return (f"{solver} did not reach tol. A looser tol, standardised features or another solver may help.",)
    if certificate.direction is not None:
        return ()
    w = certificate.point.w
    if isinstance(problem.structure, Risk) and problem.structure.uncertainty is not None and not w.any():
        return ("The error bars are so large that the optimum is w = 0: every row gets the same prediction.",)
    return ()
