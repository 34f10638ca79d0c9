"""Predictions, as a table and as text."""

import math
from typing import Any

import numpy as np

from robustsep.api.predicting import Predictions
from robustsep.checker.certificate import as_text
from robustsep.cli.wording import places
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.errors import listing
from robustsep.data.tasks import Task
from robustsep.files.data.request import counted

MOST_ROWS, MOST_CLASSES, MOST_COLUMNS = 10, 30, 8


def columns_of(found: Predictions, flips: Any, model: Any, data: Dataset) -> dict[str, Array]:
    """Each row's place in the file and its name come first, since rows may have been left out."""
    columns = {"prediction": found.predicted}
    if data.y is not None:
        columns["label"] = data.y
    if flips is not None:
        columns |= {"flip_radius": flips.radius, "can_flip": flips.can_flip}
    if found.scores.ndim == 2:
        columns |= {f"score {label}": scores for label, scores in zip(model.classes, found.scores.T)}
    elif model.task is not Task.REGRESSION:
        columns["score"] = found.scores
    if found.probabilities is not None:
        columns |= {f"probability {label}": p for label, p in zip(model.classes, found.probabilities.T)}
    place = {data.schema.row_unit: data.schema.rows}
    for name, texts in (data.schema.identifiers or {}).items():
        place[f"{name} (in the file)" if name in place | columns else name] = texts
    return place | columns


def preview_text(columns: dict[str, Array]) -> str:
    names, n = list(columns)[:MOST_COLUMNS], len(columns["prediction"])
    rows = zip(*(columns[name][:MOST_ROWS].tolist() for name in names))
    cells = [[f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    title = "Predictions" if n <= MOST_ROWS else f"The first {MOST_ROWS} predictions (--output FILE writes all)"
    return as_text(title, [names, *cells])


def metrics_text(found: Predictions, data: Dataset) -> str:
    metrics = found.metrics
    headline = f"Predicted {counted(data.n, 'row')} of {data.schema.source}"
    if "inside" in metrics:
        return as_text(headline, [("inside", f"{metrics['inside']:.2%}; the others are outliers, marked -1")])
    if "accuracy" not in metrics and (unknown := metrics.get("unknown_labels")):
        return as_text(headline, [("accuracy", f"none, as the model knows none of the labels: {listing(unknown)}")])
    if "accuracy" not in metrics:
        return as_text(headline, [(name.replace("_", " "), f"{value:.6g}") for name, value in metrics.items()])
    lines = [("accuracy", _accuracy(metrics, data))]
    if unknown := metrics["unknown_labels"]:
        lines.append(("warning", f"labels that the model does not know count as errors: {listing(unknown)}"))
    table = [
        (str(row["class"]), f"{row['rows']:,}", _share(row["recall"]), _share(row["precision"]))
        for row in metrics["per_class"]
    ]
    by_class = as_text("", [("class", "rows", "recall", "precision"), *table])
    return as_text(headline, lines) + f"\n{by_class}" * (len(table) <= MOST_CLASSES)


def flips_text(flips: Any, data: Dataset) -> str:
    weakest = np.argsort(flips.radius, kind="stable")[: np.count_nonzero(flips.can_flip)]
    lines = [("weakest", places(data, weakest)) if "rows" in line[0] else line for line in flips.lines()]
    return as_text(flips.headline(), lines)


def training_lines(found: Predictions, data: Dataset) -> list[tuple[str, str]]:
    """An optimal model may still be useless, which its objective does not show."""
    if "r2" in found.metrics:
        return [("fit", f"r2 {found.metrics['r2']:.4g} on these rows")]
    if "accuracy" not in found.metrics:
        return []
    remark = "; every row gets the same prediction" * bool((found.predicted == found.predicted[0]).all())
    return [("fit", f"accuracy {_accuracy(found.metrics, data)} on these rows{remark}")]


def _accuracy(metrics: dict[str, Any], data: Dataset) -> str:
    weighted = " by weight" * bool(np.ptp(data.sample_weight))
    return f"{100 * metrics['accuracy']:.6g}%{weighted} ({metrics['correct']:,} of {data.n:,})"


def _share(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.2%}"
