"""Name the formulations that solve takes, and the data sets that need no file."""

import textwrap
from argparse import ArgumentParser, Namespace

from robustsep.checker.certificate import as_text
from robustsep.cli.answers import Answer, add_json_option
from robustsep.files.data.formats.builtin import NAMES
from robustsep.formulations.catalogue import lookup, names

USAGE = ""


def configure(parser: ArgumentParser) -> None:
    add_json_option(parser)


def run(args: Namespace) -> Answer:
    summaries = {name: lookup(name).summary for name in names()}
    sets = textwrap.fill(", ".join(NAMES), 80, initial_indent="  ", subsequent_indent="  ")
    text = f"{as_text('Formulations', [*summaries.items()])}\n\nBuilt-in data sets\n{sets}"
    return Answer(text, {"formulations": summaries, "datasets": NAMES})
