"""Robustness, against what the models themselves predict at moved points."""

import dataclasses
import itertools
import json
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

import robustsep as rs
from robustsep.estimators import KernelClassifier, LinearClassifier

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
THREE = np.array(["a", "b", "c"])[(X + 0.5 * RNG.normal(size=X.shape)).argmax(axis=1)]
TWO = np.where(THREE == "a", "a", "b")
BELOW, ABOVE = 0.4 * RNG.random((2, *X.shape))
LINE = SimpleNamespace(coef_=[[1.0, 0.0]], intercept_=[0.0], classes_=["no", "yes"])

MODELS = {
    "solution": lambda: (rs.solve("soft_margin", rs.Dataset(X, TWO)), TWO),
    "multiclass": lambda: (rs.solve("multiclass", rs.Dataset(X, THREE)), THREE),
    "linear kernel": lambda: (rs.solve("kernel_svm", rs.Dataset(X, TWO), kernel="linear"), TWO),
    "estimator": lambda: (LinearClassifier().fit(X, THREE), THREE),
    "joint estimator": lambda: (LinearClassifier(multi_class="joint").fit(X, TWO), TWO),
    "sparse coef_": lambda: (LogisticRegression().fit(X, THREE).sparsify(), THREE),
    "no intercept": lambda: (LinearSVC(fit_intercept=False).fit(X, TWO), TWO),
    "ridge": lambda: (RidgeClassifier().fit(X, TWO), TWO),
    "SVC": lambda: (SVC(kernel="linear").fit(sp.csr_matrix(X), TWO), TWO),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_box_flips_when_its_first_corner_does(name):
    model, y = MODELS[name]()
    found, before = rs.robustness(model, X, y, rho_below=BELOW, rho_above=ABOVE), model.predict(X)

    def flips(multiple):
        corners = (np.where(up, ABOVE, -BELOW) for up in itertools.product([0, 1], repeat=3))
        return np.any([model.predict(X + np.c_[multiple] * corner) != before for corner in corners], axis=0)

    assert (found.predicted == before).all()
    assert flips(found.radius * 1.0001).all() and not flips(found.radius * 0.9999).any()
    assert (found.can_flip == flips(1)).all() and 0 < found.can_flip.sum() < len(X)
    assert (found.can_flip == (model.predict(found.worst_case) != before)).all()
    assert (found.worst_case >= X - BELOW).all() and (found.worst_case <= X + ABOVE).all()
    for radius in (0, 0.5, 2):
        assert found.guaranteed_accuracy(radius) == pytest.approx(np.mean((before == y) & ~flips(radius)))


@pytest.mark.parametrize(("uncertainty", "rho"), [("sphere", 0.3), ("sphere", BELOW[:, :1]), ("ellipsoid", ABOVE)])
def test_round_sets(uncertainty, rho):
    model, _ = MODELS["solution"]()
    found, scores = rs.robustness(model, X, uncertainty=uncertainty, rho=rho), model.decision_function(X)
    moves = found.worst_case - X
    assert np.linalg.norm(moves / rho, axis=1) == pytest.approx(1)
    assert found.radius == pytest.approx(abs(scores) / np.linalg.norm(rho * model.w + 0 * X, axis=1))
    assert model.decision_function(X + found.radius[:, None] * moves) == pytest.approx(0, abs=1e-12)


def test_ties_certain_rows_weights_and_the_curve():
    data = rs.Dataset([[0, 0], [1, 0], [3, 0], [2, 0], [5, 0]], ["no", "yes", "yes", "no", "yes"], [1, 1, 4, 2, 2])
    found = rs.robustness(LINE, data, rho=[[1], [1], [1], [1], [0]])
    assert found.radius == pytest.approx([0, 1, 3, 2, np.inf])
    assert found.can_flip.tolist() == [True, True, False, False, False]
    assert found.guaranteed_accuracy([0, 0.5, 1.5, 99]) == pytest.approx([0.8, 0.7, 0.6, 0.2])
    assert np.array(found.curve) == pytest.approx(np.array([[0, 1, 3], [0.7, 0.6, 0.2]]))
    assert "2 of 5" in repr(found) and "80.00%" in found._repr_html_()
    assert json.loads(json.dumps(found.to_dict()))["accuracy"] == pytest.approx(0.8)


def test_tiny_weights_do_not_underflow():
    model = LogisticRegression().fit(X, TWO)
    radius = rs.robustness(model, X, uncertainty="sphere").radius
    model.coef_, model.intercept_ = model.coef_ * 1e-200, model.intercept_ * 1e-200
    assert rs.robustness(model, X, uncertainty="sphere").radius == pytest.approx(radius)


def test_columns_are_matched_by_name():
    frame, rho = pd.DataFrame(X, columns=list("uvw")), np.array([0.1, 0.2, 0.3])
    model = rs.solve("soft_margin", rs.Dataset(frame, TWO))
    straight, turned = (
        rs.robustness(model, frame, rho=rho),
        rs.robustness(model, frame[list("wvu")], rho=rho[::-1]),
    )
    assert turned.radius == pytest.approx(straight.radius)
    assert turned.worst_case[:, ::-1] == pytest.approx(straight.worst_case)
    with pytest.raises(rs.InputError, match="differ from the model's in: u, z"):
        rs.robustness(model, frame.rename(columns={"u": "z"}))


def test_sparse_rows_stay_sparse():
    wide = sp.eye_array(2000, 50_000, format="csr")
    model = LogisticRegression().fit(wide[:4], [0, 1, 0, 1])
    tracemalloc.start()
    found = rs.robustness(model, wide, rho=0.01)
    worst = found.worst_case_of([1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6 and worst[0, :3] == pytest.approx([0.01, 0.99, 0.01])
    assert wide[1, 1] == 1


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda: LinearSVC(), "fitted linear classifier"),
        (lambda: SVC().fit(X, TWO), "has no coef_"),
        (lambda: KernelClassifier().fit(X, TWO), "has no coef_"),
        (lambda: SVC(kernel="linear").fit(X, THREE), "votes"),
        (lambda: LinearClassifier(multi_class="ovo").fit(X, THREE), "votes"),
        (lambda: make_pipeline(LinearSVC()).fit(X, TWO), "last step"),
        (lambda: rs.solve("svr", rs.Dataset(X, X[:, 0])), "for classifiers"),
        (lambda: rs.solve("kernel_svm", rs.Dataset(X, TWO)), "uses a kernel"),
        (lambda: LINE, "3 columns"),
    ],
)
def test_models_that_are_refused(model, cause):
    with pytest.raises(rs.InputError, match=cause):
        rs.robustness(model(), X)


