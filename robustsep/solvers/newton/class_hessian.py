"""Newton's equations for many classes.

Row i bends the objective by  scaleᵢ (diag(qᵢ) − qᵢqᵢᵀ) ⊗ xᵢxᵢᵀ,  for a distribution qᵢ over the classes.
That is the sum over pairs j < k of  scaleᵢ qᵢⱼ qᵢₖ (eⱼ − eₖ)(eⱼ − eₖ)ᵀ ⊗ xᵢxᵢᵀ,  where nothing cancels.
"""

import functools
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix, dense
from robustsep.operators.factor import factor_cost
from robustsep.operators.krylov import Operator, conjugate_gradients
from robustsep.operators.rows import Rows
from robustsep.operators.threads import parallel_map
from robustsep.solvers.forms.class_design import Design
from robustsep.solvers.newton.equations import FEW_PRODUCTS, PRODUCT_OVERHEAD, Equations, Preconditioner

MAX_FACTORISED = 3000  # unknowns
MAX_IN_BLOCK = 1000  # features
FEW_FEATURES = 40
ROWS_PER_UNKNOWN = 8  # in a sample
SHARED_ROWS = 4  # for each feature, in the sample for a block that all classes share
SMOOTH_ACCURACY = 0.15
ACCURACY, MAX_ITERATIONS = 0.1, 500  # of conjugate gradients


