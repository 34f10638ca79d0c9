"""Error bars, which users state in the file's units and formulations take in those of X."""

from typing import Any

import numpy as np

from robustsep.data.arrays import Array, as_numbers
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, number
from robustsep.files.data.scaling import column_spreads
from robustsep.files.data.schema import Schema


def error_bars(data: Dataset, rho: Any = None, *, fraction: float | None = None) -> dict[str, Any]:
    """The keywords `rho`, or `rho_below` and `rho_above`, for `solve` and `robustness` on `data`.

    They come from `rho` (in the file's units: a number, or one for each column of X), or from `fraction`
    (of each feature's standard deviation), or else from the error columns that `load` read. One-hot columns
    get 0, and cells that are missing as intervals get those. With none of these the result is empty.
    """
    if rho is None and fraction is None:
        return data.error_bars()
    bars = data.with_intervals({"rho": stated_sizes(data, rho, fraction)})
    return {name: sizes for name, sizes in bars.items() if sizes is not None}


def stated_sizes(data: Dataset, rho: Any = None, fraction: float | None = None) -> Any:
    """`rho` or `fraction`, as `error_bars` takes them, in the units of X: a number, or one for each column."""
    schema = data.schema or Schema()
    if rho is not None and fraction is not None:
        raise InputError("Give error bars as a number or as a fraction of the spread, not as both.")
    if fraction is not None:
        return number("fraction", fraction, least=0) * _spreads(data, schema)
    sizes = as_numbers(rho, "rho")
    if sizes.shape not in ((), (data.p,)) or (sizes < 0).any():
        raise InputError(f"rho must be at least 0: one number, or one for each of {data.p} features.")
    factors = _factors(data, schema)
    return float(sizes) if sizes.ndim == 0 and (factors == 1).all() else sizes * factors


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
