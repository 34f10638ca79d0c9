"""The soft-margin SVM: C trades the band's width against violations of it. (El Ghaoui, "Regularization")"""

from __future__ import annotations

from robustsep.atoms.losses import HINGE
from robustsep.atoms.penalties.elastic_net import L2
from robustsep.data.dataset import Dataset
from robustsep.modelling.building import balance, cp, plane
from robustsep.modelling.formulation import Formulation
from robustsep.modelling.structures import Risk

from . import erm


def primal(data: Dataset, *, C: float = 1.0, intercept: bool = True) -> cp.Problem:
    """min  ½‖w‖₂² + C Σ cᵢsᵢ   s.t.   yᵢ(wᵀxᵢ + b) ≥ 1 − sᵢ,   s ≥ 0"""
    X, y, c = data.X, data.y, data.sample_weight
    w, b = plane(data, intercept)
    s = cp.Variable(data.n, name="s")
    constraints = [
        (cp.multiply(y, X @ w + b) >= 1 - s).set_label("margin"),
        (s >= 0).set_label("slack"),
    ]
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * c @ s), constraints)


def dual(data: Dataset, *, C: float = 1.0, intercept: bool = True) -> cp.Problem:
    """max  Σ αᵢ − ½‖Σ αᵢyᵢxᵢ‖₂²   s.t.   Σ αᵢyᵢ = 0,   0 ≤ α ≤ C c"""
    X, y, c = data.X, data.y, data.sample_weight
    alpha = cp.Variable(data.n, name="alpha")
    w = X.T @ cp.multiply(y, alpha)  # the Lagrangian is stationary in w
    constraints = [
        *balance(y @ alpha, intercept),  # ... and in b
        (alpha >= 0).set_label("floor"),
        (alpha <= C * c).set_label("cap"),  # ... and in s
    ]
    return cp.Problem(cp.Maximize(cp.sum(alpha) - cp.sum_squares(w) / 2), constraints)


FORMULATION = Formulation(
    "soft_margin",
    primal,
    dual,
    multipliers={"margin": "alpha", "balance": "b", "cap": "s"},
    structure=lambda data, C, intercept: Risk(HINGE, L2, C, intercept),
    summary="the SVM: hinge loss with an L2 penalty",
    special_case_of=(erm.FORMULATION, {"loss": "hinge", "penalty": "l2"}),
    multi_class="ovr",
    has_plane=True,
)
