"""The interior point's Newton system with one unknown for each row, for wide problems in which |w| matters.

Feature j has variables wⱼ and uⱼ, and side rows uⱼ − wⱼ ≥ 0 and uⱼ + wⱼ ≥ 0. Given the steps da of the
other rows' multipliers, its four unknowns follow from four equations of their own. That leaves the normal
equations of linear programming in standard form, with a border for the few free variables (b, level, size).
"""

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, dense
from robustsep.operators.factor import Factor
from robustsep.operators.rows import rows_of
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.interior_point.program import Program, has_only_envelopes

MIN_FEATURES, MAX_ROWS = 100, 5000


def can_solve_by_rows(form: Form) -> bool:
    """Whether every feature has its u, which the data's rows do not use, and the rows are few enough."""
    sets = form.sets
    fits = has_only_envelopes(form) and (sets is None or not sets.varies_by_cell)
    fits = fits and bool(form.penalty.norm_weight or sets is not None and sets.uncertain_features(form.rows.p).all())
    return fits and form.rows.is_local and form.cost.dtype != object and row_count(form) <= MAX_ROWS


def is_cheaper_by_rows(form: Form) -> bool:
    return form.rows.p > max(MIN_FEATURES, row_count(form)) and can_solve_by_rows(form)


def row_count(form: Form) -> int:
    return form.rows.n * (1 + form.loss.is_regression)


class RowSystem:
    """The coupling rows: the data's, on w, and any last one that limits Σ u. Both may use free variables."""

    def __init__(self, program: Program, p: int) -> None:
        assert program.A.side is not None
        data, last = program.A.data.X, dense(program.A.side.X[2 * p :])
        self.A, self.q, self.p, self.n = program.A, program.q[:p], p, data.shape[0]
        features = data[:, :p].T
        self.features = rows_of(features.tocsr() if sp.issparse(features) else np.ascontiguousarray(features))
        self.limits = last[:, -p:]
        self.border = np.vstack([dense(data[:, p:]), last[:, p:-p]])
        self.coupling = np.r_[: self.n, self.n + 2 * p : self.n + 2 * p + len(last)]

    def factorised(self, D: Array) -> "RowFactor | None":
        factor = RowFactor(self, D)
        return factor if factor.is_usable else None


class RowFactor:
    def __init__(self, system: RowSystem, D: Array) -> None:
        self.system, self.D, n, p = system, D, system.n, system.p
        self.below, self.above = (1 / D[n : n + 2 * p]).reshape(2, p)
        both, q = self.below + self.above, system.q
        self.damping = 4 + q * both
        M = np.diag(1 / D[system.coupling])
        M[:n, :n] += system.features.gram(both / self.damping)
        for limit in system.limits:
            M[n, :n] = M[:n, n] = system.features.tdot(limit * (self.above - self.below) / self.damping)
            M[n, n] += limit**2 @ ((both + q * self.below * self.above) / self.damping)
        self.solve = Factor.from_gram(M)
        self.is_usable = self.solve is not None
        if self.solve is not None:
            self.moved = np.array([self.solve(column) for column in system.border.T]).reshape(-1, len(M)).T
            self.solve_free = Factor.from_gram(system.border.T @ self.moved) if self.moved.size else np.copy
            self.is_usable = self.solve_free is not None

    def newton(self, rows: Array, dual_error: Array) -> tuple[Array, Array]:
        """dx and da with  A dx + da / D = rows  and  q ∘ dx − Aᵀda = −dual_error, refined once."""
        A, p = self.system.A, self.system.p
        dx, da = self._step(rows, dual_error)
        left = dual_error - A.tdot(da)
        left[:p] += self.system.q * dx[:p]
        more_x, more_a = self._step(rows - A.dot(dx) - da / self.D, left)
        return dx + more_x, da + more_a

    def _step(self, rows: Array, dual_error: Array) -> tuple[Array, Array]:
        assert self.solve is not None and self.solve_free is not None
        system, n, p = self.system, self.system.n, self.system.p
        sides, w_error, u_error = rows[n : n + 2 * p], dual_error[:p], dual_error[-p:]
        dw, du, _ = self._features(sides, w_error, u_error)
        da = self.solve(rows[system.coupling] - np.r_[system.features.tdot(dw), system.limits @ du])
        free = self.solve_free(system.border.T @ da - dual_error[p:-p])
        da = da - self.moved @ free
        w_error, u_error = w_error - system.features.dot(da[:n]), u_error - da[n:] @ system.limits
        dw, du, d_sides = self._features(sides, w_error, u_error)
        return np.r_[dw, free, du], np.r_[da[:n], d_sides, da[n:]]

    def _features(self, sides: Array, w_error: Array, u_error: Array) -> tuple[Array, Array, Array]:
        """Each feature's dw and du, and the steps of its two multipliers."""
        below, above, (first, second) = self.below, self.above, sides.reshape(2, -1)
        dw = (below * (u_error - w_error) - above * (u_error + w_error) - 2 * (first - second)) / self.damping
        pull = w_error + self.system.q * dw
        d_first, d_second = (u_error - pull) / 2, (u_error + pull) / 2
        return dw, (first + second - below * d_first - above * d_second) / 2, np.r_[d_first, d_second]
