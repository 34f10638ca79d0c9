"""The flattest function that keeps every row within ε: what the hard margin is to regression.

`kernel_svr` poses this in feature space when C = inf.
"""

from __future__ import annotations

from robustsep.data.dataset import Dataset
from robustsep.modelling.building import balance, cp, plane


def primal(data: Dataset, *, epsilon: float, intercept: bool = True) -> cp.Problem:
    """min  ½‖w‖₂²   s.t.   |rᵢ| ≤ ε,   rᵢ = yᵢ − (wᵀxᵢ + b)"""
    w, b = plane(data, intercept)
    r = cp.Variable(data.n, name="r")
    constraints = [(data.y - (data.X @ w + b) == r).set_label("residual"), (cp.abs(r) <= epsilon).set_label("tube")]
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), constraints)


def dual(data: Dataset, *, epsilon: float, intercept: bool = True) -> cp.Problem:
    """max  Σ αᵢyᵢ − ε‖α‖₁ − ½‖Σ αᵢxᵢ‖₂²   s.t.   Σ αᵢ = 0"""
    alpha = cp.Variable(data.n, name="alpha")
    objective = data.y @ alpha - epsilon * cp.norm1(alpha) - cp.sum_squares(data.X.T @ alpha) / 2
    return cp.Problem(cp.Maximize(objective), balance(cp.sum(alpha), intercept))
