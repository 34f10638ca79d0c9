"""The Hessian for many classes: products with it, and its approximate inverses.

Row i bends the objective by  scaleᵢ (diag(qᵢ) − qᵢqᵢᵀ) ⊗ xᵢxᵢᵀ,  for a distribution qᵢ over the classes.
That is the sum over pairs j < k of  scaleᵢ qᵢⱼ qᵢₖ (eⱼ − eₖ)(eⱼ − eₖ)ᵀ ⊗ xᵢxᵢᵀ,  where nothing cancels.
"""

import functools
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix, dense, read_only
from robustsep.operators.dense_rows import is_plain_array
from robustsep.operators.krylov import Operator
from robustsep.operators.local_rows import added, strip_height
from robustsep.operators.rows import TEACHING_SIZE
from robustsep.operators.threads import parallel_map
from robustsep.solvers.forms.class_design import Design
from robustsep.solvers.newton.class_blocks import block_inverse, block_inverses, inverse_of
from robustsep.solvers.newton.preconditioners import thinned

FEW_FEATURES = 40
OVERHEAD = 200_000  # of a step of conjugate gradients
MIN_STRIP, MAX_STRIP = 32, 256  # rows


@dataclass(frozen=True, eq=False)
class Curvature:
    """The Hessian of the loss on the rows of `design`, plus `diagonal`, plus the linear map `coupling`."""

    design: Design
    q: Array
    scale: Array
    diagonal: Array
    coupling: Operator | None = None
    coupling_diagonal: Array | float = 0.0
    may_round: bool = False  # whether products may be in single precision

    def times(self, D: Array) -> Array:
        product = self._loss_times(D) + self.diagonal * D
        return product + self.coupling(D) if self.coupling else product

    @functools.cached_property
    def weights(self) -> Array:
        return self.q * self.scale

    @functools.cached_property
    def bends(self) -> Array:
        """Each row's part in each class's own block."""
        bends = 1 - self.q
        bends *= self.q
        bends *= self.scale
        return bends

    @functools.cached_property
    def rows_per_class(self) -> Array:
        if self.design.form.loss.is_smooth:
            return np.full(len(self.q), self.design.n)
        return np.bincount(self._entries[1], minlength=len(self.q))

    @property
    def classes_per_row(self) -> float:
        return float(self.rows_per_class.sum() / max(self.design.n, 1))

    @property
    def product_cost(self) -> float:
        """Estimate the cost of `times`, in the units of `Rows.gram_cost`."""
        rows, K = self.design.rows, len(self.q)
        around = OVERHEAD + 20 * self.diagonal.size
        if self._is_listed:
            return self.classes_per_row * (rows.entries + 50 * rows.n) / 2 + around
        if self._is_compiled and self.may_round:
            return rows.entries * (0.3 + K / 24) + 3 * self.q.size + around
        return rows.entries * (2.5 * K if rows.is_sparse else 1 + K / 8) + 5 * self.q.size + around

    @property
    def _is_listed(self) -> bool:
        """Whether products visit only the entries of q that are not 0."""
        is_smooth = self.design.form.loss.is_smooth
        return self._is_compiled and not is_smooth and self.classes_per_row < 2 + len(self.q) / 8

    @property
    def _is_compiled(self) -> bool:
        return not self.design.rows.is_sparse and self.design.form.rows.entries > TEACHING_SIZE

    @functools.cached_property
    def _entries(self) -> tuple[Array, Array]:
        """The row and the class of each entry of q that is not 0, in the order of the rows."""
        return np.divmod(np.flatnonzero((self.q > 0).T), len(self.q))

    @functools.cached_property
    def _loss_times(self) -> Operator:
        design = self.design
        if self._is_listed:
            from robustsep.solvers.newton.class_loops import tied_product

            rows, classes = self._entries
            listed = np.searchsorted(rows, np.arange(design.n + 1)), classes, self.q[classes, rows]
            return lambda D: tied_product(design.X, *listed, self.scale, np.ascontiguousarray(D))
        if self._is_compiled and is_plain_array(design.X) and design.n:
            return self._in_one_pass()
        return lambda D: design.correlations(_bent(design.scores(D), self.q, self.weights))

    def _in_one_pass(self) -> Operator:
        from robustsep.solvers.newton.class_loops import full_product

        rows = self.design.rows.rough if self.may_round else self.design.rows
        X, q, K = read_only(rows.X), np.ascontiguousarray(self.q), len(self.q)
        largest = self.scale.max()
        scale, spans = self.scale / largest, rows.spans(work=K / 2)
        height = min(max(strip_height(rows.p, K), MIN_STRIP), MAX_STRIP)

        def times(D: Array) -> Array:
            unit = abs(D).max() or 1.0  # single precision has a short range
            D = np.ascontiguousarray(D / unit, X.dtype)
            shares = parallel_map(lambda span: full_product(X, q, scale, D, span.start, span.stop, height), spans)
            product = added(shares) * (unit * largest)
            return product - product.mean(axis=0)  # which is rounding alone

        return times

    def for_intercepts(self, g: Array) -> Array:
        """Solve for the intercepts alone, which needs no pass over the rows."""
        pairs = self.weights @ self.q.T
        np.fill_diagonal(pairs, 0)
        x = np.zeros(g.shape)
        x[:, -1] = inverse_of(np.diag(pairs.sum(axis=1) + self.diagonal[:, -1]) - pairs)(g[:, -1])
        return x

    def factorised(self) -> Operator:
        K, p = self.design.shape
        blocks, (first, second) = np.zeros((K, p, K, p)), _pairs(K, 1)
        blocks[first, :, second] = blocks[second, :, first] = -self._pair_grams()
        blocks[np.arange(K), :, np.arange(K)] = -blocks.sum(axis=2)
        H = blocks.reshape(K * p, K * p)
        H.flat[:: K * p + 1] += self.diagonal.ravel()
        if self.coupling:
            H += self.coupling(np.eye(K * p).reshape(-1, K, p)).reshape(H.shape)
        solve = inverse_of(H)
        return lambda g: solve(g.ravel()).reshape(K, p)

    def _pair_grams(self) -> Array:
        """Σᵢ scaleᵢ qᵢⱼ qᵢₖ xᵢxᵢᵀ for each pair j < k."""
        (K, p), X, n = self.design.shape, self.design.X, self.design.n
        first, second = _pairs(K, 1)
        if not n:
            return np.zeros((len(first), p, p))
        if p > FEW_FEATURES:
            return np.array([self.design.rows.gram(self.weights[j] * self.q[k]) for j, k in zip(first, second)])
        left, right = _pairs(p, 0)
        has_few_pairs = np.count_nonzero(self.q) < K * n / 4

        def product(rows: slice) -> Array:  # all pairs of classes by all pairs of features, at once
            x, q = np.ascontiguousarray(dense(X[rows]).T), self.q[:, rows]
            if has_few_pairs:
                return _pair_weights(q, self.scale[rows]) @ (x[left] * x[right]).T
            return (self.weights[first, rows] * q[second]) @ (x[left] * x[right]).T

        step = max(2**17 // (len(first) * (not has_few_pairs) + len(left)), 64)
        chunks = [slice(start, start + step) for start in range(0, n, step)]
        shares = [chunks[k::4] for k in range(4 if len(chunks) > 3 else 0)] or [chunks]
        grams = np.empty((len(first), p, p))
        grams[:, left, right] = grams[:, right, left] = sum(
            parallel_map(lambda share: sum(map(product, share)), shares)
        )
        return grams

    def sampled(self, count: float) -> "Curvature":
        """About `count` rows that stand for all. One that holds much of a class's curvature is always in."""
        importance = (1 / np.maximum(self.bends.sum(axis=1), 1e-300)) @ self.bends
        scale = thinned(self.scale, count, importance * self.design.squares / self.scale)
        rows = np.flatnonzero(scale)
        sample = self.design.take(rows), self.q[:, rows], scale[rows]
        return Curvature(*sample, self.diagonal, self.coupling)

    def _apart_from_shift(self, inverse: Operator) -> Operator:
        """The loss is blind to what all classes have in common, so that part is solved by itself."""
        if np.ptp(self.diagonal, axis=0).any():  # the lasso treats the classes unequally
            return inverse
        own_bend = (self.diagonal + self.coupling_diagonal).mean(axis=0)

        def apart(g: Array) -> Array:
            x = inverse(g - (shift := g.mean(axis=0)))
            return x + (shift / own_bend - x.mean(axis=0))

        return apart

    def by_class(self, count: float) -> Operator:
        """Invert each class's own block, as about `count` of its rows give it."""
        is_few = self.rows_per_class.max() <= count
        bends = self.bends if is_few else thinned(self.bends, count, self.design.squares)
        return self._apart_from_shift(block_inverses(self.design.rows, bends, self.diagonal + self.coupling_diagonal))

    def shared(self, count: float) -> Operator:
        """Invert the mean of the classes' blocks, and use it for them all."""
        bends = self.bends.mean(axis=0, keepdims=True)
        bends = bends if self.design.n <= count else thinned(bends, count, self.design.squares)
        solve = block_inverse(self.design.rows, bends[0], self.diagonal.mean(axis=0))
        return self._apart_from_shift(lambda g: solve(g.T).T)

    @property
    def stiffness(self) -> float:
        """The greatest trace of the loss's part of a class's block, in units of the penalty's."""
        return float((self._own_bends / self.diagonal)[:, : self.design.p].sum(axis=1).max())

    @functools.cached_property
    def _own_bends(self) -> Array:
        """The diagonal of the loss's Hessian. In dense rows a feature is of about the same size in every class."""
        if self.design.rows.is_sparse:
            return self.design.squared_correlations(self.bends)
        return np.outer(self.bends.sum(axis=1), self.design.sizes)

    def by_entry(self) -> Operator:
        """Invert the diagonal."""
        inverse = 1 / (self._own_bends + self.diagonal + self.coupling_diagonal)
        return self._apart_from_shift(lambda g: inverse * g)


def _bent(scores: Array, q: Array, weights: Array) -> Array:
    """Multiply each column of scores by its  scale (diag(q) − qqᵀ),  in place."""
    scores -= np.einsum("ki,ki->i", q, scores)
    scores *= weights
    return scores


def _pair_weights(q: Array, scale: Array) -> Matrix:
    """scaleᵢ qᵢⱼ qᵢₖ as a sparse matrix of pairs by rows, without visiting the pairs that are 0."""
    K, n = q.shape
    row, k = np.nonzero(q.T > 0)
    later = np.searchsorted(row, row, side="right") - np.arange(len(row)) - 1  # partners of each entry
    one = np.repeat(np.arange(len(row)), later)
    other = one + 1 + np.arange(len(one)) - np.repeat(np.cumsum(later) - later, later)
    row, j, k = row[one], k[one], k[other]
    pair, starts = j * (2 * K - j - 3) // 2 + k - 1, np.searchsorted(row, np.arange(n + 1))
    return sp.csc_array((scale[row] * q[j, row] * q[k, row], pair, starts), shape=(K * (K - 1) // 2, n))


@functools.lru_cache(maxsize=8)
def _pairs(count: int, apart: int) -> tuple[Array, ...]:
    return np.triu_indices(count, apart)
