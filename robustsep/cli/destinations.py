"""The files that a command writes. They are tried before the work, which may be long."""

import os
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import robustsep as rs
from robustsep.cli.earlier_outputs import PICTURE, PREDICTIONS, SOLUTION, Kind
from robustsep.cli.terminal import tell
from robustsep.data.errors import InputError

INPUTS, OUTPUTS = ("data", "model"), ("save", "plot", "output")


def add_plot_option(parser: ArgumentParser, what: str) -> None:
    parser.add_argument("--plot", metavar="FILE", type=os.path.expanduser, help=f"draw {what}: PNG, SVG or PDF")


def add_save_option(parser: ArgumentParser, about: str) -> None:
    parser.add_argument("--save", metavar="MODEL", type=os.path.expanduser, help=about)


def add_force_option(parser: ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace a file that is not an earlier such output")


def require_writable(args: Namespace, output: Kind = PREDICTIONS) -> None:
    """Refuse an output that cannot be written, or that would destroy something. `output` is what --output holds."""
    taken = {getattr(args, name): "an input" for name in INPUTS if os.path.exists(getattr(args, name, ""))}
    for name, kind in zip(OUTPUTS, (SOLUTION, PICTURE, output)):
        if (path := getattr(args, name, None)) is None:
            continue
        for other, role in taken.items():
            if _is_same(path, other):
                raise InputError(f"{path} is also {role} of this command, and would be overwritten.")
        if problem := _obstacle(path):
            raise InputError(f"{path or repr(path)} cannot be written: {problem}.")
        if os.path.exists(path) and os.path.getsize(path) and not (args.force or kind.holds(path)):
            raise InputError(f"{path} exists and is not {kind.name}. Name another file, or give --force to replace it.")
        taken[path] = "another output"
    if getattr(args, "plot", None):
        from robustsep.plots.style import image_format

        image_format(args.plot)


def writer(path: str | None, write: Callable[[str], object]) -> list[Callable[[], object]]:
    """For an Answer's `writes`: nothing, if no path was given."""

    def announced() -> None:
        write(str(path))
        tell(f"Wrote {path}.")

    return [announced] if path else []


def picture(path: str | None, draw: Callable[[], Any]) -> list[Callable[[], object]]:
    def write(path: str) -> None:
        import matplotlib

        matplotlib.use("agg")  # a file needs no display
        rs.plots.save(draw(), path)

    return writer(path, write)


def _is_same(one: str, other: str) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)


def _obstacle(path: str) -> str | None:
    target = Path(os.path.realpath(path))
    if os.path.isdir(target) or path.endswith(os.sep):
        return "it is a folder"
    if os.path.exists(path) and not os.access(path, os.W_OK):
        return "it is read-only"
    if os.path.exists(path) and not os.path.isfile(path):
        return "it is not a regular file"
    try:
        target.exists()  # which fails on a name that is too long
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        return error.strerror if os.path.exists(target.parent) else f"there is no folder {target.parent}"
    return None
