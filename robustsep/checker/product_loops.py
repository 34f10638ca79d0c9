"""Compiled products with a block of rows, dense or CSR, beside the sizes of their terms."""

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.jit import compiled
from robustsep.operators.sparse_loops import arrays_of

__all__ = ["arrays_of", "correlations_with_sizes", "dense_correlations", "dense_scores", "scores_with_sizes"]


@compiled
def scores_with_sizes(indptr: Array, indices: Array, data: Array, w: Array) -> Array:
    found = np.empty((3, len(indptr) - 1))
    for i in range(len(indptr) - 1):
        total = size = 0.0
        for t in range(indptr[i], indptr[i + 1]):
            term = data[t] * w[indices[t]]
            total += term
            size += abs(term)
        found[0, i] = total
        found[1, i] = size
        found[2, i] = indptr[i + 1] - indptr[i]
    return found


@compiled
def correlations_with_sizes(indptr: Array, indices: Array, data: Array, a: Array, p: int) -> Array:
    """Return each feature's sum and size side by side, where they share a cache line."""
    both = np.zeros(2 * p)
    for i in range(len(a)):
        if a[i] != 0:
            for t in range(indptr[i], indptr[i + 1]):
                place = np.uint64(2) * indices[t]
                term = a[i] * data[t]
                both[place] += term
                both[place + np.uint64(1)] += abs(term)
    return both


@compiled
def dense_scores(X: Array, w: Array) -> Array:
    found = np.empty((3, len(X)))
    for i in range(len(X)):
        total = size = 0.0
        for j in range(len(w)):
            term = X[i, j] * w[j]
            total += term
            size += abs(term)
        found[0, i] = total
        found[1, i] = size
        found[2, i] = len(w)
    return found


@compiled
def dense_correlations(X: Array, a: Array) -> Array:
    v = np.zeros(X.shape[1])
    sizes = np.zeros(X.shape[1])
    for i in range(len(X)):
        weight = a[i]
        if weight != 0:
            for j in range(len(v)):
                term = weight * X[i, j]
                v[j] += term
                sizes[j] += abs(term)
    return np.stack((v, sizes))
