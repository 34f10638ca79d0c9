"""The closest pair of points in the two classes' convex hulls. (El Ghaoui, "Dual problem")

Without an intercept there is one hull, that of the yᵢxᵢ, and its distance from the origin.
"""

from __future__ import annotations

import math
from typing import Any

from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.modelling.building import cp
from robustsep.modelling.formulation import Formulation
from robustsep.modelling.structures import DUAL_NORM, Hull, members


def primal(data: Dataset, *, norm: float = 2, intercept: bool = True) -> cp.Problem:
    """min  ‖x₊ − x₋‖   s.t.   x₊ − x₋ = Σ αᵢyᵢxᵢ,   Σ αᵢ = 1 in each class,   α ≥ 0"""
    X, y = data.X, data.y
    alpha = cp.Variable(data.n, name="alpha")
    d = cp.Variable(data.p, name="d")
    constraints = [
        (X.T @ cp.multiply(y, alpha) == d).set_label("difference"),
        (members(y, intercept) @ alpha == 1).set_label("convex"),
        (alpha >= 0).set_label("floor"),
    ]
    return cp.Problem(cp.Minimize(cp.norm(d, hull_norm(norm))), constraints)


def dual(data: Dataset, *, norm: float = 2, intercept: bool = True) -> cp.Problem:
    """max  t₊ + t₋   s.t.   yᵢwᵀxᵢ ≥ t of its class,   ‖w‖* ≤ 1"""
    X, y, hulls = data.X, data.y, members(data.y, intercept)
    w = cp.Variable(data.p, name="w")
    t = cp.Variable(len(hulls), name="t")
    constraints = [  # the widest slab between the hulls, measured along w
        (cp.multiply(y, X @ w) >= hulls.T @ t).set_label("margin"),
        (cp.norm(w, DUAL_NORM[hull_norm(norm)]) <= 1).set_label("ball"),
    ]
    return cp.Problem(cp.Maximize(cp.sum(t)), constraints)


def hull_norm(norm: Any) -> float:
    if norm not in (2, math.inf, "2", "inf"):
        raise InputError(f"norm must be 2 or inf, not {norm!r}.")
    return 2 if norm in (2, "2") else math.inf


FORMULATION = Formulation(
    "convex_hull",
    primal,
    dual,
    multipliers={"difference": "w", "margin": "alpha"},
    structure=lambda data, norm, intercept: Hull(hull_norm(norm), math.inf, intercept),
    summary="the distance between the classes' convex hulls",
)
