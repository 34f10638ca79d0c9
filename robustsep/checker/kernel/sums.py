"""Kβ with a bound on its rounding, a tile at a time and on all cores. The kernel matrix is never held.

A pass over the kernel is most of what a check costs, and a solver needs the same pass to know when to stop. So `Sums`
is a read-only value that only this file makes. A solver may hold one, and hand it back as a starting place.
"""

from dataclasses import dataclass, field

import numpy as np

from robustsep.checker.kernel.split_tiles import SplitTiles
from robustsep.checker.kernel.tiles import Products, Tiles, read_only, training_tiles
from robustsep.checker.point import Point
from robustsep.checker.rounding import SLACK, TINY, UNIT
from robustsep.data.arrays import Array, Matrix
from robustsep.modelling.kernels import Gram, Kernel
from robustsep.operators.clock import keep_time
from robustsep.operators.threads import parallel_map

ROWS_AT_ONCE = 2**15  # of new data
STRIPS_AT_ONCE = 32
SHORT_PASS = 2**22  # kernel values
SPOT_CHECKS = 4  # rows
MAX_SPLIT = 2**25  # entries of X, which split tiles lay out densely
MAX_EXTENDED = 4e9  # multiplications in long doubles


@dataclass(frozen=True, eq=False)
class Sums:
    """f = Kβ on the training rows, with |f − Kβ| ≤ error in each entry."""

    gram: Gram
    tiles: Tiles
    beta: Array
    f: Array
    error: Array

    def __post_init__(self) -> None:
        read_only(self.beta, self.f, self.error)

    @classmethod
    def zero(cls, gram: Gram, tiles: Tiles | None = None) -> "Sums":
        """The sums at β = 0. Those that follow from them get their kernel values from the same tiles."""
        zeros = np.zeros(gram.X.shape[0])
        return cls(gram, tiles or training_tiles(gram), zeros, zeros, zeros)

    def at(self, beta: Array) -> "Sums":
        """The sums at another β. If few of its entries differ, only those columns of K are computed."""
        changes = np.count_nonzero(beta != self.beta)
        if not changes:
            return self
        if 1.2 * changes > np.count_nonzero(beta):
            return Sums(self.gram, self.tiles, beta.copy(), *_product(self.tiles, beta))
        step, lengths = beta - self.beta, self.gram.lengths
        change, change_error = _product(self.tiles, step)
        step_error = 1.01 * UNIT * lengths * (abs(step) @ lengths)
        f = self.f + change
        error = (self.error + change_error + step_error + UNIT * abs(f)) * (1 + SLACK)
        return Sums(self.gram, self.tiles, beta.copy(), f, error)

    def divided_by(self, divisor: float) -> "Sums":
        """The sums at β over a positive number, without another pass. Each entry of that β is rounded."""
        beta, f, lengths = self.beta / divisor, self.f / divisor, self.gram.lengths
        # Since |f| is at most lengths × (|β| · lengths) but for its error, this covers the rounding of f too.
        rounding = 2.02 * UNIT * lengths * (abs(beta) @ lengths)
        underflow = TINY * max(1.0, lengths.max() * lengths.sum())
        return Sums(self.gram, self.tiles, beta, f, 1.01 * self.error / divisor + rounding + underflow)

    def passes_spot_check(self) -> bool:
        """Whether a few entries, computed again, agree with f to within both errors."""
        support = np.flatnonzero(self.beta)
        if not len(support):
            return not self.f.any()
        rows = np.arange(0, len(self.f), len(self.f) // SPOT_CHECKS + 1)
        f, error = _entries(self.tiles, rows, support, self.beta[support])
        return bool((abs(f - self.f[rows]) <= error + self.error[rows]).all())


@dataclass(frozen=True, eq=False)
class PointWithSums(Point):
    """A solver's point, and sums at or near its β. A certificate keeps the point alone."""

    sums: Sums | None = field(default=None, repr=False)


def starting_sums(gram: Gram, point: Point) -> Sums:
    """The sums that came with a point, if they are for this kernel matrix and pass a spot check. Otherwise zero."""
    sums = point.sums if isinstance(point, PointWithSums) else None
    if sums is not None and sums.gram is gram and sums.tiles.are_for(gram) and sums.passes_spot_check():
        return sums
    return Sums.zero(gram)


def finer_tiles(gram: Gram, columns: int) -> Tiles | None:
    """Tiles with about three more digits, if there are any that can afford so many columns."""
    n, p = gram.X.shape
    if gram.kernel.name == "rbf" and n * p <= MAX_SPLIT:
        tiles = SplitTiles(gram.kernel, gram.X)
        if tiles.is_usable:
            return tiles
    if gram.kernel.is_formula and n * columns * (p + 10) <= MAX_EXTENDED:
        return Products(gram.kernel, gram.X, gram.X, np.longdouble)
    return None


def kernel_sums(kernel: Kernel, X: Matrix, Z: Matrix, beta: Array) -> Array:
    """Σⱼ βⱼ k(x, zⱼ) for each row x of X, without a bound on the rounding."""

    def sums(part: Matrix) -> Array:
        rows, columns = np.arange(part.shape[0]), np.arange(len(beta))
        if not kernel.is_formula or kernel.coef0 < 0:  # another library's model may have such a kernel
            return _rectangle(Tiles(lambda i, j: kernel(part[i], Z[j])), rows, columns, beta[:, None])[:, 0]
        f = np.empty(len(rows))
        for way, is_chosen in Products(kernel, part, Z).ways(rows):
            f[is_chosen] = _rectangle(way, rows[is_chosen], columns, beta[:, None])[:, 0]
        return f

    if not len(beta):
        return np.zeros(X.shape[0])
    return np.concatenate([sums(X[span]) for span in spans(X.shape[0], ROWS_AT_ONCE)])


def _product(tiles: Tiles, beta: Array) -> tuple[Array, Array]:
    """Kβ, and a bound on the error of each entry."""
    support = np.flatnonzero(beta)
    if not len(support):
        return np.zeros(len(beta)), np.zeros(len(beta))
    return _entries(tiles, np.arange(len(beta)), support, beta[support])


def _entries(tiles: Tiles, rows: Array, support: Array, beta: Array) -> tuple[Array, Array]:
    """K[rows, support] @ β, and a bound on the error of each entry. The rows are distinct and in order."""
    f, error = np.empty(len(rows)), np.empty(len(rows))
    for way, is_chosen in tiles.ways(rows):
        if not is_chosen.any():
            continue
        sums = _weighted(way, rows[is_chosen], support, way.weights(support, beta))
        additions = min(len(support), way.width + len(support) // way.width + 1)  # the product counts as one
        f[is_chosen] = sums[:, 0]
        error[is_chosen] = way.error(rows[is_chosen], support, beta, sums, additions)
    return f, error + UNIT * abs(f) + TINY * (1 + abs(beta).sum())


def _weighted(tiles: Tiles, rows: Array, columns: Array, weights: Array) -> Array:
    """K[rows, columns] @ weights, by the cheapest route. Each adds up a tile's terms first, and then the tiles."""
    if isinstance(tiles, Products) and tiles.is_linear:  # X(Xᵀβ)
        parts = spans(len(columns), tiles.width)
        return tiles.left[rows] @ sum(tiles.right[columns[part]].T @ weights[part] for part in parts)
    if max(len(rows), len(columns)) <= tiles.width:
        return tiles.values(tiles.own(rows), tiles.partners(columns)) @ weights
    if len(columns) <= tiles.width:
        return _rectangle(tiles, rows, columns, weights)
    is_column = np.isin(rows, columns)
    if np.count_nonzero(is_column) < len(columns) / 2:
        return _rectangle(tiles, rows, columns, weights)
    sums = np.empty((len(rows), weights.shape[1]), weights.dtype)
    sums[is_column] = _square(tiles, columns, weights)[np.isin(columns, rows)]
    sums[~is_column] = _rectangle(tiles, rows[~is_column], columns, weights)
    return sums


def spans(count: int, width: int) -> list[slice]:
    return [slice(start, start + width) for start in range(0, count, width)]


def _keep_time(values: int) -> None:
    """Raise OutOfTime in a long pass. A short one is finished, so that an answer found in time is still checked."""
    if values > SHORT_PASS:
        keep_time()


def _rectangle(tiles: Tiles, rows: Array, columns: Array, weights: Array) -> Array:
    """K[rows, columns] @ weights."""
    sums, parts = np.zeros((len(rows), weights.shape[1]), weights.dtype), spans(len(columns), tiles.width)
    partners = [(tiles.partners(columns[part]), weights[part]) for part in parts if len(rows)]

    def strip(span: slice) -> None:
        own = tiles.own(rows[span])
        for partner, weight in partners:
            _keep_time(len(rows) * len(columns))
            sums[span] += tiles.values(own, partner) @ weight

    parallel_map(strip, spans(len(rows), tiles.width))
    return sums


def _square(tiles: Tiles, rows: Array, weights: Array) -> Array:
    """K[rows, rows] @ weights. By symmetry, each tile below the diagonal also serves for its mirror image."""
    parts = spans(len(rows), tiles.width)
    partners = [tiles.partners(rows[part]) for part in parts]

    def strip(k: int) -> Array:
        own, here = tiles.own(rows[parts[k]]), parts[k]
        sums = np.zeros_like(weights[: here.stop])
        for part, partner in zip(parts[: k + 1], partners):
            _keep_time(len(rows) ** 2)
            values = tiles.values(own, partner)
            sums[here] += values @ weights[part]
            if part is not here:
                sums[part] = values.T @ weights[here]
        return sums

    total, longest_first = np.zeros_like(weights), range(len(parts))[::-1]
    for batch in spans(len(parts), STRIPS_AT_ONCE):  # added in a fixed order, whichever thread ends first
        for sums in parallel_map(strip, longest_first[batch]):
            total[: len(sums)] += sums
    return total
