"""What every reader of rows and columns returns, and how users name its columns.

A column is a NumPy array of floats, with NaN for a gap, or text. Text is an Arrow array as it is read, and a
pandas Categorical once it is parsed. So a table of numbers alone imports neither library.
"""

import fnmatch
import functools
import numbers
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.errors import InputError, unknown
from robustsep.files.data.request import places, quoted, several
from robustsep.files.data.text import as_text, grouped, name_key, split_unit

Column: TypeAlias = Any


@dataclass
class Table:
    columns: dict[str, Column]
    rows: Array  # each row's place in the file
    unit: str = "row"  # what those places count
    named: bool = True
    header_is_guessed: bool = False
    label: Any = None  # the label's column where the format has one, or False where it has none
    weight: str | None = None
    categorical: Sequence[str] = ()  # where the format declares it
    class_names: Sequence[str] = ()  # of a built-in set, by scikit-learn's numbers
    percents: Mapping[str, Array] = field(default_factory=dict)  # of a sheet: shown over stored value, or 0
    decimal: str | None = None  # the decimal mark, once it is known

    def take(self, rows: Array) -> "Table":
        """These rows of a parsed table."""
        columns = {name: column[rows] for name, column in self.columns.items()}
        texts = {name: column.remove_unused_categories() for name, column in columns.items() if is_text(column)}
        percents = {name: shown[rows] for name, shown in self.percents.items()}
        return replace(self, columns=columns | texts, rows=self.rows[rows], percents=percents)

    def where(self, rows: Array) -> str:
        """Such as "lines 4, 9 and 12 more", for a mask of rows."""
        return places(self.unit, self.rows[rows])

    @functools.cached_property
    def _by_key(self) -> dict[str, list[str]]:
        return grouped(self.columns, name_key)

    @functools.cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        return grouped(self.columns, lambda name: name_key(split_unit(name)[0]))

    def find(self, name: str) -> str | None:
        """The column of this name, forgiving letter case, spaces and underscores."""
        if name in self.columns:
            return name
        found = self._by_key.get(name_key(name), [])
        if len(found) > 1:
            raise InputError(f"{name!r} could be any of the columns {quoted(found)}.")
        return found[0] if found else None

    def find_but_for_unit(self, name: str) -> str | None:
        """The one column that has this name where only one of the two states a unit."""
        stem, unit = split_unit(name)
        if unit:
            return self.find(stem)
        found = self._by_stem.get(name_key(name), [])
        return found[0] if len(found) == 1 else None

    def one(self, wanted: Any) -> str:
        """The column with this name, or this number from 1."""
        found = self.many([wanted])
        if len(found) != 1:
            raise InputError(f"{wanted!r} must name one column, but it names {quoted(found)}.")
        return found[0]

    def many(self, wanted: Any) -> list[str]:
        """The columns given by names, numbers, ranges ("2-5"), patterns ("flag_*") or a list with commas."""
        return list(dict.fromkeys(name for item in several(wanted) for name in self._matching(item)))

    def _matching(self, item: Any) -> list[str]:
        if isinstance(item, bool) or not isinstance(item, str | numbers.Integral):
            raise InputError(f"A column is given by its name or its number, not by {item!r}.")
        found = self.find(item) if isinstance(item, str) else None
        if found:
            return [found]
        text = str(item)
        names = list(self.columns)
        span = re.fullmatch(r"\s*(-?\d{1,9})(?:-(\d{1,9}))?\s*", text)
        if span:
            first = int(span[1])
            last = int(span[2] or first)
            if not 1 <= first <= last <= len(names):
                raise InputError(f"There is no column {text}: they are numbered from 1 to {len(names)}.")
            return names[first - 1 : last]
        if "," in text:
            return self.many(text.split(","))
        matches = [name for name in names if fnmatch.fnmatchcase(name_key(name), name_key(text))]
        if matches:
            return matches
        found = self.find_but_for_unit(text)
        if found:
            return [found]
        entries = [name for name in names if re.fullmatch(rf"{re.escape(text)}\[\d+\]", name)]  # of a vector
        if not entries:
            raise unknown("column", item, names)
        return entries


def is_text(column: Column) -> bool:
    return not isinstance(column, np.ndarray)


def gaps_in(column: Column) -> Array:
    """Which cells of a parsed column are missing."""
    return column.isna() if is_text(column) else np.isnan(column)


def texts_of(column: Column) -> list[str]:
    """The cells of a column as it was read, with "" for a gap."""
    cells = column.to_pylist() if is_text(column) else column.tolist()
    return ["" if cell is None or cell != cell else as_text(cell) for cell in cells]


def column_names(header: Sequence[str]) -> list[str]:
    """Distinct names. A column without one is "column 3", and duplicates are "x (1)" and "x (2)"."""
    names = [" ".join(as_text(cell).split()) or f"column {j}" for j, cell in enumerate(header, 1)]
    while len(set(names)) < len(names):
        counts = Counter(names)
        seen: Counter[str] = Counter()
        for j, name in enumerate(names):
            if counts[name] > 1:
                seen[name] += 1
                names[j] = f"{name} ({seen[name]})"
    return names
