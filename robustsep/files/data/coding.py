"""From a table's columns to the matrix X: learn each feature's coding, then apply it."""

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix
from robustsep.data.errors import require_memory
from robustsep.files.data.cells import Column
from robustsep.files.data.request import Request, counted, quoted
from robustsep.files.data.schema import Feature
from robustsep.operators.threads import parallel_map

SPARSE_FROM = 2**22  # cells of X, of which at most a tenth may be non-zero


def learn_feature(column: Column, errors: list[Column], weights: Array, request: Request) -> Feature:
    """A weight counts as repeating its row, here as everywhere."""
    if column.words:
        present = column.is_word
        commonest = np.bincount(column.codes[present], weights[present])
        fill = min(word for word, count in zip(column.words, commonest) if count == commonest.max())
        return Feature(column.name, tuple(sorted(column.words)), fill)
    median = request.get("missing") == "median"
    typical = _typical(column.numbers, weights, median)
    values = filled(column.numbers, typical)
    mean = _typical(values, weights, median=False) if median else typical
    spread = standard_deviation(values, mean, weights)
    center, scale = (mean, spread or 1.0) if request.get("standardize") else (0.0, 1.0)
    names = tuple(error.name for error in errors)
    fills = tuple(_typical(np.abs(error.numbers), weights, median) for error in errors)
    return Feature(column.name, None, typical, center, scale, spread, names, fills)


def standard_deviation(values: Array, mean: float, weights: Array) -> float:
    deviations = (values - mean) * (weights > 0)
    size = np.abs(deviations).max()  # squares of very small or large numbers would leave the floats
    return float(size * np.sqrt(((deviations / size) ** 2 * weights).sum() / weights.sum())) if size else 0.0


def filled(values: Array, fill: object) -> Array:
    gaps = np.isnan(values)
    return np.where(gaps, np.asarray(fill, float), values) if gaps.any() else values


def encode(features: tuple[Feature, ...], columns: dict[str, Column], n: int, request: Request) -> Matrix:
    starts = np.cumsum([0, *(len(feature.coded_names) for feature in features)])
    p = int(starts[-1])
    coded = [_coded(feature, columns[feature.name], request) for feature in features]
    if n * p >= SPARSE_FROM and p >= 10 * len(features):
        offsets, values = zip(*coded)
        indices = np.column_stack([np.broadcast_to(start + k, n) for start, k in zip(starts, offsets)])
        indptr = np.arange(n + 1) * len(features)
        X = sp.csr_array((np.column_stack(values).ravel(), indices.ravel(), indptr), (n, p))
        X.eliminate_zeros()
        return X
    require_memory(16 * n * p, f"A dense matrix of {n:,} rows and {p:,} features")
    X, step = np.zeros((n, p)), max(2**16 // p, 512)

    def fill(first: int) -> None:  # a block of rows at a time, which stays in the cache
        rows = slice(first, first + step)
        block = X[rows]
        for start, (offset, value) in zip(starts, coded):
            if isinstance(offset, int):
                block[:, start] = value[rows]
            else:
                block[np.arange(len(block)), start + offset[rows]] = value[rows]

    parallel_map(fill, range(0, n, step))
    return X


def _coded(feature: Feature, column: Column, request: Request) -> tuple[Array | int, Array]:
    """For each row, which of the feature's columns is set, and to what."""
    if feature.categories is None:
        values = filled(column.numbers, feature.fill)
        if (feature.center, feature.scale) == (0, 1):
            return 0, values
        with np.errstate(over="ignore"):  # Dataset reports it
            return 0, (values - feature.center) / feature.scale
    position = {category: k for k, category in enumerate(feature.categories)}
    words = [*column.words, str(feature.fill)]  # the code of a gap is -1
    offsets = np.array([position.get(word, -1) for word in words])[column.codes]
    if unseen := [word for word in column.words if word not in position]:
        request.warn(
            f"The column {feature.name!r} has {quoted(unseen)}, which the model has not seen, in "
            f"{counted(int((offsets < 0).sum()), 'row')}. All of its one-hot columns are 0 there."
        )
    return np.maximum(offsets, 0), (offsets >= 0).astype(float)


def _typical(values: Array, weights: Array, median: bool) -> float:
    present = ~np.isnan(values) & (weights > 0)
    if not present.all():
        values, weights = values[present], weights[present]
    if not len(values) or values.min() == values.max():  # a rounded mean would give a constant a spread
        return float(values[0]) if len(values) else 0.0
    if not median:
        return float((values * weights).sum() / weights.sum())
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    middle = [
        np.searchsorted(reached, reached[-1] / 2, "left"),
        np.searchsorted(reached, reached[-1] / 2, "right"),
    ]
    return float(values[order[middle]].mean())
