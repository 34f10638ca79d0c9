"""What `robustness` returns."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.atoms.sets.uncertainty import Uncertainty
from robustsep.checker.certificate import as_html, as_text
from robustsep.data.arrays import Array, as_numbers, dense
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, listing, require_memory
from robustsep.operators.rows import rows_of

SHOWN_RADII = (0.0, 0.5, 1.0, 2.0)


@dataclass(frozen=True, eq=False, repr=False)
class Robustness:
    """One entry for each row. A `radius` of 3 means that three times the error bars flip the row."""

    radius: Array
    predicted: Array
    correct: Array | None  # None without labels
    uncertainty: str
    data: Dataset
    sets: Uncertainty
    W: Array  # a row of weights for each class
    winner: Array  # the predicted class, as a row of W
    rival: Array  # the class that comes closest to it within the error bars

    @property
    def can_flip(self) -> Array:
        """Whether the error bars reach the boundary. Touching it counts."""
        return self.radius <= 1

    @functools.cached_property
    def worst_case(self) -> Array:
        """The point within each row's error bars that is worst for its prediction, as a dense matrix."""
        return self.worst_case_of(np.arange(self.data.n))

    def worst_case_of(self, rows: Any) -> Array:
        """`worst_case` for these rows alone, given as indices or as a mask."""
        self.data.require_unchanged()
        rows = np.atleast_1d(np.arange(self.data.n)[rows])
        advice = "Ask for fewer rows with worst_case_of(rows)."
        require_memory(32 * len(rows) * self.data.p, "worst_case, which is dense,", advice)
        points = dense(rows_of(self.data.X).take(rows))
        for (winner, rival), places in groups_of(self.winner[rows], self.rival[rows]):
            w, _ = boundary_normal(self.W, winner, rival)
            points[places] += self.sets.of_rows(rows[places]).worst_move(w, np.ones(len(places)))
        return points

    @property
    def accuracy(self) -> float:
        return self.guaranteed_accuracy(0.0)

    def guaranteed_accuracy(self, radius: Any = 1.0) -> Any:
        """The share of rows that are right wherever they lie within `radius` times their error bars."""
        asked = as_numbers(radius, "radius")
        if (asked < 0).any():
            raise InputError(f"radius must be at least 0, not {asked.min():g}.")
        radii, left = self._survivors
        shares = left[np.where(asked > 0, np.searchsorted(radii, asked, side="right"), 0)]
        return shares if asked.ndim else float(shares)

    @property
    def curve(self) -> tuple[Array, Array]:
        """Each radius at which the guaranteed accuracy falls, after 0, and its value from there on."""
        radii = self._survivors[0]
        steps = np.unique(np.r_[0.0, radii[np.isfinite(radii)]])
        return steps, self._survivors[1][np.searchsorted(radii, steps, side="right")]

    @functools.cached_property
    def _survivors(self) -> tuple[Array, Array]:
        """The right rows' radii in order, and the share of weight that is left as each one goes."""
        if self.correct is None:
            raise InputError("Accuracy needs labels. Pass y, or a Dataset that has them.")
        radii, weights = self.radius[self.correct], self.data.sample_weight[self.correct]
        order = np.argsort(radii)
        return radii[order], np.r_[np.cumsum(weights[order][::-1])[::-1], 0] / self.data.sample_weight.sum()

    def headline(self) -> str:
        flips = f"{np.count_nonzero(self.can_flip):,} of {self.data.n:,}"
        return f"robustness: {flips} predictions can flip within the {self.uncertainty} around their row"

    def lines(self) -> list[tuple[str, str]]:
        """Labels and texts, for the terminal and the notebook alike."""
        least, median = np.quantile(self.radius, [0, 0.5], method="lower")
        lines = [("radius", f"least {least:.4g}, median {median:.4g} times the error bars")]
        if self.can_flip.any():
            weakest = np.argsort(self.radius, kind="stable")[: np.count_nonzero(self.can_flip)]
            lines.append(("weakest rows", listing(weakest)))
        if self.correct is not None:
            lines.append(("accuracy", f"{self.accuracy:.2%}"))
            shares = (f"{self.guaranteed_accuracy(r):.2%} at radius {r:g}" for r in SHOWN_RADII[1:])
            lines.append(("guaranteed", ", ".join(shares)))
        return lines

    def to_dict(self) -> dict[str, Any]:
        """The answer in plain Python values, without the worst cases."""
        plain = {name: getattr(self, name).tolist() for name in ("predicted", "radius", "can_flip")}
        if self.correct is not None:
            plain["accuracy"] = self.accuracy
            plain["guaranteed_accuracy"] = {f"{r:g}": self.guaranteed_accuracy(r) for r in SHOWN_RADII}
        return {"uncertainty": self.uncertainty} | plain

    def __repr__(self) -> str:
        return as_text(self.headline(), self.lines())

    def _repr_html_(self) -> str:
        return as_html(self.headline(), self.lines())


def boundary_normal(W: Array, winner: int, rival: int) -> tuple[Array, float]:
    """The normal of the boundary between two classes, scaled so that its squares cannot underflow."""
    w = W[winner] - W[rival]
    size = 2.0 ** np.frexp(abs(w).max())[1]
    return w / size, size


def groups_of(*keys: Array) -> Iterator[tuple[tuple[int, ...], Array]]:
    """Each combination of keys that occurs, with its places."""
    order = np.lexsort(keys)
    starts = np.flatnonzero(np.diff(np.array(keys)[:, order]).any(axis=0)) + 1
    for places in np.split(order, starts) if len(order) else ():
        yield tuple(int(key[places[0]]) for key in keys), places
