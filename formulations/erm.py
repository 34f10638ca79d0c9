"""Regularised empirical risk minimisation: any loss with any penalty. (Hsieh, "General Empirical Risk Minimization")

The residual is r = t − s f. In classification s = y and t is the margin asked for; in regression s = 1 and t = y.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from robustsep.data.dataset import Dataset
from robustsep.data.tasks import Task
from robustsep.modelling.building import balance, cp, plane
from robustsep.modelling.formulation import Formulation
from robustsep.modelling.losses import loss_named
from robustsep.modelling.penalties import penalty_named
from robustsep.modelling.structures import Risk


def primal(
    data: Dataset,
    *,
    C: float = 1.0,
    loss: str = "hinge",
    penalty: str | None = "l2",
    l1_ratio: float = 0.5,
    epsilon: float = 0.1,
    intercept: bool = True,
) -> cp.Problem:
    """min  R(w) + C Σ cᵢ ℓ(rᵢ)   s.t.   rᵢ = tᵢ − sᵢ(wᵀxᵢ + b)"""
    X, c, ell, R = data.X, data.sample_weight, loss_named(loss, epsilon), penalty_named(penalty, l1_ratio)
    s, t = ell.sign_and_target(data.y)
    w, b = plane(data, intercept)
    r = cp.Variable(data.n, name="r")
    residual = (t - cp.multiply(s, X @ w + b) == r).set_label("residual")
    return cp.Problem(cp.Minimize(R.expression(w) + C * c @ ell.expression(r)), [residual])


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
    data: Dataset, C: float, loss: str, penalty: str | None, l1_ratio: float, epsilon: float, intercept: bool
) -> Risk:
    return Risk(loss_named(loss, epsilon), penalty_named(penalty, l1_ratio), C, intercept)


def task(params: Mapping[str, Any]) -> Task:
    return Task.REGRESSION if loss_named(params["loss"]).is_regression else Task.TWO_CLASSES


FORMULATION = Formulation(
    "erm",
    primal,
    dual,
    multipliers={"residual": "alpha", "stationary": "w", "balance": "b"},
    task=task,
    structure=structure,
    summary="any loss with any penalty, for classification or regression",
)
