"""The plain parser of LIBSVM text, which defines the format and words every error."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.data.arrays import LARGEST_VALUE, Array
from robustsep.data.errors import MAX_FEATURES, InputError
from robustsep.files.data.request import quoted
from robustsep.files.data.text import EXACT_INTEGERS

NOT_A_ROW = -1


@dataclass
class Chunk:
    """Some whole lines. Their indices (less one) and values are written into the arrays of the whole file."""

    start: int
    end: int
    offset: int = 0
    labels: Any = None  # for each line; NaN where it has none
    lengths: Any = None  # for each line, its non-zeros, or NOT_A_ROW
    largest: int = 0
    zero_line: int = -1  # the first line with the index 0
    has_qid: bool = False
    fault: tuple[int, str] | None = None


def parse_lines(text: bytes, chunk: Chunk, indices: Array, values: Array) -> None:
    labels, lengths = [], []
    found_indices: list[int] = []
    found_values: list[float] = []
    for line, content in enumerate(text.splitlines()):
        tokens, before = content.partition(b"#")[0].split(), len(found_values)
        is_row, label = bool(tokens), math.nan
        try:
            if tokens and b":" not in tokens[0]:
                label = _label(tokens.pop(0))
            if tokens and re.fullmatch(rb"qid:\d+", tokens[0]):
                chunk.has_qid = bool(tokens.pop(0))
            previous = -1
            for token in tokens:
                previous, value = _pair(token, previous)
                if previous == 0 and chunk.zero_line < 0:
                    chunk.zero_line = line
                if value:
                    found_indices.append(previous - 1)
                    found_values.append(value)
        except InputError as error:
            chunk.fault = line, str(error)
            return
        chunk.largest = max(chunk.largest, previous)
        labels.append(label)
        lengths.append(len(found_values) - before if is_row else NOT_A_ROW)
    indices[: len(found_indices)], values[: len(found_values)] = found_indices, found_values
    chunk.labels, chunk.lengths = np.array(labels), np.array(lengths, np.int64)


def _label(token: bytes) -> float:
    if re.fullmatch(rb"[+-]?\d+(,[+-]?\d+)+", token):
        raise _fault(token, "is several labels, and a row can have only one")
    label = _number(token, token, "is not a number, as the label must be")
    if abs(label) >= EXACT_INTEGERS and token.lstrip(b"+-").isdigit() and int(token[-200:]) != label:
        raise _fault(token, "is a label with more digits than a float keeps")
    return label


def _pair(token: bytes, previous: int) -> tuple[int, float]:
    digits, colon, value = token.partition(b":")
    if not (colon and digits.isdigit()):
        raise _fault(token, "is not index:value with a whole index of 0 or more")
    if len(digits) > 18 or (index := int(digits)) > MAX_FEATURES:
        raise _fault(token, f"has an index beyond the limit of {MAX_FEATURES:,}")
    if index <= previous:
        raise _fault(token, f"follows the index {previous}, but indices must increase along a line")
    return index, _number(value, token, "has a value that is not a number")


def _number(text: bytes, token: bytes, complaint: str) -> float:
    try:
        value = float(text.replace(b"_", b"?"))  # float() allows underscores
    except ValueError:
        raise _fault(token, complaint) from None
    if not abs(value) <= LARGEST_VALUE:
        raise _fault(token, f"is not a finite number of at most {LARGEST_VALUE:g} in size")
    return value


def _fault(token: bytes, complaint: str) -> InputError:
    return InputError(f"{quoted([token.decode(errors='replace')])} {complaint}")
