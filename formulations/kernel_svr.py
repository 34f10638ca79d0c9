"""Support vector regression in a kernel's feature space: f(x) = Σ αᵢ k(xᵢ, x) + b. (Hsieh, "Kernel SVM")"""

from __future__ import annotations

from typing import Any

from robustsep.atoms.losses.epsilon_insensitive import EpsilonInsensitive
from robustsep.atoms.penalties.elastic_net import L2
from robustsep.data.dataset import Dataset
from robustsep.data.errors import number
from robustsep.data.tasks import Task
from robustsep.modelling.building import cp
from robustsep.modelling.formulation import Formulation
from robustsep.modelling.kernel_structure import KernelRisk
from robustsep.modelling.kernels import KERNELS, KernelChoice, gram_of
from robustsep.modelling.structures import Risk

from . import svr


def primal(
    data: Dataset,
    *,
    C: float = 1.0,
    epsilon: float = 0.1,
    kernel: KernelChoice = "rbf",
    gamma: float | None = None,
    degree: int = 3,
    coef0: float = 0.0,
    assume_psd: bool = False,
    intercept: bool = True,
) -> cp.Problem:
    """min  ½‖w‖₂² + C Σ cᵢ max(0, |rᵢ| − ε)   s.t.   rᵢ = yᵢ − (wᵀφ(xᵢ) + b)"""
    phi = gram_of(data, kernel, gamma, degree, coef0, assume_psd).features()
    return svr.primal(Dataset(phi, data.y, data.sample_weight), C=C, epsilon=epsilon, intercept=intercept)


def dual(data: Dataset, *, C: float, epsilon: float, intercept: bool, **kernel: Any) -> cp.Problem:
    """max  Σ αᵢyᵢ − ε‖α‖₁ − ½ ΣΣ αᵢαⱼKᵢⱼ   s.t.   Σ αᵢ = 0,   |α| ≤ C c"""
    phi = gram_of(data, **kernel).features()  # K = ΦΦᵀ
    return svr.dual(Dataset(phi, data.y, data.sample_weight), C=C, epsilon=epsilon, intercept=intercept)


def structure(data: Dataset, C: float, epsilon: float, intercept: bool, **kernel: Any) -> KernelRisk | Risk:
    C, loss = number("C", C, above=0), EpsilonInsensitive(epsilon=epsilon)
    gram = gram_of(data, **kernel)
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
)