def test_bad_labels_and_radii():
    with pytest.raises(rs.InputError, match="None of the labels"):
        rs.robustness(LINE, [[1, 0]], [1])
    with pytest.raises(rs.InputError, match="needs labels"):
        rs.robustness(LINE, [[1, 0]]).guaranteed_accuracy()
    with pytest.raises(rs.InputError, match="at least 0"):
        rs.robustness(LINE, [[1, 0]], ["yes"]).guaranteed_accuracy(-1)


@pytest.mark.parametrize(
    "sets",
    [
        {"uncertainty": "sphere", "rho": 0.05},
        {"uncertainty": "ellipsoid", "rho": [0.3, 0.01]},
        {"uncertainty": "box", "rho_below": 0.3, "rho_above": [0.01, 0.1]},
    ],
)
def test_the_default_sets_are_the_models_own(sets, tmp_path):
    data = rs.load("overlapping", n=60)
    solution = rs.solve("robust_soft_margin", data, **sets)
    solution.save(tmp_path / "model")
    expected = rs.robustness(solution, data, **sets).radius
    estimator = rs.estimators.RobustClassifier(**sets).fit(data.X, data.y)
    for model in (solution, rs.load_solution(tmp_path / "model"), estimator):
        report = rs.robustness(model, data.X)
        assert report.uncertainty == sets["uncertainty"]
        np.testing.assert_allclose(report.radius, expected, rtol=1e-6)
    swapped = rs.Dataset(data.X[:, ::-1], data.y, feature_names=data.feature_names[::-1])
    np.testing.assert_allclose(rs.robustness(solution, swapped).radius, expected)


def test_sizes_that_are_given_keep_the_models_shape_where_they_can():
    data = rs.load("overlapping", n=60)
    model = rs.solve("robust_soft_margin", data, uncertainty="sphere", rho=np.linspace(0, 0.1, 60)[:, None])
    assert np.isinf(rs.robustness(model, data).radius[0])
    with pytest.raises(rs.InputError, match="Pass rho= for these rows"):
        rs.robustness(model, data.X[::-1])
    given = [{"rho": 1}, {"rho": [1, 2]}, {"rho_below": 1, "rho_above": 2}, {"uncertainty": "box", "rho": 1}]
    assert [rs.robustness(model, data, **sizes).uncertainty for sizes in given] == ["sphere", "ellipsoid", "box", "box"]


COVARIANCE = np.array([[1, 0.9], [0.9, 4]])


@pytest.mark.parametrize(
    ("sets", "reach"),
    [
        ({"uncertainty": "budget", "rho": [0.1, 0.3], "budget": 1}, lambda w: max(abs(w) * [0.1, 0.3])),
        (
            {"uncertainty": "ellipsoid", "covariance": COVARIANCE, "rho": 0.1},
            lambda w: 0.1 * (w @ COVARIANCE @ w) ** 0.5,
        ),
    ],
)
def test_a_budget_or_a_covariance_is_the_models_own_too(sets, reach):
    data = rs.load("overlapping", n=60)
    solution = rs.solve("robust_soft_margin", data, **sets)
    expected = abs(solution.decision_function(data)) / reach(solution.w)
    swapped = rs.Dataset(data.X[:, ::-1], data.y, feature_names=data.feature_names[::-1])
    plain = dataclasses.replace(solution, params={})
    for report in (rs.robustness(solution, data), rs.robustness(solution, swapped), rs.robustness(plain, data, **sets)):
        np.testing.assert_allclose(report.radius, expected)
