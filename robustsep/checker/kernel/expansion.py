"""What follows from the sums f = Kβ: bounds on ‖w‖² = βᵀKβ, on the residuals, and on aᵀKa for an a near β."""

from typing import Any, NamedTuple

import numpy as np

from robustsep.checker.point import floats
from robustsep.checker.repairs import signed
from robustsep.checker.rounding import DRIFT, SLACK, TINY, UNIT, Floats, sum_at_most, total
from robustsep.data.arrays import Array

LENGTH_SLACK = 1.001  # covers the rounding of ‖φ(xᵢ)‖, which a high degree magnifies


class Expansion(NamedTuple):
    """β and f in the arithmetic's numbers, with |f − Kβ| ≤ error. `square` is about βᵀKβ, and `max_square` above it."""

    beta: Array
    f: Array
    error: Array
    square: float
    max_square: float


def expansion_of(beta: Array, f: Array, error: Array, arithmetic: Floats) -> Expansion:
    """Add βᵀKβ and its bound to these sums."""
    size = abs(floats(beta))
    square = float(floats(arithmetic.total(beta * f)))
    cancellation = 0.0 if arithmetic.is_exact else arithmetic.caution * SLACK * total(size * abs(f))
    underflow = TINY if size.any() else 0.0
    return Expansion(beta, f, error, square, sum_at_most(square, total(size * error), cancellation, underflow))


def residuals(model: Expansion, b: Any, sign: Array, target: Array, arithmetic: Floats) -> tuple[Array, Array]:
    """target − sign (Kβ + b), and its error."""
    scores = model.f + arithmetic.number(b)
    r = floats(arithmetic.number(target) - signed(scores, sign))
    rounded = abs(r) if arithmetic.is_exact else arithmetic.caution * (abs(r) + abs(scores))
    return r, model.error + 4 * UNIT * rounded


def distance_at_most(d: Array, lengths: Array) -> float:
    """An upper bound on ‖Σ dᵢφ(xᵢ)‖, from the lengths ‖φ(xᵢ)‖."""
    return LENGTH_SLACK * total(abs(d) * lengths)


def square_at_most(a: Array, known: Expansion, lengths: Array, arithmetic: Floats) -> float:
    """An upper bound on aᵀKa. In floats it holds for every point within DRIFT of a, one of which is feasible.

    With a = β + d it is βᵀKβ + 2dᵀKβ + dᵀKd.
    """
    d, f = floats(a - known.beta), floats(known.f)
    drift = 0.0 if arithmetic.is_exact else arithmetic.caution * DRIFT
    doubt = drift * abs(floats(a)) + SLACK * abs(d)
    max_d = abs(d) + doubt
    return sum_at_most(
        known.max_square,
        2 * total(d * f),
        2 * total(doubt * abs(f)),
        2 * total(max_d * known.error),
        np.square(distance_at_most(max_d, lengths)),
    )
