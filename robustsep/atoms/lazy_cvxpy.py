"""CVXPY, imported on first use: the native methods never need it, and it takes a second to load."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import cvxpy as cp
else:

    class _Cvxpy:
        def __getattr__(self, name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            return getattr(importlib.import_module("cvxpy"), name)

    cp = _Cvxpy()

__all__ = ["cp"]
