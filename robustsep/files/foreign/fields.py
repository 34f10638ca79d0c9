"""The lines of a model file as checked words and numbers. An error names its line."""

from typing import Any

import numpy as np

from robustsep.data.arrays import LARGEST_VALUE, Array
from robustsep.data.errors import InputError, unknown
from robustsep.files.data.request import quoted
from robustsep.files.foreign.model import (
    LARGEST_LABEL,
)


class Header:
    """The lines before the body, by key."""

    def __init__(self, lines: list[bytes], keys: list[str], last: bytes) -> None:
        self.entries: dict[str, tuple[int, list[bytes]]] = {}
        for line, text in enumerate(lines, 1):
            if (tokens := text.split()) == [last]:
                self.length = line
                return
            if not tokens:
                continue
            if (key := tokens[0].decode(errors="replace")) not in keys or key in self.entries:
                raise InputError(f"Line {line}: {quoted([key])} is not expected here.")
            self.entries[key] = line, tokens[1:]
        raise InputError(f"The file is cut short: it has no line {last.decode()!r}.")

    def word(self, key: str, known: Any) -> str:
        if (word := self._tokens(key, 1)[0].decode(errors="replace")) not in known:
            raise unknown(key, word[:40], known)
        return word

    def numbers(self, key: str, count: int) -> Array:
        return _numbers(self._tokens(key, count), self.entries[key][0])

    def offsets(self, count: int) -> Array:
        """The values of rho. One is infinite where no multiplier is free, as with a class of weight 0."""
        tokens = self._tokens("rho", count)
        values = np.fromiter(map(_float, tokens), float, count)
        _numbers([token for token, value in zip(tokens, values) if not np.isinf(value)], self.entries["rho"][0])
        return values

    def number(self, key: str) -> float:
        return float(self.numbers(key, 1)[0])

    def integers(self, key: str, count: int, least: int, most: int = LARGEST_LABEL) -> Array:
        values = self.numbers(key, count)
        if ((values % 1 != 0) | (values < least) | (values > most)).any():
            raise InputError(f"Line {self.entries[key][0]}: {key} must be whole, from {least:,} to {most:,}.")
        return values.astype(np.int64)

    def integer(self, key: str, least: int, most: int = LARGEST_LABEL) -> int:
        return int(self.integers(key, 1, least, most)[0])

    def labels(self) -> Array:
        count = self.integer("nr_class", 1)
        labels = self.integers("label", count, -LARGEST_LABEL - 1)
        if len(np.unique(labels)) < count:
            raise InputError(f"Line {self.entries['label'][0]}: a label is repeated.")
        return labels[::-1] if count == 2 else labels

    def _tokens(self, key: str, count: int) -> list[bytes]:
        if key not in self.entries:
            raise InputError(f"The header lacks {key}.")
        line, tokens = self.entries[key]
        if len(tokens) != count:
            raise InputError(f"Line {line}: {key} has {len(tokens):,} values, and needs {count:,}.")
        return tokens


def body_lines(lines: list[bytes], header: Header, count: int, what: str) -> list[bytes]:
    if len(body := lines[header.length :]) != count:
        raise InputError(f"The header promises {count:,} {what}, but the file has {len(body):,}.")
    return body


def number_table(rows: list[list[bytes]], width: int, before: int) -> Array:
    """The numbers of the lines that follow line `before`."""
    for line, row in enumerate(rows, before + 1):
        if len(row) != width:
            raise InputError(f"Line {line} has {len(row):,} numbers, and needs {width:,}.")
    return _numbers([token for row in rows for token in row], before + 1, width).reshape(-1, width)


def _numbers(tokens: list[bytes], line: int, per_line: float = np.inf) -> Array:
    values = np.fromiter(map(_float, tokens), float, len(tokens))
    if len(bad := np.flatnonzero(~(abs(values) <= LARGEST_VALUE))):
        token = quoted([tokens[bad[0]].decode(errors="replace")])
        raise InputError(f"Line {line + int(bad[0] // per_line)}: {token} is not a number within ±{LARGEST_VALUE:g}.")
    return values


def _float(token: bytes) -> float:
    try:
        return float(token.replace(b"_", b"?"))  # float() allows underscores
    except ValueError:
        return np.nan
