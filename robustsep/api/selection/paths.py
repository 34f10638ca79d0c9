"""Solve one problem for many settings, each starting from its neighbour's answer."""

import itertools
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from robustsep.api.reporting import without_accuracy_warnings
from robustsep.api.selection.grid import grid_of
from robustsep.api.selection.tracing import traced
from robustsep.api.solution import AccuracyWarning, Solution
from robustsep.api.solving import solve
from robustsep.checker.certificate import Status
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.formulations.catalogue import lookup
from robustsep.modelling.formulation import Formulation
from robustsep.operators.sharing import sharing_rows
from robustsep.results.selection import Path
from robustsep.results.splitting import scaled_bars


def path(name: str | Formulation, data: Dataset, grid: Mapping[str, Any] | None = None, **params: Any) -> Path:
    """Solve for every value of the parameters that are given as lists, such as C=[0.1, 1], or in `grid`."""
    formulation = lookup(name)
    settings = grid_of(formulation, require_dataset(data), grid, params)
    if not settings.axes:
        raise InputError('A path needs values to try, such as C=[0.1, 1, 10] or grid={"rho": [0, 0.1]}.')
    solutions: dict[int, Solution] = {}
    every = settings.complete
    for chain in settings.chains():
        with without_accuracy_warnings(), sharing_rows():
            solutions.update(zip(chain, follow(formulation, data, (every[k] for k in chain))))
    result = Path(formulation.name, settings, [solutions[k] for k in range(len(solutions))])
    if not result.certified:
        warnings.warn(f"{result.headline()}.", AccuracyWarning, stacklevel=2)
    return result


def follow(name: str | Formulation, data: Dataset, chain: Iterable[Mapping[str, Any]]) -> Iterator[Solution]:
    """Solve for each setting in turn. The caller has just checked that the data is unchanged."""
    formulation, start = lookup(name), None
    checked = data.without_checksum()
    settings = list(chain)
    for params, solution in itertools.zip_longest(settings, traced(formulation, data, settings)):
        if solution is None:
            own = formulation.without_unused(params)
            own = scaled_bars(formulation.with_error_bars(data, own), formulation.per_row, own.get("rho_scale", 1))
            own.pop("rho_scale", None)
            solution = replace(solve(name, checked, start=start, **own), data=data)
        start = solution if solution.status is Status.OPTIMAL else None
        yield solution


def require_dataset(data: Any) -> Dataset:
    if not isinstance(data, Dataset):
        raise InputError(f"data must be a Dataset, as in Dataset(X, y), not {type(data).__name__}.")
    data.require_unchanged()
    return data
