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

JUDGED = 1000  # cells of each column that have a comma or a point, to tell the decimal mark


def text_column(cells: Iterable[str | None]) -> Column:
    return pa.chunked_array([pa.array(cells, pa.string())])


def plain_numbers(text: Column, marks: frozenset[str], decimal: str | None) -> Array | None:
    """The column as floats, if its numbers are written plainly. This is the fast way, and the usual one."""
    numbers = None if decimal == "," else _cast(text)
    if numbers is not None:
        return numbers
    text = _without_marks(text, marks)
    if decimal != ",":
        return _cast(text)
    return None if pc.any(pc.match_substring(text, ".")).as_py() else _cast(pc.replace_substring(text, ",", "."))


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
    return text.filter(pc.match_substring(text, mark))[:JUDGED].to_pylist()


def _without_marks(text: Column, marks: frozenset[str]) -> Column:
    text = pc.utf8_trim_whitespace(text)
    is_gap = pc.is_in(pc.utf8_lower(text), pa.array(marks, text.type))
    return pc.if_else(is_gap, pa.scalar(None, text.type), text)


def _cast(text: Column) -> Array | None:
    try:
        if len(text) > JUDGED:
            text[:50].cast(pa.float64())  # Arrow is slow to fail, so a column of words fails here
        return text.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
