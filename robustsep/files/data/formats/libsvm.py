"""LIBSVM text: `label index:value index:value ... # comment`, one row a line.

`parse_lines` defines the format. Large files go through a compiled scanner, chunk by chunk, which hands back
any chunk with something unusual in it. So every error is worded in one place.
"""

import mmap
import re
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array
from robustsep.data.errors import InputError, require_memory
from robustsep.files.data.formats.libsvm_lines import NOT_A_ROW, Chunk, parse_lines
from robustsep.files.data.formats.sources import Content
from robustsep.files.data.request import Request, option, places, quoted
from robustsep.files.data.sparse import SparseFile
from robustsep.files.data.text import to_number
from robustsep.operators.threads import parallel_map

COMPILED_FROM = 2**20  # bytes; below this, loading Numba takes longer than it saves
CHUNK = 2**22
WEIGHTED = re.compile(rb"\s*([-+]?[\d.]+):([^\s#]*)")


def read_libsvm_data(content: Content, request: Request) -> SparseFile:
    """LIBSVM text as users have it, which may have `label:weight` in front, or a kernel's `0:?`."""
    if request.schema and request.schema.kernel_columns:
        request.options["zero_based"] = True
        content = re.sub(rb"(?<!\S)0:\?", b"0:0", content) if content.find(b"0:?") >= 0 else content
    if request.get("weight") != "label":
        if request.get("label") is not False and "weight" not in request.given:
            _require_no_weights(content, request)
        return read_libsvm(content, request)
    weights = {}
    lines = bytes(content).splitlines()
    for k, line in enumerate(lines):
        first = WEIGHTED.match(line)
        if first:
            weights[k + 1] = to_number(first[2].decode(errors="replace"))
            if weights[k + 1] is None:
                raise InputError(f"Line {k + 1}: {quoted([first[0].decode(errors='replace')])} is not label:weight.")
            lines[k] = first[1] + line[first.end() :]
    found = read_libsvm(b"\n".join(lines), request)
    return replace(found, weights=np.array([weights.get(line, 1.0) for line in found.rows.tolist()]))


def _require_no_weights(content: Content, request: Request) -> None:
    """Ask about lines that open with a pair, unless that can only be a feature."""
    rows = [line for line in content[: 2**18].splitlines() if line.partition(b"#")[0].strip()]
    pairs = [first for first in map(WEIGHTED.match, rows) if first]
    labels = {first[1] for first in pairs}
    if len(pairs) < len(rows) or not any(len(line.split()) > 1 for line in rows):
        return
    is_training = request.schema is None and request.ledger is None
    is_in_doubt = (is_training and len(labels) > 1) or (request.schema and request.schema.weight == "label")
    if is_in_doubt:
        raise InputError(
            f"The lines open with pairs such as {quoted([pairs[0][0].decode(errors='replace')])}. If those are "
            f"label:weight, use {option('weight', 'label')}. If the rows have no labels, use {option('label', False)}."
        )


def read_libsvm(content: Content, request: Request) -> SparseFile:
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
    elif len(rows) < len(lengths):
        request.note(f"Passed over {places('line', np.flatnonzero(lengths == NOT_A_ROW) + 1)}, blank or comments.")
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
    return SparseFile(X, None if unlabelled.any() else labels, rows + 1, "line", zero_based)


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
        from robustsep.files.data.formats import libsvm_scanner as scanner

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
            parse_lines(bytes(text), chunk, indices[room], values[room])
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
