"""Sums Σⱼ βⱼ k(x, zⱼ) with a bound on their rounding, a tile at a time. The kernel matrix is never held."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from formulations.arrays import Array, Matrix
from formulations.kernels import Gram, Kernel, squared_distances, squared_norms
from robustsep.passes.rows import dense
from robustsep.threads import parallel_map

UNIT = 2.0**-53
EXP_ERROR = 8  # in units; NumPy's exp keeps within 2
MOST_EXPANDED = 1e6  # p γ‖x‖², beyond which ‖x‖² − 2xᵀz + ‖z‖² loses too many digits
LEAST_DENSITY, MOST_DENSE_BYTES = 0.02, 2**28  # where sparse rows multiply faster as dense ones


class Tiles:
    """Kernel values between rows of X and rows of Z, for a kernel that has a formula.

    Each is exp or a power of one entry of left @ right.T. In floats that entry errs by at most
    `slip` × (reach of x + reach of z) for exp, and `slip` × √(reach of x × reach of z) for a power.
    """

    def __init__(self, kernel: Kernel, X: Matrix, Z: Matrix) -> None:
        self.kernel, self.is_rbf, is_same = kernel, kernel.name == "rbf", X is Z
        X, Z = (_compact(X),) * 2 if is_same else _alike(_compact(X), Z)
        self.X, self.Z = X, Z
        terms = max(int(np.diff(M.indptr).max()) for M in (X, Z)) if sp.issparse(X) else X.shape[1]
        centre = Z.mean(axis=0) if self.is_rbf and not sp.issparse(X) else 0.0
        self.left, self.reach = self._extended(X, centre)
        self.right, self.z_reach = (self.left, self.reach) if is_same else self._extended(Z, centre)
        self.slip = 1.01 * (3 * terms + 24) * UNIT
        is_small = X.shape[0] * Z.shape[0] * X.shape[1] <= 10**6
        self.is_direct = self.is_rbf and (is_small or terms * self.z_reach.max() > MOST_EXPANDED)
        self.terms, self.width = terms, 512 if terms > 200 or sp.issparse(X) else 256

    def _extended(self, X: Matrix, centre: Any) -> tuple[Matrix, Array]:
        """Rows (√(2γ) x, −γ‖x‖², 1) for exp, and (√γ x, √coef0) for a power."""
        scale, n = np.sqrt(self.kernel.gamma * (1 + self.is_rbf)), X.shape[0]
        if sp.issparse(X):
            scaled = X * scale
        else:
            rows = np.empty((n, X.shape[1] + 1 + self.is_rbf))
            scaled = np.subtract(X, centre, out=rows[:, : X.shape[1]])
            scaled *= scale
        reach = squared_norms(scaled) / 2 if self.is_rbf else squared_norms(scaled) + self.kernel.coef0
        extra = np.c_[-reach, np.ones(n)] if self.is_rbf else np.full((n, 1), np.sqrt(self.kernel.coef0))
        if sp.issparse(X):
            return sp.hstack([scaled, sp.csr_array(extra)], format="csr"), reach
        rows[:, X.shape[1] :] = extra
        return rows, reach

    def partners(self, columns: Array) -> Matrix:
        """These rows of Z, in the form that `values` takes."""
        return self.Z[columns] if self.is_direct else self.swapped(self.right[columns])

    def swapped(self, rows: Matrix) -> Matrix:
        """For exp, the last two columns change places, so that each −γ‖x‖² meets a 1."""
        if self.is_rbf and sp.issparse(rows):
            return rows[:, np.r_[: rows.shape[1] - 2, -1, -2]]
        if self.is_rbf:
            rows[:, -2:] = rows[:, :-3:-1].copy()
        return rows

    def own(self, rows: Array) -> Matrix:
        """These rows of X, likewise."""
        return (self.X if self.is_direct else self.left)[rows]

    def values(self, own: Matrix, partners: Matrix) -> Array:
        if self.is_direct:
            return np.exp(-self.kernel.gamma * squared_distances(own, partners))
        inner = dense(own @ partners.T)
        return np.exp(inner, out=inner) if self.is_rbf else power(inner, self.kernel.degree)

    def error(self, columns: Array, beta: Array, size: Array, far: Array, additions: int) -> Array:
        """`size` is Σ |βⱼ| kᵢⱼ and `far` is Σ |βⱼ| kᵢⱼ reachⱼ; a power has no use for them."""
        summing, weight, degree = (additions + EXP_ERROR) * UNIT, abs(beta), self.kernel.degree
        if not self.is_rbf:  # |kᵢⱼ| ≤ √(kᵢᵢkⱼⱼ)
            size = self.reach ** (degree / 2) * (weight @ self.z_reach[columns] ** (degree / 2))
            return 1.01 * (degree * self.slip + summing) * size
        if not self.is_direct:
            return 1.01 * (summing * size + self.slip * (self.reach * size + far))
        # An exponent t errs by a share, so the value by that share of t e⁻ᵗ, which is concave in the value.
        share = (2 * self.terms + 8) * UNIT
        return (
            1.01
            * size
            * (summing + share * (np.log(weight.sum()) - np.log(np.maximum(size, 1e-300))).clip(0))
        )


def power(values: Array, degree: int) -> Array:
    """By repeated squaring, which is many times faster than NumPy's general power."""
    if degree == 1:
        return values
    half = power(values * values, degree // 2)
    return half * values if degree % 2 else half


def kernel_sums(kernel: Kernel, X: Matrix, Z: Matrix, beta: Array) -> Array:
    """Σⱼ βⱼ k(x, zⱼ) for each row x of X."""
    sums, columns = np.zeros(X.shape[0]), np.arange(len(beta))
    for start in range(0, X.shape[0] if len(beta) else 0, 2**15):
        part = X[start : start + 2**15]
        tiles = (
            Tiles(kernel, part, Z) if kernel.is_formula else _Given(lambda i, j, A=part: kernel(A[i], Z[j]))
        )
        sums[start : start + 2**15] = _rectangle(tiles, np.arange(part.shape[0]), columns, beta[:, None])[
            :, 0
        ]
    return sums


def training_tiles(gram: Gram) -> Any:
    return Tiles(gram.kernel, gram.X, gram.X) if gram.kernel.is_formula else _Given(gram.block, gram)


def training_sums(tiles: Any, beta: Array) -> tuple[Array, Array]:
    """K β, and a bound on the error of each entry."""
    support, others = np.flatnonzero(beta), np.flatnonzero(beta == 0)
    if not len(support):
        return np.zeros(len(beta)), np.zeros(len(beta))
    weights = np.c_[beta, abs(beta), abs(beta) * tiles.z_reach, np.zeros(len(beta))][support]
    sums = np.empty((len(beta), 4))
    sums[support], sums[others] = (
        _square(tiles, support, weights),
        _rectangle(tiles, others, support, weights),
    )
    additions = min(len(support), tiles.width + len(support) // tiles.width + 16)
    error = tiles.error(support, beta[support], sums[:, 1], sums[:, 2], additions)
    return sums[:, 0], error + 1e-300 * (1 + abs(beta).sum())  # underflow


def sums_on(tiles: Any, rows: Array, beta: Array) -> Array:
    """These entries of K β."""
    support = np.flatnonzero(beta)
    return _rectangle(tiles, rows, support, beta[support, None])[:, 0]


class _Given:
    """Tiles of a kernel that is a table or the caller's function. Its values are exact by definition."""

    width, z_reach = 512, 0.0

    def __init__(self, values: Callable[[Array, Array], Array], gram: Any = None) -> None:
        self.values, self.gram = values, gram

    own = partners = staticmethod(lambda rows: rows)

    def error(self, columns: Array, beta: Array, size: Array, far: Array, additions: int) -> Array:
        lengths = np.sqrt(abs(self.gram.diagonal) + self.gram.noise)
        return 1.01 * (additions + 2) * UNIT * lengths * (abs(beta) @ lengths[columns])


def _spans(count: int, width: int) -> list[slice]:
    return [slice(start, start + width) for start in range(0, count, width)]


def _rectangle(tiles: Any, rows: Array, columns: Array, weights: Array) -> Array:
    """K[rows, columns] @ weights."""
    partners = [(tiles.partners(columns[span]), weights[span]) for span in _spans(len(columns), tiles.width)]
    sums = np.zeros((len(rows), weights.shape[1]))

    def strip(span: slice) -> None:
        own = tiles.own(rows[span])
        for partner, weight in partners:
            sums[span] += tiles.values(own, partner) @ weight

    parallel_map(strip, _spans(len(rows), tiles.width))
    return sums


def _square(tiles: Any, rows: Array, weights: Array) -> Array:
    """K[rows, rows] @ weights. By symmetry, each tile below the diagonal also serves for its mirror image."""
    spans = _spans(len(rows), tiles.width)
    partners = [tiles.partners(rows[span]) for span in spans]

    def strip(k: int) -> Array:
        own, here = tiles.own(rows[spans[k]]), spans[k]
        sums = np.zeros_like(weights[: here.stop])
        for span, partner in zip(spans[: k + 1], partners):
            values = tiles.values(own, partner)
            sums[here] += values @ weights[span]
            if span is not here:
                sums[span] = values.T @ weights[here]
        return sums

    total, order = np.zeros_like(weights), iter(range(len(spans))[::-1])
    while batch := list(itertools.islice(order, 32)):  # added in a fixed order, whichever thread ends first
        for sums in parallel_map(strip, batch):
            total[: len(sums)] += sums
    return total


def _compact(X: Matrix) -> Matrix:
    cells = X.shape[0] * X.shape[1]
    is_full = sp.issparse(X) and X.nnz >= LEAST_DENSITY * cells and 8 * cells <= MOST_DENSE_BYTES
    return X.toarray() if is_full else X


def _alike(X: Matrix, Z: Matrix) -> tuple[Matrix, Matrix]:
    Z = _compact(Z)
    return (sp.csr_array(X), sp.csr_array(Z)) if sp.issparse(X) or sp.issparse(Z) else (X, Z)
