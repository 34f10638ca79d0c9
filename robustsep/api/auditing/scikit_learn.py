"""The objective of each of scikit-learn's models, as its source code has it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM
from sklearn.utils.class_weight import compute_class_weight

from robustsep.api.auditing.claims import (
    SIGMOID,
    Claim,
    kernel_claim,
    linear_claim,
    with_class_weights,
    with_places,
)
from robustsep.data.arrays import Array, dense
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.modelling.kernels import Kernel
from robustsep.results.ensembles import KernelEnsemble
from robustsep.results.fitted import LinearModel
from robustsep.results.schemes import unpacked


def linear_svc(model: Any, data: Dataset) -> Claim:
    params = {"C": model.C, "loss": model.loss, "penalty": model.penalty, "intercept": model.fit_intercept}
    plane = _plane(model)
    if model.multi_class == "crammer_singer":  # which ignores loss and penalty
        params |= {"loss": "crammer_singer", "penalty": "l2"}
        if len(model.classes_) == 2:  # only the difference of the two rows is kept, and they add up to 0
            plane = LinearModel(np.outer([-0.5, 0.5], plane.w), np.array([-0.5, 0.5]) * plane.b)
    coded = with_places(data, model.classes_)
    return linear_claim(params, coded, model.classes_, plane, factors=_factors(model, data), bias=_bias(model))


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
    return linear_claim(params, coded, model.classes_, _plane(model), factors=_factors(model, data), bias=bias)


def svc(model: Any, data: Dataset) -> Claim:
    data = with_class_weights(with_places(data, model.classes_), model.class_weight_)  # balanced by counts alone
    return kernel_claim("kernel_svm", {"C": model.C}, data, model.classes_, _expansion(model, data))


def svr(model: Any, data: Dataset) -> Claim:
    params = {"C": model.C, "epsilon": model.epsilon}
    return kernel_claim("kernel_svr", params, data, None, _expansion(model, data))


def nu_svc(model: Any, data: Dataset) -> Claim:
    data = with_places(data, model.classes_)  # LIBSVM's ν-SVC ignores the class weights
    return kernel_claim("kernel_svm", {"nu": model.nu}, data, model.classes_, _expansion(model, data))


def nu_svr(model: Any, data: Dataset) -> Claim:
    return kernel_claim("kernel_svr", {"C": model.C, "nu": model.nu}, data, None, _expansion(model, data))


def one_class_svm(model: Any, data: Dataset) -> Claim:
    data = Dataset(data.X, None, data.sample_weight)
    return kernel_claim("one_class", {"nu": model.nu}, data, None, _expansion(model, data))


def _expansion(model: Any, data: Dataset) -> KernelEnsemble:
    name, vectors, support = model.kernel, model.support_vectors_, model.support_
    if name == "sigmoid":
        raise InputError(SIGMOID)
    if name == "precomputed":
        vectors = np.empty((0, data.p))
    elif callable(name):  # then only the rows' numbers are kept
        if model.shape_fit_[0] != data.n:
            raise InputError(f"X has {data.n} rows, but the model was fitted on {model.shape_fit_[0]}.")
        vectors = data.X[support]
    kernel = Kernel(name)
    if name in ("rbf", "poly"):
        kernel = Kernel(name, model._gamma, *((model.degree, model.coef0) if name == "poly" else ()))
    count, table = len(getattr(model, "classes_", "+-")), dense(model.dual_coef_).T
    codes = np.repeat(np.arange(count), model.n_support_) if count > 2 else np.zeros(len(table), int)
    vectors = sp.csr_array(vectors) if sp.issparse(vectors) else vectors
    return KernelEnsemble(kernel, support, vectors, unpacked(table, codes, count), model.intercept_)


def _plane(model: Any) -> LinearModel:
    return LinearModel(np.atleast_2d(dense(model.coef_)).astype(float), np.asarray(model.intercept_, float))


def _bias(model: Any) -> float | None:
    return model.intercept_scaling if model.fit_intercept else None


def _factors(model: Any, data: Dataset) -> Array:
    """These models balance the classes by their total sample weight."""
    data = data if data.sample_weight.all() else data.take(np.flatnonzero(data.sample_weight))
    return compute_class_weight(model.class_weight, classes=model.classes_, y=data.y, sample_weight=data.sample_weight)


# By exact type: a subclass, such as LogisticRegressionCV, may minimise something else.
READERS: dict[type, Callable[[Any, Dataset], Claim]] = {
    LinearSVC: linear_svc,
    LinearSVR: linear_svr,
    LogisticRegression: logistic_regression,
    NuSVC: nu_svc,
    NuSVR: nu_svr,
    OneClassSVM: one_class_svm,
    SVC: svc,
    SVR: svr,
}
