"""The rows that a Pipeline's last step was fitted on.

They came from each step's `fit_transform`, which need not be its `transform`: a TargetEncoder codes each training
row from the other rows. So a copy of each step is fitted again, to see what it does.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone

from robustsep.data.errors import InputError

ADVICE = "Audit the last step alone, on the rows that it was given."


def final_rows(pipeline: Any, X: Any, y: Any) -> Any:
    """X as it reached the pipeline's last step during `fit`."""
    for name, step in pipeline.steps[:-1]:
        if step is not None and step != "passthrough":
            X = _rows_after(name, step, X, y)
    return X


def _rows_after(name: str, step: Any, X: Any, y: Any) -> Any:
    if not hasattr(step, "transform"):
        raise InputError(f"The pipeline's step {name!r} has no transform. {ADVICE}")
    transformed = step.transform(_copy(X))
    copy, refitted = _refitted(name, clone(step), X, y)
    again = copy.transform(_copy(X))
    if _same(refitted, again):
        return transformed
    if _same(again, transformed) and _same(refitted, _refitted(name, copy, X, y)[1]):
        return refitted
    raise InputError(
        f"The pipeline's step {name!r} gives other rows in fit_transform than in transform, and fitting it again "
        f"does not repeat them. Give it a number as its random_state, and fit again. Or: {ADVICE}"
    )


def _refitted(name: str, step: Any, X: Any, y: Any) -> tuple[Any, Any]:
    try:
        if hasattr(step, "fit_transform"):
            return step, step.fit_transform(_copy(X), y)
        return step, step.fit(_copy(X), y).transform(_copy(X))
    except (TypeError, ValueError) as error:
        raise InputError(f"The pipeline's step {name!r} cannot be fitted again ({error}). {ADVICE}") from None


def _copy(X: Any) -> Any:
    """A step with copy=False writes into its input."""
    return X.copy() if hasattr(X, "copy") else X


def _same(one: Any, other: Any) -> bool:
    """Equal but for rounding. Rows between two steps may be text, or have gaps."""
    if sp.issparse(one) and sp.issparse(other):
        return one.shape == other.shape and abs(one - other).max() <= _rounding(one) * abs(one).max()
    one, other = np.asarray(one), np.asarray(other)
    if one.shape != other.shape:
        return False
    if one.dtype.kind != "f":
        import pandas as pd

        return pd.Series(one.ravel()).equals(pd.Series(other.ravel()))
    sizes = np.nan_to_num(abs(one)).max(axis=0)
    return bool(np.isclose(one, other, 0, _rounding(one) * sizes, equal_nan=True).all())


def _rounding(values: Any) -> float:
    return 1e-4 if values.dtype == np.float32 else 1e-9
