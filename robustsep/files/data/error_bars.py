"""Error bars, which users state in the file's units and formulations take in those of X."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix, as_numbers, dense
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, number
from robustsep.files.data.cells import Column
from robustsep.files.data.coding import filled, standard_deviation
from robustsep.files.data.request import option, places
from robustsep.files.data.schema import ErrorBars, Feature, Schema


def error_bars(data: Dataset, rho: Any = None, *, fraction: float | None = None) -> dict[str, Any]:
    """The keywords `rho`, or `rho_below` and `rho_above`, for `solve` and `robustness` on `data`.

    They come from `rho` (in the file's units: a number, or one for each column of X), or from `fraction`
    (of each feature's standard deviation), or else from the error columns that `load` read. One-hot columns
    get 0. With none of the three the result is empty.
    """
    schema = data.schema or Schema()
    if rho is not None and fraction is not None:
        raise InputError("Give error bars as a number or as a fraction of the spread, not as both.")
    if fraction is not None:
        return {"rho": number("fraction", fraction, least=0) * _spreads(data, schema)}
    if rho is not None:
        sizes, factors = as_numbers(rho, "rho"), _factors(data, schema)
        if sizes.shape not in ((), (data.p,)) or (sizes < 0).any():
            raise InputError(f"rho must be at least 0: one number, or one for each of {data.p} features.")
        return {"rho": float(sizes) if sizes.ndim == 0 and (factors == 1).all() else sizes * factors}
    return data.error_bars()


def bars_from_columns(
    features: tuple[Feature, ...],
    pairs: dict[str, tuple[str, ...]],
    columns: dict[str, Column],
    X: Matrix,
    rows: Array,
    unit: str,
) -> ErrorBars | None:
    """A lower bar may be written with a minus sign, as astronomers do. An upper one may not."""
    positions, sizes, start = [], [], 0
    for feature in features:
        if pair := pairs.get(feature.name):
            if (negative := columns[pair[1]].numbers < 0).any():
                raise InputError(
                    f"The error bar {pair[1]!r} is negative in {places(unit, rows[negative])}. "
                    f"Only those given as {option('errors_below')} may be."
                )
            values = [np.abs(columns[side].numbers) for side in pair]
            if not feature.error_fills and np.isnan(values).any():
                raise InputError(f"The model has no value to fill the error bars of {feature.name!r} with.")
            positions.append(start)
            sizes.append(np.array(list(map(filled, values, feature.error_fills or (0.0, 0.0)))) / feature.scale)
        start += len(feature.coded_names)
    if not positions:
        return None
    below, above = np.transpose(sizes, (1, 2, 0))
    return ErrorBars(np.array(positions), below, above, dense(X[:, positions]))


def column_spreads(X: Matrix, weights: Array) -> Array:
    """The weighted standard deviation of each column, exactly 0 for a constant one."""
    if not weights.all():
        X, weights = X[weights > 0], weights[weights > 0]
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


def _factors(data: Dataset, schema: Schema) -> Array:
    """What turns a length in the file's units into one in those of X."""
    if schema.features:
        return _per_column(schema, [1 / feature.scale for feature in schema.features])
    return np.ones(data.p) if schema.scales is None else 1 / np.array(schema.scales)


def _spreads(data: Dataset, schema: Schema) -> Array:
    if schema.features and all(feature.fill is not None for feature in schema.features):
        return _per_column(schema, [feature.spread / feature.scale for feature in schema.features])
    return column_spreads(data.X, data.sample_weight)


def _per_column(schema: Schema, values: list[float]) -> Array:
    numeric = [0.0 if feature.categories else value for feature, value in zip(schema.features, values)]
    return np.repeat(numeric, [len(feature.coded_names) for feature in schema.features])
