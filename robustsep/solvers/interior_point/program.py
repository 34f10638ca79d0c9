"""A form, written out as the program that the interior-point method takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.atoms.lifting import Lifting
from robustsep.atoms.sets.uncertainty import weighted_sum
from robustsep.data.arrays import Array, dense
from robustsep.operators.rows import Rows, with_columns
from robustsep.solvers.forms.iterate import Iterate
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.interior_point.lorentz import ConeProduct

MAX_QR_WORK = 2e7
SPARSE_SIDE_ROWS = 120  # from this many variables on, the side constraints are kept sparse


class Stack:
    """The data's rows, which use the first few variables, above the side constraints, which use any."""

    def __init__(self, data: Rows, side: Rows | None, variables: int) -> None:
        self.data = data
        self.side = side
        self.variables = variables

    def dot(self, x: Array) -> Array:
        top = self.data.dot(x[: self.data.p])
        return top if self.side is None else np.concatenate([top, self.side.dot(x)])

    def tdot(self, a: Array) -> Array:
        if self.side is None and self.variables == self.data.p:
            return self.data.tdot(a)
        v = np.zeros(self.variables) if self.side is None else self.side.tdot(a[self.data.n :])
        v[: self.data.p] += self.data.tdot(a[: self.data.n])
        return v

    def gram(self, d: Array) -> Array:
        if self.side is None and self.variables == self.data.p:
            return self.data.gram(d)
        H = np.zeros((self.variables,) * 2) if self.side is None else self.side.gram(d[self.data.n :])
        H[: self.data.p, : self.data.p] += self.data.gram(d[: self.data.n])
        return H

    @property
    def is_cheap_to_write_out(self) -> bool:
        is_plain = self.data.is_local and self.data.X.dtype == float
        return is_plain and (self.data.n + self.variables) * self.variables**2 <= MAX_QR_WORK

    def written_out(self) -> Array:
        top = np.pad(dense(self.data.X), ((0, 0), (0, self.variables - self.data.p)))
        return top if self.side is None else np.vstack([top, dense(self.side.X)])


@dataclass(frozen=True, eq=False)
class Program:
    """min over x, max over 0 ≤ a ≤ cap, of  ½ xᵀdiag(q)x + cᵀx + aᵀ(t − Ax) − Σ φᵢ(aᵢ).

    φ is ½ kappa a², or the logistic loss's conjugate on the first `entropic` rows. A row with no cap and no kappa
    is the constraint Ax ≥ t. `cones` maps x into Lorentz cones.
    """

    A: Stack
    t: Array
    cap: Array
    kappa: Array
    entropic: int
    q: Array
    c: Array
    cones: ConeProduct | None
    x0: Array
    a0: Array


def has_only_envelopes(form: Form) -> bool:
    """Whether the side rows are just u ≥ |w|, and at most one that limits a sum of u."""
    return form.penalty.is_lasso and (form.sets is None or form.sets.norm == 1)


def centre_of(X: Array, weights: Array) -> Array:
    """The weighted mean row, exact in every constant column."""
    return X[0] + weights @ (X - X[0]) / weights.sum()


