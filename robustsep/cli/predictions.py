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
from robustsep.files.data.request import Ledger, counted

MAX_ROWS = 10
MAX_COLUMNS = 8
MAX_CLASSES = 30


def spread(values: Array, rows: Array) -> Array:
    """The values in the rows of this mask, and None in the others."""
    if rows.all():
        return values
    every = np.full(len(rows), None)
    for row, value in zip(np.flatnonzero(rows), values.tolist()):
        every[row] = value
    return every


def rows_with_bars(ledger: Ledger) -> Array:
    """Which rows of the input have a prediction and all their error bars."""
    rows = ledger.is_predicted.copy()
    rows[rows] = ledger.has_bars
    return rows


def columns_of(found: Predictions, flips: Any, model: Any, ledger: Ledger, unit: str) -> dict[str, Array]:
    """The output, with a row for each row of the input. Its place in the file and its own cells come first."""
    scores = {}
    if found.scores.ndim == 2:
        scores = {f"score {label}": column for label, column in zip(model.classes, found.scores.T)}
    elif model.task is not Task.REGRESSION:
        scores = {"score": found.scores}
    if found.probabilities is not None:
        scores |= {f"probability {label}": p for label, p in zip(model.classes, found.probabilities.T)}
    columns = {"prediction": spread(found.predicted, ledger.is_predicted)}
    if ledger.labels is not None:
        columns["label"] = ledger.labels
    if flips is not None:
        columns["flip_radius"] = spread(flips.radius, rows_with_bars(ledger))
        columns["can_flip"] = spread(flips.can_flip, rows_with_bars(ledger))
    columns |= {name: spread(values, ledger.is_predicted) for name, values in scores.items()}
    is_blank = ~(ledger.is_predicted if flips is None else rows_with_bars(ledger))
    if is_blank.any():
        columns["reason"] = spread(ledger.reasons[is_blank], is_blank)
    own = {unit: ledger.places}
    for name, cells in ledger.columns.items():
        own[f"{name} (in the file)" if name in own | columns else name] = cells
    return own | columns


def preview_text(columns: dict[str, Array]) -> str:
    n = len(columns["prediction"])
    names = list(columns)
    names = names[: max(MAX_COLUMNS, names.index("prediction") + 1)]
    rows = zip(*(columns[name][:MAX_ROWS].tolist() for name in names))
    title = "Predictions" if n <= MAX_ROWS else f"The first {MAX_ROWS} predictions (--output FILE writes all)"
    return as_text(title, [names, *(list(map(_shown, row)) for row in rows)])


def _shown(cell: Any) -> str:
    if cell is None:
        return ""
    return f"{cell:.6g}" if isinstance(cell, float) else str(cell)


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
    return as_text(headline, lines) + (f"\n{by_class}" if len(table) <= MAX_CLASSES else "")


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
    is_weighted = len(np.unique(data.sample_weight[data.sample_weight > 0])) > 1 or not math.isclose(
        metrics["accuracy"], metrics["correct"] / metrics["rows"]
    )
    weighted = " by weight" if is_weighted else ""
    return f"{100 * metrics['accuracy']:.6g}%{weighted} ({metrics['correct']:,} of {metrics['rows']:,})"


def _share(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.2%}"
