"""CSV and its relatives. The csv module reads them, and Arrow reads large ones that have a row a line."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from formulations.errors import InputError, require_memory
from robustsep.files.cells import EXACT_INTEGERS, missing_marks, to_number
from robustsep.files.layout import SAMPLE, Row, Top, find_top, gather, is_filled, make_table, wanted_rows
from robustsep.files.request import Request, option, places
from robustsep.files.sources import Content, decoded
from robustsep.files.table import Table
from robustsep.threads import parallel_map

ARROW_FROM = 2**21  # bytes; below this, importing Arrow takes longer than it saves
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def read_delimited(content: Content, request: Request) -> Table:
    require_memory(3 * len(content), "Reading the table", "Save it as Parquet, or as LIBSVM text if sparse.")
    content = bytes(content)
    if not content.isascii():
        decoded(content)
    if content[:200].count(0) > 40:
        raise InputError(f"The file is not text, unless it needs {option('encoding', 'utf-16-le')}.")
    comments = list(itertools.takewhile(lambda line: re.match(r'\s*(#|$)|"?sep=.', line), _lines(content)))
    separator = _separator(content, comments, request)
    # "#" may also open a header ("#,name,size") or a row ("#N/A,1,2").
    last = next((k for k in reversed(range(len(comments))) if comments[k].strip()), None)
    if last is not None and re.match(rf"#([A-Z/0]+[!?]?)?{re.escape(separator)}(?<! )", comments[last]):
        comments, last = comments[:last], None
    comment = None if last is None else (last + 1, _split(comments[last].lstrip("# "), separator))

    rows = wanted_rows(_rows(content, len(comments), separator, request), request, "line")
    sample = list(itertools.islice(rows, SAMPLE))
    top = find_top(sample, request, "line", comment)
    if last is not None:
        named = " The last of them names the columns." if comment and top.header is comment[1] else ""
        request.note(f"Read the lines up to {last + 1} as comments.{named}")
    drops = request.get("drop_rows") or (request.schema and request.schema.dropped_rows)
    if len(content) >= ARROW_FROM and not drops and (table := _with_arrow(content, top, separator, request)):
        return table
    return gather(itertools.chain(sample, rows), top, "line")


def _lines(content: bytes, skip: int = 0) -> Iterator[str]:
    return itertools.islice(io.TextIOWrapper(io.BytesIO(content), "utf-8", newline=""), skip, None)


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _split(line: str, separator: str) -> list[str]:
    return next(_reader([line[: csv.field_size_limit()]], separator), [])


def _separator(content: bytes, comments: list[str], request: Request) -> str:
    """The one that cuts most lines into equally many cells. Commas come late: they may be decimal marks."""
    if (given := request.get("separator")) is not None:
        separator = SEPARATOR_NAMES.get(given.lower(), given)
        if len(separator) != 1 or separator in '"\r\n':
            raise InputError(f"{option('separator')} must be one character, 'tab' or 'space', not {given!r}.")
        return separator
    if comments and (declared := re.match(r'"?sep=([^"\r\n])', comments[0])):
        return declared[1]
    lines = list(itertools.islice(filter(str.strip, _lines(content, len(comments))), SAMPLE))

    def agreement(separator: str) -> float:
        widths = Counter(len(_split(line, separator)) for line in lines if separator in line)
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max("\t;|,", key=agreement)
    return " " if agreement(best) < len(lines) / 2 and agreement(" ") > agreement(best) else best


def _rows(content: bytes, skip: int, separator: str, request: Request) -> Iterator[Row]:
    reader = _reader(_lines(content, skip), separator, strict=True)
    number, width, comments = skip + 1, 0, []
    try:
        for cells in reader:
            if len(cells) != width and cells and cells[0].startswith(("# ", "```")):
                comments.append(number)
            else:
                yield number, cells
                width = len(cells) or width
            number = skip + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {number} has a quotation mark that is not closed right ({error}).") from None
    if comments:
        request.warn(f"Passed over {places('line', comments)} as comments.")


def _with_arrow(content: bytes, top: Top, separator: str, request: Request) -> Table | None:
    """The same table as `gather` makes, or None if the file is not plain enough to be sure of that."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    start = sum(len(line.encode()) for line in itertools.islice(_lines(content), top.first - 1))
    end = len(content) - len(content[-4096:]) + len(content[-4096:].rstrip(b"\r\n"))
    names = list(map(str, range(top.width)))
    try:
        arrow = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[start:end]),
            arrow_csv.ReadOptions(column_names=names, block_size=max(2**22, 4096 * top.width)),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if arrow.num_rows != content.count(b"\n", start, end) + 1:
        return None
    decimal = request.get("decimal")
    if decimal is None and separator != "," and content.find(b",", start) >= 0:
        # Commas among the cells may be decimal marks. Where the file leaves doubt, `cells` judges the text.
        seen = (cell for column in arrow.columns for cell in column[:SAMPLE].to_pylist())
        evident = any(to_number(cell, ",") is not None and to_number(cell, ".") is None for cell in seen)
        decimal = "," if evident and content.find(b".", start) < 0 else "unknown"
    marks = pa.array(list(missing_marks(request)))
    columns = parallel_map(lambda column: _converted(column, decimal, marks), arrow.columns)
    if _is_irregular(columns, separator):
        return None
    if decimal == "," and request.get("decimal") is None:
        request.note("Read numbers as in 1 234,5.")
    return make_table(top, columns, np.arange(arrow.num_rows) + top.first, "line")


def _converted(column: Any, decimal: str | None, marks: Any) -> Any:
    """Floats if every cell is plainly a number or a gap, else the texts."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def attempts() -> Iterator[Any]:
        if decimal == "unknown" or (decimal == "," and pc.any(pc.match_substring(column, ".")).as_py()):
            return
        plain = pc.replace_substring(column, ",", ".") if decimal == "," else column
        yield plain
        plain = pc.ascii_trim_whitespace(plain)
        yield pc.if_else(pc.is_in(pc.ascii_lower(plain), marks), "nan", plain)

    for texts in attempts():
        try:
            pc.cast(texts[:SAMPLE], pa.float64())  # a cast is slow to fail on a whole column of words
            numbers = np.concatenate([np.from_dlpack(part) for part in pc.cast(texts, pa.float64()).chunks])
        except pa.ArrowInvalid:
            continue
        if not (np.abs(numbers) >= EXACT_INTEGERS).any():
            return numbers
    coded = column.dictionary_encode().combine_chunks()
    return np.array(coded.dictionary.to_pylist(), object)[np.from_dlpack(coded.indices)].tolist()


def _is_irregular(columns: list[Any], separator: str) -> bool:
    """Whether there are blank rows, quotes after a space, or runs of spaces that are one separator."""
    texts = [set(cells) for cells in columns if isinstance(cells, list)]
    if any(cell.startswith(" ") and '"' in cell for cells in texts for cell in cells):
        return True
    if separator == " " and any("" in cells for cells in texts):
        return True
    gaps = [np.isnan(cells) for cells in columns if not isinstance(cells, list)]
    if separator == " " and any(gap.any() for gap in gaps):
        return True
    blank = np.flatnonzero(np.all(gaps, axis=0)) if gaps else range(len(columns[0]))
    return any(not any(is_filled(cells[row]) for cells in columns) for row in blank)
