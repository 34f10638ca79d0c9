"""Read the parameters that go by feature. Each is typed in the file's terms, and solved in those of X."""

import math
import os
from argparse import ArgumentTypeError
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from robustsep.atoms.by_feature import rescaled_by_feature
from robustsep.data.arrays import Array, dense
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, unknown
from robustsep.files.data.loading import load
from robustsep.files.data.text import name_key


class FeatureOption(NamedTuple):
    settings: dict[str, Any]  # for argparse
    read: Callable[[Any, Dataset], Any]  # what was typed, as a value for the columns of X in the file's units


def in_units_of_x(params: Mapping[str, Any], data: Dataset) -> dict[str, Any]:
    """Return the parameters with those that go by feature read, and scaled as the data was."""
    typed = {name: FEATURE_OPTIONS[name].read(params[name], data) for name in FEATURE_OPTIONS if name in params}
    if typed and data.schema.standardize:
        typed = rescaled_by_feature(typed, 1 / data.schema.scaling()[1])
    return dict(params) | typed


def _columns_named(name: str, data: Dataset) -> Array:
    """Return the columns of X that a name stands for. A category's name stands for all of its columns."""
    first = 0 if data.schema.zero_based else 1
    own = data.feature_names or [str(first + j) for j in range(data.p)]
    sources = [feature.name for feature in data.schema.features for _ in feature.coded_names]
    for key in (str, name_key):
        for names in (own, sources):
            columns = np.flatnonzero([key(other) == key(name) for other in names])
            if len({names[j] for j in columns}) == 1:
                return columns
    raise unknown("feature", name, own)


def _limits(text: str) -> tuple[str, float, float]:
    """Parse [NAME=]LOWER,UPPER. An empty side is no limit."""
    name, _, pair = text.rpartition("=")
    try:
        lower, upper = (side.strip() for side in pair.split(","))
        return name.strip(), float(lower or -math.inf), float(upper or math.inf)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not LOWER,UPPER or NAME=LOWER,UPPER, as in 0,inf or mass=-1,1") from None


def _bounds(typed: list[tuple[str, float, float]], data: Dataset) -> tuple[Array, Array]:
    names = [name for name, _, _ in typed]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"--bounds is given twice for {name or 'all features'}.")
    lower = np.full(data.p, -math.inf)
    upper = np.full(data.p, math.inf)
    columns = {name: _columns_named(name, data) if name else np.arange(data.p) for name in names}
    # The more particular limits come later, and replace the others.
    for name, low, high in sorted(typed, key=lambda limits: (bool(limits[0]), -len(columns[limits[0]]))):
        if low > high:
            raise InputError(f"--bounds has the lower limit {low:g} above the upper limit {high:g}.")
        lower[columns[name]] = low
        upper[columns[name]] = high
    return lower, upper


def _feature_groups(text: str, data: Dataset) -> list[str]:
    labels = [label.strip() for label in text.split(",")]
    sources = data.source_columns()
    count = sources[-1] + 1
    if not all(labels) or len(labels) not in (count, data.p):
        coded = f", or for each of their {data.p:,} coded columns" if count != data.p else ""
        raise InputError(f"--feature-groups needs a label for each of the {count:,} features{coded}, as in 0,0,1.")
    return labels if len(labels) == data.p else [labels[source] for source in sources]


def _covariance(path: str, data: Dataset) -> Array:
    """Read a square table. A header names its features, and the others are exact. Without one it has them all."""
    table = load(path, label=False, warn=False)
    if any(feature.categories for feature in table.schema.features) or table.n != table.p:
        raise InputError(f"{path}: a covariance is a square table of numbers, with or without a header of names.")
    if table.schema.named and table.feature_names:
        columns = np.concatenate([_columns_named(name, data) for name in table.feature_names])
    else:
        is_numeric = [not feature.categories for feature in data.schema.features for _ in feature.coded_names]
        columns = np.flatnonzero(is_numeric) if table.p == sum(is_numeric) else np.arange(data.p)
    if len(set(columns)) != len(columns) or len(columns) != table.p:
        raise InputError(f"{path} has {table.p} columns, but needs one for each of {len(set(columns)):,} features.")
    covariance = np.zeros((data.p, data.p))
    covariance[np.ix_(columns, columns)] = dense(table.X)
    return covariance


FEATURE_OPTIONS = {
    "bounds": FeatureOption(
        {
            "type": _limits,
            "action": "append",
            "metavar": "[NAME=]LOWER,UPPER",
            "help": "limits on all weights, or on one feature's, in the file's units; may be repeated",
        },
        _bounds,
    ),
    "feature_groups": FeatureOption(
        {"metavar": "LABELS", "help": "for group_lasso: each feature's group (default: a category's columns are one)"},
        _feature_groups,
    ),
    "covariance": FeatureOption(
        {
            "type": os.path.expanduser,
            "metavar": "FILE",
            "help": "for ellipsoids: a table of the errors' covariances, in the file's units",
        },
        _covariance,
    ),
}
