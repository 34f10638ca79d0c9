"""Three ways to minimise Newton's quadratic model, ½ Σ dᵢ (xᵢᵀdw + db)² − vᵀdw − pull db + R(w + dw).

The intercept is eliminated first, which centres the features on their d-weighted mean.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from formulations.arrays import Array
from formulations.penalties import Penalty
from robustsep.passes.rows import Rows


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


Step = Callable[[Model, float], Array]  # the model and the accuracy wanted, to dw


def by_factorising(model: Model, accuracy: float) -> Array:
    """For few features: form the Hessian."""
    H = model.rows.gram(model.d)
    raw_diagonal = H.diagonal().copy()
    if model.mass < np.inf:
        H -= np.outer(model.moment, model.moment / model.mass)
    H.flat[:: len(H) + 1] += model.penalty.l2 + 1e-14 * raw_diagonal
    descent = model.v - model.penalty.l2 * model.w
    if model.penalty.l1:
        return _lasso(H, descent, model.w, model.penalty.l1) - model.w
    solve = model.rows.factorise(H)
    return solve(descent) if solve else np.zeros_like(descent)


def by_conjugate_gradients(model: Model, accuracy: float) -> Array:
    """For many features and an L2 penalty: only products with the Hessian."""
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


class ByCoordinates:
    """For many features and an L1 penalty: coordinate descent on the columns that are, or want to be, non-zero."""

    def __init__(self) -> None:
        self.columns: Any = None

    def __call__(self, model: Model, accuracy: float) -> Array:
        from robustsep.solvers.linear.columns import Columns

        self.columns = self.columns or Columns(model.rows)
        w = model.w
        excess = np.where(w == 0, abs(model.v) - model.penalty.l1, np.inf)
        wanted = np.flatnonzero(excess > 0)
        most = max(2 * np.count_nonzero(w), 1000)
        if len(wanted) > most:
            wanted = wanted[np.argpartition(-excess[wanted], most)[:most]]
        return self.columns.descend(model, wanted, accuracy) - w


def _lasso(H: Array, descent: Array, start: Array, l1: float) -> Array:
    """min ½ uᵀHu − descentᵀu + l1 ‖start + u‖₁. Sweeps find the signs; a linear solve on the support finishes."""
    from robustsep.solvers.linear.lasso_loops import sweep_gram

    w, pull = start.copy(), descent.copy()
    for _ in range(40):
        if sweep_gram(H, pull, w, l1, 10) <= 1e-9 * l1:
            break
        support = np.flatnonzero(w)
        solve = Rows.factorise(H[np.ix_(support, support)]) if len(support) else None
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
