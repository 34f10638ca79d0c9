"""The one-class SVM: the plane in feature space that keeps most rows far from 0. (Schölkopf et al.)

The score is f(x) = Σ αᵢ k(xᵢ, x) + b with b = −r. At most a share ν of the rows score below 0.
"""

from __future__ import annotations

import math
from typing import Any

from robustsep.atoms.losses import HINGE
from robustsep.data.dataset import Dataset
from robustsep.data.errors import number
from robustsep.data.tasks import Task
from robustsep.modelling.building import cp
from robustsep.modelling.formulation import Formulation
from robustsep.modelling.kernel_structure import KernelRisk
from robustsep.modelling.kernels import KERNELS, KernelChoice, gram_of


def primal(
    data: Dataset,
    *,
    nu: float = 0.5,
    kernel: KernelChoice = "rbf",
    gamma: float | None = None,
    degree: int = 3,
    coef0: float = 0.0,
    assume_psd: bool = False,
) -> cp.Problem:
    """min  ½‖w‖₂² − r + Σ cᵢsᵢ / (ν Σ cᵢ)   s.t.   wᵀφ(xᵢ) ≥ r − sᵢ,   s ≥ 0"""
    phi, c = gram_of(data, kernel, gamma, degree, coef0, assume_psd).features(), data.sample_weight
    w = cp.Variable(phi.shape[1], name="w")
    r = cp.Variable(name="r")
    s = cp.Variable(data.n, name="s")
    constraints = [(phi @ w >= r - s).set_label("margin"), (s >= 0).set_label("slack")]
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 - r + c @ s / (nu * c.sum())), constraints)


def dual(data: Dataset, *, nu: float, **kernel: Any) -> cp.Problem:
    """max  −½ ΣΣ αᵢαⱼKᵢⱼ   s.t.   Σ αᵢ = 1,   0 ≤ α ≤ c / (ν Σ cᵢ)"""
    phi, c = gram_of(data, **kernel).features(), data.sample_weight
    alpha = cp.Variable(data.n, name="alpha")
    w = phi.T @ alpha  # the Lagrangian is stationary in w
    constraints = [
        (1 - cp.sum(alpha) == 0).set_label("convex"),  # ... and in r
        (alpha >= 0).set_label("floor"),
        (alpha <= c / (nu * c.sum())).set_label("cap"),  # ... and in s
    ]
    return cp.Problem(cp.Maximize(-cp.sum_squares(w) / 2), constraints)


def structure(data: Dataset, nu: float, **kernel: Any) -> KernelRisk:
    C = 1 / (number("nu", nu, least=1e-100, most=1) * math.fsum(data.sample_weight))
    return KernelRisk(gram_of(data, **kernel), HINGE, C, intercept=True, mass=1)


FORMULATION = Formulation(
    "one_class",
    primal,
    dual,
    multipliers={"margin": "alpha", "convex": "r", "cap": "s"},
    task=Task.UNLABELLED,
    structure=structure,
    summary="the region that holds most of the rows, for finding outliers",
    choices={"kernel": KERNELS},
)
