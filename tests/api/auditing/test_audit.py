"""A tightly converged model passes only if the audit states its objective rightly and the optima agree."""

import json
import re
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge, RidgeClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVR, OneClassSVM

import robustsep as rs
from robustsep import estimators

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

TIGHT = {"tol": 1e-10, "max_iter": 200_000, "random_state": 0}
WEIGHTS = {0: 2.5, 1: 0.5}


def sample(classes):
    """Rows off the origin, classes of unequal size, and weights. No classes means a regression."""
    random = np.random.default_rng(classes)
    X = random.normal(size=(70, 4))
    score = X @ random.normal(size=4) / 2 + random.normal(size=70)
    y = np.digitize(score, np.sort(np.quantile(score, [0.3, 0.8, 0.55][: classes - 1]))) if classes else score
    return X + 0.5, y, random.uniform(0.5, 2, 70)


def fitted(model, *data):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return clone(model).fit(*data)


MANY = [
    LinearSVC(C=0.3, class_weight=WEIGHTS, **TIGHT),
    LinearSVC(C=0.3, dual=True, class_weight="balanced", intercept_scaling=2, **TIGHT),
    LinearSVC(loss="hinge", class_weight=WEIGHTS, intercept_scaling=0.5, **TIGHT),
    LinearSVC(loss="hinge", fit_intercept=False, **TIGHT),
    LinearSVC(penalty="l1", class_weight=WEIGHTS, intercept_scaling=3, **TIGHT),
    LinearSVC(multi_class="crammer_singer", class_weight=WEIGHTS, intercept_scaling=2, **TIGHT),
    LogisticRegression(C=0.3, class_weight="balanced", **TIGHT),
    LogisticRegression(solver="newton-cg", fit_intercept=False, **TIGHT),
    LogisticRegression(solver="newton-cholesky", class_weight=WEIGHTS, **TIGHT),
    LogisticRegression(solver="sag", **TIGHT),
    LogisticRegression(solver="saga", l1_ratio=0.3, **TIGHT),
    LogisticRegression(solver="saga", l1_ratio=1, C=0.5, **TIGHT),
    LogisticRegression(C=np.inf, solver="newton-cg", **TIGHT),
    SVC(kernel="linear", C=0.1, class_weight=WEIGHTS, tol=1e-6),
    SVC(C=3, class_weight="balanced", tol=1e-10),
    SVC(kernel="poly", degree=2, coef0=1, gamma="auto", tol=1e-10),
    SVC(kernel=rbf_kernel, tol=1e-10),
]
TWO = [
    LogisticRegression(solver="liblinear", class_weight="balanced", intercept_scaling=0.5, **TIGHT),
    LogisticRegression(solver="liblinear", dual=True, **TIGHT),
    LogisticRegression(solver="liblinear", l1_ratio=1, **TIGHT),
    LogisticRegression(solver="saga", penalty="l1", **TIGHT),
    LogisticRegression(penalty=None, C=5, **TIGHT),
]
OTHER = [
    LinearSVR(epsilon=0.2, intercept_scaling=2, **TIGHT),
    LinearSVR(loss="squared_epsilon_insensitive", C=0.3, epsilon=0.3, **TIGHT),
    LinearSVR(loss="squared_epsilon_insensitive", dual=True, **TIGHT),
    SVR(C=2, epsilon=0.3, tol=1e-10),
    SVR(kernel="linear", tol=1e-10),
    NuSVR(nu=0.3, C=2, tol=1e-10),
    OneClassSVM(nu=0.3, tol=1e-10),
    OneClassSVM(kernel="linear", nu=0.8, tol=1e-10),
]
CASES = [(m, 2) for m in MANY + TWO] + [(m, 4) for m in MANY] + [(m, 0) for m in OTHER]


