"""Compiled passes over a block of dense rows. The rows may be in single precision; the arithmetic is in double."""

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.jit import compiled


@compiled
def dot(X: Array, w: Array) -> Array:
    f = np.empty(len(X))
    for i in range(len(X)):
        total = 0.0
        for j in range(len(w)):
            total += X[i, j] * w[j]
        f[i] = total
    return f


@compiled
def tdot(X: Array, a: Array, is_squared: bool) -> Array:
    v = np.zeros(X.shape[1])
    for i in range(len(X)):
        weight = a[i]
        if weight != 0:
            for j in range(len(v)):
                v[j] += weight * X[i, j] * (X[i, j] if is_squared else 1.0)
    return v


@compiled
def gram_dot(X: Array, d: Array, u: Array) -> Array:
    """Xᵀ diag(d) X u, reading each row once. Four rows at a time share the loads of u and the stores of v."""
    v = np.zeros(len(u))
    curved = np.flatnonzero(d)
    last = len(curved) - 1
    for k in range(0, len(curved), 4):
        i0, i1, i2, i3 = curved[k], curved[min(k + 1, last)], curved[min(k + 2, last)], curved[min(k + 3, last)]
        x0, x1, x2, x3 = X[i0], X[i1], X[i2], X[i3]
        f0 = f1 = f2 = f3 = 0.0
        for j in range(len(u)):
            f0 += x0[j] * u[j]
            f1 += x1[j] * u[j]
            f2 += x2[j] * u[j]
            f3 += x3[j] * u[j]
        f0 *= d[i0]
        f1 *= d[i1] * (i1 != i0)  # past the end the last row is repeated, with no weight
        f2 *= d[i2] * (i2 != i1)
        f3 *= d[i3] * (i3 != i2)
        for j in range(len(u)):
            v[j] += f0 * x0[j] + f1 * x1[j] + f2 * x2[j] + f3 * x3[j]
    return v


@compiled
def scaled_rows(X: Array, rows: Array, scales: Array) -> Array:
    """Return these rows, each times its scale, in the precision of X."""
    scaled = np.empty((len(rows), X.shape[1]), X.dtype)
    for k in range(len(rows)):
        row, scale = X[rows[k]], scales[k]
        for j in range(len(row)):
            scaled[k, j] = scale * row[j]
    return scaled


@compiled
def round_rows(X: Array, rounded: Array) -> Array:
    """Copy X into `rounded`, and return each column's least and greatest entry there."""
    low = np.full(X.shape[1], np.inf, np.float32)
    high = np.full(X.shape[1], -np.inf, np.float32)
    for i in range(len(X)):
        for j in range(X.shape[1]):
            value = np.float32(X[i, j])
            rounded[i, j] = value
            low[j] = value if value < low[j] else low[j]
            high[j] = value if value > high[j] else high[j]
    return np.stack((low, high))
