"""Three ways to get kernel values between rows of X and of Z, each with a bound on its rounding."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix, dense
from robustsep.modelling.kernels import Gram, Kernel, squared_norms

EXP_ERROR = 8  # in units of rounding; NumPy tests its exp to within 2
MAX_EXPANDED = 1e5  # terms × γ‖x‖², beyond which ‖x‖² − 2xᵀz + ‖z‖² loses too many digits
MAX_SPARSE = 0.2  # the share of non-zeros up to which sparse products are the faster
MAX_UNCOMPILED = 3e7  # multiplications; less work than this does not repay loading a compiler
ALWAYS_DENSE = 2**20  # entries


class Tiles:
    """`values(own(rows), partners(columns))` is a tile. As it stands, this class takes its values on trust.

    That is right for a table or a caller's function, whose values are the kernel by definition.
    """

    width = 512
    unit = 2.0**-53

    def __init__(self, block: Callable[[Array, Array], Array], lengths: Any = None) -> None:
        self.block, self.lengths = block, lengths

    def are_for(self, gram: Gram) -> bool:
        """Whether these may be this matrix's values. Tiles that many problems share know which one they serve."""
        return True

    def ways(self, rows: Array) -> list[tuple["Tiles", Array]]:
        """The tiles that are accurate for these rows, each with a mask of the rows that it takes."""
        return [(self, np.ones(len(rows), bool))]

    def own(self, rows: Array) -> Any:
        return rows

    def partners(self, columns: Array) -> Any:
        return columns

    def values(self, own: Any, partners: Any) -> Array:
        return self.block(own, partners)

    def weights(self, columns: Array, beta: Array) -> Array:
        """β, and beside it whatever else `error` needs summed."""
        return beta[:, None]

    def error(self, rows: Array, columns: Array, beta: Array, sums: Array, additions: int) -> Array:
        """|kᵢⱼ| ≤ ‖φ(xᵢ)‖ ‖φ(xⱼ)‖ bounds the size of each term."""
        return 1.01 * additions * self.unit * self.lengths[rows] * (abs(beta) @ self.lengths[columns])


class Differences(Tiles):
    """The RBF kernel from the rows' differences. It is slow, but loses no digits wherever the rows lie."""

    width = 256

    def __init__(self, kernel: Kernel, X: Matrix, Z: Matrix) -> None:
        super().__init__(lambda rows, columns: kernel(X[rows], Z[columns]))
        self.terms = _max_terms(X) + _max_terms(Z)

    def weights(self, columns: Array, beta: Array) -> Array:
        return np.c_[beta, abs(beta)]

    def error(self, rows: Array, columns: Array, beta: Array, sums: Array, additions: int) -> Array:
        """An exponent t errs by a share, so a value k by that share of t k = −k log k, which is concave."""
        size = sums[:, 1]
        exponent = (np.log(abs(beta).sum()) - np.log(np.maximum(size, 1e-300))).clip(0)
        return 1.01 * self.unit * size * (additions + EXP_ERROR + (self.terms + 8) * exponent)


