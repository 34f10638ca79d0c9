"""The plane that separates the largest boxes. (El Ghaoui, "Separating boxes instead of spheres")

The worst corner of a box of half-width ρ lowers the margin by ρ‖w‖₁.
"""

from __future__ import annotations

from robustsep.data.dataset import Dataset
from robustsep.modelling.building import balance, cp, plane
from robustsep.modelling.formulation import Formulation
from robustsep.modelling.structures import Margin


def primal(data: Dataset, *, intercept: bool = True) -> cp.Problem:
    """min  ‖w‖₁   s.t.   yᵢ(wᵀxᵢ + b) ≥ 1"""
    X, y = data.X, data.y
    w, b = plane(data, intercept)
    return cp.Problem(cp.Minimize(cp.norm1(w)), [(cp.multiply(y, X @ w + b) >= 1).set_label("margin")])


def dual(data: Dataset, *, intercept: bool = True) -> cp.Problem:
    """max  Σ αᵢ   s.t.   ‖Σ αᵢyᵢxᵢ‖∞ ≤ 1,   Σ αᵢyᵢ = 0,   α ≥ 0"""
    X, y = data.X, data.y
    alpha = cp.Variable(data.n, name="alpha")
    constraints = [
        (cp.norm_inf(X.T @ cp.multiply(y, alpha)) <= 1).set_label("ball"),  # the dual of the 1-norm
        *balance(y @ alpha, intercept),
        (alpha >= 0).set_label("floor"),
    ]
    return cp.Problem(cp.Maximize(cp.sum(alpha)), constraints)


FORMULATION = Formulation(
    "box",
    primal,
    dual,
    multipliers={"margin": "alpha", "balance": "b"},
    structure=lambda data, intercept: Margin(norm=1, power=1, intercept=intercept),
    summary="separate the largest boxes around the points; radius = 1/‖w‖₁",
    has_plane=True,
)
