"""Bounds for  min ½‖w‖² + mass · b + Σ costᵢ loss(rᵢ)  in a kernel's feature space.

Any β gives w = Σ βᵢφ(xᵢ), with ‖w‖² = βᵀKβ, and so an upper bound. Any feasible α gives the lower bound
    Σ αᵢtᵢ − ε‖α‖₁ − ½ aᵀKa,    aᵢ = αᵢsᵢ.
As a is nearly β, the one product Kβ serves both.
"""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from robustsep.checker.certificate import relative_gap
from robustsep.checker.hull import summing_to_one
from robustsep.checker.kernel.expansion import (
    Expansion,
    distance_at_most,
    expansion_of,
    residuals,
    square_at_most,
)
from robustsep.checker.kernel.sums import Sums, finer_tiles, starting_sums
from robustsep.checker.point import BALANCE, COMPLEMENTARITY, PRIMAL_FEASIBILITY, Condition, Evidence, Point, floats
from robustsep.checker.repairs import balanced, clipped, dual_feasibility, signed
from robustsep.checker.risk import loss_at_most
from robustsep.checker.rounding import DRIFT, TINY, Floats, sum_at_most, total
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.modelling.kernel_structure import FreeMargin, KernelRisk
from robustsep.modelling.kernels import Gram
from robustsep.operators.clock import OutOfTime

MAX_BALLS = 1_000_000  # kernel values; more are computed in many digits only on request
ASSUMED = "The kernel is assumed to be positive semidefinite."


class Expander:
    """Expansions for one evaluation. In floats each starts from the sums of the one before."""

    def __init__(self, gram: Gram, sums: Sums | None) -> None:
        self.gram = gram
        self.known = [] if sums is None else [sums]

    def __call__(self, beta: Array, arithmetic: Floats) -> Expansion:
        if arithmetic.is_exact:
            from robustsep.checker.kernel.exact import exact_sums

            f, error = exact_sums(self.gram, beta, np.arange(len(beta)))
        else:
            nearest = min(self.known, key=lambda sums: np.count_nonzero(sums.beta != beta))
            sums = nearest.at(beta)
            self.known.append(sums)
            f, error = sums.f, arithmetic.caution * sums.error
        return expansion_of(beta, f, error + self.gram.noise * abs(floats(beta)), arithmetic)


def evaluate(
    bounds: Callable[..., Evidence], shape: KernelRisk, data: Dataset, point: Point, arithmetic: Floats, tol: float
) -> Evidence:
    """Apply a shape's `bounds` to a point. In floats they are the best that the time limit allows, if any."""
    if arithmetic.is_exact:
        return bounds(shape, data, point, Expander(shape.gram, None), arithmetic, tol)
    best = no_bounds(shape)
    values = math.inf if point.w is None else data.n * np.count_nonzero(point.w)
    if not arithmetic.caution and values > MAX_BALLS:
        return best  # the question is whether exact numbers would help, and they would take too long
    with contextlib.suppress(OutOfTime):
        expand = Expander(shape.gram, starting_sums(shape.gram, point))
        best = bounds(shape, data, point, expand, arithmetic, tol)
        if point.w is None or not (arithmetic.caution and tol < _gap(best) < math.inf):
            return best
        hoped = bounds(shape, data, point, expand, Floats(arithmetic.rows, caution=0), tol)
        is_rounding = _gap(hoped) < 0.8 * _gap(best)
        tiles = finer_tiles(shape.gram, int(np.count_nonzero(point.w))) if is_rounding else None
        if tiles is not None:
            expand = Expander(shape.gram, Sums.zero(shape.gram, tiles))
            best = min(best, bounds(shape, data, point, expand, arithmetic, tol), key=_gap)
    return best


def _gap(evidence: Evidence) -> float:
    return relative_gap(evidence.lower, evidence.upper)


def no_bounds(shape: KernelRisk) -> Evidence:
    """What is known before any point is looked at."""
    assumptions = (ASSUMED,) if shape.gram.is_assumed else ()
    least = -math.inf if shape.mass or isinstance(shape, FreeMargin) else 0.0
    return Evidence(least, backward_error=shape.gram.shift or None, assumptions=assumptions)


