"""One call of `load`: its options, and the notes that it gathers on the way."""

import functools
import re
import shlex
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.errors import InputError, flag, listing, number, unknown
from robustsep.files.data.schema import Schema

LAYOUT = ("format", "header", "separator", "quotes", "decimal", "encoding", "sheet", "missing_values", "n", "seed")
FIXED_BY_SCHEMA = ("features", "drop", "categorical", "standardize", "n_features")
CHOICES = {
    "missing": ("error", "drop", "mean", "median", "interval"),
    "format": ("csv", "libsvm"),
    "decimal": (".", ","),
}
MISSING_MARKS = ("na", "n/a", "nan", "null", "<na>", "?", "\\n")
SHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")


class DataWarning(UserWarning):
    """Reading a file changed or dropped some of its data."""


@dataclass
class Ledger:
    """What became of each row of the input, for a table of predictions. Reading fills it in."""

    keep: Any = ()  # the columns to carry over
    is_judged_by_labels: bool = True  # as a one-class model is not
    places: Any = None  # for each row of the input: its place in the file,
    is_predicted: Any = None  # whether it is among the Dataset's rows,
    reasons: Any = None  # why it has no prediction or no error bars, or "",
    labels: Any = None  # its label or None, where the file has labels,
    columns: dict[str, Array] = field(default_factory=dict)  # and its cells that are carried over
    weights: Any = None  # for each row that is predicted: its weight,
    is_scored: Any = None  # whether it counts in the accuracy,
    has_bars: Any = None  # and whether none of its error bars is missing


@dataclass
class Request:
    """`options` holds only those that were given, by the caller or by the schema."""

    source: str
    options: dict[str, Any]
    schema: Schema | None = None
    every_row: bool = False  # no row may be left out, for its class or for its gaps
    only_features: bool = False  # as for scores, which need no label, weight or error bar
    ledger: Ledger | None = None
    notes: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    dropped_rows: dict[int, int] = field(default_factory=dict)  # their numbers and checksums
    blank_rows: set[int] = field(default_factory=set)
    comments: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.given = set(self.options)
        if self.schema is not None:
            self.refuse(FIXED_BY_SCHEMA, "data that is read for an existing model")
            self.options = {**dict(self.schema.layout), "missing": self.schema.missing, **self.options}
            if self.options["missing"] == "interval" != self.schema.missing:
                raise InputError(
                    f"Only a model that was trained with {option('missing', 'interval')} knows the ranges."
                )
        options = self.options
        for name, choices in CHOICES.items():
            if name in options and options[name] not in choices:
                raise unknown(f"value of {name}", options[name], choices)
        for name in options.keys() & {"header", "quotes", "zero_based", "standardize"}:
            options[name] = flag(name, options[name])
        for name in options.keys() & {"n_features", "n", "seed"}:
            options[name] = _whole(name, options[name], least=0 if name == "seed" else 1)
        for name in options.keys() & {"separator", "encoding", "sheet"}:
            options[name] = str(options[name])
        if "missing_values" in options:
            options["missing_values"] = tuple(map(str, several(options["missing_values"])))

    def get(self, name: str, default: Any = None) -> Any:
        return self.options.get(name, default)

    @functools.cached_property
    def marks(self) -> frozenset[str]:
        """What marks a gap, in lower case."""
        marks = self.get("missing_values", MISSING_MARKS)
        return frozenset(["", *SHEET_ERRORS, *(mark.strip().lower() for mark in marks)])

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

    @functools.cached_property
    def _spans(self) -> list[range]:
        """The rows that `drop_rows` names."""
        parts = [part for item in several(self.get("drop_rows", ())) for part in str(item).split(",")]
        spans = []
        for part in parts:
            span = re.fullmatch(r"\s*(\d{1,15})(?:-(\d{1,15}))?\s*", part)
            if not span:
                raise InputError(f"{option('drop_rows')} takes numbers and ranges such as 2 or '5-9', not {part!r}.")
            spans.append(range(int(span[1]), int(span[2] or span[1]) + 1))
        return spans

    @functools.cached_property
    def _dropped_in_training(self) -> dict[int, int]:
        return dict(self.schema.dropped_rows) if self.schema else {}

    def may_drop(self, numbers: Array) -> list[int]:
        """Those of these rows that `drops` has to see."""
        is_named = np.isin(numbers, list(self._dropped_in_training))
        for span in self._spans:
            is_named |= (span.start <= numbers) & (numbers < span.stop)
        return numbers[is_named].tolist()

    def drops(self, number: int, cells: Sequence[Any]) -> bool:
        """Whether this row is to be left out. A model drops a row again only if it reads the same."""
        is_named = any(number in span for span in self._spans)
        if is_named or number in self._dropped_in_training:
            checksum = zlib.crc32(ascii(list(cells)).encode())
            if is_named or checksum == self._dropped_in_training[number]:
                self.dropped_rows.setdefault(number, checksum)
        return number in self.dropped_rows

    def report_skipped_rows(self, unit: str) -> None:
        if self.blank_rows:
            self.note(f"Passed over {places(unit, sorted(self.blank_rows))}, where every cell is empty.")
        if self.comments:
            self.warn(f"Passed over {places(unit, sorted(self.comments))} as comments.")
        if self.dropped_rows:
            self.warn(f"Dropped {places(unit, sorted(self.dropped_rows))}, as {option('drop_rows')} asked.")
        elif self._spans:
            raise InputError(f"The option {option('drop_rows')} names no {unit} that holds anything.")

    def with_options(self, schema: Schema) -> Schema:
        """A new schema, with the options that are to be repeated on new data."""
        layout = [(name, self.options[name]) for name in LAYOUT if name in self.options]
        if self.get("label") is False:
            layout.append(("label", False))
        return replace(
            schema,
            missing=self.get("missing", "error"),
            standardize=self.get("standardize", False),
            layout=tuple(layout),
            dropped_rows=tuple(sorted(self.dropped_rows.items())),
        )

    def completed(self, schema: Schema, rows: Array, unit: str, **facts: Any) -> Schema:
        """The schema with the facts of this reading."""
        notes = tuple(dict.fromkeys(self.notes))
        return replace(schema.without_rows(), source=self.source, notes=notes, rows=rows, row_unit=unit, **facts)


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
    more = f" and {len(numbers) - 5:,} more" if len(numbers) > 5 else ""
    return f"{unit}{'s' if len(numbers) > 1 else ''} {listing(numbers[:5])}{more}"


def counted(count: int | np.integer, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(texts: Iterable[Any], most: int = 8) -> str:
    """A few of the file's own texts, shortened and with control characters shown."""
    return listing((repr(text if len(text) <= 60 else text[:57] + "...") for text in map(str, texts)), most)


def _whole(name: str, value: Any, least: int) -> int:
    if not number(name, value, least=least).is_integer():
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    return int(value)
