"""Solve the margin, sphere, box and hull problems independently, and show that they agree.
With a NAME, compare that formulation's primal with its dual."""

from argparse import ArgumentParser, Namespace

import robustsep as rs
from robustsep.cli.answers import Answer
from robustsep.cli.data_options import data_fields, read_data
from robustsep.cli.destinations import add_force_option, add_plot_option, picture, require_writable
from robustsep.cli.error_options import (
    error_parameters,
    given_error_options,
    require_use_of_errors,
)
from robustsep.cli.feature_options import in_units_of_x
from robustsep.cli.parameters import dashed, parameters, solver_options
from robustsep.cli.problem_options import add_problem_options
from robustsep.cli.wording import in_file_terms
from robustsep.data.errors import InputError
from robustsep.formulations.catalogue import lookup

USAGE = "[NAME] DATA"


def configure(parser: ArgumentParser) -> None:
    add_plot_option(parser, "what was found")
    add_force_option(parser)
    add_problem_options(parser, needs_name=False)


def run(args: Namespace) -> Answer:
    formulation = None if args.name is None else lookup(args.name)
    params, options = parameters(args, formulation), solver_options(args)
    if formulation is not None:
        require_use_of_errors(args, formulation)
    elif others := [*given_error_options(args), *(params.keys() - {"C", "intercept"})]:
        raise InputError(f"{dashed(others[0])} needs a formulation: robustsep verify NAME DATA.")
    require_writable(args)
    data = read_data(args)
    if formulation is not None:
        params = in_units_of_x(params, data) | error_parameters(args, data, formulation)
    report = rs.verify(data, formulation, **options, **params)
    plot = picture(args.plot, lambda: rs.plots.plot_verification(report))
    return Answer(in_file_terms(repr(report), data), report.to_dict() | data_fields(data), report.ok, plot)
