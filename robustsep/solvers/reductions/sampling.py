"""A tall problem's answer is close to that of a sample of its rows."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from robustsep.data.arrays import Array
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.forms.many_classes import ClassForm

SomeForm = TypeVar("SomeForm", Form, ClassForm)


def sampled(form: SomeForm, size: int) -> tuple[SomeForm, Array]:
    """Return a seeded sample and its rows. Each class keeps its total cost, and a rare one gets more than its share."""
    rng = np.random.default_rng(0)
    size, labels = min(size, form.rows.most_sampled), form.labels
    classes = [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels))]
    counts = [max(size * len(rows) // form.rows.n, size // (2 * len(classes)), 1) for rows in classes]
    chosen = np.concatenate([_evenly(rows, min(count, len(rows)), rng) for rows, count in zip(classes, counts)])
    chosen.sort(kind="stable")
    sample = form.take(chosen)
    growth = np.bincount(labels, form.cost) / np.maximum(np.bincount(sample.labels, sample.cost), 1e-300)
    cost = sample.cost * growth[sample.labels]
    return replace(sample, cost=np.minimum(cost, 2.0) if form.is_hard else cost), chosen


def _evenly(rows: Array, count: int, rng: np.random.Generator) -> Array:
    """Pick one from each of `count` equal stretches, which is quicker than a free choice."""
    ends = np.linspace(0, len(rows), count + 1).astype(int)
    return rows[ends[:-1] + (rng.random(count) * np.diff(ends)).astype(int)]
