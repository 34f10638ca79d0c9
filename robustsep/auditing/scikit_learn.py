"""The objective of each of scikit-learn's models, as its source code has it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC, LinearSVR
from sklearn.utils.class_weight import compute_class_weight

from formulations.arrays import Array
from formulations.dataset import Dataset
from robustsep.auditing.claims import Claim, linear_claim, with_places
from robustsep.models import LinearModel
from robustsep.passes.rows import dense


def linear_svc(model: Any, data: Dataset) -> Claim:
    params = {"C": model.C, "loss": model.loss, "penalty": model.penalty, "intercept": model.fit_intercept}
    plane = _plane(model)
    if model.multi_class == "crammer_singer":  # which ignores loss and penalty
        params |= {"loss": "crammer_singer", "penalty": "l2"}
        if len(model.classes_) == 2:  # only the difference of the two rows is kept, and they add up to 0
            plane = LinearModel(np.outer([-0.5, 0.5], plane.w), np.array([-0.5, 0.5]) * plane.b)
    coded = with_places(data, model.classes_)
    return linear_claim(
        params, coded, model.classes_, plane, factors=_factors(model, data), bias=_bias(model)
    )


def linear_svr(model: Any, data: Dataset) -> Claim:
    params = {"C": model.C, "loss": model.loss, "epsilon": model.epsilon, "intercept": model.fit_intercept}
    return linear_claim(params, data, None, _plane(model), bias=_bias(model))


def logistic_regression(model: Any, data: Dataset) -> Claim:
    params = {"C": model.C, "loss": "logistic" if len(model.classes_) == 2 else "multinomial"}
    penalty = getattr(model, "penalty", "deprecated")  # where it is set, it overrules l1_ratio
    ratio = {"l2": 0, "l1": 1}.get(penalty, model.l1_ratio or 0)
    if penalty is None or math.isinf(model.C):
        params |= {"C": 1.0, "penalty": None}
    elif ratio in (0, 1):
        params["penalty"] = "l1" if ratio else "l2"
    else:
        params |= {"penalty": "elastic_net", "l1_ratio": ratio}
    params["intercept"], coded = model.fit_intercept, with_places(data, model.classes_)
    bias = _bias(model) if model.solver == "liblinear" else None
    return linear_claim(
        params, coded, model.classes_, _plane(model), factors=_factors(model, data), bias=bias
    )


def _plane(model: Any) -> LinearModel:
    return LinearModel(np.atleast_2d(dense(model.coef_)).astype(float), np.asarray(model.intercept_, float))


def _bias(model: Any) -> float | None:
    return model.intercept_scaling if model.fit_intercept else None


def _factors(model: Any, data: Dataset) -> Array:
    """These models balance the classes by their total sample weight."""
    data = data if data.sample_weight.all() else data.take(np.flatnonzero(data.sample_weight))
    return compute_class_weight(
        model.class_weight, classes=model.classes_, y=data.y, sample_weight=data.sample_weight
    )


# By exact type: a subclass, such as LogisticRegressionCV, may minimise something else.
READERS: dict[type, Callable[[Any, Dataset], Claim]] = {
    LinearSVC: linear_svc,
    LinearSVR: linear_svr,
    LogisticRegression: logistic_regression,
}
