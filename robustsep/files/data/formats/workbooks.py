"""Excel workbooks (xlsx). openpyxl reads them, since pandas would lose which cells are shown as percentages."""

import io
import itertools
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa

from robustsep.data.errors import InputError, require_memory, unknown
from robustsep.files.data.cells import text_column
from robustsep.files.data.formats.header import SAMPLE, Row, find_top
from robustsep.files.data.formats.layout import Grid, table_from, used_columns, wanted_rows
from robustsep.files.data.formats.sources import Content, reading_as
from robustsep.files.data.request import Request, option, quoted
from robustsep.files.data.table import Table
from robustsep.files.data.text import EXACT_INTEGERS, as_text, looks_measured, name_key
from robustsep.operators.threads import WARNING_FILTERS

Percents = dict[int, dict[int, float]]  # by column and by row: the number shown, over the number stored


def read_workbook(content: Content, request: Request) -> Table:
    percents: Percents = {}
    with reading_as("an Excel workbook"), WARNING_FILTERS, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, never values
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        rows = list(wanted_rows(_rows(_sheet(book, request), percents), request))
    rows = _as_texts(rows, request)
    top = find_top(rows[:SAMPLE], request, "row")
    numbers, cells = zip(*(row for row in rows if row[0] >= top.first))
    columns = [text_column(column) for column in zip(*cells)]
    grid = Grid(pa.table(columns, names=list(map(str, range(top.width)))), np.array(numbers), {}, "row")
    table = table_from(grid, top, request)
    if not percents:
        return table
    left = used_columns(top.header or (), grid.without(set(numbers) - set(table.rows.tolist())).cells.columns).start
    named = {name: percents[j] for j, name in enumerate(table.columns, left) if j in percents}
    factors = {name: np.array([shown.get(number, 0) for number in table.rows]) for name, shown in named.items()}
    return replace(table, percents=factors)


def _rows(sheet: Any, percents: Percents) -> Iterator[Row]:
    """Each row's floats and texts. Dates, truth values and very long integers become text."""
    sheet.reset_dimensions()  # some programs state them wrongly, and the rows beyond would be lost
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells: list[float | str] = []
        for j, cell in enumerate(row):
            value = cell.value
            if not (type(value) is float or (type(value) is int and abs(value) < EXACT_INTEGERS)):
                cells.append("" if value is None else str(value))
                continue
            cells.append(float(value))
            if cell.has_style and "%" in cell.number_format:
                is_only_text = "%" not in re.sub(r'"[^"]*"|[\\_*].', "", cell.number_format)
                percents.setdefault(j, {})[number] = 1 if is_only_text else 100
        while cells and isinstance(cells[-1], str) and not cells[-1].strip():
            cells.pop()
        yield number, cells


def _as_texts(rows: list[Row], request: Request) -> list[Row]:
    """The rows, equally wide and all text. Where decimal commas were typed, numbers are spelled without a mark."""
    width = max((len(cells) for _, cells in rows), default=0)
    require_memory(100 * width * len(rows), f"A sheet of {len(rows):,} rows and {width:,} columns")
    typed = (cell for _, cells in rows for cell in cells if isinstance(cell, str))
    has_commas = request.get("decimal") == "," or any("," in cell and looks_measured(cell) for cell in typed)

    def text(cell: float | str) -> str:
        if isinstance(cell, str):
            return cell
        if not has_commas or "." not in as_text(cell):
            return as_text(cell)
        sign, digits, exponent = Decimal(repr(cell)).as_tuple()
        return f"{'-' if sign else ''}{''.join(map(str, digits))}e{exponent}"

    return [(number, [*map(text, cells), *[""] * (width - len(cells))]) for number, cells in rows]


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
    rows = [list(filter(None, map(as_text, cells))) for _, cells in itertools.islice(_rows(sheet, {}), SAMPLE)]
    return sum(len(cells) > 1 and any(map(looks_measured, cells)) for cells in rows) > 1
