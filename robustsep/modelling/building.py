"""What the builders share: CVXPY, and the intercept's two appearances."""

from typing import Any

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.data.dataset import Dataset

__all__ = ["balance", "cp", "plane"]


def plane(data: Dataset, intercept: bool) -> tuple[Any, Any]:
    """Return the variables w and b. Without an intercept, b is the number 0."""
    return cp.Variable(data.p, name="w"), cp.Variable(name="b") if intercept else 0.0


def balance(imbalance: Any, intercept: bool) -> list[Any]:
    """Return the equality that a free b adds to the dual, since the Lagrangian is linear in b."""
    return [(imbalance == 0).set_label("balance")] if intercept else []
