"""Which settings to try."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from robustsep.api.selection.axes import axis_names, is_sequence
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, unknown
from robustsep.modelling.formulation import Formulation
from robustsep.results.decomposition import CLASS_OPTIONS
from robustsep.results.grid import Grid

SOLVE_OPTIONS = ("solver", "method", "tol", "time_limit", "exact", "threads", "progress", "solver_options")
MAX_SETTINGS = 100_000


def grid_of(formulation: Formulation, data: Dataset, grid: Mapping[str, Any] | None, params: Mapping[str, Any]) -> Grid:
    """The axes are those of `grid`, and each parameter that is a list where `solve` takes one value."""
    if not isinstance(grid := {} if grid is None else grid, Mapping):
        raise InputError('grid must be a dict of lists, such as {"C": [0.1, 1, 10]}.')
    known = [*formulation.defaults, *SOLVE_OPTIONS, *CLASS_OPTIONS, "constraints"]
    known += ["rho_scale"] if formulation.per_row else []
    for name in (*grid, *params):
        if name not in known:
            raise unknown(f"{formulation.name} parameter", name, known)
        if name in grid and name in params:
            raise InputError(f"{name} is given both in grid and on its own.")
    axes = dict(grid) | {name: params[name] for name in axis_names(formulation, data, grid, params)}
    size = 1
    for name, values in axes.items():
        if not is_sequence(values) or not len(values):
            raise InputError(f"The values to try for {name} must be a list that is not empty, not {values!r}.")
        size *= len(values)
    if size > MAX_SETTINGS:
        raise InputError(f"The grid has {size:,} settings; the limit is {MAX_SETTINGS:,}.")
    return Grid(
        {name: [v.item() if isinstance(v, np.generic) else v for v in values] for name, values in axes.items()},
        {name: value for name, value in params.items() if name not in axes},
    )
