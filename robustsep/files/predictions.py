"""Write a table of predictions as CSV in which no text of the user's can act as a spreadsheet's formula."""

import csv
import io
import os
import re
from collections.abc import Mapping

import numpy as np

from formulations.arrays import Array
from robustsep.files.atomic import write_atomically

# Where a cell may start: at the text's start, or after what a spreadsheet of another locale splits at.
FORMULA_START = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@＝＋－＠])|^(?=[\t\r])")


def as_csv(columns: Mapping[str, Array]) -> bytes:
    """Numbers keep every digit. Text that a spreadsheet would compute gets an apostrophe in front."""
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(map(_guarded, columns))
    table.writerows(zip(*map(_cells, columns.values())))
    content = text.getvalue()
    return content.encode("ascii" if content.isascii() else "utf-8-sig")  # Excel needs the mark to see UTF-8


def write_predictions(columns: Mapping[str, Array], path: str | os.PathLike[str]) -> None:
    write_atomically(path, as_csv(columns))


def _cells(values: Array) -> list[object]:
    if values.dtype.kind in "biuf":
        return values.tolist()
    distinct, codes = np.unique(values, return_inverse=True)
    guarded = [_guarded(value) if isinstance(value, str) else value for value in distinct.tolist()]
    return np.array(guarded, object)[codes].tolist()


def _guarded(text: str) -> str:
    return FORMULA_START.sub("'", text)
