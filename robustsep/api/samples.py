"""Tiny data sets of whole numbers for each task, on which a formulation can be read or checked by hand."""

import numpy as np

from robustsep.data.dataset import Dataset
from robustsep.data.tasks import Task


def sample(task: Task, seed: int, n: int, p: int, width: int = 2, is_weighted: bool = False) -> Dataset:
    """Return n rows with entries from −`width` to `width`. Every class has a row."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-width, width + 1, (n, p)).astype(float)
    targets = {
        Task.TWO_CLASSES: np.r_[1, -1, rng.choice([-1, 1], n)][:n],
        Task.MANY_CLASSES: np.r_[0, 1, 2, rng.integers(0, 3, n)][:n],
        Task.REGRESSION: rng.integers(-2 * width, 2 * width + 1, n).astype(float),
        Task.UNLABELLED: None,
    }
    return Dataset(X, targets[task], np.resize([2.0, 1.0, 3.0], n) if is_weighted else None)
