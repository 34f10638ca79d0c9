"""The closest pair of points in two reduced hulls (the ν-SVM): the geometry behind the soft margin.

Capping each hull weight at μcᵢ shrinks a hull towards its class's mean, so that no outlier can reach far alone.
"""

from __future__ import annotations

import math

from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, number
from robustsep.modelling.building import cp
from robustsep.modelling.formulation import Formulation
from robustsep.modelling.structures import DUAL_NORM, Hull, caps_at_most, members

from .convex_hull import hull_norm


def primal(data: Dataset, *, mu: float | None = None, norm: float = 2, intercept: bool = True) -> cp.Problem:
    """min  ‖x₊ − x₋‖   s.t.   x₊ − x₋ = Σ αᵢyᵢxᵢ,   Σ αᵢ = 1 in each class,   0 ≤ α ≤ μc"""
    X, y, c = data.X, data.y, data.sample_weight
    alpha = cp.Variable(data.n, name="alpha")
    d = cp.Variable(data.p, name="d")
    constraints = [
        (X.T @ cp.multiply(y, alpha) == d).set_label("difference"),
        (members(y, intercept) @ alpha == 1).set_label("convex"),
        (alpha >= 0).set_label("floor"),
        (alpha <= weight_cap(data, mu) * c).set_label("cap"),
    ]
    return cp.Problem(cp.Minimize(cp.norm(d, hull_norm(norm))), constraints)


def dual(data: Dataset, *, mu: float | None = None, norm: float = 2, intercept: bool = True) -> cp.Problem:
    """max  t₊ + t₋ − μ Σ cᵢsᵢ   s.t.   yᵢwᵀxᵢ ≥ t of its class − sᵢ,   s ≥ 0,   ‖w‖* ≤ 1"""
    X, y, c = data.X, data.y, data.sample_weight
    w = cp.Variable(data.p, name="w")
    t = cp.Variable(2, name="t")
    s = cp.Variable(data.n, name="s")
    constraints = [
        (cp.multiply(y, X @ w) >= members(y, intercept).T @ t - s).set_label("margin"),
        (s >= 0).set_label("slack"),
        (cp.norm(w, DUAL_NORM[hull_norm(norm)]) <= 1).set_label("ball"),
    ]
    return cp.Problem(cp.Maximize(cp.sum(t) - weight_cap(data, mu) * c @ s), constraints)


def weight_cap(data: Dataset, mu: float | None) -> float:
    """μ, validated. The default is twice the least that leaves the lighter class a hull."""
    least = 1 / (members(data.y, True) @ data.sample_weight).min()
    mu = 2 * least if mu is None else number("mu", mu, above=0)
    if mu < least * (1 - 1e-12):
        raise InputError(f"mu must be at least 1 / (the lighter class's total weight) = {least:.17g}, not {mu:g}.")
    if mu < least * (1 + 1e-9):  # the float 1/3 is below a third, and would leave three rows no hull
        for c in (data.sample_weight[data.y > 0], data.sample_weight[data.y < 0]):
            while math.fsum([-1, *caps_at_most(mu, c).tolist()]) < 0:
                mu = max(math.nextafter(mu, math.inf), 1 / math.fsum(c.tolist()))
    return mu


def structure(data: Dataset, mu: float | None, norm: float, intercept: bool) -> Hull:
    if not intercept:
        raise InputError("reduced_hull needs an intercept: it compares the hulls of two classes.")
    return Hull(hull_norm(norm), weight_cap(data, mu), intercept)


FORMULATION = Formulation(
    "reduced_hull",
    primal,
    dual,
    multipliers={"difference": "w", "margin": "alpha", "cap": "s"},
    structure=structure,
    summary="the distance between hulls whose weights are capped at mu (the ν-SVM)",
)
