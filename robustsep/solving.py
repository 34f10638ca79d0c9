"""Solve a formulation by name."""

import math
import time
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from formulations.catalogue import lookup
from formulations.dataset import Dataset
from formulations.errors import InputError, flag, number, unknown
from formulations.kernel_structure import KernelRisk
from formulations.record import Formulation, Problem
from formulations.structures import Hull, Margin, Risk
from robustsep.certificates.certificate import Certificate, Status
from robustsep.certificates.checker import check, shows_overlap, with_model_gap
from robustsep.certificates.kernel.bounds import sums_of
from robustsep.certificates.point import Point
from robustsep.certificates.separation.infimum import may_lack_minimizer
from robustsep.models.fitted import model_from
from robustsep.solution import AccuracyWarning, Solution
from robustsep.solvers import conic
from robustsep.solvers.admission import require_supported
from robustsep.solvers.declared import solve_declared
from robustsep.solvers.dispatch import best_answer, solver_name
from robustsep.solvers.run import History, Run
from robustsep.threads import using_threads
from robustsep.witnesses import common_point, hull_points

LEAST_TOL = 1e-12


def build(name: str | Formulation, data: Dataset, *, side: str = "primal", **params: Any) -> Any:
    """The formulation as a plain cvxpy.Problem, to read or extend. `side="dual"` gives its dual."""
    return conic.build(lookup(name).pose(data, params), side)


def solve(
    name: str | Formulation,
    data: Dataset,
    *,
    solver: str = "auto",
    tol: float = 1e-6,
    time_limit: float | None = None,
    exact: bool = False,
    start: Solution | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    solver_options: Mapping[str, Any] | None = None,
    **params: Any,
) -> Solution:
    """Solve a formulation, and check the answer against the data.

    `tol` is the relative gap between the checked bounds. After `time_limit` seconds the best bounds so far are
    returned. `exact` computes the bounds in rationals and insists on proof. `start` is an earlier solution to
    begin from. `progress` shows the gap during long work; by default it does on a terminal or in a notebook.
    """
    formulation, solver = lookup(name), solver_name(solver)
    seconds = math.inf if time_limit is None else number("time_limit", time_limit, above=0, finite=False)
    history = History(formulation.name, progress)
    run = Run(valid_tol(tol), history, time.perf_counter() + seconds, options=_options(solver, solver_options))
    try:
        with using_threads(threads):
            problem = formulation.pose(data, params)
            solution = solve_posed(problem, solver, replace(run, start=_start(problem, start)), flag("exact", exact))
    finally:
        history.close()
    certificate = solution.certificate
    if solution.status is Status.INACCURATE:
        bounds = f"the optimum lies between {certificate.lower:.9g} and {certificate.upper:.9g}"
        reasons = " ".join([*solution.notes, *certificate.notes, *certificate.faults])
        warnings.warn(f"{formulation.name} is inaccurate: {bounds}. {reasons}", AccuracyWarning, stacklevel=2)
    elif certificate.model_gap is not None:
        message = f"rounded to floats, the exact plane is only within {certificate.model_gap:.1e} of the optimum"
        warnings.warn(f"{formulation.name}: {message}. Centring the features may help.", AccuracyWarning, stacklevel=2)
    return solution


def valid_tol(tol: float) -> float:
    return number("tol", tol, least=LEAST_TOL, most=0.5)


