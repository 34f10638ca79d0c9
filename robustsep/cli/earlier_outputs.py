"""Know the files that robustsep wrote by their contents. Only those are replaced without --force."""

import csv
import re
import zipfile
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from robustsep.files.data.text import name_key

FOREIGN_STARTS = (b"solver_type", b"svm_type")
PREDICTED = re.compile(r"prediction|label|reason|flip_radius|can_flip|score|(score|probability) .*", re.DOTALL)
END = 2**16  # bytes at either end of a file, in which its marks are sought


class Kind(NamedTuple):
    """What a command writes, in words, and whether the file at a path is such a thing."""

    name: str
    holds: Callable[[str], bool]


def _ends(path: str) -> tuple[bytes, bytes]:
    with open(path, "rb") as file:
        start = file.read(END)
        file.seek(max(file.seek(0, 2) - END, 0))
        return start, file.read()


def _is_solution(path: str) -> bool:
    start = _ends(path)[0]
    return start.startswith(b"PK\3\4") and start[30:].startswith(b"solution.json")


def _is_picture(path: str) -> bool:
    from robustsep.plots.saving import MARK

    return any(MARK.encode() in end for end in _ends(path))


def _is_predictions(path: str, kept: Sequence[str] = ()) -> bool:
    """A table to which someone has added a column or a sheet is theirs."""
    header = _sheet_header(path) if zipfile.is_zipfile(path) else _text_header(path)
    if header[:1] not in (["line"], ["row"]) or "prediction" not in header:
        return False
    first = header.index("prediction")
    patterns = [name_key(part) for text in kept for part in (text, *text.split(","))]
    copied = (name_key(str(name).removesuffix(" (in the file)")) for name in header[2:first])
    are_kept = all(any(fnmatchcase(name, pattern) for pattern in patterns) for name in copied)
    return are_kept and all(PREDICTED.fullmatch(str(name)) for name in header[first:])


def predictions_with(kept: Sequence[str]) -> Kind:
    """A table of predictions, which may have the columns that --keep names."""
    return PREDICTIONS._replace(holds=lambda path: _is_predictions(path, kept))


def _text_header(path: str) -> list[Any]:
    lines = _ends(path)[0].decode("utf-8-sig", "replace").splitlines()
    return next(csv.reader(lines), [])


def _sheet_header(path: str) -> list[Any]:
    import openpyxl

    with open(path, "rb") as file:
        try:
            book = openpyxl.load_workbook(file, read_only=True)
        except (KeyError, OSError, ValueError, zipfile.BadZipFile):  # an archive of another kind
            return []
        return list(next(book["predictions"].values, ())) if book.sheetnames == ["predictions"] else []


SOLUTION = Kind("a saved solution", _is_solution)
PICTURE = Kind("a picture that robustsep drew", _is_picture)
PREDICTIONS = Kind("a table of predictions", _is_predictions)
FOREIGN_MODEL = Kind("a LIBLINEAR or LIBSVM model", lambda path: _ends(path)[0].startswith(FOREIGN_STARTS))
