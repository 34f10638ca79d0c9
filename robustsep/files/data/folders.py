"""A folder of Parquet files, as one table. Its labels and weights are fetched; its features stay on disk."""

import functools
import importlib.util
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds

from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.files.data.formats.frames import index_first, typed_column
from robustsep.files.data.formats.sources import reading_as
from robustsep.files.data.request import Request, counted, option, quoted
from robustsep.files.data.roles import Roles, choose_roles, match_roles
from robustsep.files.data.scaling import standardized, streamed_moments
from robustsep.files.data.schema import Feature
from robustsep.files.data.selection import labelled_rows, parsed, targets
from robustsep.files.data.sparse import for_tables
from robustsep.files.data.table import Column, Table, column_names, gaps_in

OPTIONS = {"label", "classes", "features", "drop", "weight", "standardize"}
BLOCK_CELLS = 2**22  # small row groups of one file are read together, up to this size


def require_dask(purpose: str, module: str = "dask") -> None:
    if importlib.util.find_spec(module) is None:
        raise InputError(f"{purpose} needs Dask. Install it with: pip install 'robustsep[dask]'")


def folder_dataset(path: str, request: Request) -> Dataset:
    request.refuse(sorted(request.given - OPTIONS), "a folder of Parquet files")
    folder = Folder(path)
    names, roles = _roles(folder, request)
    stored = dict(zip(names.columns, folder.columns))  # from our names to the files'
    fetched = filter(None, [roles.label, roles.weight, *names.many(request.ledger.keep if request.ledger else ())])
    written = replace(names, columns={name: folder.column(stored[name]) for name in fetched})
    features = roles.features
    roles = replace(roles, features=[])
    table, facts = labelled_rows(written, parsed(written, roles, (), request), roles, False, request)
    for name in filter(None, (roles.label, roles.weight)):
        gaps = gaps_in(table.columns[name])
        if gaps.any():
            raise InputError(f"Cells are missing: {name!r} in {table.where(gaps)}.")
    y, weights = targets(table, roles, request)
    X = Dataset(folder.matrix([stored[name] for name in features]), feature_names=features).X
    X = X if len(table.rows) == folder.n else X[table.rows - 1]
    schema = request.schema or request.with_options(
        replace(facts, columns=tuple(stored), named=True, features=tuple(map(Feature, features)))
    )
    if request.get("standardize"):
        schema = schema.with_moments(*streamed_moments(X, weights))
        request.note(f"Standardised {counted(len(features), 'feature')} to mean 0 and standard deviation 1.")
    X = standardized(X, *schema.scaling()) if schema.standardize else X
    schema = request.completed(schema, table.rows, "row", classes=facts.classes)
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

    def column(self, stored: str) -> Column:
        parts = [chunk for part, _ in self.blocks for chunk in _read(part, self.schema, [stored])[0].chunks]
        return typed_column(pa.chunked_array(parts))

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
    table = Table(dict.fromkeys(column_names(folder.columns), np.zeros(0)), np.arange(1, folder.n + 1))
    if request.schema is None:
        roles = choose_roles(table, request)
        index = (folder.schema.pandas_metadata or {}).get("index_columns", [])
        if not request.get("features") and (unused := [name for name in roles.features if name in index]):
            request.note(f"Left out the index, {quoted(unused)}.")
            roles.features = [name for name in roles.features if name not in unused]
        if not roles.features:
            raise InputError(f"No column is left as a feature, of {quoted(table.columns)}.")
        return table, roles
    if not request.schema.features:
        request.schema = for_tables(request.schema, table)
    if coded := [f.name for f in request.schema.features if f.categories or f.error_columns]:
        raise InputError(f"The model has categories or error bars in {quoted(coded)}, and a folder cannot.")
    return match_roles(table, request.schema, request)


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
