"""From the words typed to a command and its options. Only that command's module is imported."""

import argparse
import difflib
import importlib
import re
from typing import Any, NoReturn

from robustsep import __version__
from robustsep.data.errors import InputError, unknown

COMMANDS = {
    "list": "name the formulations and the built-in data sets",
    "describe": "show a formulation's primal, dual and parameters",
    "solve": "solve a formulation, and certify the answer",
    "verify": "solve equivalent problems independently, and show that they agree",
    "separability": "decide with proof whether a plane separates two classes",
    "cv": "choose parameters by cross-validation",
    "predict": "apply a model to new data",
    "check": "certify a saved solution again, without a solver",
    "audit": "measure how far a model is from the optimum of its own objective",
    "export": "write a saved solution as a LIBLINEAR or LIBSVM model",
    "demo": "show or save a figure of the lectures",
    "playground": "move points, and watch the primal and the dual follow",
}
CLOSING = """\
examples:
  robustsep verify iris --classes setosa,versicolor
  robustsep solve soft_margin train.csv --label outcome --C 10 --save my.model
  robustsep predict my.model test.csv --output predictions.csv

`robustsep COMMAND --help` lists a command's options.
exit status: 0 certified, 1 not certified, 2 bad input, 130 interrupted"""


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, formatter_class=_layout, **settings)
        self._negative_number_matcher = re.compile(r"-\.?\d|(?i:-inf)")  # so that -1,1, -1e-3 and -inf are values

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")

    def refuse(self, word: str) -> NoReturn:
        if not word.startswith("-"):
            self.error(f"{word!r} is one word too many: a list takes commas, and an output file an option")
        options = {option.lstrip("-").lower(): option for option in self._option_string_actions}
        nearest = difflib.get_close_matches(word.split("=")[0].lstrip("-").lower(), options, n=1)
        self.error(f"there is no option {word}" + "".join(f" (did you mean {options[n]}?)" for n in nearest))


def parse(argv: list[str]) -> tuple[Any, argparse.Namespace]:
    """The command's module, which has `run(args)`, and its arguments."""
    if not argv or argv[0] not in COMMANDS:
        _without_command(argv)
    if any(word.endswith(".py") or word.startswith("--formulation") for word in argv):
        from robustsep.cli.formulation_files import with_file_registered

        argv = with_file_registered(argv)
    name, *words = argv
    command = importlib.import_module(f"robustsep.cli.commands.{name}")
    parser = Parser(prog=f"robustsep {name}", description=command.__doc__)
    parser.usage = f"%(prog)s {command.USAGE} [options]".replace("  ", " ")
    command.configure(parser)
    args, others = parser.parse_known_intermixed_args(_with_lists_closed(words))
    if others:
        parser.refuse(next((word for word in others if word.startswith("-")), others[0]))
    return command, args


def _without_command(argv: list[str]) -> NoReturn:
    table = "\n".join(f"  {name:<14}{summary}" for name, summary in COMMANDS.items())
    about = "Separate data by convex optimisation, with a checked certificate for every answer."
    parser = Parser(
        prog="robustsep",
        usage="%(prog)s COMMAND [options]",
        description=f"{about}\n\ncommands:\n{table}",
        epilog=CLOSING,
    )
    parser.add_argument("--version", action="version", version=f"robustsep {__version__}")
    parser.parse_known_args(["--help"] if argv in ([], ["help"]) else argv[:1])
    raise unknown("command", argv[0], COMMANDS)


def _with_lists_closed(words: list[str]) -> list[str]:
    """`--classes a b` takes words up to the next option, but `--classes a,b` leaves the next word alone."""
    closed: list[str] = []
    for word in words:
        closed.append(f"{closed.pop()}={word}" if closed[-1:] == ["--classes"] and "," in word else word)
    return closed


def _layout(prog: str) -> argparse.HelpFormatter:
    return argparse.RawDescriptionHelpFormatter(prog, max_help_position=32)
