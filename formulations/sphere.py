"""The plane that separates the largest spheres around the points. (El Ghaoui, "Robust classification")

A sphere of radius ρ stays on its side when yᵢ(wᵀxᵢ + b) ≥ ρ‖w‖₂. Scale the plane so that ρ‖w‖₂ = 1:
the largest radius then belongs to the shortest w.
"""

from __future__ import annotations

from robustsep.data.dataset import Dataset
from robustsep.modelling.building import balance, cp, plane
from robustsep.modelling.formulation import Formulation
from robustsep.modelling.structures import Margin


def primal(data: Dataset, *, intercept: bool = True) -> cp.Problem:
    """min  ‖w‖₂   s.t.   yᵢ(wᵀxᵢ + b) ≥ 1"""
    X, y = data.X, data.y
    w, b = plane(data, intercept)
    return cp.Problem(cp.Minimize(cp.norm2(w)), [(cp.multiply(y, X @ w + b) >= 1).set_label("margin")])


def dual(data: Dataset, *, intercept: bool = True) -> cp.Problem:
    """max  Σ αᵢ   s.t.   ‖Σ αᵢyᵢxᵢ‖₂ ≤ 1,   Σ αᵢyᵢ = 0,   α ≥ 0"""
    X, y = data.X, data.y
    alpha = cp.Variable(data.n, name="alpha")
    constraints = [
        (cp.norm2(X.T @ cp.multiply(y, alpha)) <= 1).set_label("ball"),  # the 2-norm is its own dual
        *balance(y @ alpha, intercept),
        (alpha >= 0).set_label("floor"),
    ]
    return cp.Problem(cp.Maximize(cp.sum(alpha)), constraints)


FORMULATION = Formulation(
    "sphere",
    primal,
    dual,
    multipliers={"margin": "alpha", "balance": "b"},
    structure=lambda data, intercept: Margin(norm=2, power=1, intercept=intercept),
    summary="separate the largest spheres around the points; radius = 1/‖w‖₂",
    has_plane=True,
)
