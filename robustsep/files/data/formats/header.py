"""What stands above the data: titles, a header and units. A row that could also be data is asked about."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from robustsep.data.errors import InputError
from robustsep.files.data.request import Request, option, places, quoted
from robustsep.files.data.text import any_number, looks_measured, looks_numeric, name_key, split_unit

Row = tuple[int, Sequence[Any]]  # its number in the file, and its cells

SAMPLE = 60  # the rows that it is judged by
SAMPLE_WIDTH = 40  # and the columns, at either side
NO_UNIT = ("-", "–", "—", "unit", "units")
_SYMBOL = (
    r"[TGMkhdcmµμunpf]?(m|g|s|[lL]|mol|M|Hz|Pa|bar|J|W|Wh|V|A|K|N|S|T|Ω|eV|cal|Gy|Sv|Bq|pc|B|b|U|IU|rad|Da|yr)"
    r"|(?i:°?[cf]|°|deg\w*|%|‰|pp[mbt]|h|hrs?|d|y|t|min|sec|in|ft|yd|mi|lbs?|oz|psi|atm|mmhg|rpm|bpm|[mk]ph|db|mag|au"
    r"|ha|px|usd|eur|gbp|[$€£¥å]|(kilo|centi|milli|micro)?(gram|met(er|re)|lit(er|re)|second)s?|percent|celsius"
    r"|(count|minute|hour|day|week|month|year|mile|pound|volt|watt|dollar|euro|pixel)s?|inch(es)?|feet|kelvin)"
)
_POWER = rf"(?:{_SYMBOL})(?:\^?-?\d|⁻?[¹²³])?"
UNIT = re.compile(rf"[(\[].+[)\]]|(?:1/)?{_POWER}(?:\s*[/·*. ]\s*{_POWER})*")


class Top(NamedTuple):
    header: Sequence[str] | None
    first: int  # the number of the first row of data
    width: int  # how many cells such a row has


def find_top(sample: list[Row], request: Request, unit: str, comment: Row | None = None) -> Top:
    """Where the data starts, and its header. `comment` is the last comment above the table, which may be that."""
    if not sample:
        raise InputError("The file has no rows of data.")
    start = _first_full_row(sample)
    if start and not (start + 1 < len(sample) and _is_header(sample[start:], request, unit, below_title=True)):
        start = 0
    if start:
        above = [number for number, _ in sample[:start]]
        opening = quoted(filter(str.strip, sample[0][1]), 2)
        request.warn(f"Passed over {places(unit, above)} above the header ({opening}).")
    header = None
    body = sample[start:]
    if start or _is_header(body, request, unit):
        header = body.pop(0)[1]
    elif comment and len(comment[1]) == len(body[0][1]) and request.get("header") is None:
        header = None if any(map(looks_numeric, comment[1])) else comment[1]
    if not body:
        raise InputError("The file has a header but no rows of data.")
    units = _units(body, request) if header else None
    if header and units:
        request.warn(f"Read {unit} {body.pop(0)[0]} as the columns' units ({quoted(filter(None, units), 5)}).")
        pairs = itertools.zip_longest(header, units, fillvalue="")
        header = [f"{name.strip()} ({measure})" if measure else name for name, measure in pairs]
    if header is None and request.get("header") is None:
        request.note(f"Found no header, so {unit} {body[0][0]} is data and the columns go by number.")
    widths = Counter(len(cells) for _, cells in body)
    width = len(header) if header and 2 * widths[len(header)] >= len(body) else widths.most_common(1)[0][0]
    return Top(header, body[0][0], width)


def _judged_columns(width: int) -> list[int]:
    return sorted({*range(width)[:SAMPLE_WIDTH], *range(width)[-SAMPLE_WIDTH:]})


def _first_full_row(sample: list[Row]) -> int:
    """The first row that spans the table, as a title does not. An index column often has no name."""
    filled = [{j for j, cell in enumerate(cells[: 10 * SAMPLE_WIDTH]) if cell.strip()} for _, cells in sample]
    lower = filled[len(filled) // 2 :]
    usual = sorted(j for j, count in Counter(itertools.chain(*lower)).items() if 2 * count > len(lower))
    needed = set(usual[1:] or usual)
    return next((i for i, cells in enumerate(filled) if needed <= cells), 0)


def _is_header(rows: list[Row], request: Request, unit: str, below_title: bool = False) -> bool:
    """Whether the first row is one. Below a title that takes evidence, since the "title" may be the header."""
    stated = request.get("header")
    if stated is False or (stated and not below_title):
        return stated
    number, first = rows[0]
    if _has_expected_name(first, request):
        return True
    judged = [j for j in _judged_columns(len(first)) if first[j].strip().lower() not in request.marks]
    columns = [(first[j].strip(), _column(rows[1:], j, request)) for j in judged]
    verdict = _header_verdict(columns)
    if verdict is None and not stated:
        raise InputError(
            f"{unit.title()} {number} ({quoted(first, 5)}) could be the header or data. "
            f"Say which with {option('header', True)} or {option('header', False)}."
        )
    return verdict is not False


def _header_verdict(columns: list[tuple[str, list[str]]]) -> bool | None:
    """Whether the columns' first cells, each with those below it, are a header. None if it could be either."""
    votes = Counter(_vote(cell, below) for cell, below in columns)
    named = votes["name"] + votes["lone word"]
    if not votes["number"]:
        is_one_mark = votes["name"] > 1 and len({cell for cell, _ in columns}) == 1
        if is_one_mark or (votes["name"] and votes["usual word"]):
            return None
        return bool(votes["name"]) or votes["new word"] + votes["lone word"] > votes["usual word"]
    if votes["usual word"]:
        return None if votes["name"] else False
    numbers = [(value, _numbers(below)) for cell, below in columns for value in _numbers([cell])]
    if _counts_columns(numbers, bool(named)):
        return True
    if _is_axis(numbers):
        return True if named or votes["new word"] else None
    if votes["name"] > votes["number"] and all(_distance(*pair) > 0 for pair in numbers):
        return True
    is_typical = 2 * sum(_distance(*pair) == 0 for pair in numbers) > len(numbers)
    is_rare_class = is_typical and not votes["name"] and len(numbers[0][1]) > SAMPLE / 2
    return None if named and not is_rare_class else False


