"""Exact products. Every float is a rational number, so nothing here rounds until the result is returned."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy.sparse as sp
from flint import arb, ctx, fmpq

from robustsep.checker.point import Point, floats
from robustsep.checker.rounding import TINY, UNIT, Floats
from robustsep.data.arrays import Array, Matrix
from robustsep.operators.clock import keep_time
from robustsep.operators.rows import Rows

_precision_lock = threading.RLock()  # flint has one precision for the whole process


class Rationals(Floats):
    """The same three products as `Floats`, each exact and then rounded once."""

    is_exact = True

    def number(self, values: Any) -> Any:
        return rationals(values)[()]

    def total(self, terms: Array) -> Any:
        return sum(terms, fmpq(0))

    def residuals(self, w: Any, b: Any, sign: Array, target: Any) -> tuple[Array, Array]:
        f = exact_dot(self.rows, w) + self.number(b)
        return _rounded(self.number(target) - np.where(sign > 0, f, -f))

    def leading_residuals(self, w: Any, b: Any, sign: Array, target: Any) -> tuple[Array, Array]:
        if Point(w, b).is_exact:  # the floats' error bounds would not cover rounding the plane
            return self.residuals(w, b, sign, target)
        r, error = Floats(self.rows).residuals(w, b, sign, target)
        lead = np.flatnonzero(~(r + 2 * error < np.minimum((r - 2 * error).max(), 0)))
        leaders = Rationals(Rows(self.rows.take(lead)))
        r[lead], error[lead] = leaders.residuals(w, b, sign[lead], np.broadcast_to(target, r.shape)[lead])
        return r, error

    def correlations(self, a: Any, radius: Any = 0.0) -> tuple[Array, Array]:
        return _rounded(exact_tdot(self.rows, a))

    def inner(self, a: Any, t: Array, radius: Any = 0.0) -> tuple[float, float]:
        value, error = _rounded(np.array([self.total(a * rationals(t))]))
        return float(value[0]), float(error[0])


def rationals(values: Any) -> Array:
    """Floats, integers or rationals as an object array of rationals."""
    values = np.asarray(values)
    if values.dtype == object:
        return np.array([fmpq(value) for value in values.flat], dtype=object).reshape(values.shape)
    distinct, where = np.unique(values.astype(float), return_inverse=True)
    exact = np.array([fmpq(*value.as_integer_ratio()) for value in distinct.tolist()], dtype=object)
    return exact[where.ravel()].reshape(values.shape)


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Let flint's balls carry this many bits."""
    with _precision_lock, ctx.workprec(bits):
        yield


def midpoint(ball: Any) -> Any:
    """A ball's centre as a rational, or 0 if it has none."""
    centre = arb(ball).mid()
    mantissa, exponent = centre.man_exp() if centre.is_finite() else (0, 0)
    return fmpq(mantissa) * fmpq(2) ** int(exponent)


def integers(values: Any) -> tuple[Array, int]:
    """Python integers k and one denominator d, with values = k / d."""
    values = np.asarray(values)
    if values.dtype == object:
        pairs = [(int(value.numerator), int(value.denominator)) for value in values.flat]
        d = math.lcm(*{q for _, q in pairs})
        return np.array([k * (d // q) for k, q in pairs], dtype=object).reshape(values.shape), d
    if abs(values).max(initial=0) < 2.0**62 and (values == np.rint(values)).all():
        return values.astype(np.int64).astype(object), 1
    mantissa, exponent = np.frexp(values)
    least = min(int(exponent.min()), 53)
    return (mantissa * 2.0**53).astype(np.int64).astype(object) << (exponent - least), 2 ** (53 - least)


def exact_dot(rows: Rows, w: Any) -> Array:
    """X w, in rationals."""
    k, d = integers(w)
    return rows.stack(lambda block: _product(block, k, d), work=0)


def exact_tdot(rows: Rows, a: Any) -> Array:
    """Xᵀ a, in rationals."""

    def block_sum(block: Matrix, part: Array) -> Array:
        used = np.flatnonzero(part)
        return _product(block[used].T, *integers(part[used]))

    return rows.sum(block_sum, np.asarray(a), work=0)


def _product(X: Matrix, k: Array, d: int) -> Array:
    keep_time()
    used = np.flatnonzero(k)
    X = sp.csr_array(X[:, used] if len(used) < len(k) else X)
    entries, e = integers(X.data)
    filled = np.flatnonzero(np.diff(X.indptr))
    out = np.full(X.shape[0], fmpq(0), dtype=object)
    if len(filled):
        out[filled] = [fmpq(s, d * e) for s in np.add.reduceat(entries * k[used][X.indices], X.indptr[filled])]
    return out


def _rounded(exact: Array) -> tuple[Array, Array]:
    value = floats(exact)
    return value, 4 * UNIT * abs(value) + TINY * exact.astype(bool)
