"""A model's predictions for a data set, and how good they are where it has labels."""

from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from robustsep.api.robustness import robustness
from robustsep.api.solution import Solution
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.tasks import Task
from robustsep.files.data.text import as_text
from robustsep.results.fitted import least_inside
from robustsep.results.robustness import Robustness
from robustsep.results.schemes import has_probabilities, log_probabilities, winners


@dataclass(frozen=True, eq=False)
class Predictions:
    """`scores` are the decision function's. Rows count in `metrics` by their weights."""

    predicted: Array
    scores: Array
    probabilities: Array | None  # a column for each class, for the logistic losses
    metrics: dict[str, Any]


def predictions_of(model: Any, data: Dataset, scored: Array | slice = slice(None)) -> Predictions:
    """The predictions of a Solution or an imported model. Only the rows `scored` count in the metrics."""
    scores = model.decision_function(data)
    probabilities = None
    predicted = scores if model.task is Task.REGRESSION else _labels(model, data, scores)
    if has_probabilities(getattr(model, "params", {})):
        probabilities = np.exp(log_probabilities(scores, model.scheme == "joint"))
    if model.task is Task.UNLABELLED:
        metrics = {"inside": float(np.average(predicted > 0, weights=data.sample_weight))}
    elif data.y is None:
        metrics = {}
    elif model.task is Task.REGRESSION:
        metrics = _errors(Task.REGRESSION.encoded(data.y)[0], predicted, data.sample_weight)
    else:
        metrics = _agreement(data.y[scored], predicted[scored], model.classes, data.sample_weight[scored])
    return Predictions(predicted, scores, probabilities, metrics)


def flips_of(model: Any, data: Dataset, **error_bars: Any) -> Robustness:
    """`robustness` for any model with a `w`, counting the same labels as right that `metrics` does."""
    planes = SimpleNamespace(
        coef_=model.w,
        intercept_=model.b,
        classes_=model.classes,
        scheme_=model.scheme,
        params=getattr(model, "params", {}),
    )
    found = robustness(planes, Dataset.unwatched(data.X, None, data.sample_weight, schema=data.schema), **error_bars)
    if data.y is None or ((actual := _places(data.y, model.classes)) == len(model.classes)).all():
        return found
    return replace(found, correct=actual == found.winner)


def _labels(model: Any, data: Dataset, scores: Array) -> Array:
    """Kernel scores cost too much to compute twice, so the model is asked only to settle ties its own way."""
    labels = (np.array([-1, 1]) if model.classes is None else model.classes)[winners(scores)]
    is_tied = scores == 0 if scores.ndim == 1 else (scores == scores.max(axis=1)[:, None]).sum(axis=1) > 1
    if isinstance(model, Solution) and model.task is Task.UNLABELLED:
        is_tied = (least_inside(getattr(model, "b", 0.0)) <= scores) & (scores <= 0)
    if is_tied.any():
        labels[is_tied] = model.predict(data.take(np.flatnonzero(is_tied)))
    return labels


def _errors(y: Any, predicted: Array, weights: Array) -> dict[str, float]:
    squared = float(np.average((y - predicted) ** 2, weights=weights))
    variance = float(np.average((y - np.average(y, weights=weights)) ** 2, weights=weights))
    return {
        "mean_squared_error": squared,
        "mean_absolute_error": float(np.average(abs(y - predicted), weights=weights)),
        "r2": 1 - squared / variance if np.ptp(y[weights > 0]) else np.nan,
    }


def _agreement(y: Array, predicted: Array, classes: Array, weights: Array) -> dict[str, Any]:
    """A label that the model does not know counts as an error. If it knows none, there is no accuracy."""
    count = len(classes)
    actual, guessed = _places(y, classes), _places(predicted, classes)
    if (actual == count).all():
        return {"unknown_labels": np.unique(y).tolist()}
    right = actual == guessed
    hits, present, chosen = (
        np.bincount(places, shares, count + 1)[:count]
        for places, shares in ((actual, weights * right), (actual, weights), (guessed, weights))
    )
    with np.errstate(invalid="ignore"):
        table = zip(classes.tolist(), np.bincount(actual, minlength=count), hits / present, hits / chosen)
    return {
        "accuracy": float(hits.sum() / weights.sum()),
        "correct": int(right.sum()),
        "rows": len(y),
        "unknown_labels": np.unique(y[actual == count]).tolist(),
        "per_class": [dict(zip(("class", "rows", "recall", "precision"), row)) for row in table],
    }


def _places(labels: Array, classes: Array) -> Array:
    """Each label's place in `classes`, or one past the end. A file's 1, 1.0 and "1" are the same label."""
    place = {as_text(label): k for k, label in enumerate(classes.tolist())}
    distinct, codes = np.unique(labels, return_inverse=True)
    return np.array([place.get(as_text(label), len(classes)) for label in distinct.tolist()])[codes]
