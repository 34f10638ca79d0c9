"""Regularised empirical risk minimisation: any loss with any penalty. (Hsieh, "General Empirical Risk Minimization")

The residual is r = t − s f. In classification s = y and t is the margin asked for; in regression s = 1 and t = y.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from robustsep.atoms.losses import LOSSES
from robustsep.atoms.penalties import PENALTIES, penalty_within_bounds
from robustsep.data.dataset import Dataset
from robustsep.data.tasks import Task
from robustsep.modelling.building import balance, cp, plane
from robustsep.modelling.formulation import Formulation
from robustsep.modelling.structures import Risk


def primal(
    data: Dataset,
    *,
    C: float = 1.0,
    loss: str = "hinge",
    penalty: str | None = "l2",
    bounds: Any = None,
    intercept: bool = True,
    **options: Any,
) -> cp.Problem:
    """min  R(w) + C Σ cᵢ ℓ(rᵢ)   s.t.   rᵢ = tᵢ − sᵢ(wᵀxᵢ + b)"""
    X, c = data.X, data.sample_weight
    ell = LOSSES.make(loss, options)
    R = penalty_within_bounds(penalty, bounds, options, data)
    s, t = ell.sign_and_target(data.y)
    w, b = plane(data, intercept)
    r = cp.Variable(data.n, name="r")
    residual = (t - cp.multiply(s, X @ w + b) == r).set_label("residual")
    return cp.Problem(cp.Minimize(R.expression(w) + C * c @ ell.expression(r)), [residual, *R.constraints(w)])


def dual(data: Dataset, **params: Any) -> cp.Problem:
    """max  Σ αᵢtᵢ − Σ Ccᵢ ℓ*(αᵢ / Ccᵢ) − R*(Σ αᵢsᵢxᵢ)   s.t.   Σ αᵢsᵢ = 0"""
    risk = structure(data, **FORMULATION.defaults | params)
    s, t = risk.loss.sign_and_target(data.y)
    alpha = cp.Variable(data.n, name="alpha")
    loss_conjugate, limits = risk.loss.dual(alpha, risk.C * data.sample_weight)  # from minimising over r
    penalty_conjugate, ball = risk.penalty.dual(data.X.T @ cp.multiply(s, alpha))  # ... and over w
    constraints = [*limits, *ball, *balance(s @ alpha, risk.intercept)]
    return cp.Problem(cp.Maximize(t @ alpha - loss_conjugate - penalty_conjugate), constraints)


def structure(
    data: Dataset, C: float, loss: str, penalty: str | None, bounds: Any, intercept: bool, **options: Any
) -> Risk:
    return Risk(LOSSES.make(loss, options), penalty_within_bounds(penalty, bounds, options, data), C, intercept)


def task(params: Mapping[str, Any]) -> Task:
    return Task.REGRESSION if LOSSES.make(params["loss"], {}).is_regression else Task.TWO_CLASSES


FORMULATION = Formulation(
    "erm",
    primal,
    dual,
    multipliers={"residual": "alpha", "stationary": "w", "balance": "b"},
    task=task,
    structure=structure,
    summary="any loss with any penalty, for classification or regression",
    choices={"loss": LOSSES, "penalty": PENALTIES},
    multi_class="ovr",
    has_plane=True,
)
