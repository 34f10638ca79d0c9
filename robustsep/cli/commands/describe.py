"""Show a formulation's primal, its dual, how they pair up, and its parameters."""

from argparse import ArgumentParser, Namespace

import robustsep as rs
from robustsep.cli.answers import Answer, add_json_option
from robustsep.formulations.catalogue import lookup

USAGE = "NAME"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a formulation from `robustsep list`")
    add_json_option(parser)


def run(args: Namespace) -> Answer:
    formulation = lookup(args.name)
    text = rs.describe(formulation)
    fields = {"name": args.name, "summary": formulation.summary, "parameters": formulation.defaults}
    return Answer(text, fields | {"multipliers": formulation.multipliers, "description": text})
