"""The objective of a model from a LIBLINEAR or LIBSVM file. The caller supplies what the file leaves out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from robustsep.api.auditing.claims import (
    SIGMOID,
    Claim,
    kernel_claim,
    linear_claim,
    with_class_weights,
    with_places,
)
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, flag, number, unknown
from robustsep.data.tasks import Task
from robustsep.files.foreign.model import SOLVER_TYPES, ImportedModel
from robustsep.results.ensembles import KernelEnsemble, scaled
from robustsep.results.schemes import parts_of

NEEDED = {"one_class": ["nu"], "nu_svc": ["nu"], "nu_svr": ["nu", "C"]}  # any other kind needs C


def imported_claim(imported: ImportedModel, data: Dataset, given: Mapping[str, Any]) -> Claim:
    """Besides C or nu it takes epsilon (-p), class_weight (-wi) and free_intercept (-R)."""
    if imported.labels is not None and len(imported.labels) == 1:
        raise InputError("The model was trained on one class only, so it has no objective to audit.")
    if np.isinf(imported.model.b).any():
        raise InputError("The model's rho is infinite, as after a class weight of 0 or nu = 1. It has no objective.")
    params, labels, task = _parameters(imported, given), imported.labels, imported.task
    model, X = imported.aligned(data)
    data = Dataset(X, None if task is Task.UNLABELLED else data.y, data.sample_weight)
    factors = None if labels is None else _factors(params.pop("class_weight", None), labels)
    data = data if labels is None else with_places(data, labels)
    if isinstance(model, KernelEnsemble):
        if callable(model.kernel.name):
            raise InputError(SIGMOID)
        name = {Task.REGRESSION: "kernel_svr", Task.UNLABELLED: "one_class"}.get(task, "kernel_svm")
        data = data if factors is None else with_class_weights(data, factors)
        return kernel_claim(name, params, data, labels, model)
    if task is Task.UNLABELLED:  # LIBLINEAR's multipliers add up to nu × the number of rows, and ours to 1
        mass = number("nu", params["nu"], above=0) * data.n
        model = scaled(model, 1 / mass)
        return Claim("one_class", params | {"kernel": "linear"}, data, None, "", parts_of(data, None, ""), model)
    is_free = flag("free_intercept", params.pop("free_intercept", False))
    loss, penalty = SOLVER_TYPES[imported.kind]
    params |= {"loss": loss, "penalty": penalty, "intercept": is_free}
    return linear_claim(params, data, labels, model, factors=factors, bias=None if is_free else imported.bias)


def _parameters(imported: ImportedModel, given: Mapping[str, Any]) -> dict[str, Any]:
    needed = known = NEEDED.get("one_class" if imported.task is Task.UNLABELLED else imported.kind, ["C"])
    if "nu" not in needed:
        known = ["C", "epsilon" if imported.task is Task.REGRESSION else "class_weight"]
        known += ["free_intercept"] * (imported.format == "liblinear")
    for name in given:
        if name not in known:
            raise unknown(f"parameter for the audit of {imported.kind}", name, known)
    for name in needed:
        if name not in given:
            raise InputError(f"A model file does not record {name}. Give the {name} that it was trained with.")
    return dict(given)


def _factors(class_weight: Any, labels: Array) -> Array:
    if not isinstance(class_weight := class_weight or {}, Mapping):
        raise InputError("class_weight must be a dict from labels to the weights that were given with -wi.")
    for label in class_weight.keys() - set(labels.tolist()):
        raise unknown("class in class_weight", label, labels.tolist())
    return np.array([number("class_weight", class_weight.get(label, 1), above=0) for label in labels.tolist()])
