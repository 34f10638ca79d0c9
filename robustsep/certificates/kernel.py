"""Bounds for  min ½‖w‖² + mass · b + Σ costᵢ loss(rᵢ)  in a kernel's feature space.

Any coefficients β give w = Σ βᵢφ(xᵢ), with ‖w‖² = βᵀKβ, and so an upper bound. Any feasible α gives the lower bound
    Σ αᵢtᵢ − ε‖α‖₁ − ½ aᵀKa,    aᵢ = αᵢsᵢ.
As a is nearly β, the one product Kβ serves both.
"""

import math
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from formulations.arrays import Array
from formulations.dataset import Dataset
from formulations.kernel_structure import KernelRisk
from formulations.kernels import Gram
from robustsep.certificates.hull import summing_to_one
from robustsep.certificates.point import (
    BALANCE,
    COMPLEMENTARITY,
    PRIMAL_FEASIBILITY,
    Condition,
    Evidence,
    Point,
    floats,
)
from robustsep.certificates.repairs import balanced, clipped, dual_feasibility, signed
from robustsep.certificates.risk import loss_at_most
from robustsep.certificates.rounding import DRIFT, SLACK, TINY, UNIT, Floats, down, total, up
from robustsep.passes.kernel_sums import training_sums, training_tiles

MOST_BALLS = 2_000_000  # kernel values; beyond, they are computed in many digits only on request
ASSUMED = "The kernel is assumed to be positive semidefinite."


class Expansion(NamedTuple):
    """β, with f = Kβ and ‖w‖² = βᵀKβ, each to within its error."""

    beta: Array
    f: Array
    error: Array
    square: float
    square_error: float


class Sums:
    """Kβ in floats for one Gram matrix. The latest is kept, since one point is looked at several times."""

    def __init__(self, gram: Gram) -> None:
        self.tiles = training_tiles(gram)
        self.latest: tuple[Array, Array, Array] | None = None

    def __call__(self, beta: Array) -> tuple[Array, Array]:
        if self.latest is None or not np.array_equal(self.latest[0], beta):
            self.latest = (beta.copy(), *training_sums(self.tiles, beta))
        return self.latest[1].copy(), self.latest[2].copy()


_sums: WeakKeyDictionary[KernelRisk, Sums] = WeakKeyDictionary()


def sums_of(shape: KernelRisk) -> Sums:
    if shape not in _sums:
        _sums[shape] = Sums(shape.gram)
    return _sums[shape]


def evaluate(shape: KernelRisk, data: Dataset, point: Point, arithmetic: Floats, tol: float) -> Evidence:
    gram, (sign, target), (lo, hi) = shape.gram, shape.sign_and_target(data), shape.limits(data)
    evidence = Evidence(-math.inf if shape.mass else 0.0, assumptions=(ASSUMED,) * gram.is_assumed)
    evidence.backward_error = gram.shift or None
    if (
        data.n * max(np.count_nonzero(part) for part in (point.w, point.alpha, 0) if part is not None)
        > MOST_BALLS
    ):
        arithmetic = type(arithmetic)(arithmetic.rows)  # never suggest that many digits would help
    model = None if point.w is None else _expand(shape, arithmetic.number(point.w), arithmetic)
    if model is not None:
        r = _bound_above(shape, data, model, point.b, arithmetic, evidence)
    if point.alpha is None:
        return evidence

    alpha = _repaired(shape, point.alpha, sign, lo, hi, arithmetic, evidence)
    a = evidence.alpha = floats(alpha)
    if a.any() and (shape.is_hard and evidence.upper == math.inf or shape.mass and evidence.upper >= 0):
        from robustsep.certificates.kernel_exact import vanishing

        if (weights := vanishing(shape, data, a)) is not None:  # Σ αᵢsᵢφ(xᵢ) is exactly 0
            evidence.lower, evidence.alpha = 0.0 if shape.mass else math.inf, weights
            if shape.is_hard:
                evidence.conditions = []
            return evidence
    gain, gain_error = arithmetic.inner(alpha, target)
    cost = (
        shape.loss.eps * total(abs(a)) * (1 + DRIFT)
        + _square_at_most(shape, signed(alpha, sign), model, arithmetic, tol) / 2
    )
    evidence.lower = max(evidence.lower, down(down(gain - gain_error) - up(cost)) - TINY)
    if model is not None:
        losses = abs(a * r) if shape.is_hard else hi * shape.loss.value(r) + shape.loss.conjugate(a) - a * r
        evidence.conditions.append(Condition.worst(COMPLEMENTARITY, losses, abs(evidence.objective)))
    return evidence


