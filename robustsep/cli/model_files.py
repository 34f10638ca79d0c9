"""MODEL: a saved solution, or a model file of LIBLINEAR or LIBSVM, and the data that goes with it."""

import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import Any

import robustsep as rs
from robustsep.cli.data_options import given_options, read_data
from robustsep.cli.earlier_outputs import FOREIGN_STARTS
from robustsep.cli.terminal import tell
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.files.data.request import FIXED_BY_SCHEMA, Ledger
from robustsep.files.data.schema import Feature, Schema

SAVED = "a file from `robustsep solve --save`"
ANY_MODEL = f"{SAVED}, or a LIBLINEAR or LIBSVM model"


def add_model_argument(parser: ArgumentParser, about: str, shown: str = "MODEL") -> None:
    parser.add_argument("model", metavar=shown, type=os.path.expanduser, help=about)
    parser.add_argument("--formulation", metavar="FILE.py", help="the Python file, for a formulation of your own")


def read_model(args: Namespace, foreign: bool = True) -> Any:
    start = _start_of(args.model)
    if start.startswith(b"PK"):
        return rs.load_solution(args.model)
    if not start.startswith(FOREIGN_STARTS):
        raise InputError(f"{args.model} is not {ANY_MODEL if foreign else SAVED}. The model comes first.")
    if not foreign:
        raise InputError(f"{args.model} is a LIBLINEAR or LIBSVM model. Only predict and audit take those.")
    model = rs.import_model(args.model, zero_based=args.zero_based)
    for note in model.notes:
        tell(note)
    return model


def read_training_data(args: Namespace, model: Any) -> Dataset:
    """As the model remembers it, unless the options of the first reading are given again."""
    is_restated = any(name in FIXED_BY_SCHEMA for name in given_options(args) if name != "standardize")
    schema = None if is_restated else model.schema
    if schema is not None and schema.class_names and not os.path.exists(args.data):
        # A built-in set knows its classes' names, so the model's word is not taken for them.
        schema = replace(schema, class_names=rs.load(args.data, warn=False).schema.class_names)
    return read_data(args, schema)


def read_new_data(args: Namespace, model: Any, ledger: Ledger | None = None) -> Dataset:
    """A solution that was fitted on arrays knows only the number of its columns, and perhaps their names."""
    schema = model.schema
    if schema is None and hasattr(model, "feature_names"):
        if names := model.feature_names:
            schema = Schema(columns=names, named=True, features=tuple(map(Feature, names)))
        else:
            texts = [] if model.classes is None else [c for c in model.classes.tolist() if isinstance(c, str)]
            schema = Schema(n_features=model.model.n_features, label="label", label_texts=tuple(texts) or None)
    if schema is None and args.standardize:
        raise InputError("--standardize would use this data's spreads, and the model needs its training data's.")
    return read_data(args, schema, ledger)


def require_model(model: Any) -> None:
    if model.model is None:
        raise InputError(f"This {model.formulation} answer ({model.status}) has no model. {' '.join(model.notes)}")
    if getattr(model, "status", None) is rs.Status.INACCURATE:
        tell(f"The model was saved as inaccurate, with a gap of {model.certificate.gap:.1e}.", "warning")


def _start_of(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(16)
    except OSError as error:
        raise InputError(f"The model {path} cannot be read: {error.strerror}.") from None
