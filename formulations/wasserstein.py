"""The worst mean loss over all distributions within a Wasserstein distance ρ of the data.

Moving a row costs the distance that it moves, and flipping its label costs κ. (Shafieezadeh-Abadeh, Kuhn and
Mohajerin Esfahani, "Regularization via Mass Transportation")
"""

from __future__ import annotations

import math

from robustsep.atoms.losses import MARGIN_LOSSES
from robustsep.data.dataset import Dataset
from robustsep.data.errors import number, unknown
from robustsep.modelling.building import cp, plane
from robustsep.modelling.formulation import Formulation

LOSSES = ("hinge", "logistic")  # those whose slope is at most 1


def primal(
    data: Dataset, *, rho: float = 0.1, kappa: float = math.inf, loss: str = "hinge", intercept: bool = True
) -> cp.Problem:
    """min  ρt + Σ cᵢsᵢ / Σ cᵢ   s.t.   ℓ(mᵢ) ≤ sᵢ,   ℓ(−mᵢ) − κt ≤ sᵢ,   ‖w‖₂ ≤ t,   mᵢ = yᵢ(wᵀxᵢ + b)"""
    if loss not in LOSSES:
        raise unknown("wasserstein loss", loss, LOSSES)
    rho, kappa = number("rho", rho, least=0), number("kappa", kappa, above=0, finite=False)
    X, y, c = data.X, data.y, data.sample_weight
    ell = MARGIN_LOSSES.make(loss, {})
    w, b = plane(data, intercept)
    s = cp.Variable(data.n, name="s")
    t = cp.Variable(name="t")  # the price of moving the data
    m = cp.multiply(y, X @ w + b)
    constraints = [(ell.expression(ell.margin - m) <= s).set_label("kept"), (cp.norm2(w) <= t).set_label("slope")]
    if kappa < math.inf:
        constraints.append((ell.expression(ell.margin + m) - kappa * t <= s).set_label("flipped"))
    return cp.Problem(cp.Minimize(rho * t + c @ s / c.sum()), constraints)


FORMULATION = Formulation(
    "wasserstein",
    primal,
    summary="the worst mean loss over distributions near the data",
    has_plane=True,
)
