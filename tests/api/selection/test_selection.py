import json

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from robustsep.formulations.catalogue import lookup
from sklearn.metrics import f1_score, make_scorer, r2_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold

import robustsep as rs
from robustsep.api.selection import paths
from robustsep.api.selection.jobs import jobs_for
from robustsep.estimators import KernelClassifier, LinearClassifier, LinearRegressor, RobustClassifier
from robustsep.operators.threads import using_threads

random = np.random.default_rng(0)
X = random.normal(size=(60, 3))
TARGET = X @ [1, -1, 0.5] + random.normal(size=60)
Y = np.where(TARGET > 0.3, "yes", "no")
THREE = np.digitize(TARGET, [-1, 1])
BARS = random.uniform(0, 0.3, X.shape)
DATA = rs.Dataset(X, Y)
C = [1, 0.01, 0.1]
SHUFFLED = KFold(3, shuffle=True, random_state=0)


def fold_scores(search):
    return np.column_stack([search.cv_results_[f"split{k}_test_score"] for k in range(search.n_splits_)])


@pytest.mark.parametrize(
    ("name", "params", "estimator", "y", "scoring"),
    [
        ("soft_margin", {}, LinearClassifier(), Y, None),
        ("soft_margin", {}, LinearClassifier(), Y, "roc_auc"),
        ("soft_margin", {}, LinearClassifier(), Y, make_scorer(f1_score, pos_label="yes")),
        ("erm", {"loss": "logistic"}, LinearClassifier(loss="logistic"), Y, "neg_log_loss"),
        ("multiclass", {}, LinearClassifier(multi_class="joint"), THREE, "balanced_accuracy"),
        ("multiclass", {"loss": "multinomial"}, LinearClassifier(loss="multinomial"), THREE, "neg_log_loss"),
        ("svr", {}, LinearRegressor(), TARGET, None),
        ("kernel_svm", {}, KernelClassifier(), Y, "roc_auc"),
    ],
)
def test_scores_equal_a_grid_search_over_the_estimator(name, params, estimator, y, scoring):
    result = rs.cross_validate(name, rs.Dataset(X, y), C=C, cv=3, scoring=scoring, **params)
    search = GridSearchCV(estimator, {"C": C}, cv=3, scoring=scoring).fit(X, y)
    assert_allclose(result.scores, fold_scores(search), atol=1e-3)
    assert result.best_params == search.best_params_ and result.certified
    assert result.best_solution.objective == pytest.approx(search.best_estimator_.certificate_.objective)


def test_weights_and_error_bars_are_split_with_their_rows():
    weights, grid = random.integers(0, 4, 60), {"C": [0.1, 1], "rho_scale": [2, 0.5]}
    bars = {"rho_below": BARS, "rho_above": BARS[::-1]}
    result = rs.cross_validate(
        "robust_soft_margin", rs.Dataset(X, Y, weights), grid, cv=SHUFFLED, scoring="roc_auc", **bars
    )
    search = GridSearchCV(RobustClassifier(), grid, cv=SHUFFLED, scoring="roc_auc")
    search.fit(X, Y, sample_weight=weights, **bars)
    assert result.params == search.cv_results_["params"]
    assert_allclose(result.scores, fold_scores(search))
    train = next(SHUFFLED.split(X))[0]
    own = {name: 2 * value[train] for name, value in bars.items()}
    first = rs.solve("robust_soft_margin", rs.Dataset(X[train], Y[train], weights[train]), C=0.1, **own)
    assert result.objectives[0, 0] == pytest.approx(first.objective)


def test_rows_of_weight_zero_are_as_if_dropped():
    keep = np.arange(60) % 7 > 0
    weighted = rs.cross_validate("soft_margin", rs.Dataset(X, np.where(keep, Y, "other"), keep), C=C)
    assert_allclose(weighted.scores, rs.cross_validate("soft_margin", DATA.take(keep), C=C).scores)


def test_a_precomputed_kernel_loses_columns_with_its_rows():
    named = rs.cross_validate("kernel_svm", DATA, C=C, gamma=[0.5], cv=SHUFFLED)
    given = rs.Dataset(rbf_kernel(X, gamma=0.5), Y)
    given = rs.cross_validate("kernel_svm", given, C=C, kernel="precomputed", cv=SHUFFLED)
    assert_allclose(given.objectives, named.objectives, rtol=2e-6)
    assert_array_equal(given.scores, named.scores)


@pytest.mark.parametrize("scoring", [None, "f1_macro"])
def test_fractional_labels_are_stratified_and_scored(scoring):
    scores = [
        rs.cross_validate("multiclass", rs.Dataset(X, y), cv=3, scoring=scoring).scores
        for y in (THREE, np.array([0.2, 0.7, 1.5])[THREE])
    ]
    assert_array_equal(*scores)


