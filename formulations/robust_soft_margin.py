"""The soft margin for data with error bars: each row is charged for the worst point of its uncertainty set.

This joins El Ghaoui's spheres and boxes, which need separable data, to his slacks, which do not.
"""

from __future__ import annotations

from typing import Any

from robustsep.atoms.losses import MARGIN_LOSSES
from robustsep.atoms.penalties import PENALTIES, penalty_within_bounds
from robustsep.atoms.sets import SETS, uncertainty_named
from robustsep.data.dataset import Dataset
from robustsep.modelling.building import balance, cp, plane
from robustsep.modelling.formulation import Formulation
from robustsep.modelling.structures import Risk


def primal(
    data: Dataset,
    *,
    C: float = 1.0,
    uncertainty: str = "box",
    rho: Any = None,
    loss: str = "hinge",
    penalty: str | None = "l2",
    bounds: Any = None,
    intercept: bool = True,
    **options: Any,
) -> cp.Problem:
    """min  R(w) + C Σ cᵢ loss(mᵢ)   s.t.   yᵢ(wᵀ(xᵢ + u) + b) ≥ mᵢ for every u in Uᵢ"""
    X, y, c = data.X, data.y, data.sample_weight
    ell = MARGIN_LOSSES.make(loss, options)
    R = penalty_within_bounds(penalty, bounds, options, data)
    U = uncertainty_named(uncertainty, X.shape, options | {"rho": rho})
    w, b = plane(data, intercept)
    m = cp.Variable(data.n, name="m")
    worst_margin = cp.multiply(y, X @ w + b) - U.expression(w, y)  # less ρ‖w‖₂ for spheres, ρ‖w‖₁ for boxes
    objective = R.expression(w) + C * c @ ell.expression(ell.margin - m)
    return cp.Problem(cp.Minimize(objective), [(worst_margin >= m).set_label("margin"), *R.constraints(w)])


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
    bounds: Any,
    intercept: bool,
    **options: Any,
) -> Risk:
    sets = uncertainty_named(uncertainty, data.X.shape, options)
    R = penalty_within_bounds(penalty, bounds, options, data)
    return Risk(
        MARGIN_LOSSES.make(loss, options), R, C, intercept, sets if sets.uncertain_features(data.p).any() else None
    )


FORMULATION = Formulation(
    "robust_soft_margin",
    primal,
    dual,
    multipliers={"margin": "alpha", "stationary": "w", "balance": "b"},
    structure=structure,
    summary="the soft margin against the worst point within each row's error bars",
    per_row=("rho", "rho_below", "rho_above"),
    choices={"uncertainty": SETS, "loss": MARGIN_LOSSES, "penalty": PENALTIES},
    multi_class="ovr",
    has_plane=True,
)
