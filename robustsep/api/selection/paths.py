"""Solve one problem for many settings, each starting from its neighbour's answer."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.api.selection.grid import Grid, grid_of
from robustsep.api.solution import AccuracyWarning, Solution
from robustsep.api.solving import solve
from robustsep.checker.certificate import Status, as_html, as_text
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.formulations.catalogue import lookup
from robustsep.modelling.formulation import Formulation
from robustsep.results.splitting import scaled_bars


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """A table with a row for each setting of a grid."""

    formulation: str
    grid: Grid

    @property
    def params(self) -> list[dict[str, Any]]:
        """The varied parameters of each setting."""
        return self.grid.settings

    def headline(self) -> str:
        raise NotImplementedError

    def columns(self) -> dict[str, list[str]]:
        raise NotImplementedError

    def lines(self) -> list[list[str]]:
        """The table in texts, header first, for the terminal and the notebook alike."""
        columns = self.columns()
        return [[*self.grid.axes, *columns]] + [
            [*(f"{value:.6g}" if isinstance(value, float) else str(value) for value in values), *cells]
            for values, *cells in zip(self.grid.labels(), *columns.values())
        ]

    def __repr__(self) -> str:
        return as_text(self.headline(), self.lines())

    def _repr_html_(self) -> str:
        return as_html(self.headline(), self.lines(), has_header=True)

    def _plain_params(self) -> list[dict[str, Any]]:
        return [dict(zip(self.grid.axes, values)) for values in self.grid.labels()]


@dataclass(frozen=True, eq=False, repr=False)
class Path(Results):
    """A solution for each setting, in the order given. It can be indexed and looped over."""

    solutions: list[Solution]

    @property
    def objectives(self) -> Array:
        return np.array([solution.objective for solution in self.solutions])

    @property
    def w(self) -> Array:
        """The weights, a row for each setting."""
        return np.array([solution.w for solution in self.solutions])

    @property
    def b(self) -> Array:
        return np.array([solution.b for solution in self.solutions])

    @property
    def certified(self) -> bool:
        return all(solution.status is not Status.INACCURATE for solution in self.solutions)

    def __len__(self) -> int:
        return len(self.solutions)

    def __getitem__(self, place: int) -> Solution:
        return self.solutions[place]

    def __iter__(self) -> Iterator[Solution]:
        return iter(self.solutions)

    def to_dict(self) -> dict[str, Any]:
        """The table in plain Python values."""
        rows = [
            {"params": params, "status": str(s.status), "objective": s.objective, "gap": s.certificate.gap}
            for params, s in zip(self._plain_params(), self.solutions)
        ]
        return {"formulation": self.formulation, "certified": self.certified, "results": rows}

    def headline(self) -> str:
        return f"Path of {self.formulation}: {verdict([s.status for s in self.solutions])}"

    def columns(self) -> dict[str, list[str]]:
        return {
            "status": [str(s.status) for s in self.solutions],
            "objective": [f"{s.objective:.9g}" for s in self.solutions],
            "gap": [f"{s.certificate.gap:.1e}" for s in self.solutions],
            "support": [f"{len(s.support):,}" for s in self.solutions],
        }


def path(name: str | Formulation, data: Dataset, grid: Mapping[str, Any] | None = None, **params: Any) -> Path:
    """Solve for every value of the parameters that are given as lists, such as C=[0.1, 1], or in `grid`."""
    formulation = lookup(name)
    settings = grid_of(formulation, require_dataset(data).p, grid, params)
    if not settings.axes:
        raise InputError('A path needs values to try, such as C=[0.1, 1, 10] or grid={"rho": [0, 0.1]}.')
    solutions: dict[int, Solution] = {}
    every = settings.complete
    for chain in settings.chains():
        with without_accuracy_warnings():
            solutions.update(zip(chain, follow(formulation, data, (every[k] for k in chain))))
    result = Path(formulation.name, settings, [solutions[k] for k in range(len(solutions))])
    if not result.certified:
        warnings.warn(f"{result.headline()}.", AccuracyWarning, stacklevel=2)
    return result


def follow(name: str | Formulation, data: Dataset, chain: Iterable[Mapping[str, Any]]) -> Iterator[Solution]:
    formulation, start = lookup(name), None
    for params in chain:
        own = scaled_bars(formulation.with_error_bars(data, params), formulation.per_row, params.get("rho_scale", 1))
        own.pop("rho_scale", None)
        solution = solve(name, data, start=start, **own)
        start = solution if solution.status is Status.OPTIMAL else None
        yield solution


def verdict(statuses: Sequence[Any]) -> str:
    failed = sum(status == Status.INACCURATE for status in statuses)
    if failed:
        return f"{failed:,} of {len(statuses):,} fits are NOT certified"
    return f"all {len(statuses):,} fits are certified" if len(statuses) > 1 else "the fit is certified"


def require_dataset(data: Any) -> Dataset:
    if not isinstance(data, Dataset):
        raise InputError(f"data must be a Dataset, as in Dataset(X, y), not {type(data).__name__}.")
    return data


@contextmanager
def without_accuracy_warnings() -> Iterator[None]:
    """For a caller that gives one warning for all its fits."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* is inaccurate", AccuracyWarning)
        yield