def test_groups_and_ready_made_splits():
    groups = np.arange(60) % 4
    by_splitter = rs.cross_validate("soft_margin", DATA, C=C, cv=GroupKFold(2), groups=groups, refit=False)
    by_list = rs.cross_validate("soft_margin", DATA, C=C, cv=GroupKFold(2).split(X, Y, groups))
    assert_array_equal(by_splitter.scores, by_list.scores)
    assert by_splitter.best_solution is None


def test_one_class_is_scored_against_labels_that_it_never_saw():
    data = rs.Dataset(X, np.where(np.linalg.norm(X, axis=1) < 1.8, 1, -1))
    assert rs.cross_validate("one_class", data, gamma=[0.1, 30], cv=3, scoring="roc_auc").best_params == {"gamma": 0.1}


@pytest.mark.parametrize("backend", ["threading", "loky", "dask"])
def test_every_backend_gives_the_same_numbers(backend):
    def run(n_jobs):
        return rs.cross_validate("erm", DATA, C=C, penalty=["l1", "l2"], cv=2, n_jobs=n_jobs)

    if backend == "dask":
        from distributed import Client

        with Client(processes=False, n_workers=1, dashboard_address=None), joblib.parallel_config("dask"):
            parallel = run(2)
    else:
        with joblib.parallel_config(backend):
            parallel = run(2)
    serial = run(1)
    assert_array_equal(parallel.scores, serial.scores)
    assert_allclose(parallel.objectives, serial.objectives, rtol=1e-12)


def test_the_result_says_what_was_not_certified_and_warns_once():
    with pytest.warns(rs.AccuracyWarning, match="NOT certified") as caught:
        result = rs.cross_validate("soft_margin", DATA, C=C, cv=2, solver="scs", solver_options={"max_iters": 2})
    assert sum(warning.category is rs.AccuracyWarning for warning in caught) == 1
    assert not result.certified and not result.to_dict()["certified"] and "2 inaccurate" in repr(result)


def test_a_setting_without_a_model_has_no_score():
    data = rs.Dataset(X[:24], Y[:24][::-1])
    result = rs.cross_validate("kernel_svm", data, C=[np.inf, 1], kernel="linear", cv=4)
    assert np.isnan(result.scores[0]).all() and result.best_params == {"C": 1} and result.certified
    result = rs.cross_validate("hard_margin", data, cv=4)
    assert result.best_solution is None and "4 infeasible" in repr(result)
    assert result.to_dict()["best_params"] is None


def test_results_print_and_convert():
    result = rs.cross_validate("robust_soft_margin", DATA, {"rho": [BARS, 0.1]}, C=np.array([1, 2]), cv=2)
    plain = json.loads(json.dumps(result.to_dict()))
    assert [row["params"] for row in plain["results"]][1:3] == [{"rho": "#0", "C": 2}, {"rho": 0.1, "C": 1}]
    assert plain["best_score"] == max(row["mean_score"] for row in plain["results"])
    lines = repr(result).splitlines()
    assert "all 9 fits are certified" in lines[0] and lines[2 + result.best_index].endswith("best")
    assert "<table>" in result._repr_html_()


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("soft_margin", {"C": C}),
        ("robust_soft_margin", {"rho": [0.2, 0]}),
        ("kernel_svm", {"gamma": [2, 1], "C": C}),
    ],
)
def test_a_path_equals_separate_solves_and_starts_warm(name, params, monkeypatch):
    starts = []

    def solve(*arguments, start, **options):
        starts.append(start)
        return rs.solve(*arguments, start=start, **options)

    monkeypatch.setattr(paths, "solve", solve)
    path = rs.path(name, DATA, **params)
    assert_allclose(path.objectives, [rs.solve(name, DATA, **own).objective for own in path.params], rtol=2e-6)
    assert [solution.params | own for solution, own in zip(path, path.params)] == [s.params for s in path]
    assert starts.count(None) == len(params.get("gamma", [1]))
    assert path.certified and len(json.dumps(path.to_dict())) and len(repr(path).splitlines()) == len(path) + 2


