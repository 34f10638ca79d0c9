"""The soft margin for data with error bars: each row is charged for the worst point of its uncertainty set.

This joins El Ghaoui's spheres and boxes, which need separable data, to his slacks, which do not.
"""

from __future__ import annotations

from typing import Any

from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.modelling.building import balance, cp, plane
from robustsep.modelling.formulation import Formulation
from robustsep.modelling.losses import loss_named
from robustsep.modelling.penalties import penalty_named
from robustsep.modelling.structures import Risk
from robustsep.modelling.uncertainty import uncertainty_named


def primal(
    data: Dataset,
    *,
    C: float = 1.0,
    uncertainty: str = "box",
    rho: Any = None,
    rho_below: Any = None,
    rho_above: Any = None,
    loss: str = "hinge",
    penalty: str | None = "l2",
    l1_ratio: float = 0.5,
    intercept: bool = True,
) -> cp.Problem:
    """min  R(w) + C Σ cᵢ loss(mᵢ)   s.t.   yᵢ(wᵀ(xᵢ + u) + b) ≥ mᵢ for every u in Uᵢ"""
    X, y, c, ell, R = data.X, data.y, data.sample_weight, loss_named(loss), penalty_named(penalty, l1_ratio)
    U = uncertainty_named(uncertainty, X.shape, rho, rho_below, rho_above)
    w, b = plane(data, intercept)
    m = cp.Variable(data.n, name="m")
    worst_margin = cp.multiply(y, X @ w + b) - U.expression(w, y)  # less ρ‖w‖₂ for spheres, ρ‖w‖₁ for boxes
    objective = R.expression(w) + C * c @ ell.expression(ell.margin - m)
    return cp.Problem(cp.Minimize(objective), [(worst_margin >= m).set_label("margin")])


def dual(data: Dataset, **params: Any) -> cp.Problem:
    """max  Σ αᵢtᵢ − Σ Ccᵢ ℓ*(αᵢ / Ccᵢ) − R*(Σ αᵢyᵢ(xᵢ + uᵢ))   s.t.   uᵢ in Uᵢ,   Σ αᵢyᵢ = 0"""
    X, y, risk = data.X, data.y, structure(data, **FORMULATION.defaults | params)
    assert risk.uncertainty is not None
    alpha = cp.Variable(data.n, name="alpha")
    move, within_sets = risk.uncertainty.dual(alpha, y, data.p)  # the adversary joins the dual's side
    loss_conjugate, limits = risk.loss.dual(alpha, risk.C * data.sample_weight)
    penalty_conjugate, ball = risk.penalty.dual(X.T @ cp.multiply(y, alpha) + move)
    objective = risk.loss.margin * cp.sum(alpha) - loss_conjugate - penalty_conjugate
    return cp.Problem(cp.Maximize(objective), [*within_sets, *limits, *ball, *balance(y @ alpha, risk.intercept)])


def structure(
    data: Dataset,
    C: float,
    uncertainty: str,
    loss: str,
    penalty: str | None,
    l1_ratio: float,
    intercept: bool,
    **radii: Any,
) -> Risk:
    if loss_named(loss).is_regression:
        raise InputError(f"robust_soft_margin takes the loss hinge, squared_hinge or logistic, not {loss!r}.")
    sets = uncertainty_named(uncertainty, data.X.shape, **radii)
    is_certain = not any(rho.any() for rho in sets.radii)
    return Risk(loss_named(loss), penalty_named(penalty, l1_ratio), C, intercept, None if is_certain else sets)


FORMULATION = Formulation(
    "robust_soft_margin",
    primal,
    dual,
    multipliers={"margin": "alpha", "stationary": "w", "balance": "b"},
    structure=structure,
    summary="the soft margin against the worst point within each row's error bars",
    per_row=("rho", "rho_below", "rho_above"),
)