def _options(solver: str, options: Mapping[str, Any] | None) -> Mapping[str, Any]:
    """A named solver judges its own options. The native methods have one, the kernel cache."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise InputError(f"solver_options must be a dict, not {type(options).__name__}.")
    for name in options.keys() - {"cache_mb"} if solver in ("auto", "native") else ():
        raise InputError(f"{unknown('solver option', name, ['cache_mb'])} Any other needs a named solver.")
    return options


def solve_posed(problem: Problem, solver: str, run: Run, exact: bool = False) -> Solution:
    """As `solve`, for a problem that is already validated, and without warnings."""
    require_supported(problem, solver)
    variables: dict[str, Any] = {}
    if problem.structure is None:
        if exact or solver == "native":
            raise InputError(f"{problem.formulation.name} declares no structure, which exact and native need.")
        certificate, variables, used = solve_declared(problem, solver, run)
        method = used
    elif may_lack_minimizer(problem):
        from robustsep.separation.infimum import explained, infimum_answer

        certificate, winner = infimum_answer(problem, solver, run, exact)
        return explained(problem, solution_from(problem, certificate, winner.name, winner.method, run))
    else:
        certificate, winner = best_answer(problem, solver, run, exact)
        certificate, used, method = _in_floats_if_possible(problem, certificate), winner.name, winner.method
    return replace(solution_from(problem, certificate, used, method, run), variables=variables)


def solution_from(problem: Problem, certificate: Certificate, solver: str, method: str, run: Run) -> Solution:
    shape, point, alpha = problem.structure, certificate.point.rounded(), certificate.alpha
    is_overlap = shows_overlap(problem, certificate)
    model = None if is_overlap else model_from(problem, point)
    return Solution(
        problem.formulation.name,
        {name: _own(value) for name, value in problem.given_params.items()},
        problem.task,
        certificate.status,
        certificate,
        model,
        None if alpha is None else problem.to_given_rows(alpha),
        problem.classes,
        solver,
        method,
        radius=_radius(problem, certificate, None if is_overlap else point.w),
        points=hull_points(problem, alpha) if isinstance(shape, Hull) and alpha is not None else None,
        witness=common_point(problem, alpha) if is_overlap and isinstance(shape, Hull | Margin | KernelRisk) else None,
        notes=_notes(problem, certificate, is_overlap, solver, run),
        history=tuple(run.history.steps),
        feature_names=problem.data.feature_names,
        schema=problem.data.schema,
        data=problem.given_data,
    )


def _own(value: Any) -> Any:
    """Error bars that the caller changes later must not change what the answer says it solved."""
    return value.copy() if isinstance(value, np.ndarray) else value


def _start(problem: Problem, earlier: Solution | None) -> Point | None:
    """An earlier answer as a first guess. Its multipliers carry over if it has as many rows, scaled to the new C."""
    if earlier is None:
        return None
    if not isinstance(earlier, Solution):
        raise InputError(f"start must be a Solution, not {type(earlier).__name__}.")
    if earlier.formulation != problem.formulation.name:
        raise InputError(f"start is a solution of {earlier.formulation}, not of {problem.formulation.name}.")
    if earlier.model is None:
        return None
    if earlier.model.n_features != problem.given_data.p:
        raise InputError(f"start has {earlier.model.n_features} features, but the data has {problem.data.p}.")
    point, alpha = earlier.certificate.point.rounded(), None
    if earlier.alpha is not None and len(earlier.alpha) == problem.given_data.n:
        growth = problem.params.get("C", 1) / earlier.params.get("C", 1)
        alpha = problem.from_given_rows(earlier.alpha) * (growth if 0 < growth < math.inf else 1)
    return Point(point.w, point.b, alpha)


def _in_floats_if_possible(problem: Problem, certificate: Certificate) -> Certificate:
    """Keep a point in rationals only where floats cannot show the same."""
    if not certificate.point.is_exact or not certificate.ok:
        return certificate
    rounded = check(problem, certificate.point.rounded(), certificate.tol, exact=True)
    return rounded if rounded.ok else with_model_gap(problem, certificate)


def _radius(problem: Problem, certificate: Certificate, w: Any) -> float | None:
    shape = problem.structure
    if isinstance(shape, Hull):
        return certificate.objective / (1 + shape.intercept)
    if isinstance(shape, KernelRisk) and w is not None and problem.classes is not None:
        square = 2 * certificate.objective if shape.is_hard else w @ sums_of(shape)(w)[0]
        return 1 / math.sqrt(square) if 0 < square < math.inf else None
    has_band = isinstance(shape, Risk) and shape.loss.name in ("hinge", "squared_hinge")
    if w is None or not w.any() or not (has_band or isinstance(shape, Margin)):
        return None
    if isinstance(shape, Margin) and shape.power and certificate.upper < math.inf:
        return 1 / (certificate.objective if shape.power == 1 else math.sqrt(2 * certificate.objective))
    return float(1 / np.linalg.norm(w))


def _notes(problem: Problem, certificate: Certificate, is_overlap: bool, solver: str, run: Run) -> tuple[str, ...]:
    if is_overlap and "kernel" in problem.params:
        return ("The classes' hulls meet in feature space, so nothing separates them. Try a finite C.",)
    if is_overlap:
        return ("The classes' hulls meet, so nothing separates them. Try soft_margin, which allows for that.",)
    if not certificate.ok:
        if run.expired:
            return ("The time limit was reached.",)
        if problem.structure is None and (problem.formulation.dual is None or certificate.faults):
            return ()  # the certificate says what was not checked, and no other solver would change that
        return (f"{solver} did not reach tol. A looser tol, standardised features or another solver may help.",)
    if certificate.direction is not None:
        return ()
    w = certificate.point.w
    if isinstance(problem.structure, Risk) and problem.structure.uncertainty is not None and not w.any():
        return ("The error bars are so large that the optimum is w = 0: every row gets the same prediction.",)
    if problem.structure is None and w is None:
        return ("Name a variable w, and b if there is one, to get predictions and plots.",)
    return ()
