"""Columns of names, as labels and categories are: which spellings are one name, and which must stay apart."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from robustsep.data.errors import InputError
from robustsep.files.data.cells import numbers_as_words, renamed
from robustsep.files.data.request import Request, option, quoted
from robustsep.files.data.table import Column, Table, is_text
from robustsep.files.data.text import as_text, grouped, is_long_integer, spelling_key, to_number

MAX_CODE_LENGTH = 2  # letters
SHORT_WORDS = ("no", "ok", "on", "up")


def as_names(column: Column, decimal: str | None) -> pd.Categorical:
    """The column as words. 1 and 1.0 are one name, but 01 and 1 are two, as are 1.1 and 1.10."""
    if not is_text(column):
        return numbers_as_words(column)
    names: dict[str, str] = {}
    for value, words in _by_value(column.categories.tolist(), decimal).items():
        styles = grouped(words, lambda word: _padding(word, decimal))
        for padding, same in styles.items():
            names |= dict.fromkeys(same, as_text(value) if len(styles) == 1 or not any(padding) else min(same))
    return _replaced(column, names)


def require_distinct_numbers(table: Table, name: str) -> None:
    """Refuse labels that are one number, and are written as two codes would be."""
    column = table.columns[name]
    for words in _by_value(column.categories.tolist(), table.decimal).values():
        if len(words) == 1:
            continue
        first, *others = (same[0] for same in grouped(words, lambda word: _padding(word, table.decimal)).values())
        if others:
            raise InputError(
                f"The label {name!r} has both {_placed(table, column, first)} and {_placed(table, column, others[0])}. "
                f"Keep them apart with {option('categorical', name)}, or read them as numbers with "
                f"{option('decimal', table.decimal or '.')}."
            )


def as_known(table: Table, name: str, known: Sequence[str], request: Request) -> pd.Categorical:
    """The column as words, in the training data's spelling where they differ from it only in that."""
    column = table.columns[name]
    column = column if is_text(column) else numbers_as_words(column)
    exact = set(known)
    new = [word for word in column.categories.tolist() if word not in exact]
    if not new:
        return column
    numbers = {}
    known_numbers = _by_value(known, None)
    for value, words in _by_value(new, table.decimal).items():
        equal = known_numbers.get(value, [])
        for word in words:
            alike = [other for other in equal if _padding(other, None) == _padding(word, table.decimal)]
            numbers[word] = alike[0] if alike else equal[0] if len(equal) == 1 else word
    by_key = grouped(known, spelling_key)
    near = {word: by_key.get(spelling_key(word), []) for word in new if word not in numbers}
    respelled = {word: found[0] for word, found in near.items() if len(found) == 1}
    if respelled:
        request.warn(f"In {name!r}, read {quoted(respelled)} as {quoted(respelled.values())}.")
    return _replaced(column, numbers | respelled)


def in_one_spelling(table: Table, name: str, request: Request) -> pd.Categorical:
    """Read "Male", "male" and "MALE" as the commonest of them. Codes such as "Aa" and "aa" may differ in earnest."""
    column = as_names(table.columns[name], table.decimal)
    groups = grouped(column.categories.tolist(), spelling_key)
    if len(groups) == len(column.categories):
        return column
    counts = dict(zip(column.categories, np.bincount(column.codes[column.codes >= 0])))
    holds_codes = len(groups) == 1 or max(map(len, groups)) <= MAX_CODE_LENGTH
    respelled: dict[str, str] = {}
    for key, words in ((key, words) for key, words in groups.items() if len(words) > 1):
        is_code = holds_codes or (len(key) <= MAX_CODE_LENGTH and key not in SHORT_WORDS)
        if is_code or any(word not in (word.lower(), word.upper(), word.title(), word.capitalize()) for word in words):
            raise InputError(
                f"The column {name!r} has both {_placed(table, column, words[0])} and "
                f"{_placed(table, column, words[1])}. "
                f"Spell them alike, or keep them apart with {option('categorical', name)}."
            )
        commonest, *others = sorted(words, key=lambda word: (-counts[word], word))
        respelled |= dict.fromkeys(others, commonest)
    request.warn(
        f"In {name!r}, read {quoted(respelled)} as {quoted(respelled.values())}. "
        f"To keep them apart, use {option('categorical', name)}."
    )
    return _replaced(column, respelled)


def _by_value(words: Sequence[str], decimal: str | None) -> dict[float, list[str]]:
    """The words that are numbers, by their values."""
    groups = grouped(words, lambda word: None if is_long_integer(word) else to_number(word, decimal))
    groups.pop(None, None)
    return groups


def _padding(number: str, decimal: str | None) -> tuple[int, int]:
    """How many needless zeros stand in front, and behind a fraction that is not zero."""
    front = re.match(r"[-+]?(0*)\d", number)
    behind = re.search(rf"[{decimal or '.'}]\d*[1-9](0+)$", number)
    return len(front[1]) if front else 0, len(behind[1]) if behind else 0


def _replaced(column: pd.Categorical, names: dict[str, str]) -> pd.Categorical:
    return renamed(column, [names.get(word, word) for word in column.categories.tolist()]) if names else column


def _placed(table: Table, column: pd.Categorical, word: str) -> str:
    return f"{word!r} ({table.where(column == word)})"
