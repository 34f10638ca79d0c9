"""Tables whose columns have types: Parquet files, and the data frames of pandas, Polars and Arrow."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix, dense
from robustsep.data.errors import InputError, require_memory
from robustsep.data.remote import is_dask
from robustsep.files.data.cells import text_column
from robustsep.files.data.formats.sources import Content, reading_as
from robustsep.files.data.request import Request
from robustsep.files.data.sparse import SparseFile
from robustsep.files.data.table import Column, Table, column_names
from robustsep.files.data.text import EXACT_INTEGERS

SPARK_VECTOR = ["type", "size", "indices", "values"]
MAX_DENSE_WIDTH = 5000  # a wider sparse vector, with nothing but a label beside it, stays sparse


def read_parquet(content: Content, request: Request) -> Table | SparseFile:
    with reading_as("Parquet"):
        file = pq.ParquetFile(pa.BufferReader(content))
        n = file.metadata.num_rows
        p = file.metadata.num_columns
        require_memory(24 * n * p, f"A table of {n:,} rows and {p:,} columns")
        arrow = file.read()
        arrow = arrow.select(index_first(arrow.schema))
        return _table(arrow.column_names, arrow.columns, np.arange(1, n + 1), request)


def read_frame(frame: Any, request: Request) -> Table | SparseFile:
    """Its rows are named by their positions, from 0."""
    if is_dask(frame):
        raise InputError("A Dask frame is not read cell by cell. Pass it to Dataset, or load its Parquet folder.")
    with reading_as("a table"):
        if not isinstance(frame, pd.DataFrame):
            arrow = frame.to_arrow() if hasattr(frame, "to_arrow") else pa.table(frame)
            return _table(arrow.column_names, arrow.columns, np.arange(arrow.num_rows), request)
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index([name for name in frame.index.names if name is not None])
        named = any(isinstance(name, str) for name in frame.columns)
        names = [str(name) if named else "" for name in frame.columns]
        return _table(names, [_from_pandas(cells) for _, cells in frame.items()], np.arange(len(frame)), request)


def index_first(schema: Any) -> list[int]:
    """The order in which to take the columns. pandas stores its index last, where the label is looked for."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    names = schema.names
    return sorted(range(len(names)), key=lambda j: names[j] not in index)


def typed_column(values: Any) -> Column:
    """An Arrow column as floats or as text. Dates, truth values and very long integers become text."""
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if _holds_numbers(values.type):
        numbers = values.to_numpy().astype(float, copy=False)
        if pa.types.is_floating(values.type) or not (np.abs(numbers) >= EXACT_INTEGERS).any():
            return numbers
    if pa.types.is_boolean(values.type):
        return pc.if_else(values, "True", "False")
    try:
        return values.cast(pa.large_string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return text_column(None if value is None else str(value) for value in values.to_pylist())


def _from_pandas(cells: pd.Series) -> Any:
    if cells.dtype == np.float64:
        return cells.to_numpy(copy=True)  # cross-validation reads them again, after the caller may have changed them
    try:
        values = pa.array(cells.sparse.to_dense() if isinstance(cells.dtype, pd.SparseDtype) else cells)
    except (pa.ArrowException, OverflowError):  # values of several types
        return text_column(cells.astype(str).astype(object).where(cells.notna(), None))
    return values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])


def _table(names: Sequence[str], columns: Sequence[Any], rows: Array, request: Request) -> Table | SparseFile:
    """A column of vectors becomes `name[0]`, `name[1]` and so on. Those come first, so that none is the label."""
    vectors: dict[str, Matrix] = {}
    others: dict[str, Column] = {}
    for name, values in zip(column_names(names), columns):
        matrix = None if isinstance(values, np.ndarray) else _vectors(values)
        if matrix is not None:
            vectors[name] = matrix
        else:
            others[name] = values if isinstance(values, np.ndarray) else typed_column(values)
    entries: dict[str, Column] = {}
    for name, matrix in vectors.items():
        if sp.issparse(matrix) and matrix.shape[1] > MAX_DENSE_WIDTH and len(vectors) == 1 and len(others) < 2:
            label = next(iter(others), "label")
            return SparseFile(matrix, others.get(label), rows, "row", None, label_name=label)
        require_memory(24 * len(rows) * matrix.shape[1], f"The vectors in {name!r}, as a dense table,")
        request.note(f"Read each vector in {name!r} as {matrix.shape[1]:,} columns.")
        entries |= {f"{name}[{j}]": numbers for j, numbers in enumerate(np.ascontiguousarray(dense(matrix).T))}
    only_vectors = bool(vectors) and not others
    return Table(entries | others, rows, named=any(names), label=False if only_vectors else None)


def _vectors(column: Any) -> Matrix | None:
    """The matrix, if the column holds equally long lists of numbers, or Spark's vectors."""
    if isinstance(column.type, pa.BaseExtensionType):
        column = pa.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type)
    if pa.types.is_struct(column.type) and [field.name for field in column.type] == SPARK_VECTOR:
        return _spark_vectors(*column.flatten())
    is_list = isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
    if not (is_list and _holds_numbers(column.type.value_type)):
        return None
    widths = pc.unique(pc.list_value_length(column).drop_null()).to_pylist()
    if len(widths) != 1 or not widths[0]:
        return None
    matrix = np.full((len(column), widths[0]), np.nan)
    matrix[column.is_valid().to_numpy()] = pc.list_flatten(column).to_numpy().reshape(-1, widths[0])
    return matrix


def _spark_vectors(kinds: Any, sizes: Any, indices: Any, values: Any) -> Matrix | None:
    """Each is dense (kind 1), or sparse (kind 0) with a size and indices."""
    if kinds.null_count:
        raise InputError(f"The vector in row {pc.index(kinds.is_null(), True).as_py() + 1} is missing.")
    is_sparse = kinds.to_numpy() == 0
    if not is_sparse.any():
        return _vectors(values)
    lengths = pc.list_value_length(values).to_numpy()
    widths = np.unique(np.where(is_sparse, sizes.to_numpy(), lengths))
    if len(widths) != 1:
        raise InputError(f"The vectors differ in length, from {widths[0]:.0f} to {widths[-1]:.0f}.")
    starts = np.r_[0, np.cumsum(lengths)]
    places = np.arange(starts[-1]) - np.repeat(starts[:-1], lengths)
    places[np.repeat(is_sparse, lengths)] = pc.list_flatten(indices.filter(is_sparse)).to_numpy()
    matrix = sp.csr_array((pc.list_flatten(values).to_numpy(), places, starts), (len(lengths), int(widths[0])), float)
    matrix.check_format(full_check=True)
    return matrix


def _holds_numbers(kind: Any) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind)
