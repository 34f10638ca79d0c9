"""From a path to its bytes, unpacked, and to the kind of file that they are."""

import bz2
import gzip
import io
import lzma
import mmap
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from robustsep.data.errors import InputError, require_memory
from robustsep.files.data.request import Request, option, quoted

Content: TypeAlias = Any  # bytes, or a memory map of them

HEAD = 2**18
MAPPED_FROM = 2**24
COMPRESSED: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, rb"\xfd7zXZ": lzma.open}
UNSUPPORTED = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as xlsx or CSV",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it, or use gzip, bzip2, xz or zip",
    rb"(?s).{257}ustar": "a tar archive. Unpack it and name the file to read",
    rb"\s*(\{\s*\"|\[\s*[\[{])": "JSON. Save it as CSV",
    rb"(?i)\s*<(\?xml|!doctype|html)": "a web page or XML, not a table",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the data with `git lfs pull`",
}


def read_source(path: Path, request: Request) -> tuple[str, Content]:
    """The kind of file ("csv", "arff", "libsvm", "xlsx", "parquet" or "numpy") and its content. Text is UTF-8."""
    try:
        with path.open("rb") as file:
            large = path.stat().st_size >= MAPPED_FROM
            content: Content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if large else file.read()
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.") from None
    for magic, opener in COMPRESSED.items():
        if re.match(magic, content[:8]):
            with reading_as("a compressed file"):
                content = _unpacked(opener(io.BytesIO(content)))
            break
    name = path.name
    if content[:4] == b"PK\x03\x04":
        with reading_as("a zip archive"), zipfile.ZipFile(io.BytesIO(content)) as archive:
            require_memory(2 * sum(member.file_size for member in archive.infolist()), "Unpacking it")
            if kind := _archive_kind(archive.namelist()):
                return kind, content
            name = _only_member(archive.namelist())
            content = archive.read(name)
        if content[:4] == b"PK\x03\x04":
            return "numpy" if name.endswith(".npz") else "xlsx", content
    if content[:4] == b"PAR1" and content[-4:] == b"PAR1" or name.lower().endswith(".parquet"):
        return "parquet", content
    if content[:6] == b"\x93NUMPY":
        return "numpy", content
    content = _as_utf8(content, request.get("encoding"))
    return request.get("format") or _text_kind(name, content[:HEAD]), content


@contextmanager
def reading_as(kind: str) -> Iterator[None]:
    """Around another library's reader, which answers a damaged file with all sorts of exceptions."""
    try:
        yield
    except (InputError, ImportError):
        raise
    except Exception as error:
        raise InputError(f"The file cannot be read as {kind}: {str(error).rstrip('.')}.") from None


def decoded(content: Content, encoding: str = "utf-8") -> str:
    try:
        return str(content, encoding)
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}.") from None
    except UnicodeError as error:
        line = content[: getattr(error, "start", 0)].count(b"\n") + 1
        raise InputError(
            f"Line {line} is not {encoding} text. Give the file's encoding, such as "
            f"{option('encoding', 'cp1252')} or 'utf-16'."
        ) from None


def _unpacked(stream: Any) -> bytes:
    content = io.BytesIO()
    while block := stream.read(2**24):
        content.write(block)
        require_memory(3 * content.tell(), "Unpacking and reading it")
    return content.getvalue()


def _archive_kind(members: list[str]) -> str | None:
    if "[Content_Types].xml" in members:
        return "xlsx"
    return "numpy" if all(member.endswith(".npy") for member in members) else None


def _only_member(members: list[str]) -> str:
    files = [name for name in members if not re.search(r"/$|^__MACOSX/|\.DS_Store$", name)]
    if len(files) != 1:
        raise InputError(f"The archive holds {quoted(files)}. Unpack it and name the file to read.")
    return files[0]


def _as_utf8(content: Content, encoding: str | None) -> Content:
    for magic, kind in UNSUPPORTED.items():
        if re.match(magic, content[:4096]):
            raise InputError(f"The file is {kind}.")
    if encoding:
        content = decoded(content, encoding).encode(errors="replace")
    if content[:3] == b"\xef\xbb\xbf":
        content = content[3:]
    if not re.search(rb"\S", content):
        raise InputError("The file is empty.")
    return content


def _text_kind(name: str, head: bytes) -> str:
    """ARFF, LIBSVM text or CSV. LIBSVM text often has no extension, and is known by its `index:value` pairs."""
    if re.match(rb"(?i)(?:\s++|%[^\r\n]*+)*+@(relation|attribute)\s", head):
        return "arff"
    if re.search(r"(?i)\.(libsvm|svm|svmlight)(\.(gz|bz2|xz))?$", name):
        return "libsvm"
    lines = [line.partition(b"#")[0][:500] for line in head.splitlines()[:200]]
    lines = [line for line in lines if re.search(rb"\S\s+\S|[:,;]", line)]
    # A time of day in a table looks like one pair, but is not followed by a second or by the line's end.
    pairs = rb"\s*(([^\s;,]+|\d+(,\d+)+)\s+)?(qid:\S+\s+)?-?\d+:([^\s:,;]*\s*$|[^\s:;]*\s+\d+:)"
    loose = rb"[^,;\t]*\s\d+:[^\s:,;]*( [^,;\t]*)?$"  # a line with a bad token, for the reader to name
    votes = sum(bool(re.match(pairs, line) or re.match(loose, line)) for line in lines)
    has_header = bool(lines) and b":" not in lines[0] and re.search(r"(?i)\.[ct]sv\b", name)
    return "libsvm" if 2 * votes >= max(len(lines), 1) and not has_header else "csv"
