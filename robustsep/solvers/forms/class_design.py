"""A problem of many classes, laid out for the methods that work on all its weights at once.

The unknown θ = (W, b) has a row for each class; b is the weight of a last, constant feature. Tables of scores
and multipliers have a row for each class too, because NumPy is much faster on long rows than on short ones.
"""

import functools
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix, dense
from robustsep.operators.dense_rows import DenseRows, is_plain_array
from robustsep.operators.local_rows import product_with_each, sparse_view, transposed_product
from robustsep.operators.rows import TEACHING_SIZE, Rows, rows_of, with_columns
from robustsep.solvers.forms.iterate import Iterate
from robustsep.solvers.forms.many_classes import ClassForm
from robustsep.solvers.reductions.stretching import best_stretch

MAX_UNPACKED = 2**19  # entries
TABLE_ENTRIES, BLOCK_ENTRIES = 2**16, 2**19


@dataclass(frozen=True, eq=False)
class Design:
    """Some or all of the form's rows, measured from `centre`."""

    form: ClassForm
    X: Matrix  # with the constant feature, if there is an intercept
    y: Array
    cost: Array
    centre: Array

    @classmethod
    def of(cls, form: ClassForm) -> "Design":
        X, centre = form.rows.X, np.zeros(form.rows.p)
        if form.intercept:
            X = with_columns(X, None, np.ones(form.rows.n))
            if not form.rows.is_sparse:  # b absorbs the shift, which conditions the equations better
                centre = form.rows.tdot(form.cost / form.cost.sum())
                X[:, :-1] -= centre
        return cls(form, X, form.labels, form.cost, centre)

    def theta(self, x: Iterate | None) -> Array:
        if x is None:
            return np.zeros(self.shape)
        return np.column_stack([x.w, x.b + x.w @ self.centre]) if self.form.intercept else x.w.copy()

    def iterate(self, theta: Array, alpha: Array) -> Iterate:
        W = theta[:, : self.p].copy()
        b = theta[:, -1] - W @ self.centre if self.form.intercept else np.zeros(len(W))
        return Iterate(W, b - b.mean(), alpha.T)

    @property
    def n(self) -> int:
        return self.X.shape[0]

    @property
    def p(self) -> int:
        """The number of features that are penalised."""
        return len(self.centre)

    @property
    def shape(self) -> tuple[int, int]:
        """That of θ."""
        return self.form.classes, self.X.shape[1]

    @functools.cached_property
    def own(self) -> tuple[Array, Array]:
        """Where each row's own class is in a table."""
        return self.y, np.arange(self.n)

    @functools.cached_property
    def rows(self) -> Rows:
        """A dense block and its columns of a few tables must fit in cache, and repay the dozen calls made on it."""
        is_long_work = self.form.loss.is_smooth and self.form.rows.entries > TEACHING_SIZE and is_plain_array(self.X)
        rows = DenseRows(self.X) if is_long_work else rows_of(self.X)  # which can be rounded to single precision
        rows.vectors = self.form.classes
        if not rows.is_sparse:
            count = max(len(self.parts), -(-rows.entries // BLOCK_ENTRIES))
            rows.cuts = _cuts(self.n, count)
        return rows

    @functools.cached_property
    def sizes(self) -> Array:
        """Each feature's mean square. A feature of zeros gets that of the others."""
        sizes = self.rows.gram_diagonal(self.cost / self.cost.sum())
        return np.where(sizes > 1e-280, sizes, sizes.max() or 1.0)

    @functools.cached_property
    def squares(self) -> Array:
        """Each row's squared length once the features are of one size."""
        scale = 1 / self.sizes
        return self.rows.stack(lambda X: _squared(X) @ scale) + 1e-300

    @functools.cached_property
    def parts(self) -> list[slice]:
        """Ranges of rows whose columns of a few tables fit in cache."""
        cuts = _cuts(self.n, -(-self.n * self.form.classes // TABLE_ENTRIES))
        return list(map(slice, cuts, cuts[1:]))

    def scores(self, theta: Array) -> Array:
        if len(self.rows.cuts) == 2:
            return product_with_each(self.X, theta)
        table = np.empty((len(theta), self.n))
        columns = np.ascontiguousarray(theta.T) if self.rows.is_sparse else None

        def fill(X: Matrix, part: Array) -> Array:
            part[:] = product_with_each(X, theta).T if columns is None else X @ columns
            return np.zeros(0)

        self.rows.stack(fill, table.T, work=len(theta) / 4)
        return table

    def correlations(self, alpha: Array) -> Array:
        """Return Σ αᵢxᵢᵀ."""
        return self.rows.sum(lambda X, part: correlations_of(X, part.T), alpha.T, work=len(alpha) / 4)

    def squared_correlations(self, table: Array) -> Array:
        """Return the same with each entry of X squared."""
        return self.rows.sum(lambda X, part: _squared(X).T @ part, table.T, work=len(table) / 4).T

    def sparse_correlations(self, classes: Array, rows: Array, alpha: Array) -> Array:
        """Return Σ αᵢxᵢᵀ, given the entries of α that are not 0 in the order of their classes."""
        K = self.form.classes
        if self.rows.entries <= TEACHING_SIZE or 8 * len(alpha) > K * self.n:  # SciPy's loop is slower for each entry
            table = np.zeros((K, self.n))
            table[classes, rows] = alpha
            return self.correlations(table)
        starts = np.searchsorted(classes, np.arange(K + 1))
        return dense(sp.csr_array((alpha, rows, starts), shape=(K, self.n)) @ self.X)

    def losses(self, theta: Array) -> tuple[Array, Array]:
        """Return each row's loss, and the table of leads."""
        leads = self.scores(theta)
        leads -= leads[self.own]
        return self.form.loss.value(leads.T, self.y), leads

    def stretched(self, theta: Array, losses: Array, objective: float) -> tuple[Array, float]:
        """Stretch θ if that pays, where all rows are nearly past Crammer and Singer's margin. Also return its value."""
        if not losses.max() < 0.1:
            return theta, objective
        doubtful = losses + 1e-12  # so that rounding leaves no row short
        factor, value = best_stretch(self.form.penalty, theta[:, : self.p], self.cost, doubtful, doubtful > 0)
        return (factor * theta, value) if factor > 1 else (theta, objective)

    def multipliers(self, p: Array) -> Array:
        return multipliers_of(p, self.y, self.cost)

    def take(self, rows: Array) -> "Design":
        """Return these rows. A small, well filled block of them is quicker to work with unpacked."""
        X = self.rows.take(rows)
        if sp.issparse(X) and X.shape[0] * X.shape[1] <= min(10 * X.nnz, MAX_UNPACKED):
            X = X.toarray()
        return replace(self, X=X, y=self.y[rows], cost=self.cost[rows])


def multipliers_of(p: Array, y: Array, cost: Array) -> Array:
    """Return cost (e_y − p), without the cancellation in 1 − p_y."""
    alpha, own = p * -cost, (y, np.arange(len(y)))
    alpha[own] = 0
    alpha[own] = -alpha.sum(axis=0)
    return alpha


def correlations_of(X: Matrix, alpha: Array) -> Array:
    """Return Σ αᵢxᵢᵀ over a block of rows."""
    return transposed_product(X, alpha.T).T if sp.issparse(X) or X.size > TEACHING_SIZE else alpha @ X


def _cuts(n: int, count: int) -> list[int]:
    """Return the ends of one range of rows, or of an even number of about `count`."""
    count = max(min(count + count % 2 * (count > 1), n), 1)
    return [n * k // count for k in range(count + 1)]


def _squared(X: Matrix) -> Matrix:
    return sparse_view(sp.csr_array, X.shape, X.data**2, X.indices, X.indptr) if sp.issparse(X) else X * X
