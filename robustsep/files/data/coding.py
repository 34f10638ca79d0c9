"""From a table's features to X and its error bars: fit each feature's coding, then apply it.

Training data, new data and the folds of a cross-validation all take these steps, so they cannot drift apart.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix, dense
from robustsep.data.errors import InputError, require_memory
from robustsep.files.data.scaling import mean_of, median_of, range_of, standard_deviation
from robustsep.files.data.schema import ErrorBars, Feature, Readings, Schema
from robustsep.files.data.table import Column, gaps_in
from robustsep.operators.threads import parallel_map

SPARSE_FROM = 2**22  # cells of X, of which at most a tenth may be non-zero
THREADS_FROM = 50_000  # rows; with fewer, the threads only wait for each other


def fitted(schema: Schema, readings: Readings, weights: Array) -> Schema:
    """The schema with each feature's fill values, spread and standardisation taken from these rows."""
    unequal = None if (weights == 1).all() else weights

    def fit(feature: Feature) -> Feature:
        if feature.categories is not None:
            return replace(feature, fill=_commonest(readings.values[feature.name], weights))
        return _fitted_number(feature, readings, unequal, schema)

    features = parallel_map(fit, schema.features) if len(weights) >= THREADS_FROM else map(fit, schema.features)
    return replace(schema, features=tuple(features))


def _commonest(column: Column, weights: Array) -> str:
    present = column.codes >= 0
    counts = np.bincount(column.codes[present], weights[present], len(column.categories))
    return min(column.categories[counts == counts.max()])


def _fitted_number(feature: Feature, readings: Readings, weights: Array | None, schema: Schema) -> Feature:
    values = readings.values[feature.name]
    bars = readings.bars.get(feature.name, ())
    half_range = None
    if schema.missing == "interval":
        low, high = range_of(values, weights)
        fill = (low + high) / 2
        half_range = (high - low) / 2
        error_fills = tuple(range_of(bar, weights)[1] for bar in bars)
    else:
        typical = median_of if schema.missing == "median" else mean_of
        fill = typical(values, weights)
        error_fills = tuple(typical(bar, weights) for bar in bars)
        if len(bars):
            half_range = max(abs(end - fill) for end in range_of(values, weights))
    values = _filled(values, fill)
    mean = mean_of(values, weights) if schema.missing in ("median", "interval") else fill
    spread = standard_deviation(values, mean, weights)
    center = mean if schema.standardize else 0.0
    scale = spread if schema.standardize and spread else 1.0
    return Feature(feature.name, None, fill, center, scale, spread, feature.error_columns, error_fills, half_range)


def encoded(features: tuple[Feature, ...], readings: Readings) -> Matrix:
    """X. It is sparse if it is large and mostly one-hot columns."""
    starts = np.cumsum([0, *(len(feature.coded_names) for feature in features)])
    coded = [_coded(feature, readings.values[feature.name]) for feature in features]
    n = len(coded[0][1])
    p = int(starts[-1])
    if n * p >= SPARSE_FROM and p >= 10 * len(features):
        indices = np.column_stack([np.broadcast_to(start + k, n) for start, (k, _) in zip(starts, coded)])
        values = np.column_stack([value for _, value in coded])
        X = sp.csr_array((values.ravel(), indices.ravel(), np.arange(n + 1) * len(features)), (n, p))
        X.eliminate_zeros()
        return X
    require_memory(16 * n * p, f"A dense matrix of {n:,} rows and {p:,} features")
    X = np.zeros((n, p))
    step = max(2**16 // p, 512)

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


def _coded(feature: Feature, column: Column) -> tuple[Array | int, Array]:
    """For each row, which of the feature's columns is set, and to what. An unseen category sets none."""
    if feature.categories is None:
        values = _filled(column, feature.fill)
        if feature.center == 0 and feature.scale == 1:
            return 0, values
        with np.errstate(over="ignore"):  # Dataset reports it
            return 0, (values - feature.center) / feature.scale
    position = {category: k for k, category in enumerate(feature.categories)}
    words = [*column.categories.tolist(), str(feature.fill)]  # the code of a gap is -1
    offsets = np.array([position.get(word, -1) for word in words])[column.codes]
    return np.maximum(offsets, 0), (offsets >= 0).astype(float)


def error_bars_of(features: tuple[Feature, ...], readings: Readings, X: Matrix, intervals: bool) -> ErrorBars | None:
    """The table's error bars in the units of X. With `intervals`, a missing cell's reach over its column's range."""
    positions: list[int] = []
    sides = []
    is_gap = []
    start = 0
    for feature in features:
        width = len(feature.coded_names)
        gaps = gaps_in(readings.values[feature.name]) if intervals else np.zeros(1, bool)
        if feature.name in readings.bars or gaps.any():
            require_memory(40 * X.shape[0] * (len(positions) + width), "An error bar for every cell")
            gaps = np.broadcast_to(gaps[:, None], (X.shape[0], width))
            sides.append(np.where(gaps, _interval(feature), _measured(feature, readings)))
            is_gap.append(gaps)
            positions += range(start, start + width)
        start += width
    if not positions:
        empty = np.zeros((X.shape[0], 0))
        return ErrorBars(np.arange(0), empty, empty, empty, empty > 0, False) if intervals else None
    below, above = np.concatenate(sides, axis=2)
    return ErrorBars(np.array(positions), below, above, dense(X[:, positions]), np.hstack(is_gap), bool(readings.bars))


def _measured(feature: Feature, readings: Readings) -> Array | float:
    """The bars below and above each row, in the shape (2, n, 1). A filled value's reach over its column's range."""
    if feature.name not in readings.bars:
        return 0.0
    bars = readings.bars[feature.name]
    if not feature.error_fills and np.isnan(bars).any():
        raise InputError(f"The model has no value to fill the error bars of {feature.name!r} with.")
    sides = np.array(list(map(_filled, bars, feature.error_fills or (0.0, 0.0))))
    reach = feature.spread if feature.half_range is None else feature.half_range  # older files hold no range
    sides = np.where(np.isnan(readings.values[feature.name]), np.maximum(sides, reach), sides)
    return sides[:, :, None] / feature.scale


def _interval(feature: Feature) -> Array:
    """How far each of the feature's columns reaches below and above its fill value, in the shape (2, 1, columns)."""
    if feature.categories is None:
        return np.full((2, 1, 1), (feature.half_range or 0.0) / feature.scale)
    is_set = np.array([[category == feature.fill for category in feature.categories]])
    return np.array([is_set, ~is_set], float) if len(feature.categories) > 1 else np.zeros((2, 1, 1))


def _filled(values: Array, fill: Any) -> Array:
    gaps = np.isnan(values)
    return np.where(gaps, np.asarray(fill, float), values) if gaps.any() else values
