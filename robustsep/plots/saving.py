"""Write pictures whole or not at all, with a mark by which the command line knows its own."""

import io
import tempfile
from pathlib import Path
from typing import Any

from robustsep.files.atomic import FilePath, write_atomically

MARK = "Drawn by robustsep"


def write_figure(figure: Any, path: FilePath, suffix: str, **options: Any) -> None:
    """Write a Figure as PNG, SVG or PDF."""
    content = io.BytesIO()
    metadata = {"Software" if suffix == ".png" else "Creator": MARK}
    figure.savefig(content, format=suffix[1:], metadata=metadata, **options)
    write_atomically(path, content.getbuffer())


def write_gif(animation: Any, path: FilePath, **options: Any) -> None:
    """Write an animation. Matplotlib passes no comment on to a GIF, so one is put before its closing byte."""
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "plain.gif")
        animation.save(plain, writer="pillow", **options)
        content = plain.read_bytes()
    comment = b"\x21\xfe" + bytes([len(MARK)]) + MARK.encode() + b"\0"
    write_atomically(path, content[:-1] + comment + content[-1:])
