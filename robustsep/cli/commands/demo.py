"""List the demos, or show one in a window, or save it."""

import os
from argparse import ArgumentParser, Namespace

from robustsep.checker.certificate import as_text
from robustsep.cli.answers import Answer, add_json_option
from robustsep.cli.destinations import add_force_option, require_writable, writer
from robustsep.cli.earlier_outputs import PICTURE
from robustsep.data.errors import InputError

USAGE = "[NAME]"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="without one, the demos are listed")
    parser.add_argument(
        *("-o", "--output", "--save", "--plot"),
        metavar="FILE",
        type=os.path.expanduser,
        help="save it as PNG, SVG or PDF, or as GIF if it moves",
    )
    add_force_option(parser)
    add_json_option(parser)


def run(args: Namespace) -> Answer:
    from robustsep.teaching.demos import DEMOS, run_demo

    summaries = {name: demo.summary for name, demo in DEMOS.items()}
    if args.name is None:
        if args.output is not None:
            raise InputError(f"Name the demo to save: {', '.join(DEMOS)}.")
        advice = "`robustsep demo NAME` shows one, and `--output FILE` saves it."
        return Answer(f"{as_text('Demos', [*summaries.items()])}\n\n{advice}", {"demos": summaries})
    require_writable(args, PICTURE)
    if args.output is None:
        run_demo(args.name)
    writes = writer(args.output, lambda path: run_demo(args.name, path))
    return Answer(fields={"demo": args.name, "file": args.output}, writes=writes)
