"""What a fitted model claims: that each of its outputs is the optimum of one problem."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, listing
from robustsep.operators.rows import with_columns
from robustsep.results.ensembles import Ensemble, KernelEnsemble, scaled, simplified
from robustsep.results.fitted import LinearModel
from robustsep.results.schemes import Part, parts_of
from robustsep.results.splitting import is_precomputed

SIGMOID = "The sigmoid kernel is not positive semidefinite, so the model has no convex objective to audit."


@dataclass(frozen=True, eq=False)
class Claim:
    """`data.y` holds places in `classes`, if there are any. Each output of `model` answers a part."""

    formulation: Any
    params: dict[str, Any]
    data: Dataset
    classes: Array | None
    scheme: str
    parts: Iterable[Part]
    model: Ensemble
    notes: tuple[str, ...] = ()


def with_places(data: Dataset, classes: Array) -> Dataset:
    """The data with each label replaced by its place in the model's classes."""
    if data.y is None:
        raise InputError("y is needed to audit a classifier.")
    places = np.full(data.n, -1)
    for place, label in enumerate(classes):
        places[data.y == label] = place
    counted = data.sample_weight > 0
    if (strangers := data.y[counted & (places < 0)]).size:
        raise InputError(
            f"y has labels that the model does not know ({listing(dict.fromkeys(strangers.tolist()))}); "
            f"its classes are {listing(classes)}. Give the data that it was fitted on."
        )
    if (absent := np.setdiff1d(np.arange(len(classes)), places[counted])).size:
        raise InputError(f"The model's class {classes[absent[0]]} has no rows of positive weight in this data.")
    return data.with_target(places)


def with_class_weights(data: Dataset, factors: Array) -> Dataset:
    return data.with_weights(data.sample_weight * factors[data.y])


def linear_claim(
    params: dict[str, Any],
    data: Dataset,
    classes: Array | None,
    plane: LinearModel,
    *,
    factors: Array | None = None,
    bias: float | None = None,
) -> Claim:
    """Planes that were trained as LIBLINEAR trains them: jointly, or each class against the rest.

    With a `bias`, the intercept is the weight of one more feature of that value, and so is penalised.
    Against the rest, a class's weight in `factors` counts only in that class's own problem.
    """
    w, b, notes = plane.w, np.broadcast_to(plane.b, len(plane.w)), []
    if bias is not None:
        X = with_columns(data.X, None, np.full(data.n, float(bias)))
        data = Dataset(X, data.y, data.sample_weight)
        w, b, params = np.column_stack([w, b / bias]), np.zeros(len(w)), params | {"intercept": False}
        notes.append(f"The model's objective penalises the intercept, as the weight of a feature equal to {bias:g}.")
    is_joint = params["loss"] in ("crammer_singer", "multinomial")
    scheme, is_many = "joint" if is_joint else "ovr", not is_joint and len(w) > 1
    if factors is not None and not is_many:
        data = with_class_weights(data, factors)
    parts: Iterable[Part] = parts_of(data, classes, scheme)
    if factors is not None and is_many:
        parts = (
            part._replace(data=part.data.with_weights(data.sample_weight * np.where(part.data.y, factor, 1)))
            for part, factor in zip(parts, factors)
        )
    name, model = "multiclass" if is_joint else "erm", LinearModel(w, b - is_joint * b.mean())
    return Claim(name, params, data, classes, scheme, parts, model, tuple(notes))


def kernel_claim(
    name: str, params: dict[str, Any], data: Dataset, classes: Array | None, model: KernelEnsemble
) -> Claim:
    """A model that was trained as LIBSVM trains: one class against one."""
    kernel, answer = model.kernel, simplified(model)
    params = params | {"kernel": kernel.name}
    if kernel.name in ("rbf", "poly"):
        params |= {"gamma": kernel.gamma, "degree": kernel.degree, "coef0": kernel.coef0}
    if name == "one_class":  # LIBSVM's multipliers add up to nu × the total weight, and ours to 1
        if not (mass := model.coefficients.sum()) > 0:
            raise InputError("A one-class model's coefficients must have a positive sum.")
        answer = scaled(answer, 1 / mass)
    parts = parts_of(data, classes, "ovo", is_precomputed(params))
    return Claim(name, params, data, classes, "ovo", parts, answer)
