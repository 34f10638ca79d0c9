"""Where the table is among the rows of a text file or a sheet: titles, the header, and the data."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from formulations.errors import InputError, require_memory
from robustsep.files.data.cells import looks_numeric, missing_marks
from robustsep.files.data.request import Request, counted, option, places, quoted, several
from robustsep.files.data.sources import checksum
from robustsep.files.data.table import Table, as_text, column_names, name_key

SAMPLE, SAMPLE_WIDTH = 60, 500  # the rows and columns that the layout is judged by
Row = tuple[int, Sequence[Any]]  # its number in the file, and its cells


class Top(NamedTuple):
    header: Sequence[Any] | None
    first: int  # the number of the first row of data
    width: int  # how many cells such a row has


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


def find_top(sample: list[Row], request: Request, unit: str, comment: Row | None = None) -> Top:
    """`comment` is the last comment above the table, which may be its header."""
    if not sample:
        raise InputError("The file has no rows of data.")
    start = _first_full_row(sample)
    if start and not (start + 1 < len(sample) and _is_header(sample[start:], request, unit, below_title=True)):
        start = 0
    if start:
        above = [number for number, _ in sample[:start]]
        opening = quoted(filter(is_filled, sample[0][1]), 2)
        request.warn(f"Passed over {places(unit, above)} above the header ({opening}).")
    header, body = None, sample[start:]
    if start or _is_header(body, request, unit):
        header, body = body[0][1], body[1:]
    elif comment and len(comment[1]) == len(body[0][1]) and request.get("header") is None:
        header = None if any(map(looks_numeric, comment[1])) else comment[1]
    if not body:
        raise InputError("The file has a header but no rows of data.")
    if header is None and request.get("header") is None:
        request.note(f"Found no header, so {unit} {body[0][0]} is data and the columns go by number.")
    widths = Counter(len(cells) for _, cells in body)
    width = len(header) if header and 2 * widths[len(header)] >= len(body) else widths.most_common(1)[0][0]
    return Top(header, body[0][0], width)


def gather(rows: Iterable[Row], top: Top, unit: str) -> Table:
    """The table of the rows from `top.first` on, which must all have the same number of cells."""
    numbers: list[int] = []
    flat: list[Any] = []
    for number, cells in rows:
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


def is_filled(cell: Any) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell == cell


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


def _first_full_row(sample: list[Row]) -> int:
    """The first row that spans the table, as a title does not. An index column often has no name."""
    filled = [{j for j, cell in enumerate(cells[:SAMPLE_WIDTH]) if is_filled(cell)} for _, cells in sample]
    lower = filled[len(filled) // 2 :]
    usual = sorted(j for j, count in Counter(itertools.chain(*lower)).items() if 2 * count > len(lower))
    needed = set(usual[1:] or usual)
    return next((i for i, cells in enumerate(filled) if needed <= cells), 0)


def _is_header(rows: list[Row], request: Request, unit: str, below_title: bool = False) -> bool:
    """Below a title it takes evidence, even if a header is promised: the "title" may be that header."""
    stated = request.get("header")
    if stated is False or (stated and not below_title):
        return stated
    (number, first), marks = rows[0], missing_marks(request)
    if _has_expected_name(first, request):
        return True
    votes: Counter[str] = Counter()
    for j, cell in enumerate(first[:SAMPLE_WIDTH]):
        below = [row[j] for _, row in rows[1:] if j < len(row) and as_text(row[j]).lower() not in marks]
        if as_text(cell).lower() not in marks:
            votes[_vote(cell, below)] += 1
    if _counts_columns(first, rows[1:], votes):
        return True
    if not votes["number"]:
        return bool(votes["name"]) or votes["new word"] + votes["lone word"] > votes["usual word"]
    if votes["name"] > votes["number"] or (stated and votes["name"] + votes["lone word"]):
        return True
    if votes["name"] or (votes["lone word"] and not votes["usual word"] and len(rows) < SAMPLE):
        raise InputError(
            f"{unit.title()} {number} ({quoted(first, 5)}) could be the header or data. "
            f"Say which with {option('header', True)} or {option('header', False)}."
        )
    if votes["lone word"]:
        request.warn(f"Took {unit} {number} as data. If it names the columns, use {option('header', True)}.")
    return False


def _has_expected_name(cells: Sequence[Any], request: Request) -> bool:
    schema, label = request.schema, request.get("label")
    expected = [label] if isinstance(label, str) and not re.fullmatch(r"column \d+", label) else []
    if schema and schema.named:
        values = {word for feature in schema.features for word in feature.categories or ()}
        expected += [name for name in schema.columns if name not in values]
    keys = {name_key(name) for name in expected if not looks_numeric(name)}
    return any(name_key(as_text(cell)) in keys for cell in cells) if keys else False


def _vote(cell: Any, below: list[Any]) -> str:
    """What the first cell of a column is, seen beside those below it."""
    if looks_numeric(cell):
        return "number"
    if cell in below:
        return "usual word"
    if 2 * sum(map(looks_numeric, below[:10])) > len(below[:10]):
        return "name"
    return "lone word" if len(below) >= 4 * len(set(below)) > 0 and len(set(below)) > 1 else "new word"


def _counts_columns(first: Sequence[Any], below: list[Row], votes: Counter[str]) -> bool:
    """Whether the row is 0, 1, 2, ..., which pandas writes for columns without names."""
    counting = [as_text(cell) for cell in first if looks_numeric(cell)]
    if len(counting) < 2 or counting != list(map(str, range(len(counting)))) or votes["usual word"]:
        return False
    fractions = sum("." in as_text(cell) for _, cells in below for cell in cells[:20])
    return bool(votes["name"] or votes["lone word"]) or (
        len(counting) > 2 and len(below) > 3 and 2 * fractions > len(below) * min(len(first), 20)
    )
