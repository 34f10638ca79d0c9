"""A smaller problem that keeps the rows near the margin.

Rows far from the margin lie on one linear piece of the loss, so each such group acts as its mean row with the
group's total cost. By convexity that smaller problem is a lower bound, and exact once no group straddles a kink.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array
from robustsep.solvers.forms.linear import Form


class Aggregation:
    """`smaller` has the rows that are in, then the mean row of each group. A hard margin leaves the others out."""

    def __init__(self, form: Form, is_in: Array, piece: Array) -> None:
        self.form, self.inside = form, np.flatnonzero(is_in)
        self.groups: list[Array] = []
        if not form.is_hard:
            label = np.where(is_in, np.int8(-9), 2 * piece + (form.sign > 0))
            self.groups = [group for value in range(-2, 4) if (group := label == value).any()]
        near = form if len(self.inside) == len(is_in) and form.rows.is_local else form.take(self.inside)
        self.smaller = self._with_mean_rows(near) if self.groups else near

    def down(self, alpha: Array) -> Array:
        """From the multipliers of all rows to those of the smaller problem."""
        return np.r_[alpha[self.inside], [alpha @ group for group in self.groups]]

    def up(self, alpha: Array) -> Array:
        """The way back. A group's multiplier is shared out by cost."""
        count = len(self.inside)
        whole = spread(alpha[:count], self.inside, self.form.rows.n)
        for group, total, cost in zip(self.groups, alpha[count:], self.smaller.cost[count:]):
            whole = whole + self.form.cost * group * (total / cost) if total else whole
        return whole

    def _with_mean_rows(self, near: Form) -> Form:
        form, X = self.form, near.rows.X
        shares = np.stack([form.cost * group for group in self.groups])
        costs = shares.sum(axis=1)
        means = form.rows.tdot(shares.T).T / costs[:, None]
        X = sp.vstack([X, sp.csr_array(means)], "csr") if near.rows.is_sparse else np.vstack([X, means])

        def with_means(rho: Array) -> Any:
            return np.vstack([rho[self.inside], shares @ rho / costs[:, None]]) if len(rho) > 1 else rho

        return replace(
            near,
            rows=near.rows.in_memory(X),
            sign=np.r_[near.sign, [form.sign[group.argmax()] for group in self.groups]],
            target=np.r_[near.target, shares @ form.target / costs],
            cost=np.r_[near.cost, costs],
            sets=form.sets and form.sets.with_radii(with_means),
        )


def pieces(form: Form, r: Array) -> tuple[Array, Array]:
    """Which linear piece of the loss each row is on (−1, 0 or 1), and how far it is from a kink."""
    r, eps = np.asarray(r, dtype=float), form.loss.pieces.eps
    if form.is_hard:
        return (r > 0).astype(np.int8), -r
    if form.loss.is_regression:
        return (r > eps).astype(np.int8) - (r < -eps), abs(abs(r) - eps)
    return (r > 0).astype(np.int8), abs(r)


def least(values: Array, count: int) -> Array:
    """A mask of the `count` least values."""
    chosen = np.zeros(len(values), bool)
    chosen[np.argpartition(values, min(count, len(values)) - 1)[:count]] = True
    return chosen


def spread(alpha: Array, rows: Array, n: int) -> Array:
    """α on these of n rows, and 0 on the others."""
    whole = np.full(n, 0 * alpha[0], dtype=alpha.dtype)
    whole[rows] = alpha
    return whole
