"""The library's reports in the terms of the user's file: rows by their lines, and features by their names."""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from robustsep.checker.certificate import Certificate
from robustsep.cli.terminal import as_options
from robustsep.data.dataset import Dataset
from robustsep.data.errors import listing
from robustsep.files.data.request import counted

Lines = list[tuple[str, str]]
MAX_WEIGHTS, WIDTH = 8, 88
ABOUT_ROWS = ("witness", "overlap", "fault")


def data_line(data: Dataset) -> tuple[str, str]:
    return "data", f"{data.schema.source}: {counted(data.n, 'row')} x {counted(data.p, 'feature')}"


def feature_name(data: Dataset, column: Any) -> str:
    if data.feature_names:
        return data.feature_names[column]
    return f"feature {column + (not data.schema.zero_based)}"


def places(data: Dataset, rows: Any) -> str:
    """Such as "lines 4, 9 and 12 more", for rows that count from 0."""
    return f"{data.schema.row_unit}{'s' * (len(rows) != 1)} {listing(data.schema.rows[rows])}"


def in_file_terms(text: str, data: Dataset) -> str:
    """For the library's own sentences, in which rows and columns count from 0."""
    text = text.replace("after witness.moves", "with rows moved within their sets")
    text = re.sub(r"(?<=worst at )feature (\d+)", lambda found: feature_name(data, int(found[1])), text)
    return re.sub(r"\b(?<=x |t |n )row (\d+)\b", lambda found: places(data, [int(found[1])]), text)


def translated(lines: Iterable[tuple[str, str]], data: Dataset) -> Lines:
    """A long text goes on in lines without a label."""
    result = []
    for label, text in lines:
        is_about_rows = label in ABOUT_ROWS or "worst at" in text
        first, *rest = wrapped(in_file_terms(text, data) if is_about_rows else as_options(text))
        result += [(label, first), *(("", part) for part in rest)]
    return result


def wrapped(text: str) -> list[str]:
    """The two sides of a witness each start a line."""
    parts = re.split(r" (?=(?:posi|nega)tives [-\d])", text)
    return [line for part in parts for line in textwrap.wrap(part, WIDTH, break_on_hyphens=False)] or [""]


def witness_in_file_terms(witness: Any, data: Dataset) -> Any:
    """A witness of separability, for showing only: its plane's features by name, and its rows by place."""
    if getattr(witness, "off_plane", None) is None:
        return witness
    features = tuple(feature_name(data, column) for column in np.flatnonzero(witness.exact.w != 0))
    rows = data.schema.rows[witness.off_plane].tolist()
    rows[:1] = [f"{data.schema.row_unit}{'s' * (len(rows) > 1)} {first}" for first in rows[:1]]
    return replace(witness, features=features, off_plane=rows)


def certificate_lines(certificate: Certificate, data: Dataset) -> Lines:
    """The optimality conditions matter only where something failed."""
    hidden = {condition.name for condition in certificate.conditions if certificate.ok}
    return translated((line for line in certificate.lines() if line[0] not in hidden), data)


def weight_lines(w: Any, b: Any, data: Dataset) -> Lines:
    """The largest weights by name, and the intercept."""
    used = np.flatnonzero(w)
    largest = used[np.argsort(-abs(w[used]), kind="stable")[:MAX_WEIGHTS]]
    lines = [(feature_name(data, column), f"{w[column]: .6g}") for column in largest]
    if len(used) > MAX_WEIGHTS:
        lines.append((f"and {len(used) - MAX_WEIGHTS:,} more", ""))
    return [*lines, ("(intercept)", f"{b + 0.0: .6g}")]
