"""CSV and its relatives. The first lines show the layout, and Arrow parses the rows of data."""

import contextlib
import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from robustsep.data.errors import InputError, require_memory
from robustsep.files.data.formats.header import SAMPLE, Row, Top, find_top
from robustsep.files.data.formats.layout import Grid, table_from, wanted_rows
from robustsep.files.data.formats.sources import Content, decoded, reading_as
from robustsep.files.data.request import Request, option
from robustsep.files.data.table import Table
from robustsep.files.data.text import to_number
from robustsep.operators.threads import thread_count

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
TYPED_FROM = 2**22  # bytes; a smaller file is read as text alone, in no time
MAX_TYPED_WIDTH = 2000  # with more columns, judging each takes longer than it saves
PLAIN_NUMBER = re.compile(r"[-+]?[0-9.]+([eE][-+]?[0-9]+)?")
BLOCK = 2**18  # bytes that are scanned at a time, and stay in the cache
LINE = re.compile(rb"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
ABOVE_TABLE = re.compile(r'\s*(#|$)|"?sep=.')
# "#" may also open a header ("#,name,size") or a row ("#N/A,1,2" or "#17,0.5,cat").
OPENS_WITH_HASH = re.compile(r"#[,;|]|#\t\S+\t|#[^\s,;|]+[,;\t|](.*[,;\t|])?\s*[-+]?[\d.]+\s*([,;\t|]|$)")


class Dialect(NamedTuple):
    separator: str
    quote: str | None = '"'
    escape: str | None = None


def read_delimited(content: Content, request: Request) -> Table:
    require_memory(4 * len(content), "Reading the table", "Save it as Parquet, or as LIBSVM text if sparse.")
    if content[:200].count(0) > 40:
        raise InputError(f"The file is not text, unless it needs {option('encoding', 'utf-16-le')}.")
    above = list(itertools.takewhile(_is_above_table, lines_of(content)))
    dialect = Dialect(_separator(content, above, request), '"' if request.get("quotes", True) else None)
    comments = [(number, _split(line.lstrip("# "), dialect)) for number, line in enumerate(above, 1) if line.strip()]
    first_rows = wanted_rows(_first_rows(content, len(above), dialect, request), request)
    sample = list(itertools.islice(first_rows, SAMPLE))
    top = find_top(sample, request, "line", comments[-1] if comments else None)
    if comments:
        _report_comments(comments[-1], top, request)
    opening = next(itertools.islice(LINE.finditer(content), top.first - 1, None))
    measured = _measured_columns(sample, top, request) if len(content) >= TYPED_FROM else []
    grid = parse_rows(content, opening.start(), top, dialect, request, measured)
    table = table_from(grid, top, request, first_is_quoted=opening[0].startswith(b'"'))
    del grid
    pa.default_memory_pool().release_unused()  # for X, which NumPy allocates
    return replace(table, decimal="." if measured else None)


def _measured_columns(sample: list[Row], top: Top, request: Request) -> list[int]:
    """The columns whose spelling cannot matter, since their first cells are varied numbers with decimal points."""
    needs_text = request.schema or request.ledger or not request.given.isdisjoint(("categorical", "drop_rows"))
    rows = [cells[:-1] for number, cells in sample if number >= top.first]  # the last is usually the label
    if needs_text or request.get("decimal") == "," or top.width > MAX_TYPED_WIDTH:
        return []
    measured = []
    for j, cells in enumerate(zip(*rows)):
        values = {cell for cell in cells if cell.lower() not in request.marks}
        is_varied = 2 * len(values) > SAMPLE and all(map(PLAIN_NUMBER.fullmatch, values))
        if is_varied and any(to_number(cell, ",") is None for cell in values):
            measured.append(j)
    return measured


def lines_of(content: Content) -> Iterator[str]:
    for line in LINE.finditer(content):
        try:
            yield line[0].decode()
        except UnicodeError:
            decoded(content)  # which names the line


def parse_rows(
    content: Content, start: int, top: Top, dialect: Dialect, request: Request, measured: Sequence[int] = ()
) -> Grid:
    """The rows from the byte `start` on. Arrow reads on all cores if they are a line each, and equally wide.

    It is quicker still if the `measured` columns go straight into floats, which is tried first.
    """
    has_quotes = dialect.quote is not None and content.find(dialect.quote.encode(), start) >= 0
    body, tidy = _tidied(content, start, dialect if has_quotes else dialect._replace(quote=None))
    if has_quotes:
        _require_no_quote_in_number(body, top.first)
    for floats in dict.fromkeys([tuple(measured), ()]):
        with contextlib.suppress(pa.ArrowInvalid):
            cells = _read(body, top.width, tidy, _types(top.width, floats, request))
            # Among floats, a row of gaps could not be told from a blank one.
            is_unclear = floats and pc.any(pc.equal(cells.columns[-1][:-1], "")).as_py()
            if not is_unclear and (not has_quotes or cells.num_rows == _count_lines(body)):
                return Grid(cells, top.first + np.arange(cells.num_rows), {}, "line")

    decoded(content)
    odd: list[Any] = []
    text = bytes(body).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    with reading_as("a table, perhaps for a quotation mark that is not closed"):
        cells = _read(text, top.width, tidy, _types(top.width, (), request), odd)
    is_odd = np.zeros(cells.num_rows + len(odd), bool)
    is_odd[[row.number - 1 for row in odd]] = True
    breaks = np.zeros(len(is_odd), int)
    breaks[is_odd] = [row.text.count("\n") for row in odd]
    if has_quotes:
        breaks[~is_odd] = sum(pc.count_substring(column, "\n").fill_null(0).to_numpy() for column in cells.columns)
    numbers = top.first + np.arange(len(breaks)) + np.cumsum(breaks) - breaks
    texts = dict(zip(numbers[is_odd].tolist(), (row.text for row in odd)))
    grid = Grid(cells, numbers[~is_odd], {number: _split(text, tidy) for number, text in texts.items()}, "line")
    for number in numbers[breaks > 0].tolist():
        if number in texts:
            raise _loose_quote(number)
        _require_no_rows_within((number, grid.row(number)), tidy, request)
    return grid


def _types(width: int, floats: Sequence[int], request: Request) -> Any:
    """Arrow's options to read these columns as floats, and the others as text in which no mark is lost."""
    types = {str(j): pa.string() for j in range(width)} | {str(j): pa.float64() for j in floats}
    gaps = [*request.marks, *map(str.upper, request.marks)] if floats else [""]
    return arrow_csv.ConvertOptions(column_types=types, null_values=gaps, strings_can_be_null=not floats)


def _read(body: Any, width: int, dialect: Dialect, types: Any, odd: list[Any] | None = None) -> Any:
    """The rows as an Arrow table. With `odd`, rows of other widths go there, and cells may span lines."""

    def set_aside(row: Any) -> str:
        assert odd is not None
        odd.append(row)
        return "skip"

    is_plain = odd is None
    names = [str(j) for j in range(width)]
    block_size = min(max(2**20 if is_plain else 2**25, 2**14 * width), 2**30)
    return arrow_csv.read_csv(
        pa.BufferReader(body),
        arrow_csv.ReadOptions(column_names=names, block_size=block_size, use_threads=is_plain and thread_count() > 1),
        arrow_csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote or False,
            escape_char=dialect.escape or False,
            ignore_empty_lines=False,
            newlines_in_values=not is_plain,
            invalid_row_handler=None if is_plain else set_aside,
        ),
        types,
    )


