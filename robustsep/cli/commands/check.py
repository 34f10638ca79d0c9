"""Compute a saved solution's certificate afresh from the data, without calling a solver."""

from argparse import ArgumentParser, Namespace

import robustsep as rs
from robustsep.checker.certificate import as_text
from robustsep.cli.answers import Answer, add_json_option
from robustsep.cli.data_options import add_data_options
from robustsep.cli.model_files import SAVED, add_model_argument, read_model, read_training_data
from robustsep.cli.parameters import add_solver_options, solver_options
from robustsep.cli.wording import certificate_lines, data_line

USAGE = "SOLUTION DATA"


def configure(parser: ArgumentParser) -> None:
    add_model_argument(parser, SAVED, "SOLUTION")
    add_json_option(parser)
    add_solver_options(parser, "exact", "threads")
    add_data_options(parser)


def run(args: Namespace) -> Answer:
    solution, options = read_model(args, foreign=False), solver_options(args)
    data = read_training_data(args, solution)
    found = rs.check(solution, data, **options)
    text = as_text(found.headline(), [data_line(data), *certificate_lines(found, data)])
    fields = {"ok": found.ok, "status": found.status, "objective": found.objective}
    return Answer(text, fields | {"certificate": found.to_dict()}, found.ok)
