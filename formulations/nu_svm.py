"""The ν-SVM: the closest points of two reduced hulls. (Schölkopf, Smola, Williamson and Bartlett, 2000)

The margin r is a variable, and ν takes the place of C: at most a share ν of the rows fall short of the margin, and at
least that share are support vectors. `kernel_svm` poses this in feature space. Without an intercept there is one hull.
"""

from __future__ import annotations

import math

from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, number
from robustsep.modelling.building import balance, cp, plane
from robustsep.modelling.structures import members

from .reduced_hull import weight_cap


def primal(data: Dataset, *, nu: float, intercept: bool = True) -> cp.Problem:
    """min  ½‖w‖₂² − 2r + μ Σ cᵢsᵢ   s.t.   yᵢ(wᵀxᵢ + b) ≥ r − sᵢ,   s ≥ 0"""
    X, y, c = data.X, data.y, data.sample_weight
    hulls = len(members(y, intercept))
    w, b = plane(data, intercept)
    r = cp.Variable(name="r")
    s = cp.Variable(data.n, name="s")
    constraints = [
        (cp.multiply(y, X @ w + b) >= r - s).set_label("margin"),
        (s >= 0).set_label("slack"),
    ]
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 - hulls * r + mu_for(data, nu, intercept) * c @ s), constraints)


def dual(data: Dataset, *, nu: float, intercept: bool = True) -> cp.Problem:
    """max  −½‖Σ αᵢyᵢxᵢ‖₂²   s.t.   Σ αᵢyᵢ = 0,   Σ αᵢ = 2,   0 ≤ α ≤ μc"""
    X, y, c = data.X, data.y, data.sample_weight
    hulls = len(members(y, intercept))
    alpha = cp.Variable(data.n, name="alpha")
    w = X.T @ cp.multiply(y, alpha)  # the Lagrangian is stationary in w
    constraints = [
        *balance(y @ alpha, intercept),  # ... and in b
        (hulls - cp.sum(alpha) == 0).set_label("convex"),  # ... and in r
        (alpha >= 0).set_label("floor"),
        (alpha <= mu_for(data, nu, intercept) * c).set_label("cap"),  # ... and in s
    ]
    return cp.Problem(cp.Maximize(-cp.sum_squares(w) / 2), constraints)


def mu_for(data: Dataset, nu: float, intercept: bool) -> float:
    """Return the cap on the hull weights, μ = 2 / (ν Σ cᵢ). It must leave the lighter class a hull."""
    if intercept:
        require_feasible(nu, *members(data.y, True) @ data.sample_weight)
    size = number("nu", nu, least=1e-100, most=math.inf if intercept else 1) * math.fsum(data.sample_weight)
    return weight_cap(data, 2 / size) if intercept else 1 / size


def require_feasible(nu: float, one: float, other: float) -> None:
    """Refuse a nu that is too large for two classes of these total weights."""
    largest = 2 * min(one, other) / (one + other)
    if number("nu", nu, least=1e-100) > largest * (1 + 1e-13):
        raise InputError(
            f"nu = {nu:.15g} is infeasible. The largest feasible nu is {largest:.15g}, "
            "twice the lighter class's share of two classes' weight."
        )
