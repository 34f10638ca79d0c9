import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, OneClassSVM
from sklearn.utils.estimator_checks import parametrize_with_checks

import robustsep as rs
from robustsep.api.predicting import predictions_of
from robustsep.estimators import (
    KernelClassifier,
    KernelRegressor,
    LinearClassifier,
    LinearRegressor,
    OneClassDetector,
    RobustClassifier,
)
from robustsep.operators.threads import using_threads

IRIS = load_iris(return_X_y=True)


def blobs(classes=3, n=60, seed=0):
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(n) % classes)
    return random.normal(size=(n, 3)) + random.normal(size=(classes, 3))[y], y


@parametrize_with_checks(
    [
        LinearClassifier(),
        LinearClassifier(loss="logistic"),
        RobustClassifier(rho=0.01),
        KernelClassifier(),
        LinearRegressor(),
        KernelRegressor(),
        OneClassDetector(),
        KernelClassifier(nu=0.35),
        KernelRegressor(nu=0.5),
        rs.estimators.LogisticRegression(),
        rs.estimators.Lasso(),
        rs.estimators.Ridge(),
        rs.estimators.ElasticNet(),
    ],
    expected_failed_checks=lambda estimator: (
        {"check_class_weight_classifiers": "its weights make nu infeasible"} if getattr(estimator, "nu", None) else {}
    ),
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "estimator",
    [
        KernelClassifier(class_weight="balanced"),
        KernelClassifier(kernel="poly", multi_class="ovr", class_weight={0: 3}),
        LinearClassifier(class_weight="balanced"),
        LinearClassifier(class_weight="balanced", multi_class="joint", tol=1e-9),
        RobustClassifier(rho=0.1, class_weight="balanced", multi_class="ovo"),
    ],
    ids=repr,
)
def test_a_weight_is_repetition_even_where_it_drops_a_class(estimator):
    X, y = blobs(4)
    counts = np.random.default_rng(1).integers(0, 4, len(y)) * (y != 2)
    weighted = clone(estimator).fit(X, y, counts)
    repeated = clone(estimator).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert weighted.classes_.tolist() == [0, 1, 3]
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-6)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_attributes_and_tied_votes_are_those_of_svc(classes, kernel):
    X, y = blobs(classes, 100)
    params = {"kernel": kernel, "class_weight": "balanced"}
    ours, theirs = KernelClassifier(**params).fit(X, y), SVC(tol=1e-10, **params).fit(X, y)
    assert {solution.params.get("gamma", 1.0) for solution in ours.solutions_} == {ours.gamma_}
    for name in ["support_", "n_support_", "support_vectors_", "dual_coef_", "intercept_"]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=2e-4, err_msg=name)
    assert hasattr(ours, "coef_") == (kernel == "linear")
    new = np.random.default_rng(2).normal(size=(600, 3))
    assert_array_equal(ours.predict(new), theirs.predict(new))
    if classes > 2:  # some of those rows were ties, where the highest score is not what SVC predicts
        assert (theirs.decision_function(new).argmax(axis=1) != theirs.predict(new)).any()


@pytest.mark.parametrize("classes", [2, 3, 4])
@pytest.mark.parametrize("estimator", [LinearClassifier(multi_class="ovo"), KernelClassifier(kernel="linear")])
def test_the_multipliers_one_against_one_are_those_of_svc(estimator, classes):
    X, y = blobs(classes, 100)
    ours, theirs = clone(estimator).fit(X, y), SVC(kernel="linear", tol=1e-10).fit(X, y)
    assert_array_equal(ours.support_, theirs.support_)
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=2e-4)


def test_regression_and_one_class_agree_with_scikit_learn():
    X, _ = blobs()
    target = np.sin(X[:, 0])
    ours, theirs = KernelRegressor().fit(X, target), SVR(tol=1e-10).fit(X, target)
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-4)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5)
    ours, theirs = OneClassDetector(0.2).fit(X), OneClassSVM(nu=0.2, tol=1e-10).fit(X)
    assert_allclose(ours.decision_function(X) * 0.2 * len(X), theirs.decision_function(X), atol=1e-5)
    assert (ours.predict(X) == -1).mean() <= 0.2


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_are_those_of_logistic_regression(classes):
    X, y = blobs(classes)
    ours = LinearClassifier(loss="logistic", multi_class="joint" if classes > 2 else "ovr").fit(X, y)
    theirs = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)
    assert not hasattr(LinearClassifier(), "predict_proba")


