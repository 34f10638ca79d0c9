"""The hard-margin SVM: the widest empty band, of width 2/‖w‖₂. (El Ghaoui, "Regularization")"""

from __future__ import annotations

from robustsep.data.dataset import Dataset
from robustsep.modelling.building import balance, cp, plane
from robustsep.modelling.formulation import Formulation
from robustsep.modelling.structures import Margin


def primal(data: Dataset, *, intercept: bool = True) -> cp.Problem:
    """min  ½‖w‖₂²   s.t.   yᵢ(wᵀxᵢ + b) ≥ 1"""
    X, y = data.X, data.y
    w, b = plane(data, intercept)
    margin = (cp.multiply(y, X @ w + b) >= 1).set_label("margin")
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [margin])


def dual(data: Dataset, *, intercept: bool = True) -> cp.Problem:
    """max  Σ αᵢ − ½‖Σ αᵢyᵢxᵢ‖₂²   s.t.   Σ αᵢyᵢ = 0,   α ≥ 0"""
    X, y = data.X, data.y
    alpha = cp.Variable(data.n, name="alpha")
    w = X.T @ cp.multiply(y, alpha)  # the Lagrangian is stationary in w
    constraints = [*balance(y @ alpha, intercept), (alpha >= 0).set_label("floor")]
    return cp.Problem(cp.Maximize(cp.sum(alpha) - cp.sum_squares(w) / 2), constraints)


FORMULATION = Formulation(
    "hard_margin",
    primal,
    dual,
    multipliers={"margin": "alpha", "balance": "b"},
    structure=lambda data, intercept: Margin(norm=2, power=2, intercept=intercept),
    summary="the SVM for separable data",
    has_plane=True,
)
