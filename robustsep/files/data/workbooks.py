"""Excel workbooks (xlsx)."""

import io
import itertools
import re
import warnings
from collections.abc import Iterator
from typing import Any

from robustsep.data.errors import InputError, require_memory, unknown
from robustsep.files.data.cells import EXACT_INTEGERS, Percentage, looks_measured
from robustsep.files.data.header import SAMPLE, find_top
from robustsep.files.data.layout import gather, wanted_rows
from robustsep.files.data.request import Request, option, quoted
from robustsep.files.data.sources import Content, reading_as
from robustsep.files.data.table import Row, Table, is_filled, name_key


def read_workbook(content: Content, request: Request) -> Table:
    import openpyxl

    with reading_as("an Excel workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, never values
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        rows = list(wanted_rows(_rows(_sheet(book, request)), request, "row"))
    width = max((len(cells) for _, cells in rows), default=0)
    require_memory(40 * width * len(rows), f"A sheet of {len(rows):,} rows and {width:,} columns")
    rows = [(number, [*cells, *[""] * (width - len(cells))]) for number, cells in rows]
    return gather(rows, find_top(rows[:SAMPLE], request, "row"), "row", request)


def as_cell(value: Any) -> float | str:
    """A typed value as a table holds it. Dates, truth values and very long integers become text."""
    if isinstance(value, float):
        return value
    if isinstance(value, int) and not isinstance(value, bool) and abs(value) < EXACT_INTEGERS:
        return float(value)
    return "" if value is None else str(value)


def _shown(cell: Any) -> float | str:
    value = as_cell(cell.value)
    if isinstance(value, str) or not cell.has_style or "%" not in (style := cell.number_format):
        return value
    is_only_text = "%" not in re.sub(r'"[^"]*"|[\\_*].', "", style)  # then the number is shown as it is
    percentage = Percentage(value)
    percentage.shown = value if is_only_text else 100 * value
    return percentage


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly, and the rows beyond would be lost
    for number, values in enumerate(sheet.iter_rows(), 1):
        cells = list(map(_shown, values))
        while cells and not is_filled(cells[-1]):
            cells.pop()
        yield number, cells


def _sheet(book: Any, request: Request) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    wanted = request.get("sheet")
    if wanted is not None and ("sheet" in request.given or len(sheets) > 1):
        known = {str(k): sheet for k, sheet in enumerate(sheets.values(), 1)}
        known |= {name_key(title): sheet for title, sheet in sheets.items()}
        if name_key(wanted) not in known:
            raise unknown("sheet", wanted, sheets)
        return sheets.get(wanted) or known[name_key(wanted)]
    if len(sheets) == 1:
        return book.worksheets[0]
    tables = [title for title, sheet in sheets.items() if sheet.sheet_state == "visible" and _is_table(sheet)]
    if len(tables) != 1:
        raise InputError(f"The workbook has the sheets {quoted(sheets)}. Choose one with {option('sheet')}.")
    request.note(f"Read the sheet {tables[0]!r}, the only one with a table of numbers.")
    return sheets[tables[0]]


def _is_table(sheet: Any) -> bool:
    rows = [list(filter(is_filled, cells)) for _, cells in itertools.islice(_rows(sheet), SAMPLE)]
    return sum(len(cells) > 1 and any(map(looks_measured, cells)) for cells in rows) > 1
