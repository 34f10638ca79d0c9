"""The compiled scanner for well-formed LIBSVM text. It declines anything else, and never words an error.

A number is m * 10^e with a whole m. If both factors are exact floats, one operation rounds correctly.
Otherwise the product is taken to about 100 bits, as a sum of two floats, and accepted if both ends of its
error interval round alike. The few numbers left over go to Python's float().
"""

from fractions import Fraction
from typing import Any

import numpy as np

from robustsep.data.arrays import LARGEST_VALUE, Array
from robustsep.data.errors import MAX_FEATURES
from robustsep.operators.jit import compiled_strictly

SPACE, TAB, NEWLINE, RETURN, HASH, COLON, PLUS, MINUS, POINT, ZERO, LETTER_E = b" \t\n\r#:+-.0e"
QID = tuple(b"qid:")
LOWEST, HIGHEST = -250, 150  # powers of ten within which no partial product leaves the normal floats
_EXACT = [Fraction(10) ** e for e in range(LOWEST, HIGHEST + 1)]
POWERS = np.array([[float(power), float(power - Fraction(float(power)))] for power in _EXACT])
ONE = np.uint64(1)  # positions are unsigned, which spares each access a test for a negative index


def scan(text: memoryview, newlines: int, indices: Array, values: Array) -> tuple[Any, ...] | None:
    """Fill `indices` and `values`, and return what a Chunk records, or None to decline."""
    if text[-1] != NEWLINE:  # every loop below stops at a newline, and so needs no other bound
        text, newlines = memoryview(bytes(text) + b"\n"), newlines + 1
    labels, lengths = np.empty(newlines), np.empty(newlines, np.int64)
    postponed = np.empty((len(values) + newlines, 3), np.int64)
    done, count, *facts = _scan(np.frombuffer(text, np.uint8), labels, lengths, indices, values, postponed)
    if not done:
        return None
    for slot, start, end in postponed[:count].tolist():
        value = float(bytes(text[start:end]))
        if not 0 < abs(value) <= (LARGEST_VALUE if slot >= 0 else 2**52):
            return None
        (values if slot >= 0 else labels)[max(slot, ~slot)] = value
    return labels, lengths, *facts


@compiled_strictly
def count(text: Array) -> tuple[int, int]:
    """How many colons and newlines there are."""
    colons = newlines = 0
    for start in range(0, len(text), 2**15):
        block = text[start : start + 2**15]
        some_colons = some_newlines = np.uint16(0)  # narrow sums fill the vector registers
        for i in range(len(block)):
            some_colons = np.uint16(some_colons + (block[i] == COLON))
            some_newlines = np.uint16(some_newlines + (block[i] == NEWLINE))
        colons += int(some_colons)
        newlines += int(some_newlines)
    return colons, newlines


@compiled_strictly
def _halves(x: float) -> tuple[float, float]:
    """Two floats of 26 bits that sum to x, so that their products are exact (Dekker)."""
    scaled = 134217729.0 * x
    high = scaled - (scaled - x)
    return high, x - high


@compiled_strictly
def _rounded(m: int, e: int, truncated: bool) -> float:
    """The float nearest to m * 10^e, or NaN if unsure. If digits were cut off, m may be up to 1 larger."""
    if m == 0:
        return 0.0
    if m < 2**53 and -22 <= e <= 22:
        return m / POWERS[-e - LOWEST, 0] if e < 0 else m * POWERS[e - LOWEST, 0]
    if not LOWEST <= e <= HIGHEST:
        return np.nan
    power, power_rest, whole = POWERS[e - LOWEST, 0], POWERS[e - LOWEST, 1], float(m)
    high = whole * power
    (a, b), (c, d) = _halves(whole), _halves(power)
    low = ((a * c - high) + a * d + b * c) + b * d + (whole * power_rest + (m - int(whole)) * power)
    doubt = high * 2.0**-95
    least, most = high + (low - doubt), high + (low + doubt + truncated * power)
    return least if least == most and most <= LARGEST_VALUE else np.nan


@compiled_strictly
def _scan(text: Array, labels: Array, lengths: Array, indices: Array, values: Array, postponed: Array) -> Any:
    declined = (False, 0, 0, 0, False)
    i: Any = np.uint64(0)
    size = waiting = largest = 0
    zero_line, has_qid = -1, False
    for line in range(len(labels)):
        first, previous, tokens = size, -1, 0
        labels[line] = np.nan
        while True:
            while text[i] == SPACE or text[i] == TAB:
                i += ONE
            if text[i] < SPACE or text[i] == HASH:
                break
            tokens += 1

            # "qid:7", or the index before a value, or nothing before the label
            start, index = i, 0
            if tokens == 2 and previous < 0 and text[i] == QID[0]:
                for letter in QID:
                    if text[i] != letter:
                        return declined
                    i += ONE
                start, has_qid = i, True
                while ZERO <= text[i] <= ZERO + 9:
                    i += ONE
                if i == start or (text[i] > SPACE and text[i] != HASH):
                    return declined
                continue
            while ZERO <= text[i] <= ZERO + 9:
                index = 10 * index + (text[i] - ZERO)
                i += ONE
            is_label = text[i] != COLON
            if is_label:
                if tokens > 1:
                    return declined
                i = start
            elif i == start or i - start > 18 or not previous < index <= MAX_FEATURES:
                return declined
            else:
                i += ONE

            # the number: a sign, digits with perhaps a point among them, and an exponent
            start, negative = i, text[i] == MINUS
            i += np.uint64(negative or text[i] == PLUS)
            m, e, truncated, digits_from = 0, 0, False, i
            while ZERO <= text[i] <= ZERO + 9:
                if m < 9 * 10**17:
                    m = 10 * m + (text[i] - ZERO)
                else:
                    e, truncated = e + 1, True
                i += ONE
            if text[i] == POINT:
                i, digits_from = i + ONE, digits_from + ONE
                while ZERO <= text[i] <= ZERO + 9:
                    if m < 9 * 10**17:
                        m, e = 10 * m + (text[i] - ZERO), e - 1
                    else:
                        truncated = True
                    i += ONE
            if i == digits_from:
                return declined
            if text[i] | 32 == LETTER_E:
                i += ONE
                sign, exponent = -1 if text[i] == MINUS else 1, 0
                i += np.uint64(text[i] == MINUS or text[i] == PLUS)
                digits_from = i
                while ZERO <= text[i] <= ZERO + 9:
                    exponent = 10 * exponent + (text[i] - ZERO)
                    i += ONE
                if i == digits_from or i - digits_from > 9:
                    return declined
                e += sign * exponent
            if text[i] > SPACE and text[i] != HASH:
                return declined
            value = _rounded(m, e, truncated)

            if value != value:
                postponed[waiting, 0] = ~line if is_label else size
                postponed[waiting, 1], postponed[waiting, 2] = start, i
                waiting += 1
            if is_label:
                if value >= 2**53 and e >= 0:  # perhaps two whole numbers that round alike
                    return declined
                labels[line] = -value if negative else value
                continue
            if index == 0 and zero_line < 0:
                zero_line = line
            previous = index
            if value != 0:
                indices[np.uint64(size)], values[np.uint64(size)] = index - 1, -value if negative else value
                size += 1

        if text[i] == HASH:
            while text[i] != NEWLINE and text[i] != RETURN:
                i += ONE
        i += np.uint64(text[i] == RETURN)
        if text[i] != NEWLINE:
            return declined
        i += ONE
        lengths[line], largest = size - first if tokens else -1, max(largest, previous)
    return True, waiting, largest, zero_line, has_qid