def _tidied(content: Content, start: int, dialect: Dialect) -> tuple[Any, Dialect]:
    """The text as Arrow needs it: one byte between two cells, and no space before a quotation mark."""
    separator = dialect.separator.encode()
    quote = (dialect.quote or "").encode()
    if separator == b" ":
        padding = (b"  ", b"\t", b" \n", b" \r", b"\n ", b"\r ")
        if content[start : start + 1] == b" " or content[-1:] == b" " or any(content.find(p) >= 0 for p in padding):
            return b"\n".join(b" ".join(line.split()) for line in content[start:].splitlines()), dialect
        return memoryview(content)[start:], dialect
    body: Any = memoryview(content)[start:]
    if quote and content.find(b" ", start) >= 0 and re.search(b" " + quote, body):
        body = re.sub(rb"(?m)(^|%s) +%s" % (re.escape(separator), quote), rb"\1" + quote, content[start:])
    if len(separator) > 1:
        return bytes(body).replace(separator, b"\x1f"), dialect._replace(separator="\x1f")
    return body, dialect


def _count_lines(body: Any) -> int:
    text = np.frombuffer(body, np.uint8)[:-1]
    blocks = (text[start : start + BLOCK] for start in range(0, len(text), BLOCK))
    return 1 + sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)


def _require_no_quote_in_number(body: Any, first: int) -> None:
    """Refuse a cell such as "38"00, which Arrow reads as 3800."""
    text = np.frombuffer(body, np.uint8)
    for start in range(0, len(text), BLOCK):
        after = start + 1 + np.flatnonzero(text[:-1][start : start + BLOCK] == ord('"'))
        for place in after[(text[after - 2] - ord("0") < 10) & (text[after] - ord("0") < 10)].tolist():
            if re.search(rb'"[-+.,\d]+"\Z', bytes(body[max(place - 40, 0) : place])):
                raise InputError(f"Line {first + _count_lines(body[:place]) - 1} has a quotation mark within a number.")


