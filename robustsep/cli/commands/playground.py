"""Add, drag and relabel points, and watch the primal, the dual and the certificate follow."""

from argparse import ArgumentParser, Namespace

from robustsep.cli.answers import Answer
from robustsep.data.errors import InputError, number

USAGE = ""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--browser", action="store_true", help="serve it to a browser on this machine only")
    parser.add_argument("--port", type=int, default=0, help="with --browser (default: any that is free)")


def run(args: Namespace) -> Answer:
    if number("--port", args.port, least=0, most=65535) and not args.browser:
        raise InputError("--port needs --browser.")
    from robustsep.teaching.playground import run_playground

    run_playground(args.browser, args.port)
    return Answer()
