"""Decide whether a plane separates two classes: strict, weak or none, with a witness that is checked exactly.
With error bars, ask it of the sets around the rows, and find the largest multiple that separates."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

import robustsep as rs
from robustsep.checker.certificate import as_text
from robustsep.cli.answers import Answer, add_json_option
from robustsep.cli.data_options import add_data_options, data_fields, read_data
from robustsep.cli.error_options import add_error_options, error_parameters
from robustsep.cli.parameters import add_parameters, add_solver_options, parameters, solver_options
from robustsep.cli.wording import data_line, translated, witness_in_file_terms

USAGE = "DATA"


def configure(parser: ArgumentParser) -> None:
    add_json_option(parser)
    add_parameters(parser, "intercept")
    add_error_options(parser)
    add_solver_options(parser, "time_limit", "threads")
    add_data_options(parser)


def run(args: Namespace) -> Answer:
    data, options = read_data(args), solver_options(args)
    found = rs.separability(data, **parameters(args), **error_parameters(args, data), **options)
    lines = replace(found, witness=witness_in_file_terms(found.witness, data)).lines()
    text = as_text(found.headline(), [data_line(data), *translated(lines, data)])
    return Answer(text, found.to_dict() | data_fields(data), found.proved)
