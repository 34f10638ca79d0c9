"""LIBSVM text: `label index:value index:value ... # comment`, one row a line.

`_parse_lines` defines the format. Large files go through a compiled scanner, chunk by chunk, which hands back
any chunk with something unusual in it. So every error is worded in one place.
"""

import math
import mmap
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from formulations.arrays import LARGEST_VALUE, Array
from formulations.errors import MAX_FEATURES, InputError, require_memory
from robustsep.files.data.cells import EXACT_INTEGERS
from robustsep.files.data.request import Request, option, places, quoted
from robustsep.files.data.sources import Content
from robustsep.files.data.sparse import SparseRows
from robustsep.threads import parallel_map

COMPILED_FROM = 2**20  # bytes; below this, loading Numba takes longer than it saves
CHUNK = 2**22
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


def read_libsvm(content: Content, request: Request) -> SparseRows:
    if request.get("label") not in (None, False, 1, "1", "label"):
        raise InputError(f"A LIBSVM file has its label first on each line, so {option('label')} does not apply.")
    chunks, indices, values = _parse(content)
    line, zero_lines = 1, []
    for chunk in chunks:
        if chunk.fault:
            raise InputError(f"Line {line + chunk.fault[0]}: {chunk.fault[1]}.")
        zero_lines += [line + chunk.zero_line] * (chunk.zero_line >= 0)
        line += len(chunk.lengths)
    lengths = np.concatenate([chunk.lengths for chunk in chunks])
    rows = np.flatnonzero(lengths != NOT_A_ROW)
    if not len(rows):
        raise InputError("The file has no rows of data.")
    labels = np.concatenate([chunk.labels for chunk in chunks])[rows]
    unlabelled = np.isnan(labels)
    if unlabelled.any() and not unlabelled.all() and request.get("label") is not False:
        raise InputError(f"There is no label in {places('line', rows[unlabelled] + 1)}.")
    if unlabelled.all() and len(blank := np.flatnonzero(lengths[rows[0] : rows[-1]] == NOT_A_ROW)):
        request.warn(f"Passed over {places('line', blank + rows[0] + 1)}. A row of zeros is written as 1:0.")
    if any(chunk.has_qid for chunk in chunks):
        request.warn("Ignored the qid fields, which group rows for ranking.")

    size = _close_gaps(chunks, indices, values)
    indices, values = indices[:size], values[:size]
    zero_based = _is_zero_based(zero_lines, request)
    if zero_based:
        indices += 1
    indptr = np.concatenate([[0], np.cumsum(lengths[rows])]).astype(np.int32 if size < 2**31 else np.int64)
    width = max(max(chunk.largest for chunk in chunks) + zero_based, 1)
    X = sp.csr_array((values, indices, indptr), (len(rows), width))
    return SparseRows(X, None if unlabelled.any() else labels, rows + 1, "line", zero_based)


def _is_zero_based(zero_lines: list[int], request: Request) -> bool:
    stated = request.get("zero_based", request.schema.zero_based if request.schema else None)
    if zero_lines and stated is False:
        raise InputError(
            f"Line {zero_lines[0]} has the index 0, but indices were to start at 1. "
            f"If this file counts from 0, use {option('zero_based', True)}."
        )
    if zero_lines and stated is None:
        request.note(f"Indices start at 0, as line {zero_lines[0]} shows.")
    return bool(zero_lines or stated)


def _parse(content: Content) -> tuple[list[Chunk], Array, Array]:
    chunks, start = [], 0
    while start < len(content):
        end = content.find(b"\n", start + CHUNK) + 1 or len(content)
        chunks.append(Chunk(start, end))
        start = end
    compiled = len(content) >= COMPILED_FROM
    if compiled:
        from robustsep.files.data import libsvm_scanner as scanner

    def count(chunk: Chunk) -> tuple[int, int]:
        if not compiled:
            return content[chunk.start : chunk.end].count(b":"), 0
        counts = scanner.count(np.frombuffer(content, np.uint8)[chunk.start : chunk.end])
        _release(content, chunk)
        return counts

    counts = parallel_map(count, chunks)
    offsets = np.cumsum([0, *(colons for colons, _ in counts)])
    require_memory(12 * offsets[-1], f"A sparse matrix with {offsets[-1]:,} entries")
    indices, values = np.empty(offsets[-1], np.int32), np.empty(offsets[-1])

    def parse(k: int) -> None:
        chunk, room = chunks[k], slice(offsets[k], offsets[k + 1])
        chunk.offset = room.start
        text = memoryview(content)[chunk.start : chunk.end]
        if compiled and (scanned := scanner.scan(text, counts[k][1], indices[room], values[room])):
            chunk.labels, chunk.lengths, chunk.largest, chunk.zero_line, chunk.has_qid = scanned
        elif not any(earlier.fault for earlier in chunks[:k]):
            _parse_lines(bytes(text), chunk, indices[room], values[room])
        _release(content, chunk)

    parallel_map(parse, range(len(chunks)))
    return chunks, indices, values


def _release(content: Content, chunk: Chunk) -> None:
    """Hand a mapped file's pages back to the system's cache, so that they do not count as our memory."""
    if isinstance(content, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        start = chunk.start - chunk.start % mmap.PAGESIZE
        content.madvise(mmap.MADV_DONTNEED, start, chunk.end - start)


def _close_gaps(chunks: list[Chunk], indices: Array, values: Array) -> int:
    """Each colon was given room, which zeros and comments did not use. Returns the number of entries."""
    size = 0
    for chunk in chunks:
        used = int(np.maximum(chunk.lengths, 0).sum())
        if chunk.offset != size:
            for array in (indices, values):
                array[size : size + used] = array[chunk.offset : chunk.offset + used]
        size += used
    return size


def _parse_lines(text: bytes, chunk: Chunk, indices: Array, values: Array) -> None:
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
