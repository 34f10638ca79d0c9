"""What `separability` returns. Rows are numbered from 0, as the caller gave them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.checker.certificate import as_html, as_text
from robustsep.checker.point import Point, floats
from robustsep.checker.rationals import rationals
from robustsep.checker.separation.witnesses import Verdict, Weights
from robustsep.data.arrays import Array
from robustsep.data.errors import listing
from robustsep.modelling.formulation import Problem
from robustsep.operators.rows import Rows
from robustsep.results.witnesses import CommonPoint

MEANINGS = {
    Verdict.STRICT: "a plane has every {0} strictly on its class's side",
    Verdict.WEAK: "a plane has no {0} on the wrong side, but every such plane touches some {0}s",
    Verdict.NONE: "every plane has a {0} on the wrong side, or all of them on it",
    Verdict.UNDECIDED: "no witness was found",
}


@dataclass(frozen=True, eq=False, repr=False)
class Witness:
    """A plane, weights on rows, or both. `exact` is what was checked; the rest are floats."""

    exact: Point  # its alpha has an entry for each of `rows`
    n: int
    rows: Any = None  # the rows of positive weight
    common: CommonPoint | None = None
    off_plane: Any = None  # the rows of positive margin
    features: tuple[str, ...] = ()  # those with a weight in the plane
    moves: Any = None  # with error bars, how each of `rows` is moved within its set to make the hulls meet

    @property
    def w(self) -> Any:
        return self.exact.rounded().w

    @property
    def b(self) -> Any:
        return None if self.exact.w is None else self.exact.rounded().b

    @property
    def weights(self) -> Any:
        return None if self.rows is None else floats(self.exact.alpha)

    @property
    def alpha(self) -> Any:
        """`weights`, with an entry for every row."""
        return None if self.rows is None else np.bincount(self.rows, self.weights, self.n)

    @property
    def point(self) -> Any:
        return self.common and self.common.point

    def lines(self) -> list[tuple[str, str]]:
        lines = []
        w = self.w
        if np.ndim(w) == 2:
            lines.append(("rows that gain", f"{len(self.off_plane):,} of {self.n:,}: {listing(self.off_plane)}"))
            lines.append(("features", listing(self.features, 20)))
        elif w is not None:
            terms = [f"{weight:+.6g} * {name}" for weight, name in zip(w[self.exact.w != 0], self.features)]
            more = f" ... ({len(terms):,} features)" * (len(terms) > 8)
            lines.append(("plane", f"{' '.join(terms[:8])}{more} {self.b:+.6g} = 0".strip()))
            if np.asarray(self.exact.w).dtype == object:
                lines.append(("", "w and b are rounded; witness.exact holds the plane in rationals"))
            if self.rows is not None:
                count = f"{len(self.off_plane):,} of {self.n:,}"
                lines += [("rows off it", f"{count}: {listing(self.off_plane)}")]
                lines += [("features", listing(self.features, 20) or "the intercept alone")]
        if self.common is not None:
            lines.append(("overlap", "after witness.moves, " * (self.moves is not None) + repr(self.common)))
        return lines

    def to_dict(self) -> dict[str, Any]:
        """Plain Python values. Exact numbers are texts such as "1/3"."""
        plain: dict[str, Any] = {}
        if self.exact.w is not None:
            plain |= {"w": self.w.tolist(), "b": np.asarray(self.b).tolist(), "features": list(self.features)}
            plain["off_plane"] = self.off_plane.tolist()
            if np.asarray(self.exact.w).dtype == object:
                plain |= {"exact_w": _texts(self.exact.w), "exact_b": _texts(self.exact.b)}
        if self.rows is not None:
            plain |= {"rows": self.rows.tolist(), "weights": self.weights.tolist()}
        if self.moves is not None:
            plain["moves"] = self.moves.tolist()
        if self.common is not None:
            plain["common"] = {name: values.tolist() for name, values in vars(self.common).items()}
        return plain

    def __repr__(self) -> str:
        return "; ".join(f"{label}: {text}" for label, text in self.lines() if label)


@dataclass(frozen=True, eq=False, repr=False)
class Separability:
    """A verdict with its witness. lower ≤ the largest multiple of any error bars that separates ≤ upper."""

    verdict: Verdict
    witness: Witness | None
    classes: Array
    uncertainty: str | None = None
    lower: float | None = None
    upper: float | None = None
    best_plane: Witness | None = None  # separates every multiple below `lower`
    notes: tuple[str, ...] = ()

    @property
    def proved(self) -> bool:
        """A verdict is only ever given with a witness that passed the exact check."""
        return self.verdict is not Verdict.UNDECIDED

    @property
    def multiple(self) -> float | None:
        """The error bars can be separated when scaled by anything less than this."""
        return self.lower

    def headline(self) -> str:
        return f"separability: {self.verdict}{' (proved)' * self.proved}"

    def lines(self) -> list[tuple[str, str]]:
        """Labels and texts, for the terminal and the notebook alike."""
        lines = [("meaning", MEANINGS[self.verdict].format("row" if self.uncertainty is None else "set"))]
        lines.append(("classes", f"{self.classes[1]} is positive, {self.classes[0]} is negative"))
        if self.uncertainty is not None:
            bounds = f"between {self.lower:.9g} and {self.upper:.9g}"
            size = f"{self.lower:.9g}" if f"{self.lower:.9g}" == f"{self.upper:.9g}" else bounds
            size = "0: even the rows themselves cannot be strictly separated" if self.upper == 0 else size
            lines += [("sets", f"the {self.uncertainty} around each row"), ("largest multiple", size)]
        lines += self.witness.lines() if self.witness else []
        return lines + [("note", note) for note in self.notes]

    def to_dict(self) -> dict[str, Any]:
        """The answer in plain Python values."""
        plain = {"verdict": str(self.verdict), "proved": self.proved, "classes": self.classes.tolist()}
        if self.uncertainty is not None:
            plain |= {name: getattr(self, name) for name in ("uncertainty", "multiple", "lower", "upper")}
        return plain | {"witness": self.witness and self.witness.to_dict(), "notes": list(self.notes)}

    def __repr__(self) -> str:
        return as_text(self.headline(), self.lines())

    def _repr_html_(self) -> str:
        return as_html(self.headline(), self.lines())


def witness_from(
    problem: Problem,
    plane: Array | None,
    is_off: Array | None,
    weights: Weights | None = None,
    common: CommonPoint | None = None,
) -> Witness:
    """Checked witnesses on the problem's rows, in the caller's rows and names."""
    data = problem.data
    parts: dict[str, Any] = {}
    w, b, alpha = None, 0.0, None
    if plane is not None and is_off is not None:
        w, b = plane[: data.p], plane[-1] if len(plane) > data.p else 0.0
        parts["features"] = _features(problem, w)
        parts["off_plane"] = _given(problem, np.flatnonzero(is_off))
    if weights is not None:
        parts["rows"], alpha = _given(problem, weights.rows), _hull_weights(problem, weights)
    return Witness(Point(w, b, alpha), problem.given_data.n, common=common, **parts)


def direction_witness(problem: Problem, direction: Point, is_off: Array) -> Witness:
    """A checked direction, of two classes or of many, with the rows whose margins it raises."""
    off_plane = _given(problem, np.flatnonzero(is_off))
    return Witness(direction, problem.given_data.n, off_plane=off_plane, features=_features(problem, direction.w))


def _features(problem: Problem, w: Array) -> tuple[str, ...]:
    """The names of the features that have a weight."""
    names = problem.data.feature_names
    return tuple(names[j] if names else f"x{j}" for j in np.unique(np.nonzero(w)[-1]))


def _texts(values: Any) -> Any:
    return np.asarray(values, dtype=object).astype(str).tolist()


def common_point_of(problem: Problem, weights: Weights, moves: Any = None) -> CommonPoint:
    """The mean of the negative rows, each moved within its set if there are `moves`."""
    a, y = floats(_hull_weights(problem, weights)), problem.data.y[weights.rows]
    share = a * (y < 0) * problem.params["intercept"]
    point = Rows(problem.data.X[weights.rows]).tdot(share) + (0 if moves is None else share @ moves)
    return CommonPoint(point, _given(problem, weights.rows), a, y)


def _hull_weights(problem: Problem, weights: Weights) -> Array:
    values = rationals(weights.values)
    return values * ((1 + problem.params["intercept"]) / values.sum())


def _given(problem: Problem, rows: Array) -> Array:
    return rows if problem.kept is None else problem.kept[rows]
