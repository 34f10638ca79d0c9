"""A fitted estimator cannot be edited in place, and its pickle holds little more than what predicts."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, OneClassSVM

import robustsep as rs
from robustsep.estimators import (
    KernelClassifier,
    KernelRegressor,
    LinearClassifier,
    LinearRegressor,
    OneClassDetector,
    RobustClassifier,
)
from robustsep.results.schemes import combined


def noisy(n, classes):
    rng = np.random.default_rng(0)
    y = np.arange(n) % classes
    return rng.normal(size=(n, 5)) + 0.3 * rng.normal(size=(classes, 5))[y], y


def texts(n, classes):
    rng = np.random.default_rng(0)
    entries = rng.random(30 * n), (np.arange(n).repeat(30), rng.integers(0, 3000, 30 * n))
    X = normalize(sp.csr_matrix(entries, (n, 3000)))
    return X, np.arange(n) % classes


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("ours", "theirs", "data"),
    [
        (LinearClassifier(loss="logistic"), LogisticRegression(), noisy(20_000, 2)),
        (LinearClassifier(), LinearSVC(), noisy(3000, 3)),
        (LinearRegressor(), LinearSVR(), noisy(3000, 3)),
        (KernelClassifier(kernel="linear"), SVC(kernel="linear"), texts(120, 12)),
        (KernelClassifier(), SVC(), noisy(2000, 2)),
        (KernelClassifier(), SVC(), noisy(100, 25)),
        (KernelRegressor(), SVR(), noisy(1500, 3)),
        (OneClassDetector(), OneClassSVM(), noisy(1500, 3)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_pickle_is_about_as_small_as_scikit_learns(ours, theirs, data, tmp_path):
    X, y = data
    content = pickle.dumps(ours.fit(X, y))
    assert len(content) <= 1.5 * len(pickle.dumps(theirs.fit(X, y))) + 20_000
    back = pickle.loads(pickle.dumps(pickle.loads(content)))
    scores = "decision_function" if hasattr(ours, "decision_function") else "predict"
    assert_allclose(getattr(back, scores)(X), getattr(ours, scores)(X), rtol=0, atol=1e-11)
    assert back.certificate_.to_dict() == ours.certificate_.to_dict()
    if hasattr(ours, "support_vectors_"):
        assert_array_equal(back.dual_coef_, ours.dual_coef_)
    assert rs.export_model(back, tmp_path / "model") == rs.export_model(ours, tmp_path / "model")


def test_a_pickle_has_no_error_bars_by_cell_and_says_what_it_lacks():
    X, y = noisy(50, 2)
    rho = 0.02 * abs(X)
    model = RobustClassifier().fit(X, y, rho=rho)
    content = pickle.dumps(model)
    assert rho[0].tobytes() not in content and X[0].tobytes() not in content
    back = pickle.loads(content)
    assert rs.audit(back, X, y, rho=rho).ok
    for name in ("solutions_", "support_", "dual_coef_"):
        assert len(getattr(copy.deepcopy(model), name))
        with pytest.raises(AttributeError, match=f"pickled RobustClassifier does not keep.*{name}"):
            getattr(back, name)


@pytest.mark.parametrize(
    "copied", [lambda model: model, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))]
)
@pytest.mark.parametrize(
    "model",
    [LinearClassifier(), LinearClassifier(loss="multinomial"), KernelClassifier(), KernelRegressor(kernel="linear")],
    ids=repr,
)
def test_fitted_arrays_are_read_only(model, copied):
    model = copied(model.fit(*noisy(40, 2)))
    names = ["coef_", "intercept_", "dual_coef_", "support_", "support_vectors_", "classes_", "n_support_"]
    arrays = [getattr(model, name) for name in names if hasattr(model, name)]
    assert len(arrays) >= 4
    for array in [*arrays, model.model_.b]:
        with pytest.raises(ValueError, match="read-only"):
            array[...] = 0


def test_a_solutions_arrays_are_read_only(tmp_path):
    data = rs.Dataset(*noisy(40, 2))
    linear, kernel = rs.solve("soft_margin", data), rs.solve("kernel_svm", data)
    kernel.save(tmp_path / "model")
    loaded = rs.load_solution(tmp_path / "model")
    for array in (
        linear.w,
        linear.W,
        linear.classes,
        linear.alpha,
        loaded.model.dual_coef,
        kernel.model.support_vectors,
    ):
        with pytest.raises(ValueError, match="read-only"):
            array[...] = 0


def test_the_whole_certificate_has_the_worst_model_gap_of_its_parts():
    part = LinearClassifier().fit(*noisy(40, 2)).certificate_
    parts = {"a": replace(part, model_gap=0.1), "b": part, "c": replace(part, model_gap=0.3)}
    assert combined(parts).model_gap == 0.3 and combined({"a": part, "b": part}).model_gap is None
