"""Which settings to try: tell the lists of values from the parameters that are fixed."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from robustsep.data.errors import InputError, unknown
from robustsep.modelling.formulation import Formulation
from robustsep.results.grid import Grid

SOLVE_OPTIONS = ("solver", "tol", "time_limit", "exact", "threads", "progress", "solver_options")
MOST_SETTINGS = 100_000


def grid_of(formulation: Formulation, p: int, grid: Mapping[str, Any] | None, params: Mapping[str, Any]) -> Grid:
    """The axes are those of `grid`, and each parameter that is a list where `solve` takes one value."""
    if not isinstance(grid := {} if grid is None else grid, Mapping):
        raise InputError('grid must be a dict of lists, such as {"C": [0.1, 1, 10]}.')
    known = [*formulation.defaults, *SOLVE_OPTIONS, *["rho_scale"] * bool(formulation.per_row)]
    for name in (*grid, *params):
        if name not in known:
            raise unknown(f"{formulation.name} parameter", name, known)
        if name in grid and name in params:
            raise InputError(f"{name} is given both in grid and on its own.")
    axes = dict(grid) | {n: value for n, value in params.items() if _is_axis(formulation, p, n, value)}
    size = 1
    for name, values in axes.items():
        if not _is_sequence(values) or not len(values):
            raise InputError(f"The values to try for {name} must be a list that is not empty, not {values!r}.")
        size *= len(values)
    if size > MOST_SETTINGS:
        raise InputError(f"The grid has {size:,} settings; the limit is {MOST_SETTINGS:,}.")
    return Grid(
        {name: [v.item() if isinstance(v, np.generic) else v for v in values] for name, values in axes.items()},
        {name: value for name, value in params.items() if name not in axes},
    )


def _is_axis(formulation: Formulation, p: int, name: str, value: Any) -> bool:
    if not _is_sequence(value):
        return False
    if name not in formulation.per_row:
        return True
    if getattr(value, "ndim", 1) > 1 or not all(isinstance(entry, numbers.Real) for entry in value):
        return False
    if len(value) == p > 1 and isinstance(value, list | tuple | range):
        raise InputError(
            f"{name} has {p} entries and the data {p} features. For values to try, write "
            f"grid={{'{name}': [...]}}; for one error bar for each feature, pass an array."
        )
    return len(value) != p


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0
