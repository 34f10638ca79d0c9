"""`class_weight`, which every classifier takes: it multiplies the weights of each class's rows."""

from collections.abc import Mapping
from typing import Any

from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.data.targets import with_class_codes
from robustsep.data.tasks import Task
from robustsep.modelling.kernels import KERNELS, kernel_named


def without_class_weight(formulation: Any, data: Dataset, params: Mapping[str, Any]) -> tuple[Dataset, dict[str, Any]]:
    """Return the same problem with its class weights moved from the parameters into the rows' weights."""
    params = dict(params)
    if "class_weight" in formulation.defaults:  # a user's own parameter
        return data, params
    class_weight = params.pop("class_weight", None)
    if class_weight is None:
        return data, params
    if formulation.task_for(params) not in (Task.TWO_CLASSES, Task.MANY_CLASSES):
        raise InputError(f"class_weight is for classifiers, and this {formulation.name} has no classes.")
    weights = with_class_codes(data, class_weight)[0].sample_weight
    return data.with_weights(weights), with_settled_gamma(formulation, data, params)


def with_settled_gamma(formulation: Any, data: Dataset, params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parameters with a number for an automatic gamma, which must not follow class weights or subsets."""
    complete = formulation.defaults | dict(params)
    has_gamma = formulation.choices.get("kernel") is KERNELS and "gamma" not in formulation.unused(params)
    if not has_gamma or data.is_remote:
        return dict(params)
    kernel = kernel_named(data, complete["kernel"], complete["gamma"], complete["degree"], complete["coef0"])
    return dict(params) | {"gamma": kernel.gamma}
