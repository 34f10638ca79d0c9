"""Measure how far a model is from the optimum of its own objective, on the data that it was trained on.
A LIBLINEAR or LIBSVM file does not record its C (or nu), so that must be given."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from dataclasses import replace
from typing import Any

import robustsep as rs
from robustsep.checker.certificate import as_text
from robustsep.cli.answers import Answer, add_json_option
from robustsep.cli.class_options import labelled_weights
from robustsep.cli.data_options import add_data_options
from robustsep.cli.model_files import (
    ANY_MODEL,
    add_model_argument,
    read_model,
    read_training_data,
    require_model,
)
from robustsep.cli.parameters import (
    PREFIX,
    add_parameters,
    add_solver_options,
    dashed,
    parameters,
    solver_options,
    value_of,
)
from robustsep.cli.wording import data_line

USAGE = "MODEL DATA"


def _class_weights(text: str) -> dict[Any, Any]:
    return {value_of(label): weight for label, weight in labelled_weights(text)}


OWN_PARAMETERS: dict[str, dict[str, Any]] = {
    "class_weight": {"type": _class_weights, "metavar": "LIST", "help": "-wi, as in 1=5,-1=2"},
    "free_intercept": {"action": "store_true", "help": "LIBLINEAR's -R"},
}


def configure(parser: ArgumentParser) -> None:
    add_model_argument(parser, ANY_MODEL)
    add_json_option(parser)
    group = add_parameters(parser, "C", "nu", "epsilon", defaults=False)
    for name, settings in OWN_PARAMETERS.items():
        group.add_argument(dashed(name), dest=PREFIX + name, default=SUPPRESS, **settings)
    add_solver_options(parser, "tol", "time_limit", "exact", "threads")
    add_data_options(parser)


def run(args: Namespace) -> Answer:
    model, params, options = read_model(args), parameters(args), solver_options(args)
    require_model(model)
    data = read_training_data(args, model)
    audit = replace(rs.audit(model, data, **options, **params), model=args.model)
    conditions = {condition.name for condition in audit.conditions}
    lines = [data_line(data), *(line for line in audit.lines() if line[0] not in conditions)]
    return Answer(as_text(audit.headline(), lines), audit.to_dict(), audit.ok)
