"""Bounds for  min ½‖w‖² + mass · b + Σ costᵢ loss(rᵢ)  in a kernel's feature space.

Any β gives w = Σ βᵢφ(xᵢ), with ‖w‖² = βᵀKβ, and so an upper bound. Any feasible α gives the lower bound
    Σ αᵢtᵢ − ε‖α‖₁ − ½ aᵀKa,    aᵢ = αᵢsᵢ.
As a is nearly β, the one product Kβ serves both.
"""

import math
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from robustsep.checker.certificate import relative_gap
from robustsep.checker.hull import summing_to_one
from robustsep.checker.point import (
    BALANCE,
    COMPLEMENTARITY,
    PRIMAL_FEASIBILITY,
    Condition,
    Evidence,
    Point,
    floats,
)
from robustsep.checker.repairs import balanced, clipped, dual_feasibility, signed
from robustsep.checker.risk import loss_at_most
from robustsep.checker.rounding import DRIFT, SLACK, TINY, UNIT, Floats, down, total, up
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.modelling.kernel_structure import KernelRisk
from robustsep.modelling.kernels import Gram
from robustsep.operators.kernel_sums import training_sums
from robustsep.operators.kernel_tiles import training_tiles

MAX_BALLS = 1_000_000  # kernel values; more are computed in many digits only on request
MAX_EXTENDED = 4e9  # multiplications in long doubles
ASSUMED = "The kernel is assumed to be positive semidefinite."


class Expansion(NamedTuple):
    """β, with f = Kβ and ‖w‖² = βᵀKβ, each to within its error."""

    beta: Array
    f: Array
    error: Array
    square: float
    square_error: float


class Sums:
    """Kβ in floats, with its error. The latest is kept, so a nearby β costs only the columns that differ."""

    def __init__(self, gram: Gram) -> None:
        self.gram, self.tiles, self.is_extended = gram, training_tiles(gram), False
        self.latest = self.zero = (np.zeros(gram.X.shape[0]),) * 3

    def __call__(self, beta: Array) -> tuple[Array, Array]:
        known, f, error = self.latest
        if 1.2 * np.count_nonzero(beta != known) > np.count_nonzero(beta):
            f, error = training_sums(self.tiles, beta)
        elif (beta != known).any():
            change, change_error = training_sums(self.tiles, beta - known)
            f, error = f + change, (error + change_error + UNIT * abs(f + change)) * (1 + SLACK)
        self.latest = beta.copy(), f, error
        return f.copy(), error.copy()

    def extend(self) -> bool:
        """Go over to long doubles, which on most machines have three more digits, if that is affordable."""
        work = len(self.zero[0]) * np.count_nonzero(self.latest[0]) * (self.gram.X.shape[1] + 10)
        if self.is_extended or work > MAX_EXTENDED or not self.gram.kernel.is_formula:
            return False
        self.tiles, self.latest, self.is_extended = training_tiles(self.gram, np.longdouble), self.zero, True
        return True


_sums: WeakKeyDictionary[KernelRisk, Sums] = WeakKeyDictionary()


def sums_of(shape: KernelRisk) -> Sums:
    if shape not in _sums:
        _sums[shape] = Sums(shape.gram)
    return _sums[shape]


def evaluate(shape: KernelRisk, data: Dataset, point: Point, arithmetic: Floats, tol: float) -> Evidence:
    """Where rounding keeps the gap wide, try long doubles before the checker turns to exact numbers."""
    if arithmetic.is_exact:
        return _evaluate(shape, data, point, arithmetic, tol)
    if point.w is None or data.n * np.count_nonzero(point.w) > MAX_BALLS:
        arithmetic = Floats(arithmetic.rows)  # never suggest that exact numbers would help
    evidence = _evaluate(shape, data, point, arithmetic, tol)
    gap = relative_gap(evidence.lower, evidence.upper)
    if point.w is not None and arithmetic.caution and tol < gap < math.inf:
        hoped = _evaluate(shape, data, point, Floats(arithmetic.rows, caution=0), tol)
        if relative_gap(hoped.lower, hoped.upper) < 0.8 * gap and sums_of(shape).extend():
            return _evaluate(shape, data, point, arithmetic, tol)
    return evidence


