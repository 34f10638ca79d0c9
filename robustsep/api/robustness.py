"""How far each row is from another prediction, in multiples of its error bars."""

from typing import Any

import numpy as np

from robustsep.api.own_sets import sets_for
from robustsep.api.solution import Solution
from robustsep.atoms.sets import uncertainty_named
from robustsep.atoms.sets.uncertainty import Uncertainty
from robustsep.data.arrays import Array, Matrix, as_numbers, dense, in_order, is_frame
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, listing
from robustsep.files.data.model_data import model_data
from robustsep.operators.threads import using_threads
from robustsep.results.fitted import LinearModel
from robustsep.results.robustness import Robustness, boundary_normal, groups_of


def robustness(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    uncertainty: str | None = None,
    rho: Any = None,
    rho_below: Any = None,
    rho_above: Any = None,
    budget: float | None = None,
    covariance: Any = None,
) -> Robustness:
    """The multiple of its error bars at which each row's prediction flips, for a fitted linear classifier.

    `model` is a Solution, or an estimator with `coef_`, `intercept_` and `classes_`. `X` may be a Dataset,
    whose labels, weights and error bars are then used. What is not given is as the model was trained;
    failing that the sets are boxes of 1, so that radii are in the units of X.
    """
    # worst_case reads the rows later, so an array needs a Dataset's checksum.
    data = model_data(model, X if isinstance(X, Dataset) or is_frame(X) else Dataset(X), y)
    W, b, classes = _planes_of(model, data)
    given = {"rho": rho, "rho_below": rho_below, "rho_above": rho_above, "budget": budget, "covariance": covariance}
    sizes = sets_for(model, data, uncertainty, **given)
    shape = sizes.pop("uncertainty")
    sets = uncertainty_named(shape, data.X.shape, sizes)
    with using_threads():
        scores = LinearModel(W, b).scores(data.X)
    if len(W) == 1:  # the negative class scores 0, and wins a tie
        W, scores = np.vstack([0 * W, W]), np.column_stack([np.zeros(data.n), scores])
    winner = scores.argmax(axis=1)
    radius, rival = _radii(W, scores, winner, sets)
    correct = None if data.y is None else _correct(data.y, classes, winner)
    return Robustness(radius, classes[winner], correct, shape, data, sets, W, winner, rival)


def _radii(W: Array, scores: Array, winner: Array, sets: Uncertainty) -> tuple[Array, Array]:
    """A lead of m over a rival falls by t times the reach, so it is gone at t = m / reach."""
    n = len(winner)
    radius, least_left, rival = np.full(n, np.inf), np.full(n, np.inf), np.zeros(n, int)
    for (k,), rows in groups_of(winner):
        own = sets.of_rows(rows)
        for j in (j for j in range(len(W)) if j != k):
            w, size = boundary_normal(W, k, j)
            lead, reach = scores[rows, k] - scores[rows, j], size * own.support_function(w, np.ones(len(rows)))
            with np.errstate(all="ignore"):
                radius[rows] = np.minimum(radius[rows], np.where(reach > 0, lead / reach, np.inf))
            is_closer = lead - reach < least_left[rows]
            least_left[rows[is_closer]], rival[rows[is_closer]] = (lead - reach)[is_closer], j
    return radius, rival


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
    W = np.atleast_2d(as_numbers(dense(W), "The model's weights"))
    W = in_order(W, names, data.feature_names)
    if W.shape[1] != data.p:
        raise InputError(f"X has {data.p} columns, but the model was fitted on {W.shape[1]}.")
    if len(W) != len(classes) and (len(W), len(classes)) != (1, 2):
        raise InputError(f"The model has {len(W)} rows of weights for {len(classes)} classes.")
    return W, as_numbers(b, "The model's intercept") + np.zeros(len(W)), np.asarray(classes)


def _votes(kind: str) -> InputError:
    return InputError(
        f"This {kind} predicts by votes between pairs of classes, not by the greatest linear score. "
        "Fit one class against the rest, or all jointly."
    )


def _of_solution(solution: Solution) -> tuple[Matrix, Any, Any, Any]:
    if solution.classes is None:
        raise InputError(f"robustness is for classifiers, and this {solution.formulation} has no classes.")
    if solution.params.get("kernel", "linear") != "linear":
        raise InputError(f"robustness is for linear models, and {solution.formulation} uses a kernel.")
    if solution.scheme == "ovo":
        raise _votes("solution")
    return solution.w, solution.b, solution.classes, solution.feature_names


def _of_estimator(model: Any) -> tuple[Matrix, Any, Any, Any]:
    model = getattr(model, "best_estimator_", model)
    kind = type(model).__name__
    if hasattr(model, "steps"):
        raise InputError("Pass the pipeline's last step, with X and the error bars in that step's units.")
    if lacking := [name for name in ("coef_", "intercept_", "classes_") if not hasattr(model, name)]:
        raise InputError(f"robustness needs a fitted linear classifier, and this {kind} has no {lacking[0]}.")
    votes = getattr(model, "scheme_", "ovo" if hasattr(model, "decision_function_shape") else None) == "ovo"
    if votes and len(model.classes_) > 2:
        raise _votes(kind)
    return model.coef_, model.intercept_, model.classes_, getattr(model, "feature_names_in_", None)
