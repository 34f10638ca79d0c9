"""What a formulation asks of the target. A task validates y and encodes it as numbers."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial
from typing import Any

import numpy as np

from robustsep.data.arrays import Array, as_numbers
from robustsep.data.errors import InputError, listing


class Task(StrEnum):
    TWO_CLASSES = "two classes"  # y becomes −1 and +1; the greater label is +1
    MANY_CLASSES = "many classes"  # y becomes 0, 1, 2, ... in sort order
    REGRESSION = "regression"
    UNLABELLED = "unlabelled"

    def encoded(self, y: Array | None) -> tuple[Array | None, Array | None]:
        """The encoded target, and the classes in sort order if there are any."""
        if self is Task.UNLABELLED:
            return None, None
        if y is None:
            raise InputError(f"This problem ({self}) needs a target y, and the data has none.")
        if self is Task.REGRESSION:
            return as_numbers(y, "The target y of a regression"), None
        is_first = y == y[0]
        if is_first.all():
            raise InputError(f"y has only one class ({y[0]}) among the rows of positive weight; two are needed.")
        other = int(is_first.argmin())
        if self is Task.TWO_CLASSES and (is_first | (y == y[other])).all():  # no need to sort every label
            classes = _sorted(y[[0, other]])
            sign = -1.0 if classes[0] == y[0] else 1.0
            return np.where(is_first, sign, -sign), classes
        classes, codes = _sorted(y, partial(np.unique, return_inverse=True))
        if self is Task.TWO_CLASSES:
            raise InputError(
                f"y has {len(classes):,} classes ({listing(classes)}), and this problem takes two. "
                "Pick two (data.select(a, b), or --classes), or solve soft_margin, erm, kernel_svm or multiclass."
            )
        return codes, classes


def _sorted(y: Array, sort: Callable[[Array], Any] = np.sort) -> Any:
    try:
        return sort(y)
    except TypeError:
        kinds = sorted({type(label).__name__ for label in y})
        raise InputError(f"y mixes labels that cannot be sorted together ({listing(kinds)}).") from None
