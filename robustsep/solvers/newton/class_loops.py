"""Compiled products with the Hessian of many classes, for dense rows that each bend a few of them, or all."""

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.jit import compiled

LEAST_SINGLE = 1e-30  # subnormal numbers would slow every product


@compiled
def tied_product(X: Array, starts: Array, classes: Array, q: Array, scale: Array, D: Array) -> Array:
    """Return Σᵢ scaleᵢ (diag(qᵢ) − qᵢqᵢᵀ) D xᵢxᵢᵀ. Row i's classes and q are listed from starts[i] on."""
    product = np.zeros(D.shape)
    scores = np.empty(len(D))
    for i in range(len(X)):
        mean = 0.0
        for s in range(starts[i], starts[i + 1]):
            k, score = classes[s], 0.0
            for j in range(X.shape[1]):
                score += X[i, j] * D[k, j]
            scores[k] = score
            mean += q[s] * score
        for s in range(starts[i], starts[i + 1]):
            k = classes[s]
            weight = scale[i] * q[s] * (scores[k] - mean)
            for j in range(X.shape[1]):
                product[k, j] += weight * X[i, j]
    return product


@compiled
def full_product(X: Array, q: Array, scale: Array, D: Array, first: int, last: int, height: int) -> Array:
    """Return the same over these rows, in the precision of X, where q has a row for each class.

    Each strip of `height` rows goes there and back while it is in cache.
    """
    product = np.zeros(D.shape)
    least = LEAST_SINGLE if X.itemsize == 4 else 0.0
    for start in range(first, last, height):
        stop = min(start + height, last)
        strip, weights = X[start:stop], scale[start:stop]
        scores, means = np.dot(D, strip.T), np.zeros(stop - start)
        for k in range(len(D)):
            shares, row = q[k, start:stop], scores[k]
            for i in range(len(means)):
                means[i] += shares[i] * row[i]
        for k in range(len(D)):
            shares, row = q[k, start:stop], scores[k]
            for i in range(len(means)):
                bent = weights[i] * shares[i] * (row[i] - means[i])
                row[i] = bent if abs(bent) > least else 0.0
        share = np.dot(scores, strip)
        for k in range(len(D)):
            for j in range(D.shape[1]):
                product[k, j] += share[k, j]
    return product
