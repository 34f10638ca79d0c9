"""Solve a formulation by name."""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from robustsep.api import trees
from robustsep.api.multiclass import solve_parts
from robustsep.api.reporting import solution_from, warn_of_shortfall
from robustsep.api.solution import Solution
from robustsep.checker.certificate import Certificate
from robustsep.checker.check import check, with_model_gap
from robustsep.checker.point import Point
from robustsep.checker.separation.infimum import may_lack_minimizer
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, flag, number, unknown
from robustsep.formulations.catalogue import lookup
from robustsep.modelling.building import alone, is_tree
from robustsep.modelling.formulation import Formulation, Problem
from robustsep.operators.threads import using_threads
from robustsep.results.decomposition import as_one_problem, decomposed
from robustsep.solvers import conic
from robustsep.solvers.dispatch import best_answer, solver_name
from robustsep.solvers.plan.admission import require_supported
from robustsep.solvers.plan.table import method_name
from robustsep.solvers.run import History, Run

DEFAULT_TOL, MIN_TOL = 1e-6, 1e-12


def build(name: str | Formulation, data: Dataset, *, side: str = "primal", **params: Any) -> Any:
    """The formulation as a plain cvxpy.Problem, to read or extend. `side="dual"` gives its dual."""
    problem = lookup(name).pose_strictly(data, params)
    if side == "dual" and problem.formulation.dual is None:
        from robustsep.api.duals import dual

        return dual(conic.build(problem))
    return conic.build(problem, side)


def solve(
    name: Any,
    data: Any = None,
    *,
    solver: str = "auto",
    method: str | None = None,
    tol: float = DEFAULT_TOL,
    time_limit: float | None = None,
    exact: bool = False,
    start: Solution | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    solver_options: Mapping[str, Any] | None = None,
    **params: Any,
) -> Solution:
    """Solve a formulation on data, or a cvxpy.Problem, and check the answer.

    `method` names one native method to run in place of the plan.
    `tol` is the relative gap between the checked bounds. After `time_limit` seconds the best bounds so far are
    returned. `exact` computes the bounds in rationals and insists on proof. `start` is an earlier solution to
    begin from. `progress` shows the gap during long work; by default it does on a terminal or in a notebook.
    Classifiers take `class_weight`. Many classes are solved in parts, as `multi_class` says: "ovr" or "ovo".
    """
    solver = solver_name(solver)
    seconds = math.inf if time_limit is None else number("time_limit", time_limit, above=0, finite=False)
    history = History(trees.NAME if is_tree(name) else lookup(name).name, progress)
    tol, options = valid_tol(tol), _options(solver, solver_options)
    run = Run(tol, history, time.perf_counter() + seconds, method=_method(solver, method), options=options)

    def solve_one(problem: Problem, run: Run, start: Solution | None) -> Solution:
        run = run if start is None else replace(run, start=_start(problem, start))
        return solve_posed(problem, solver, run, flag("exact", exact))

    try:
        with using_threads(threads):
            if is_tree(name):
                solution = trees.solve_tree(alone(name, data, params), solver, run, flag("exact", exact))
            elif (parts := decomposed(lookup(name), data, params)) is None:
                formulation, params = as_one_problem(lookup(name), params)
                solution = solve_one(formulation.pose_strictly(data, params), run, start)
            else:
                solution = solve_parts(parts, data, params, start, run, solve_one, solver in ("auto", "native"))
    finally:
        history.close()
    warn_of_shortfall(solution)
    return solution


def valid_tol(tol: float) -> float:
    return number("tol", tol, least=MIN_TOL, most=0.5)


def _method(solver: str, method: str | None) -> str | None:
    method = method_name(method)
    if method is not None and solver not in ("auto", "native"):
        raise InputError(f"method names one of robustsep's own methods, so it cannot go with solver={solver!r}.")
    return method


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
    if problem.structure is None:
        return trees.solve_tree(problem, solver, run, exact)
    if may_lack_minimizer(problem):
        from robustsep.api.infimum import explained, infimum_answer

        certificate, winner = infimum_answer(problem, solver, run, exact)
        return explained(problem, solution_from(problem, certificate, winner.name, winner.method, run))
    certificate, winner = best_answer(problem, solver, run, exact)
    return solution_from(problem, _in_floats_if_possible(problem, certificate), winner.name, winner.method, run)


def _start(problem: Problem, earlier: Solution | None) -> Point | None:
    """An earlier answer as a first guess. Its multipliers carry over if it has as many rows, scaled to the new C."""
    if earlier is None:
        return None
    if not isinstance(earlier, Solution):
        raise InputError(f"start must be a Solution, not {type(earlier).__name__}.")
    if earlier.formulation != problem.formulation.name:
        raise InputError(f"start is a solution of {earlier.formulation}, not of {problem.formulation.name}.")
    if earlier.parts:
        raise InputError(f"start has {len(earlier.parts):,} parts, and this problem has two classes.")
    if earlier.model is None or earlier.certificate.point.w is None:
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
