"""Fit the standardisation and the fill values of loaded data again on some rows, as a fold of a search needs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from robustsep.atoms.by_feature import rescaled_by_feature
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.files.data.coding import encoded, error_bars_of, fitted
from robustsep.files.data.scaling import standardized, streamed_moments
from robustsep.files.data.schema import Schema
from robustsep.files.data.sparse import with_scales


def refitted(train: Dataset, test: Dataset) -> tuple[Dataset, Dataset]:
    """Two sets of rows of one Dataset, as `load` would give them if it had seen only the first."""
    schema = train.schema
    if schema is None:
        return train, test
    if schema.readings is not None:
        if not _is_as_loaded(train):
            return train, test
        schema = fitted(schema, schema.readings, train.sample_weight)
        return _coded_by(train, schema), _coded_by(test, schema)
    if not schema.standardize or schema.rows is None:
        return train, test
    center, scale = schema.scaling()
    raw = [standardized(data.X, -center / scale, 1 / scale) for data in (train, test)]
    if train.is_remote:
        schema = schema.with_moments(*streamed_moments(raw[0], train.sample_weight))
    elif schema.scales is not None:
        schema = with_scales(schema, raw[0], train.sample_weight)
    train, test = (
        Dataset.unwatched(
            standardized(X, *schema.scaling()),
            data.y,
            data.sample_weight,
            data.feature_names,
            schema=replace(data.schema, features=schema.features, scales=schema.scales),
        )
        for X, data in zip(raw, (train, test))
    )
    return train, test


def _is_as_loaded(data: Dataset) -> bool:
    """Whether X is still what the schema makes of the table, judged by its first rows. A caller may have changed it."""
    first = data.take(np.arange(min(data.n, 20)))
    X = encoded(first.schema.features, first.schema.readings)
    return X.shape == first.X.shape and not (X != first.X).sum()


def _coded_by(data: Dataset, schema: Schema) -> Dataset:
    readings = data.schema.readings
    X = encoded(schema.features, readings)
    bars = data.schema.error_bars
    bars = bars and error_bars_of(schema.features, readings, X, intervals=schema.missing == "interval")
    own = replace(data.schema, features=schema.features, error_bars=bars)
    return Dataset.unwatched(X, data.y, data.sample_weight, data.feature_names, schema=own)


def in_refitted_units(params: Mapping[str, Any], before: Schema | None, after: Schema | None) -> dict[str, Any]:
    """The parameters that go by feature, with the same meaning in the file's units once X is standardised otherwise."""
    params = dict(params)
    if before is None or after is None or not before.standardize:
        return params
    old = before.scaling()[1]
    growth = old / after.scaling()[1]

    def rescaled(values: Any, factors: Array) -> Any:
        if np.shape(values)[-1:] != old.shape:
            return values
        sizes = np.asarray(values, float)[..., old != 1]
        is_one_size = sizes.ndim == 1 and len(sizes) > 1 and (sizes == sizes[0]).all()  # so, of standard deviations
        return values if is_one_size else values * factors

    params |= {name: rescaled(params[name], growth) for name in ("rho", "rho_below", "rho_above") if name in params}
    return rescaled_by_feature(params, growth)
