"""The sets that `robustness` asks about, where the caller leaves their shape or their size out."""

from typing import Any

import numpy as np

from robustsep.data.arrays import as_numbers, in_order
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.results.withheld import Withheld

SIZES = ("rho", "rho_below", "rho_above")


def sets_for(model: Any, data: Dataset, uncertainty: str | None, **given: Any) -> dict[str, Any]:
    """`uncertainty` and its parameters: the caller's, else the data's, else the model's, else boxes of 1."""
    model = getattr(model, "best_estimator_", model)
    trained = getattr(getattr(model, "problem_", model), "params", None)
    trained = trained if isinstance(trained, dict) and "uncertainty" in trained else {}
    given = {name: value for name, value in given.items() if value is not None}
    if "covariance" in given:  # it states the shape and the size in full
        return data.with_intervals(given | {"uncertainty": uncertainty or "ellipsoid"})
    sizes = {name: given[name] for name in SIZES if name in given}
    if not sizes and _has_only_intervals(data) and all(len(np.shape(trained.get(name, 0))) < 2 for name in SIZES):
        sizes = _trained_sizes(model, trained, data)
    sizes = sizes or data.error_bars() or _trained_sizes(model, trained, data) or {"rho": 1.0}
    shape = uncertainty or ("budget" if "budget" in given else _shape(trained, sizes))
    kept = _trained_form(model, trained, data, sizes) if shape == trained.get("uncertainty") else {}
    return data.with_intervals(dict.fromkeys(SIZES) | kept | given | sizes | {"uncertainty": shape})


def _trained_form(model: Any, trained: dict[str, Any], data: Dataset, sizes: dict[str, Any]) -> dict[str, Any]:
    """The model's budget, or its covariance unless the sizes already differ between features."""
    if trained.get("covariance") is None or _differs_by_feature(sizes):
        return {"budget": trained.get("budget")}
    names = _feature_names(model)
    covariance = in_order(as_numbers(trained["covariance"], "covariance"), names, data.feature_names)
    return {"covariance": in_order(covariance.T, names, data.feature_names)}


def _differs_by_feature(sizes: dict[str, Any]) -> bool:
    return any(np.shape(size)[-1:] not in ((), (1,)) for size in sizes.values())


def _feature_names(model: Any) -> Any:
    return getattr(model, "feature_names", getattr(model, "feature_names_in_", None))


def _has_only_intervals(data: Dataset) -> bool:
    """Whether the data's error bars are those of missing cells alone, and so leave room for the model's."""
    bars = getattr(data.schema, "error_bars", None)
    return bars is not None and not bars.is_measured


def _shape(trained: dict[str, Any], sizes: dict[str, Any]) -> str:
    """The model's shape, or the nearest one that can have these sizes."""
    if sizes.keys() & {"rho_below", "rho_above"}:
        return "box"
    shape = trained.get("uncertainty", "box")
    return "ellipsoid" if shape == "sphere" and _differs_by_feature(sizes) else shape


def _trained_sizes(model: Any, trained: dict[str, Any], data: Dataset) -> dict[str, Any]:
    """The sizes that the model was fitted with, in the order of the data's columns. Empty if they are all 0."""
    sizes = {}
    names = _feature_names(model)
    for name in SIZES:
        if trained.get(name) is None:
            continue
        size = trained[name] if isinstance(trained[name], Withheld) else as_numbers(trained[name], name)
        is_by_row = len(size.shape) == 2 and size.shape[0] > 1
        if isinstance(size, Withheld) or (is_by_row and not _is_training_data(model, data)):
            raise InputError(f"The model was fitted with a {name} for each row. Pass {name}= for these rows.")
        if size.shape[-1:] == (data.p,):
            size = in_order(np.atleast_2d(size), names, data.feature_names).reshape(size.shape)
        sizes[name] = size
    return sizes if any(size.any() for size in sizes.values()) else {}


def _is_training_data(model: Any, data: Dataset) -> bool:
    own = getattr(model, "data", None)
    if own is None or own.X is data.X:
        return own is not None
    is_dense = not (own.is_sparse or own.is_remote or data.is_sparse or data.is_remote)
    return is_dense and np.array_equal(own.X, data.X)
