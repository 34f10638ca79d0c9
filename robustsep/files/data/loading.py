"""`load`: a file or a built-in name, to a Dataset that remembers how it was read."""

import difflib
import os
import pkgutil
import warnings
from pathlib import Path
from typing import Any

from robustsep.data.arrays import is_frame
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.files.data.formats.builtin import NAMES, read_builtin
from robustsep.files.data.formats.sources import read_source
from robustsep.files.data.request import DataWarning, Request
from robustsep.files.data.schema import Schema
from robustsep.files.data.sparse import SparseFile, for_tables, sparse_dataset
from robustsep.files.data.table import Table
from robustsep.files.data.tabular import table_dataset
from robustsep.files.data.text import name_key

FRAME = "The data frame"  # in messages, where a path would be
# Each reader is imported on first use, with the libraries that it needs.
READERS = {
    "csv": "formats.delimited:read_delimited",
    "arff": "formats.arff:read_arff",
    "libsvm": "formats.libsvm:read_libsvm_data",
    "xlsx": "formats.workbooks:read_workbook",
    "parquet": "formats.frames:read_parquet",
    "numpy": "formats.numpy_files:read_numpy",
    "frame": "formats.frames:read_frame",
    "folder": "folders:folder_dataset",
}


def load(
    source: Any,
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
    quotes: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    n_features: int | None = None,
    zero_based: bool | None = None,
    n: int | None = None,
    seed: int | None = None,
    warn: bool = True,
) -> Dataset:
    """Read CSV, xlsx, ARFF, Parquet, npz or LIBSVM text, a data frame, or a built-in set such as "iris".

    A folder of Parquet files is read as one table, whose features stay on disk and are streamed by Dask.

    label:        a column's name or its number from 1; False for none. The default is the last column.
    classes:      the classes to keep.
    features, drop, categorical:  the columns to use, to leave out, and to one-hot code whatever they hold:
                  names, numbers, ranges ("2-5") or patterns ("flag_*").
    weight:       the column of sample weights; "label" for LIBSVM text that has label:weight.
    errors, errors_below, errors_above:  columns of error bars: "{}_err", "mean {}={} error" or a mapping.
                  "auto" goes by names such as mass_err, and is the default unless `features` is given.
                  Names such as mass_sd, which may be features, need it said.
    missing:      "error" (the default), "drop", "mean", "median", or "interval": anywhere in its column's range.
    missing_values:  what marks a missing cell, in place of NA, N/A, NaN, null and ?.
    drop_rows:    lines or rows to leave out, by their numbers in the file.
    standardize:  give each numeric feature mean 0 and standard deviation 1.
    schema:       an earlier Dataset's or a model's, to read new data the same way.
    format ("csv" or "libsvm"), header, separator, quotes, decimal, encoding, sheet:  where the file leaves doubt.
    n_features, zero_based:  the width and the index base of LIBSVM text.
    n, seed:      the size and the seed of a teaching set.
    warn:         whether to give one DataWarning if data was changed or dropped.

    `data.schema.notes` says what was assumed or done, and `data.schema.rows` where each row was in the file.
    """
    options = {name: value for name, value in locals().items() if value is not None}
    for name in ("source", "schema", "warn"):
        options.pop(name, None)
    if standardize is False:
        del options["standardize"]
    if schema is not None and not isinstance(schema, Schema):
        raise InputError(f"schema must be a Schema, such as data.schema, not {type(schema).__name__}.")
    if is_frame(source):
        return read(source, Request(FRAME, options, schema), warn)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"load takes a path, a name or a frame, not {type(source).__name__}. For arrays use Dataset.")
    return read(os.fspath(source), Request(os.fspath(source), options, schema), warn)


def read(source: Any, request: Request, warn: bool) -> Dataset:
    """`load`, for a path, a name or a frame, with its options in `request`."""
    builtin = None if is_frame(source) else _builtin_name(source)
    try:
        data = _dataset(read_builtin(builtin, request) if builtin else _contents(source, request), request)
    except InputError as error:
        raise InputError(f"{request.source}: {error}") from None
    if warn and request.changes:
        changes = " ".join(dict.fromkeys(request.changes))
        warnings.warn(f"{request.source}: {changes}", DataWarning, stacklevel=3)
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


def _contents(source: Any, request: Request) -> Table | SparseFile | Dataset:
    request.refuse(("n", "seed"), "a file")
    if is_frame(source):
        kind, content = "frame", source
    elif os.path.isdir(os.path.expanduser(source)):
        kind, content = "folder", os.path.expanduser(source)
    else:
        kind, content = read_source(Path(os.path.expanduser(source)), request)
    if kind != "libsvm":
        request.refuse(("n_features", "zero_based"), "a file that is not LIBSVM text")
    if kind in ("parquet", "numpy", "frame"):
        request.refuse(("drop_rows", "header", "separator", "quotes"), "a frame or a binary file")
    if kind == "arff":
        request.refuse(("header", "separator"), "an ARFF file")
    return pkgutil.resolve_name(f"robustsep.files.data.{READERS[kind]}")(content, request)


def _dataset(found: Table | SparseFile | Dataset, request: Request) -> Dataset:
    if isinstance(found, Dataset):
        return found
    if isinstance(found, SparseFile):
        return sparse_dataset(found, request)
    if request.schema and not request.schema.features:
        request.schema = for_tables(request.schema, found)
    return table_dataset(found, request)
