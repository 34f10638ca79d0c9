"""The identities between the first lecture's problems, and between any primal and its dual."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from robustsep.api.duals import dual
from robustsep.api.solution import Solution
from robustsep.api.solving import solve_posed, valid_tol
from robustsep.api.trees import prove
from robustsep.api.verification.duals import dual_value, is_affordable
from robustsep.api.verification.written_duals import check_dual
from robustsep.checker.certificate import Status
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, number, unknown
from robustsep.data.remote import needs_memory
from robustsep.formulations.catalogue import lookup
from robustsep.modelling.formulation import Formulation, Problem
from robustsep.operators.threads import using_threads
from robustsep.results.verification import DualCheck, Identity, Interval, Report
from robustsep.solvers import conic
from robustsep.solvers.dispatch import solver_name
from robustsep.solvers.run import History, Run

DUALS_SKIPPED = "primal = dual by a separate solve: too large or too late; each gap above shows it already"


def verify(
    data: Dataset,
    name: str | Formulation | None = None,
    *,
    solver: str = "auto",
    tol: float = 1e-6,
    time_limit: float | None = None,
    exact: bool = False,
    **params: Any,
) -> Report:
    """Solve the margin, sphere, box and hull problems independently, and compare their certified bounds.

    `C` and `intercept` may be given. With a formulation's `name` and parameters, its primal is compared with its dual.
    """
    if not isinstance(data, Dataset):
        raise InputError(f"verify takes a Dataset first, as in verify(Dataset(X, y), name), not {type(data).__name__}.")
    if data.is_remote:
        raise needs_memory("verify")
    seconds = math.inf if time_limit is None else number("time_limit", time_limit, above=0, finite=False)
    verifier = _Verifier(Report(data), solver_name(solver), valid_tol(tol), time.perf_counter() + seconds, exact)
    with using_threads():
        if name is not None:
            verifier.solve(lookup(name).name, name, **params)
            return verifier.report
        for parameter in params.keys() - {"C", "intercept"}:
            raise unknown("verify parameter", parameter, ["C", "intercept"])
        verifier.lecture(number("C", params.get("C", 1.0), above=0), params.get("intercept", True))
    return verifier.report


class _Verifier:
    def __init__(self, report: Report, solver: str, tol: float, deadline: float, exact: bool) -> None:
        self.report, self.solver, self.tol, self.deadline, self.exact = report, solver, tol, deadline, exact

    def lecture(self, C: float, intercept: bool) -> None:
        def solve(label: str, **params: Any) -> Solution:
            return self.solve(label, label.split()[0], intercept=intercept, **params)

        hard, sphere, box = solve("hard_margin"), solve("sphere"), solve("box")
        hull, max_hull = solve("convex_hull"), solve("convex_hull (max-norm)", norm=math.inf)
        slack, soft = solve("slack_lp"), solve("soft_margin", C=C)
        self.report.separable = {Status.OPTIMAL: True, Status.INFEASIBLE: False}.get(hard.status)

        hulls, over = (2, "/2") if intercept else (1, "")
        radius = _mapped(sphere, _reciprocal)
        self.expect("1/√(2 hard_margin) = 1/sphere", _mapped(hard, lambda v: _reciprocal(2 * v) ** 0.5), radius)
        self.expect(f"1/sphere = d₂{over}", radius, _mapped(hull, lambda d: d / hulls))
        self.expect(f"1/box = d∞{over}", _mapped(box, _reciprocal), _mapped(max_hull, lambda d: d / hulls))
        if self.report.separable:
            weights = self.report.data.sample_weight
            large = 2 * float((hard.alpha[weights > 0] / weights[weights > 0]).max())
            self.expect("slack_lp = 0", _mapped(slack), (0.0, 0.0))
            stiff = solve(f"soft_margin (C = {large:.3g})", C=large)
            self.expect("soft_margin = hard_margin once C ≥ α", _mapped(stiff), _mapped(hard))
        else:
            self.report.skipped.append("slack_lp = 0 and soft_margin = hard_margin: they need separable data")
        if intercept:
            self.soft_margin_as_hulls(soft, C)
        else:
            self.report.skipped.append("soft_margin against reduced_hull: that needs an intercept")

    def soft_margin_as_hulls(self, soft: Solution, C: float) -> None:
        """2α/Σα are the optimal weights of the hulls reduced to mu = 2C/Σα, which lie 2‖w‖/Σα apart."""
        lower, upper = _mapped(soft)
        weight = float(soft.alpha.sum()) if soft.certificate.ok else 0.0
        if weight - upper <= 1e-9 * weight:  # this is ½‖w‖²
            self.report.skipped.append("soft_margin against reduced_hull: w is 0, or too near it to compare")
            return
        hull = self.solve("reduced_hull", "reduced_hull", mu=2 * C / weight * (1 + 1e-14))
        rounding = 1e-11 * weight  # of Σα and of mu
        near, far = (
            2 * math.sqrt(2 * size) / weight for size in (weight - upper - rounding, weight - lower + rounding)
        )
        self.expect("reduced_hull = 2‖w‖/Σα of soft_margin", _mapped(hull), (near, far))
        if hull.model is not None:
            size = float(np.linalg.norm(soft.w))
            angle = 4 * math.sqrt(2 * (upper - lower + rounding)) / size + 4 * math.sqrt(2 * hull.certificate.gap)
            cosine = float(hull.w @ soft.w) / size
            self.expect("cosine between their normals = 1", (cosine, cosine), (1 - angle**2 / 2, 1 + 1e-12))

    def expect(self, name: str, left: Interval, right: Interval) -> None:
        self.report.identities.append(Identity(name, left, right))

    def solve(self, label: str, name: str | Formulation, **params: Any) -> Solution:
        problem = lookup(name).pose_strictly(self.report.data, params)
        run = Run(self.tol, History(label), self.deadline)
        try:
            solution = self.report.solutions[label] = solve_posed(problem, self.solver, run, self.exact)
            self.against_dual(label, problem, solution, run)
        finally:
            run.history.close()
        return solution

    def against_dual(self, label: str, problem: Problem, solution: Solution, run: Run) -> None:
        """Compare the primal's bounds with the value of the hand-written dual."""
        name, (lower, upper) = f"{label}: primal = dual", _mapped(solution)
        if problem.structure is None:
            self.against_tree_dual(name, problem, solution, run)
            return
        if solution.status is not Status.OPTIMAL or upper == 0:  # the dual's point for 0 is 0
            return
        if run.expired or not is_affordable(problem):
            if DUALS_SKIPPED not in self.report.skipped:
                self.report.skipped.append(DUALS_SKIPPED)
            return
        value, solver = dual_value(problem, solution.certificate.point, self.solver, run)
        if value is None:
            self.report.skipped.append(f"{name} by a separate solve: {solver} fell short of tol on the dual")
        else:
            self.expect(name, (lower, upper), _within(self.tol * abs(value), value))

    def against_tree_dual(self, name: str, problem: Problem, solution: Solution, run: Run) -> None:
        """Prove the written dual's optimum too, or else the derived one's. A written one is also tried on tiny data."""
        formulation = problem.formulation
        if formulation.dual is not None:
            self.report.dual_check = _checked_dual(problem)
        if solution.status is Status.INACCURATE:
            return
        if run.expired or not is_affordable(problem):
            self.report.skipped.append(DUALS_SKIPPED)
            return
        built = dual(conic.build(problem)) if formulation.dual is None else conic.build(problem, "dual")
        if not built.is_dcp():
            return  # the check of the written dual says so
        other = prove(built, name, "auto" if self.solver == "native" else self.solver, run).certificate
        if math.isfinite(other.upper - other.lower) or other.ok:
            slack = self.tol * abs(other.objective) if math.isfinite(other.objective) else 0.0  # its builder rounds
            self.expect(name, _mapped(solution), (other.lower - slack, other.upper + slack))
        else:
            self.report.skipped.append(f"{name} by a separate solve: the dual's optimum could not be bounded")


def _checked_dual(problem: Problem) -> DualCheck:
    """Vary the parameters that are at their defaults. Use the caller's data only if tiny data will not do."""
    formulation = problem.formulation
    given = {
        name: value
        for name, value in problem.given_params.items()
        if value is not formulation.defaults.get(name) and value is not None
    }
    try:
        return check_dual(formulation, **given)
    except InputError:
        return check_dual(formulation, problem.given_data, **given)


def _within(distance: float, value: float) -> Interval:
    return value - distance, value + distance


def _mapped(solution: Solution, function: Callable[[float], float] = float) -> Interval:
    """A monotone function of the optimum lies between its values at the bounds."""
    ends = function(solution.certificate.lower), function(solution.certificate.upper)
    return min(ends), max(ends)


def _reciprocal(value: float) -> float:
    return 1 / value if value else math.inf
