"""ARFF, as Weka and OpenML write it, and KEEL's variant: a header that declares the columns, and then CSV."""

import re
from dataclasses import replace

from robustsep.data.errors import InputError, require_memory
from robustsep.files.data.formats.delimited import Dialect, parse_rows
from robustsep.files.data.formats.header import Top
from robustsep.files.data.formats.layout import table_from
from robustsep.files.data.formats.sources import Content, decoded
from robustsep.files.data.request import Request, option, quoted
from robustsep.files.data.table import Table
from robustsep.files.data.text import looks_numeric

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
ATTRIBUTE = re.compile(rf"(?im)^\s*@attribute\s+({QUOTED}|[^\s{{]+)\s*(.*?)\s*$")
SPARSE_ENTRY = re.compile(rf"(\d+)\s+({QUOTED}|[^,}}]*)")


def read_arff(content: Content, request: Request) -> Table:
    text = re.sub(r"\r\n?", "\n", decoded(content))
    head, *body = re.split(r"(?im)^[ \t]*@data[ \t]*(?:%.*)?$", text, maxsplit=1)
    attributes = [(_unquoted(name), kind) for name, kind in ATTRIBUTE.findall(head)]
    if not body or not attributes or not body[0].strip():
        raise InputError("An ARFF file needs @attribute lines, then @data, then rows.")
    values = {j: _nominal_values(kind) for j, (_, kind) in enumerate(attributes) if kind.startswith("{")}
    top = Top([name for name, _ in attributes], head.count("\n") + 2, len(attributes))
    request.note(f"Read the lines up to {top.first - 1} as the ARFF header.")

    lines = body[0].split("\n")[1:]
    zeros = [values[j][0] if j in values else "0" for j in range(top.width)]
    require_memory(16 * len(lines) * top.width, "The file as a dense table", "Save it as LIBSVM text.")
    for k, line in enumerate(lines):
        if line.lstrip().startswith("%"):
            lines[k] = "#"
        elif line.lstrip().startswith("{"):
            lines[k] = _dense_row(line, zeros, top.first + k)
    rows = "\n".join(lines).replace("<null>", "?")
    quote = '"' if re.search(r'(?m)(^|,)\s*"', rows) else "'"
    table = table_from(parse_rows(rows.encode(), 0, top, Dialect(",", quote, "\\"), request), top, request)

    names = list(table.columns)
    outputs = re.findall(r"(?im)^\s*@outputs?\s+(.*?)\s*$", head)
    targets = table.many(outputs)
    if len(targets) > 1 and "label" not in request.given and request.schema is None:
        raise InputError(f"The file has the outputs {quoted(targets)}. Choose one with {option('label')}.")
    label = table.one(request.get("label")) if request.get("label") else (targets or names)[-1]
    # Classes such as {0, 1} stay numbers, as they are in any other file.
    nominal = [names[j] for j, words in values.items() if names[j] != label or not all(map(looks_numeric, words))]
    return replace(table, label=targets[0] if targets else None, categorical=nominal)


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if re.fullmatch(QUOTED, text) else text


def _nominal_values(kind: str) -> list[str]:
    """The values between the braces, as they are written."""
    return [value.strip() for value in re.findall(rf"\s*({QUOTED}|[^,]+)", kind[1:].rpartition("}")[0])] or ["?"]


def _dense_row(line: str, zeros: list[str], number: int) -> str:
    """A sparse row, `{1 0.5, 3 yes}`, in full. What it leaves out is 0, or a nominal column's first value."""
    if not re.fullmatch(rf"\s*\{{\s*(?:(?>{SPARSE_ENTRY.pattern})\s*,?\s*)*+\}}\s*", line):
        raise InputError(f"Line {number} is not a sparse row such as {{1 0.5, 3 yes}}.")
    cells = list(zeros)
    for index, value in SPARSE_ENTRY.findall(line):
        if int(index) >= len(cells):
            raise InputError(f"Line {number} has the index {index}, but there are {len(cells)} attributes.")
        cells[int(index)] = value
    return ",".join(cells)
