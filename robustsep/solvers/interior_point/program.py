"""A form, written out as the program that the interior-point method takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, dense
from robustsep.modelling.losses import Logistic
from robustsep.modelling.uncertainty import Box, Ellipsoid
from robustsep.operators.rows import Rows, with_columns
from robustsep.solvers.forms.linear import Form, Iterate

MAX_QR_WORK = 2e7
SPARSE_SIDE_ROWS = 120  # from this many variables on, the side constraints are kept sparse


class Stack:
    """The data's rows, which use the first few variables, above the side constraints, which use any."""

    def __init__(self, data: Rows, side: Rows | None) -> None:
        self.data, self.side = data, side

    def dot(self, x: Array) -> Array:
        top = self.data.dot(x[: self.data.p])
        return top if self.side is None else np.concatenate([top, self.side.dot(x)])

    def tdot(self, a: Array) -> Array:
        if self.side is None:
            return self.data.tdot(a)
        v = self.side.tdot(a[self.data.n :])
        v[: self.data.p] += self.data.tdot(a[: self.data.n])
        return v

    def gram(self, d: Array) -> Array:
        if self.side is None:
            return self.data.gram(d)
        H = self.side.gram(d[self.data.n :])
        H[: self.data.p, : self.data.p] += self.data.gram(d[: self.data.n])
        return H

    @property
    def is_cheap_to_write_out(self) -> bool:
        last = self.side or self.data
        is_plain = self.data.is_local and self.data.X.dtype == float
        return is_plain and (self.data.n + last.p) * last.p**2 <= MAX_QR_WORK

    def written_out(self) -> Array:
        top = dense(self.data.X)
        if self.side is None:
            return top
        return np.vstack([np.pad(top, ((0, 0), (0, self.side.p - self.data.p))), dense(self.side.X)])


@dataclass(frozen=True, eq=False)
class Program:
    """min over x, max over 0 ≤ a ≤ cap, of  ½ xᵀdiag(q)x + cᵀx + aᵀ(t − Ax) − Σ φᵢ(aᵢ).

    φ is ½ kappa a², or the logistic loss's conjugate on the first `entropic` rows. A row with no cap and no kappa
    is the constraint Ax ≥ t. `cone` holds indices and factors (j, g) such that g ∘ x[j] lies in the Lorentz cone.
    """

    A: Stack
    t: Array
    cap: Array
    kappa: Array
    entropic: int
    q: Array
    c: Array
    cone: tuple[Array, Array] | None
    x0: Array
    a0: Array


def centre_of(X: Array, weights: Array) -> Array:
    """The weighted mean row, exact in every constant column."""
    return X[0] + weights @ (X - X[0]) / weights.sum()


