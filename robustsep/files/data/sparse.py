"""From the rows of a sparse file to a Dataset, and between sparse files and models of tables."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix, as_matrix
from robustsep.data.dataset import Dataset
from robustsep.data.errors import MAX_FEATURES, InputError, require_memory
from robustsep.files.data.error_columns import ERROR_OPTIONS
from robustsep.files.data.request import Request, counted, option, places
from robustsep.files.data.roles import Roles
from robustsep.files.data.scaling import column_spreads, standardized
from robustsep.files.data.schema import Feature, Schema
from robustsep.files.data.selection import labelled_rows, parsed, settle_gaps, targets
from robustsep.files.data.table import Column, Table, column_names
from robustsep.files.data.tabular import table_dataset

FOR_TABLES = ("features", "drop", "categorical", "header", "separator", "quotes", "decimal", "sheet", "drop_rows")
WEIGHT = "sample_weight"


@dataclass
class SparseFile:
    X: Matrix
    labels: Column | None
    rows: Array
    unit: str
    zero_based: bool | None  # None where the file states its own shape
    weights: Array | None = None
    label_name: str = "label"


def sparse_dataset(found: SparseFile, request: Request) -> Dataset:
    """The file's Dataset. Of the features beyond a model's width it keeps what a distance needs."""
    data = _dataset(found, request)
    if found.X.shape[1] <= data.p or data.schema.kernel_columns is not None:
        return data
    beyond = found.X[:, data.p :][np.searchsorted(found.rows, data.schema.rows)]
    schema = replace(data.schema, unseen_squares=(beyond * beyond).sum(axis=1))
    return Dataset.unwatched(data.X, data.y, data.sample_weight, data.feature_names, schema=schema)


def _dataset(found: SparseFile, request: Request) -> Dataset:
    request.refuse((*FOR_TABLES, *ERROR_OPTIONS), "a sparse file")
    if found.weights is None or request.get("weight") != "label":
        request.refuse(["weight"], "a sparse file")
    known = request.schema
    if known and known.features:
        request.options.pop("weight", None)
        if request.get("label"):  # the table made here knows where its label is
            del request.options["label"]
        return table_dataset(_as_table(found, known, request), request)

    label = None if found.labels is None or request.get("label") is False else found.label_name
    roles = Roles(label, None if found.weights is None else WEIGHT, [], {})
    columns = {name: column for name, column in ((label, found.labels), (roles.weight, _weights(found))) if name}
    written = Table(columns, found.rows, found.unit)
    table, facts = labelled_rows(written, parsed(written, roles, (), request), roles, False, request)
    table = settle_gaps(table, roles, request)
    y, weights = targets(table, roles, request)
    kept = slice(None) if len(table.rows) == len(found.rows) else np.searchsorted(found.rows, table.rows)

    serials = known.kernel_columns if known else _kernel_columns(found, kept, request)
    if serials is None:
        width = known.n_features if known else request.get("n_features")
        X = found.X if width is None else _resized(found, width, request)
    else:
        X = _kernel_table(found, serials)
    X = X if isinstance(kept, slice) else X[kept]
    zero_based = found.zero_based if serials is None else False
    schema = known or request.with_options(
        replace(
            facts, weight=request.get("weight"), n_features=X.shape[1], zero_based=zero_based, kernel_columns=serials
        )
    )
    if request.get("standardize"):
        schema = with_scales(schema, as_matrix(X), weights)
        request.note("Scaled each feature to standard deviation 1, but did not centre it, which keeps zeros.")
    X = X if schema.scales is None else standardized(X, *schema.scaling())
    schema = request.completed(schema, table.rows, found.unit, classes=facts.classes)
    return Dataset.unwatched(X, y, weights, schema=schema)


def with_scales(schema: Schema, X: Matrix, weights: Array) -> Schema:
    """The schema of a sparse file, with the scales that standardise these rows."""
    spreads = column_spreads(X, weights)
    return replace(schema, scales=tuple(np.where(spreads > 0, spreads, 1.0).tolist()))


def for_tables(schema: Schema, table: Table) -> Schema:
    """The schema of a sparse file, restated so that a table's columns can be matched to it by position."""
    width = schema.n_features or 0
    if not width <= len(table.columns) <= width + 2:
        raise InputError(f"The model has {width:,} features, and the file {len(table.columns):,} columns.")
    names = column_names([""] * width)
    features = [Feature(name, scale=scale) for name, scale in zip(names, schema.scales or [1.0] * width)]
    return replace(schema, columns=tuple(names), features=tuple(features))


