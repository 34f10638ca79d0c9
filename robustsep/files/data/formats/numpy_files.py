"""NumPy's npz and npy: one matrix, dense or as `scipy.sparse.save_npz` writes it, and vectors beside it."""

import io

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array
from robustsep.data.errors import MAX_FEATURES, InputError, require_memory, unknown
from robustsep.files.data.formats.sources import Content, reading_as
from robustsep.files.data.request import Request, option, quoted
from robustsep.files.data.sparse import SparseFile
from robustsep.files.data.table import Column, Table, column_names
from robustsep.files.data.text import EXACT_INTEGERS

LABEL_ARRAYS = ("y", "label", "labels", "target")
WEIGHT_ARRAY = "sample_weight"
SPARSE_ARRAYS = ("format", "shape", "data", "indices", "indptr", "row", "col", "coords", "offsets", "_is_array")


def read_numpy(content: Content, request: Request) -> Table | SparseFile:
    with reading_as("NumPy arrays"):
        stored = np.load(io.BytesIO(content), allow_pickle=False)
        arrays = {"X": stored} if isinstance(stored, np.ndarray) else dict(stored)
        if {"format", "shape", "data"} <= arrays.keys():
            return _sparse(content, arrays, request)
    chosen = _matrix_name(arrays, request)
    columns = np.atleast_2d(arrays.pop(chosen).T)
    p, n = columns.shape
    require_memory(24 * n * p, f"A matrix of {n:,} rows and {p:,} columns")
    vectors = {name: array.ravel() for name, array in arrays.items() if array.ndim and array.size == len(array)}
    header = vectors.pop("feature_names", np.full(p, "")).astype(str).tolist()
    if len(header) != p:
        raise InputError(f"feature_names has {len(header)} names, but {chosen} has {p} columns.")
    label = _label_array(vectors, n, request)
    fitting = {name for name, vector in vectors.items() if len(vector) == n}
    wanted = {label, WEIGHT_ARRAY, request.get("weight"), *(request.schema.columns if request.schema else ())}
    if fitting - wanted:
        request.warn(f"Did not use the arrays {quoted(sorted(fitting - wanted))}.")
    used = sorted(fitting & wanted, key=lambda name: (name == label, name))
    cells = map(_column, [*np.ascontiguousarray(columns), *(vectors[name] for name in used)])
    return Table(
        dict(zip(column_names([*header, *used]), cells)),
        np.arange(1, n + 1),
        named=any(header),
        label=label or False,
        weight=WEIGHT_ARRAY if WEIGHT_ARRAY in used else None,
    )


def _matrix_name(arrays: dict[str, Array], request: Request) -> str:
    matrices = [name for name, a in arrays.items() if (a.ndim > 1 and a.size != len(a)) or name in ("X", "x")]
    chosen = request.get("sheet", matrices[0] if len(matrices) == 1 else None)
    if chosen not in matrices or arrays[chosen].ndim not in (1, 2):
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        advice = f" Choose one with {option('sheet')}." if len(matrices) > 1 else ""
        raise InputError(f"Expected one matrix of rows by features, and found {shapes}.{advice}")
    return chosen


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
    wanted = request.get("label")
    if isinstance(wanted, str) and wanted not in vectors:
        raise unknown("array", wanted, vectors)
    label = _label_array(vectors, n, request)
    labels = None if label is None else _column(vectors[label])
    weights = vectors.get(WEIGHT_ARRAY)
    return SparseFile(sp.csr_array(X), labels, np.arange(1, n + 1), "row", None, weights, label or "label")


def _column(values: Array) -> Column:
    kind = values.dtype.kind
    if kind == "c":
        raise InputError("The file holds complex numbers.")
    if kind in "fb" or (kind in "iu" and not (np.abs(values.astype(float)) >= EXACT_INTEGERS).any()):
        return values.astype(float, copy=False)
    from robustsep.files.data.cells import text_column

    with reading_as("text"):
        return text_column(values.astype(str).tolist())
