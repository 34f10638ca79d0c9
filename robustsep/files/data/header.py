"""What stands above the data: titles, a header and units. It is judged from the first rows."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from robustsep.data.errors import InputError
from robustsep.files.data.cells import looks_measured, looks_numeric, missing_marks
from robustsep.files.data.request import Request, option, places, quoted
from robustsep.files.data.table import Row, as_text, is_filled, name_key

SAMPLE, SAMPLE_WIDTH = 60, 500  # the rows and columns that it is judged by
NO_UNIT = ("-", "–", "—", "unit", "units")


class Top(NamedTuple):
    header: Sequence[Any] | None
    first: int  # the number of the first row of data
    width: int  # how many cells such a row has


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
    if header and (units := _units(body, missing_marks(request))):
        request.warn(f"Read {unit} {body[0][0]} as the columns' units ({quoted(filter(None, units), 5)}).")
        names = itertools.zip_longest(map(as_text, header), units, fillvalue="")
        header, body = [f"{name} ({measure})" if measure else name for name, measure in names], body[1:]
    if header is None and request.get("header") is None:
        request.note(f"Found no header, so {unit} {body[0][0]} is data and the columns go by number.")
    widths = Counter(len(cells) for _, cells in body)
    width = len(header) if header and 2 * widths[len(header)] >= len(body) else widths.most_common(1)[0][0]
    return Top(header, body[0][0], width)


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
        if as_text(cell).lower() not in marks:
            votes[_vote(cell, _column(rows[1:], j, marks))] += 1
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


def _units(rows: list[Row], marks: frozenset[str]) -> list[str] | None:
    """The first row's cells if they are units: words above numbers, and nothing above text."""
    cells = [as_text(cell) for cell in rows[0][1]]
    if len(cells) < 2 or any(map(looks_measured, cells)):
        return None
    units = [re.sub(r"^[(\[](.*)[)\]]$", r"\1", cell) for cell in cells]
    units = ["" if text.lower() in marks or text.lower() in NO_UNIT else text for text in units]
    fits = all(_is_mostly_measured(_column(rows[1:], j, marks)) for j, text in enumerate(units) if text)
    return units if fits and any(units) else None


def _column(rows: list[Row], j: int, marks: frozenset[str]) -> list[Any]:
    return [cells[j] for _, cells in rows if j < len(cells) and as_text(cells[j]).lower() not in marks]


def _is_mostly_measured(cells: list[Any]) -> bool:
    return 2 * sum(map(looks_measured, cells[:10])) > len(cells[:10])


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
    if looks_measured(cell):
        return "number"
    if cell in below:
        return "usual word"
    if _is_mostly_measured(below):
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
