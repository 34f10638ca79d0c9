"""Kernels k(x, z) = φ(x)ᵀφ(z), and their Gram matrix K on the training rows. (Hsieh, "Kernel SVM")"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.atoms.family import Family
from robustsep.data.arrays import Array, Matrix, as_numbers, dense
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, flag, number, require_memory, unknown

NAMES = ("linear", "rbf", "poly", "precomputed")
MAX_TESTED = 5000  # rows; a kernel that no theorem covers is tested for definiteness up to here
SINGLE_PRECISION = 2.0**-22  # a Gram matrix may have been computed that coarsely
LARGEST_ENTRY = 1e150


def _radial(*, gamma: float | None = None) -> None: ...
def _polynomial(*, gamma: float | None = None, degree: int = 3, coef0: float = 0.0) -> None: ...


# Only which numbers each kernel takes. `kernel_named` validates them, since gamma's default depends on the data.
KERNELS = Family("kernel", {"linear": lambda: None, "rbf": _radial, "poly": _polynomial, "precomputed": lambda: None})

KernelChoice = str | Callable[[Matrix, Matrix], Any]


@dataclass(frozen=True, eq=False)
class Kernel:
    """One of NAMES with its numbers, or a function from two sets of rows to their matrix of kernel values."""

    name: KernelChoice
    gamma: float = 1.0
    degree: int = 1
    coef0: float = 0.0

    @property
    def is_formula(self) -> bool:
        """These three are positive semidefinite by theorem."""
        return self.name in ("linear", "rbf", "poly")

    def __call__(self, X: Matrix, Z: Matrix) -> Array:
        if callable(self.name):
            values = as_numbers(dense(self.name(X, Z)), "The kernel's result")
            if values.shape != (shape := (X.shape[0], Z.shape[0])):
                raise InputError(f"kernel(X, Z) must return a matrix of shape {shape}, not {values.shape}.")
            return values
        if self.name == "rbf":
            return np.exp(-self.gamma * squared_distances(X, Z))
        return (self.gamma * dense(X @ Z.T) + self.coef0) ** self.degree

    def monomials(self, X: Array) -> Array:
        """φ(x) of the polynomial kernel, by the multinomial theorem."""
        columns = [
            *(math.sqrt(self.gamma) * X.T),
            *[np.full(len(X), math.sqrt(self.coef0))] * (self.coef0 > 0),
        ]
        features = []
        for factors in itertools.combinations_with_replacement(range(len(columns)), self.degree):
            ways = math.factorial(self.degree) / math.prod(map(math.factorial, Counter(factors).values()))
            features.append(math.sqrt(ways) * math.prod(columns[k] for k in factors))
        return np.column_stack(features)


@dataclass(frozen=True, eq=False)
class Gram:
    """Kᵢⱼ = k(xᵢ, xⱼ), a block at a time. Only a kernel that had to be tested is held whole, as `table`."""

    kernel: Kernel
    X: Matrix
    table: Array | None = None
    noise: float = 0.0  # the test showed that table + noise I is positive definite
    shift: float = 0.0  # what the table's diagonal was raised by, as a share of its largest entry

    @property
    def is_assumed(self) -> bool:
        return self.table is None and not self.kernel.is_formula

    def block(self, rows: Array, columns: Array) -> Array:
        if self.table is not None:
            return self.table[np.ix_(rows, columns)]
        if self.kernel.name == "precomputed":
            return dense(self.X[np.ix_(rows, columns)])
        return self.kernel(self.X[rows], self.X[columns])

    @functools.cached_property
    def diagonal(self) -> Array:
        kernel, n = self.kernel, self.X.shape[0]
        if kernel.name == "rbf":
            return np.ones(n)
        if kernel.is_formula:
            return (kernel.gamma * squared_norms(self.X) + kernel.coef0) ** kernel.degree
        parts = np.array_split(np.arange(n), -(-n // 64))
        return np.concatenate([self.block(rows, rows).diagonal() for rows in parts])

    @property
    def lengths(self) -> Array:
        """‖φ(xᵢ)‖."""
        return np.sqrt(abs(self.diagonal) + self.noise)

    @property
    def dimension(self) -> float:
        """Of feature space. A polynomial kernel has a feature for each monomial."""
        kernel, p = self.kernel, self.X.shape[1]
        is_finite = kernel.name in ("linear", "poly")
        return math.comb(p + (kernel.coef0 > 0) + kernel.degree - 1, kernel.degree) if is_finite else math.inf

    def features(self, rows: Array | None = None) -> Matrix:
        """Rows φ(xᵢ) with ΦΦᵀ = K. However large feature space is, n rows span at most n dimensions of it."""
        from scipy.linalg.lapack import dpstrf

        if self.kernel.name == "linear" and rows is None:
            return self.X
        rows = np.arange(self.X.shape[0]) if rows is None else rows
        if self.dimension <= len(rows):
            return self.kernel.monomials(dense(self.X[rows]))
        require_memory(24 * len(rows) ** 2, "The whole kernel matrix", 'solver="auto" never builds it.')
        K = self.block(rows, rows)
        size = np.sqrt(np.where(K.diagonal() > 0, K.diagonal(), 1))
        if not self.kernel.is_formula:  # its small entries may be no more accurate than its large ones
            size[:] = size.max()
        factor, order, rank, _ = dpstrf(K / size / size[:, None], lower=True, tol=4e-16)
        return np.tril(factor)[np.argsort(order), : max(rank, 1)] * (size[:, None] * bool(rank))


def gram_of(
    data: Dataset,
    kernel: KernelChoice,
    gamma: float | None = None,
    degree: int = 3,
    coef0: float = 0.0,
    assume_psd: bool = False,
) -> Gram:
    """Validate a kernel's parameters, and make sure that it is positive semidefinite."""
    gram = Gram(kernel_named(data, kernel, gamma, degree, coef0), data.X)
    if kernel == "precomputed" and data.n != data.p:
        raise InputError(f"A precomputed kernel must be square, but X is {data.n:,} x {data.p:,}.")
    with np.errstate(over="ignore"):
        if kernel == "poly" and not gram.diagonal.max() <= LARGEST_ENTRY:
            raise InputError(f"The kernel's values exceed {LARGEST_ENTRY:g}. Lower gamma or degree, or scale X.")
    if flag("assume_psd", assume_psd) or gram.kernel.is_formula:
        return gram
    if data.n > MAX_TESTED:
        raise InputError(
            f"A kernel of your own is tested for being positive semidefinite up to {MAX_TESTED:,} rows, and "
            f"there are {data.n:,}. Pass assume_psd=True if you know that it is."
        )
    return _tested(gram)


