"""The classes with scikit-learn's names fit its models. Several targets, and kernels on objects."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model, svm
from sklearn.model_selection import cross_val_score

import robustsep as rs
from robustsep import estimators
from robustsep.estimators import KernelClassifier, KernelRegressor, Lasso, LinearRegressor, OneClassDetector, Ridge

rng = np.random.default_rng(0)
X = rng.normal(size=(80, 4)) + 1
Y = X @ rng.normal(size=(4, 3)) + rng.normal(size=(80, 3))
WEIGHTS = rng.integers(0, 4, 80) * 0.7
TEXTS = ["".join(rng.choice(list("abc "), size)) for size in rng.integers(3, 12, 40)]
LETTERS = np.array([[text.count(letter) for letter in "abc"] for text in TEXTS], float)


def both(name, params, *data):
    theirs = getattr(linear_model, name)(**params, tol=1e-12, max_iter=100_000)
    return getattr(estimators, name)(**params, tol=1e-9).fit(*data), theirs.fit(*data)


@pytest.mark.parametrize("name", ["LogisticRegression", "Lasso", "Ridge", "ElasticNet"])
def test_the_parameters_and_their_defaults_are_scikit_learns(name):
    ours, theirs = (getattr(module, name)().get_params() for module in (estimators, linear_model))
    assert ours.keys() == theirs.keys() | {"time_limit"}
    assert {key for key in theirs if ours[key] != theirs[key]} <= {"tol", "solver"}


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning:sklearn")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"C": 0.1, "class_weight": "balanced", "solver": "newton-cholesky"},
        {"fit_intercept": False, "class_weight": {0: 3}},
        {"l1_ratio": 0.4, "solver": "saga"},
        {"penalty": "l1", "solver": "saga"},
        {"C": np.inf},
    ],
    ids=str,
)
def test_logistic_regression(classes, params):
    y = np.digitize(Y[:, 0] + 3 * np.sin(np.arange(80)), np.quantile(Y[:, 0], [0.3, 0.7][: classes - 1]))
    ours, theirs = both("LogisticRegression", params, X, y, WEIGHTS)
    assert ours.certificate_.ok and ours.coef_.shape == theirs.coef_.shape
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)
    assert rs.audit(ours, X, y, WEIGHTS).ok


@pytest.mark.parametrize("y", [Y[:, 0], Y], ids=["one target", "three"])
@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("Lasso", {"alpha": 0.2}),
        ("Lasso", {"alpha": 0.05, "positive": True}),
        ("ElasticNet", {"alpha": 0.2, "l1_ratio": 0.3, "fit_intercept": False}),
        ("Ridge", {"alpha": 30}),
        ("Ridge", {"alpha": 0, "solver": "svd"}),
        ("Ridge", {"positive": True}),
    ],
    ids=str,
)
def test_least_squares(name, params, y):
    ours, theirs = both(name, params, X, y, WEIGHTS)
    assert ours.certificate_.ok
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4, strict=True)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)
    if name != "Ridge":  # the L1 penalty's zeros are exact
        assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)
    assert_allclose(ours.predict(sp.csr_array(X)), theirs.predict(X), atol=1e-3, strict=True)


def test_alpha_means_the_same_in_every_fold_and_may_differ_by_target():
    theirs = cross_val_score(linear_model.Lasso(0.1, tol=1e-10), X, Y[:, 0])
    assert_allclose(cross_val_score(Lasso(0.1), X, Y[:, 0]), theirs, atol=1e-4)
    ours, theirs = both("Ridge", {"alpha": np.array([1, 10, 100])}, X, Y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Lasso(-1), "alpha must be at least 0"),
        (Ridge([1, 2]), "one for each of 1 targets"),
        (estimators.ElasticNet(l1_ratio=2), "l1_ratio must be"),
        (estimators.LogisticRegression("l3"), "penalty 'l3'"),
        (estimators.LogisticRegression(solver="newton"), "solver 'newton'"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(rs.InputError, match=message):
        model.fit(X, Y[:, 0] > 0)


@pytest.mark.parametrize("model", [LinearRegressor(loss="huber"), KernelRegressor(kernel="linear")], ids=repr)
def test_each_target_has_the_model_that_it_would_have_alone(model, tmp_path):
    frame = pd.DataFrame(X, columns=list("abcd"))
    alone = np.column_stack([model.fit(frame, y).predict(frame) for y in Y.T])
    model.fit(frame, pd.DataFrame(Y))
    assert_array_equal(model.predict(frame), alone)
    assert_allclose(X @ model.coef_.T + model.intercept_, alone)
    assert model.certificate_.objective == pytest.approx(sum(one.objective for one in model.solutions_))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(frame), alone)
    for refused in (lambda: model.support_, lambda: model.save(tmp_path / "m"), lambda: rs.audit(model, frame, Y)):
        with pytest.raises((AttributeError, rs.InputError), match="estimators_"):
            refused()
    with pytest.raises(rs.InputError, match="one target"):
        rs.export_model(model, tmp_path / "m")
    assert_array_equal(model.fit(frame, Y[:, :1]).predict(frame), alone[:, 0])


@pytest.mark.parametrize(("ours", "theirs"), [(KernelRegressor, svm.SVR), (OneClassDetector, svm.OneClassSVM)])
def test_n_support_without_classes(ours, theirs):
    assert_array_equal(ours().fit(X, Y[:, 0]).n_support_, theirs(tol=1e-9).fit(X, Y[:, 0]).n_support_)


def common_letters(A, B):
    return np.array([[sum(a.count(letter) * b.count(letter) for letter in "abc") for b in B] for a in A])


@pytest.mark.parametrize("kind", [KernelClassifier, KernelRegressor, OneClassDetector])
@pytest.mark.parametrize("container", [list, np.array, pd.Series, lambda texts: [list(text) for text in texts]])
def test_a_kernel_on_texts_or_other_objects(kind, container):
    y = LETTERS[:30].argmax(axis=1)
    model = kind(kernel=common_letters, tol=1e-9).fit(container(TEXTS[:30]), y)
    reference = kind(kernel="linear", tol=1e-9).fit(LETTERS[:30], y)
    assert model.certificate_.proved and not hasattr(model, "n_features_in_")
    assert model.certificate_.objective == pytest.approx(reference.certificate_.objective)
    copy = pickle.loads(pickle.dumps(model))
    assert_allclose(copy.predict(container(TEXTS[30:])), reference.predict(LETTERS[30:]), atol=1e-4)


def test_texts_are_split_into_folds_and_one_text_is_no_list():
    model = KernelClassifier(kernel=common_letters)
    y = LETTERS[:, 0] > LETTERS[:, 1]
    assert_array_equal(cross_val_score(model, TEXTS, y), cross_val_score(KernelClassifier(kernel="linear"), LETTERS, y))
    with pytest.raises(rs.InputError, match="Put it in a list"):
        model.fit(TEXTS, y).predict("abc")
    with pytest.raises(rs.InputError, match=r"shape \(40, 40\)"):
        KernelClassifier(kernel=lambda A, B: np.eye(3)).fit(TEXTS, y)
