"""Linear rows and Lorentz cones, in which an atom states itself for the interior-point method."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from robustsep.data.arrays import Array


class Cones(NamedTuple):
    """Lorentz cones g₀ ≥ ‖g₁:‖₂, laid end to end in g = factor ∘ x[variables], or factor @ x[variables]."""

    variables: Array  # no two are the same
    factor: Array  # a vector or a matrix
    heads: Array  # where each cone begins in g


class Lifting:
    """Collects variables, costs, rows Ax ≥ t and cones. The weights are x[:p].

    `magnitude[j]` is the place of a variable uⱼ ≥ |wⱼ|, for the features that an atom has said are kinked. `prices`
    is a guess at what each uⱼ costs. `feature_sizes()` gives a typical value of each feature, and `typical_price` is
    that of a row in the units of the scores.
    """

    def __init__(self, count: int, magnitude: Array, feature_sizes: Callable[[], Array], typical_price: float) -> None:
        self.magnitude = magnitude
        self.prices = np.zeros(len(magnitude))
        self.feature_sizes = feature_sizes
        self.typical_price = typical_price
        self.start = np.zeros(count)
        self.cost = np.zeros(count)
        self.entries: list[tuple[Array, ...]] = []  # rows, variables and values
        self.targets = np.zeros(0)
        self.multipliers = np.zeros(0)
        self.cones: list[Cones] = []

    def add_variables(self, count: int, start: float, cost: float = 0.0) -> Array:
        """Add variables, and return their places."""
        first = len(self.start)
        self.start = np.r_[self.start, np.full(count, start)]
        self.cost = np.r_[self.cost, np.full(count, cost)]
        return first + np.arange(count)

    def add_rows(self, terms: list[tuple[Any, Any]], target: Any, multiplier: Any) -> None:
        """Add rows Σ factor · x[place] ≥ target, one for each entry of the (factor, place) pairs in `terms`."""
        count = max(np.size(place) for _, place in terms)
        rows = len(self.targets) + np.arange(count)
        self.entries += [tuple(np.broadcast_arrays(rows, place, factor)) for factor, place in terms]
        self.targets = np.r_[self.targets, np.broadcast_to(target, count)]
        self.multipliers = np.r_[self.multipliers, np.broadcast_to(multiplier, count)]

    def add_row(self, factors: Array, places: Array, target: float, multiplier: float) -> None:
        """Add the one row factorsᵀ x[places] ≥ target."""
        self.entries.append((np.full(len(places), len(self.targets)), places, factors))
        self.targets = np.r_[self.targets, target]
        self.multipliers = np.r_[self.multipliers, multiplier]
