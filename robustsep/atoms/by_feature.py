"""The atoms' parameters whose one value has entries for the features, and how each follows a change of units.

A front end reads this table to tell such a value from a list of values to try, and to carry it into the units of X.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from robustsep.atoms.penalties.bounds import limits_of
from robustsep.data.arrays import Array, as_numbers


def _bounds(bounds: Any, growth: Array) -> tuple[Any, ...]:
    """A weight shrinks as its feature grows. One number for all features has no feature's units, and stays."""
    sides = limits_of(bounds, len(growth))
    return tuple(limits / growth if np.ndim(given) else given for given, limits in zip(bounds, sides))


def _covariance(covariance: Any, growth: Array) -> Array:
    matrix = as_numbers(covariance, "covariance")
    factors = np.outer(growth, growth)
    return matrix * factors if matrix.shape == factors.shape else matrix  # the set refuses another shape


BY_FEATURE: dict[str, Callable[[Any, Array], Any]] = {
    "bounds": _bounds,
    "covariance": _covariance,
    "feature_groups": lambda labels, growth: labels,
}


def rescaled_by_feature(params: Mapping[str, Any], growth: Array) -> dict[str, Any]:
    """Return parameters that mean the same once each column of X is multiplied by its `growth`."""
    given = [name for name in BY_FEATURE if params.get(name) is not None]
    return dict(params) | {name: BY_FEATURE[name](params[name], growth) for name in given}
