"""Products with a matrix of classes, and matrix norms, each with a bound on its own rounding."""

import math

import numpy as np
import scipy.sparse as sp

from robustsep.checker.point import floats
from robustsep.checker.rounding import TINY, UNIT, Floats, norm_of, total, up
from robustsep.data.arrays import Array, Matrix


def leads_of(arithmetic: Floats, W: Array, b: Array, y: Array) -> tuple[Array, Array]:
    """fₖ − f_y, and its error: one for each entry in rationals, one for each row in floats."""
    rows, own = arithmetic.rows, (np.arange(len(y)), y)
    if arithmetic.is_exact:
        from robustsep.checker.rationals import exact_dot

        f = np.column_stack([exact_dot(rows, w) for w in W]) + arithmetic.number(b)
        leads = floats(f - f[own][:, None])
        return leads, 4 * UNIT * abs(leads) + TINY
    f = rows.dot(np.ascontiguousarray(W.T))
    f += b
    f -= f[own][:, None]
    # Each feature's weights, added up in size, bound the rounding of any two scores at the cost of one.
    _, error = arithmetic.residuals(np.ones(len(W)) @ abs(W), abs(b).sum(), np.ones(len(y)), 0.0)
    return f, 1.01 * error[:, None]


def pulls_of(arithmetic: Floats, alpha: Array, sent: Array, allowed: float) -> tuple[Array, Array]:
    """Vᵀ = Xᵀα and its error, with more care if that is above `allowed`. No |αᵢₖ| exceeds `sent`."""
    rows = arithmetic.rows
    if arithmetic.is_exact:
        V, error = np.stack([arithmetic.correlations(column) for column in alpha.T], axis=2)
        return V, error
    relative = 1.01 * (rows.longest_sum + 4) * UNIT * arithmetic.caution
    size = rows.tdot_with_size(sent, sent)[1]
    if relative * size.max() <= allowed:
        return rows.tdot(alpha), (relative * size + TINY)[:, None]

    # On grids so coarse that no partial sum needs more than 53 bits, the product is exact.
    step = 2.0 ** (math.frexp(sent.max())[1] - 20)
    steps = np.ldexp(1.0, np.maximum(np.frexp(size / step)[1] - 52, -1000))
    coarse = np.trunc(alpha / step) * step

    def products(X: Matrix, coarse: Array, fine: Array) -> Array:
        head = X.copy()
        values, grid = (head.data, steps[X.indices]) if sp.issparse(X) else (head, steps)
        values[:] = np.trunc(values / grid) * grid
        return np.stack([head.T @ coarse, (X - head).T @ coarse + X.T @ fine])

    exact, rest = rows.sum(products, coarse, alpha - coarse)
    rest_size = steps * total(sent) + rows.tdot_with_size(sent, np.minimum(sent, step))[1]
    return exact + rest, (relative * rest_size + TINY)[:, None] + 2 * UNIT * abs(exact + rest)


def norms_at_most(A: Array) -> tuple[float, float]:
    """Upper bounds on the spectral and the nuclear norm. LAPACK's A ≈ U S Vᵀ is only a hint.

    With E = A − U S Vᵀ, either norm of A is at most ‖U‖₂‖V‖₂ times that of S, plus that of E.
    """
    if not np.isfinite(A).all():
        return math.inf, math.inf
    U, s, Vt = np.linalg.svd(A, full_matrices=False)
    m, stretch = len(s), 1.0
    for Q in (U.T, Vt):  # ‖Q‖₂² ≤ 1 + ‖QQᵀ − I‖
        rounding = 1.01 * (Q.shape[1] + 2) * UNIT * total(Q * Q)
        stretch *= math.sqrt(1 + up(norm_of(Q @ Q.T - np.eye(m), 2)) + rounding)
    missed = norm_of(A - (U * s) @ Vt, 2) + 1.01 * (m + 3) * UNIT * stretch * total(abs(s)) + TINY
    return up(stretch * abs(s).max() + missed), up(stretch * total(abs(s)) + math.sqrt(m) * missed)