def _evaluate(shape: KernelRisk, data: Dataset, point: Point, arithmetic: Floats, tol: float) -> Evidence:
    gram, (sign, target) = shape.gram, shape.sign_and_target(data)
    evidence = Evidence(-math.inf if shape.mass else 0.0, assumptions=(ASSUMED,) * gram.is_assumed)
    evidence.backward_error = gram.shift or None
    model = None if point.w is None else _expand(shape, arithmetic.number(point.w), arithmetic)
    if model is not None:
        r = _bound_above(shape, data, model, point.b, arithmetic, evidence)
    if point.alpha is None:
        return evidence

    alpha = _repaired(shape, data, point.alpha, arithmetic, evidence)
    a = evidence.alpha = floats(alpha)
    if a.any() and (shape.is_hard and model is None or shape.mass and evidence.upper == 0):
        from robustsep.checker.kernel.exact import vanishing

        if (weights := vanishing(shape, data, a)) is not None:  # Σ αᵢsᵢφ(xᵢ) is exactly 0
            evidence.lower, evidence.alpha = 0.0 if shape.mass else math.inf, weights
            return evidence
    gain, gain_error = arithmetic.inner(alpha, target)
    negligible = tol * abs(evidence.objective) / 100
    square = _square_at_most(shape, signed(alpha, sign), model, arithmetic, negligible)
    square = _with_true_caps(shape, data, a, square) if shape.mass else max(square, 0)
    lower = down(down(gain - gain_error) - up(shape.loss.eps * total(abs(a)) * (1 + DRIFT) + square / 2))
    evidence.lower = max(evidence.lower, lower - TINY)
    if model is not None:
        losses = a * abs(r) if shape.is_hard else shape.limits(data)[1] * shape.loss.value(r) - a * r
        row_gaps = losses + shape.loss.conjugate(a)
        evidence.conditions.append(Condition.worst(COMPLEMENTARITY, row_gaps, abs(evidence.objective)))
    return evidence


def _expand(shape: KernelRisk, beta: Array, arithmetic: Floats) -> Expansion:
    if arithmetic.is_exact:
        from robustsep.checker.kernel.exact import exact_sums

        f, error = exact_sums(shape.gram, beta, np.arange(len(beta)))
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


def _repaired(shape: KernelRisk, data: Dataset, given: Any, arithmetic: Floats, evidence: Evidence) -> Array:
    sign, (lo, hi) = shape.sign_and_target(data)[0], shape.limits(data)
    evidence.conditions += dual_feasibility(given, lo, hi, sign if shape.is_balanced else None)
    alpha = clipped(arithmetic, given, lo, hi)
    if shape.mass:
        evidence.conditions.append(Condition(BALANCE, abs(total(floats(given)) - 1)))
        return summing_to_one(arithmetic, alpha, hi)
    return balanced(arithmetic, alpha, sign) if shape.is_balanced else alpha


def _square_at_most(
    shape: KernelRisk, a: Array, known: Expansion | None, arithmetic: Floats, negligible: float
) -> float:
    """aᵀKa, for the exactly feasible point next to a.

    With a = β + d it is βᵀKβ + 2dᵀKβ + dᵀKd, and the last term is at most (Σ |dᵢ| ‖φ(xᵢ)‖)².
    """
    lengths = shape.gram.lengths * 1.001
    if known is None or not np.square(abs(floats(a - known.beta)) @ lengths) <= negligible < math.inf:
        known = _expand(shape, a, arithmetic)
    d, f = floats(a - known.beta), floats(known.f)
    doubt = (0 if arithmetic.is_exact else arithmetic.caution * DRIFT) * abs(floats(a)) + SLACK * abs(d)
    cross = up(total(d * f) + up(total(doubt * abs(f) + (abs(d) + doubt) * known.error)))
    last = np.square(up(total((abs(d) + doubt) * lengths)))
    return up(up(known.square + known.square_error) + up(2 * cross + up(last)))


def _with_true_caps(shape: KernelRisk, data: Dataset, a: Array, square: float) -> float:
    """The caps of one class were rounded, so a little of its mass may have to move to a row with room."""
    lengths = shape.gram.lengths
    length = lengths[shape.limits(data)[1] - a > 4 * DRIFT].min(initial=lengths.max())
    return up(np.square(math.sqrt(max(square, 0)) + 2 * DRIFT * length))
