"""Three ways to minimise Newton's quadratic model, ½ Σ dᵢ (xᵢᵀdw + db)² − vᵀdw − pull db + R(w + dw).

The intercept is eliminated first, which centres the features on their d-weighted mean.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.modelling.penalties import Penalty
from robustsep.operators.rows import Rows

DAMPING = 1e-7  # along dependent columns an exact solve leaps so far that only one weight can reach 0
MIN_MENDED = 30  # features; with fewer, a new Hessian costs no more than finding the changes


@dataclass(frozen=True, eq=False)
class Model:
    """`mass` is Σ d plus a little damping, or infinite where there is no intercept. `moment` is Xᵀd."""

    rows: Rows
    penalty: Penalty
    w: Array
    v: Array
    d: Array
    moment: Array
    mass: float
    tol: float


class Step:
    """One Newton solve's way of finding its steps. It may keep what it has computed from one step to the next."""

    def curvature(self, d: Array) -> Array:
        """The rows' curvatures as the next model should have them."""
        return d

    def __call__(self, model: Model, accuracy: float) -> Array:
        """dw, with the model's violations cut to about `accuracy` of what they were, or better."""
        raise NotImplementedError


class ByFactorising(Step):
    """For few features: form the Hessian, and later mend it only for the rows whose curvature has really changed."""

    d: Any = None
    change: Any = None

    def curvature(self, d: Array) -> Array:
        self.change = None
        if self.d is not None and len(self.gram) >= MIN_MENDED:
            change = d - self.d
            change *= abs(change) > 0.25 * d
            if np.count_nonzero(change) < 0.4 * np.count_nonzero(d):
                self.change, d = change, self.d + change
        self.d = d
        return d

    def __call__(self, model: Model, accuracy: float) -> Array:
        if self.change is None:
            self.gram: Array = model.rows.gram(model.d)
        else:
            self.gram += model.rows.gram(self.change.clip(0, np.inf)) - model.rows.gram(-self.change.clip(-np.inf, 0))
        return _minimise(model, self.gram.copy())


class ByConjugateGradients(Step):
    """For many features and an L2 penalty: only products with the Hessian."""

    def __call__(self, model: Model, accuracy: float) -> Array:
        from scipy.sparse.linalg import LinearOperator, cg

        rows, l2, shape = model.rows, model.penalty.l2, (len(model.w),) * 2
        if np.count_nonzero(model.d) < 0.2 * rows.n:
            curved = np.flatnonzero(model.d)
            rows, d = rows.in_memory(rows.take(curved)), model.d[curved]
        else:
            d = model.d

        def times_hessian(u: Array) -> Array:
            return l2 * u + rows.gram_dot(d, u) - model.moment * (model.moment @ u / model.mass)

        # The full diagonal would spread the many eigenvalues that the penalty holds together at l2.
        diagonal = l2 + 0.01 * rows.gram_diagonal(d)
        H, M = (
            LinearOperator(shape, times_hessian, dtype=float),
            LinearOperator(shape, lambda u: u / diagonal, dtype=float),
        )
        return cg(H, model.v - l2 * model.w, rtol=accuracy, maxiter=200, M=M)[0]


class ByCoordinates(Step):
    """For many features and an L1 penalty: coordinate descent on the columns that are, or want to be, non-zero."""

    def __init__(self) -> None:
        self.columns: Any = None

    def __call__(self, model: Model, accuracy: float) -> Array:
        from robustsep.solvers.newton.sparse_lasso import Columns

        self.columns = self.columns or Columns(model.rows)
        w = model.w
        excess = np.where(w == 0, abs(model.v) - model.penalty.l1, np.inf)
        wanted = np.flatnonzero(excess > 0)
        most = max(2 * int(np.count_nonzero(w)), 1000)
        if len(wanted) > most:
            wanted = wanted[np.argpartition(-excess[wanted], most)[:most]]
        return self.columns.descend(model, wanted, accuracy) - w


def _minimise(model: Model, H: Array) -> Array:
    raw_diagonal = H.diagonal().copy()
    if model.mass < np.inf:
        H -= np.outer(model.moment, model.moment / model.mass)
    H.flat[:: len(H) + 1] += model.penalty.l2 + 1e-14 * raw_diagonal
    descent = model.v - model.penalty.l2 * model.w
    if model.penalty.l1:
        return _lasso(H, descent, model.w, model.penalty.l1, model.tol) - model.w
    solve = model.rows.factorise(H)
    return solve(descent) if solve else np.zeros_like(descent)


def _lasso(H: Array, descent: Array, start: Array, l1: float, tol: float) -> Array:
    """min ½ uᵀHu − descentᵀu + l1 ‖start + u‖₁. Sweeps find the signs; a linear solve on the support finishes."""
    from robustsep.solvers.newton.lasso_loops import sweep_gram

    w, pull = start.copy(), descent.copy()
    enough = max(l1 * tol / 4, 1e-4 * sweep_gram(H, pull, w, l1, 1, 0.0))
    for _ in range(20):
        if sweep_gram(H, pull, w, l1, 30, enough) <= enough:
            break
        support = np.flatnonzero(w)
        damped = H[np.ix_(support, support)] + np.diag(DAMPING * H.diagonal()[support])
        solve = Rows.factorise(damped) if len(support) else None
        if solve is None:
            continue
        move = solve(pull[support] - l1 * np.sign(w[support]))
        reaches_zero = np.where(move * w[support] < 0, -w[support] / move, np.inf)
        best, least = None, 0.0
        for length in (1.0, 0.5, 0.2, 0.05, min(1.0, reaches_zero.min())):
            change = np.zeros(len(w))
            change[support] = np.where(reaches_zero <= length, -w[support], length * move)
            bend = H @ change
            gain = change @ (bend / 2 - pull) + l1 * (abs(w + change) - abs(w)).sum()
            if gain < least:
                best, least = (change, bend), gain
        if best is not None:
            w, pull = w + best[0], pull - best[1]
    return w
