"""The SVM in a kernel's feature space. The dual needs only Kᵢⱼ = φ(xᵢ)ᵀφ(xⱼ). (Hsieh, "Kernel SVM")

C = inf is the hard margin. The classifier is f(x) = Σ αᵢyᵢ k(xᵢ, x) + b.
With nu in place of C it is the ν-SVM: the closest points of the hulls whose weights are at most 2cᵢ / (ν Σ cᵢ).
"""

from __future__ import annotations

import math
from typing import Any

from robustsep.atoms.losses import HINGE
from robustsep.atoms.penalties.elastic_net import L2
from robustsep.data.dataset import Dataset
from robustsep.data.errors import number
from robustsep.modelling.building import balance, cp
from robustsep.modelling.formulation import Formulation
from robustsep.modelling.kernel_structure import FreeMargin, KernelRisk
from robustsep.modelling.kernels import KERNELS, KernelChoice, gram_of
from robustsep.modelling.structures import Margin, Risk

from . import hard_margin, nu_svm, soft_margin


def primal(
    data: Dataset,
    *,
    C: float = 1.0,
    nu: float | None = None,
    kernel: KernelChoice = "rbf",
    gamma: float | None = None,
    degree: int = 3,
    coef0: float = 0.0,
    assume_psd: bool = False,
    intercept: bool = True,
) -> cp.Problem:
    """min  ½‖w‖₂² + C Σ cᵢsᵢ   s.t.   yᵢ(wᵀφ(xᵢ) + b) ≥ 1 − sᵢ,   s ≥ 0"""
    phi = gram_of(data, kernel, gamma, degree, coef0, assume_psd).features()
    mapped = Dataset(phi, data.y, data.sample_weight)
    if nu is not None:
        return nu_svm.primal(mapped, nu=nu, intercept=intercept)
    if math.isinf(C):
        return hard_margin.primal(mapped, intercept=intercept)
    return soft_margin.primal(mapped, C=C, intercept=intercept)


def dual(data: Dataset, *, C: float, intercept: bool, nu: float | None = None, **kernel: Any) -> cp.Problem:
    """max  Σ αᵢ − ½ ΣΣ αᵢαⱼyᵢyⱼKᵢⱼ   s.t.   Σ αᵢyᵢ = 0,   0 ≤ α ≤ C c"""
    phi, y, c = gram_of(data, **kernel).features(), data.y, data.sample_weight
    if nu is not None:
        return nu_svm.dual(Dataset(phi, y, c), nu=nu, intercept=intercept)
    alpha = cp.Variable(data.n, name="alpha")
    quadratic = cp.sum_squares(phi.T @ cp.multiply(y, alpha))  # K = ΦΦᵀ, which shows CVXPY that it is convex
    constraints = [*balance(y @ alpha, intercept), (alpha >= 0).set_label("floor")]
    constraints += [] if math.isinf(C) else [(alpha <= C * c).set_label("cap")]
    return cp.Problem(cp.Maximize(cp.sum(alpha) - quadratic / 2), constraints)


def structure(data: Dataset, C: float, nu: float | None, intercept: bool, **kernel: Any) -> KernelRisk | Risk | Margin:
    if nu is not None:
        mu = nu_svm.mu_for(data, nu, intercept)
        return FreeMargin(gram_of(data, **kernel), HINGE, mu, intercept)
    C, gram = number("C", C, above=0, finite=False), gram_of(data, **kernel)
    if gram.kernel.name != "linear":
        return KernelRisk(gram, HINGE, C, intercept)
    return Margin(norm=2, power=2, intercept=intercept) if math.isinf(C) else Risk(HINGE, L2, C, intercept)


FORMULATION = Formulation(
    "kernel_svm",
    primal,
    dual,
    multipliers={"margin": "alpha", "balance": "b", "cap": "s"},
    structure=structure,
    summary="the SVM in a kernel's feature space",
    choices={"kernel": KERNELS},
    replacements={"nu": "C"},
    multi_class="ovo",
)
