"""A regressor that takes a table of targets, and fits a copy of itself to each column."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from robustsep.api.solution import Solution
from robustsep.data.arrays import Array, frozen
from robustsep.data.errors import InputError
from robustsep.estimators.base import Regressor
from robustsep.estimators.pickling import figures_of
from robustsep.results.schemes import combined

SHARED = ("n_features_in_", "feature_names_in_", "gamma_")  # by every target's estimator


class MultiTargetRegressor(Regressor):
    """With several targets, `estimators_` holds the fitted regressor of each. One column is one target."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify. A sample weight is the same as repeating the row."""
        for name in [name for name in vars(self) if name.endswith("_") or name == "_multipliers"]:
            del self.__dict__[name]
        targets = _as_table(y)
        if targets is None or targets.shape[1] == 1:
            return super().fit(X, y if targets is None else targets[:, 0], sample_weight)
        copies = self._copies(targets.shape[1])
        fitted = [copy.fit(X, target, sample_weight) for copy, target in zip(copies, targets.T)]
        self.__dict__.update({name: value for name, value in vars(fitted[0]).items() if name in SHARED})
        self.certificate_ = combined({f"target {k}": figures_of(one.certificate_) for k, one in enumerate(fitted)})
        self.n_support_ = frozen(np.concatenate([one.n_support_ for one in fitted]))
        self.estimators_ = fitted
        return self

    def _copies(self, count: int) -> list[Self]:
        return [clone(self) for _ in range(count)]

    @property
    def _has_several(self) -> bool:
        return "estimators_" in vars(self)

    def predict(self, X: Any) -> Array:
        """A value for each row, or with several targets a column for each."""
        if self._has_several:
            return np.column_stack([one.predict(X) for one in self.estimators_])
        return super().predict(X)

    @property
    def coef_(self) -> Array:
        if self._has_several:
            return frozen(np.vstack([one.coef_ for one in self.estimators_]))
        return super().coef_

    @property
    def intercept_(self) -> Array:
        if self._has_several:
            return frozen(np.hstack([one.intercept_ for one in self.estimators_]))
        return super().intercept_

    @property
    def solutions_(self) -> Sequence[Solution]:
        if self._has_several:
            return [one.solution_ for one in self.estimators_]
        return super().solutions_

    def __getattr__(self, name: str) -> Any:
        if self._has_several and name in ("solution_", "support_", "support_vectors_", "dual_coef_"):
            raise AttributeError(f"Each target has its own {name}, and its own file. Use one of estimators_.")
        return super().__getattr__(name)

    def __sklearn_is_fitted__(self) -> bool:
        return self._has_several or super().__sklearn_is_fitted__()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _as_table(y: Any) -> Array | None:
    """Return y as an array if it has columns."""
    try:
        table = np.asarray(y)
    except ValueError:
        raise InputError("The rows of y differ in length. Each needs one value for each target.") from None
    return table if table.ndim == 2 and table.shape[1] else None
