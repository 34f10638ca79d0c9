"""The dual of a problem that is written only as a primal."""

from collections.abc import Mapping
from typing import Any

from robustsep.api.trees import require_convex
from robustsep.atoms.tree.errors import Unsupported
from robustsep.checker.tree.lifting import lift
from robustsep.data.errors import InputError
from robustsep.modelling.building import is_tree
from robustsep.results.derivation.dual import Dual


def dual(problem: Any) -> Any:
    """Derive the dual of a cvxpy.Problem: another cvxpy.Problem, with the opposite sense and the same optimal value.

    Its variables are named alpha, beta and so on, as `describe` shows them.
    """
    if not is_tree(problem):
        raise InputError('dual takes a cvxpy.Problem. For a formulation, use rs.build(name, data, side="dual").')
    return derived(problem).problem


def derived(problem: Any, names: Mapping[str, Any] | None = None) -> Dual:
    require_convex(problem)
    try:
        lift(problem)
        return Dual(problem, names)
    except Unsupported as reason:
        raise InputError(f"No dual can be derived, since {reason}.") from None
