"""What `path` and `cross_validate` return."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.checker.certificate import Status, as_html, as_text
from robustsep.data.arrays import Array
from robustsep.results.fitted import NoModelError
from robustsep.results.grid import Grid
from robustsep.results.solution import BaseSolution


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

    solutions: list[BaseSolution]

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

    def __getitem__(self, place: int) -> BaseSolution:
        return self.solutions[place]

    def __iter__(self) -> Iterator[BaseSolution]:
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


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Results):
    """`scores`, `statuses`, `objectives` and `gaps` are tables of settings by folds."""

    scoring: str
    scores: Array
    statuses: Array
    objectives: Array
    gaps: Array
    best_solution: BaseSolution | None = None  # the best setting, solved on all rows

    @property
    def mean_scores(self) -> Array:
        return self.scores.mean(axis=1)

    @property
    def std_scores(self) -> Array:
        return self.scores.std(axis=1)

    @property
    def best_index(self) -> int:
        """The setting with the highest mean score; of equals, the first."""
        if np.isnan(self.mean_scores).all():
            raise NoModelError("No setting has a score on every fold, so none is the best.")
        return int(np.nanargmax(self.mean_scores))

    @property
    def best_params(self) -> dict[str, Any]:
        return self.params[self.best_index]

    @property
    def best_score(self) -> float:
        return float(self.mean_scores[self.best_index])

    @property
    def certified(self) -> bool:
        """Whether the checker accepted every fit, the last one on all rows included."""
        return Status.INACCURATE not in self._all_statuses()

    def to_dict(self) -> dict[str, Any]:
        """The results in plain Python values."""
        params, best = self._plain_params(), self._best_or_none()
        tables = {"scores": self.scores, "statuses": self.statuses, "gaps": self.gaps}
        tables = {"mean_score": self.mean_scores, "std_score": self.std_scores} | tables
        return {
            "formulation": self.formulation,
            "scoring": self.scoring,
            "folds": self.scores.shape[1],
            "certified": self.certified,
            "best_params": None if best is None else params[best],
            "best_score": None if best is None else self.best_score,
            "results": [
                {"params": own} | {name: table[k].tolist() for name, table in tables.items()}
                for k, own in enumerate(params)
            ],
        }

    def headline(self) -> str:
        folds = self.scores.shape[1]
        return f"{folds}-fold cross-validation of {self.formulation}: {verdict(self._all_statuses())}"

    def columns(self) -> dict[str, list[str]]:
        best = self._best_or_none()
        remarks = [
            ", ".join(["best"] * (k == best) + [f"{(row == s).sum()} {s}" for s in sorted(set(row) - {"optimal"})])
            for k, row in enumerate(self.statuses)
        ]
        return {
            self.scoring: [f"{mean:.6g}" for mean in self.mean_scores],
            "std": [f"{spread:.2g}" for spread in self.std_scores],
            "worst gap": [f"{gap:.1e}" for gap in self.gaps.max(axis=1)],
            "": remarks,
        }

    def _best_or_none(self) -> int | None:
        return None if np.isnan(self.mean_scores).all() else self.best_index

    def _all_statuses(self) -> list[str]:
        refit = [] if self.best_solution is None else [self.best_solution.status]
        return self.statuses.ravel().tolist() + refit


def verdict(statuses: Sequence[Any]) -> str:
    failed = sum(status == Status.INACCURATE for status in statuses)
    if failed:
        return f"{failed:,} of {len(statuses):,} fits are NOT certified"
    return f"all {len(statuses):,} fits are certified" if len(statuses) > 1 else "the fit is certified"
