"""Take some rows of a problem. Error bars go with their rows, and a precomputed kernel loses columns too."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from robustsep.data.arrays import Array, as_numbers
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, number
from robustsep.modelling.formulation import names_by_row


def is_precomputed(params: Mapping[str, Any]) -> bool:
    return isinstance(params.get("kernel"), str) and params["kernel"] == "precomputed"


def rows_of_data(data: Dataset, rows: Array, columns: Array | None = None) -> Dataset:
    """`columns` are the training rows, where X is a precomputed kernel."""
    if columns is None:
        return data.take(rows)
    if data.n != data.p:
        raise InputError(f"A precomputed kernel must be square, not {data.n} x {data.p}.")
    y = None if data.y is None else data.y[rows]
    return Dataset(data.X[np.ix_(rows, columns)], y, data.sample_weight[rows])


def rows_of_params(params: Mapping[str, Any], per_row: tuple[str, ...], rows: Array, n: int) -> dict[str, Any]:
    """The parameters for these rows out of n."""
    for name in per_row:
        if params.get(name) is None:
            continue
        values = as_numbers(params[name], name)
        if values.ndim == 2 and len(values) not in (1, n):
            raise InputError(f"{name} has {len(values)} rows, but the data has {n}.")
    return dict(params) | {name: as_numbers(params[name], name)[rows] for name in names_by_row(params, per_row, n)}


def scaled_bars(params: Mapping[str, Any], per_row: tuple[str, ...], rho_scale: float) -> dict[str, Any]:
    """The parameters with every error bar multiplied by `rho_scale`."""
    scale = number("rho_scale", rho_scale, least=0)
    if scale != 1 and params.get("covariance") is not None and params.get("rho") is None:
        return dict(params) | {"rho": scale}  # a covariance alone has rho = 1
    given = [name for name in per_row if params.get(name) is not None]
    return dict(params) | {name: scale * as_numbers(params[name], name) for name in given if scale != 1}
