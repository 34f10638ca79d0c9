"""`load`: a file or a built-in name, to a Dataset that remembers how it was read."""

import difflib
import os
import warnings
from pathlib import Path
from typing import Any

from robustsep.data.arrays import is_frame
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.files.data.binary import read_frame, read_numpy, read_parquet
from robustsep.files.data.builtin import NAMES, read_builtin
from robustsep.files.data.delimited import read_delimited
from robustsep.files.data.libsvm import read_libsvm
from robustsep.files.data.request import DataWarning, Request
from robustsep.files.data.schema import Schema
from robustsep.files.data.sources import read_source
from robustsep.files.data.sparse import SparseFile, for_tables, sparse_dataset
from robustsep.files.data.table import Table, name_key
from robustsep.files.data.tabular import table_dataset
from robustsep.files.data.workbooks import read_workbook

READERS: dict[str, Any] = {
    "csv": read_delimited,
    "libsvm": read_libsvm,
    "xlsx": read_workbook,
    "parquet": read_parquet,
    "numpy": read_numpy,
}


def load(
    source: str | os.PathLike[str],
    *,
    label: str | int | bool | None = None,
    classes: Any = None,
    features: Any = None,
    drop: Any = None,
    categorical: Any = None,
    weight: str | int | None = None,
    errors: Any = None,
    errors_below: Any = None,
    errors_above: Any = None,
    missing: str | None = None,
    missing_values: Any = None,
    drop_rows: Any = None,
    standardize: bool = False,
    schema: Schema | None = None,
    format: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    n_features: int | None = None,
    zero_based: bool | None = None,
    n: int | None = None,
    seed: int | None = None,
    warn: bool = True,
) -> Dataset:
    """Read CSV, TSV, xlsx, Parquet, npz or LIBSVM text, compressed or not, or a built-in set such as "iris".

    A folder of Parquet files is read as one table, whose features stay on disk and are streamed by Dask.

    label:        a column's name or its number from 1; False for none. The default is the last column.
    classes:      the classes to keep.
    features, drop, categorical:  the columns to use, to leave out, and to one-hot code whatever they hold:
                  names, numbers, ranges ("2-5") or patterns ("flag_*").
    weight:       the column of sample weights.
    errors, errors_below, errors_above:  columns of error bars: "{}_err", "mean {}={} error" or a mapping.
                  "auto" goes by names such as mass_err, and is the default unless `features` is given.
    missing:      "error" (the default), "drop", "mean" or "median".
    missing_values:  what marks a missing cell, in place of NA, N/A, NaN, null and ?.
    drop_rows:    lines or rows to leave out, by their numbers in the file.
    standardize:  give each numeric feature mean 0 and standard deviation 1.
    schema:       an earlier Dataset's or a model's, to read new data the same way.
    format ("csv" or "libsvm"), header, separator, decimal, encoding, sheet:  where the file leaves doubt.
    n_features, zero_based:  the width and the index base of LIBSVM text.
    n, seed:      the size and the seed of a teaching set.
    warn:         whether to give one DataWarning if data was changed or dropped.

    `data.schema.notes` says what was assumed or done, and `data.schema.rows` where each row was in the file.
    """
    options = {name: value for name, value in locals().items() if value is not None}
    for name in ("source", "schema", "warn", *["standardize"] * (standardize is False)):
        options.pop(name, None)
    if not isinstance(source, str | os.PathLike) and not is_frame(source):
        raise InputError(
            f"load takes a path, a name or a data frame, not {type(source).__name__}. For arrays use Dataset."
        )
    if schema is not None and not isinstance(schema, Schema):
        raise InputError(f"schema must be a Schema, such as data.schema, not {type(schema).__name__}.")
    if is_frame(source):
        return read(source, Request("The data frame", options, schema), warn)
    return read(os.fspath(source), Request(os.fspath(source), options, schema), warn)


def read(source: Any, request: Request, warn: bool) -> Dataset:
    builtin = None if is_frame(source) else _builtin_name(source)
    try:
        if is_frame(source):
            data = _dataset(read_frame(source, request), request)
        elif not builtin and os.path.isdir(path := os.path.expanduser(source)):
            from robustsep.files.data.folders import folder_dataset

            data = folder_dataset(path, request)
        else:
            found = read_builtin(builtin, request) if builtin else _read_file(source, request)
            data = _dataset(found, request)
    except InputError as error:
        raise InputError(f"{request.source}: {error}") from None
    if warn and request.changes:
        warnings.warn(f"{request.source}: {' '.join(request.changes)}", DataWarning, stacklevel=3)
    return data


def _builtin_name(source: str) -> str | None:
    """The built-in set meant. A file of the same name comes first."""
    path = os.path.expanduser(source)
    names = {name_key(name): name for name in NAMES}
    if not os.path.isfile(path) and (name := names.get(name_key(source.replace("-", "_")))):
        return name
    if os.path.exists(path):
        return None
    folder, name = os.path.split(path)
    beside = os.listdir(folder or ".") if os.path.isdir(folder or ".") and os.access(folder or ".", os.R_OK) else []
    nearest = difflib.get_close_matches(name, [*beside[:5000], *(() if folder else NAMES)], n=1)
    hint = f" Did you mean {os.path.join(folder, nearest[0])!r}?" if nearest else ""
    known = "" if folder or "." in name else f" The built-in sets are {', '.join(NAMES)}."
    raise InputError(f"There is no file {source!r}.{hint}{known}")


def _read_file(source: str, request: Request) -> Table | SparseFile:
    request.refuse(("n", "seed"), "a file")
    kind, content = read_source(Path(os.path.expanduser(source)), request)
    if kind != "libsvm":
        request.refuse(("n_features", "zero_based"), "a file that is not LIBSVM text")
    if kind in ("parquet", "numpy"):
        request.refuse(("drop_rows", "header", "separator"), "a binary file")
    return READERS[kind](content, request)


def _dataset(found: Table | SparseFile, request: Request) -> Dataset:
    if isinstance(found, SparseFile):
        return sparse_dataset(found, request)
    if request.schema and not request.schema.features:
        request.schema = for_tables(request.schema, found)
    return table_dataset(found, request)