class Products(Tiles):
    """exp or a power of one matrix product, in which every row has been extended:

    exp(−γ‖x − z‖²) = exp((√(2γ) x, −γ‖x‖², 1) · (√(2γ) z, 1, −γ‖z‖²)),   γxᵀz + c = (√γ x, √c) · (√γ z, √c).

    A row's `reach` is γ‖x‖² (+ c). A product errs by at most `slip` times the sum of the two reaches for exp,
    and times their geometric mean for a power.
    """

    def __init__(self, kernel: Kernel, X: Matrix, Z: Matrix, dtype: Any = float) -> None:
        self.kernel, self.is_rbf, self.X, self.Z = kernel, kernel.name == "rbf", X, Z
        self.dtype, self.unit = np.dtype(dtype), float(np.finfo(dtype).eps) / 2
        left, right = _laid_out(X, Z)
        self.is_sparse = sp.issparse(left)
        self.is_compiled = self.is_sparse and self.dtype == float and X.shape[0] * right.nnz > MAX_UNCOMPILED
        # Distances do not depend on the origin, and rounding is least with it among the rows.
        is_centred = self.is_rbf and not self.is_sparse
        centre = _middle(right) if is_centred else 0.0
        self.left, self.reach = self._extended(left, centre)
        self.right, self.z_reach = (self.left, self.reach) if X is Z else self._extended(right, centre)
        self.terms = max(_max_terms(self.left), _max_terms(self.right))
        self.slip = 1.01 * (3 * self.terms + 24) * self.unit
        self.width = 512 if self.terms > 200 else 256
        self.is_linear = not self.is_rbf and kernel.degree == 1
        self.is_far = self.is_rbf & (self.slip * self.reach > 3 * MAX_EXPANDED * Tiles.unit)
        read_only(self.left, self.right, self.reach, self.z_reach, self.is_far)

    @property
    def mean_terms(self) -> float:
        return self.left.nnz / self.left.shape[0] if self.is_sparse else self.terms

    def ways(self, rows: Array) -> list[tuple[Tiles, Array]]:
        """Rows far from the centre need `Differences` instead."""
        is_far = self.is_far[rows]
        if not is_far.any():
            return super().ways(rows)
        return [(self, ~is_far), (Differences(self.kernel, self.X, self.Z), is_far)]

    def _extended(self, X: Matrix, centre: Any) -> tuple[Matrix, Array]:
        (n, p), number = X.shape, self.dtype.type
        scale, coef0 = np.sqrt(number(self.kernel.gamma) * (1 + self.is_rbf)), number(self.kernel.coef0)
        if self.is_sparse:
            scaled = X.astype(self.dtype) * scale
        else:
            rows = np.empty((n, p + 1 + self.is_rbf), self.dtype)
            scaled = np.subtract(X, centre, out=rows[:, :p], dtype=self.dtype)
            scaled *= scale
        reach = squared_norms(scaled) / 2 if self.is_rbf else squared_norms(scaled) + coef0
        extra = np.array([-reach, np.ones(n)]).T if self.is_rbf else np.full((n, 1), np.sqrt(coef0))
        if self.is_sparse:
            return sp.hstack([scaled, sp.csr_array(extra)], format="csr"), reach
        rows[:, p:] = extra
        return rows, reach

    def own(self, rows: Array) -> Any:
        if not self.is_compiled:
            return self.left[rows]
        from robustsep.checker.kernel.sparse_loops import Spread

        return Spread(self.left[rows])

    def partners(self, columns: Array) -> Matrix:
        """For exp the last two columns change places, so that each −γ‖x‖² meets a 1."""
        rows = self.right[columns]
        if self.is_rbf and self.is_sparse:
            is_last = rows.indices >= rows.shape[1] - 2
            rows.indices[is_last] = 2 * rows.shape[1] - 3 - rows.indices[is_last]
            rows.has_sorted_indices = False
        elif self.is_rbf:
            rows[:, -2:] = rows[:, :-3:-1].copy()
        return rows

    def products(self, own: Any, partners: Matrix) -> Array:
        return own.times(partners) if self.is_compiled else dense(own @ partners.T)

    def values(self, own: Any, partners: Matrix) -> Array:
        tile = self.products(own, partners)
        if not self.is_rbf:
            return power(tile, self.kernel.degree)
        if self._may_underflow:  # which is slow; the values lost are far below the allowance for it
            np.clip(tile, -700, 1, out=tile)
        return np.exp(tile, out=tile)

    @functools.cached_property
    def _may_underflow(self) -> bool:
        return np.sqrt(self.reach.max()) + np.sqrt(self.z_reach.max()) > 26

    def weights(self, columns: Array, beta: Array) -> Array:
        weights = [beta, abs(beta), abs(beta) * self.z_reach[columns]] if self.is_rbf else [beta]
        return np.array(weights, self.dtype).T.copy()

    def error(self, rows: Array, columns: Array, beta: Array, sums: Array, additions: int) -> Array:
        summing, degree = (additions + EXP_ERROR) * self.unit, self.kernel.degree
        if self.is_rbf:
            return 1.01 * ((summing + self.slip * self.reach[rows]) * sums[:, 1] + self.slip * sums[:, 2])
        size = self.reach[rows] ** (degree / 2) * (abs(beta) @ self.z_reach[columns] ** (degree / 2))
        return 1.01 * (degree * self.slip + summing) * size


def training_tiles(gram: Gram) -> Tiles:
    if gram.kernel.is_formula:
        return Products(gram.kernel, gram.X, gram.X)
    return Tiles(gram.block, gram.lengths)


def read_only(*matrices: Matrix) -> None:
    """Make every later write to these arrays an error."""
    for matrix in matrices:
        (matrix.data if sp.issparse(matrix) else matrix).flags.writeable = False


def power(values: Array, degree: int) -> Array:
    """By repeated squaring, which is many times faster than NumPy's general power."""
    if degree == 1:
        return values
    half = power(values * values, degree // 2)
    return half * values if degree % 2 else half


def _middle(X: Array) -> Array:
    """The median of each column, in a sample of the rows."""
    sample = np.sort(X[:: len(X) // 100 + 1], axis=0)
    return sample[len(sample) // 2]


def _max_terms(X: Matrix) -> int:
    return int(np.diff(X.indptr).max()) if sp.issparse(X) else X.shape[1]


def _laid_out(X: Matrix, Z: Matrix) -> tuple[Matrix, Matrix]:
    """Both dense, or both sparse and without their empty columns, whichever multiplies faster."""
    both: tuple[Matrix, ...] = (X,) if X is Z else (X, Z)
    cells = sum(M.shape[0] * M.shape[1] for M in both)
    is_large = X.shape[0] * Z.shape[0] * Z.shape[1] > 100 * MAX_UNCOMPILED
    may_be_sparse = is_large or cells > ALWAYS_DENSE and any(map(sp.issparse, both))
    if may_be_sparse and sum(M.nnz if sp.issparse(M) else np.count_nonzero(M) for M in both) <= MAX_SPARSE * cells:
        both = tuple(map(sp.csr_array, both))
        used = np.flatnonzero(np.bincount(np.concatenate([[0], *(M.indices for M in both)])))
        both = tuple(M[:, used] for M in both)
    else:
        both = tuple(map(dense, both))
    return both[0], both[-1]
