"""Solve and certify a problem that declares no structure: a cvxpy.Problem, or a formulation that is only a primal."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robustsep.api.reporting import own_params
from robustsep.api.solution import Solution
from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.tree.errors import Unsupported
from robustsep.checker.certificate import Certificate, Status
from robustsep.checker.point import PRIMAL_FEASIBILITY
from robustsep.checker.tree import conditions
from robustsep.checker.tree.judge import Judge
from robustsep.checker.tree.lifting import Form, lift
from robustsep.data.arrays import Array, dense
from robustsep.data.errors import InputError
from robustsep.data.tasks import Task
from robustsep.formulations.catalogue import BUILT_IN, lookup, names
from robustsep.modelling.formulation import Problem
from robustsep.results.trees import NO_PLANE, SOLVED_WITH, findings
from robustsep.solvers import conic
from robustsep.solvers.run import Run
from robustsep.solvers.tree.search import Search

NAME = "problem"  # of a cvxpy.Problem, which has none


@dataclass(frozen=True, eq=False)
class Outcome:
    """`values` are by variable, and `multipliers` in the layout of the form. An unsupported problem has no form."""

    certificate: Certificate
    solver: str
    method: str
    values: dict[Any, Array] | None
    form: Form | None = None
    multipliers: Array | None = None
    ray: dict[Any, Array] | None = None


def prove(built: Any, name: str, solver: str, run: Run, exact: bool = False) -> Outcome:
    """Solve a CVXPY problem and bound its optimum."""
    require_convex(built)
    try:
        form = lift(built)
    except Unsupported as reason:
        return _unproved(built, name, solver, run, str(reason))
    judge = Judge(form, run.tol, exact)
    search = Search(judge, solver, run)
    search.start()
    certificate, x = judge.certificate(name), judge.found("point")
    if x is None and search.point is not None and not judge.is_infeasible:
        x = search.point
        reading = conditions.read(form, x)
        objective = form.sense * float(np.fmax(reading.objective, judge.lower))
        certificate = replace(certificate, objective=objective, conditions=conditions.report(form, reading, None))
    is_open = {"infeasible": judge.upper == math.inf, "unbounded": judge.lower == -math.inf}
    if not certificate.ok and is_open.get(search.claim):
        claim = f"A solver reported that it is {search.claim}, which could not be proved."
        certificate = replace(certificate, notes=(*certificate.notes, claim))
    v = judge.found("contradiction" if judge.is_infeasible else "multipliers")
    values = None if x is None or judge.is_infeasible else form.values_of(x)
    ray = form.values_of(judge.found("ray")) if judge.is_unbounded else None  # type: ignore[arg-type]
    return Outcome(certificate, search.solver, search.method, values, form, v, ray)


def require_convex(built: Any) -> None:
    if not built.is_dcp():
        parts = [built.objective, *built.constraints]
        part = str(next(part for part in parts if not part.is_dcp()))
        raise InputError(f"The problem is not convex by CVXPY's rules. This part breaks them: {part[:300]}")


def _unproved(built: Any, name: str, solver: str, run: Run, reason: str) -> Outcome:
    """Solve it as CVXPY would, and claim nothing."""
    if solver == "native":
        raise InputError(f"No native method takes this problem: {reason}.")
    if solver == "auto":
        usual = ["highs", "scipy"] if built.is_mixed_integer() else ["clarabel"]
        others = [other.lower() for other in conic.installed()]
        solver = next((other for other in usual + others if conic.can_take(built, other)), usual[0])
        run = replace(run, options={})
    claim = conic.run_solver(built, solver, run)
    has_point = claim in cp.settings.SOLUTION_PRESENT
    values = {variable: dense(variable.value) for variable in built.variables()} if has_point else None
    note = f"Nothing is proved, since {reason}. {solver} reported {claim}, which was not checked."
    objective = float(built.solution.opt_val) if has_point else math.nan
    is_maximum = built.objective.NAME == "maximize"
    certificate = Certificate(
        name, -math.inf, math.inf, objective, run.tol, False, notes=(note,), is_maximum=is_maximum
    )
    return Outcome(certificate, solver, solver, values)


def solve_tree(posed: Any, solver: str, run: Run, exact: bool) -> Solution:
    """Solve a posed formulation, or a cvxpy.Problem, whose variables and constraints then hold the answer."""
    problem = posed if isinstance(posed, Problem) else None
    built = posed if problem is None else conic.build(problem)
    name = NAME if problem is None else problem.formulation.name
    outcome = prove(built, name, "native" if run.method else solver, run, exact)
    certificate = outcome.certificate
    has_optimum = certificate.status not in (Status.INFEASIBLE, Status.UNBOUNDED)
    found = findings(built, problem if has_optimum else None, outcome.form, outcome.values, outcome.multipliers)
    witness = None
    if not has_optimum:
        ray = outcome.ray and {variable.name(): value for variable, value in outcome.ray.items()}
        witness = ray or _contradiction(built, outcome)
    solution = Solution(
        name,
        {},
        Task.UNLABELLED,
        certificate.status,
        certificate,
        found.model,
        found.alpha,
        None,
        outcome.solver,
        outcome.method,
        witness=witness,
        notes=_notes(outcome, run, lacks_model=problem is not None and found.model is None),
        history=tuple(run.history.steps),
        variables=found.variables,
        multipliers=found.multipliers if has_optimum else {},
    )
    if problem is None:
        _write_back(built, outcome)
        return solution
    if name not in names() or lookup(name) not in BUILT_IN:
        SOLVED_WITH[certificate] = (problem.original or problem).formulation
    return replace(
        solution,
        params=own_params(problem.given_params),
        task=problem.task,
        classes=problem.classes,
        radius=found.radius,
        feature_names=problem.data.feature_names,
        schema=problem.data.schema,
        data=problem.given_data,
    )


def _contradiction(built: Any, outcome: Outcome) -> dict[str, Any]:
    """Return the weights with which the constraints add up to something false, by label or by number."""
    assert outcome.form is not None and outcome.multipliers is not None
    duals = conditions.dual_values(outcome.form, outcome.multipliers)
    return conditions.by_name(built.constraints, duals, numbers_unlabelled=True)


def _notes(outcome: Outcome, run: Run, lacks_model: bool) -> tuple[str, ...]:
    status = outcome.certificate.status
    if status is Status.INFEASIBLE:
        return ("No point meets the constraints. The witness has the weights with which they contradict each other.",)
    if status is Status.UNBOUNDED:
        return ("The objective improves for ever from `variables`, along the ray that is the witness.",)
    notes = (NO_PLANE,) if lacks_model and outcome.values else ()
    if status is Status.OPTIMAL or outcome.form is None:
        return notes
    if run.expired:
        return ("The time limit was reached.", *notes)
    advice = "The optimum may not be attained, or the problem may have no strictly feasible point."
    if math.isfinite(outcome.certificate.gap):
        advice = "A looser tol, or variables in units nearer to 1, may help."
    return (f"The bounds did not come within tol. {advice}", *notes)


def _write_back(built: Any, outcome: Outcome) -> None:
    """Leave the problem as its own `solve` would."""
    if outcome.form is None:
        return
    status = str(outcome.certificate.status)
    if status == "inaccurate" and outcome.values is None:
        for variable in built.variables():
            variable.save_value(None)
        return
    values = {variable.id: value for variable, value in (outcome.values or {}).items()}
    status = cp.OPTIMAL_INACCURATE if status == "inaccurate" else status
    with np.errstate(all="ignore"):
        built.unpack(cp.reductions.solution.Solution(status, outcome.certificate.objective, values, {}, {}))
    duals = {} if outcome.multipliers is None else conditions.dual_values(outcome.form, outcome.multipliers)
    for constraint in built.constraints:
        value = duals.get(constraint.id)
        parts = value if isinstance(value, list) else [value] * len(constraint.dual_variables)
        for variable, part in zip(constraint.dual_variables, parts):
            variable.save_value(part)


def certify_values(built: Any, name: str, tol: float, run: Run, exact: bool, held: dict | None = None) -> Certificate:
    """Judge the values that the variables hold, or else those that are `held`, beside the best values of the rest."""
    given = held or {variable: variable.value for variable in built.variables()}
    for variable, value in given.items():
        if value is None or not np.isfinite(dense(value)).all():
            raise InputError(
                f"The variable {variable.name()} has no finite value to judge. Solve the problem, or set it."
            )
    require_convex(built)
    try:
        lift(built)
    except Unsupported as reason:
        return Certificate(
            name, -math.inf, math.inf, math.nan, tol, False, notes=(f"Nothing is proved, since {reason}.",)
        )
    best = prove(built, name, "auto", run, exact)
    form, certificate = best.form, replace(best.certificate, tol=tol)
    assert form is not None
    if certificate.status in (Status.INFEASIBLE, Status.UNBOUNDED):
        return replace(certificate, faults=(f"the problem is {certificate.status}, so no point is optimal",))
    completions = [best.values or {}]
    if len(given) < len(form.columns):
        completions.append(values_beside(built, given, run))
    readings = [conditions.read(form, form.columns_from(others | given)) for others in completions]
    reading = min(readings, key=lambda reading: (max(reading.violation, tol), reading.objective))
    return _of_reading(certificate, form, reading, best.multipliers, given)


def values_beside(built: Any, held: dict, run: Run) -> dict:
    """Return the best values of all the variables when some are held, as nearly as a solver finds them."""
    fixed = cp.Problem(built.objective, [*built.constraints, *(variable == value for variable, value in held.items())])
    judge = Judge(lift(fixed), run.tol)
    search = Search(judge, "clarabel", run)
    search.start(until_a_point=True)
    return {} if search.point is None else judge.form.values_of(search.point)


def _of_reading(best: Certificate, form: Form, reading: conditions.Reading, v: Any, given: dict) -> Certificate:
    """Widen the best bounds to take in the point's own objective, and list what is wrong with the point."""
    value = form.sense * reading.objective
    measures = conditions.report(form, reading, v)
    faults = [
        f"{c.name} fails by {c.violation:.3g} at {c.kind} {c.index}"
        for c in measures
        if c.name == PRIMAL_FEASIBILITY and not c.violation <= best.tol
    ]
    kept = form.values_of(reading.x)
    for variable, held in given.items():
        if abs(kept[variable] - dense(held)).max(initial=0) > best.tol * abs(kept[variable]).max(initial=0):
            faults.append(f"{variable.name()} does not have the symmetry or the pattern that it was declared with")
    value = form.sense * math.inf if math.isnan(value) else value
    widened = replace(best, lower=min(best.lower, value), upper=max(best.upper, value), model_gap=None)
    return replace(widened, objective=value, conditions=measures, faults=tuple(faults))
