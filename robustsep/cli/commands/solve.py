"""Solve a formulation, and check the answer against the data."""

import os
from argparse import ArgumentParser, Namespace

import robustsep as rs
from robustsep.cli.answers import Answer
from robustsep.cli.class_options import add_class_options, class_parameters, require_use_of_classes
from robustsep.cli.data_options import data_fields, read_data
from robustsep.cli.destinations import (
    add_force_option,
    add_plot_option,
    add_save_option,
    picture,
    require_writable,
    writer,
)
from robustsep.cli.error_options import error_parameters, require_use_of_errors
from robustsep.cli.feature_options import in_units_of_x
from robustsep.cli.parameters import parameters, solver_options
from robustsep.cli.problem_options import add_problem_options
from robustsep.cli.solutions import solution_fields, solution_text
from robustsep.data.remote import needs_memory
from robustsep.formulations.catalogue import lookup

USAGE = "NAME DATA"


def configure(parser: ArgumentParser) -> None:
    add_save_option(parser, "keep the solution, for predict, check and export")
    add_plot_option(parser, "the answer")
    add_force_option(parser)
    add_problem_options(parser)
    add_class_options(parser)


def run(args: Namespace) -> Answer:
    formulation = lookup(args.name)
    params = parameters(args, formulation)
    require_use_of_errors(args, formulation)
    require_use_of_classes(args, formulation)
    require_writable(args)
    if args.plot and os.path.isdir(args.data):
        raise needs_memory("--plot")
    data = read_data(args)
    params = in_units_of_x(params, data) | error_parameters(args, data, formulation)
    params |= class_parameters(args, data)
    solution = rs.solve(formulation, data, **solver_options(args), **params)
    return Answer(
        solution_text(solution, data),
        solution_fields(solution) | data_fields(data),
        solution.certificate.ok,
        writer(args.save, solution.save) + picture(args.plot, solution.plot),
    )