def _weights(found: SparseFile) -> Array | None:
    return None if found.weights is None else Dataset(np.zeros((len(found.rows), 1)), None, found.weights).sample_weight


def _kernel_columns(found: SparseFile, kept: Array | slice, request: Request) -> tuple[int, ...] | None:
    """The kept rows' serial numbers, if the file is a precomputed kernel: `0:serial`, then a symmetric table."""
    n, p = found.X.shape
    if not found.zero_based or p <= n or not request.given.isdisjoint(("zero_based", "n_features")):
        return None
    serials = found.X[:, [0]].toarray().ravel()
    if not np.isin(serials, np.arange(1, p)).all() or len(np.unique(serials)) < max(n, 2):
        return None
    table = found.X[:, serials.astype(int)]
    if abs(table - table.T).max() > 1e-4 * abs(table).max():
        return None
    request.refuse(["standardize"], "a precomputed kernel")
    request.note(
        "Read the file as a precomputed kernel, in which feature 0 numbers the rows. "
        f"To keep that as a feature, use {option('zero_based', True)}."
    )
    return tuple(serials[kept].astype(int).tolist())


def _kernel_table(found: SparseFile, serials: tuple[int, ...]) -> Array:
    """Each row's kernel values against the training rows."""
    X = found.X
    require_memory(24 * X.shape[0] * len(serials), "The precomputed kernel")
    columns = np.array(serials) - (0 if found.zero_based else 1)
    width = max(X.shape[1], columns.max() + 1)
    return sp.csr_array((X.data, X.indices, X.indptr), (X.shape[0], width))[:, columns].toarray()


def _resized(found: SparseFile, width: int, request: Request) -> Matrix:
    X = found.X
    if width > MAX_FEATURES:
        raise InputError(f"{option('n_features')} is {width:,}, and the limit is {MAX_FEATURES:,}.")
    if found.zero_based is None and X.shape[1] != width:
        raise InputError(f"The matrix has {X.shape[1]:,} columns, and {width:,} were expected.")
    if X.shape[1] <= width:
        return sp.csr_array((X.data, X.indices, X.indptr), (X.shape[0], width))
    beyond = np.flatnonzero(X.indices >= width)
    if len(beyond):
        lines = found.rows[np.unique(np.searchsorted(X.indptr, beyond, side="right") - 1)]
        what = f"{counted(len(beyond), 'value')} beyond feature {width:,}, in {places(found.unit, lines)}"
        if request.schema is None:
            raise InputError(f"The file has {what}. Raise {option('n_features')} to {X.shape[1]}.")
        request.warn(f"The file has {what}. Those features were 0 in all of the model's training rows.")
    return X[:, :width]


def _as_table(found: SparseFile, schema: Schema, request: Request) -> Table:
    names = [feature.name for feature in schema.features]
    has_every_column = names == [name for name in schema.columns if name != schema.label]
    if any(feature.categories for feature in schema.features) or not has_every_column:
        raise InputError("The model picks or codes the columns of a table, so it cannot read a sparse file.")
    require_memory(24 * len(found.rows) * len(names), "The file as a dense table")
    columns = dict(zip(column_names([""] * len(names)), _resized(found, len(names), request).T.toarray()))
    if found.labels is None:
        return Table(columns, found.rows, found.unit, named=False, label=False)
    return Table(columns | {"label": found.labels}, found.rows, found.unit, named=False, label="label")
