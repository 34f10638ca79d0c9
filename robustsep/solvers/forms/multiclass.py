"""A multi-class problem as Newton's method sees it.

The unknown θ = (W, b) has a row for each class; b is the weight of a last, constant feature. Tables of scores
and multipliers have a row for each class too, because NumPy is much faster on long rows than on short ones.
"""

import functools
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from robustsep.checker.certificate import relative_gap
from robustsep.data.arrays import Array, Matrix
from robustsep.modelling.structures import ClassRisk
from robustsep.operators.rows import Rows, rows_of, with_columns

MAX_UNPACKED = 2**19  # entries


class Smoothing(NamedTuple):
    """σ sharpens the loss and τ the norm. `hold` keeps θ near its last value. The arrays go by feature."""

    sigma: float
    tau: Array
    hold: Array


@dataclass(frozen=True, eq=False)
class Iterate:
    """θ and α, with the method's own estimates of the bounds that they give."""

    theta: Array
    alpha: Any = None
    smoothing: Smoothing | None = None
    lower: float = 0.0
    upper: float = np.inf

    @property
    def gap(self) -> float:
        return relative_gap(self.lower, self.upper)

    def joined(self, later: "Iterate") -> "Iterate":
        """The better θ with the better α."""
        primal = later if later.upper <= self.upper else self
        dual = later if later.lower >= self.lower or self.alpha is None else self
        return Iterate(primal.theta, dual.alpha, later.smoothing, dual.lower, primal.upper)


@dataclass(frozen=True, eq=False)
class Form:
    X: Matrix  # with the constant feature, if there is an intercept
    y: Array
    cost: Array
    risk: ClassRisk
    offset: float = 0.0  # about how far the caller's rows are from the origin

    @property
    def n(self) -> int:
        return self.X.shape[0]

    @property
    def p(self) -> int:
        """The number of features that are penalised."""
        return self.X.shape[1] - self.risk.intercept

    @property
    def shape(self) -> tuple[int, int]:
        """That of θ."""
        return self.risk.classes, self.X.shape[1]

    @functools.cached_property
    def own(self) -> tuple[Array, Array]:
        """Where each row's own class is in a table."""
        return self.y, np.arange(self.n)

    @functools.cached_property
    def rows(self) -> Rows:
        return rows_of(self.X)

    @functools.cached_property
    def squares(self) -> Rows:
        return rows_of(self.X.power(2) if self.rows.is_sparse else self.X * self.X)

    @functools.cached_property
    def sizes(self) -> Array:
        """Each feature's mean square. A feature of zeros gets that of the others."""
        sizes = self.squares.tdot(self.cost / self.cost.sum())
        return np.where(sizes > 1e-280, sizes, sizes.max() or 1.0)

    @functools.cached_property
    def lengths(self) -> Array:
        """Each row's length once the features are of one size."""
        return np.sqrt(self.squares.dot(1 / self.sizes) + 1e-300)

    def scores(self, theta: Array) -> Array:
        if sp.issparse(self.X):
            return np.ascontiguousarray(self.rows.dot(np.ascontiguousarray(theta.T)).T)
        return theta @ self.X.T

    def pull(self, alpha: Array) -> Array:
        """Σ αᵢxᵢᵀ."""
        return self.rows.tdot(np.ascontiguousarray(alpha.T)).T if sp.issparse(self.X) else alpha @ self.X

    def multipliers(self, p: Array) -> Array:
        """cost (e_y − p), without the cancellation in 1 − p_y."""
        alpha = p * -self.cost
        alpha[self.own] = 0
        alpha[self.own] = -alpha.sum(axis=0)
        return alpha

    def with_features(self, X: Matrix) -> "Form":
        """The same problem with other penalised features."""
        return replace(self, X=with_columns(X, None, np.ones(self.n)) if self.risk.intercept else X)

    def take(self, rows: Array) -> "Form":
        """The problem on these rows. A small, well filled block of them is quicker to work with unpacked."""
        X = self.rows.take(rows)
        if sp.issparse(X) and X.shape[0] * X.shape[1] <= min(10 * X.nnz, MAX_UNPACKED):
            X = X.toarray()
        return replace(self, X=X, y=self.y[rows], cost=self.cost[rows])