class Layout:
    """x is (w, b, level, size, u): `size` bounds the norm in a robust margin, and u ≥ |w| where |w| matters."""

    def __init__(self, form: Form) -> None:
        self.form, self.p, sets = form, form.rows.p, form.sets
        self.radii: Any = None
        if sets is not None:
            self.radii = (sets.above + sets.below) / 2 if isinstance(sets, Box) else sets.rho
        self.per_cell = sets is not None and 1 not in self.radii.shape
        boxed = isinstance(sets, Box) and self.radii.any(axis=0)
        self.enveloped = np.flatnonzero(np.broadcast_to(bool(form.penalty.l1) | boxed, self.p))
        self.level = self.p + form.intercept
        self.size = self.level + bool(form.hulls)
        self.u = self.size + (sets is not None and not self.per_cell)
        self.count = self.u + len(self.enveloped)
        # Centring changes only b, and keeps an offset out of the normal equations.
        is_centred = form.intercept and not form.rows.is_sparse
        self.centre = centre_of(form.rows.X, form.cost) if is_centred else None
        self.offset = form.target.sum() / len(form.target) if form.intercept and form.loss.is_regression else 0.0

    def program(self) -> Program:
        form, loss, number = self.form, self.form.loss, self.form.rows.number
        data, t, cost = self._data_rows(), form.target - self.offset - loss.eps, form.cost
        if loss.is_regression:  # a tube has two walls
            data = sp.vstack([data, -data], format="csr") if sp.issparse(data) else np.vstack([data, -data])
            t, cost = np.r_[t, -t - 2 * loss.eps], np.r_[cost, cost]
        q, c = np.zeros(self.count), np.zeros(self.count)
        q[: self.p], c[self.u :] = form.penalty.l2, 0 if form.hulls else form.penalty.l1
        c[self.level : self.size] = -form.hulls
        x0, a0 = self._start(data, cost)
        side, side_t, side_a = self._side_rows(a0, x0)
        uncapped = np.full(len(side_t), np.inf)
        rows = form.rows.in_memory
        return Program(
            Stack(rows(data), None if side is None else rows(side)),
            np.concatenate([t, number(side_t)]),
            np.concatenate([cost if loss.hi < np.inf else np.full(len(cost), np.inf), uncapped]),
            np.concatenate([loss.q / cost, number(np.zeros(len(side_t)))]),
            len(t) if isinstance(loss, Logistic) else 0,
            number(q),
            number(c),
            self._cone(),
            number(x0),
            number(np.concatenate([a0, side_a])),
        )

    def iterate(self, gap: float, x: Array, a: Array, is_active: Array | None = None) -> Iterate:
        """The way back. A weight is exactly 0 where both u ≥ w and u ≥ −w are active."""
        form, n, count = self.form, self.form.rows.n, len(self.enveloped)
        w, first = x[: self.p].copy(), n * (1 + form.loss.is_regression)
        if is_active is not None:
            above, below = is_active[first : first + 2 * count].reshape(2, count)
            w[self.enveloped[above & below]] *= 0
        b = x[self.p] + self.offset - (0 if self.centre is None else self.centre @ w) if form.intercept else 0.0
        alpha = a[:n] - a[n:first] if form.loss.is_regression else a[:n]
        return Iterate(w, b, alpha, x[self.level] if form.hulls else 0.0, gap)

    def _data_rows(self) -> Any:
        form, sets, n = self.form, self.form.sets, self.form.rows.n
        X = form.rows.X if self.centre is None else form.rows.X - self.centre
        if isinstance(sets, Box) and sets.above is not sets.below:
            X = dense(X) + (sets.above - sets.below) / 2  # a lopsided box is an even one, off centre
        columns = [form.sign] * form.intercept + [-np.ones(n)] * bool(form.hulls)
        if self.per_cell:
            columns.append(-self.radii[:, self.enveloped])
        elif sets is not None:
            columns.append(-np.ones(n) * (self.radii[:, 0] if self.radii.shape[1] == 1 else 1))
        return with_columns(X, form.sign, *map(form.rows.number, columns))

    def _start(self, data: Any, cost: Array) -> tuple[Array, Array]:
        form, cost = self.form, np.asarray(cost, dtype=float)
        x0, a0 = np.zeros(self.count), cost / 2
        is_positive = np.asarray(form.sign, dtype=float) > 0
        if form.hulls or form.intercept and not form.loss.is_regression:  # begin with the classes in balance
            weights = cost @ is_positive, cost @ ~is_positive
            each = 1.0 if form.hulls else 0.7 * min(weights)
            a0 = cost * np.minimum(0.9, each / np.where(is_positive, *weights))
        x0[self.size : self.u], x0[self.u :] = 1, 0.5 / max(len(self.enveloped), 1)
        return x0, a0

    def _side_rows(self, a0: Array, x0: Array) -> tuple[Any, Array, Array]:
        """u − w ≥ 0 and u + w ≥ 0, then any one row that limits Σ u. Also their targets and first multipliers."""
        form, count = self.form, len(self.enveloped)
        if not count:
            return None, np.zeros(0), np.zeros(0)
        w, u, each = self.enveloped, self.u + np.arange(count), np.arange(2 * count)
        entries = [
            (each, np.r_[u, u], np.ones(2 * count)),
            (each, np.r_[w, w], np.repeat([-1.0, 1.0], count)),
        ]
        price, last_t, last_a = np.full(count, float(form.penalty.l1)), [], []
        if isinstance(form.sets, Box):
            price += form.sets.allowance(a0, form.sign, np.ones(self.p), np.ones(self.p))[w] + 1e-9 * a0.sum()
        if form.hulls:
            entries.append((np.full(count, 2 * count), u, -np.ones(count)))
            last_t, last_a = [-1.0], [1.0]
        elif isinstance(form.sets, Box) and not self.per_cell:
            is_even = self.radii.shape[1] == 1
            widths = np.ones(count) if is_even else self.radii[0, w]
            entries.append((np.full(count + 1, 2 * count), np.r_[u, self.size], np.r_[-widths, 1]))
            last_t, last_a = [0.0], [(a0 * self.radii[:, 0]).sum() if is_even else a0.sum()]
            x0[self.size] = 2 * widths @ x0[u]
        i, j, values = map(np.concatenate, zip(*entries))
        shape = (2 * count + len(last_t), self.count)
        if self.count >= SPARSE_SIDE_ROWS and form.cost.dtype != object:
            side = sp.csr_array((values, (i, j)), shape)
        else:
            side = np.zeros(shape)
            side[i, j] = values
            side = form.rows.number(side)
        return side, np.r_[np.zeros(2 * count), last_t], np.r_[price / 2, price / 2, last_a]

    def _cone(self) -> tuple[Array, Array] | None:
        if not isinstance(self.form.sets, Ellipsoid):
            return None
        axes = np.ones(self.p) if self.radii.shape[1] == 1 else self.radii[0]
        return np.r_[self.size, np.flatnonzero(axes)], np.r_[1, axes[axes > 0]]
