"""CSV and its relatives. The csv module reads them, and Arrow reads large ones that have a row a line."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from robustsep.data.errors import InputError, require_memory
from robustsep.files.data.header import SAMPLE, find_top
from robustsep.files.data.layout import gather, wanted_rows
from robustsep.files.data.request import Request, option, places
from robustsep.files.data.sources import Content, decoded
from robustsep.files.data.table import Row, Table

ARROW_FROM = 2**21  # bytes; below this, importing Arrow takes longer than it saves
ARROW_WIDTH = 5000  # beyond this many columns, the cost of each outweighs the gain
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def read_delimited(content: Content, request: Request) -> Table:
    require_memory(4 * len(content), "Reading the table", "Save it as Parquet, or as LIBSVM text if sparse.")
    if np.frombuffer(content, np.uint8).max() > 127:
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
        like_a_row = comment and len(comment[1]) == top.width and not named
        (request.warn if like_a_row else request.note)(f"Read the lines up to {last + 1} as comments.{named}")
    drops = request.get("drop_rows") or (request.schema and request.schema.dropped_rows)
    if len(content) >= ARROW_FROM and top.width <= ARROW_WIDTH and not drops:
        from robustsep.files.data.delimited_arrow import read_with_arrow

        start = sum(len(line.encode()) for line in itertools.islice(_lines(content), top.first - 1))
        end = len(content) - len(content[-4096:]) + len(content[-4096:].rstrip(b"\r\n"))
        if table := read_with_arrow(memoryview(content)[start:end], top, sample, separator, request):
            return table
    return gather(itertools.chain(sample, rows), top, "line", request)


class _Stream(io.RawIOBase):
    """As BytesIO, which would copy a mapped file."""

    def __init__(self, content: Content) -> None:
        self.rest = memoryview(content)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = min(len(buffer), len(self.rest))
        buffer[:size], self.rest = self.rest[:size], self.rest[size:]
        return size


def _lines(content: Content, skip: int = 0) -> Iterator[str]:
    return itertools.islice(io.TextIOWrapper(io.BufferedReader(_Stream(content)), "utf-8", newline=""), skip, None)


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _split(line: str, separator: str) -> list[str]:
    return next(_reader([line[: csv.field_size_limit()]], separator), [])


def _separator(content: Content, comments: list[str], request: Request) -> str:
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


def _is_comment(cells: list[str], started: bool) -> bool:
    """For a line that does not have the table's width."""
    if len(cells) == 1:
        return cells[0].startswith(("#", "```"))
    return started and bool(cells) and re.match(r"#(\s|$)", cells[0]) is not None


def _rows(content: Content, skip: int, separator: str, request: Request) -> Iterator[Row]:
    reader = _reader(_lines(content, skip), separator, strict=True)
    number, width, comments = skip + 1, 0, []
    try:
        for cells in reader:
            if len(cells) != width and _is_comment(cells, started=width > 0):
                comments.append(number)
            else:
                yield number, cells
                width = len(cells) or width
            number = skip + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {number} has a quotation mark that is not closed right ({error}).") from None
    if comments:
        request.warn(f"Passed over {places('line', comments)} as comments.")