def test_an_array_with_an_entry_for_each_feature_is_one_setting():
    path = rs.path("robust_soft_margin", DATA, rho=BARS[0], C=C)
    assert path.w.shape == (3, 3) and path[0].params["rho"].shape == (3,)


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("soft_margin", {"c": C}, "Did you mean 'C'"),
        ("soft_margin", {"C": []}, "not empty"),
        ("soft_margin", {"C": [1, -1]}, "C must be greater"),
        ("soft_margin", {"grid": {"C": 1}}, "must be a list"),
        ("soft_margin", {"grid": C}, "must be a dict"),
        ("soft_margin", {"grid": {"C": C}, "C": 1}, "both"),
        ("soft_margin", {"cv": 1}, "cannot split"),
        ("soft_margin", {"cv": 100}, "cannot split"),
        ("soft_margin", {"cv": [(np.flatnonzero(Y == "no"), [0])]}, "fold 1: y has only one class"),
        ("soft_margin", {"groups": THREE}, "GroupKFold"),
        ("soft_margin", {"scoring": "acuracy"}, "Did you mean 'accuracy'"),
        ("soft_margin", {"scoring": "neg_log_loss"}, "does not suit"),
        ("soft_margin", {"n_jobs": 0}, "n_jobs"),
        ("erm", {"loss": ["hinge", "squared"]}, "cannot be compared"),
        ("erm", {"C": range(1000), "l1_ratio": range(1000)}, "limit"),
        ("robust_soft_margin", {"rho": [0, 0.1, 0.2]}, "3 entries and the data 3 features"),
        ("robust_soft_margin", {"rho": BARS[:48]}, "48 rows"),
        ("one_class", {}, "no default score"),
    ],
)
def test_bad_input_is_named(name, params, message):
    with pytest.raises(rs.InputError, match=message):
        rs.cross_validate(name, DATA, **params)


@pytest.mark.parametrize(
    ("name", "shape", "params", "expected"),
    [
        ("erm", (1000, 10), {}, None),
        ("erm", (1000, 300), {}, None),
        ("erm", (2000, 300), {}, 2),
        ("erm", (2000, 300), {"solver": "scs"}, None),
        ("kernel_svm", (300, 2), {}, None),
        ("kernel_svm", (1000, 2), {}, 2),
        ("kernel_svm", (1000, 2), {"kernel": np.inner}, None),
        ("kernel_svm", (9000, 2), {}, None),
    ],
)
def test_only_fits_of_middling_size_run_side_by_side_by_default(name, shape, params, expected):
    data = rs.Dataset(np.zeros(shape))
    with using_threads(2):
        assert jobs_for(None, lookup(name), data, [params], "accuracy", 5) == expected
        assert jobs_for(None, lookup(name), data, [params], lambda *given: 0, 5) is None
        assert jobs_for(3, lookup(name), data, [params], "accuracy", 5) == 3


def test_an_estimator_is_sent_to_scikit_learn():
    with pytest.raises(rs.InputError, match="GridSearchCV"):
        rs.cross_validate(LinearClassifier(), [[0], [1]], [0, 1])


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_loose_tol_holds_on_every_fold(loss, intercept):
    exact, loose = (rs.cross_validate("erm", DATA, C=C, loss=loss, intercept=intercept, tol=t) for t in (1e-9, 1e-4))
    assert loose.certified
    assert_allclose(loose.objectives, exact.objectives, rtol=1.1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_path_that_keeps_its_gram_matrix_does_not_depend_on_the_threads(classes):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(8000, 70))
    data = rs.Dataset(X, (X[:, :classes] + rng.normal(size=(8000, classes))).argmax(axis=1))
    one, two = (rs.path("erm", data, C=[1e-4, 1e-3, 1], loss="squared_hinge", threads=count) for count in (1, 2))
    assert_array_equal(one.w, two.w)
    assert one.objectives[-1] == pytest.approx(rs.solve("erm", data, loss="squared_hinge").objective, rel=2e-6)


@pytest.mark.parametrize("y", [TARGET, np.where(np.arange(60) < 20, 1.0, TARGET)], ids=["varied", "one fold constant"])
def test_r2_is_that_of_scikit_learn(y):
    data = rs.Dataset(X, y, 1 + np.arange(60) % 3)
    ours, theirs = (rs.cross_validate("svr", data, C=C, cv=3, scoring=s) for s in ("r2", make_scorer(r2_score)))
    assert_allclose(ours.scores, theirs.scores, atol=1e-12)


def test_a_fold_copies_its_error_bars_once_for_all_values(monkeypatch):
    seen = []

    def follow(name, data, chain):
        seen.append(chain := list(chain))
        return paths.follow(name, data, chain)

    monkeypatch.setattr("robustsep.api.selection.cross_validation.follow", follow)
    rs.cross_validate("robust_soft_margin", DATA, C=C, uncertainty="box", rho=BARS, cv=2, refit=False)
    assert [len({id(params["rho"]) for params in chain}) for chain in seen] == [1, 1]
