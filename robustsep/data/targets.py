"""Class labels and class weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, listing, number, unknown
from robustsep.data.tasks import Task

MAX_FRACTIONAL_CLASSES = 20


def is_fractional(labels: Array) -> bool:
    """scikit-learn takes such labels for a regression target."""
    return labels.dtype.kind == "f" and bool((labels % 1).any())


def require_class_labels(y: Array | None) -> None:
    """Refuse a target that must be a regression's: over two fractional values, and either many or seldom repeated."""
    if y is None or not is_fractional(y):
        return
    count = len(np.unique(y))
    if count > min(max(len(y) // 2, 2), MAX_FRACTIONAL_CLASSES):
        raise InputError(
            f"y looks continuous: it has {count:,} different fractional values. "
            "Use a regressor, or if these are classes, pass them as text."
        )


def with_class_codes(data: Dataset, class_weight: Any) -> tuple[Dataset, Array]:
    """The data with each label replaced by its place among the classes, and with the class weights applied.

    A class of total weight 0 is left out, as it would be if its rows were dropped.
    """
    codes, labels = Task.MANY_CLASSES.encoded(data.y)
    assert codes is not None and labels is not None
    require_class_labels(data.y)
    totals = np.bincount(codes, data.sample_weight)
    factors = _class_factors(class_weight, labels, totals)
    if (is_used := totals * factors > 0).sum() < 2:
        raise InputError(f"At most one class ({listing(labels[is_used])}) has positive weight; two are needed.")
    places = np.where(is_used, np.cumsum(is_used) - 1, -1)
    return data.with_target(places[codes]).with_weights(data.sample_weight * factors[codes]), labels[is_used]


def _class_factors(class_weight: Any, labels: Array, totals: Array) -> Array:
    if class_weight is None:
        return np.ones(len(labels))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    if not isinstance(class_weight, Mapping):
        raise InputError(f'class_weight must be None, "balanced" or a dict, not {class_weight!r}.')
    known = labels.tolist()
    strangers = [label for label in class_weight if label not in known]
    # A fold may lack a class. A stranger is a slip only if some class is left without a weight.
    if strangers and any(label not in class_weight for label in known):
        raise unknown("class in class_weight", strangers[0], known)
    return np.array([number(f"class_weight[{k!r}]", class_weight.get(k, 1), least=0) for k in known])
