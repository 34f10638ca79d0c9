"""What a command hands back: text for people, fields for programs, and files to write."""

import json
import math
from argparse import ArgumentParser
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Answer:
    text: str = ""
    fields: Mapping[str, Any] = field(default_factory=dict)
    ok: bool = True
    writes: Sequence[Callable[[], object]] = ()

    def as_json(self) -> str:
        return json.dumps(plain(self.fields), allow_nan=False) + "\n"


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def plain(value: Any) -> Any:
    """JSON's own types. Infinity becomes a text that `float` and JavaScript's `Number` read."""
    if isinstance(value, np.ndarray | np.generic):
        is_plain = value.dtype.kind in "biuU" or value.dtype.kind == "f" and np.isfinite(value).all()
        return value.tolist() if is_plain else plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value if value is None or isinstance(value, str | int | float) else str(value)
