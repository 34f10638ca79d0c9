"""Write a file whole or not at all."""

import os
import secrets
import shutil
from pathlib import Path
from typing import Any

from robustsep.data.errors import InputError

FilePath = str | os.PathLike[str]


def write_atomically(path: FilePath, content: Any) -> None:
    """The path holds either what it held before or all of `content`, whenever the process stops."""
    target = Path(os.path.realpath(as_path(path)))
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


def as_path(path: FilePath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"A file is named by a path, not by a {type(path).__name__}.")
    return Path(path).expanduser()
