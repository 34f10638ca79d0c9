"""The RBF kernel with three more digits than floats give, at a few times their cost (after Ozaki et al., 2012).

At a large C the terms of Kβ cancel, and the usual allowance for rounding is wider than the gap. So each number is
split into a high part, which lies on a grid so coarse that its products and sums are exact, and a small low part,
whose rounding is small in proportion. Rows, kernel values and β are all split in this way.
"""

import math
from typing import NamedTuple

import numpy as np

from robustsep.checker.kernel.tiles import EXP_ERROR, Tiles, read_only
from robustsep.data.arrays import Array, Matrix, dense
from robustsep.modelling.kernels import Kernel, squared_norms

WIDTH = 2**8
VALUE_BITS = 24
BETA_BITS = 20  # with the two above, 52 bits, so a tile's sum of high parts is exact
TABLE_BITS = 11  # the table of exp has about 2¹¹ entries for each unit of the exponent
MAX_EXPONENT = 40  # beyond it a value has no high part, and needs no entry
MAX_REST = 0.1  # of an exponent, after the table's part
OTHER_ROUNDINGS = EXP_ERROR + 12  # of a term, besides those of the long sums
LONG_UNIT = float(np.finfo(np.longdouble).eps) / 2


class SplitRows(NamedTuple):
    """Rows, extended so that the products of the two kinds of parts add up to the squared distances."""

    high: Array
    low: Array
    has_low: np.bool_


class SplitTile(NamedTuple):
    """Kernel values as high + low."""

    high: Array
    low: Array

    @property
    def T(self) -> "SplitTile":
        return SplitTile(self.high.T, self.low.T)

    def __matmul__(self, weights: Array) -> Array:
        beta = weights.astype(float)
        high = _on_grid(beta, math.frexp(abs(beta).max())[1] - BETA_BITS)
        return (self.high @ high).astype(np.longdouble) + self.high @ (beta - high) + self.low @ beta


class SplitTiles(Tiles):
    """exp(−γd) = table[m] exp(−γ(d − m step)), where m step is next to the high part of the squared distance d."""

    width = WIDTH

    def __init__(self, kernel: Kernel, X: Matrix) -> None:
        self.gamma = kernel.gamma
        self.X = X
        greatest, least = dense(X.max(axis=0)).ravel(), dense(X.min(axis=0)).ravel()
        widths = greatest - least
        # A high part is a little over 2²⁵ grid steps long at most, so the terms of a squared distance are below 2⁵³.
        self.grid_bits = math.frexp(np.linalg.norm(widths))[1] - 25
        grid = np.ldexp(1.0, self.grid_bits)
        self.centre = _on_grid((greatest + least) / 2, self.grid_bits)
        self.step = np.ldexp(1.0, -TABLE_BITS - math.frexp(self.gamma)[1])
        # The sizes of all the terms in the low part of an exponent add up to less than this.
        self.low_size = 5 * self.gamma * grid * (widths + grid).sum()
        self.max_rest = self.gamma * self.step / 2 + self.low_size
        self.is_usable = self.max_rest <= MAX_REST and abs(self.grid_bits) < 300 and 1e-200 < self.gamma < 1e200
        exponent = min(self.gamma * np.square(widths).sum() + 1, MAX_EXPONENT)
        count = int(exponent / (self.gamma * self.step)) + 2
        table = np.exp(np.arange(count, dtype=np.longdouble) * -(self.gamma * self.step))
        self.high_table = _on_grid(table, -VALUE_BITS).astype(float)
        self.low_table = (table - self.high_table).astype(float)
        read_only(self.centre, self.high_table, self.low_table)

    def _split(self, rows: Array) -> tuple[Array, Array, Array, Array]:
        """The rows' high and low parts about the centre, and those of their squared norms."""
        X = dense(self.X[rows])
        rounded = _on_grid(X, self.grid_bits)
        high, low = rounded - self.centre, X - rounded
        return high, low, squared_norms(high), (low * (2 * high + low)).sum(axis=1)

    def own(self, rows: Array) -> SplitRows:
        high, low, high_norms, low_norms = self._split(rows)
        ones = np.ones(len(rows))
        return SplitRows(np.c_[-2 * high, high_norms, ones], np.c_[-2 * high, -2 * low, low_norms, ones], low.any())

    def partners(self, columns: Array) -> SplitRows:
        high, low, high_norms, low_norms = self._split(columns)
        ones = np.ones(len(columns))
        return SplitRows(np.c_[high, ones, high_norms], np.c_[low, high + low, ones, low_norms], low.any())

    def values(self, own: SplitRows, partners: SplitRows) -> SplitTile:  # type: ignore[override]
        rest = own.high @ partners.high.T
        steps = np.minimum(np.rint(rest / self.step), len(self.high_table) - 1)
        places = steps.astype(np.intp)
        rest -= steps * self.step
        if own.has_low or partners.has_low:
            rest += own.low @ partners.low.T
        rest *= -self.gamma
        high, low = self.high_table.take(places), self.low_table.take(places)
        low += np.expm1(rest, out=rest) * (high + low)
        return SplitTile(high, low)

    def weights(self, columns: Array, beta: Array) -> Array:
        return beta[:, None].astype(np.longdouble)  # so that the tiles are added up in long doubles

    def error(self, rows: Array, columns: Array, beta: Array, sums: Array, additions: int) -> Array:
        """Only low parts and long doubles are rounded. No value is above 1, and the factor 1.2 covers exp(MAX_REST)."""
        low_share = self.max_rest + 2.0**-VALUE_BITS + self.width * 2.0**-BETA_BITS  # of a value, and of a tile's β
        low_roundings = additions + 3 * self.X.shape[1] + OTHER_ROUNDINGS
        long_roundings = len(columns) // self.width + OTHER_ROUNDINGS
        error = low_roundings * self.unit * low_share + long_roundings * LONG_UNIT
        return np.full(len(rows), 1.2 * error * abs(beta).sum())


def _on_grid(values: Array, bits: int) -> Array:
    """The nearest multiples of 2 to the power `bits`. Subtracting them from the values is exact."""
    return np.ldexp(np.rint(np.ldexp(values, -bits)), bits)
