"""Judge anyone's answer."""

from dataclasses import replace
from typing import Any

import numpy as np

from robustsep.api import trees
from robustsep.api.solving import MIN_TOL, valid_tol
from robustsep.checker.certificate import Certificate
from robustsep.checker.check import check
from robustsep.checker.hull_plane import placement_faults
from robustsep.checker.point import Point
from robustsep.checker.separation.infimum import may_lack_minimizer
from robustsep.data.arrays import as_numbers
from robustsep.data.errors import InputError, flag
from robustsep.data.tasks import Task
from robustsep.formulations.catalogue import lookup
from robustsep.modelling.building import alone, is_tree
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernel_structure import KernelRisk
from robustsep.modelling.structures import Hull
from robustsep.operators.threads import using_threads
from robustsep.solvers import conic
from robustsep.solvers.dispatch import best_answer
from robustsep.solvers.plan.admission import require_supported
from robustsep.solvers.run import History, Run


def certify(
    name: Any,
    data: Any = None,
    *,
    w: Any = None,
    b: Any = None,
    alpha: Any = None,
    tol: float = 1e-6,
    exact: bool = False,
    **params: Any,
) -> Certificate:
    """Bounds from a plane and multipliers, exactly as given. Whichever is left out is found by solving.

    Of a cvxpy.Problem, it judges the values that the variables hold.
    """
    tol, exact = valid_tol(tol), flag("exact", exact)
    run = Run(max(tol / 10, MIN_TOL), History("certify", progress=False))
    if is_tree(name):
        with using_threads():
            built = alone(name, data, {"w": w, "b": b, "alpha": alpha} | params)
            return trees.certify_values(built, trees.NAME, tol, run, exact)
    problem = lookup(name).pose_strictly(data, params)
    require_supported(problem, "auto")
    if w is None and alpha is None:
        raise InputError("certify needs w, alpha or both.")
    with using_threads():
        if problem.structure is None:
            return _judge_on_tree(problem, w, b, tol, run, exact)
        point = given_point(problem, w, b, alpha)
        if may_lack_minimizer(problem):
            from robustsep.api.infimum import faults_of_any_point

            if faults := faults_of_any_point(problem, run):
                return replace(check(problem, point, tol, exact=exact), faults=faults)
        judge = _judge_plane if point.alpha is None else _judge_multipliers
        certificate = judge(problem, point, tol, run, exact)
        if b is None:
            return certificate
        return replace(certificate, faults=certificate.faults + placement_faults(problem, point, tol))


def _judge_plane(problem: Problem, point: Point, tol: float, run: Run, exact: bool) -> Certificate:
    """Check a plane beside the best multipliers."""
    found = _best(problem, run, exact)
    certificate = check(problem, replace(point, alpha=found.point.alpha), tol, exact=exact)
    if certificate.lower == np.inf:  # true of the problem, but no credit to the plane
        return replace(certificate, faults=("no plane is feasible on this data, so the one given is not",))
    return certificate


def _judge_multipliers(problem: Problem, point: Point, tol: float, run: Run, exact: bool) -> Certificate:
    """Check a point that has multipliers. If it needs a plane and has none, it gets the best one."""
    certificate = check(problem, point, tol, exact=exact, as_given=True)
    if point.w is not None or certificate.ok:
        return certificate
    found = _best(problem, run, exact)
    if found.lower <= 0 <= found.upper and point.alpha.any():
        return certificate  # 0 is a lower bound whatever the multipliers are, so it would be no credit to them
    return check(problem, replace(found.point, alpha=point.alpha), tol, exact=exact, as_given=True)


def _best(problem: Problem, run: Run, exact: bool) -> Certificate:
    if may_lack_minimizer(problem):
        from robustsep.solvers.separation.unpenalised import best_unpenalised

        return best_unpenalised(problem, "auto", run, exact)[0]
    return best_answer(problem, "auto", run, exact)[0]


def given_point(problem: Problem, w: Any, b: Any, alpha: Any) -> Point:
    """The caller's numbers, with their shapes checked and the rows of weight 0 left out."""
    data, shape = problem.given_data, problem.structure
    classes = (len(problem.classes),) if problem.task is Task.MANY_CLASSES and problem.classes is not None else ()
    if alpha is not None:
        alpha = problem.from_given_rows(_shaped(alpha, "alpha", (data.n, *classes)))
    if w is not None:
        w = _shaped(w, "w", (*classes, data.p))
    if "kernel" in problem.params:
        w = _kernel_weights(problem, w, b, alpha)
    if b is None and w is not None and getattr(shape, "intercept", False) and not isinstance(shape, Hull):
        raise InputError("b is needed with w. For a plane through the origin, pass intercept=False.")
    b = _shaped(np.zeros(classes) if b is None else b, "b", classes)[()]
    if np.any(b) and not getattr(shape, "intercept", True):
        raise InputError(f"b must be 0 with intercept=False, not {b}.")
    return Point(w, b, alpha)


def _judge_on_tree(problem: Problem, w: Any, b: Any, tol: float, run: Run, exact: bool) -> Certificate:
    """Judge a whole plane in a primal with no structure. A part left free would be optimised, not judged."""
    built, formulation = conic.build(problem), problem.formulation
    variables = {variable.name(): variable for variable in built.variables()}
    needed = ["w", "b"] if "b" in variables else ["w"]
    if "w" not in variables:
        raise InputError(f"{formulation.name} has no variable named w, so there is no plane to judge.")
    given = {"w": w, "b": b}
    if any(given[part] is None for part in needed) or "b" not in variables and np.any(b) and not formulation.outputs:
        raise InputError(f"A plane of {formulation.name} is given as {' and '.join(needed)}.")
    held = {variables[part]: _shaped(given[part], part, variables[part].shape) for part in needed}
    certificate = trees.certify_values(built, formulation.name, tol, run, exact, held)
    if b is None or "b" in variables or not formulation.outputs or not certificate.ok:
        return certificate
    values = trees.values_beside(built, held, run)
    follows = float(formulation.outputs(problem.data, {v.name(): value for v, value in values.items()})["b"])
    if abs(float(b) - follows) > np.sqrt(tol) * abs(problem.data.X @ held[variables["w"]] + follows).mean():
        return replace(certificate, faults=(f"b is {float(b):.6g}, but this w has the intercept {follows:.6g}",))
    return certificate


def _kernel_weights(problem: Problem, w: Any, b: Any, alpha: Any) -> Any:
    """A kernel model is given by its multipliers, from which its w follows."""
    is_linear = not isinstance(problem.structure, KernelRisk)
    if w is not None and is_linear:
        return w
    if w is not None:
        raise InputError("A kernel model is given as alpha and b, and without w.")
    if b is None and problem.structure.intercept:
        return None  # multipliers alone
    beta = alpha * (1 if problem.classes is None else problem.data.y)
    return problem.data.X.T @ beta if is_linear else beta


def _shaped(values: Any, name: str, shape: tuple[int, ...]) -> Any:
    array = as_numbers(values, name)
    if array.squeeze().shape != tuple(size for size in shape if size != 1):
        raise InputError(f"{name} must have shape {shape}, not {array.shape}.")
    return array.reshape(shape).copy()  # the certificate keeps it