@pytest.mark.parametrize("multi_class", ["ovr", "joint"])
@pytest.mark.parametrize("classes", [2, 3])
def test_the_attributes_make_up_the_scores(multi_class, classes):
    X, y = blobs(classes)
    model = LinearClassifier(multi_class=multi_class).fit(X, y)
    assert_allclose((X @ model.coef_.T + model.intercept_).squeeze(), model.decision_function(X), atol=1e-12)
    assert_allclose(model.dual_coef_ @ X[model.support_], model.coef_, atol=1e-5)
    assert model.certificate_.ok
    total = sum(solution.objective for solution in model.solutions_)
    assert model.certificate_.lower <= total <= model.certificate_.upper


@pytest.mark.parametrize("kind", [LinearClassifier, KernelClassifier])
def test_fractional_labels_are_never_merged(kind):
    X, codes = IRIS
    labels = np.array([0.2, 0.7, 1.5])
    ours = kind(class_weight={0.7: 5}).fit(X, labels[codes])
    plain = kind(class_weight={1: 5}).fit(X, codes)
    assert_array_equal(ours.predict(X), labels[plain.predict(X)])
    assert ours.score(X, labels[codes]) == plain.score(X, codes)


def test_the_intercept_is_not_penalised():
    model = LinearClassifier(C=10).fit([[100], [101], [103], [104]], ["no", "no", "yes", "yes"])
    assert_allclose([model.coef_[0, 0], model.intercept_[0]], [1, -102])
    assert model.predict([[101.9], [102.1]]).tolist() == ["no", "yes"]


@pytest.mark.parametrize("routing", [False, True])
def test_error_bars_are_split_with_their_rows(routing):
    X, y = blobs(3)
    rho, folds = np.random.default_rng(3).uniform(0, 0.4, X.shape), KFold(3, shuffle=True, random_state=0)
    model = RobustClassifier(multi_class="ovo", rho_scale=0.5)
    with sklearn.config_context(enable_metadata_routing=routing):
        fits = cross_validate(model, X, y, cv=folds, params={"rho": rho}, return_estimator=True)["estimator"]
    for fit, (train, _) in zip(fits, folds.split(X)):
        rows = train[y[train] < 2]
        direct = rs.solve("robust_soft_margin", rs.Dataset(X[rows], y[rows] == 0), rho=rho[rows] / 2)
        assert_allclose(fit.coef_[0], direct.w, atol=1e-7)
    with pytest.raises(rs.InputError, match="pass them to fit"):
        RobustClassifier(rho=rho).fit(X[:40], y[:40])
    with pytest.warns(UserWarning, match="no rho"):
        RobustClassifier().fit(X, y)


def test_precomputed_and_callable_kernels_equal_the_named_one():
    X, y = blobs()
    expected = cross_val_score(KernelClassifier(gamma=1 / 3), X, y, cv=3)
    assert_array_equal(cross_val_score(KernelClassifier(kernel="precomputed"), rbf_kernel(X), y, cv=3), expected)
    assert_array_equal(cross_val_score(KernelClassifier(kernel=rbf_kernel), X, y, cv=3), expected)


def test_pipeline_search_calibration_and_pickle():
    X, y = IRIS
    pipeline = make_pipeline(StandardScaler(), LinearClassifier())
    search = GridSearchCV(pipeline, {"linearclassifier__C": [1e-4, 10]}, cv=3).fit(X, y)
    assert search.best_params_ == {"linearclassifier__C": 10}
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))
    assert CalibratedClassifierCV(KernelClassifier(), cv=3).fit(X, y).score(X, y) > 0.9
    assert X.tobytes() not in pickle.dumps(LinearClassifier().fit(X, y))


def with_wide_indices(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


@pytest.mark.parametrize("kind", [LinearClassifier, KernelClassifier])
@pytest.mark.parametrize(
    "convert",
    [
        lambda X: pd.DataFrame(X, columns=list("abc")),
        lambda X: pl.DataFrame(X, schema=list("abc")),
        lambda X: X.astype(np.float32),
        sp.csc_matrix,
        with_wide_indices,
    ],
)
def test_containers_go_in_as_they_are(kind, convert):
    X, y = blobs()
    X, given = np.round(X * 8) / 8, convert(np.round(X * 8) / 8)
    model = kind().fit(given, pl.Series(y.astype(str)))
    assert_allclose(model.decision_function(given), kind().fit(X, y).decision_function(X), atol=1e-6)
    assert list(getattr(model, "feature_names_in_", [])) == list(getattr(given, "columns", []))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (LinearClassifier(loss="squared"), "loss 'squared'"),
        (LinearClassifier(loss="squared_hinge", multi_class="joint"), "loss 'squared_hinge'"),
        (LinearClassifier(multi_class="ovx"), "multi_class"),
        (LinearClassifier(class_weight={7: 2}), "class in class_weight 7"),
        (LinearClassifier(class_weight={0: -1}), "at least 0"),
        (LinearClassifier(C=0), "C must be greater"),
        (LinearClassifier(C=np.inf), "penalty=None"),
        (LinearClassifier(solver="lbfgs"), "Leave it out"),
        (LinearClassifier(multi_class="multinomial"), 'loss="multinomial"'),
        (KernelClassifier(gamma="sclae"), '"scale" or "auto"'),
        (LinearRegressor(loss="hinge"), "loss 'hinge'"),
        (KernelClassifier(kernel="poly", coef0=-1), "not positive semidefinite"),
    ],
)
def test_bad_parameters_are_named(estimator, message):
    with pytest.raises(rs.InputError, match=message):
        estimator.fit(*blobs())


