"""Products with a matrix of classes, each with a bound on its own rounding."""

import math

import numpy as np
import scipy.sparse as sp

from robustsep.checker.point import floats
from robustsep.checker.products import correlations_with_sizes, sum_over_rows
from robustsep.checker.rounding import TINY, UNIT, Floats, total
from robustsep.data.arrays import Array, Matrix
from robustsep.operators.local_rows import transposed_product


def leads_of(arithmetic: Floats, W: Array, b: Array, y: Array) -> tuple[Array, Array]:
    """Return fₖ − f_y, and its error: one for each entry in rationals, one for each row in floats."""
    rows = arithmetic.rows
    own = (np.arange(len(y)), y)
    if arithmetic.is_exact:
        from robustsep.checker.rationals import exact_dot

        f = np.column_stack([exact_dot(rows, w) for w in W]) + arithmetic.number(b)
        leads = floats(f - f[own][:, None])
        return leads, 4 * UNIT * abs(leads) + TINY
    f = rows.dot_each(W).T
    f += b
    f -= f[own][:, None]
    # Each feature's weights, added up in size, bound the rounding of any two scores at the cost of one.
    _, error = arithmetic.residuals(np.ones(len(W)) @ abs(W), abs(b).sum(), np.ones(len(y)), 0.0)
    return f, error[:, None]


def correlations_of(arithmetic: Floats, alpha: Array, sent: Array, allowed: float) -> tuple[Array, Array]:
    """Return Vᵀ = Xᵀα and its error, with more care if that is above `allowed`. No |αᵢₖ| exceeds `sent`."""
    rows = arithmetic.rows
    if arithmetic.is_exact:
        V, error = np.stack([arithmetic.correlations(column) for column in alpha.T], axis=2)
        return V, error

    def error_of(additions: int, size: Array) -> Array:
        return (1.01 * (additions + 4) * UNIT * arithmetic.caution * size + TINY)[:, None]

    _, size, additions = correlations_with_sizes(rows, sent)
    if error_of(additions, size).max() <= allowed or not np.isfinite(size).all():
        V, additions = sum_over_rows(rows, transposed_product, alpha, work=alpha.shape[1] / 2)
        return V, error_of(additions, size)

    # On grids so coarse that no partial sum needs more than 53 bits, the product is exact.
    step = 2.0 ** (math.frexp(sent.max())[1] - 20)
    steps = np.ldexp(1.0, np.maximum(np.frexp(size / step)[1] - 52, -1000))
    coarse = np.trunc(alpha / step) * step

    def products(X: Matrix, coarse: Array, fine: Array) -> Array:
        head = X.copy()
        values, grid = (head.data, steps[X.indices]) if sp.issparse(X) else (head, steps)
        values[:] = np.trunc(values / grid) * grid
        return np.stack([head.T @ coarse, (X - head).T @ coarse + X.T @ fine])

    (exact, rest), additions = sum_over_rows(rows, products, coarse, alpha - coarse)
    rest_size = steps * total(sent) + correlations_with_sizes(rows, np.minimum(sent, step))[1]
    return exact + rest, error_of(additions, rest_size) + 2 * UNIT * abs(exact + rest)
