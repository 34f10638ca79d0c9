"""Sparse affine functions whose coefficients are intervals, so that nothing is lost in collecting them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from robustsep.checker.rounding import TINY, UNIT
from robustsep.checker.tree.intervals import Interval, is_power_of_two
from robustsep.data.arrays import Array
from robustsep.data.errors import InputError, require_memory
from robustsep.operators.clock import keep_time

ONE = 0  # the column of the constant: every vector of values starts with 1
MAX_ENTRIES = 20_000_000
MAX_EXACT_ENTRIES = 2_000_000
BYTES_PER_ENTRY = 150  # while coefficients are collected
MAX_LISTED = 1_000_000  # products; where there are more and they overlap much, SciPy adds them up as it goes


class TooLarge(InputError):
    """The problem has more coefficients than can be proved."""


def require_within_limit(entries: float, exact: bool) -> None:
    limit = MAX_EXACT_ENTRIES if exact else MAX_ENTRIES
    if entries > limit:
        raise TooLarge(
            f"Written out, this problem has {entries:,.0f} or more non-zero coefficients, and the limit is {limit:,}. "
            "Give a variable to any long expression that many rows share, or use a built-in formulation."
        )
    require_memory(BYTES_PER_ENTRY * entries, "Proving this problem")


@dataclass(frozen=True, eq=False)
class Affine:
    """`height` functions. Entry k is the coefficient of column `columns[k]` in function `rows[k]`.

    No place has two entries. They are in the order of their rows, unless the matrix was just transposed.
    """

    rows: Array
    columns: Array
    values: Interval
    height: int

    @classmethod
    def collected(cls, rows: Array, columns: Array, values: Interval, height: int) -> "Affine":
        """Sort the entries, add up those that share a place, and drop the zeros."""
        keys = rows * (int(columns.max(initial=0)) + 1) + columns
        if not (keys[1:] > keys[:-1]).all():
            order = np.argsort(keys, kind="stable")
            keys = keys[order]
            values = values[order]
            if (keys[1:] == keys[:-1]).any():
                starts = np.flatnonzero(np.diff(keys, prepend=-1))
                values = _run_sums(values, starts)
                order = order[starts]
            rows = rows[order]
            columns = columns[order]
        collected = cls(rows, columns, values, height)
        is_zero = values.is_zero
        return collected.entries(~is_zero) if is_zero.any() else collected

    @classmethod
    def selecting(cls, columns: Array, exact: bool) -> "Affine":
        """Return the functions that are single columns. A negative column stands for 0."""
        rows = np.flatnonzero(columns >= 0)
        return cls(rows, columns[rows], Interval.of(np.ones(len(rows)), exact), len(columns))

    @classmethod
    def stacked(cls, parts: Sequence["Affine"]) -> "Affine":
        if len(parts) == 1:
            return parts[0]
        starts = np.cumsum([0, *(part.height for part in parts)])
        values = Interval.joined([part.values for part in parts])
        require_within_limit(values.lo.size, values.is_exact)
        rows = np.concatenate([part.rows + start for part, start in zip(parts, starts)])
        return cls(rows, np.concatenate([part.columns for part in parts]), values, int(starts[-1]))

    @property
    def is_exact(self) -> bool:
        return self.values.is_exact

    def entries(self, which: Array) -> "Affine":
        return Affine(self.rows[which], self.columns[which], self.values[which], self.height)

    def __neg__(self) -> "Affine":
        return Affine(self.rows, self.columns, -self.values, self.height)

    def transposed(self, width: int) -> "Affine":
        return Affine(self.columns, self.rows, self.values, width)

    def take(self, rows: Array) -> "Affine":
        """Return some of the functions, in any order and as often as they are named. A negative row stands for 0."""
        if len(rows) == self.height and (rows == np.arange(self.height)).all():
            return self
        places, entries = self._entries_of(rows)
        return Affine(places, self.columns[entries], self.values[entries], len(rows))

    def added_into(self, targets: Array, height: int) -> "Affine":
        """Return sums of the functions: each is added to the row that `targets` names."""
        return Affine.collected(targets[self.rows], self.columns, self.values, height)

    def after(self, inner: "Affine") -> "Affine":
        """Return the product with a matrix that has a row for each of this one's columns."""
        keep_time()
        products = int(inner._runs(self.columns)[1].sum())
        if not self.is_exact and products > max(MAX_LISTED, 8 * (len(self.rows) + len(inner.rows))):
            return self._after_by_scipy(inner, products)
        places, entries = inner._entries_of(self.columns)
        values = self.values[places] * inner.values[entries]
        return Affine.collected(self.rows[places], inner.columns[entries], values, self.height)

    def at(self, x: Interval) -> Interval:
        """Enclose the functions' values.

        In floats, a sum of products errs by at most UNIT times its size for each operation that can round.
        Where there is only one, it errs by UNIT times the result, so a variable can sit exactly on its bound.
        """
        keep_time()
        if self.is_exact:
            used = self.entries(~x.is_zero[self.columns])
            return (used.values * x[used.columns]).moved(lambda end: _exact_sums(used.rows, end, self.height))
        centre, spread = x.ball()
        middle, radius = self.ball
        terms = middle * centre[self.columns]
        size = self.row_sums(abs(terms))
        is_used = ((centre != 0) | (spread != 0))[self.columns]
        operations = self.row_sums(np.where(is_used, self._operations, 0.0))
        sums = self.row_sums(terms)
        error = 1.01 * UNIT * np.maximum(operations - 1, 0) * np.where(operations > 2, size, abs(sums))
        if not x.is_point:
            error += self.row_sums(abs(middle) * spread[self.columns])
        if not self.values.is_point:
            error += self.row_sums(radius * (abs(centre) + spread)[self.columns])
        may_underflow = (operations > 0) & (size < 1e20 * TINY)
        error *= 1 + 4 * UNIT * (operations + 4)  # the error's own rounding
        return Interval.around(sums, error + np.where(may_underflow, TINY, 0.0))

    def row_sums(self, terms: Array) -> Array:
        """Add up a float for each entry, row by row."""
        return np.bincount(self.rows, terms, self.height).astype(float, copy=False)

    def near(self, x: Array) -> Array:
        """Return the functions' values in plain floats, for proposals."""
        return self.row_sums(self.ball[0] * x[self.columns])

    def sizes(self, x: Array) -> Array:
        """Return the sum of the sizes of each function's terms."""
        return self.row_sums(abs(self.ball[0] * x[self.columns]))

    def matrix(self, width: int) -> sp.csr_array:
        """Return the coefficients in plain floats."""
        if (self.rows[1:] < self.rows[:-1]).any():
            return sp.csr_array((self.ball[0], (self.rows, self.columns)), shape=(self.height, width))
        starts = np.searchsorted(self.rows, np.arange(self.height + 1))
        return sp.csr_array((self.ball[0].copy(), self.columns.copy(), starts), shape=(self.height, width))

    @cached_property
    def ball(self) -> tuple[Array, Array]:
        return self.values.ball()

    @cached_property
    def _operations(self) -> Array:
        """Each term costs an addition, and a multiplication unless that is exact."""
        return np.where(is_power_of_two(self.ball[0]) | (self.columns == ONE), 1.0, 2.0)

    def _runs(self, rows: Array) -> tuple[Array, Array]:
        """Return where each of these rows' entries start, and how many there are."""
        if self.height > len(rows):
            starts = np.searchsorted(self.rows, rows)
            return starts, np.searchsorted(self.rows, rows, "right") - starts
        counts = np.bincount(self.rows, minlength=self.height + 1)  # the last, 0, serves the row −1
        return (np.cumsum(counts) - counts)[rows], counts[rows]

    def _entries_of(self, rows: Array) -> tuple[Array, Array]:
        """List the entries of these rows: each one's place in `rows`, and its own index."""
        starts, counts = self._runs(rows)
        require_within_limit(counts.sum(), self.is_exact)
        places = np.repeat(np.arange(len(rows)), counts)
        return places, np.arange(len(places)) + (starts - np.cumsum(counts) + counts)[places]

    def _after_by_scipy(self, inner: "Affine", products: int) -> "Affine":
        require_within_limit(min(products, self.height * len(np.unique(inner.columns))), False)
        width = int(inner.columns.max()) + 1

        def product(left: Array, right: Array) -> sp.csr_array:
            first = sp.csr_array((left, (self.rows, self.columns)), shape=(self.height, inner.height))
            return first @ sp.csr_array((right, (inner.rows, inner.columns)), shape=(inner.height, width))

        a, a_radius = self.ball
        b, b_radius = inner.ball
        rounding = UNIT * (np.bincount(self.rows).max() + 2)
        floor = 1e-150  # keeps every product of the error above underflow
        error = product(rounding * abs(a) + a_radius + floor, abs(b) + b_radius + floor)
        if not inner.values.is_point:
            error = error + product(abs(a), b_radius)
        error = error.tocoo()
        rows, columns = (index.astype(int) for index in error.coords)
        values = Interval.around(product(a, b)[rows, columns], 1.01 * error.data)
        return Affine.collected(rows, columns, values, self.height)


def _run_sums(values: Interval, starts: Array) -> Interval:
    """Add up runs of entries. In floats, pairs and small whole numbers are added without needless widening."""
    sums = values.moved(lambda end: np.add.reduceat(end, starts))
    if values.is_exact:
        return sums
    counts = np.diff(starts, append=len(values.lo))
    size = np.add.reduceat(np.maximum(abs(values.lo), abs(values.hi)), starts)
    is_whole = np.logical_and.reduceat((values.lo == values.hi) & (values.lo == np.rint(values.lo)), starts)
    error = np.where(is_whole & (size < 2.0**53) | (counts <= 2), 0.0, 1.01 * UNIT * counts * size)
    pairs = np.flatnonzero(counts == 2)
    sums = sums.replaced(pairs, values[starts[pairs]] + values[starts[pairs] + 1])
    return sums + Interval(-error, error) if error.any() else sums


def _exact_sums(rows: Array, terms: Array, height: int) -> Array:
    sums = np.full(height, Interval.of(0.0, True).lo[0], dtype=object)
    np.add.at(sums, rows, terms)
    return sums
