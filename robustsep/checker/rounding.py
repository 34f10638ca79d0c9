"""Floating-point products with a bound on their own rounding.

Only sums whose terms cancel are dangerous: the residuals, Xᵀα and αᵀt. An arithmetic returns each with an error
bound. The rest of the checker adds terms of one sign, where the relative allowance SLACK covers all rounding.
"""

import math
from typing import Any

import numpy as np

from robustsep.checker.point import floats
from robustsep.checker.products import correlations_with_sizes, scores_with_sizes
from robustsep.data.arrays import Array
from robustsep.operators.rows import Rows

UNIT = 2.0**-53  # the relative error of one operation
SLACK = 256 * UNIT  # of one `total` and a few dozen operations on each term
DRIFT = 3 * SLACK  # a repaired α is this close, entry by entry, to one that is exactly feasible
TINY = 1e-300  # more than underflow can lose
HUGE = 1e308  # a sum up to here does not overflow


def total(terms: Array) -> float:
    """Add up, so that no term passes through more than 15 roundings for each factor of 16 in length."""
    terms = np.ravel(terms, "K")
    while len(terms) > 256:
        terms = np.add.reduceat(terms, np.arange(0, len(terms), 16))
    try:
        return math.fsum(terms.tolist())
    except (OverflowError, ValueError):
        return float(terms.sum())


def norm_of(v: Array, order: float) -> float:
    """Return the 1-, 2- or max-norm to within SLACK, without forming squares that could overflow or underflow."""
    largest = float(abs(v).max())
    if order == math.inf or largest in (0, math.inf):
        return largest
    return total(abs(v)) if order == 1 else largest * math.sqrt(total((v / largest) ** 2))


def norm_at_most(v: Array, order: float) -> float:
    """Bound the 1-, 2- or max-norm from above, with room for a few more roundings."""
    return up(norm_of(v, order)) + TINY


def up(value: float) -> float:
    """Raise a value that came from one `total` and a few dozen operations above the true one."""
    return float(value + SLACK * abs(value)) if math.isfinite(value) else float(value)


def down(value: float) -> float:
    """Lower such a value below the true one."""
    return -up(-value)


def sum_at_most(*terms: float) -> float:
    """Bound the sum of a few such values from above, however much they cancel."""
    return sum(up(term) for term in terms)


def flushed(values: Any) -> Any:
    """Return the values, with 0 for NaN and for any so small that underflow may have enlarged them."""
    return np.where(abs(values) >= TINY, values, 0.0)


class Floats:
    """A sum of k products, in any order, errs by at most about k UNIT times the sum of their sizes.

    With `caution=0` the errors are ignored, which shows whether it is rounding that stands in the way.
    """

    is_exact = False

    def __init__(self, rows: Rows, caution: float = 1.0) -> None:
        self.rows = rows
        self.caution = caution

    def number(self, values: Any) -> Any:
        return floats(values)

    def total(self, terms: Array) -> Any:
        return total(terms)

    def residuals(self, w: Any, b: Any, sign: Array, target: Any) -> tuple[Array, Array]:
        """Return target − sign (X w + b), and its error."""
        w, b = floats(w), floats(b)
        f, size, terms = self._scores(w)
        error = 1.01 * UNIT * ((terms + 6) * size + 6 * (abs(b) + abs(target)))
        if w.any():
            error += TINY
        return target - sign * (f + b), self.caution * error

    def leading_residuals(self, w: Any, b: Any, sign: Array, target: Any) -> tuple[Array, Array]:
        """The same, where only the positive residuals and the greatest one need all of the precision."""
        return self.residuals(w, b, sign, target)

    def correlations(self, a: Any, radius: Any = 0.0) -> tuple[Array, Array]:
        """Return Xᵀa, and its error when each aᵢ may also be off by DRIFT and by `radius`."""
        v, size, additions = self._correlations(a)
        error = ((additions + 4) * UNIT + DRIFT) * size
        if np.count_nonzero(radius):
            error += correlations_with_sizes(self.rows, radius + np.zeros(len(a)))[1]
        if a.any():
            error += TINY
        return v, self.caution * 1.01 * error

    def inner(self, a: Any, t: Array, radius: Any = 0.0) -> tuple[float, float]:
        """Return aᵀt, and its error likewise, but for underflow."""
        terms = a * t
        error = (SLACK + DRIFT) * abs(terms).sum() + (radius * abs(t)).sum()
        return total(terms), self.caution * 1.01 * float(error)

    def _scores(self, w: Array) -> tuple[Array, Array, Array]:
        return scores_with_sizes(self.rows, w)

    def _correlations(self, a: Array) -> tuple[Array, Array, int]:
        return correlations_with_sizes(self.rows, a)
