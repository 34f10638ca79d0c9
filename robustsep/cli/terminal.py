"""The two streams: answers go to standard output, and everything else to standard error."""

import codecs
import io
import os
import re
import sys
import unicodedata
from contextlib import suppress
from typing import Any

from robustsep.data.errors import InputError

SPELLINGS = {
    "‖": "||",
    "≥": ">=",
    "≤": "<=",
    "≠": "!=",
    "−": "-",
    "→": "->",
    "×": "x",
    "±": "+-",
    "∘": "*",
    "Σ": "sum ",
    "√": "sqrt",
    "∞": "inf",
    "½": "1/2 ",
    "²": "^2",
    "ᵀ": "'",
    "∈": "in",
    "·": "*",
}
CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")  # in a file's text they could command the terminal
BOTH_SPELLINGS = re.compile(r"\b\w+(?:=(?:'[^']*'|\[[^]]*\]|\S+))? \((--[\w-]+(?: (?:'[^']*'|[^\s)]+))?)\)")
KEYWORD = re.compile(r'(?<= )([a-z][a-z_]+)=(?:"(\w+)"|True\b)')


def prepare() -> None:
    """Let a terminal that lacks a character show it in ASCII."""
    codecs.register_error("spelled", _spelled)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="spelled")


def show(content: str | bytes) -> None:
    """Write to standard output. A reader that has seen enough, such as `head`, is no error."""
    try:
        _write(sys.stdout, content)
    except BrokenPipeError:
        pass
    except OSError as error:
        raise InputError(f"The output cannot be written: {error.strerror}.") from None


def tell(text: str, kind: str = "note") -> None:
    with suppress(OSError):
        _write(sys.stderr, f"{kind}: {as_options(text)}\n")


def as_options(text: str) -> str:
    """The library's advice, with options spelled as they are typed here."""
    text = BOTH_SPELLINGS.sub(r"\1", text).replace("data.select(a, b), or --classes", "--classes a,b")
    return KEYWORD.sub(lambda found: f"--{found[1].replace('_', '-')} {found[2] or ''}".strip(), text)


def _write(stream: Any, content: str | bytes) -> None:
    if stream is None:
        return
    try:
        if isinstance(content, bytes):
            stream.buffer.write(content)
        else:
            stream.write(CONTROLS.sub(lambda found: ascii(found[0])[1:-1], content))
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python's last flush fails too
        raise


def _spelled(error: Any) -> tuple[str, int]:
    character = error.object[error.start]
    name, plain = unicodedata.name(character, ""), unicodedata.normalize("NFKC", character)
    if name.startswith("GREEK SMALL LETTER"):
        plain = name.split()[-1].lower()
    plain = SPELLINGS.get(character) or SPELLINGS.get(plain) or "_" * ("SUBSCRIPT" in name) + plain
    return plain.encode("ascii", "backslashreplace").decode(), error.start + 1
