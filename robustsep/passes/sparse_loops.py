"""Compiled passes over a CSR matrix that SciPy lacks."""

import numpy as np

from formulations.arrays import Array, Matrix, read_only
from robustsep.jit import compiled


def arrays_of(X: Matrix) -> tuple[Array, Array, Array]:
    """indptr, indices and data in the one form that loops are compiled for. Unsigned indices need no wrap-around."""
    indptr, indices = (read_only(a.view(f"u{a.itemsize}")) for a in (X.indptr, X.indices))
    return indptr, indices, read_only(X.data)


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
