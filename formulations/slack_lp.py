"""The least total violation, as a linear programme. (El Ghaoui, "Non-separable data")"""

from __future__ import annotations

from robustsep.atoms.losses import HINGE
from robustsep.atoms.penalties.elastic_net import NO_PENALTY
from robustsep.data.dataset import Dataset
from robustsep.modelling.building import balance, cp, plane
from robustsep.modelling.formulation import Formulation
from robustsep.modelling.structures import Risk

from . import erm


def primal(data: Dataset, *, intercept: bool = True) -> cp.Problem:
    """min  Σ cᵢsᵢ   s.t.   yᵢ(wᵀxᵢ + b) ≥ 1 − sᵢ,   s ≥ 0"""
    X, y, c = data.X, data.y, data.sample_weight
    w, b = plane(data, intercept)
    s = cp.Variable(data.n, name="s")
    constraints = [
        (cp.multiply(y, X @ w + b) >= 1 - s).set_label("margin"),
        (s >= 0).set_label("slack"),
    ]
    return cp.Problem(cp.Minimize(c @ s), constraints)


def dual(data: Dataset, *, intercept: bool = True) -> cp.Problem:
    """max  Σ αᵢ   s.t.   Σ αᵢyᵢxᵢ = 0,   Σ αᵢyᵢ = 0,   0 ≤ α ≤ c"""
    X, y, c = data.X, data.y, data.sample_weight
    alpha = cp.Variable(data.n, name="alpha")
    constraints = [
        (X.T @ cp.multiply(y, alpha) == 0).set_label("stationary"),  # the Lagrangian is linear in w
        *balance(y @ alpha, intercept),  # ... and in b
        (alpha >= 0).set_label("floor"),
        (alpha <= c).set_label("cap"),  # ... and in s
    ]
    return cp.Problem(cp.Maximize(cp.sum(alpha)), constraints)


FORMULATION = Formulation(
    "slack_lp",
    primal,
    dual,
    multipliers={"margin": "alpha", "stationary": "w", "balance": "b", "cap": "s"},
    structure=lambda data, intercept: Risk(HINGE, NO_PENALTY, 1.0, intercept),
    summary="the least total slack: the hinge loss with no penalty",
    special_case_of=(erm.FORMULATION, {"loss": "hinge", "penalty": None}),
    has_plane=True,
)