class Layout:
    """x is (w, b, level, size, u, the atoms' own variables).

    `size` bounds the support function of the sets, where all have one shape, and u ≥ |w| where |w| matters.
    """

    def __init__(self, form: Form) -> None:
        self.form = form
        self.p = form.rows.p
        self.per_cell = form.sets is not None and form.sets.varies_by_cell
        is_kinked = form.penalty.kinked_features(self.p)
        if form.sets is not None:
            is_kinked = is_kinked | form.sets.kinked_features(self.p)
        self.enveloped = np.flatnonzero(is_kinked)
        self.level = self.p + int(form.intercept)
        self.size = self.level + min(form.hulls, 1)
        self.u = self.size + int(form.sets is not None and not self.per_cell)
        # Centring changes only b, and keeps an offset out of the normal equations.
        is_centred = form.intercept and not form.rows.is_sparse
        self.centre = centre_of(form.rows.X, form.cost) if is_centred else None
        self.offset = form.target.sum() / len(form.target) if form.intercept and form.loss.is_regression else 0.0

    def program(self) -> Program:
        form, number = self.form, self.form.rows.number
        lo, hi, eps, curvature, is_entropic = form.loss.pieces
        data = self._data_rows()
        t = form.target - self.offset - eps
        cost = form.cost
        slopes = np.full(len(t), hi)
        if form.loss.is_regression:  # a tube has two walls
            data = sp.vstack([data, -data], format="csr") if sp.issparse(data) else np.vstack([data, -data])
            t = np.r_[t, -t - 2 * eps]
            cost = np.r_[cost, cost]
            slopes = np.r_[slopes, np.full(len(slopes), -lo)]
        a0 = self._first_multipliers(np.asarray(cost, dtype=float) * np.minimum(slopes, 1))
        lifting = self._lifting(a0)
        count, sides = len(lifting.start), len(lifting.targets)
        q = np.zeros(count)
        q[: self.p] = form.penalty.l2
        return Program(
            Stack(form.rows.in_memory(data), self._side_rows(lifting), count),
            np.concatenate([t, number(lifting.targets)]),
            np.concatenate([cost * slopes if hi < np.inf else slopes, np.full(sides, np.inf)]),
            np.concatenate([curvature / cost, number(np.zeros(sides))]),
            len(t) if is_entropic else 0,
            number(q),
            number(lifting.cost),
            ConeProduct(lifting.cones, count) if lifting.cones else None,
            number(lifting.start),
            number(np.concatenate([a0, lifting.multipliers])),
        )

    def iterate(self, gap: float, x: Array, a: Array, is_active: Array | None = None) -> Iterate:
        """Return the form's point. A weight is exactly 0 where both u ≥ w and u ≥ −w are active."""
        form, n, count = self.form, self.form.rows.n, len(self.enveloped)
        w = x[: self.p].copy()
        first = 2 * n if form.loss.is_regression else n
        if is_active is not None:
            above, below = is_active[first : first + 2 * count].reshape(2, count)
            w[self.enveloped[above & below]] *= 0
        b = x[self.p] + self.offset - (0 if self.centre is None else self.centre @ w) if form.intercept else 0.0
        alpha = a[:n] - a[n:first] if form.loss.is_regression else a[:n]
        return Iterate(w, b, alpha, x[self.level] if form.hulls else 0.0, gap)

    def _data_rows(self) -> Any:
        form, sets, n = self.form, self.form.sets, self.form.rows.n
        X = form.rows.X if self.centre is None else form.rows.X - self.centre
        columns = [form.sign] if form.intercept else []
        if form.hulls:
            columns.append(-np.ones(n))
        if sets is not None:
            X = X if sets.centres is None else dense(X) + sets.centres
            columns.append(-sets.half_widths[:, self.enveloped] if self.per_cell else -sets.factors(n, self.p)[0])
        return with_columns(X, form.sign, *map(form.rows.number, columns))

    def _first_multipliers(self, cap: Array) -> Array:
        """Return multipliers well inside their limits, with the classes in balance."""
        form = self.form
        if not (form.hulls or form.intercept and not form.loss.is_regression):
            return cap / 2
        is_positive = np.asarray(form.sign, dtype=float) > 0
        weights = cap @ is_positive, cap @ ~is_positive
        each = 1.0 if form.hulls else 0.7 * min(weights)
        return cap * np.minimum(0.9, each / np.where(is_positive, *weights))

    def _lifting(self, a0: Array) -> Lifting:
        """Let the atoms state themselves, after the rows u − w ≥ 0 and u + w ≥ 0."""
        form, sets, w = self.form, self.form.sets, self.enveloped
        magnitude = np.full(self.p, -1)
        u = magnitude[w] = self.u + np.arange(len(w))
        lifting = Lifting(self.u + len(w), magnitude, self._feature_sizes, a0.mean() * np.sqrt(len(a0)))
        lifting.cost[self.level : self.size] = -form.hulls
        lifting.start[self.size : self.u] = 1
        if len(w):
            lifting.start[u] = 0.5 / len(w)
            lifting.add_rows([(1.0, np.r_[u, u]), (np.repeat([-1.0, 1.0], len(w)), np.r_[w, w])], 0.0, 0.0)
        if form.has_unit_ball:
            lifting.add_row(-np.ones(len(w)), u, -1.0, 1.0)
            lifting.prices += 1
        else:
            form.penalty.lift(lifting)
        if sets is not None and sets.kinked_features(self.p).any():
            lifting.prices += weighted_sum(a0, sets.half_widths) + 1e-9 * a0.sum()
        if sets is not None and not self.per_cell:
            by_row, by_feature = sets.factors(form.rows.n, self.p)
            sets.lift(lifting, self.size, by_feature, float(a0 @ by_row))
        lifting.multipliers[: 2 * len(w)] = np.tile(lifting.prices[w] / 2, 2)
        return lifting

    def _feature_sizes(self) -> Array:
        rows = self.form.rows
        centred = rows.X if self.centre is None else rows.X - self.centre
        sizes = np.sqrt(np.asarray((centred * centred).sum(axis=0), dtype=float) / rows.n)
        return np.where(sizes > 0, sizes, 1.0)

    def _side_rows(self, lifting: Lifting) -> Rows | None:
        if not lifting.entries:
            return None
        rows, variables, values = map(np.concatenate, zip(*lifting.entries))
        shape = len(lifting.targets), len(lifting.start)
        if shape[1] >= SPARSE_SIDE_ROWS and self.form.cost.dtype != object:
            return self.form.rows.in_memory(sp.csr_array((values, (rows, variables)), shape))
        side = np.zeros(shape)
        side[rows, variables] = values
        return self.form.rows.in_memory(self.form.rows.number(side))
