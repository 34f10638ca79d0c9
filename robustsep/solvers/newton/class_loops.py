"""The compiled product with the Hessian of many classes, for dense rows that each bend only a few of them."""

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.jit import compiled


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
