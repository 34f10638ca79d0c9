"""Add a caller's constraints, or bounds on w, to a formulation's primal. The result is solved as any user's tree is."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.penalties.bounds import bounded
from robustsep.atoms.penalties.elastic_net import NO_PENALTY
from robustsep.data.errors import InputError

EXAMPLE = "as in constraints=lambda w, b: [w >= 0]"


def with_constraints(primal: Callable[..., Any], constraints: Any, bounds: Any) -> Callable[..., Any]:
    """Return a builder of the same problem with more constraints."""
    if constraints is not None and not callable(constraints):
        raise InputError(f"constraints must be a function of the plane's variables, {EXAMPLE}.")

    def builder(data: Any, **params: Any) -> Any:
        built = primal(data, **params)
        variables = {variable.name(): variable for variable in built.variables()}
        if "w" not in variables and (bounds is not None or not _takes_names(constraints, variables)):
            raise InputError("constraints and bounds are on a plane, and this problem has no variable named w.")
        added = [] if bounds is None else _within(variables["w"], bounds)
        added += [] if constraints is None else _called(constraints, variables, "intercept" in params)
        return cp.Problem(built.objective, [*built.constraints, *added])

    return builder


def _within(w: Any, bounds: Any) -> list[Any]:
    """Limits for each feature. With many classes they hold for every class."""
    limits = bounded(NO_PENALTY, bounds, w.shape[-1] if w.ndim else 1)
    if not limits.is_bounded:
        return []
    lower, upper = (np.broadcast_to(side, w.shape) for side in (limits.lower, limits.upper))  # type: ignore[attr-defined]
    return [(w >= lower).set_label("lower"), (w <= upper).set_label("upper")]


def _takes_names(function: Any, variables: dict[str, Any]) -> bool:
    return all(name in variables for name in inspect.signature(function).parameters)


def _called(function: Any, variables: dict[str, Any], may_be_zero: bool) -> list[Any]:
    """Call it with the variables that it names, or else with w and b."""
    signature = inspect.signature(function)
    if _takes_names(function, variables):
        added = function(*(variables[name] for name in signature.parameters))
    else:
        b = variables.get("b", cp.Constant(0.0) if may_be_zero else cp.Parameter(name="b"))
        try:
            signature.bind(variables["w"], b)
        except TypeError:
            names = ", ".join(variables)
            raise InputError(f"constraints takes w and b, {EXAMPLE}, or any of these variables: {names}.") from None
        added = function(variables["w"], b)
    added = list(added) if isinstance(added, list | tuple) or inspect.isgenerator(added) else [added]
    for constraint in added:
        if not isinstance(constraint, cp.Constraint):
            raise InputError(f"constraints must return CVXPY constraints, {EXAMPLE}, not {type(constraint).__name__}.")
        if any(parameter.name() == "b" and parameter.value is None for parameter in constraint.parameters()):
            raise InputError("b is not a variable of this problem, so it cannot be constrained.")
    return added
