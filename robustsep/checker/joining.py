"""Judge a model beside an answer that was found apart from it, as an audit does."""

import math
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from robustsep.checker.certificate import Certificate
from robustsep.data.arrays import Array, Matrix, dense
from robustsep.data.dataset import Dataset

NEXT_TO_NOTHING = 1e-100


def with_lower_bound(certificate: Certificate, other: Certificate) -> Certificate:
    """Return the certificate with the finite lower bound of another for the same problem, if that is greater.

    Whatever the other takes on trust comes with its bound.
    """
    if not certificate.lower < other.lower < math.inf:
        return certificate
    proved = certificate.proved and other.proved
    lower = other.lower if proved else min(other.lower, certificate.upper)  # proved bounds that cross must raise
    return replace(
        certificate,
        lower=lower,
        objective=max(certificate.objective, lower),
        proved=proved,
        notes=tuple(dict.fromkeys(certificate.notes + other.notes)),
        backward_error=max(certificate.backward_error or 0, other.backward_error or 0) or None,
    )


def with_vectors(data: Dataset, vectors: Matrix, coefficients: Array) -> Dataset:
    """Return the data, and after it a kernel model's vectors as rows of next to no weight.

    The rows can only raise the model's objective, so an upper bound also holds without them. A lower bound does not.
    """
    X = sp.vstack([data.X, sp.csr_array(vectors)]) if data.is_sparse else np.vstack([data.X, dense(vectors)])
    y = None if data.y is None else np.r_[data.y, coefficients > 0]
    weights = np.full(len(coefficients), NEXT_TO_NOTHING * data.sample_weight.max())
    return Dataset(X, y, np.r_[data.sample_weight, weights])
