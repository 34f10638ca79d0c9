"""Columns of names: their spellings, a label's values, and picking some of its classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.errors import InputError, unknown
from robustsep.files.data.cells import EXACT_INTEGERS, Column, to_number
from robustsep.files.data.request import Request, counted, option, places, quoted, several
from robustsep.files.data.table import as_text, grouped, spelling_key

LONGEST_CODE = 2  # letters
SHORT_WORDS = ("no", "ok", "on", "up")


def label_values(column: Column) -> Array:
    """Texts, or integers if all are whole, or floats. Nothing is rounded."""
    if column.words:
        return np.array(column.words, object if max(map(len, column.words)) > 64 else str)[column.codes]
    values = column.numbers
    whole = (np.abs(values) < EXACT_INTEGERS).all() and (values == np.round(values)).all()
    return values.astype(np.int64) if whole else values


def respelled(column: Column, known: Sequence[str], request: Request) -> Column:
    """The column as words, in the training data's spelling where they differ from it only in that."""
    column, exact = column.as_words(), set(known)
    by_key = grouped(known, spelling_key)
    near = {word: by_key.get(spelling_key(word), []) for word in column.words if word not in exact}
    renamed = {word: found[0] for word, found in near.items() if len(found) == 1}
    if not renamed:
        return column
    request.warn(f"In {column.name!r}, read {quoted(renamed)} as {quoted(renamed.values())}.")
    return column.renamed(renamed)


def in_one_spelling(column: Column, rows: Array, unit: str, request: Request) -> Column:
    """Read "Male", "male" and "MALE" as the commonest of them. Codes such as "Aa" and "aa" may differ in earnest."""
    groups = grouped(column.words, spelling_key)
    if len(groups) == len(column.words):
        return column
    code = {word: k for k, word in enumerate(column.words)}
    counts = np.bincount(column.codes[column.is_word])
    holds_codes = len(groups) == 1 or max(map(len, groups)) <= LONGEST_CODE
    renamed: dict[str, str] = {}
    for key, words in ((key, words) for key, words in groups.items() if len(words) > 1):
        is_code = holds_codes or (len(key) <= LONGEST_CODE and key not in SHORT_WORDS)
        if is_code or any(word not in (word.lower(), word.upper(), word.title(), word.capitalize()) for word in words):
            first, second = (f"{word!r} ({places(unit, rows[column.codes == code[word]])})" for word in words[:2])
            raise InputError(
                f"The column {column.name!r} has both {first} and {second}. "
                f"Spell them alike, or keep them apart with {option('categorical', column.name)}."
            )
        commonest, *others = sorted(words, key=lambda word: (-counts[code[word]], word))
        renamed |= dict.fromkeys(others, commonest)
    request.warn(
        f"In {column.name!r}, read {quoted(renamed)} as {quoted(renamed.values())}. "
        f"To keep them apart, use {option('categorical', column.name)}."
    )
    return column.renamed(renamed)


def pick_classes(
    label: Column | None, request: Request, numbered: Sequence[str] = ()
) -> tuple[tuple[Any, ...] | None, Array | None]:
    """The classes chosen, and the rows to keep (None for all). Rows without a label stay, to be reported."""
    classes = request.schema.classes if request.schema else None
    if (wanted := request.get("classes")) is not None:
        if label is None:
            raise InputError("There is no label to pick classes from.")
        present = label_values(label.take(np.flatnonzero(~label.is_missing)))
        known = np.unique(present).tolist()
        classes = tuple(dict.fromkeys(c for item in several(wanted) for c in _named(item, known, numbered)))
    if classes is None or label is None or request.every_row:
        return classes, None
    if label.words:
        codes = [code for code, word in enumerate(label.words) if word in classes]
        keep = np.isin(label.codes, codes) | label.is_missing
    else:
        keep = np.isin(label.numbers, [c for c in classes if not isinstance(c, str)]) | label.is_missing
    if not keep.any():
        raise InputError(f"No row has one of the classes {quoted(classes) or 'given'}.")
    if keep.all():
        return classes, None
    done = f"Kept the classes {quoted(classes)}, and left out {counted(int((~keep).sum()), 'row')} of others."
    if wanted is None:
        request.warn(f"{done} To predict those too, use {option('label', False)}.")
    else:
        request.note(done)
    return classes, np.flatnonzero(keep)


def _named(item: Any, known: list[Any], numbered: Sequence[str]) -> list[Any]:
    text = as_text(str(item))
    value = to_number(text)
    for found in (
        [c for c in known if c == text],
        [c for c in known if value is not None and c in (value, as_text(value))],
        [c for c in known if isinstance(c, str) and spelling_key(c) == spelling_key(text)],
        [k for k, name in enumerate(numbered) if name == spelling_key(text) and k in known],
    ):
        if len(found) == 1:
            return found
    if "," in text:
        return [c for part in text.split(",") for c in _named(part, known, numbered)]
    raise unknown("class", item, [*numbered, *known])
