"""DATA and the options that say how to read it. Every command gets its Dataset here."""

import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import Any

from robustsep.cli.terminal import tell
from robustsep.data.dataset import Dataset
from robustsep.files.data.loading import read
from robustsep.files.data.request import Ledger, Request

COLUMNS: dict[str, Any] = {"metavar": "COLUMNS", "action": "append"}
PAIRS: dict[str, Any] = {"metavar": "PATTERN", "action": "append"}
SWITCH: dict[str, Any] = {"action": BooleanOptionalAction}
LIST: dict[str, Any] = {"metavar": "LIST", "action": "extend", "type": lambda text: text.split(",")}

# The keywords of `load`, each with its help and with what argparse needs to know.
OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "label": ("the target's name, or number from 1 (default: the last column)", {"metavar": "COLUMN"}),
    "classes": ("the classes to keep: a,b or a b", {"metavar": "CLASS", "nargs": "+", "action": "extend"}),
    "features": ("the columns to use: a,b or 2-5 or 'mean *'", COLUMNS),
    "drop": ("the columns to leave out", COLUMNS),
    "categorical": ("columns to one-hot code, whatever they hold", COLUMNS),
    "weight": ("the column of sample weights", {"metavar": "COLUMN"}),
    "errors": ("columns of error bars: auto, '{}_err', 'mean {}={} error' or mass=sigma", PAIRS),
    "errors_below": ("the same, for the lower side of lopsided error bars", PAIRS),
    "errors_above": ("the same, for the upper side", PAIRS),
    "missing": ("for missing cells: error (default), drop, mean, median or interval", {"metavar": "WAY"}),
    "missing_values": ("what marks a missing cell, in place of NA, NaN, ? and the like", LIST),
    "drop_rows": ("lines or rows to leave out, by their numbers in the file", LIST),
    "standardize": ("scale numeric features to mean 0 and standard deviation 1", {"action": "store_true"}),
    "format": ("csv or libsvm, where a text file leaves doubt", {}),
    "header": ("whether the first row holds names", SWITCH),
    "separator": ("what stands between cells", {"metavar": "TEXT"}),
    "quotes": ("whether quotation marks enclose cells, or are text", SWITCH),
    "decimal": ("the decimal mark: . or ,", {"metavar": "MARK"}),
    "encoding": ("of a text file (default: utf-8)", {"metavar": "NAME"}),
    "sheet": ("a workbook's sheet, or an npz file's matrix", {"metavar": "NAME"}),
    "n_features": ("the width of LIBSVM text", {"metavar": "P", "type": int}),
    "zero_based": ("whether LIBSVM text counts features from 0", SWITCH),
    "n": ("the rows of a teaching set", {"type": int}),
    "seed": ("the seed of a teaching set", {"type": int}),
}


def add_data_options(parser: ArgumentParser) -> None:
    kinds = "CSV, TSV, xlsx, ARFF, Parquet, npz or LIBSVM text, compressed or not, a Parquet folder, or a built-in name"
    parser.add_argument("data", metavar="DATA", type=os.path.expanduser, help=kinds)
    group = parser.add_argument_group("reading DATA")
    for name, (about, settings) in OPTIONS.items():
        group.add_argument(f"--{name.replace('_', '-')}", default=None, help=about, **settings)
        if name == "label":
            group.add_argument("--no-label", dest=name, action="store_const", const=False, help="there is none")
    group.add_argument("--scheduler", metavar="ADDRESS", help="the Dask cluster that is to read a folder")


def given_options(args: Namespace) -> dict[str, Any]:
    return {name: value for name in OPTIONS if (value := getattr(args, name)) is not None}


def read_data(args: Namespace, schema: Any = None, ledger: Ledger | None = None) -> Dataset:
    """With a model's `schema`, the data is read as that model's training data was. A `ledger` is for predicting."""
    options = given_options(args)
    if schema is not None and schema.standardize:
        options.pop("standardize", None)  # it will be, with the training data's means and spreads
    data = read(args.data, Request(args.data, options, schema, ledger=ledger), warn=False)
    for note in data.schema.notes:
        tell(note)
    return data


def data_fields(data: Dataset) -> dict[str, Any]:
    """For JSON, whose rows count from 0 among those read. `places` has each one's line or row in the file."""
    schema = data.schema
    facts = {"source": schema.source, "n": data.n, "p": data.p, "label": schema.label, "notes": schema.notes}
    return {"data": facts | {"place_unit": schema.row_unit, "places": schema.rows}}
