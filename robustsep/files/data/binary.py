"""Files whose columns have types: Parquet, and NumPy's npz and npy."""

import io
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array
from robustsep.data.errors import MAX_FEATURES, InputError, require_memory, unknown
from robustsep.files.data.cells import EXACT_INTEGERS
from robustsep.files.data.request import Request, option, quoted
from robustsep.files.data.sources import Content, reading_as
from robustsep.files.data.sparse import SparseFile
from robustsep.files.data.table import Table, column_names
from robustsep.files.data.workbooks import as_cell

LABEL_ARRAYS = ("y", "label", "labels", "target")
WEIGHT_ARRAY = "sample_weight"
SPARSE_ARRAYS = {
    "format",
    "shape",
    "data",
    "indices",
    "indptr",
    "row",
    "col",
    "coords",
    "offsets",
    "_is_array",
}


def read_parquet(content: Content, request: Request) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with reading_as("Parquet"):
        file = pq.ParquetFile(pa.BufferReader(content))
        n, p = file.metadata.num_rows, file.metadata.num_columns
        require_memory(24 * n * p, f"A table of {n:,} rows and {p:,} columns")
        arrow = file.read()
        order = index_first(arrow.schema)
        columns = [arrow_cells(arrow.column(j)) for j in order]
    names = column_names([arrow.column_names[j] for j in order])
    return Table(dict(zip(names, columns)), np.arange(1, n + 1))


def read_frame(frame: Any, request: Request) -> Table:
    import pandas as pd

    frame = frame if isinstance(frame, pd.DataFrame) else frame.to_pandas()
    columns = [
        _numpy_cells(cells.to_numpy())
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "fiu"
        else [as_cell(cell) for cell in cells.astype(object).where(cells.notna(), None)]
        for _, cells in frame.items()
    ]
    named = any(isinstance(name, str) for name in frame.columns)
    names = column_names(list(map(str, frame.columns)) if named else [""] * frame.shape[1])
    request.options["header"] = named
    return Table(dict(zip(names, columns)), np.arange(len(frame)), named=named)


def index_first(schema: Any) -> list[int]:
    """The order in which to take the columns. pandas stores its index last, where the label is looked for."""
    names, index = schema.names, (schema.pandas_metadata or {}).get("index_columns", [])
    return sorted(range(len(names)), key=lambda j: names[j] not in index)


def read_numpy(content: Content, request: Request) -> Table | SparseFile:
    """One matrix, dense or as `scipy.sparse.save_npz` writes it. Vectors beside it are further columns."""
    with reading_as("NumPy arrays"):
        stored = np.load(io.BytesIO(content), allow_pickle=False)
        arrays = {"X": stored} if isinstance(stored, np.ndarray) else dict(stored)
        if {"format", "shape", "data"} <= arrays.keys():
            return _sparse(content, arrays, request)
    vectors = {name: a.ravel() for name, a in arrays.items() if a.ndim and a.size == len(a)}
    matrices = {name: a for name, a in arrays.items() if a.ndim > 1 and a.size != len(a) or name in ("X", "x")}
    chosen = request.get("sheet", next(iter(matrices)) if len(matrices) == 1 else None)
    if chosen not in matrices or matrices[chosen].ndim not in (1, 2):
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        advice = f" Choose one with {option('sheet')}." if len(matrices) > 1 else ""
        raise InputError(f"Expected one matrix of rows by features, and found {shapes}.{advice}")
    X = np.atleast_2d(matrices[chosen].T)
    vectors.pop(chosen, None)
    header = vectors.pop("feature_names", [""] * len(X))
    if len(header) != len(X):
        raise InputError(f"feature_names has {len(header)} names, but {chosen} has {len(X)} columns.")
    require_memory(24 * X.size, f"A matrix of {X.shape[1]:,} rows and {len(X):,} columns")
    label = _label_array(vectors, X.shape[1], request)
    vectors = {name: a for name, a in vectors.items() if len(a) == X.shape[1]}
    unused = vectors.keys() - {label, WEIGHT_ARRAY, request.get("weight")}
    if request.schema:
        unused -= set(request.schema.columns)
    if unused:
        request.warn(f"Did not use the arrays {quoted(sorted(unused))}.")
    vectors = {name: vectors[name] for name in sorted(vectors.keys() - unused, key=lambda k: (k == label, k))}
    columns = [_numpy_cells(cells) for cells in [*np.ascontiguousarray(X), *vectors.values()]]
    cells = dict(zip(column_names([*header, *vectors]), columns))
    weight = WEIGHT_ARRAY if WEIGHT_ARRAY in vectors else None
    return Table(cells, np.arange(1, X.shape[1] + 1), named=any(header), label=label or False, weight=weight)


def _label_array(vectors: dict[str, Array], n: int, request: Request) -> str | None:
    wanted = [request.get("label"), request.schema and request.schema.label, *LABEL_ARRAYS]
    by_key = {name.lower(): name for name in vectors}
    others = [name for name in vectors if name not in (WEIGHT_ARRAY, request.get("weight"))]
    name = next((by_key[str(name).lower()] for name in wanted if str(name).lower() in by_key), None)
    if name is None and len(others) == 1 and len(vectors[others[0]]) == n:
        name = others[0]
        request.note(f"Took the array {name!r} as the label.")
    if name is not None and len(vectors[name]) != n:
        raise InputError(f"The matrix has {n:,} rows, but {name} has {len(vectors[name]):,} entries.")
    return name


def _sparse(content: Content, arrays: dict[str, Array], request: Request) -> SparseFile:
    n, p = map(int, arrays["shape"])
    require_memory(32 * n, f"A matrix of {n:,} rows")
    if p > MAX_FEATURES:
        raise InputError(f"The matrix has {p:,} columns, and the limit is {MAX_FEATURES:,}.")
    X = sp.load_npz(io.BytesIO(content))
    if hasattr(X, "check_format"):
        X.check_format(full_check=True)  # converting it would trust the indices
    vectors = {name: array.ravel() for name, array in arrays.items() if name not in SPARSE_ARRAYS}
    if isinstance(wanted := request.get("label"), str) and wanted not in vectors:
        raise unknown("array", wanted, vectors)
    label = _label_array(vectors, n, request)
    labels = None if label is None else _numpy_cells(vectors[label])
    rows, weights = np.arange(1, n + 1), vectors.get(WEIGHT_ARRAY)
    return SparseFile(sp.csr_array(X), labels, rows, "row", None, weights, label or "label")


def _numpy_cells(values: Array) -> Any:
    kind = values.dtype.kind
    if kind == "c":
        raise InputError("The file holds complex numbers.")
    if kind in "fb" or (kind in "iu" and not (np.abs(values.astype(float)) >= EXACT_INTEGERS).any()):
        return values.astype(float, copy=False)
    with reading_as("text"):
        return values.astype(str).tolist()


def arrow_cells(column: Any) -> Any:
    import pyarrow as pa

    if pa.types.is_floating(column.type) or (pa.types.is_integer(column.type) and not column.null_count):
        return _numpy_cells(column.to_numpy())
    return list(map(as_cell, column.to_pylist()))
