"""Apply a model to new data, which is read as its training data was.
With labels it reports how good the predictions are, and with error bars which of them can flip."""

import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import Any

from robustsep.api.predicting import Predictions, flips_of, predictions_of
from robustsep.cli.answers import Answer, add_json_option
from robustsep.cli.data_options import add_data_options, data_fields
from robustsep.cli.destinations import add_force_option, require_writable, writer
from robustsep.cli.earlier_outputs import predictions_with
from robustsep.cli.error_options import add_error_options, error_parameters, given_error_options
from robustsep.cli.model_files import ANY_MODEL, add_model_argument, read_model, read_new_data, require_model
from robustsep.cli.parameters import add_solver_options
from robustsep.cli.predictions import columns_of, flips_text, metrics_text, preview_text, rows_with_bars, spread
from robustsep.cli.terminal import show, tell
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.data.tasks import Task
from robustsep.files.data.ledger import scored_rows
from robustsep.files.data.request import Ledger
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
    parser.add_argument("--keep", metavar="COLUMNS", action="append", help="columns of DATA to copy into the output")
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
    require_writable(args, predictions_with(args.keep or ()))
    model = read_model(args)
    require_model(model)
    ledger = Ledger(args.keep or (), is_judged_by_labels=model.task is not Task.UNLABELLED)
    data = scored_rows(read_new_data(args, model, ledger), ledger)
    found = predictions_of(model, data, ledger.is_scored)
    flips = _flips(args, model, data, ledger)
    columns = columns_of(found, flips, model, ledger, data.schema.row_unit)
    sections = [metrics_text(found, data), flips and flips_text(flips, flips.data)]
    if is_piped:
        tell("\n\n".join(filter(None, sections)), "summary")
        return Answer(writes=[lambda: show(as_csv(columns))])
    sections += [preview_text(columns)] if args.output is None else []
    fields = _fields(found, flips, data, ledger) | {"classes": model.classes} if args.json else {}
    writes = writer(args.output, lambda path: write_predictions(columns, path))
    return Answer("\n\n".join(filter(None, sections)), fields, writes=writes)


def _fields(found: Predictions, flips: Any, data: Dataset, ledger: Ledger) -> dict[str, Any]:
    """For JSON. Each list has an entry for each row of the input, which is null where it has no value."""
    rows = ledger.is_predicted
    robustness = flips and flips.to_dict()
    if flips is not None:
        by_row = ("predicted", "radius", "can_flip")
        robustness |= {name: spread(getattr(flips, name), rows_with_bars(ledger)) for name in by_row}
    return {
        "predictions": spread(found.predicted, rows),
        "scores": spread(found.scores, rows),
        "probabilities": None if found.probabilities is None else spread(found.probabilities, rows),
        "reasons": spread(ledger.reasons[~rows], ~rows),
        "columns": ledger.columns,
        "metrics": found.metrics,
        "robustness": robustness,
        "data": data_fields(data)["data"] | {"n": len(rows), "places": ledger.places},
    }


def _is_voting(model: Any) -> bool:
    return model.scheme == "ovo" and model.task is Task.MANY_CLASSES


def _flips(args: Namespace, model: Any, data: Dataset, ledger: Ledger) -> Any:
    """The flip report. A model that cannot have one is an error only if it was asked for."""
    if model.classes is None or not hasattr(model, "w") or _is_voting(model):
        reason = (
            "Only a linear classifier that does not vote can" if _is_voting(model) else "Only a linear classifier can"
        )
        reason += " tell which predictions flip within the error bars."
        if given_error_options(args):
            raise InputError(reason)
        return None if data.schema.error_bars is None else tell(reason)
    if hasattr(model, "aligned"):  # a file's model and a file's data each end at their last used column
        planes, X = model.aligned(data)
        model, data = replace(model, model=planes), Dataset(X, data.y, data.sample_weight, schema=data.schema)
    own = data.schema.error_bars
    if own is not None and not given_error_options(args) and not own.is_measured:
        return flips_of(model, data) if data.has_intervals else None  # which adds the sizes that it was trained for
    if own is not None and not ledger.has_bars.all():
        if any(getattr(args, name) is not None for name in ("rho", "rho_fraction", "rho_below")):
            ledger.has_bars[:] = True  # the table's are not used
        elif not ledger.has_bars.any():
            return tell("No row has all of its error bars, so none can be judged by them.")
        else:
            counts = data.sample_weight[ledger.has_bars].any()
            data = (data if counts else Dataset(data.X, schema=data.schema)).take(ledger.has_bars)
    bars = error_parameters(args, data, trained=getattr(model, "params", None))
    if not bars:
        return None
    return flips_of(model, data, **bars)
