"""Write a saved solution as a model file with which LIBLINEAR or LIBSVM predicts the same."""

import os
from argparse import ArgumentParser, Namespace

import robustsep as rs
from robustsep.cli.answers import Answer, add_json_option
from robustsep.cli.destinations import add_force_option, require_writable
from robustsep.cli.earlier_outputs import FOREIGN_MODEL
from robustsep.cli.model_files import (
    SAVED,
    add_model_argument,
    read_model,
    require_model,
)
from robustsep.cli.terminal import tell

USAGE = "MODEL FILE"


def configure(parser: ArgumentParser) -> None:
    add_model_argument(parser, SAVED)
    parser.add_argument("output", metavar="FILE", type=os.path.expanduser, help="the file to write")
    parser.add_argument("--format", help="liblinear or libsvm (default: the first, if it can hold the model)")
    parser.add_argument(
        "--standardized-input",
        action="store_true",
        help="the file's users will apply the model's standardisation themselves",
    )
    add_force_option(parser)
    add_json_option(parser)


def run(args: Namespace) -> Answer:
    solution = read_model(args, foreign=False)
    require_model(solution)
    require_writable(args, FOREIGN_MODEL)
    done = rs.export_model(solution, args.output, args.format, standardized_input=args.standardized_input, warn=False)
    for note in done.notes:
        tell(note)
    fields = {"file": args.output, "format": done.format, "labels": done.labels, "notes": done.notes}
    return Answer(f"Wrote {args.output}, a {done.format.upper()} model.", fields)
