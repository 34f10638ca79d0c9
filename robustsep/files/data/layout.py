"""From the rows of a text file or a sheet to a Table, without those that hold no data."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from robustsep.data.errors import InputError, require_memory
from robustsep.files.data.cells import looks_measured
from robustsep.files.data.header import Top
from robustsep.files.data.request import Request, counted, option, places, quoted, several
from robustsep.files.data.sources import checksum
from robustsep.files.data.table import Row, Table, column_names, is_filled

SENTENCE = re.compile(r"\S+ \S+ \S|\w: ")


def wanted_rows(rows: Iterable[Row], request: Request, unit: str) -> Iterator[Row]:
    """The rows that are neither blank nor dropped. A model drops a row again only if it reads the same."""
    spans = [_span(item) for item in several(request.get("drop_rows", ()))]
    again = dict(request.schema.dropped_rows) if request.schema else {}
    blank: list[int] = []
    started = False
    for number, cells in rows:
        if not (cells and is_filled(cells[0]) or any(map(is_filled, cells))):
            blank += [number] * (len(cells) > 1 and started)
        elif (spans and any(number in span for group in spans for span in group)) or (
            number in again and again[number] == checksum(cells)
        ):
            request.dropped_rows[number] = checksum(cells)
        else:
            started = True
            yield number, cells
    if blank:
        request.note(f"Passed over {places(unit, blank)}, where every cell is empty.")
    if request.dropped_rows:
        request.warn(f"Dropped {places(unit, list(request.dropped_rows))}, as {option('drop_rows')} asked.")
    elif spans:
        raise InputError(f"The option {option('drop_rows')} names no {unit} that holds anything.")


def gather(rows: Iterable[Row], top: Top, unit: str, request: Request) -> Table:
    """The table of the rows from `top.first` on, which must all have the same number of cells."""
    numbers: list[int] = []
    flat: list[Any] = []
    for number, cells in _without_notes(rows, top, unit, request):
        if number >= top.first:
            if len(cells) != top.width:
                raise InputError(
                    f"{unit.title()} {number} has {counted(len(cells), 'cell')} where the others have "
                    f"{top.width}: {quoted(cells, 4)}. Correct it, or use {option('drop_rows', number)}."
                )
            numbers.append(number)
            flat += cells
            if len(numbers) % 4096 == 0:
                require_memory(90 * len(flat), "Reading the table cell by cell", "Save it as Parquet.")
    return make_table(top, [flat[j :: top.width] for j in range(top.width)], np.array(numbers), unit)


def make_table(top: Top, columns: list[Any], rows: Any, unit: str) -> Table:
    """Name the columns, leaving out the margins: those at either side with no name and no cells."""
    header = list(top.header or [])
    if header and (any(map(_has_cells, columns[len(header) :])) or _has_cells(header[top.width :])):
        raise _mismatch(top)
    header = (header + [""] * top.width)[: top.width]
    used = [j for j in range(top.width) if is_filled(header[j]) or _has_cells(columns[j])]
    span = slice(used[0] if top.header or unit == "row" else 0, used[-1] + 1)
    return Table(dict(zip(column_names(header[span]), columns[span])), rows, unit, bool(top.header))


def may_be_note(cells: Sequence[Any], width: int) -> bool:
    """Whether the row stops short of the last column, and holds no number."""
    return (len(cells) < width or not is_filled(cells[-1])) and not any(
        is_filled(cell) and looks_measured(cell) for cell in cells
    )


def _without_notes(rows: Iterable[Row], top: Top, unit: str, request: Request) -> Iterator[Row]:
    """Notes end the file. They follow a blank row or open with a sentence, unlike a row that has only its name."""
    held: list[Row] = []
    previous = top.first
    for number, cells in rows:
        if number > top.first and may_be_note(cells, top.width):
            texts = list(filter(is_filled, cells))
            if held or number > previous + 1 or (len(texts) == 1 and SENTENCE.search(texts[0])):
                held.append((number, cells))
                continue
        if held:
            yield from held
            held = []
        previous = number
        yield number, cells
    if held:
        opening = quoted(filter(is_filled, held[0][1]), 2)
        request.warn(f"Passed over {places(unit, [number for number, _ in held])} below the table ({opening}).")


def _has_cells(cells: Any) -> bool:
    return any(map(is_filled, cells))


def _mismatch(top: Top) -> InputError:
    return InputError(
        f"The header has {counted(len(top.header or ()), 'cell')} ({quoted(top.header or (), 3)}), but "
        f"the rows from line {top.first} on have {top.width}. Correct it, or check {option('separator')}."
    )


def _span(item: Any) -> list[range]:
    matches = [re.fullmatch(r"\s*(\d{1,15})(?:-(\d{1,15}))?\s*", part) for part in str(item).split(",")]
    if not all(matches):
        raise InputError(f"{option('drop_rows')} takes numbers and ranges such as 2 or '5-9', not {item!r}.")
    return [range(int(match[1]), int(match[2] or match[1]) + 1) for match in matches if match]
