"""What each cell of a table holds: a number, a word, or nothing."""

import contextlib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.files.data.request import Request
from robustsep.files.data.table import Table, as_text

MISSING_MARKS = ("na", "n/a", "nan", "null", "<na>", "?", "\\n")
SHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
EXACT_INTEGERS = 2**53
# Narrower than float(), which would read 2020_01 as 202001.
MAY_BE_NUMBER = re.compile(r"[-+\N{MINUS SIGN}\d\s.,'’eE]+|\s*[-+]?(inf|infinity|nan)\s*", re.IGNORECASE)
GROUPED = {
    mark: re.compile(
        rf"[+-]?(?:[1-9]\d{{0,2}}([{other} \xa0\u202f'’])\d{{3}}(?:\1\d{{3}})*|\d+|(?=[{mark}]\d))"
        rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_DIGITS = r"[\d.,][\d.,'’\xa0\u202f]*(?:[eE][-+]?\d+)?"
# "12.3 ± 0.4", "12.3 +/- 2%" or "12.3 +0.4 -0.2"
WITH_ERROR = re.compile(
    rf"\s*(?P<value>[-+−]?{_DIGITS})\s*"
    rf"(?:(?:±|\+/?[-−])\s*(?P<both>{_DIGITS} ?%?)|\+(?P<above>{_DIGITS} ?%?)[\s/]*[-−](?P<below>{_DIGITS} ?%?))\s*"
)


class Percentage(float):
    """A sheet's number that is shown with a percent sign. Usually 0.02 is shown as 2."""

    shown: float


@dataclass(frozen=True)
class Column:
    """`numbers` is NaN where a cell has none. `codes` points into `words`, or is -1."""

    name: str
    numbers: Array
    words: Sequence[str] = ()
    codes: Any = None

    @property
    def is_word(self) -> Array:
        return self.codes >= 0 if self.words else np.zeros(len(self.numbers), bool)

    @property
    def is_missing(self) -> Array:
        return np.isnan(self.numbers) & ~self.is_word if self.words else np.isnan(self.numbers)

    def take(self, rows: Array) -> "Column":
        if not self.words:
            return Column(self.name, self.numbers[rows])
        used, codes = np.unique(np.append(self.codes[rows], -1), return_inverse=True)
        return Column(self.name, self.numbers[rows], [self.words[k] for k in used[1:]], codes[:-1] - 1)

    def renamed(self, spellings: dict[str, str]) -> "Column":
        """The column with some of its words replaced, and merged where they are then equal."""
        words, codes = np.unique([spellings.get(word, word) for word in self.words], return_inverse=True)
        return Column(self.name, self.numbers, words.tolist(), np.append(codes, -1)[self.codes])

    def as_words(self) -> "Column":
        """The same column with its numbers taken as names."""
        present = ~np.isnan(self.numbers)
        values, inverse = np.unique(self.numbers[present], return_inverse=True)
        codes = self.codes.copy() if self.words else np.full(len(present), -1)
        codes[present] = len(self.words) + inverse
        return Column(self.name, np.full(len(codes), np.nan), [*self.words, *map(as_text, values)], codes)


def missing_marks(request: Request) -> frozenset[str]:
    marks = request.get("missing_values", MISSING_MARKS)
    return frozenset(["", *SHEET_ERRORS, *(mark.strip().lower() for mark in marks)])


def to_number(text: str, decimal: str | None = None) -> float | None:
    """The number written, if any. Thousands may be grouped only where the decimal mark is known."""
    if not MAY_BE_NUMBER.fullmatch(text):  # much quicker than letting float() fail
        return None
    text = text.replace("\N{MINUS SIGN}", "-")
    if decimal and (match := GROUPED[decimal].fullmatch(text)):
        return float((text.replace(match[1], "") if match[1] else text).replace(",", "."))
    if decimal == "," and "." in text:
        return None
    try:
        return float(text)
    except ValueError:
        return None


def looks_numeric(cell: Any) -> bool:
    """Whether it is a number under any convention."""
    if not isinstance(cell, str):
        return True
    return bool(MAY_BE_NUMBER.fullmatch(cell)) and any(to_number(cell.strip(), m) is not None for m in ".,")


def looks_measured(cell: Any) -> bool:
    """Whether it is a number, perhaps with an error bar."""
    return looks_numeric(cell) or bool(WITH_ERROR.fullmatch(cell))


def parse_columns(table: Table, request: Request) -> dict[str, Column]:
    marks, decimal = missing_marks(request), request.get("decimal")
    columns = {name: parse_column(name, cells, marks, decimal) for name, cells in table.cells.items()}
    if decimal is None and (decimal := _evident_decimal(table, columns)):
        request.note(f"Read numbers as in {'1,234.5' if decimal == '.' else '1 234,5'}.")
        for name in [name for name, column in columns.items() if column.words]:
            columns[name] = parse_column(name, table.cells[name], marks, decimal)
    return columns


def parse_column(name: str, cells: Any, marks: frozenset[str], decimal: str | None, as_names: bool = False) -> Column:
    """With `as_names`, whole numbers too long for a float stay words, so that no two are merged."""
    numbers = None if as_names else _plain_numbers(cells, decimal)
    column = _cell_by_cell(name, cells, marks, decimal, as_names) if numbers is None else Column(name, numbers)
    if sentinels := [float(mark) for mark in marks if mark[-1:].isdigit() and to_number(mark) is not None]:
        numbers = np.where(np.isin(column.numbers, sentinels), np.nan, column.numbers)
        return Column(name, numbers, column.words, column.codes)
    return column


def _plain_numbers(cells: Any, decimal: str | None) -> Array | None:
    if isinstance(cells, np.ndarray):
        return cells
    with contextlib.suppress(TypeError, ValueError):
        text = "".join(cells)
        if "_" not in text and not (decimal == "," and "." in text):
            plain = (cell.replace(",", ".") for cell in cells) if decimal == "," else cells
            return np.fromiter(map(float, plain), float, len(cells))
    return None


def _cell_by_cell(name: str, cells: Any, marks: frozenset[str], decimal: str | None, as_names: bool) -> Column:
    cells = cells.tolist() if isinstance(cells, np.ndarray) else cells
    distinct = {cell: k for k, cell in enumerate(dict.fromkeys(cells))}
    numbers, codes = np.full(len(distinct), np.nan), np.full(len(distinct), -1)
    words: dict[str, int] = {}
    for cell, k in distinct.items():
        if not isinstance(cell, str):
            numbers[k] = cell
        elif (text := as_text(cell)).lower() not in marks:
            value = to_number(text, decimal)
            too_long = as_names and text.lstrip("+-").isdigit() and abs(value or 0) >= EXACT_INTEGERS
            if value is None or too_long or math.isnan(value):
                codes[k] = words.setdefault(text, len(words))
            else:
                numbers[k] = value
    rows = np.fromiter(map(distinct.__getitem__, cells), np.intp, len(cells))
    return Column(name, numbers[rows], list(words), codes[rows])


def _evident_decimal(table: Table, columns: dict[str, Column]) -> str | None:
    """The decimal mark, where plain reading leaves numbers unread and the file allows only one answer."""
    unread = [word for column in columns.values() if all(map(looks_numeric, column.words)) for word in column.words]
    if not unread:
        return None
    texts = (
        cell.strip()
        for cells in table.cells.values()
        if not isinstance(cells, np.ndarray)
        for cell in cells
        if isinstance(cell, str) and "." in cell
    )
    pointed = filter(looks_numeric, texts)
    if any(to_number(word, ".") is None for word in unread):
        return None if any(pointed) else ","
    ambiguous = any("," in word for word in unread)
    return "." if not ambiguous or any(to_number(text, ",") is None for text in pointed) else None
