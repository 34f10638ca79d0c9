"""The saved file: a zip archive of one JSON document and its arrays, which ends in a checksum of itself."""

import hashlib
import io
import json
import os
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from formulations.arrays import Array
from formulations.dataset import Dataset
from formulations.errors import InputError, require_memory
from formulations.tasks import Task
from robustsep import __version__
from robustsep.files.saved.values import decoded, encoded
from robustsep.passes.rows import rows_of

FORMAT, VERSION, DOCUMENT = "robustsep solution", 1, "solution.json"
CHECKSUM_LENGTH = 64
HASHED_ENTRIES = 2**20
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

FilePath = str | os.PathLike[str]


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
        content = _content(_as_path(path))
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

        return {name: decoded(value, array_at) for name, value in document["fields"].items()}


@contextmanager
def damage_reported(path: object) -> Iterator[None]:
    """Whatever goes wrong with a file's contents is the file's fault."""
    try:
        yield
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, OSError, *DAMAGE) as error:
        raise InputError(f"{path} is truncated or damaged ({type(error).__name__}: {error}).") from None


def write_atomically(path: FilePath, content: Any) -> None:
    """The path holds either what it held before or all of `content`, whenever the process stops."""
    target = Path(os.path.realpath(_as_path(path)))
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file.")
    partial = target.with_name(f".robustsep-{secrets.token_hex(8)}")
    try:
        with open(partial, "xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        if partial.exists():
            partial.unlink()


def fingerprint(data: Dataset, task: Task) -> dict[str, Any]:
    """The data's shape, and hashes of its non-zero entries, its encoded target and its weights."""
    rows, streams = rows_of(data.X), [hashlib.sha256() for _ in range(2)]
    step = max(1, HASHED_ENTRIES * data.n // max(rows.entries, 1))
    start = 0
    for block in rows.pieces(step):
        if sp.issparse(block):
            places = np.repeat(np.arange(block.shape[0]) * data.p, np.diff(block.indptr)) + block.indices
            places, values = places[block.data != 0], block.data[block.data != 0]
        else:
            places = np.flatnonzero(block != 0)
            values = block.ravel()[places]
        streams[0].update((places + start * data.p).astype("<i8", copy=False))
        streams[1].update(values.astype("<f8", copy=False))
        start += block.shape[0]
    y = task.encoded(None if data.y is None else data.y[data.sample_weight > 0])[0]
    return {
        "shape": [data.n, data.p],
        "X": hashlib.sha256(b"".join(stream.digest() for stream in streams)).hexdigest(),
        "y": None if y is None else _hash_of(y),
        "sample_weight": _hash_of(data.sample_weight),
    }


def _hash_of(values: Array) -> str:
    return hashlib.sha256((values + 0.0).astype("<f8").data).hexdigest()  # adding 0 turns −0 into 0


def _checksum(content: memoryview) -> bytes:
    return hashlib.sha256(content[:-CHECKSUM_LENGTH]).hexdigest().encode()


def _as_path(path: FilePath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"A saved solution is named by a path, not by a {type(path).__name__}.")
    return Path(path).expanduser()


def _content(path: Path) -> bytes:
    """The file's bytes. Its first member's name shows at once whether the rest is worth reading."""
    with open(path, "rb") as file:
        head = file.read(30 + len(DOCUMENT))
        if not head.startswith(b"PK\3\4"[: len(head)]) or not DOCUMENT.encode().startswith(head[30:]):
            raise InputError(f"{path} is not a solution saved by robustsep.")
        return head + file.read()
