"""Is there a separating plane? (El Ghaoui, "Separable data" and "Geometry")

The right-hand side is 1 and not 0, because w = 0, b = 0 would satisfy "≥ 0" on any data.
"""

from __future__ import annotations

from robustsep.data.dataset import Dataset
from robustsep.modelling.building import balance, cp, plane
from robustsep.modelling.formulation import Formulation
from robustsep.modelling.structures import Margin


def primal(data: Dataset, *, intercept: bool = True) -> cp.Problem:
    """min  0   s.t.   yᵢ(wᵀxᵢ + b) ≥ 1"""
    X, y = data.X, data.y
    w, b = plane(data, intercept)
    return cp.Problem(cp.Minimize(0), [(cp.multiply(y, X @ w + b) >= 1).set_label("margin")])


def dual(data: Dataset, *, intercept: bool = True) -> cp.Problem:
    """max  Σ αᵢ   s.t.   Σ αᵢyᵢxᵢ = 0,   Σ αᵢyᵢ = 0,   α ≥ 0"""
    X, y = data.X, data.y
    alpha = cp.Variable(data.n, name="alpha")
    constraints = [  # any α ≠ 0 that meets these names a point in both hulls, and can grow without limit
        (X.T @ cp.multiply(y, alpha) == 0).set_label("stationary"),
        *balance(y @ alpha, intercept),
        (alpha >= 0).set_label("floor"),
    ]
    return cp.Problem(cp.Maximize(cp.sum(alpha)), constraints)


FORMULATION = Formulation(
    "feasibility",
    primal,
    dual,
    multipliers={"margin": "alpha", "stationary": "w", "balance": "b"},
    structure=lambda data, intercept: Margin(norm=2, power=0, intercept=intercept),
    summary="any plane that separates two classes",
    has_plane=True,
)
