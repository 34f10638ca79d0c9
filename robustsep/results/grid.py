"""The settings of a grid, and an order in which each is a good start for the next."""

import itertools
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Grid:
    """Every combination of the `axes`, the last varying fastest, on top of the `fixed` parameters."""

    axes: dict[str, list[Any]]
    fixed: dict[str, Any]

    @property
    def settings(self) -> list[dict[str, Any]]:
        return [dict(zip(self.axes, values)) for values in itertools.product(*self.axes.values())]

    @property
    def complete(self) -> list[dict[str, Any]]:
        """Each setting with the fixed parameters."""
        return [self.fixed | setting for setting in self.settings]

    def chains(self) -> list[list[int]]:
        """Runs of settings that differ in one number alone, in rising order. If C varies, that is C."""
        places = np.arange(len(self.settings)).reshape([len(values) for values in self.axes.values()])
        names = [
            name
            for name, values in self.axes.items()
            if len(values) > 1 and all(isinstance(value, numbers.Real) for value in values)
        ]
        if not names:
            return places.reshape(-1, 1).tolist()
        name = "C" if "C" in names else names[-1]
        along = np.moveaxis(places, list(self.axes).index(name), -1)[..., np.argsort(self.axes[name])]
        return along.reshape(-1, len(self.axes[name])).tolist()

    def labels(self) -> list[list[Any]]:
        """The settings in plain values. An array or a function is named by its place in its list."""
        plain = [[_plain(value, k) for k, value in enumerate(values)] for values in self.axes.values()]
        return [list(values) for values in itertools.product(*plain)]


def _plain(value: Any, place: int) -> Any:
    return value if value is None or isinstance(value, str | int | float) else f"#{place}"
