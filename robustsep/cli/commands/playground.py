"""Add, drag and relabel points in a browser, and watch the primal, the dual and the certificate follow."""

from argparse import SUPPRESS, ArgumentParser, Namespace

from robustsep.cli.answers import Answer
from robustsep.data.errors import number

USAGE = ""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, help="on this machine only (default: 8642 if it is free; 0 picks any)")
    parser.add_argument("--browser", action="store_true", help=SUPPRESS)  # it always opens in a browser


def run(args: Namespace) -> Answer:
    if args.port is not None:
        number("--port", args.port, least=0, most=65535)
    from robustsep.teaching.playground import playground

    playground().serve(args.port)
    return Answer()
