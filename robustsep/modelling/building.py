"""What the builders share: CVXPY, imported on first use, and the intercept's two appearances."""

import importlib
from typing import TYPE_CHECKING, Any

from robustsep.data.dataset import Dataset

if TYPE_CHECKING:
    import cvxpy as cp
else:

    class _Cvxpy:
        def __getattr__(self, name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            return getattr(importlib.import_module("cvxpy"), name)

    cp = _Cvxpy()


def plane(data: Dataset, intercept: bool) -> tuple[Any, Any]:
    """The variables w and b. Without an intercept, b is the number 0."""
    return cp.Variable(data.p, name="w"), cp.Variable(name="b") if intercept else 0.0


def balance(imbalance: Any, intercept: bool) -> list[Any]:
    """A free b adds one equality to the dual, since the Lagrangian is linear in b."""
    return [(imbalance == 0).set_label("balance")] if intercept else []
