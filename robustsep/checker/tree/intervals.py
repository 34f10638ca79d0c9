"""Arrays of intervals: in floats rounded outwards, or in rationals. The same code then runs in either.

An operation that does not round keeps an interval a point, so that 0 stays 0 and a limit can be met exactly. Overflow
gives an infinite or NaN end, and every test of an interval is written so that NaN fails it.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from robustsep.atoms.tree.errors import require
from robustsep.checker.point import floats
from robustsep.checker.rounding import SLACK, TINY, UNIT
from robustsep.data.arrays import Array

MANTISSA = 2**52 - 1
BITS = 256  # of roots, logarithms and exponentials of rationals
MAX_EXPONENT = 4096  # beyond this, an exponential has too many digits to be worth holding as a rational


class Interval:
    """Every number from `lo` to `hi`, entry by entry. Where both are the same array, it is a point."""

    __slots__ = ("hi", "lo")
    __array_ufunc__ = None  # so that an array on the left leaves the arithmetic to this class

    def __init__(self, lo: Array, hi: Array | None = None) -> None:
        self.lo = lo
        self.hi = lo if hi is None else hi

    @classmethod
    def of(cls, values: Any, exact: bool) -> "Interval":
        """Return numbers as points. Rationals that are asked for in floats are enclosed."""
        values = np.atleast_1d(values)
        if values.dtype == object:
            return cls(values) if exact else cls(values).rounded()
        if not exact:
            return cls(values.astype(float, copy=False))
        from robustsep.checker.rationals import rationals

        require(np.isfinite(values))
        return cls(rationals(values))

    @classmethod
    def around(cls, middle: Array, radius: Array) -> "Interval":
        if not radius.any():
            return cls(middle)
        wider = (radius + 2 * UNIT * abs(middle)) * np.where(radius == 0, 0.0, 1 + 8 * UNIT)  # for the ends' rounding
        return cls(middle - wider, middle + wider)

    @classmethod
    def joined(cls, parts: Sequence["Interval"], axis: int = 0) -> "Interval":
        lo = np.concatenate([part.lo for part in parts], axis)
        if all(part.is_point for part in parts):
            return cls(lo)
        return cls(lo, np.concatenate([part.hi for part in parts], axis))

    @property
    def is_exact(self) -> bool:
        return self.lo.dtype == object

    @property
    def is_point(self) -> bool:
        return self.lo is self.hi

    @property
    def is_zero(self) -> Array:
        return (self.lo == 0) & (self.hi == 0)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.lo.shape

    @property
    def middle(self) -> Array:
        """Floats near the centres."""
        if self.is_point:
            return floats(self.lo)
        return floats(self.lo) + (floats(self.hi) - floats(self.lo)) / 2

    def ball(self) -> tuple[Array, Array]:
        """Return centres and radii in floats that enclose it."""
        ends = self.rounded()
        middle = ends.middle
        if ends.is_point:
            return middle, np.zeros(middle.shape)
        return middle, np.maximum(ends.hi - middle, middle - ends.lo) * (1 + 4 * UNIT)

    def rounded(self) -> "Interval":
        """Enclose it in floats."""
        if not self.is_exact:
            return self
        lo = floats(self.lo)
        hi = lo if self.is_point else floats(self.hi)
        is_lo_safe = Interval.of(lo, True).lo <= self.lo
        is_hi_safe = Interval.of(hi, True).lo >= self.hi
        return Interval(np.where(is_lo_safe, lo, _before(lo)), np.where(is_hi_safe, hi, _after(hi)))

    def like(self, other: Any) -> "Interval":
        """Return numbers, or another interval, in this one's arithmetic."""
        if not isinstance(other, Interval):
            return Interval.of(other, self.is_exact)
        if not self.is_exact:
            return other.rounded()
        if other.is_exact:
            return other
        return Interval(Interval.of(other.lo, True).lo, Interval.of(other.hi, True).lo)

    def moved(self, move: Callable[[Array], Array]) -> "Interval":
        """Apply to both ends a function that is increasing and does not round, such as indexing or sorting."""
        return Interval(move(self.lo)) if self.is_point else Interval(move(self.lo), move(self.hi))

    def __getitem__(self, index: Any) -> "Interval":
        return self.moved(lambda end: end[index])

    def replaced(self, index: Any, other: "Interval") -> "Interval":
        """Return a copy with other values at some places."""
        lo = self.lo.copy()
        lo[index] = other.lo
        if self.is_point and other.is_point:
            return Interval(lo)
        hi = self.hi.copy()
        hi[index] = other.hi
        return Interval(lo, hi)

    def __neg__(self) -> "Interval":
        return Interval(-self.lo) if self.is_point else Interval(-self.hi, -self.lo)

    def __add__(self, other: Any) -> "Interval":
        other = self.like(other)
        if self.is_point and other.is_point:
            return _sum(self.lo, other.lo)
        return Interval(_sum(self.lo, other.lo).lo, _sum(self.hi, other.hi).hi)

    def __sub__(self, other: Any) -> "Interval":
        return self + -self.like(other)

    def __mul__(self, other: Any) -> "Interval":
        if isinstance(other, int | float) and abs(other) == 1:
            return self if other > 0 else -self
        other = self.like(other)
        corners = [_product(a, b) for a in self._ends() for b in other._ends()]
        if len(corners) == 1:
            return corners[0]
        return Interval(reduce(np.minimum, [c.lo for c in corners]), reduce(np.maximum, [c.hi for c in corners]))

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> "Interval":
        other = self.like(other)
        if other.is_point and (abs(other.lo) == 1).all():
            return self * other
        require((other.lo > 0) | (other.hi < 0))
        if other.is_point:
            return self * _reciprocal(other.lo)
        return self * Interval(_reciprocal(other.hi).lo, _reciprocal(other.lo).hi)

    def __abs__(self) -> "Interval":
        if self.is_point:
            return Interval(abs(self.lo))
        return Interval(np.maximum(self.lo, -self.hi), np.maximum(self.hi, -self.lo)).maximum(0)

    def maximum(self, other: Any) -> "Interval":
        other = self.like(other)
        lo = np.maximum(self.lo, other.lo)
        return Interval(lo) if self.is_point and other.is_point else Interval(lo, np.maximum(self.hi, other.hi))

    def minimum(self, other: Any) -> "Interval":
        other = self.like(other)
        lo = np.minimum(self.lo, other.lo)
        return Interval(lo) if self.is_point and other.is_point else Interval(lo, np.minimum(self.hi, other.hi))

    def square(self) -> "Interval":
        size = abs(self)
        if size.is_point:
            return _product(size.lo, size.lo).maximum(0)
        return Interval(_product(size.lo, size.lo).lo, _product(size.hi, size.hi).hi).maximum(0)

    def max(self) -> "Interval":
        """Return the greatest entry of each row, as a column."""
        return self.moved(lambda end: end.max(axis=1, keepdims=True))

    def sum(self) -> "Interval":
        """Return the sum of each row, as a column."""
        if self.shape[1] == 1:
            return self
        if self.is_exact:
            return self.moved(lambda end: end.sum(axis=1, keepdims=True))
        size = np.maximum(abs(self.lo), abs(self.hi))
        additions = np.maximum(np.count_nonzero(size, axis=1, keepdims=True) - 1, 0)
        error = 1.01 * UNIT * additions * size.sum(axis=1, keepdims=True)
        sums = self.moved(lambda end: end.sum(axis=1, keepdims=True))
        return Interval(Interval.around(sums.lo, error).lo, Interval.around(sums.hi, error).hi)

    def sqrt(self) -> "Interval":
        require(self.lo >= 0)
        return self.increasing(np.sqrt, lambda ball: ball.sqrt())

    def log(self) -> "Interval":
        require(self.lo > 0)
        return self.increasing(np.log, lambda ball: ball.log())

    def exp(self) -> "Interval":
        return self.positive_increasing(np.exp, lambda ball: ball.exp())

    def positive_increasing(self, in_floats: Callable[[Array], Array], in_balls: Callable[[Any], Any]) -> "Interval":
        """Apply an increasing function that falls to 0 like the exponential, and so may underflow."""
        values = self.maximum(-MAX_EXPONENT).increasing(in_floats, in_balls)
        tiny = self.like(TINY)
        return Interval((values - tiny).maximum(0).lo, (values + tiny).hi)

    def increasing(self, in_floats: Callable[[Array], Array], in_balls: Any = None) -> "Interval":
        """Apply an increasing function, given for floats to within a few roundings and for flint's balls."""
        if self.is_exact and in_balls is not None:
            return Interval(_by_balls(in_balls, self.lo, "lower"), _by_balls(in_balls, self.hi, "upper"))
        values = self.rounded().moved(in_floats)
        return Interval(values.lo - SLACK / 8 * abs(values.lo), values.hi + SLACK / 8 * abs(values.hi))

    def _ends(self) -> tuple[Array, ...]:
        return (self.lo,) if self.is_point else (self.lo, self.hi)


