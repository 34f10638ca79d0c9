"""The library's reports in the terms of the user's file: rows by their lines, and features by their names."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from formulations.dataset import Dataset
from formulations.errors import listing
from robustsep.certificates.certificate import Certificate

Lines = list[tuple[str, str]]
MOST_WEIGHTS = 8
ABOUT_ROWS = ("witness", "overlap", "fault")


def data_line(data: Dataset) -> tuple[str, str]:
    return "data", f"{data.schema.source}: {data.n:,} rows x {data.p:,} features"


def feature_name(data: Dataset, column: int) -> str:
    if data.feature_names:
        return data.feature_names[column]
    return f"feature {column + (not data.schema.zero_based)}"


def places(data: Dataset, rows: Any) -> str:
    """Such as "lines 4, 9 and 12 more", for rows that count from 0."""
    return f"{data.schema.row_unit}{'s' * (len(rows) != 1)} {listing(data.schema.rows[rows])}"


def in_file_terms(text: str, data: Dataset) -> str:
    """For the library's own sentences, in which rows and columns count from 0."""
    text = re.sub(r"(?<=worst at )feature (\d+)", lambda found: feature_name(data, int(found[1])), text)
    return re.sub(r"\b(?<=x |t |n )row (\d+)\b", lambda found: places(data, [int(found[1])]), text)


def translated(lines: Iterable[tuple[str, str]], data: Dataset) -> Lines:
    return [
        (label, in_file_terms(text, data) if label in ABOUT_ROWS or "worst at" in text else _as_options(text))
        for label, text in lines
    ]


def certificate_lines(certificate: Certificate, data: Dataset) -> Lines:
    """The optimality conditions matter only where something failed."""
    hidden = {condition.name for condition in certificate.conditions if certificate.ok}
    return translated((line for line in certificate.lines() if line[0] not in hidden), data)


def weight_lines(w: Any, b: Any, data: Dataset) -> Lines:
    """The largest weights by name, and the intercept."""
    used = np.flatnonzero(w)
    largest = used[np.argsort(-abs(w[used]), kind="stable")[:MOST_WEIGHTS]]
    lines = [(feature_name(data, column), f"{w[column]: .6g}") for column in largest]
    if len(used) > MOST_WEIGHTS:
        lines.append((f"and {len(used) - MOST_WEIGHTS:,} more", ""))
    return [*lines, ("(intercept)", f"{b + 0.0: .6g}")]


def _as_options(text: str) -> str:
    return text.replace('solver="auto"', "--solver auto").replace("a looser tol", "a looser --tol")
