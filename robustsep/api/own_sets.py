"""The sets that `robustness` asks about, where the caller leaves their shape or their size out."""

from typing import Any

import numpy as np

from robustsep.data.arrays import as_numbers, in_order
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.results.withheld import Withheld

SIZES = ("rho", "rho_below", "rho_above")


def sets_for(model: Any, data: Dataset, uncertainty: str | None, **sizes: Any) -> dict[str, Any]:
    """`uncertainty` and the sizes: the caller's, else the data's, else the model's, else boxes of 1."""
    model = getattr(model, "best_estimator_", model)
    trained = getattr(getattr(model, "problem_", model), "params", None)
    trained = trained if isinstance(trained, dict) and "uncertainty" in trained else {}
    sizes = {name: size for name, size in sizes.items() if size is not None}
    if not sizes and _has_only_intervals(data) and all(len(np.shape(trained.get(name, 0))) < 2 for name in SIZES):
        sizes = _trained_sizes(model, trained, data)
    sizes = sizes or data.error_bars() or _trained_sizes(model, trained, data) or {"rho": 1.0}
    return data.with_intervals(dict.fromkeys(SIZES) | sizes | {"uncertainty": uncertainty or _shape(trained, sizes)})


def _has_only_intervals(data: Dataset) -> bool:
    """Whether the data's error bars are those of missing cells alone, and so leave room for the model's."""
    bars = getattr(data.schema, "error_bars", None)
    return bars is not None and not bars.is_measured


def _shape(trained: dict[str, Any], sizes: dict[str, Any]) -> str:
    """The model's shape, or the nearest one that can have these sizes."""
    if sizes.keys() & {"rho_below", "rho_above"}:
        return "box"
    shape = trained.get("uncertainty", "box")
    differs_by_feature = np.shape(sizes["rho"])[-1:] not in ((), (1,))
    return "ellipsoid" if shape == "sphere" and differs_by_feature else shape


def _trained_sizes(model: Any, trained: dict[str, Any], data: Dataset) -> dict[str, Any]:
    """The sizes that the model was fitted with, in the order of the data's columns. Empty if they are all 0."""
    sizes = {}
    names = getattr(model, "feature_names", getattr(model, "feature_names_in_", None))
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
