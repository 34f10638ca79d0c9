"""From the cells of a text file or a sheet to a Table. Each row that holds no data is named in a note."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from robustsep.data.arrays import Array
from robustsep.data.errors import InputError
from robustsep.files.data.formats.header import SAMPLE, Row, Top
from robustsep.files.data.request import Request, counted, option, places, quoted
from robustsep.files.data.table import Table, column_names, texts_of
from robustsep.files.data.text import looks_measured, to_number

SENTENCE = re.compile(r"\S+ \S+ \S|\w: ")


@dataclass
class Grid:
    """The rows from the first of data on. Those of the usual width are an Arrow table, of text or floats."""

    cells: Any
    numbers: Array  # their places in the file
    odd: dict[int, list[str]]  # the other rows, by their places
    unit: str

    def row(self, number: int) -> list[str]:
        if number in self.odd:
            return self.odd[number]
        k = int(np.searchsorted(self.numbers, number))
        return ["" if column[k].as_py() is None else str(column[k]).lstrip(" ") for column in self.cells.columns]

    def every_number(self) -> Array:
        return np.union1d(self.numbers, np.array(list(self.odd), int)) if self.odd else self.numbers

    def without(self, numbers: Iterable[int]) -> "Grid":
        gone = set(numbers)
        if not gone:
            return self
        kept = ~np.isin(self.numbers, list(gone))
        odd = {number: cells for number, cells in self.odd.items() if number not in gone}
        is_only_end = not kept[kept.argmin() :].any()  # as it usually is, and a slice copies nothing
        cells = self.cells.slice(0, int(kept.sum())) if is_only_end else self.cells.filter(kept)
        return Grid(cells, self.numbers[kept], odd, self.unit)


def wanted_rows(rows: Iterable[Row], request: Request) -> Iterator[Row]:
    """The rows that are neither blank nor dropped."""
    for number, cells in rows:
        if not any(not isinstance(cell, str) or cell.strip() for cell in cells):
            request.blank_rows.add(number)
        elif not request.drops(number, cells):
            yield number, cells


def table_from(grid: Grid, top: Top, request: Request, first_is_quoted: bool = False) -> Table:
    """The table of the rows of data, which must all have the same number of cells."""
    unit = grid.unit
    blank = _blank_rows(grid)
    request.blank_rows.update(blank)
    grid = grid.without(blank)
    grid = grid.without(n for n in request.may_drop(grid.every_number()) if request.drops(n, grid.row(n)))
    request.comments -= set(grid.numbers[:SAMPLE].tolist())
    request.comments.update(number for number, cells in grid.odd.items() if _is_comment(cells))
    grid = grid.without(request.comments)
    request.report_skipped_rows(unit)
    notes = _notes_below(grid)
    if notes:
        opening = quoted(filter(str.strip, grid.row(notes[0])), 2)
        request.warn(f"Passed over {places(unit, notes)} below the table ({opening}).")
        grid = grid.without(notes)
    for number, cells in grid.odd.items():
        raise InputError(
            f"{unit.title()} {number} has {counted(len(cells), 'cell')} where the others have "
            f"{top.width}: {quoted(cells, 4)}. Correct it, or use {option('drop_rows', number)}."
        )
    columns = grid.cells.columns
    header = _aligned_header(top, columns, first_is_quoted, request)
    span = used_columns(header, columns, keeps_left=not top.header and unit == "line")
    cells = [column.to_numpy() if column.type == "double" else column for column in columns[span]]
    named = dict(zip(column_names(header[span]), cells))
    return Table(named, grid.numbers, unit, bool(top.header), header_is_guessed=request.get("header") is None)


def used_columns(header: Sequence[str], columns: Sequence[Any], keeps_left: bool = False) -> slice:
    """The columns without the margins: those at either side with no name and no cells."""

    def is_used(j: int) -> bool:
        return bool(j < len(header) and header[j].strip()) or _has_cells(columns[j])

    every = range(len(columns))
    first = 0 if keeps_left else next(filter(is_used, every), 0)
    return slice(first, next(filter(is_used, reversed(every)), 0) + 1)


def _blank_rows(grid: Grid) -> list[int]:
    rows = np.flatnonzero(_is_blank(grid.cells.column(0)))
    for column in grid.cells.columns[1:]:
        if not len(rows):
            break
        rows = rows[_is_blank(column.take(rows))]
    odd = [number for number, cells in grid.odd.items() if not "".join(cells).strip()]
    return [*grid.numbers[rows].tolist(), *odd]


def _is_blank(column: Any) -> Array:
    if column.type == "double":
        return column.is_null().to_numpy()
    return pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True).to_numpy()


def _has_cells(column: Any) -> bool:
    return not _is_blank(column).all()


def _is_comment(cells: list[str]) -> bool:
    """For a line that does not have the table's width."""
    return cells[0].startswith(("#", "```")) if len(cells) == 1 else bool(re.match(r"#(\s|$)", cells[0]))


def _notes_below(grid: Grid) -> list[int]:
    """The last rows, if they are notes. Those follow a blank row or open with a sentence, unlike a row's name."""
    numbers = grid.every_number()
    start = len(numbers)
    for k in range(len(numbers) - 1, 0, -1):
        cells = grid.row(numbers[k])
        if not _may_be_note(cells, grid, numbers[k]):
            break
        texts = [cell for cell in cells if cell.strip()]
        if numbers[k] > numbers[k - 1] + 1 or (len(texts) == 1 and SENTENCE.search(texts[0])):
            start = k
    return numbers[start:].tolist()


def _may_be_note(cells: list[str], grid: Grid, number: int) -> bool:
    """Whether the row stops short of the last column, and holds neither a number nor a word of the rows above."""
    if (len(cells) >= grid.cells.num_columns and cells[-1].strip()) or any(map(looks_measured, cells)):
        return False
    above = grid.cells.slice(0, min(int(np.searchsorted(grid.numbers, number)), SAMPLE))
    above = above.filter(~_is_blank(above.columns[-1]))  # without earlier notes
    return not any(cell.strip() and cell in column.to_pylist() for cell, column in zip(cells, above.columns))


def _aligned_header(top: Top, columns: list[Any], first_is_quoted: bool, request: Request) -> list[str]:
    """A name for each column. R writes none for its row names, so its header is one short."""
    header = list(top.header or [])
    is_short = bool(header) and any(map(_has_cells, columns[len(header) :]))
    if is_short and len(header) == top.width - 1 and _names_rows(texts_of(columns[0]), first_is_quoted):
        request.note("The header is one cell short, so the first column names the rows.")
        return ["", *header]
    if is_short or "".join(header[top.width :]).strip():
        raise InputError(
            f"The header has {counted(len(header), 'cell')} ({quoted(header, 3)}), but the rows from "
            f"line {top.first} on have {top.width}. Correct it, or check {option('separator')}."
        )
    return (header + [""] * top.width)[: top.width]


def _names_rows(cells: list[str], is_quoted: bool) -> bool:
    numbers = list(map(to_number, cells))
    counts_rows = numbers == list(range(1, len(cells) + 1))
    return len(set(cells)) == len(cells) and (is_quoted or counts_rows or set(numbers) == {None})
