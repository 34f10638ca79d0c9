"""What the builders share: CVXPY, the intercept's two appearances, and a problem that needs no builder."""

import sys
from typing import Any

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, listing

__all__ = ["alone", "balance", "cp", "is_tree", "plane"]


def plane(data: Dataset, intercept: bool) -> tuple[Any, Any]:
    """Return the variables w and b. Without an intercept, b is the number 0."""
    return cp.Variable(data.p, name="w"), cp.Variable(name="b") if intercept else 0.0


def balance(imbalance: Any, intercept: bool) -> list[Any]:
    """Return the equality that a free b adds to the dual, since the Lagrangian is linear in b."""
    return [(imbalance == 0).set_label("balance")] if intercept else []


def is_tree(problem: Any) -> bool:
    """Say whether it is a cvxpy.Problem, without importing CVXPY to find out."""
    return "cvxpy" in sys.modules and isinstance(problem, cp.Problem)


def alone(problem: Any, data: Any, params: dict[str, Any]) -> Any:
    """Return a cvxpy.Problem, if it came with nothing that only a formulation takes."""
    extras = [name for name, value in ({"data": data} | params).items() if value is not None]
    if extras:
        raise InputError(f"A cvxpy.Problem holds its own data and constraints, so it takes no {listing(extras)}.")
    return problem
