"""One call of `load`: its options, and the notes that it gathers on the way."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from robustsep.data.errors import InputError, flag, listing, number, unknown
from robustsep.files.data.schema import Schema

LAYOUT = ("format", "header", "separator", "decimal", "encoding", "sheet", "missing_values", "n", "seed")
FIXED_BY_SCHEMA = ("features", "drop", "categorical", "standardize", "n_features")
CHOICES = {
    "missing": ("error", "drop", "mean", "median"),
    "format": ("csv", "libsvm"),
    "decimal": (".", ","),
}


class DataWarning(UserWarning):
    """Reading a file changed or dropped some of its data."""


@dataclass
class Request:
    """`options` holds only those that were given, by the caller or by the schema."""

    source: str
    options: dict[str, Any]
    schema: Schema | None = None
    every_row: bool = False  # no row may be left out, for its class or for its gaps
    notes: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    dropped_rows: dict[int, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.given = set(self.options)
        if self.schema is not None:
            self.refuse(FIXED_BY_SCHEMA, "data that is read for an existing model")
            self.options = {**dict(self.schema.layout), "missing": self.schema.missing, **self.options}
            if self.every_row and self.options["missing"] == "drop":
                self.options["missing"] = "error"
        options = self.options
        for name, choices in CHOICES.items():
            if name in options and options[name] not in choices:
                raise unknown(f"value of {name}", options[name], choices)
        for name in options.keys() & {"header", "zero_based", "standardize"}:
            options[name] = flag(name, options[name])
        for name in options.keys() & {"n_features", "n", "seed"}:
            options[name] = _whole(name, options[name], least=int(name != "seed"))
        for name in options.keys() & {"separator", "encoding", "sheet"}:
            options[name] = str(options[name])
        if "missing_values" in options:
            options["missing_values"] = tuple(map(str, several(options["missing_values"])))

    def get(self, name: str, default: Any = None) -> Any:
        return self.options.get(name, default)

    def note(self, text: str) -> None:
        """Record an assumption, or something that was done just as the caller asked."""
        self.notes.append(text)

    def warn(self, text: str) -> None:
        """Record that data was changed or dropped."""
        self.notes.append(text)
        self.changes.append(text)

    def refuse(self, names: Iterable[str], kind: str) -> None:
        """An option that can have no effect is an error, so that nobody believes that it had one."""
        for name in names:
            if name in self.given:
                raise InputError(f"The option {option(name)} does not apply to {kind}.")

    def completed(self, schema: Schema, **facts: Any) -> Schema:
        """The schema with the facts of this reading and, if it is new, with the options to be repeated."""
        if self.schema is None:
            layout = [(name, self.options[name]) for name in LAYOUT if name in self.options]
            schema = replace(
                schema,
                missing=self.get("missing", "error"),
                standardize=self.get("standardize", False),
                layout=(*layout, *[("label", False)] * (self.get("label") is False)),
                dropped_rows=tuple(self.dropped_rows.items()),
            )
        facts = {"error_bars": None, "identifiers": None} | facts
        return replace(schema, source=self.source, notes=tuple(dict.fromkeys(self.notes)), **facts)


def option(name: str, value: Any = None) -> str:
    """An option as it is written in Python and at the command line."""
    dashed = name.replace("_", "-")
    if value is None:
        return f"{name} (--{dashed})"
    if isinstance(value, bool):
        return f"{name}={value} (--{'' if value else 'no-'}{dashed})"
    typed = ",".join(value) if isinstance(value, list) else str(value)
    return f"{name}={value!r} (--{dashed} {shlex.quote(typed)})"


def several(value: Any) -> list[Any]:
    """One value or many, as a list."""
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
        return [value]
    return [item.item() if isinstance(item, np.generic) else item for item in value]


def places(unit: str, numbers: Any) -> str:
    """Such as "line 4" or "lines 4, 9 and 12 more"."""
    return f"{unit}{'s' * (len(numbers) > 1)} {listing(numbers, 5)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def quoted(texts: Iterable[Any], most: int = 8) -> str:
    """A few of the file's own texts, shortened and with control characters shown."""
    return listing((repr(text if len(text) <= 60 else text[:57] + "...") for text in map(str, texts)), most)


def _whole(name: str, value: Any, least: int) -> int:
    if not number(name, value, least=least).is_integer():
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    return int(value)
