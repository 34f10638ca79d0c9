"""Support vector regression in a kernel's feature space: f(x) = Σ αᵢ k(xᵢ, x) + b. (Hsieh, "Kernel SVM")

C = inf keeps every row inside the tube. With nu in place of epsilon, the tube's width is a variable too.
"""

from __future__ import annotations

import math
from typing import Any

from robustsep.atoms.losses.epsilon_insensitive import EpsilonInsensitive
from robustsep.atoms.penalties.elastic_net import L2
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, number
from robustsep.data.tasks import Task
from robustsep.modelling.building import cp
from robustsep.modelling.formulation import Formulation
from robustsep.modelling.kernel_structure import FreeTube, HardTube, KernelRisk
from robustsep.modelling.kernels import KERNELS, KernelChoice, gram_of
from robustsep.modelling.structures import Risk

from . import hard_tube, nu_svr, svr


def primal(
    data: Dataset,
    *,
    C: float = 1.0,
    epsilon: float = 0.1,
    nu: float | None = None,
    kernel: KernelChoice = "rbf",
    gamma: float | None = None,
    degree: int = 3,
    coef0: float = 0.0,
    assume_psd: bool = False,
    intercept: bool = True,
) -> cp.Problem:
    """min  ½‖w‖₂² + C Σ cᵢ max(0, |rᵢ| − ε)   s.t.   rᵢ = yᵢ − (wᵀφ(xᵢ) + b)"""
    phi = gram_of(data, kernel, gamma, degree, coef0, assume_psd).features()
    mapped = Dataset(phi, data.y, data.sample_weight)
    if nu is not None:
        return nu_svr.primal(mapped, C=C, nu=nu, intercept=intercept)
    if math.isinf(C):
        return hard_tube.primal(mapped, epsilon=epsilon, intercept=intercept)
    return svr.primal(mapped, C=C, epsilon=epsilon, intercept=intercept)


def dual(
    data: Dataset, *, C: float, epsilon: float, intercept: bool, nu: float | None = None, **kernel: Any
) -> cp.Problem:
    """max  Σ αᵢyᵢ − ε‖α‖₁ − ½ ΣΣ αᵢαⱼKᵢⱼ   s.t.   Σ αᵢ = 0,   |α| ≤ C c"""
    phi = gram_of(data, **kernel).features()  # K = ΦΦᵀ
    mapped = Dataset(phi, data.y, data.sample_weight)
    if nu is not None:
        return nu_svr.dual(mapped, C=C, nu=nu, intercept=intercept)
    if math.isinf(C):
        return hard_tube.dual(mapped, epsilon=epsilon, intercept=intercept)
    return svr.dual(mapped, C=C, epsilon=epsilon, intercept=intercept)


def structure(
    data: Dataset, C: float, epsilon: float, nu: float | None, intercept: bool, **kernel: Any
) -> KernelRisk | Risk:
    C = number("C", C, above=0, finite=nu is not None)
    if nu is not None:
        if number("nu", nu, least=1e-100) > 1:
            raise InputError(f"nu = {nu:g} is infeasible. It is a share of the rows, so the largest feasible nu is 1.")
        return FreeTube(gram_of(data, **kernel), EpsilonInsensitive(epsilon=0), C, intercept, nu=float(nu))
    loss = EpsilonInsensitive(epsilon=epsilon)
    if math.isinf(C) and not loss.epsilon:
        raise InputError("C=inf needs an epsilon above 0, since no model in floats passes exactly through every row.")
    gram = gram_of(data, **kernel)
    if math.isinf(C):
        return HardTube(gram, loss, C, intercept)
    return Risk(loss, L2, C, intercept) if gram.kernel.name == "linear" else KernelRisk(gram, loss, C, intercept)


FORMULATION = Formulation(
    "kernel_svr",
    primal,
    dual,
    multipliers={"residual": "alpha", "balance": "b"},
    task=Task.REGRESSION,
    structure=structure,
    summary="support vector regression in a kernel's feature space",
    choices={"kernel": KERNELS},
    replacements={"nu": "epsilon"},
)