def _require_no_rows_within(row: Row, dialect: Dialect, request: Request) -> None:
    """Refuse a quoted cell whose lines would be rows if its marks were text, as two ditto marks make one."""
    number, cells = row
    for j, cell in enumerate(cells):
        if dialect.separator in cell and ("\n" in cell or "\r" in cell) and request.get("quotes") is None:
            first, *later = (line.count(dialect.separator) for line in re.split(r"\r\n?|\n", cell))
            if first >= len(cells) - 1 - j and max(later) >= j:
                raise _loose_quote(number, f" If the lines are one cell, use {option('quotes', True)}.")


def _loose_quote(number: int, advice: str = "") -> InputError:
    return InputError(
        f"Line {number} has a quotation mark that is not closed on that line, and would swallow the rows below. "
        f"Correct it, or read such marks as text with {option('quotes', False)}.{advice}"
    )


def _is_above_table(line: str) -> bool:
    return bool(ABOVE_TABLE.match(line)) and not OPENS_WITH_HASH.match(line)


def _report_comments(last: Row, top: Top, request: Request) -> None:
    number, cells = last
    done = f"Read the lines up to {number} as comments."
    if top.header is cells:
        request.note(f"{done} The last of them names the columns.")
    elif len(cells) == top.width:
        request.warn(done)
    else:
        request.note(done)


def _reader(lines: Iterable[str], dialect: Dialect) -> Any:
    """For the few lines that may differ in width from the rows of data, which Arrow does not split."""
    if dialect.separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    quoting: Any = csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE
    return csv.reader(
        lines, delimiter=dialect.separator, quotechar=dialect.quote, quoting=quoting, skipinitialspace=True
    )


def _split(line: str, dialect: Dialect) -> list[str]:
    return next(_reader([line[: csv.field_size_limit()]], dialect), [])


def _first_rows(content: Content, skip: int, dialect: Dialect, request: Request) -> Iterator[Row]:
    reader = _reader(itertools.islice(lines_of(content), skip, None), dialect)
    number = skip + 1
    try:
        for cells in reader:
            if skip + reader.line_num > number:
                _require_no_rows_within((number, cells), dialect, request)
            if len(cells) == 1 and cells[0].startswith(("#", "```")):
                request.comments.add(number)
            else:
                yield number, cells
            number = skip + reader.line_num + 1
    except csv.Error:
        raise _loose_quote(number) from None


def _separator(content: Content, above: Sequence[str], request: Request) -> str:
    """The one that cuts most lines into equally many cells. Commas come late: they may be decimal marks."""
    given = request.get("separator")
    if given is not None:
        separator = SEPARATOR_NAMES.get(given.lower(), given)
        if len(separator) != 1 or separator in '"\r\n\0':
            raise InputError(f"{option('separator')} must be one character, 'tab' or 'space', not {given!r}.")
        return separator
    declared = re.match(r'"?sep=([^"\r\n\0])', above[0]) if above else None
    if declared:
        return declared[1]
    below = filter(str.strip, itertools.islice(lines_of(content), len(above), None))
    lines = list(itertools.islice(below, SAMPLE))

    def agreement(separator: str) -> float:
        dialect = Dialect(separator, '"' if request.get("quotes", True) else None)
        widths = Counter(len(_split(line, dialect)) for line in lines if separator in line)
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max("\t;|,", key=agreement)
    return " " if agreement(best) < len(lines) / 2 and agreement(" ") > agreement(best) else best
