"""Bounds for any convex problem, from its CVXPY expression tree. Start at `lifting.py`, then `bounds.py`."""