def _expand(shape: KernelRisk, beta: Array, arithmetic: Floats) -> Expansion:
    if arithmetic.is_exact:
        from robustsep.certificates.kernel_exact import exact_sums

        f, error = exact_sums(shape.gram, beta)
    else:
        f, error = sums_of(shape)(beta)
    size = abs(floats(beta))
    error = arithmetic.caution * error + shape.gram.noise * size
    square = float(floats(arithmetic.total(beta * f)))
    rounding = abs(square) if arithmetic.is_exact else arithmetic.caution * total(size * abs(f))
    underflow = TINY * bool(size.any())
    return Expansion(beta, f, error, square, up(total(size * error) + SLACK * rounding) + underflow)


def _bound_above(
    shape: KernelRisk, data: Dataset, model: Expansion, b: Any, arithmetic: Floats, evidence: Evidence
) -> Array:
    """Set the objective and the upper bound, and return the residuals."""
    sign, target = shape.sign_and_target(data)
    r = floats(arithmetic.number(target) - signed(model.f + arithmetic.number(b), sign))
    rounded = abs(r) if arithmetic.is_exact else arithmetic.caution * (abs(r) + abs(model.f + b))
    error, square = model.error + 4 * UNIT * rounded, up(model.square + model.square_error)
    if shape.is_hard:
        evidence.conditions.append(Condition.worst(PRIMAL_FEASIBILITY, r + error))
        if (least := down(1 - up((r + error).max()))) > 0:
            evidence.objective = model.square / 2 / min(1, 1 - r.max()) ** 2
            evidence.upper = up(square / 2 / min(1, least) ** 2)
        return r
    cost, level = shape.limits(data)[1], shape.mass * float(floats(b))
    evidence.objective = model.square / 2 + total(cost * shape.loss.value(r)) + level
    evidence.upper = up(up(square / 2 + loss_at_most(shape.loss, r, error, cost)) + up(level))
    return r


def _repaired(
    shape: KernelRisk, given: Any, sign: Array, lo: Array, hi: Array, arithmetic: Floats, evidence: Evidence
) -> Array:
    has_balance = shape.intercept and not shape.mass
    evidence.conditions += dual_feasibility(given, lo, hi, sign if has_balance else None)
    alpha = clipped(arithmetic, given, lo, hi)
    if shape.mass:
        evidence.conditions.append(Condition(BALANCE, abs(total(floats(given)) - 1)))
        return summing_to_one(arithmetic, alpha, hi)
    return balanced(arithmetic, alpha, sign) if has_balance else alpha


def _square_at_most(
    shape: KernelRisk, a: Array, model: Expansion | None, arithmetic: Floats, tol: float
) -> float:
    """aᵀKa, for the exactly feasible point next to a.

    With a = β + d it is βᵀKβ + 2dᵀKβ + dᵀKd, and the last term is at most (Σ |dᵢ| ‖φ(xᵢ)‖)².
    """
    lengths = np.sqrt(abs(shape.gram.diagonal) + shape.gram.noise) * 1.001

    def through(known: Expansion) -> float:
        d, f = floats(a - known.beta), floats(known.f)
        doubt = (0 if arithmetic.is_exact else arithmetic.caution * DRIFT) * abs(floats(a)) + SLACK * abs(d)
        cross = total(d * f) + up(total(doubt * abs(f) + (abs(d) + doubt) * known.error))
        return up(
            up(known.square + known.square_error) + 2 * up(cross) + up(total((abs(d) + doubt) * lengths) ** 2)
        )

    if model is not None and total(abs(floats(a - model.beta)) * lengths) ** 2 <= tol / 100 * model.square:
        square = through(model)
    else:
        square = through(_expand(shape, a, arithmetic))
    # The caps of one class were rounded, so a little of its mass may have to move to any other row.
    return up((math.sqrt(max(square, 0)) + shape.mass * 2 * DRIFT * lengths.max()) ** 2)