@pytest.mark.parametrize(
    ("model", "classes"), CASES, ids=lambda value: re.sub(" at 0x\\w+", "", " ".join(repr(value).split()))[:90]
)
def test_converged_models_pass_and_those_of_another_objective_do_not(model, classes):
    X, y, weights = sample(classes)
    model = fitted(model, X, y, weights)
    audit = rs.audit(model, X, y, weights, tol=1e-5)  # LIBSVM keeps its kernel in single precision
    assert audit.ok and audit.changed == 0 and audit.excess < 1e-5
    assert audit.lower <= audit.optimum <= audit.upper
    assert not rs.audit(model, X, y, tol=1e-5).ok


def test_svc_on_raw_data_is_judged_as_given():
    X, y = load_breast_cancer(return_X_y=True)
    model = SVC(kernel="linear").fit(X, y)
    audit, best = rs.audit(model, X, y), rs.solve("soft_margin", rs.Dataset(X, y))
    value = model.coef_[0] @ model.coef_[0] / 2 + np.maximum(1 - (2 * y - 1) * model.decision_function(X), 0).sum()
    assert isinstance(audit, rs.Certificate) and not audit.ok and audit.proved
    assert audit.optimum == pytest.approx(48.87572571)
    assert audit.upper == pytest.approx(value) and audit.excess == pytest.approx(value / 48.87572571 - 1, 1e-4)
    assert audit.changed == (model.predict(X) != best.predict(X)).sum()
    assert "above optimum" in repr(audit) and json.loads(json.dumps(audit.to_dict()))["excess"] == audit.excess


def test_one_bad_pair_is_named_and_its_changed_predictions_counted():
    X, y, _ = sample(4)
    model = SVC(tol=1e-10).fit(X, y)
    before = model.predict(X)
    model.intercept_[1] = model._intercept_[1] = 5
    audit = rs.audit(model, X, y, tol=1e-5)
    assert [name for name, part in audit.parts.items() if not part.ok] == ["0 against 2"]
    assert not audit.ok and audit.changed == (model.predict(X) != before).sum() > 0


@pytest.mark.parametrize(("model", "classes"), [(SVC(), 4), (SVR(), 0), (OneClassSVM(), 0)])
def test_rows_of_weight_zero_and_rows_in_another_order(model, classes):
    X, y, weights = sample(classes)
    weights[::4] = 0  # LIBSVM then numbers its support vectors among the rows that are left
    model = clone(model).set_params(tol=1e-10).fit(X, y, weights)
    assert rs.audit(model, X, y, weights, tol=1e-5).ok
    assert rs.audit(model, X[::-1], y[::-1], weights[::-1], tol=1e-5).ok


def test_sparse_precomputed_and_wrapped_models():
    X, y, _ = sample(4)
    for model, given in [
        (SVC(tol=1e-10), sp.csr_matrix(X)),
        (SVC(kernel="linear", tol=1e-10), sp.csr_matrix(X)),
        (LinearSVC(**TIGHT), sp.csr_matrix(X)),
        (SVC(kernel="precomputed", tol=1e-10), rbf_kernel(X)),
        (make_pipeline(StandardScaler(), LinearSVC(**TIGHT)), pd.DataFrame(5 * X, columns=list("abcd"))),
        (GridSearchCV(LinearSVC(**TIGHT), {"C": [0.1, 3]}, cv=2), X),
    ]:
        assert rs.audit(model.fit(given, y.astype(str)), given, y.astype(str), tol=1e-5).ok


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (estimators.LinearClassifier(class_weight="balanced", penalty="l1"), 4),
        (estimators.LinearClassifier(multi_class="joint"), 2),
        (estimators.RobustClassifier(rho=0.1, uncertainty="sphere", multi_class="ovo"), 4),
        (estimators.KernelClassifier(class_weight=WEIGHTS), 4),
        (estimators.KernelClassifier(multi_class="ovr", kernel="linear"), 4),
        (estimators.LinearRegressor(), 0),
        (estimators.KernelRegressor(), 0),
        (estimators.OneClassDetector(), 0),
    ],
)
def test_our_estimators(model, classes):
    X, y, weights = sample(classes)
    model.fit(X, y, weights)
    assert rs.audit(model, X, y, weights).ok and not rs.audit(model, X, y).ok


