"""The one seam between algorithms and data: products with X, its Gram matrix, and chosen rows.

Each pass visits blocks of rows that fit in cache, on all cores. Data held elsewhere overrides `map` and `take`.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix, dense
from robustsep.operators.clock import keep_time
from robustsep.operators.factor import Factor
from robustsep.operators.threads import parallel_map

BLOCK_ENTRIES = 2**17
BLOCK_ROWS = 2**13
DENSE_TASK, SPARSE_TASK = 2**20, 100_000  # entries that repay waking a thread
ENTRIES_PER_TASK = 2**18
MAX_TASKS = 16
STRIP_ENTRIES, MAX_STRIP_VECTORS = 2**15, 30
STRIP_RESULTS, MIN_STRIP_LENGTH = 1200, 32  # OpenBLAS multiplies rows by rows in place within these limits
WIDE = 64  # features; from here on a pass costs far more than the work on vectors around it
THIN = 12  # features; up to here BLAS's general product beats its symmetric one

# Until a large block has been freed once, glibc returns every temporary vector to the system and faults it in again,
# which doubles the time of a mid-sized solve. This block is never touched, so it costs no memory.
np.empty(4_000_000)


class Rows:
    """A dense or CSR matrix of floats, in memory."""

    unit = 2.0**-53  # the precision to which solvers can work
    is_local = can_be_whole = True
    is_rough = False  # whether they are another matrix's rows, rounded to single precision
    min_block_rows = 8
    is_shared = False  # whether later solves will use these rows too, one at a time
    vectors = 1  # that a pass usually multiplies by
    last_gram: tuple[Array, Array] | None = None  # if so, the weights and the Gram matrix that the last one ended with
    most_sampled = most_worked = 2**62  # rows that may be taken for a first guess, and for a working set

    def __init__(self, X: Matrix) -> None:
        self.X = X
        self.n, self.p = X.shape
        self.is_sparse = sp.issparse(X)
        self.entries = X.nnz if self.is_sparse else self.n * self.p

    def dot(self, w: Array) -> Array:
        """X w."""
        return self.stack(lambda block: product(block, w), work=w.size / len(w) / 4)

    def dot_each(self, vectors: Array) -> Array:
        """X w for each row w of a matrix, one to a row, in one pass."""
        of_block = functools.partial(product_with_each, vectors=vectors)
        return self.map(of_block, (), lambda parts: np.concatenate(list(parts), axis=1), 1 + len(vectors) / 8)

    def tdot(self, a: Array) -> Array:
        """Xᵀ a."""
        if self.p >= WIDE and not self.is_sparse and self.is_local and len(self.cuts) > 2:
            used = np.flatnonzero(a if a.ndim == 1 else abs(a) @ np.ones(a.shape[1]))
            if 0 < len(used) < self.n / 5:
                return self.in_memory(self.take(used)).tdot(a[used])
        return self.sum(transposed_product, a, work=a.size / max(len(a), 1) / 4)

    def tdot_each(self, *vectors: Array) -> Array:
        """Xᵀ a for each of a few vectors, one to a row, in one pass and in double precision."""
        return self.tdot(np.array(vectors).T).T

    def gram(self, d: Array) -> Array:
        """Xᵀ diag(d) X, dense, for d ≥ 0. Rows with d = 0 cost next to nothing."""
        if len(self.cuts) > 2 and 0 < np.count_nonzero(d) < min(self.n / 4, 32 * BLOCK_ENTRIES / self.p):
            curved = np.flatnonzero(d)  # together they fill few blocks, each of which costs p² to add up
            return self.in_memory(self.take(curved)).gram(d[curved])
        return self.in_long_blocks.sum(_gram, d, work=self.p / 16)

    def row_gram(self) -> Array:
        """X Xᵀ, dense. The rows must be in memory."""
        X = self.X
        if self.is_sparse:
            return dense(X @ X.T)
        count = 2 if self.n * self.entries > 64 * DENSE_TASK and self.p >= self.n else 1  # each holds n² results
        return added(parallel_map(lambda part: part @ part.T, np.array_split(X, count, axis=1)))

    def gram_dot(self, d: Array, u: Array) -> Array:
        """Xᵀ diag(d) X u, in one pass."""
        return self.sum(lambda block, d: transposed_product(block, d * (block @ u)), d)

    def gram_diagonal(self, d: Array) -> Array:
        return self.sum(lambda block, d: transposed_product(block * block, d), d)

    def gram_cost(self, count: int) -> float:
        """Estimate the cost of `gram` on so many rows, where `gram_dot` costs 1 for each entry."""
        length = self.entries / max(self.n, 1)
        return count * length * (1 + length / 1.5 if self.is_sparse else 5 + length / 33)

    def take(self, rows: Array) -> Matrix:
        """These rows, in memory."""
        return self.X[rows] if self.is_sparse else self.X.take(rows, axis=0)

    def take_columns(self, columns: Array) -> Matrix:
        """These columns, in memory."""
        return self.X[:, columns] if self.is_sparse else self.X.take(columns, axis=1)

    @property
    def rough(self) -> "Rows":
        """The same rows in single precision, where that is quicker. They may guide a solver, but prove nothing."""
        return self

    def whole(self) -> "Rows":
        """All the rows, in memory."""
        return self

    def pieces(self, size: int) -> Iterator[Matrix]:
        """All the rows in order, in memory, at most `size` at a time."""
        return (self.X[start : start + size] for start in range(0, self.n, size))

    @classmethod
    def in_memory(cls, X: Matrix) -> "Rows":
        """The passes over a matrix that was made from these rows."""
        return Rows(X)

    @staticmethod
    def number(values: Array) -> Array:
        """The values in the kind of number that these rows hold."""
        return values

    @staticmethod
    def factorise(H: Array) -> Any:
        """What solves H x = g for a Gram matrix H, in the same kind of number. None if H is not finite."""
        return Factor.from_gram(H)

    def stack(self, function: Callable[..., Array], *per_row: Array, work: float = 1) -> Array:
        """`function(block, *its share of each per_row array)` for every block, joined end to end."""
        return self.map(function, per_row, lambda parts: np.concatenate(list(parts)), work)

    def sum(self, function: Callable[..., Array], *per_row: Array, work: float = 1) -> Array:
        """The same, added up."""
        return self.map(function, per_row, lambda parts: functools.reduce(np.add, parts), work)

    def map(self, function: Callable[..., Any], per_row: tuple[Array, ...], join: Any, work: float) -> Any:
        """`work` is the cost for each entry, in multiples of a product with a vector."""
        if len(self.cuts) == 2:
            return function(self.X, *per_row)

        def task(blocks: range) -> Array:
            spans = ((k, slice(self.cuts[k], self.cuts[k + 1])) for k in blocks)
            return join(function(self.blocks[k], *(a[span] for a in per_row)) for k, span in spans)

        count = len(self.blocks)
        tasks = int(min(max(work, 1) * self.entries / ENTRIES_PER_TASK, count, MAX_TASKS))
        if tasks < 2:
            return task(range(count))
        tasks -= tasks % 2
        return join(parallel_map(task, [range(count * t // tasks, count * (t + 1) // tasks) for t in range(tasks)]))

    def spans(self, work: float = 1, results: float = 0) -> list[slice]:
        """Return each task's rows, for a compiled loop, which needs no blocks. A task must repay its own `results`."""
        least = max(SPARSE_TASK if self.is_sparse else DENSE_TASK, 12 * (results or self.p))
        count = int(min(work * self.entries / least, MAX_TASKS, self.n))
        count = max(count - count % 2, 1)
        return [slice(self.n * k // count, self.n * (k + 1) // count) for k in range(count)]

    @functools.cached_property
    def in_long_blocks(self) -> "Rows":
        """The same rows, cut up for work whose result has p² entries, which each block must repay."""
        if self.is_sparse or not self.is_local or self.p**2 <= BLOCK_ENTRIES:
            return self
        longer = self.in_memory(self.X)
        longer.min_block_rows = min(self.p, 1024)
        return longer

    @functools.cached_property
    def cuts(self) -> list[int]:
        """Where each block starts, and where the last one ends."""
        if self.is_sparse:  # each block adds up p results, so it must hold many more entries than that
            count = -(-self.entries // max(2 * BLOCK_ENTRIES, 8 * self.p))
        else:
            count = -(-self.n // min(BLOCK_ROWS, max(BLOCK_ENTRIES // self.p, self.min_block_rows)))
        count = max(1, min(count + count % 2 * (count > 1), self.n))
        return [self.n * k // count for k in range(count + 1)]

    @functools.cached_property
    def blocks(self) -> list[Matrix]:
        """Views of X that share its memory."""
        spans = list(zip(self.cuts, self.cuts[1:]))
        if not self.is_sparse:
            return [self.X[start:stop] for start, stop in spans]
        X, ends = self.X, self.X.indptr
        return [
            sparse_view(sp.csr_array, (j - i, self.p), X.data[part], X.indices[part], ends[i : j + 1] - ends[i])
            for i, j in spans
            for part in [slice(ends[i], ends[j])]
        ]


def sparse_view(kind: Any, shape: tuple[int, int], data: Array, indices: Array, indptr: Array) -> Matrix:
    matrix = kind(shape)  # the usual constructor would copy arrays that are small views of large ones
    matrix.data, matrix.indices, matrix.indptr = data, indices, indptr
    return matrix


def scaled_csr(X: Matrix, factors: Array) -> Matrix:
    """Multiply each row of a CSR matrix by its factor. The result shares the indices."""
    return sparse_view(sp.csr_array, X.shape, X.data * np.repeat(factors, np.diff(X.indptr)), X.indices, X.indptr)


def added(parts: list[Array]) -> Array:
    """Add up arrays, into the first."""
    return functools.reduce(lambda total, part: np.add(total, part, out=total), parts)


def plain(vector: Array) -> Array:
    """Return the one kind of vector that loops are compiled for."""
    flags = vector.flags
    return vector if flags.c_contiguous and flags.writeable and vector.dtype == float else np.array(vector, float)


def product(X: Matrix, w: Array) -> Array:
    """Return X w."""
    strips, rest = _strips(X, w)
    if strips is None:
        return X.dot(w)  # `@` keeps the GIL unless it has over 500 results
    return np.concatenate([(strips @ w).reshape(-1, w.shape[1]), X[rest:] @ w])


def product_with_each(X: Matrix, vectors: Array) -> Array:
    """Return X w for each row w of `vectors`, one to a row."""
    if sp.issparse(X):
        return np.ascontiguousarray((X @ vectors.T).T)
    strips, rest = _strips(X, vectors.T, len(vectors))
    if strips is None:
        return vectors @ X.T
    table = np.empty((len(vectors), len(X)), np.result_type(X, vectors))
    shares = table[:, :rest].reshape(len(vectors), len(strips), -1).transpose(1, 0, 2)
    np.matmul(vectors, strips.transpose(0, 2, 1), out=shares)
    table[:, rest:] = vectors @ X[rest:].T
    return table


def strip_height(p: int, by_rows: int = 1) -> int:
    """Return the rows in a strip that BLAS multiplies in place, by so many vectors that are stored as rows."""
    height = min(STRIP_ENTRIES // p, STRIP_RESULTS // by_rows if p >= MIN_STRIP_LENGTH else BLOCK_ROWS)
    return height - height % 8


def _strips(X: Matrix, vectors: Array, by_rows: int = 1) -> tuple[Any, int]:
    """View a long dense X as a stack of strips, and say where the rest begins. None unless there are a few vectors.

    For a large product BLAS first copies X into its own layout, which costs as much as multiplying by a few vectors.
    """
    if vectors.ndim == 1 or X.shape[1] <= THIN or vectors.shape[1] > MAX_STRIP_VECTORS:
        return None, 0
    if sp.issparse(X) or not X.flags.c_contiguous:
        return None, 0
    height = strip_height(X.shape[1], by_rows)
    if not 8 <= height <= len(X) // 2:
        return None, 0
    rest = len(X) - len(X) % height
    return X[:rest].reshape(-1, height, X.shape[1]), rest


def transposed_product(X: Matrix, a: Array) -> Array:
    """Return Xᵀ a."""
    if sp.issparse(X):
        return sparse_view(sp.csc_array, X.shape[::-1], X.data, X.indices, X.indptr) @ a
    strips, rest = _strips(X, a)
    if strips is None:
        return X.T.dot(a)
    shares = a[:rest].reshape(len(strips), -1, a.shape[1]).transpose(0, 2, 1)
    return ((shares @ strips).sum(axis=0) + a[rest:].T @ X[rest:]).T


def _gram(X: Matrix, d: Array) -> Array:
    keep_time()
    if sp.issparse(X) and X.shape[0] * X.shape[1] > 10 * X.nnz:
        if not d.all():
            X, d = X[np.flatnonzero(d)], d[d != 0]
        return (X.T.tocsr() @ scaled_csr(X, d)).toarray()
    X = dense(X)  # one well-filled block, which BLAS multiplies far faster
    if X.shape[1] <= THIN:
        return np.multiply(X.T, d, order="C") @ X
    if np.count_nonzero(d) < 0.7 * len(d):
        curved = np.flatnonzero(d)
        X, d = X.take(curved, axis=0), d[curved]
    scaled = X * np.sqrt(d)[:, None]
    return scaled.T @ scaled  # NumPy sees the symmetry and does half the work
