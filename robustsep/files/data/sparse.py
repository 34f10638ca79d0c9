"""From the rows of a sparse file to a Dataset, and between sparse files and models of tables."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix
from robustsep.data.dataset import Dataset
from robustsep.data.errors import MAX_FEATURES, InputError, require_memory
from robustsep.files.data.cells import missing_marks, parse_column
from robustsep.files.data.error_bars import column_spreads
from robustsep.files.data.error_columns import ERROR_OPTIONS
from robustsep.files.data.labels import label_values
from robustsep.files.data.request import Request, counted, option, places
from robustsep.files.data.roles import Roles
from robustsep.files.data.schema import Feature, Schema
from robustsep.files.data.selection import Selection, keep_classes, settle_gaps, settle_label
from robustsep.files.data.table import Table, column_names
from robustsep.files.data.tabular import table_dataset

FOR_TABLES = (
    "features",
    "drop",
    "weight",
    "categorical",
    "header",
    "separator",
    "decimal",
    "sheet",
    "drop_rows",
)


@dataclass
class SparseFile:
    X: Matrix
    labels: Any  # cells, as a Table holds them, or None
    rows: Array
    unit: str
    zero_based: bool | None  # None where the file states its own shape
    weights: Array | None = None
    label_name: str = "label"


def sparse_dataset(found: SparseFile, request: Request) -> Dataset:
    request.refuse((*FOR_TABLES, *ERROR_OPTIONS), "a sparse file")
    known = request.schema
    if known and known.features:
        if request.get("label"):  # the table made here knows where its label is
            del request.options["label"]
        return table_dataset(_as_table(found, known, request), request)
    width = known.n_features if known else request.get("n_features")
    X = found.X if width is None else _resized(found, width, request)
    data, label = _labelled(found, request)
    texts = data.words(label)
    classes = keep_classes(data, label, request)
    settle_gaps(data, Roles(label, None, [], {}), request)
    weights = None if found.weights is None else Dataset(X, None, found.weights).sample_weight
    if len(data.rows) < len(found.rows):
        kept = np.searchsorted(found.rows, data.rows)
        X, weights = X[kept], None if weights is None else weights[kept]
    schema = known or Schema(n_features=X.shape[1], zero_based=found.zero_based, label=label, label_texts=texts)
    if request.get("standardize"):
        checked = Dataset(X, None, weights)
        spreads = column_spreads(checked.X, checked.sample_weight)
        schema = replace(schema, scales=tuple(np.where(spreads > 0, spreads, 1.0).tolist()))
        request.note("Scaled each feature to standard deviation 1, but did not centre it, which keeps zeros.")
    if schema.scales is not None:
        X = sp.csr_array((X.data / np.array(schema.scales)[X.indices], X.indices, X.indptr), X.shape)
    schema = request.completed(schema, classes=classes, rows=data.rows, row_unit=found.unit)
    return Dataset(X, label_values(data.columns[label]) if label else None, weights, schema=schema)


def for_tables(schema: Schema, table: Table) -> Schema:
    """The schema of a sparse file, restated so that a table's columns can be matched to it by position."""
    width = schema.n_features or 0
    if not width <= len(table.cells) <= width + 2:
        raise InputError(f"The model has {width:,} features, and the file {len(table.cells):,} columns.")
    names = column_names([""] * width)
    features = [Feature(name, scale=scale) for name, scale in zip(names, schema.scales or [1.0] * width)]
    return replace(schema, columns=tuple(names), features=tuple(features))


def _labelled(found: SparseFile, request: Request) -> tuple[Selection, str | None]:
    """The labels as a table of one column, so that they pass the same checks as a table's."""
    data = Selection(Table({}, found.rows, found.unit), {}, found.rows)
    if found.labels is None or request.get("label") is False:
        return data, None
    name, is_text = found.label_name, isinstance(found.labels, list)
    data.columns[name] = parse_column(name, found.labels, missing_marks(request), None, as_names=is_text)
    return data, settle_label(data, name, request)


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
        request.warn(f"Ignored {what}: the model has not seen those features.")
    return X[:, :width]


def _as_table(found: SparseFile, schema: Schema, request: Request) -> Table:
    names = [feature.name for feature in schema.features]
    if any(feature.categories for feature in schema.features) or names != [
        name for name in schema.columns if name != schema.label
    ]:
        raise InputError("The model picks or codes the columns of a table, so it cannot read a sparse file.")
    require_memory(24 * len(found.rows) * len(names), "The file as a dense table")
    columns = list(_resized(found, len(names), request).T.toarray())
    cells = dict(zip(column_names([""] * len(names)), columns))
    if found.labels is not None:
        cells["label"] = found.labels
    return Table(cells, found.rows, found.unit, named=False, label="label" if "label" in cells else False)
