"""Support vector regression: errors inside a tube of half-width ε are free. (Hsieh, "LIBLINEAR")"""

from __future__ import annotations

from robustsep.atoms.losses.epsilon_insensitive import EpsilonInsensitive
from robustsep.atoms.penalties.elastic_net import L2
from robustsep.data.dataset import Dataset
from robustsep.data.tasks import Task
from robustsep.modelling.building import balance, cp, plane
from robustsep.modelling.formulation import Formulation
from robustsep.modelling.structures import Risk

from . import erm


def primal(data: Dataset, *, C: float = 1.0, epsilon: float = 0.1, intercept: bool = True) -> cp.Problem:
    """min  ½‖w‖₂² + C Σ cᵢ max(0, |rᵢ| − ε)   s.t.   rᵢ = yᵢ − (wᵀxᵢ + b)"""
    X, y, c = data.X, data.y, data.sample_weight
    w, b = plane(data, intercept)
    r = cp.Variable(data.n, name="r")
    objective = cp.sum_squares(w) / 2 + C * c @ cp.pos(cp.abs(r) - epsilon)
    return cp.Problem(cp.Minimize(objective), [(y - (X @ w + b) == r).set_label("residual")])


def dual(data: Dataset, *, C: float = 1.0, epsilon: float = 0.1, intercept: bool = True) -> cp.Problem:
    """max  Σ αᵢyᵢ − ε‖α‖₁ − ½‖Σ αᵢxᵢ‖₂²   s.t.   Σ αᵢ = 0,   |α| ≤ C c"""
    X, y, c = data.X, data.y, data.sample_weight
    alpha = cp.Variable(data.n, name="alpha")  # positive above the tube, negative below
    w = X.T @ alpha
    constraints = [*balance(cp.sum(alpha), intercept), (cp.abs(alpha) <= C * c).set_label("cap")]
    return cp.Problem(cp.Maximize(y @ alpha - epsilon * cp.norm1(alpha) - cp.sum_squares(w) / 2), constraints)


FORMULATION = Formulation(
    "svr",
    primal,
    dual,
    multipliers={"residual": "alpha", "balance": "b"},
    task=Task.REGRESSION,
    structure=lambda data, C, epsilon, intercept: Risk(EpsilonInsensitive(epsilon=epsilon), L2, C, intercept),
    summary="support vector regression",
    special_case_of=(erm.FORMULATION, {"loss": "epsilon_insensitive", "penalty": "l2"}),
    has_plane=True,
)