def kernel_named(data: Dataset, name: KernelChoice, gamma: Any, degree: int, coef0: float) -> Kernel:
    if not callable(name) and (not isinstance(name, str) or name not in NAMES):
        raise unknown("kernel", name, NAMES)
    if isinstance(gamma, str):
        named = {"scale": None, "auto": 1 / data.p}  # as in scikit-learn
        if gamma not in named:
            raise InputError(f'gamma must be a number, "scale" or "auto", not {gamma!r}.')
        gamma = named[gamma]
    gamma = None if gamma is None else number("gamma", gamma, above=0)
    if number("degree", degree, least=1, most=100) % 1:
        raise InputError(f"degree must be a whole number, not {degree:g}, or the kernel is not semidefinite.")
    if number("coef0", coef0) < 0 and name == "poly":
        raise InputError(f"With coef0 = {coef0:g} < 0 the polynomial kernel is not positive semidefinite.")
    if name not in ("rbf", "poly"):
        return Kernel(name)
    return Kernel(name, gamma or automatic_gamma(data), int(degree), float(coef0))


def automatic_gamma(data: Dataset) -> float:
    """1 / (p × the variance of X's entries), with each row counted as often as its weight says."""
    X, share = data.X, data.sample_weight / data.sample_weight.sum()
    mean = (share @ X).sum() / data.p
    if data.is_sparse:
        deviations = sp.csr_array((X.data - mean, X.indices, X.indptr), X.shape)
        squares = squared_norms(deviations) + (data.p - np.diff(X.indptr)) * mean**2
    else:
        squares = np.concatenate([squared_norms(X[i : i + 1024] - mean) for i in range(0, data.n, 1024)])
    spread = float(share @ squares)
    return 1 / spread if spread > max(data.p * (1e-15 * mean) ** 2, 1e-300) else 1.0


def squared_norms(X: Matrix) -> Array:
    if not sp.issparse(X):
        return np.einsum("ij,ij->i", X, X)
    sums = np.add.reduceat(np.append(X.data**2, 0), X.indptr[:-1])  # SciPy's product takes time for every column
    return np.where(np.diff(X.indptr) > 0, sums, 0)


def squared_distances(X: Matrix, Z: Matrix) -> Array:
    """‖x − z‖² from the differences, which lose no digits to an offset."""
    from scipy.spatial.distance import cdist

    if not (sp.issparse(X) or sp.issparse(Z)):
        return cdist(X, Z, "sqeuclidean")
    X, Z = sp.csr_array(X), sp.csr_array(Z)
    used, total = np.union1d(X.indices, Z.indices), np.zeros((X.shape[0], Z.shape[0]))
    for columns in np.array_split(used, len(used) // 1024 + 1):
        total += cdist(X[:, columns].toarray(), Z[:, columns].toarray(), "sqeuclidean")
    return total


def _tested(gram: Gram) -> Gram:
    """Hold the matrix, if rounding explains whatever it lacks of being symmetric and semidefinite."""
    import scipy.linalg as sl

    K = gram.block(*[np.arange(gram.X.shape[0])] * 2)
    n, largest = len(K), float(abs(K).max())
    i, j = np.unravel_index(abs(K - K.T).argmax(), K.shape)
    if abs(K[i, j] - K[j, i]) > 16 * SINGLE_PRECISION * largest:
        raise InputError(
            f"The kernel is not symmetric, so not positive semidefinite: K[{i}, {j}] is {K[i, j]:.9g} and "
            f"K[{j}, {i}] is {K[j, i]:.9g}. If that is only rounding, use (K + K.T) / 2."
        )
    K = (K + K.T) / 2
    noise, raised = 16 * n * 2.0**-53 * largest, K.copy()
    raised.flat[:: n + 1] += noise
    if not largest or not sl.lapack.dpotrf(raised.T, overwrite_a=True, clean=False)[1]:
        return Gram(gram.kernel, gram.X, K, noise)
    least = float(sl.eigvalsh(K, subset_by_index=(0, 0))[0])
    if -least > SINGLE_PRECISION * largest * math.sqrt(squared_norms(K / largest).sum()):
        raise InputError(
            f"The kernel is not positive semidefinite: its matrix has the eigenvalue {least:.3g}, more than "
            "rounding explains. No feature space has these inner products, and the problem is not convex. "
            "If it was written to a file with few digits, write it again with 17, or add "
            f"{1.01 * abs(least):.3g} to its diagonal: K + {1.01 * abs(least):.3g} * np.eye(len(K)) is semidefinite."
        )
    K.flat[:: n + 1] += abs(least)
    return Gram(gram.kernel, gram.X, K, noise, abs(least) / largest)
