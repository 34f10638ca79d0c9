"""Score a solution on held-out rows: directly by accuracy or R², or through one of scikit-learn's scorers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if

from robustsep.api.solution import Solution
from robustsep.data.arrays import Array, as_numbers
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, unknown
from robustsep.data.targets import is_fractional
from robustsep.data.tasks import Task
from robustsep.operators.threads import WARNING_FILTERS
from robustsep.results.schemes import has_probabilities, log_probabilities


def scoring_name(scoring: Any, task: Task) -> Any:
    """The scorer's name, or the caller's own function."""
    if scoring is None and task is Task.UNLABELLED:
        raise InputError("A problem without labels has no default score. Give scoring, such as 'roc_auc'.")
    if scoring is None:
        return "r2" if task is Task.REGRESSION else "accuracy"
    if isinstance(scoring, list | tuple | set | dict):
        raise InputError("scoring takes one score. For several, use scikit-learn's cross_validate on an estimator.")
    if not callable(scoring) and not (isinstance(scoring, str) and scoring in get_scorer_names()):
        raise unknown("scoring", scoring, get_scorer_names())
    if scoring == "accuracy" and task is Task.REGRESSION:
        raise InputError("A regression has no accuracy. Use a score such as 'r2'.")
    return scoring


def score(scoring: str | Callable[..., float], solution: Solution, test: Dataset) -> float:
    """Higher is better. Rows count by their weights. An answer without a model scores NaN."""
    if solution.model is None:
        return np.nan
    if test.y is None and isinstance(scoring, str):
        raise InputError(f"The score {scoring!r} needs a target y, and the data has none.")
    if scoring == "accuracy":
        return float(np.average(solution.predict(test) == test.y, weights=test.sample_weight))
    if scoring == "r2" and solution.task is Task.REGRESSION and (found := _r2(solution, test)) is not None:
        return found
    weights = {} if (test.sample_weight == 1).all() else {"sample_weight": test.sample_weight}
    view = SolutionAsEstimator(solution)
    try:
        with WARNING_FILTERS:  # scikit-learn's input checks swap them
            return float(get_scorer(scoring)(view, test.X, view.named(test.y), **weights))
    except (ValueError, AttributeError) as error:
        if callable(scoring):
            raise
        reason = (
            "it needs probabilities, and so a logistic loss without ovo." if "predict_proba" in str(error) else error
        )
        raise InputError(f"The score {scoring!r} does not suit this problem: {reason}") from None


def _r2(solution: Solution, test: Dataset) -> float | None:
    """Return R², or None where y is constant. scikit-learn's checks take longer than a point of a path."""
    y, weights = as_numbers(test.y, "The target y of a regression"), test.sample_weight
    spread = weights @ (y - np.average(y, weights=weights)) ** 2
    if len(y) < 2 or not spread > 0:
        return None
    return float(1 - weights @ (y - solution.predict(test)) ** 2 / spread)


class SolutionAsEstimator(BaseEstimator):
    """What a scorer is handed. A scorer of your own finds the answer in `solution`."""

    def __init__(self, solution: Solution) -> None:
        self.solution = solution

    @property
    def classes_(self) -> Array:
        return np.array([-1, 1]) if self.solution.classes is None else self.named(self.solution.classes)

    def named(self, labels: Any) -> Any:
        """scikit-learn's metrics refuse labels such as 0.2, so those are handed over as ranks."""
        classes = self.solution.classes
        if classes is None or not is_fractional(classes):
            return labels
        return np.where(np.isin(labels, classes), np.searchsorted(classes, labels), len(classes))

    def _coded(self, X: Any) -> Any:
        """A scorer is handed a fold's X, which is in the model's units however unusual it looks."""
        return Dataset.unwatched(X, schema=self.solution.schema) if isinstance(X, np.ndarray) else X

    def predict(self, X: Any) -> Array:
        return self.named(self.solution.predict(self._coded(X)))

    def decision_function(self, X: Any) -> Array:
        scores = self.solution.decision_function(self._coded(X))
        return scores[:, 1] - scores[:, 0] if scores.shape[1:] == (2,) else scores

    @available_if(lambda self: has_probabilities(self.solution.params))
    def predict_proba(self, X: Any) -> Array:
        return np.exp(log_probabilities(self.decision_function(X), self.solution.scheme == "joint"))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.solution.task is Task.REGRESSION:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags
