"""Parse columns of text with Arrow: into floats if every cell is a number or a gap, and else into words."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from robustsep.data.arrays import Array
from robustsep.files.data.table import Column
from robustsep.files.data.text import EXACT_INTEGERS, as_text, looks_numeric, to_number

JUDGED = 200  # cells of a column, to tell whether it may be plain numbers, and with which decimal mark


def text_column(cells: Iterable[str | None]) -> Column:
    return pa.chunked_array([pa.array(cells, pa.string())])


def plain_numbers(text: Column, marks: frozenset[str], decimal: str | None) -> Array | None:
    """The column as floats, if its numbers are written plainly. This is the fast way, and the usual one."""
    if len(text) > JUDGED and plain_numbers(text[:JUDGED], marks, decimal) is None:
        return None  # Arrow is slow to fail
    if decimal == ",":
        if may_hold(text, "."):
            return None
        text = pa.chunked_array(map(_with_points, text.chunks), text.type)
    numbers = _cast(text)
    if numbers is None:  # gaps as they are usually written, which is quicker than trimming every cell
        usual = pc.is_in(text, pa.array({*marks, *map(str.upper, marks)}, text.type))
        numbers = _cast(pc.if_else(usual, pa.scalar(None, text.type), text))
    return _cast(_without_marks(text, marks)) if numbers is None else numbers


def words(text: Column, marks: frozenset[str]) -> pd.Categorical:
    """The column's distinct cells, as they are written but for the spaces around them."""
    coded = _without_marks(text, marks).cast(pa.large_string()).combine_chunks().dictionary_encode()
    codes = coded.indices.fill_null(-1).to_numpy()
    column = pd.Categorical.from_codes(codes, pd.Index(coded.dictionary.to_pandas()))
    is_plain = pc.all(pc.ascii_is_printable(coded.dictionary), min_count=0).as_py()
    return column if is_plain else renamed(column, [as_text(word) or None for word in column.categories])


def numbers_as_words(numbers: Array) -> pd.Categorical:
    codes, values = pd.factorize(numbers)
    return pd.Categorical.from_codes(codes, [as_text(value) for value in values])


def renamed(column: pd.Categorical, names: list[Any]) -> pd.Categorical:
    """The column with new names for its words, merged where they are equal. None makes a gap."""
    codes, distinct = pd.factorize(np.array(names, object))
    return pd.Categorical.from_codes(np.append(codes, -1)[column.codes], distinct)


def may_be_names(text: Column, numbers: Array) -> bool:
    """Whether some cells that are written differently are equal as floats, or are too long for one."""
    if (np.abs(numbers) >= EXACT_INTEGERS).any():
        return True
    return len(pc.unique(text)) > len(pd.unique(numbers))


def evident_decimal(unread: Iterable[Column], every: Iterable[Column]) -> str | None:
    """The decimal mark, if the file allows only one. `unread` are its columns that are not plain numbers."""
    commas = []
    for text in unread:
        cells = _cells_with(text, ",")
        numeric = list(filter(looks_numeric, cells))
        if 2 * len(numeric) > len(cells):
            commas += numeric
    if not commas:
        return "."
    points = [cell for text in every for cell in _cells_with(text, ".") if to_number(cell, ".") is not None]
    if any(to_number(cell, ".") is None for cell in commas):
        return None if points else ","
    return "." if any(to_number(cell, ",") is None for cell in points) else None


def _cells_with(text: Column, mark: str) -> list[str]:
    """The first few cells that have this character."""
    if not may_hold(text, mark):
        return []
    for part in (text[:JUDGED], text):
        cells = part.filter(pc.match_substring(part, mark))
        if len(cells) >= JUDGED / 2:
            break
    return cells[:JUDGED].to_pylist()


def may_hold(text: Column, mark: str) -> bool:
    """Whether the column's bytes may have this character. Those of a slice include its neighbours'."""
    return any((_bytes_of(chunk) == mark.encode()[-1]).any() for chunk in text.chunks)


def _with_points(chunk: Any) -> Any:
    """The cells with points for their commas."""
    data = _bytes_of(chunk)
    data = data + (data == ord(",")) * np.uint8(ord(".") - ord(","))
    buffers = [*chunk.buffers()[:2], pa.py_buffer(data)]
    return pa.Array.from_buffers(chunk.type, len(chunk), buffers, offset=chunk.offset)


def _bytes_of(chunk: Any) -> Array:
    return np.frombuffer(chunk.buffers()[2] or b"", np.uint8)


def _without_marks(text: Column, marks: frozenset[str]) -> Column:
    text = pc.utf8_trim_whitespace(text)
    is_gap = pc.is_in(pc.utf8_lower(text), pa.array(marks, text.type))
    return pc.if_else(is_gap, pa.scalar(None, text.type), text)


def _cast(text: Column) -> Array | None:
    try:
        return text.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
