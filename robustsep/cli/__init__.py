"""The command line. It reads options, calls the library and prints; it holds no mathematics."""

import contextlib
import sys
import traceback
import warnings
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from robustsep.cli import terminal
from robustsep.cli.cluster import connection
from robustsep.cli.parser import parse
from robustsep.data.errors import InputError
from robustsep.operators.threads import using_threads

CERTIFIED, UNCERTIFIED, BAD_INPUT, OWN_FAULT, INTERRUPTED = 0, 1, 2, 70, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    terminal.prepare()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *where, **more: terminal.tell(str(message), "warning")
            return _run(sys.argv[1:] if argv is None else list(argv))
    except KeyboardInterrupt:
        terminal.tell("interrupted", "robustsep")
        return INTERRUPTED
    except (InputError, OSError, MemoryError) as error:
        terminal.tell("The machine ran out of memory." if isinstance(error, MemoryError) else str(error), "error")
        return BAD_INPUT
    except Exception:  # Python's own status for this is 1, which would pass for an uncertified answer
        terminal.tell(f"robustsep has a fault. Please report this:\n{traceback.format_exc()}", "error")
        return OWN_FAULT


def _run(argv: list[str]) -> int:
    try:
        command, args = parse(argv)
    except SystemExit:  # argparse has written the help or the version
        terminal.show("")
        return CERTIFIED
    with using_threads(args.threads) if "threads" in args else contextlib.nullcontext(), connection(args):
        return _answer(command, args)


def _answer(command: Any, args: Namespace) -> int:
    as_json = getattr(args, "json", False)
    with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):  # some solvers print
        answer = command.run(args)
    try:
        for write in answer.writes:
            write()
    finally:  # a file that fails must not take the answer with it
        terminal.show(answer.as_json() if as_json else answer.text and f"{answer.text}\n")
    return CERTIFIED if answer.ok else UNCERTIFIED