def test_error_bars_that_were_given_to_fit():
    X, y, _ = sample(2)
    model = estimators.RobustClassifier().fit(X, y, rho=abs(X) / 20)
    assert rs.audit(model, X, y, rho=abs(X) / 20).ok
    with pytest.raises(rs.InputError, match="rho"):
        rs.audit(model, X, y)


@pytest.mark.parametrize("name", ["soft_margin", "slack_lp", "multiclass", "kernel_svm", "kernel_svr", "one_class"])
def test_solutions(name):
    data = rs.Dataset(*sample(2))
    solution = rs.solve(name, data)
    assert rs.audit(solution, data).ok and rs.audit(solution, data, exact=True).ok
    assert not rs.audit(solution, data.X[10:], data.y[10:]).ok


@pytest.mark.parametrize("name", ["hard_margin", "box", "convex_hull"])
def test_a_plane_gets_no_credit_where_none_separates(name):
    solution = rs.solve(name, rs.Dataset([[0], [1], [3]], [0, 0, 1]))
    assert rs.audit(solution, [[0], [1], [3]], [0, 0, 1]).ok
    audit = rs.audit(solution, [[0], [4], [3]], [0, 0, 1])
    assert not audit.ok and audit.changed is None


def test_no_model_is_optimal_where_there_is_no_minimiser():
    X, y = [[-5], [-1], [1], [5]], [0, 0, 1, 1]
    audit = rs.audit(LogisticRegression(C=np.inf).fit(X, y), X, y)
    assert not audit.ok and audit.changed is None and "no_minimizer" in repr(audit)


def test_a_kernel_that_is_only_assumed_semidefinite_gives_no_proof():
    X, y, _ = sample(2)
    model = SVC(kernel=rbf_kernel).fit(X, y)
    assert rs.audit(model, X, y).proved and not rs.audit(model, X, y, assume_psd=True).proved


def test_refusals():
    X, y, _ = sample(2)
    named = pd.DataFrame(X, columns=list("abcd"))
    for arguments, message in [
        ((Ridge().fit(X, y), X, y), "objective of Ridge"),
        ((RidgeClassifier().fit(X, y), X, y), "objective of RidgeClassifier"),
        ((LogisticRegressionCV(), X, y), "objective of LogisticRegressionCV"),
        (("model.txt", X, y), "objective of str"),
        ((SVC(), X, y), "not been fitted"),
        ((make_pipeline(StandardScaler(), SVC()), X, y), "not been fitted"),
        ((SVC(kernel="sigmoid").fit(X, y), X, y), "sigmoid"),
        ((SVC(kernel="poly", coef0=-1).fit(X, y), X, y), "not positive semidefinite"),
        ((SVC().fit(X, y), X[:, 1:], y), "3 columns"),
        ((SVC().fit(X, y), X, y + 1), "does not know"),
        ((SVC().fit(X, y), X, None), "y is needed"),
        ((SVC().fit(named, y), named[list("bacd")], y), "same order"),
    ]:
        with pytest.raises(rs.InputError, match=message):
            rs.audit(*arguments)
    with pytest.raises(rs.InputError, match="parameter for the audit"):
        rs.audit(SVC().fit(X, y), X, y, C=2)


def test_a_multinomial_model_without_a_penalty_where_a_class_stands_apart():
    X, y = load_iris(return_X_y=True)
    infimum = rs.solve("erm", rs.Dataset(X[50:], y[50:]), loss="logistic", penalty=None).objective
    model = LogisticRegression(C=np.inf, solver="newton-cg", tol=1e-2).fit(X, y)
    audit = rs.audit(model, X, y)
    assert infimum * (1 - 1e-4) < audit.lower <= infimum and audit.proved and not audit.ok
    assert audit.upper == pytest.approx(-np.log(model.predict_proba(X)[np.arange(150), y]).sum())
    X, y = [[0], [1], [2]], [0, 1, 2]
    audit = rs.audit(model.fit(X, y), X, y)
    assert audit.lower == audit.optimum == 0 and not audit.ok and "no_minimizer" in repr(audit)
