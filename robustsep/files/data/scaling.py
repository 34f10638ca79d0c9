"""The means and spreads of columns, and standardising by them. A weight counts as repeating its row."""

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix, dense
from robustsep.data.remote import RemoteMatrix


def counted_values(values: Array, weights: Array | None) -> tuple[Array, Array | None]:
    """The values that are present and have a weight, and those weights. None stands for weights of 1."""
    counts = ~np.isnan(values) if weights is None else ~np.isnan(values) & (weights > 0)
    if counts.all():
        return values, weights
    return values[counts], None if weights is None else weights[counts]


def mean_of(values: Array, weights: Array | None) -> float:
    values, weights = counted_values(values, weights)
    if not len(values):
        return 0.0
    if values[0] == values[-1] and values.min() == values.max():  # a rounded mean would give a constant a spread
        return float(values[0])
    return float(values.sum() / len(values) if weights is None else (values * weights).sum() / weights.sum())


def median_of(values: Array, weights: Array | None) -> float:
    values, weights = counted_values(values, weights)
    if not len(values):
        return 0.0
    if weights is None:
        return float(np.median(values))
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    middle = [np.searchsorted(reached, reached[-1] / 2, "left"), np.searchsorted(reached, reached[-1] / 2, "right")]
    return float(values[order[middle]].mean())


def range_of(values: Array, weights: Array | None) -> tuple[float, float]:
    values, _ = counted_values(values, weights)
    return (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)


def standard_deviation(values: Array, mean: float, weights: Array | None) -> float:
    squares = values - mean
    if weights is not None:
        squares *= weights > 0
    size = max(squares.max(), -squares.min())
    if not size:
        return 0.0
    squares /= size  # squares of very small or large numbers would leave the floats
    squares *= squares
    variance = squares.sum() / len(values) if weights is None else (squares * weights).sum() / weights.sum()
    return float(size * np.sqrt(variance))


def column_spreads(X: Matrix, weights: Array) -> Array:
    """The weighted standard deviation of each column, exactly 0 for a constant one."""
    if not weights.all():
        X = X[weights > 0]
        weights = weights[weights > 0]
    shares = weights / weights.sum()
    mean = X.T @ shares
    if not sp.issparse(X):
        spreads = np.array([standard_deviation(x, m, weights) for x, m in zip(X.T, mean)])
        return spreads * (np.ptp(X, axis=0) > 0)
    squares = sp.csr_array(((X.data - mean[X.indices]) ** 2, X.indices, X.indptr), X.shape).T @ shares
    stored = sp.csr_array((np.ones(X.nnz), X.indices, X.indptr), X.shape).T @ shares
    full = np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0]
    spreads = np.sqrt(squares + np.where(full, 0, np.maximum(1 - stored, 0)) * mean**2)
    spreads[full] *= np.ptp(dense(X[:, np.flatnonzero(full)]), axis=0) > 0
    return spreads


def streamed_moments(X: RemoteMatrix, weights: Array) -> tuple[Array, Array]:
    """The mean and the standard deviation of each column, in two passes."""
    from robustsep.operators.rows import rows_of  # which brings SciPy's linear algebra

    shares = weights / weights.sum()
    first = X[int(weights.argmax())]
    means = first + shares @ (X - first)  # exact in a constant column, whose spread is then 0
    return means, np.sqrt(rows_of(X - means).gram_diagonal(shares))


def standardized(X: Matrix, center: Array, scale: Array) -> Matrix:
    """(X - center) / scale. A sparse matrix stays sparse unless it is centred."""
    if isinstance(X, RemoteMatrix):
        return X.mapped(lambda block: standardized(block, center, scale), is_sparse=X.is_sparse and not center.any())
    if sp.issparse(X) and not center.any():
        return sp.csr_array((X.data / scale[X.indices], X.indices, X.indptr), X.shape)
    return (dense(X) - center) / scale
