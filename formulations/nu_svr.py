"""ν support vector regression: the tube's half-width ε is a variable. (Schölkopf, Smola, Williamson and Bartlett, 2000)

At most a share ν of the rows lie outside the tube. `kernel_svr` poses this in feature space.
"""

from __future__ import annotations

from robustsep.data.dataset import Dataset
from robustsep.modelling.building import balance, cp, plane


def primal(data: Dataset, *, C: float, nu: float, intercept: bool = True) -> cp.Problem:
    """min  ½‖w‖₂² + C Σ cᵢ (νε + max(0, |rᵢ| − ε))   s.t.   rᵢ = yᵢ − (wᵀxᵢ + b),   ε ≥ 0"""
    X, y, c = data.X, data.y, data.sample_weight
    w, b = plane(data, intercept)
    r = cp.Variable(data.n, name="r")
    epsilon = cp.Variable(name="epsilon", nonneg=True)
    objective = cp.sum_squares(w) / 2 + C * c @ (nu * epsilon + cp.pos(cp.abs(r) - epsilon))
    return cp.Problem(cp.Minimize(objective), [(y - (X @ w + b) == r).set_label("residual")])


def dual(data: Dataset, *, C: float, nu: float, intercept: bool = True) -> cp.Problem:
    """max  Σ αᵢyᵢ − ½‖Σ αᵢxᵢ‖₂²   s.t.   Σ αᵢ = 0,   ‖α‖₁ ≤ Cν Σ cᵢ,   |α| ≤ C c"""
    X, y, c = data.X, data.y, data.sample_weight
    alpha = cp.Variable(data.n, name="alpha")
    w = X.T @ alpha  # the Lagrangian is stationary in w
    constraints = [
        *balance(cp.sum(alpha), intercept),  # ... and in b
        (cp.norm1(alpha) <= C * nu * c.sum()).set_label("tube"),  # ... and in ε
        (cp.abs(alpha) <= C * c).set_label("cap"),
    ]
    return cp.Problem(cp.Maximize(y @ alpha - cp.sum_squares(w) / 2), constraints)