def risk_bounds(
    shape: KernelRisk, data: Dataset, point: Point, expand: Expander, arithmetic: Floats, tol: float
) -> Evidence:
    gram = shape.gram
    sign, target = shape.sign_and_target(data)
    evidence = no_bounds(shape)
    model = None if point.w is None else expand(arithmetic.number(point.w), arithmetic)
    if model is not None:
        r, error = residuals(model, point.b, sign, target, arithmetic)
        _bound_above(shape, data, model, float(floats(point.b)), r, error, evidence)
    if point.alpha is None:
        return evidence

    alpha = _repaired(shape, data, point.alpha, arithmetic, evidence)
    a = evidence.alpha = floats(alpha)
    if a.any() and (shape.is_hard and model is None or shape.mass and evidence.upper == 0):
        from robustsep.checker.kernel.exact import vanishing

        weights = vanishing(gram, a, sign, shape.limits(data)[1], shape.is_balanced)
        if weights is not None:  # Σ αᵢsᵢφ(xᵢ) is exactly 0
            evidence.lower = 0.0 if shape.mass else math.inf
            evidence.alpha = weights
            return evidence
    square = dual_square(signed(alpha, sign), model, expand, arithmetic, tol * abs(evidence.objective))
    if shape.mass:
        square = with_true_caps(square, shape.limits(data)[1] - a, gram.lengths)
    evidence.lower = max(evidence.lower, dual_at_least(alpha, target, shape.loss.pieces.eps, square, arithmetic))
    if model is not None:
        losses = a * abs(r) if shape.is_hard else shape.limits(data)[1] * shape.loss.value(r) - a * r
        row_gaps = losses + shape.loss.conjugate(a)
        evidence.conditions.append(Condition.worst(COMPLEMENTARITY, row_gaps, abs(evidence.objective)))
    return evidence


def dual_square(beta: Array, model: Expansion | None, expand: Expander, arithmetic: Floats, allowed: float) -> float:
    """An upper bound on βᵀKβ. The model's sums serve, unless its distance from β would cost much of `allowed`."""
    lengths = expand.gram.lengths
    negligible = math.sqrt(allowed / 100)
    if model is None or not distance_at_most(floats(beta - model.beta), lengths) <= negligible < math.inf:
        model = expand(beta, arithmetic)
    return max(square_at_most(beta, model, lengths, arithmetic), 0)


def _bound_above(
    shape: KernelRisk, data: Dataset, model: Expansion, b: float, r: Array, error: Array, evidence: Evidence
) -> None:
    """Set the objective and the upper bound, from the residuals r and their error."""
    evidence.squared_norm = model.square
    if shape.is_hard:
        evidence.conditions.append(Condition.worst(PRIMAL_FEASIBILITY, r + error))
        evidence.upper = stretched_at_most(model.max_square, r, error)
        if evidence.upper < math.inf:
            evidence.objective = model.square / 2 / min(1, 1 - r.max()) ** 2
        return
    cost, level = shape.limits(data)[1], shape.mass * b
    evidence.objective = model.square / 2 + total(cost * shape.loss.value(r)) + level
    evidence.upper = sum_at_most(model.max_square / 2, loss_at_most(shape.loss, r, error, cost), level)


def stretched_at_most(square: float, r: Array, error: Array) -> float:
    """An upper bound on ½‖w‖² once the model is stretched to margins of 1 or more. Its margins are now 1 − r."""
    margin = -sum_at_most(-1.0, (r + error).max())  # its slack also covers the divisions below
    return square / 2 / min(1, margin) ** 2 if margin > 0 else math.inf


def dual_at_least(alpha: Array, target: Array, eps: float, square: float, arithmetic: Floats) -> float:
    """A lower bound on αᵀt − eps ‖α‖₁ − square / 2, which in floats holds for every point within DRIFT of α."""
    gain, gain_error = arithmetic.inner(alpha, target)
    tube = eps * total(abs(floats(alpha))) * (1 + DRIFT)
    return -sum_at_most(-gain, gain_error, tube, square / 2, TINY)


def with_true_caps(square: float, room: Array, lengths: Array) -> float:
    """The bound on aᵀKa for one class. Its caps were rounded, so DRIFT of the mass may move to a row with room."""
    length = lengths[room > 4 * DRIFT].min(initial=lengths.max())
    return sum_at_most(np.square(math.sqrt(square) + 2 * DRIFT * length))


def _repaired(shape: KernelRisk, data: Dataset, given: Any, arithmetic: Floats, evidence: Evidence) -> Array:
    sign, (lo, hi) = shape.sign_and_target(data)[0], shape.limits(data)
    evidence.conditions += dual_feasibility(given, lo, hi, sign if shape.is_balanced else None)
    alpha = clipped(arithmetic, given, lo, hi)
    if shape.mass:
        evidence.conditions.append(Condition(BALANCE, abs(total(floats(given)) - 1)))
        return summing_to_one(arithmetic, alpha, hi)
    return balanced(arithmetic, alpha, sign) if shape.is_balanced else alpha