def test_a_fit_without_a_model_leaves_none_behind():
    model = KernelClassifier(C=np.inf, kernel="linear").fit([[0], [1]], [0, 1])
    with pytest.raises(rs.NoModelError, match="infeasible"):
        model.fit([[0], [1], [2]], ["a", "b", "a"])
    with pytest.raises(sklearn.exceptions.NotFittedError):
        model.predict([[0]])


def test_a_class_that_stands_apart_has_no_minimiser_without_a_penalty():
    with pytest.raises(rs.NoModelError, match="no model .no_minimizer.. 0 against the rest: "):
        LinearClassifier(loss="logistic", penalty=None).fit(*IRIS)


@pytest.mark.parametrize("n", [520, 1100])
def test_the_pairs_of_a_large_job_do_not_depend_on_threads(n):
    X, y = blobs(4, n)
    with using_threads(1):
        alone = KernelClassifier().fit(X, y)
    with using_threads(2):
        shared = KernelClassifier().fit(X, y)
    assert shared.certificate_.ok
    assert_array_equal(shared.dual_coef_, alone.dual_coef_)
    assert_allclose(shared.intercept_, SVC(tol=1e-8).fit(X, y).intercept_, atol=1e-3)


def test_values_in_scikit_learns_spelling_mean_the_same():
    X, y = blobs(2)
    assert KernelClassifier(gamma="auto").fit(X, y).gamma_ == 1 / 3
    ours, theirs = (LinearClassifier(penalty=name).fit(X, y) for name in ("elastic_net", "elasticnet"))
    assert ours.certificate_.objective == theirs.certificate_.objective
    assert ours.certificate_.objective != LinearClassifier().fit(X, y).certificate_.objective


@pytest.mark.parametrize("kind", [LinearClassifier, LinearRegressor])
def test_an_l1_ratio_that_does_nothing_is_not_passed_over(kind):
    with pytest.warns(UserWarning, match="l1_ratio has no effect"):
        kind(l1_ratio=0.5).fit(*blobs())


def test_scikit_learns_other_parameters_get_advice():
    with pytest.raises(TypeError, match="called intercept"):
        LinearClassifier(fit_intercept=False)

    class Seeded(LinearClassifier):
        def __init__(self, random_state=None):
            super().__init__()
            self.random_state = random_state

    assert clone(Seeded(random_state=3)).random_state == 3


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_a_solution_and_the_detector_both_keep_the_boundary_inside(kernel, seed):
    X = blobs(seed=seed)[0] + 3
    solution = rs.solve("one_class", rs.Dataset(X), nu=0.21, kernel=kernel)
    on_boundary = abs(solution.decision_function(X)) < 1e-11 * abs(solution.b)
    assert on_boundary.any() and (solution.predict(X)[on_boundary] == 1).all()
    assert_array_equal(solution.predict(X), OneClassDetector(0.21, kernel=kernel).fit_predict(X))
    assert_array_equal(solution.predict(X), predictions_of(solution, rs.Dataset(X)).predicted)


@pytest.mark.parametrize("kernel", ["rbf", "poly", rbf_kernel])
@pytest.mark.parametrize("scheme", ["ovo", "ovr"])
def test_a_row_scores_the_same_alone_as_among_many(kernel, scheme):
    X, y = blobs(4)
    model = KernelClassifier(kernel=kernel, multi_class=scheme).fit(X, y)
    alone = np.vstack([model.decision_function(X[i : i + 1]) for i in range(len(X))])
    assert_allclose(alone, model.decision_function(X), atol=1e-12)


@pytest.mark.parametrize("layout", [np.array, sp.csr_array])
def test_bare_arrays_get_the_checks_of_scikit_learn(layout):
    X, y = blobs()
    model = LinearClassifier().fit(pd.DataFrame(X, columns=list("abc")), y)
    with pytest.warns(UserWarning, match="valid feature names"):
        model.predict(layout(X))
    assert not hasattr(model.fit(layout(X), y), "feature_names_in_")
    for rows, message in [(X[:, :2], "expecting 3 features"), (X * np.nan, "NaN"), (X[:0], "0 sample")]:
        with pytest.raises(rs.InputError, match=message):
            model.predict(layout(rows))
