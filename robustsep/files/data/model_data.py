"""Whatever a caller hands to a fitted model, as a Dataset in the model's own columns and units.

A data frame is raw data, as a file is, and so is a Dataset that was built from one. An array is like `data.X`.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix, column_names, dense, in_order, is_frame
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.data.remote import is_dask
from robustsep.files.data.loading import FRAME, read
from robustsep.files.data.request import Request, quoted
from robustsep.files.data.scaling import standardized
from robustsep.files.data.schema import Schema

JUDGED_CELLS = 100_000  # of a matrix, to tell whether it is plainly in the wrong units


def model_data(
    model: Any, X: Any, y: Any = None, sample_weight: Any = None, *, only_features: bool = False, every_row: bool = True
) -> Dataset:
    """`X` as `model` takes it. A frame's own label, weight and error bars are read, unless `only_features`.

    Without `every_row`, a frame loses the rows that the training file would: those with gaps, or of other classes.
    """
    schema = getattr(model, "schema", None)
    if schema is not None and is_frame(X) and _needs_reading(X, schema):
        every_row = every_row or y is not None or sample_weight is not None
        options = {"label": False} if only_features or y is not None else {}
        data = _read(X, Request(FRAME, options, schema, every_row, only_features))
    else:
        data = X if isinstance(X, Dataset) else Dataset.unwatched(_without_unused_columns(X, schema))
        data.require_unchanged()
        data = data if schema is None else _in_units(data, schema)
    data = data if y is None else data.with_target(y)
    return data if sample_weight is None else data.with_weights(sample_weight)


def _needs_reading(frame: Any, schema: Schema) -> bool:
    """Whether the frame is a table to be read cell by cell, rather than a matrix with names."""
    if is_dask(frame):
        return False
    if not schema.features:
        return frame.shape[1] != schema.n_features
    return not _is_coded(list(column_names(frame) or range(frame.shape[1])), schema)


def _is_coded(names: list[Any], schema: Schema) -> bool:
    """Whether these are the columns of X, with its one-hot ones, and not those of the table."""
    if not any(feature.categories for feature in schema.features):
        return False
    coded = schema.feature_names or ()
    return set(names) == set(coded) or (names == list(range(len(coded))) and len(coded) > len(schema.columns))


def _without_unused_columns(X: Any, schema: Schema | None) -> Any:
    names = schema.feature_names if schema and is_frame(X) and is_dask(X) else None
    return X[list(names)] if names and set(names) <= set(X.columns) else X


def _read(frame: Any, request: Request) -> Dataset:
    data = read(frame, request, warn=True)
    schema = data.schema
    if schema.standardize and data.n >= 10 and not data.is_sparse:
        center, scale = schema.scaling()
        if _looks_standardized(_judged_rows(data.X) * scale + center, center, scale):
            raise InputError(
                "The data frame looks standardised already, and a frame is raw data, which the model standardises. "
                "Pass its numbers as an array. If they are raw, pass load(frame, schema=model.schema)."
            )
    return data


def _in_units(data: Dataset, schema: Schema) -> Dataset:
    if data.schema is not None:
        schema.require_same_units(data.schema)
        return data
    names = list(data.feature_names or range(data.p))
    if data.from_frame and not _is_coded(names, schema):
        return _from_raw_numbers(data, schema)
    if schema.standardize and not data.is_remote:
        center, scale = schema.scaling()
        rows = in_order(_judged_rows(data.X), data.feature_names, schema.feature_names)
        if data.p == len(scale) and _looks_raw(rows, center, scale):
            raise InputError(
                "X looks like raw data, and an array must be standardised as the model's data.X was. Pass a data "
                "frame, which the model standardises. If X is standardised, pass Dataset(X, schema=model.schema)."
            )
    return data


def _from_raw_numbers(data: Dataset, schema: Schema) -> Dataset:
    if schema.features and not (data.is_remote or data.is_sparse):
        import pandas as pd

        frame = pd.DataFrame(data.X, columns=data.feature_names)
        coded = _read(frame, Request(FRAME, {"label": False}, schema, every_row=True))
        return Dataset(coded.X, data.y, data.sample_weight, coded.feature_names, schema=coded.schema)
    if coded_names := [feature.name for feature in schema.features if feature.categories]:
        raise InputError(f"The model has categories in {quoted(coded_names)}, which need a plain frame in memory.")
    X = in_order(data.X, data.feature_names, schema.feature_names)
    if schema.standardize:
        center, scale = schema.scaling()
        if data.p != len(scale):
            raise InputError(f"X has {data.p} columns, but the model was fitted on {len(scale)}.")
        X = standardized(X, center, scale)
    return Dataset(X, data.y, data.sample_weight, schema.feature_names, schema=schema.without_rows())


def _judged_rows(X: Matrix) -> Array:
    n, p = X.shape
    size = X.nnz if sp.issparse(X) else n * p
    return X[:: min(max(size // JUDGED_CELLS, 1), n)]


def _evidence_for_raw(X: Matrix, center: Array, scale: Array) -> tuple[Array, Array]:
    """Judge each scaled column that is not all zeros, taking the training data's to be normal.

    Returns its mean square after standardising, and the log-likelihood ratio per cell of raw against standardised.
    """
    with np.errstate(all="ignore"):
        means = dense(X.mean(axis=0))
        variances = np.maximum(dense((X * X).mean(axis=0)) - means**2, 0)
        offsets = means if center.any() else 0  # a sparse file is not centred, so its means tell nothing
        squares = variances + offsets**2
        squares_if_raw = (variances + (offsets - center) ** 2) / scale**2
        judged = (squares > 0) & (scale != 1)
        return squares_if_raw[judged], ((squares - squares_if_raw) / 2 - np.log(scale))[judged]


def _looks_raw(X: Matrix, center: Array, scale: Array) -> bool:
    """Whether X is usual as raw data, and far less likely as standardised data. A few cells may well be outliers."""
    squares_if_raw, evidence = _evidence_for_raw(X, center, scale)
    has_many_rows = X.shape[0] >= 20
    if not len(evidence) or np.median(squares_if_raw) > 9 or not (has_many_rows or center.any()):
        return False
    if has_many_rows and evidence.max() > 1000:
        return True
    cells = X.shape[0] * len(evidence)
    needed = 1 if cells >= 20 else 5 if cells >= 4 else 1000
    return bool(np.median(evidence) > needed)


def _looks_standardized(X: Array, center: Array, scale: Array) -> bool:
    """Whether most columns have about mean 0 and deviation 1, which is far less likely in raw data."""
    _, evidence = _evidence_for_raw(X, center, scale)
    is_standard = (np.abs(X.mean(axis=0)) < 0.75) & (np.abs(X.std(axis=0) - 1) < 0.5)
    return bool(len(evidence) and is_standard[scale != 1].mean() > 0.5 and np.median(evidence) < -1)
