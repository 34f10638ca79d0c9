"""The options of every command that poses a formulation."""

from argparse import ArgumentParser

from robustsep.cli.answers import add_json_option
from robustsep.cli.data_options import add_data_options
from robustsep.cli.error_options import add_error_options
from robustsep.cli.parameters import add_parameters, add_solver_options


def add_problem_options(parser: ArgumentParser, needs_name: bool = True) -> None:
    about = "a formulation from `robustsep list`, or a Python file of your own"
    parser.add_argument("name", metavar="NAME", nargs=None if needs_name else "?", help=about)
    add_json_option(parser)
    add_parameters(parser)
    add_error_options(parser)
    add_solver_options(parser)
    add_data_options(parser)
