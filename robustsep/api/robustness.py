"""How far each row is from another prediction, in multiples of its error bars."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.api.solution import Solution
from robustsep.checker.certificate import as_html, as_text
from robustsep.data.arrays import Array, Matrix, as_numbers, dense, in_order
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, listing, require_memory
from robustsep.modelling.uncertainty import Uncertainty, of_rows, uncertainty_named
from robustsep.operators.rows import rows_of
from robustsep.operators.threads import using_threads
from robustsep.results.fitted import LinearModel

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
        rows = np.atleast_1d(np.arange(self.data.n)[rows])
        advice = "Ask for fewer rows with worst_case_of(rows)."
        require_memory(32 * len(rows) * self.data.p, "worst_case, which is dense,", advice)
        points = dense(rows_of(self.data.X).take(rows))
        for (winner, rival), places in _groups(self.winner[rows], self.rival[rows]):
            w, _ = _normal(self.W, winner, rival)
            points[places] += of_rows(self.sets, rows[places]).worst_move(w, np.ones(len(places)))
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


def robustness(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    uncertainty: str = "box",
    rho: Any = None,
    rho_below: Any = None,
    rho_above: Any = None,
) -> Robustness:
    """The multiple of its error bars at which each row's prediction flips, for a fitted linear classifier.

    `model` is a Solution, or an estimator with `coef_`, `intercept_` and `classes_`. `X` may be a Dataset,
    whose labels, weights and error bars are then used. With no error bars rho is 1, so radii are in the units of X.
    """
    data = X if isinstance(X, Dataset) else Dataset(X)
    data = data if y is None else data.with_target(y)
    W, b, classes = _planes_of(model, data)
    if rho is None and rho_below is None and rho_above is None:
        bars: dict[str, Any] = data.error_bars() or {"rho": 1.0}
        rho, rho_below, rho_above = map(bars.get, ("rho", "rho_below", "rho_above"))
    sets = uncertainty_named(uncertainty, data.X.shape, rho, rho_below, rho_above)
    with using_threads():
        scores = LinearModel(W, b).scores(data.X)
    if len(W) == 1:  # the negative class scores 0, and wins a tie
        W, scores = np.vstack([0 * W, W]), np.column_stack([np.zeros(data.n), scores])
    winner = scores.argmax(axis=1)
    radius, rival = _radii(W, scores, winner, sets)
    correct = None if data.y is None else _correct(data.y, classes, winner)
    return Robustness(radius, classes[winner], correct, uncertainty, data, sets, W, winner, rival)


def _radii(W: Array, scores: Array, winner: Array, sets: Uncertainty) -> tuple[Array, Array]:
    """A lead of m over a rival falls by t times the reach, so it is gone at t = m / reach."""
    n = len(winner)
    radius, least_left, rival = np.full(n, np.inf), np.full(n, np.inf), np.zeros(n, int)
    for (k,), rows in _groups(winner):
        own = of_rows(sets, rows)
        for j in (j for j in range(len(W)) if j != k):
            w, size = _normal(W, k, j)
            lead, reach = scores[rows, k] - scores[rows, j], size * own.reach(w, np.ones(len(rows)))
            with np.errstate(all="ignore"):
                radius[rows] = np.minimum(radius[rows], np.where(reach > 0, lead / reach, np.inf))
            is_closer = lead - reach < least_left[rows]
            least_left[rows[is_closer]], rival[rows[is_closer]] = (lead - reach)[is_closer], j
    return radius, rival


def _normal(W: Array, winner: int, rival: int) -> tuple[Array, float]:
    """The normal of the boundary between two classes, scaled so that its squares cannot underflow."""
    w = W[winner] - W[rival]
    size = 2.0 ** np.frexp(abs(w).max())[1]
    return w / size, size


def _groups(*keys: Array) -> Iterator[tuple[tuple[int, ...], Array]]:
    """Each combination of keys that occurs, with its places."""
    order = np.lexsort(keys)
    starts = np.flatnonzero(np.diff(np.array(keys)[:, order]).any(axis=0)) + 1
    for places in np.split(order, starts) if len(order) else ():
        yield tuple(int(key[places[0]]) for key in keys), places


def _correct(y: Array, classes: Array, winner: Array) -> Array:
    matches = [np.asarray(y == label) for label in classes.tolist()]
    if not any(match.any() for match in matches):
        raise InputError(
            f"None of the labels in y, such as {y[:1].tolist()[0]!r}, is one of the model's classes "
            f"({listing(map(repr, classes.tolist()))})."
        )
    return np.array(matches)[winner, np.arange(len(y))]


def _planes_of(model: Any, data: Dataset) -> tuple[Array, Array, Array]:
    """Each score's weights, in the order of the data's columns, and its intercept. And the classes."""
    W, b, classes, names = _of_solution(model) if isinstance(model, Solution) else _of_estimator(model)
    if (schema := getattr(model, "schema", None)) is not None:
        schema.require_same_units(data.schema)
    W = np.atleast_2d(as_numbers(dense(W), "The model's weights"))
    W = in_order(W, names, data.feature_names)
    if W.shape[1] != data.p:
        raise InputError(f"X has {data.p} columns, but the model was fitted on {W.shape[1]}.")
    if len(W) != len(classes) and (len(W), len(classes)) != (1, 2):
        raise InputError(f"The model has {len(W)} rows of weights for {len(classes)} classes.")
    return W, as_numbers(b, "The model's intercept") + np.zeros(len(W)), np.asarray(classes)


def _of_solution(solution: Solution) -> tuple[Matrix, Any, Any, Any]:
    if solution.classes is None:
        raise InputError(f"robustness is for classifiers, and this {solution.formulation} has no classes.")
    if solution.params.get("kernel", "linear") != "linear":
        raise InputError(f"robustness is for linear models, and {solution.formulation} uses a kernel.")
    return solution.w, solution.b, solution.classes, solution.feature_names


def _of_estimator(model: Any) -> tuple[Matrix, Any, Any, Any]:
    model = getattr(model, "best_estimator_", model)
    kind = type(model).__name__
    if hasattr(model, "steps"):
        raise InputError("Pass the pipeline's last step, with X and the error bars in that step's units.")
    if lacking := [name for name in ("coef_", "intercept_", "classes_") if not hasattr(model, name)]:
        raise InputError(f"robustness needs a fitted linear classifier, and this {kind} has no {lacking[0]}.")
    votes = getattr(model, "scheme_", None) == "ovo" or hasattr(model, "decision_function_shape")
    if votes and len(model.classes_) > 2:
        raise InputError(
            f"This {kind} predicts by votes between pairs of classes, not by the greatest linear score. "
            "Fit one class against the rest, or all jointly."
        )
    return model.coef_, model.intercept_, model.classes_, getattr(model, "feature_names_in_", None)
