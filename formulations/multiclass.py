"""One score for each class, and the highest wins. (Hsieh, "LIBLINEAR": the multi-class SVM)

With scores f, the loss ℓ is maxₖ ([k ≠ y] + fₖ) − f_y (crammer_singer) or log Σₖ exp fₖ − f_y (multinomial).
In the dual each row holds a distribution p over the classes, and earns 1 − p_y or the entropy of p.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from robustsep.atoms.losses import CLASS_LOSSES
from robustsep.atoms.penalties import MATRIX_PENALTIES
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, number, require_memory
from robustsep.data.tasks import Task
from robustsep.modelling.building import balance, cp
from robustsep.modelling.formulation import Formulation
from robustsep.modelling.structures import ClassRisk

COPIES = 12  # of the scores and of W, at the peak of a solve


def primal(
    data: Dataset,
    *,
    C: float = 1.0,
    loss: str = "crammer_singer",
    penalty: str | None = "l2",
    intercept: bool = True,
    **options: Any,
) -> cp.Problem:
    """min  R(W) + C Σ cᵢ ℓ(fᵢ, yᵢ)   s.t.   fᵢ = W xᵢ + b,   Σ bₖ = 0"""
    risk = structure(data, C, loss, penalty, intercept, **options)
    X, c, K = data.X, data.sample_weight, risk.classes
    own = np.eye(K)[data.y]
    W = cp.Variable((K, data.p), name="w")
    b = cp.Variable(K, name="b") if intercept else np.zeros(K)
    f = cp.Variable((data.n, K), name="f")
    losses = risk.loss.highest(f, own) - cp.sum(cp.multiply(own, f), axis=1)
    constraints = [(f == X @ W.T + cp.outer(np.ones(data.n), b)).set_label("scores")]
    if intercept:  # adding a number to every score changes nothing
        constraints.append((cp.sum(b) == 0).set_label("centre"))
    return cp.Problem(cp.Minimize(risk.penalty.expression(W) + C * c @ losses), constraints)


def dual(data: Dataset, **params: Any) -> cp.Problem:
    """max  C Σ cᵢ reward(pᵢ) − R*(Σ αᵢxᵢᵀ)   s.t.   αᵢ = Ccᵢ(e_yᵢ − pᵢ),   pᵢ in the simplex,   Σ αᵢ = 0"""
    risk = structure(data, **FORMULATION.defaults | params)
    own, cost = np.eye(risk.classes)[data.y], risk.C * data.sample_weight
    alpha = cp.Variable(own.shape, name="alpha")
    p = cp.Variable(own.shape, name="p", nonneg=True)
    conjugate, ball = risk.penalty.dual(alpha.T @ data.X)  # from minimising over W
    constraints = [
        *ball,
        *balance(cp.sum(alpha, axis=0), risk.intercept),  # ... over b
        (alpha == cp.multiply(cost[:, None], own - p)).set_label("slope"),  # ... and over f
        (cp.sum(p, axis=1) == 1).set_label("simplex"),
    ]
    return cp.Problem(cp.Maximize(cost @ risk.loss.reward(p, own) - conjugate), constraints)


def structure(data: Dataset, C: float, loss: str, penalty: str | None, intercept: bool, **options: Any) -> ClassRisk:
    R = MATRIX_PENALTIES.make(penalty, options, data)
    ell = CLASS_LOSSES.make(loss, options)
    if R.is_zero and not ell.is_smooth:
        raise InputError(f'{loss} needs a penalty. For next to none, use penalty="l2" with a large C.')
    K = int(data.y.max()) + 1
    width = min(data.p, 2 * data.X.nnz) if data.is_sparse else data.p  # beyond that, empty columns are left out
    size = 8 * COPIES * K * (data.n + width + K)
    require_memory(size, f"A problem with {K:,} classes", "If y is a quantity, use svr or erm.")
    return ClassRisk(ell, R, number("C", C, above=0), intercept, K)


FORMULATION = Formulation(
    "multiclass",
    primal,
    dual,
    multipliers={"scores": "alpha"},
    task=Task.MANY_CLASSES,
    structure=structure,
    summary="Crammer-Singer's SVM or multinomial logistic regression, for two or more classes",
    choices={"loss": CLASS_LOSSES, "penalty": MATRIX_PENALTIES},
    has_plane=True,
)
