"""Sums Σⱼ βⱼ k(x, zⱼ), a tile at a time and on all cores. The kernel matrix is never held."""

import numpy as np

from robustsep.data.arrays import Array, Matrix
from robustsep.modelling.kernels import Kernel
from robustsep.operators.kernel_tiles import Differences, Products, Tiles
from robustsep.operators.rows import Rows
from robustsep.operators.threads import parallel_map

ROWS_AT_ONCE = 2**15  # of new data
STRIPS_AT_ONCE = 32


def kernel_sums(kernel: Kernel, X: Matrix, Z: Matrix, beta: Array) -> Array:
    """Σⱼ βⱼ k(x, zⱼ) for each row x of X."""

    def sums(part: Matrix) -> Array:
        rows, columns = np.arange(part.shape[0]), np.arange(len(beta))
        if not kernel.is_formula or kernel.coef0 < 0:  # another library's model may have such a kernel
            return _rectangle(Tiles(lambda i, j: kernel(part[i], Z[j])), rows, columns, beta[:, None])[:, 0]
        tiles, f = Products(kernel, part, Z), np.empty(len(rows))
        for way, chosen in ((tiles, ~tiles.is_far), (Differences(kernel, part, Z), tiles.is_far)):
            f[chosen] = _rectangle(way, rows[chosen], columns, beta[:, None])[:, 0]
        return f

    if not len(beta):
        return np.zeros(X.shape[0])
    return np.concatenate([sums(X[span]) for span in spans(X.shape[0], ROWS_AT_ONCE)])


def training_sums(tiles: Tiles, beta: Array) -> tuple[Array, Array]:
    """Kβ on the training rows, and a bound on the error of each entry."""
    n, support = len(beta), np.flatnonzero(beta)
    f, error, beta = np.zeros(n), np.zeros(n), beta[support]
    if not len(support):
        return f, error
    is_left = np.ones(n, bool)

    def fill(way: Tiles, rows: Array, sums: Array, additions: int = 0) -> None:
        additions = additions or min(len(support), way.width + len(support) // way.width) + 4
        f[rows], error[rows] = sums[:, 0], way.error(rows, support, beta, sums, additions)
        is_left[rows] = False

    if isinstance(tiles, Products) and not tiles.is_rbf and tiles.kernel.degree == 1:  # X(Xᵀβ) is far cheaper
        vectors = Rows(tiles.right[support])
        fill(tiles, np.arange(n), (tiles.left @ vectors.tdot(beta))[:, None], vectors.longest_sum + 4)
    far = np.flatnonzero(tiles.is_far) if isinstance(tiles, Products) else support[:0]
    weights = tiles.weights(support, beta)
    if is_left.any() and 2 * len(far) < n:
        fill(tiles, support, _square(tiles, support, weights))
    if isinstance(tiles, Products) and len(far):
        slowly = Differences(tiles.kernel, tiles.X, tiles.Z)
        fill(slowly, far, _rectangle(slowly, far, support, slowly.weights(support, beta)))
    rest = np.flatnonzero(is_left)
    fill(tiles, rest, _rectangle(tiles, rest, support, weights))
    return f, error + Tiles.unit * abs(f) + 1e-300 * (1 + abs(beta).sum())  # the last term is for underflow


def spans(count: int, width: int) -> list[slice]:
    return [slice(start, start + width) for start in range(0, count, width)]


def _rectangle(tiles: Tiles, rows: Array, columns: Array, weights: Array) -> Array:
    """K[rows, columns] @ weights."""
    sums, parts = np.zeros((len(rows), weights.shape[1]), weights.dtype), spans(len(columns), tiles.width)
    partners = [(tiles.partners(columns[part]), weights[part]) for part in parts if len(rows)]

    def strip(span: slice) -> None:
        own = tiles.own(rows[span])
        for partner, weight in partners:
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