def _vote(cell: str, below: list[str]) -> str:
    """What the first cell of a column is, seen beside those below it."""
    if looks_measured(cell):
        return "number"
    if cell in below:
        return "usual word"
    if _is_mostly_measured(below):
        return "name"
    return "lone word" if len(below) >= 4 * len(set(below)) > 0 else "new word"


def _counts_columns(numbers: list[tuple[float, list[float]]], has_names: bool) -> bool:
    """Whether they are 0, 1, 2, ..., which pandas writes for columns without names."""
    counting = [value for value, _ in numbers[:SAMPLE_WIDTH]]
    if len(counting) < 2 or counting != list(range(len(counting))):
        return False
    has_fractions = [len(below) > 3 and np.mean(np.mod(below, 1) > 0) > 0.5 for _, below in numbers]
    return has_names or (len(counting) > 2 and 2 * has_fractions.count(True) > len(numbers))


def _is_axis(numbers: list[tuple[float, list[float]]]) -> bool:
    """Whether they run one way as wavelengths or years do, and unlike the rows below them."""
    if len(numbers) < 3 or not _runs_one_way([value for value, _ in numbers]):
        return False
    if len(numbers[0][1]) > 2 and np.median([_distance(*pair) for pair in numbers]) > 10:
        return True
    rows_below = list(zip(*(below for _, below in numbers)))
    return len(numbers) >= 8 and len(rows_below) > 2 and not any(map(_runs_one_way, rows_below))


def _runs_one_way(values: Sequence[float]) -> bool:
    steps = list(itertools.pairwise(values))
    return all(a < b for a, b in steps) or all(a > b for a, b in steps)


def _distance(value: float, below: list[float]) -> float:
    """How far the value lies outside the range of those below it, in multiples of that range."""
    if not below:
        return 0.0
    outside = max(min(below) - value, value - max(below), 0)
    return outside / ((max(below) - min(below)) or abs(below[0]) or 1)


def _numbers(cells: list[str]) -> list[float]:
    return [number for number in map(any_number, cells) if number is not None and np.isfinite(number)]


def _units(rows: list[Row], request: Request) -> list[str] | None:
    """The first row's cells if they are units: mostly known ones, above numbers, and nothing above text."""
    cells = [cell.strip() for cell in rows[0][1]]
    if len(cells) < 2 or any(map(looks_measured, cells)):
        return None
    written = {j: cell for j, cell in enumerate(cells) if cell.lower() not in {*request.marks, *NO_UNIT}}
    of_model = {split_unit(name)[1] for name in request.schema.columns} if request.schema else set()
    known = [cell for cell in written.values() if cell in of_model or (len(cell) < 40 and UNIT.fullmatch(cell))]
    if not known or 2 * len(known) < len(written):
        return None
    if not all(_is_mostly_measured(_column(rows[1:], j, request)) for j in written):
        return None
    units = [re.sub(r"^[(\[](.*)[)\]]$", r"\1", written.get(j, "")) for j in range(len(cells))]
    return ["" if text in NO_UNIT else text for text in units]


def _column(rows: list[Row], j: int, request: Request) -> list[str]:
    cells = (cells[j].strip() for _, cells in rows if j < len(cells))
    return [cell for cell in cells if cell.lower() not in request.marks]


def _is_mostly_measured(cells: list[str]) -> bool:
    return 2 * sum(map(looks_measured, cells[:10])) > len(cells[:10])


def _has_expected_name(cells: Sequence[str], request: Request) -> bool:
    schema = request.schema
    label = request.get("label")
    expected = [label] if isinstance(label, str) and not re.fullmatch(r"column \d+", label) else []
    if schema and schema.named:
        if tuple(cell.strip() for cell in cells) == schema.columns:
            return True
        values = {word for feature in schema.features for word in feature.categories or ()}
        expected += [name for name in schema.columns if name not in values]
    keys = {name_key(name) for name in expected if not looks_numeric(name)}
    return bool(keys) and any(name_key(cell) in keys for cell in cells)