@dataclass(frozen=True, eq=False)
class Curvature:
    """The Hessian of the loss on the rows of `design`, plus `diagonal`, plus the linear map `coupling`."""

    design: Design
    q: Array
    scale: Array
    diagonal: Array
    coupling: Operator | None = None
    coupling_diagonal: Array | float = 0.0

    def times(self, D: Array) -> Array:
        u = self.design.scores(D)
        u -= np.einsum("ki,ki->i", self.q, u)
        u *= self.weights
        product = self.design.correlations(u) + self.diagonal * D
        return product + self.coupling(D) if self.coupling else product

    @functools.cached_property
    def weights(self) -> Array:
        return self.q * self.scale

    def solve(self, g: Array, equations: Equations) -> Array:
        """Return about H⁻¹g. `equations` keeps a preconditioner from one step to the next."""
        best, is_exact = self._best_preconditioner()
        form, rows = self.design.form, self.design.rows
        product = rows.entries * (len(g) if rows.is_sparse else 1.5 + len(g) / 5) + 5 * self.q.size
        is_cheap = best.cost <= FEW_PRODUCTS * (product + PRODUCT_OVERHEAD)
        if is_cheap or form.penalty.norm_weight or not form.loss.is_smooth:  # then H changes abruptly at each step
            inverse = best.make()
            return inverse(g) if is_exact else conjugate_gradients(self.times, inverse, g, ACCURACY, MAX_ITERATIONS)[0]
        offers = [Preconditioner(product, lambda: self._apart_from_shift(self._by_entry())), best]
        shared_cost = rows.gram_cost(min(rows.n, SHARED_ROWS * rows.p)) + factor_cost(rows.p)
        if shared_cost < best.cost / 2:
            offers.insert(1, Preconditioner(shared_cost, lambda: self._apart_from_shift(self._shared())))
        return equations.solve(self.times, product, offers, g, SMOOTH_ACCURACY)

    def _best_preconditioner(self) -> tuple[Preconditioner, bool]:
        """Return the best that the size allows, and whether it is the inverse itself."""
        (K, p), rows = self.design.shape, self.design.rows
        is_smooth = self.design.form.loss.is_smooth
        # The multinomial loss is kind to conjugate gradients, so factors are worth less.
        if K * p <= MAX_FACTORISED / (3 if is_smooth and (rows.is_sparse or p > FEW_FEATURES) else 1):
            most = max(ROWS_PER_UNKNOWN * K * p, 4e7 / (K * p) ** 2)
            is_exact = rows.n <= 1.5 * most
            count = rows.n if is_exact else int(most)
            pairs = count * (K * p) ** 2 / 50 if p <= FEW_FEATURES else K * (K - 1) / 2 * rows.gram_cost(count)
            make = self._factorised if is_exact else lambda: self._sampled(most)._factorised()
            return Preconditioner(pairs + factor_cost(K * p), make), is_exact
        if p > MAX_IN_BLOCK or is_smooth and rows.is_sparse and p**3 > 30 * rows.entries:
            return Preconditioner(0, lambda: self._apart_from_shift(self._by_entry())), False
        cost = K * (rows.gram_cost(min(rows.n, 2 * ROWS_PER_UNKNOWN * p)) + factor_cost(p))
        return Preconditioner(cost, lambda: self._apart_from_shift(self._by_class())), False

    def _factorised(self) -> Operator:
        K, p = self.design.shape
        blocks, (first, second) = np.zeros((K, p, K, p)), _pairs(K, 1)
        blocks[first, :, second] = blocks[second, :, first] = -self._pair_grams()
        blocks[np.arange(K), :, np.arange(K)] = -blocks.sum(axis=2)
        H = blocks.reshape(K * p, K * p)
        H.flat[:: K * p + 1] += self.diagonal.ravel()
        if self.coupling:
            H += self.coupling(np.eye(K * p).reshape(-1, K, p)).reshape(H.shape)
        solve = _inverse(H)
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

    def _sampled(self, count: float) -> "Curvature":
        """About `count` rows that stand for all. One that holds much of a class's curvature is always in."""
        bends = self.weights * (1 - self.q)
        importance = (1 / np.maximum(bends.sum(axis=1), 1e-300)) @ bends
        rows, chance = _sample(importance * self.design.lengths**2, count)
        sample = self.design.take(rows), self.q[:, rows], self.scale[rows] / chance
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

    def _by_class(self) -> Operator:
        """Invert each class's own block."""
        blocks = zip(self.weights * (1 - self.q), self.diagonal + self.coupling_diagonal)
        solves = [self._block(bends, diagonal, 2 * ROWS_PER_UNKNOWN) for bends, diagonal in blocks]
        return lambda g: np.array([solve(row) for solve, row in zip(solves, g)])

    def _shared(self) -> Operator:
        """Invert the mean of the classes' blocks, and use it for them all."""
        bends = (self.weights * (1 - self.q)).mean(axis=0)
        solve = self._block(bends, self.diagonal.mean(axis=0), SHARED_ROWS)
        return lambda g: solve(g.T).T

    def _block(self, bends: Array, diagonal: Array, rows_per_unknown: int) -> Operator:
        """Invert  Σ bendsᵢ xᵢxᵢᵀ + diag(diagonal),  as a sample of the rows gives it."""
        rows, chance = _sample(bends * self.design.lengths**2, rows_per_unknown * len(diagonal))
        weights = np.zeros(len(bends))
        weights[rows] = bends[rows] / chance
        return _inverse(self.design.rows.gram(weights) + np.diag(diagonal))

    def _by_entry(self) -> Operator:
        bends = self.design.squares.tdot(np.ascontiguousarray((self.weights * (1 - self.q)).T)).T
        inverse = 1 / (bends + self.diagonal + self.coupling_diagonal)
        return lambda g: inverse * g


def _sample(importance: Array, count: float) -> tuple[Array, Array]:
    """At most `count` rows, evenly spread by importance, and the chance that each had."""
    chance = np.minimum(importance * (count / (importance.sum() or 1)), 1)
    rows = np.flatnonzero(np.diff(np.floor(np.cumsum(chance)), prepend=0))
    return rows, chance[rows]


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


def _inverse(H: Array) -> Operator:
    """After an overflow the step is 0, which ends the method."""
    return Rows.factorise(H) or np.zeros_like


@functools.lru_cache(maxsize=8)
def _pairs(count: int, apart: int) -> tuple[Array, ...]:
    return np.triu_indices(count, apart)
