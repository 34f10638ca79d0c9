"""A folder of Parquet files, as one table. Its labels and weights are fetched; its features stay on disk."""

import functools
import importlib.util
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds

from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.files.data.binary import arrow_cells, index_first
from robustsep.files.data.cells import Column, missing_marks, parse_column
from robustsep.files.data.labels import label_values
from robustsep.files.data.request import Request, counted, option, places, quoted
from robustsep.files.data.roles import Roles, choose_roles, match_roles
from robustsep.files.data.schema import Feature, Schema
from robustsep.files.data.selection import Selection, keep_classes, row_weights, settle_label
from robustsep.files.data.sources import reading_as
from robustsep.files.data.sparse import for_tables
from robustsep.files.data.table import Table, column_names
from robustsep.operators.rows import rows_of

OPTIONS = {"label", "classes", "features", "drop", "weight", "standardize"}
BLOCK_CELLS = 2**22  # small row groups of one file are read together, up to this size


def require_dask(purpose: str, module: str = "dask") -> None:
    if importlib.util.find_spec(module) is None:
        raise InputError(f"{purpose} needs Dask. Install it with: pip install 'robustsep[dask]'")


def folder_dataset(path: str, request: Request) -> Dataset:
    request.refuse(sorted(request.given - OPTIONS), "a folder of Parquet files")
    folder = Folder(path)
    table, roles = _roles(folder, request)
    stored = dict(zip(table.cells, folder.columns))  # from our names to the files'
    data = Selection(table, {}, table.rows)
    for name in filter(None, (roles.label, roles.weight)):
        data.columns[name] = folder.column(name, stored[name], request)
    roles.label = settle_label(data, roles.label, request)
    texts, classes = data.words(roles.label), keep_classes(data, roles.label, request)
    for name in filter(None, (roles.label, roles.weight)):
        if (gaps := data.columns[name].is_missing).any():
            raise InputError(f"Cells are missing: {name!r} in {places('row', data.rows[gaps][:1000])}.")
    X = Dataset(folder.matrix([stored[name] for name in roles.features]), feature_names=roles.features).X
    X, weights = X if len(data.rows) == len(table.rows) else X[data.rows - 1], row_weights(data, roles.weight)
    schema = request.schema or Schema(
        columns=tuple(table.cells),
        named=True,
        features=_features(roles.features, X, weights, request),
        label=roles.label,
        label_texts=texts,
        weight=roles.weight,
    )
    center, scale = np.array([(feature.center, feature.scale) for feature in schema.features]).T
    if center.any() or (scale != 1).any():
        X = X.mapped(lambda block: (block - center) / scale)
    schema = request.completed(schema, classes=classes, rows=data.rows, row_unit="row")
    y = label_values(data.columns[roles.label]) if roles.label else None
    return Dataset(X, y, weights, schema.feature_names, schema=schema)


