"""The saved file: a zip archive of one JSON document and its arrays, which ends in a checksum of itself."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from robustsep import __version__
from robustsep.data.arrays import Array
from robustsep.data.errors import InputError, require_memory
from robustsep.files.atomic import FilePath, as_path, write_atomically
from robustsep.files.saved.migrations import VERSION, migrated
from robustsep.files.saved.values import decoded, encoded

FORMAT = "robustsep solution"
DOCUMENT = "solution.json"
CHECKSUM_LENGTH = 64
DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    RuntimeError,
    TypeError,
    ValueError,
)


def write_fields(path: FilePath, fields: Mapping[str, Any]) -> None:
    arrays: list[Array] = []
    saved = {name: encoded(value, arrays, name) for name, value in fields.items()}
    document = {"format": FORMAT, "version": VERSION, "written_by": __version__, "fields": saved}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(DOCUMENT, "w") as member:
            member.write(json.dumps(document, allow_nan=False).encode())
        for place, array in enumerate(arrays):
            with archive.open(f"{place}.npy", "w", force_zip64=array.nbytes > 2**30) as member:
                np.save(member, array, allow_pickle=False)
        archive.comment = bytes(CHECKSUM_LENGTH)  # a zip file ends with its comment
    content = buffer.getbuffer()
    content[-CHECKSUM_LENGTH:] = _checksum(content)
    write_atomically(path, content)


def read_fields(path: FilePath) -> dict[str, Any]:
    try:
        content = _content(as_path(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    with damage_reported(path), zipfile.ZipFile(io.BytesIO(content)) as archive:
        require_memory(sum(member.file_size for member in archive.infolist()), f"Reading {path}")
        document = json.loads(archive.read(DOCUMENT))
        if document["format"] != FORMAT:
            raise InputError(f"{path} is not a solution saved by robustsep.")
        if document["version"] > VERSION:
            raise InputError(
                f"{path} has format version {document['version']}, and robustsep {__version__} reads up to "
                f"version {VERSION}. Upgrade robustsep to read this newer file."
            )
        if content[-CHECKSUM_LENGTH:] != _checksum(memoryview(content)):
            raise InputError(f"{path} was changed or damaged after it was saved: its checksum does not match.")

        def array_at(place: int) -> Array:
            return np.lib.format.read_array(archive.open(f"{place}.npy"), allow_pickle=False)

        fields = {name: decoded(value, array_at) for name, value in document["fields"].items()}
        return migrated(fields, document["version"])


@contextmanager
def damage_reported(path: object) -> Iterator[None]:
    """Whatever goes wrong with a file's contents is the file's fault."""
    try:
        yield
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, OSError, *DAMAGE) as error:
        raise InputError(f"{path} is truncated or damaged ({type(error).__name__}: {error}).") from None


def _checksum(content: memoryview) -> bytes:
    return hashlib.sha256(content[:-CHECKSUM_LENGTH]).hexdigest().encode()


def _content(path: Path) -> bytes:
    """The file's bytes. Its first member's name shows at once whether the rest is worth reading."""
    with open(path, "rb") as file:
        head = file.read(30 + len(DOCUMENT))
        if not head.startswith(b"PK\3\4"[: len(head)]) or not DOCUMENT.encode().startswith(head[30:]):
            raise InputError(f"{path} is not a solution saved by robustsep.")
        return head + file.read()
