"""The table that every reader of rows and columns returns, and how its columns are named by users."""

import fnmatch
import functools
import numbers
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from robustsep.data.arrays import Array
from robustsep.data.errors import InputError, unknown
from robustsep.files.data.request import quoted, several

Row = tuple[int, Sequence[Any]]  # its number in the file, and its cells


@dataclass
class Table:
    """Each column is a float array with NaN for a gap, or a sequence of texts and floats."""

    cells: dict[str, Any]
    rows: Array  # each row's place in the file, from 1
    unit: str = "row"
    named: bool = True
    label: Any = None  # the label's column where the format has one, or False where it has none
    weight: str | None = None
    class_names: Sequence[str] = ()  # of a built-in set, by scikit-learn's numbers

    @functools.cached_property
    def _by_key(self) -> dict[str, list[str]]:
        return grouped(self.cells, name_key)

    @functools.cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        return grouped(self.cells, lambda name: name_key(split_unit(name)[0]))

    def find(self, name: str) -> str | None:
        """The column of this name, forgiving letter case, spaces and underscores."""
        if name in self.cells:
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
        if isinstance(item, str) and (found := self.find(item)):
            return [found]
        text, names = str(item), list(self.cells)
        if span := re.fullmatch(r"\s*(-?\d{1,9})(?:-(\d{1,9}))?\s*", text):
            first, last = int(span[1]), int(span[2] or span[1])
            if not 1 <= first <= last <= len(names):
                raise InputError(f"There is no column {text}: they are numbered from 1 to {len(names)}.")
            return names[first - 1 : last]
        if "," in text:
            return self.many(text.split(","))
        if matches := [name for name in names if fnmatch.fnmatchcase(name_key(name), name_key(text))]:
            return matches
        if found := self.find_but_for_unit(text):
            return [found]
        raise unknown("column", item, names)


def column_names(header: Sequence[Any]) -> list[str]:
    """Distinct names. A column without one is "column 3", and twins are "x (1)" and "x (2)"."""
    names = [" ".join(as_text(cell).split()) or f"column {j}" for j, cell in enumerate(header, 1)]
    while twins := {name for name, count in Counter(names).items() if count > 1}:
        seen: Counter[str] = Counter()
        for j, name in enumerate(names):
            if name in twins:
                seen[name] += 1
                names[j] = f"{name} ({seen[name]})"
    return names


def as_text(cell: Any) -> str:
    """One spelling for each value: 12.0 is "12", and an accent is joined to its letter."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.replace("\0", "").strip())
    return repr(float(cell) + 0.0).removesuffix(".0")


def spelling_key(text: str) -> str:
    """Equal for texts that differ only as one word does when several people type it."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")


def name_key(name: str) -> str:
    return spelling_key(name).replace(" ", "").replace("_", "")


def is_filled(cell: Any) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell == cell


def split_unit(name: str) -> tuple[str, str]:
    """Such as "mass" and "g", for "mass (g)" or "mass [g]". A number in brackets only tells twins apart."""
    found = re.fullmatch(r"(.*?[^ ]) ?[(\[](?!\d+\))([^()\[\]]+)[)\]]", name)
    return (found[1], found[2].strip()) if found else (name, "")


def grouped(texts: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for text in texts:
        groups.setdefault(key(text), []).append(text)
    return groups
