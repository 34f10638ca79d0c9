"""Compiled passes over a CSR matrix. A slice of `indptr` selects a range of rows."""

import numpy as np

from robustsep.data.arrays import Array, Matrix, read_only
from robustsep.operators.jit import compiled


def arrays_of(X: Matrix) -> tuple[Array, Array, Array]:
    """indptr, indices and data in the one form that loops are compiled for. Unsigned indices need no wrap-around."""
    indptr, indices = (read_only(a.view(f"u{a.itemsize}")) for a in (X.indptr, X.indices))
    return indptr, indices, read_only(X.data)


@compiled
def compressed(X: Array) -> tuple[Array, Array, Array]:
    """Return the data, indices and indptr of a dense matrix."""
    n, p = X.shape
    indptr = np.zeros(n + 1, np.int32)
    for i in range(n):
        count = 0
        for j in range(p):
            count += X[i, j] != 0
        indptr[i + 1] = indptr[i] + count
    data = np.empty(indptr[n] + 1)
    indices = np.empty(indptr[n] + 1, np.int32)
    end = np.uint64(0)
    for i in range(n):
        for j in range(p):  # a zero is written too, and then overwritten, since a branch would be mispredicted
            data[end] = X[i, j]
            indices[end] = j
            end += np.uint64(X[i, j] != 0)
    return data[:-1], indices[:-1], indptr


@compiled
def count_placed(indptr: Array, indices: Array, data: Array, places: Array) -> Array:
    """Count each row's entries in the columns that have a place of 0 or more."""
    lengths = np.empty(len(indptr) - 1, np.int32)
    for i in range(len(lengths)):
        length = 0
        for t in range(indptr[i], indptr[i + 1]):
            length += places[indices[t]] >= 0
        lengths[i] = length
    return lengths


@compiled
def copy_placed(
    indptr: Array,
    indices: Array,
    data: Array,
    starts: Array,
    stops: Array,
    places: Array,
    kept_indices: Array,
    kept_data: Array,
) -> None:
    """Copy those entries, with their places as columns. Each row's go from its start to its stop."""
    for i in range(len(starts)):
        t, end = indptr[i], np.uint64(starts[i])
        while end < np.uint64(stops[i]):  # an unwanted entry is overwritten, which spares a branch
            place = places[indices[t]]
            kept_indices[end], kept_data[end] = place, data[t]
            end += np.uint64(place >= 0)
            t += np.uint64(1)


@compiled
def gram(indptr: Array, indices: Array, data: Array, d: Array, p: int) -> Array:
    """Xᵀ diag(d) X. Each pair of entries in a row is visited once."""
    half = np.zeros((p, p))
    for i in range(len(d)):
        if d[i] == 0:
            continue
        for s in range(indptr[i], indptr[i + 1]):
            row, scale = half[indices[s]], d[i] * data[s]
            for t in range(indptr[i], s):
                row[indices[t]] += scale * data[t]
            row[indices[s]] += 0.5 * scale * data[s]
    for j in range(p):
        for k in range(j + 1):
            half[j, k] = half[k, j] = half[j, k] + half[k, j]
    return half


@compiled
def dot(indptr: Array, indices: Array, data: Array, w: Array) -> Array:
    f = np.empty(len(indptr) - 1)
    for i in range(len(f)):
        total = 0.0
        for t in range(indptr[i], indptr[i + 1]):
            total += data[t] * w[indices[t]]
        f[i] = total
    return f


@compiled
def tdot(indptr: Array, indices: Array, data: Array, a: Array, p: int, is_squared: bool) -> Array:
    v = np.zeros(p)
    for i in range(len(a)):
        weight = a[i]
        if weight != 0:
            for t in range(indptr[i], indptr[i + 1]):
                v[indices[t]] += weight * data[t] * (data[t] if is_squared else 1.0)
    return v


@compiled
def gram_dot(indptr: Array, indices: Array, data: Array, d: Array, u: Array) -> Array:
    """Xᵀ diag(d) X u, reading each row once."""
    v = np.zeros(len(u))
    for i in range(len(d)):
        if d[i] != 0:
            total = 0.0
            for t in range(indptr[i], indptr[i + 1]):
                total += data[t] * u[indices[t]]
            total *= d[i]
            for t in range(indptr[i], indptr[i + 1]):
                v[indices[t]] += total * data[t]
    return v
