"""A solution, as text and as fields."""

from dataclasses import replace
from typing import Any

import numpy as np

from robustsep.api.predicting import predictions_of
from robustsep.api.solution import Solution
from robustsep.api.summary import value_lines
from robustsep.checker.certificate import Certificate, as_text
from robustsep.cli.predictions import training_lines
from robustsep.cli.wording import (
    certificate_lines,
    data_line,
    feature_name,
    translated,
    weight_lines,
    witness_in_file_terms,
)
from robustsep.data.dataset import Dataset
from robustsep.data.errors import listing
from robustsep.files.data.schema import named_classes
from robustsep.results.schemes import score_names
from robustsep.results.trees import ScoredModel

MAX_CLASSES = 12


def solution_text(solution: Solution, data: Dataset) -> str:
    lines, classes = [data_line(data)], named_classes(solution)
    if classes is not None:
        two = len(classes) == 2 and np.ndim(getattr(solution, "w", 0)) < 2
        lines.append(("classes", f"{classes[1]} is positive, {classes[0]} is negative" if two else listing(classes)))
    if hasattr(solution, "w") or isinstance(
        solution.model, ScoredModel
    ):  # a kernel's scores can cost as much as its solve
        lines += training_lines(predictions_of(solution, data), data)
    shown = replace(solution, witness=witness_in_file_terms(solution.witness, data))
    sections = [
        as_text(
            f"{solution.formulation}: {solution.status}",
            lines + value_lines(solution) + translated(shown.lines(), data),
        ),
        as_text(solution.certificate.headline(), certificate_lines(solution.certificate, data)),
        _weights(solution, data),
    ]
    return "\n\n".join(filter(None, sections))


def solution_fields(solution: Solution) -> dict[str, Any]:
    """`w` and `b` are None where the answer has none."""
    direction, witness = solution.direction, solution.witness
    names = "formulation status objective w b radius classes feature_names solver method notes"
    return {name: getattr(solution, name, None) for name in [*names.split(), "alpha", "support", "points"]} | {
        "params": {name: value for name, value in solution.params.items() if getattr(value, "ndim", 0) < 2},
        "certificate": solution.certificate.to_dict(),
        "direction": direction and {"w": direction.w, "b": direction.b},
        "witness": witness.to_dict() if hasattr(witness, "to_dict") else getattr(witness, "__dict__", witness),
        "variables": solution.variables,
        "multipliers": solution.multipliers,
        "parts": [_part_fields(name, part) for name, part in getattr(solution.certificate, "parts", {}).items()],
    }


def _part_fields(name: str, certificate: Certificate) -> dict[str, Any]:
    fields = {"name": name, "status": certificate.status, "objective": certificate.objective}
    return fields | {"certificate": certificate.to_dict()}


def _weights(solution: Solution, data: Dataset) -> str:
    units = " of the standardised features" * data.schema.standardize
    if (direction := solution.direction) is not None and np.ndim(direction.w) == 1:
        title = f"The objective falls for ever along these weights{units}"
        return as_text(title, weight_lines(direction.w, direction.b, data))
    if (w := getattr(solution, "w", None)) is None:
        return ""
    title = f"Largest weights{units} ({np.count_nonzero(w):,} of {w.size:,} are not 0)"
    if w.ndim == 1:
        return as_text(title, weight_lines(w, solution.b, data))
    lines = [
        (
            str(label),
            ", ".join(f"{feature_name(data, j)} {row[j]:+.3g}" for j in np.argsort(-abs(row))[:3] if row[j]),
        )
        for label, row in zip(score_names(named_classes(solution), solution.scheme), w[:MAX_CLASSES])
    ]
    return as_text(title, lines + [(f"and {len(w) - MAX_CLASSES:,} more", "")] * (len(w) > MAX_CLASSES))
