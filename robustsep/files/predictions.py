"""Write a table of predictions as CSV or xlsx, in which no text of the user's can act as a spreadsheet's formula."""

import csv
import io
import math
import os
import re
from collections.abc import Mapping

from robustsep.data.arrays import Array
from robustsep.data.errors import InputError
from robustsep.files.atomic import write_atomically

SHEET_ROWS, SHEET_COLUMNS = 2**20, 2**14
# Where a cell may start: at the text's start, or after what a spreadsheet of another locale splits at.
FORMULA_START = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@＝＋－＠])|^(?=[\t\r])")
NEGATIVE_NUMBER = re.compile(r"-[0-9]+\.[0-9]+([eE][-+]?[0-9]+)?")  # in a column that is copied as it was written


def as_csv(columns: Mapping[str, Array]) -> bytes:
    """Numbers keep every digit. Text that a spreadsheet would compute gets an apostrophe in front."""
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(map(_guarded, columns))
    table.writerows(zip(*map(_cells, columns.values())))
    content = text.getvalue()
    return content.encode("ascii" if content.isascii() else "utf-8-sig")  # Excel needs the mark to see UTF-8


def as_xlsx(columns: Mapping[str, Array]) -> bytes:
    """Text is stored as text, whatever it starts with. So are the numbers that a sheet cannot hold."""
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if max(map(len, columns.values())) >= SHEET_ROWS or len(columns) > SHEET_COLUMNS:
        raise InputError(f"A sheet holds at most {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns. Write CSV.")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("predictions")
    sheet.freeze_panes = "A2"

    def cell(value: object) -> object:
        if value is None:
            return None
        if isinstance(value, float) and math.isfinite(value) or isinstance(value, int) and abs(value) < 10**15:
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\N{REPLACEMENT CHARACTER}", str(value)))
        text.data_type = "s"
        return text

    for row in [columns, *zip(*(values.tolist() for values in columns.values()))]:
        sheet.append(list(map(cell, row)))
    book.save(content := io.BytesIO())
    return content.getvalue()


def write_predictions(columns: Mapping[str, Array], path: str | os.PathLike[str]) -> None:
    write_atomically(path, as_xlsx(columns) if os.fspath(path).lower().endswith(".xlsx") else as_csv(columns))


def _cells(values: Array) -> list[object]:
    if values.dtype.kind in "biuf":
        return values.tolist()
    cells = values.tolist()
    guarded = {cell: _guarded(cell) for cell in set(cells) if isinstance(cell, str)}
    return [guarded.get(cell, cell) for cell in cells]


def _guarded(text: str) -> str:
    return text if NEGATIVE_NUMBER.fullmatch(text) else FORMULA_START.sub("'", text)
