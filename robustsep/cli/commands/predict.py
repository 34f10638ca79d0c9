"""Apply a model to new data, which is read as its training data was.
With labels it reports how good the predictions are, and with error bars which of them can flip."""

import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import Any

import numpy as np

from robustsep.api.predicting import flips_of, predictions_of
from robustsep.cli.answers import Answer, add_json_option
from robustsep.cli.data_options import add_data_options, data_fields
from robustsep.cli.destinations import add_force_option, require_writable, writer
from robustsep.cli.error_options import add_error_options, error_parameters, given_error_options
from robustsep.cli.model_files import ANY_MODEL, add_model_argument, read_model, read_new_data, require_model
from robustsep.cli.parameters import add_solver_options
from robustsep.cli.predictions import columns_of, flips_text, metrics_text, preview_text
from robustsep.cli.terminal import show, tell
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.files.predictions import as_csv, write_predictions

USAGE = "MODEL DATA"
OTHER_FORMATS = (".xls", ".ods", ".parquet", ".npz", ".npy", ".json", ".tsv", ".gz", ".bz2", ".xz", ".zip")


def configure(parser: ArgumentParser) -> None:
    add_model_argument(parser, ANY_MODEL)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        type=os.path.expanduser,
        help="write every row as CSV, or as xlsx if it is so named; - for standard output",
    )
    add_force_option(parser)
    add_json_option(parser)
    add_error_options(parser)
    add_solver_options(parser, "threads")
    add_data_options(parser)


def run(args: Namespace) -> Answer:
    is_piped = args.output == "-"
    if is_piped and args.json:
        raise InputError("--json and --output - both need standard output.")
    if (args.output or "").lower().endswith(OTHER_FORMATS):
        raise InputError(
            f"Predictions are written as CSV or xlsx, so {args.output} would mislead. End its name in .csv or .xlsx."
        )
    args.output = None if is_piped else args.output
    require_writable(args)
    require_model(model := read_model(args))
    data = read_new_data(args, model)
    found, flips = predictions_of(model, data), _flips(args, model, data)
    columns = columns_of(found, flips, model, data)
    sections = [metrics_text(found, data), flips and flips_text(flips, data)]
    if is_piped:
        tell("\n\n".join(filter(None, sections)), "summary")
        return Answer(writes=[lambda: show(as_csv(columns))])
    sections += [preview_text(columns)] if args.output is None else []
    fields: dict[str, Any] = {
        "predictions": found.predicted,
        "scores": found.scores,
        "probabilities": found.probabilities,
    }
    fields |= {"classes": model.classes, "metrics": found.metrics, "robustness": flips and flips.to_dict()}
    writes = writer(args.output, lambda path: write_predictions(columns, path))
    return Answer("\n\n".join(filter(None, sections)), fields | data_fields(data), writes=writes)


def _flips(args: Namespace, model: Any, data: Dataset) -> Any:
    """The flip report. A model that cannot have one is an error only if it was asked for."""
    if model.classes is None or not hasattr(model, "w"):
        reason = "Only a linear classifier can tell which predictions flip within the error bars."
        if given_error_options(args):
            raise InputError(reason)
        return None if data.schema.error_bars is None else tell(reason)
    if hasattr(model, "aligned"):  # a file's model and a file's data each end at their last used column
        planes, X = model.aligned(data)
        model, data = replace(model, model=planes), Dataset(X, data.y, data.sample_weight, schema=data.schema)
    if not (bars := error_parameters(args, data)):
        return None
    trained = getattr(model, "params", {}).get("uncertainty", "box")
    if "uncertainty" not in bars and "rho" in bars:
        bars["uncertainty"] = "ellipsoid" if trained == "sphere" and np.ndim(bars["rho"]) else trained
    return flips_of(model, data, **bars)
