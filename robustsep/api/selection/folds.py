"""Cut the data into folds, with scikit-learn's splitters."""

import numbers
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.data.tasks import Task
from robustsep.operators.threads import WARNING_FILTERS


def folds_of(data: Dataset, task: Task, cv: Any, groups: Any) -> list[tuple[Array, Array]]:
    """The training and test rows of each fold. A number of folds is stratified by class, and not shuffled."""
    has_classes = task in (Task.TWO_CLASSES, Task.MANY_CLASSES)
    # Rows of weight 0 count as dropped. Ready-made splits keep their meaning, and lose those rows below.
    is_splitter = cv is None or isinstance(cv, numbers.Integral)
    rows = np.flatnonzero(data.sample_weight) if is_splitter else np.arange(data.n)
    y = None if data.y is None else data.y[rows]
    if has_classes:
        y = Task.MANY_CLASSES.encoded(y)[0]  # splitters would take labels such as 0.2 for a regression target
    if groups is not None and is_splitter:
        raise InputError("groups needs a splitter that uses them, such as cv=GroupKFold(5).")
    try:
        with WARNING_FILTERS:  # scikit-learn's input checks swap them
            splits = list(check_cv(cv, y, classifier=has_classes).split(np.empty((len(rows), 0)), y, groups))
        folds = [(np.sort(rows[np.asarray(train)]), np.sort(rows[np.asarray(test)])) for train, test in splits]
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(f"cv cannot split this data: {error}") from None
    if not folds:
        raise InputError("cv gave no folds.")
    folds = [(train[data.sample_weight[train] > 0], test[data.sample_weight[test] > 0]) for train, test in folds]
    for number, (train, test) in enumerate(folds, 1):
        if not (len(train) and len(test)):
            raise InputError(f"Fold {number} has no {'test' if len(train) else 'training'} rows of positive weight.")
    return folds