class Folder:
    """Every file below a path, but for names that begin with . or _. Folders named key=value add a column."""

    def __init__(self, path: str) -> None:
        require_dask("Reading a folder")
        from dask.utils import natural_sort_key

        with reading_as("a folder of Parquet files"):
            found = ds.dataset(os.path.abspath(path), format="parquet", partitioning="hive")
            files = sorted(found.get_fragments(), key=lambda file: natural_sort_key(file.path))
            schemas = [found.schema, *(file.physical_schema for file in files)]
            self.schema = pa.unify_schemas(schemas, promote_options="permissive")
            self.blocks = [block for file in files for block in _blocks(file, len(self.schema))]
        if not self.blocks:
            raise InputError("The folder has no Parquet file with rows of data.")
        self.columns = [self.schema.names[j] for j in index_first(self.schema)]
        self.n = sum(rows for _, rows in self.blocks)

    def column(self, name: str, stored: str, request: Request) -> Column:
        """Each distinct word is parsed only once."""
        values = pa.chunked_array(
            [chunk for part, _ in self.blocks for chunk in _read(part, self.schema, [stored])[0].chunks]
        )
        if pa.types.is_floating(values.type):
            return parse_column(name, arrow_cells(values), missing_marks(request), None)
        plain = values.cast(getattr(values.type, "value_type", values.type)).combine_chunks()
        coded = plain.dictionary_encode(null_encoding="encode")
        cells, where = arrow_cells(coded.dictionary), coded.indices.to_numpy()
        few = parse_column(name, cells, missing_marks(request), None, as_names=isinstance(cells, list))
        return Column(name, few.numbers[where], few.words, few.codes[where] if few.words else None)

    def matrix(self, columns: list[str]) -> Any:
        import dask
        import dask.array as da

        is_number = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal)
        if others := [name for name in columns if not any(f(self.schema.field(name).type) for f in is_number)]:
            raise InputError(
                f"In a folder, features must be stored as numbers, and {quoted(others)} are not. "
                f"Code them as numbers, or leave them out with {option('drop')}."
            )
        reads = [functools.partial(_numbers, part, self.schema, columns) for part, _ in self.blocks]
        shapes = [(rows, len(columns)) for _, rows in self.blocks]
        return da.concatenate([da.from_delayed(dask.delayed(f)(), shape, float) for f, shape in zip(reads, shapes)])


def _roles(folder: Folder, request: Request) -> tuple[Table, Roles]:
    table = Table(dict.fromkeys(column_names(folder.columns), ()), np.arange(1, folder.n + 1))
    if request.schema is None:
        roles = choose_roles(table, request)
        index = (folder.schema.pandas_metadata or {}).get("index_columns", [])
        if not request.get("features") and (unused := [name for name in roles.features if name in index]):
            request.note(f"Left out the index, {quoted(unused)}.")
            roles.features = [name for name in roles.features if name not in unused]
        if not roles.features:
            raise InputError(f"No column is left as a feature, of {quoted(table.cells)}.")
        return table, roles
    if not request.schema.features:
        request.schema = for_tables(request.schema, table)
    if coded := [f.name for f in request.schema.features if f.categories or f.error_columns]:
        raise InputError(f"The model has categories or error bars in {quoted(coded)}, and a folder cannot.")
    return match_roles(table, request.schema, request)


def _features(names: Sequence[str], X: Any, weights: Array, request: Request) -> tuple[Feature, ...]:
    features = tuple(map(Feature, names))
    if not request.get("standardize"):
        return features
    shares, first = weights / weights.sum(), X[int(weights.argmax())]
    means = first + shares @ (X - first)  # exact in a constant column, whose spread is then 0
    spreads = np.sqrt(rows_of(X - means).gram_diagonal(shares))
    request.note(f"Standardised {counted(len(names), 'feature')} to mean 0 and standard deviation 1.")
    return tuple(
        replace(feature, fill=mean, center=mean, scale=spread or 1.0, spread=spread)
        for feature, mean, spread in zip(features, means.tolist(), spreads.tolist())
    )


def _blocks(file: Any, width: int) -> Iterator[tuple[Any, int]]:
    """Runs of a file's row groups, each with its number of rows."""
    groups: list[int] = []
    rows = 0
    for k, group in enumerate(every := file.row_groups, 1):
        groups, rows = [*groups, group.id], rows + group.num_rows
        if rows and (rows * width >= BLOCK_CELLS or k == len(every)):
            yield file.subset(row_group_ids=groups), rows
            groups, rows = [], 0


def _read(part: Any, schema: Any, columns: list[str]) -> Any:
    with reading_as(f"Parquet, in {os.path.basename(part.path)}"):
        return part.to_table(schema=schema, columns=columns, use_threads=False)


def _numbers(part: Any, schema: Any, columns: list[str]) -> Array:
    """A missing cell becomes NaN, which the Dataset reports."""
    table = _read(part, schema, columns)
    return np.array([column.cast(pa.float64(), safe=False).to_numpy() for column in table.columns]).T
