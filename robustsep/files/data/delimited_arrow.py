"""Large CSV files through Arrow. The result is the csv module's, or None where that cannot be assured."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from robustsep.files.data.cells import EXACT_INTEGERS, looks_numeric, missing_marks, to_number
from robustsep.files.data.header import Top
from robustsep.files.data.layout import make_table, may_be_note
from robustsep.files.data.request import Request
from robustsep.files.data.table import Row, Table, is_filled
from robustsep.operators.threads import parallel_map

RETRIES = 4  # each finds one more column with a word in it


def read_with_arrow(body: memoryview, top: Top, sample: list[Row], separator: str, request: Request) -> Table | None:
    """`body` runs from the first row of data to the end of the last."""
    if not "\0" < separator < "\x80" or _has_loose_quotes(body, separator):
        return None
    marks = missing_marks(request)
    rows = [cells for number, cells in sample if number >= top.first]
    seen = [[cell.strip() for cell in cells if cell.strip().lower() not in marks] for cells in zip(*rows)]
    decimal = request.get("decimal") or _sample_decimal(seen, body)
    texts = {j for j, cells in enumerate(seen) if any(to_number(cell, decimal) is None for cell in cells)}
    for _ in range(RETRIES):
        try:
            arrow = _read(body, top.width, texts, separator, decimal, marks)
        except pa.ArrowInvalid as error:
            if not (column := re.search(r"In CSV column #(\d+)", str(error))):
                return None
            texts.add(int(column[1]))
            continue
        # A quoted line break shifts the numbers of the lines below it.
        if arrow.num_rows != _count(body, b"\n") + 1:
            return None
        columns = parallel_map(_cells, arrow.columns)
        if _is_irregular(columns, separator, request.get("decimal")):
            return None
        del arrow
        pa.default_memory_pool().release_unused()
        table = make_table(top, columns, np.arange(len(columns[0])) + top.first, "line")
        spelled = {id(table.cells[name]) for name in table.many(request.get("categorical", ()))}
        need_text = {j for j, cells in enumerate(columns) if id(cells) in spelled or _has_long_numbers(cells)}
        if need_text <= texts:
            if decimal and not request.get("decimal"):
                request.note("Read numbers as in 1 234,5.")
            return table
        texts |= need_text
    return None


def _sample_decimal(seen: list[list[str]], body: memoryview) -> str | None:
    """A decimal comma, if a column of the first rows allows nothing else and the file has no point at all."""
    numeric = (cells for cells in seen if "," in "".join(cells) and all(map(looks_numeric, cells)))
    evident = any(to_number(cell, ".") is None for cells in numeric for cell in cells)
    return "," if evident and not _count(body, b".") else None


def _read(body: memoryview, width: int, texts: set[int], separator: str, decimal: str | None, marks: Any) -> Any:
    types = {str(j): pa.dictionary(pa.int32(), pa.string()) if j in texts else pa.float64() for j in range(width)}
    spellings = [spelling for mark in marks for spelling in (mark, mark.upper(), mark.title())]
    return arrow_csv.read_csv(
        pa.BufferReader(body),
        arrow_csv.ReadOptions(column_names=list(types), block_size=max(2**22, 4096 * width)),
        arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(column_types=types, null_values=spellings, decimal_point=decimal or "."),
    )


def _cells(column: Any) -> Any:
    if column.type != pa.float64():
        return [
            text
            for part in column.chunks
            for text in np.array(part.dictionary.to_pylist(), object)[_array(part.indices)].tolist()
        ]
    return column.to_numpy() if column.null_count else np.concatenate(list(map(_array, column.chunks)))


def _array(part: Any) -> Any:
    return np.from_dlpack(part)  # to_numpy would import pandas


def _count(body: memoryview, byte: bytes) -> int:
    text = np.frombuffer(body, np.uint8)
    blocks = [text[start : start + 2**20] for start in range(0, len(text), 2**20)]
    counts = parallel_map(lambda block: int(np.count_nonzero(block == ord(byte))), blocks)
    return sum(counts)


def _has_loose_quotes(body: memoryview, separator: str) -> bool:
    """Arrow reads "1"5 as 15, where the csv module objects."""
    if not _count(body, b'"'):
        return False
    text = np.frombuffer(body, np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    opening, closing = quotes[::2], quotes[1::2]
    neighbours = text[np.concatenate([opening[opening > 0] - 1, closing[closing + 1 < len(text)] + 1])]
    return len(quotes) % 2 == 1 or not np.isin(neighbours, list(f'{separator}"\r\n'.encode())).all()


def _has_long_numbers(cells: Any) -> bool:
    return not isinstance(cells, list) and max(np.fmax.reduce(cells), -np.fmin.reduce(cells)) >= EXACT_INTEGERS


def _is_irregular(columns: list[Any], separator: str, decimal: str | None) -> bool:
    """Whether there are blank rows, notes at the end, runs of spaces, or commas of unknown meaning."""
    if may_be_note([cells[-1] for cells in columns], len(columns)):
        return True
    texts = {cell for cells in columns if isinstance(cells, list) for cell in set(cells)}
    numbers = [cells for cells in columns if not isinstance(cells, list)]
    if decimal is None and any("," in cell and looks_numeric(cell) for cell in texts):
        return True
    if separator == " " and (
        "" in texts or any("\t" in cell for cell in texts) or any(np.isnan(cells).any() for cells in numbers)
    ):
        return True
    blank = np.arange(len(columns[0]))
    for cells in numbers:
        blank = blank[np.isnan(cells[blank])]
    return any(not any(is_filled(cells[row]) for cells in columns) for row in blank)