def is_power_of_two(values: Array) -> Array:
    """Say which floats multiply without rounding, underflow apart. 0 is among them."""
    return values.view(np.int64) & MANTISSA == 0


def _before(values: Array) -> Array:
    return np.nextafter(values, -np.inf)


def _after(values: Array) -> Array:
    return np.nextafter(values, np.inf)


def _sum(a: Array, b: Array) -> Interval:
    """Knuth's two-sum gives the rounding error exactly, and so its direction."""
    total = a + b
    if total.dtype == object:
        return Interval(total)
    share = total - a
    error = (a - (total - share)) + (b - share)
    if not error.any():
        return Interval(total)
    return Interval(np.where(error >= 0, total, _before(total)), np.where(error <= 0, total, _after(total)))


def _product(a: Array, b: Array) -> Interval:
    product = a * b
    if product.dtype == object or (abs(b) == 1).all() or (abs(a) == 1).all():
        return Interval(product)
    size = abs(product)
    is_scaled = (is_power_of_two(a) | is_power_of_two(b)) & (size > TINY) & (size < np.inf)
    return _unless(is_scaled | (a == 0) | (b == 0), product)


def _reciprocal(a: Array) -> Interval:
    if a.dtype == object:
        return Interval(1 / a)
    return _unless(is_power_of_two(a) & (abs(a) > TINY) & (abs(a) < 1 / TINY), 1 / a)


def _unless(is_exact: Array, rounded: Array) -> Interval:
    """Widen the results of one rounding, but for those that are known to be exact."""
    if is_exact.all():
        return Interval(rounded)
    return Interval(np.where(is_exact, rounded, _before(rounded)), np.where(is_exact, rounded, _after(rounded)))


def _by_balls(function: Callable[[Any], Any], values: Array, end: str) -> Array:
    from flint import arb

    from robustsep.checker.rationals import midpoint, precision

    with precision(BITS):
        balls = [function(arb(value)) for value in values.flat]
        largest = arb(2) ** MAX_EXPONENT
        require(np.array([abs(ball) < largest for ball in balls]))
        return np.array([midpoint(getattr(ball, end)()) for ball in balls], dtype=object).reshape(values.shape)
