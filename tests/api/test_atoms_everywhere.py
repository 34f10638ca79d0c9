"""Each loss, penalty, bound and set means the same in `solve`, the estimators, a search and a saved file."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from robustsep.formulations.catalogue import lookup
from sklearn.base import clone
from sklearn.linear_model import QuantileRegressor
from sklearn.model_selection import KFold, cross_val_score

import robustsep as rs
from robustsep.estimators import KernelClassifier, LinearClassifier, LinearRegressor, RobustClassifier

rng = np.random.default_rng(0)
X = rng.normal(size=(48, 3))
TARGET = X @ [2, -1, 0.3] + rng.standard_t(3, 48)
LABELS = (TARGET > 0).astype(int)
S = [[2, 1, 0], [1, 3, -1], [0, -1, 1]]
NAMES = {LinearRegressor: "erm", LinearClassifier: "erm", RobustClassifier: "robust_soft_margin"}
CASES = {
    "huber": (LinearRegressor, {"loss": "huber", "delta": 0.3}),
    "quantile": (LinearRegressor, {"loss": "quantile", "quantile": 0.8}),
    "groups": (LinearClassifier, {"penalty": "group_lasso", "feature_groups": ["a", "b", "b"]}),
    "bounds": (LinearClassifier, {"bounds": [-0.2, 0.5]}),
    "bounds by feature": (LinearRegressor, {"loss": "squared", "bounds": (None, np.array([1, np.inf, 0]))}),
    "bounds with gaps": (RobustClassifier, {"rho": 0.1, "bounds": ([None, 0, None], 0.5)}),
    "budget": (RobustClassifier, {"uncertainty": "budget", "rho": 0.2, "budget": 1.5}),
    "covariance": (RobustClassifier, {"uncertainty": "ellipsoid", "covariance": S, "rho": 0.1}),
    "covariance alone": (RobustClassifier, {"uncertainty": "ellipsoid", "covariance": np.array(S) / 50}),
}
each_case = pytest.mark.parametrize(("kind", "params"), CASES.values(), ids=CASES)


def data_for(kind):
    return rs.Dataset(X, TARGET if kind is LinearRegressor else LABELS)


@pytest.mark.parametrize("kind", NAMES)
def test_an_estimator_has_the_parameters_of_its_atoms(kind):
    of_regression = set() if kind is LinearRegressor else {"epsilon", "delta", "quantile"}
    assert lookup(NAMES[kind]).defaults.keys() - of_regression <= kind().get_params().keys()


@each_case
def test_an_estimator_reaches_the_optimum_of_the_written_problem(kind, params):
    data = data_for(kind)
    model = clone(kind(**params)).fit(X, data.y)
    assert model.certificate_.ok and model.certificate_.proved
    optimum = rs.build(NAMES[kind], data, **params).solve(solver="CLARABEL")
    assert model.certificate_.objective == pytest.approx(optimum, rel=1e-5)


@each_case
def test_a_search_and_a_path_take_a_vector_as_one_value(kind, params):
    data = data_for(kind)
    search = rs.cross_validate(NAMES[kind], data, C=[0.1, 1], cv=KFold(3), tol=1e-9, **params)
    assert search.params == [{"C": 0.1}, {"C": 1}]
    assert_allclose(search.scores[1], cross_val_score(kind(tol=1e-9, **params), X, data.y, cv=KFold(3)), atol=1e-4)
    path = rs.path(NAMES[kind], data, C=[0.1, 1], **params)
    assert path[1].objective == pytest.approx(rs.solve(NAMES[kind], data, **params).objective, rel=1e-5)


@each_case
def test_a_saved_solution_predicts_and_is_checked(kind, params, tmp_path):
    data = data_for(kind)
    solution = rs.solve(NAMES[kind], data, **params)
    solution.save(tmp_path / "model")
    saved = rs.load_solution(tmp_path / "model")
    assert_array_equal(saved.predict(X), solution.predict(X))
    assert repr(saved) == repr(solution)
    assert rs.check(tmp_path / "model", data).ok
    assert rs.check(tmp_path / "model", data, exact=True, **params).proved


@pytest.mark.parametrize(
    ("case", "edit"),
    [
        ("huber", {"delta": 0.6}),
        ("quantile", {"quantile": 0.5}),
        ("groups", {"feature_groups": [0, 0, 1]}),
        ("bounds", {"bounds": (0, 0.5)}),
        ("budget", {"budget": 3}),
        ("covariance", {"covariance": np.eye(3)}),
    ],
)
def test_check_rejects_a_solution_of_other_parameters(case, edit):
    kind, params = CASES[case]
    solution = rs.solve(NAMES[kind], data_for(kind), **params)
    solution.params.update(edit)
    assert not rs.check(solution, data_for(kind)).ok


def test_a_solution_keeps_its_own_bounds():
    upper = np.array([0.5, 1, 1])
    solution = rs.solve("soft_margin", rs.Dataset(X, LABELS), bounds=(-1, upper))
    upper[0] = 0
    assert solution.params["bounds"][1][0] == 0.5


def test_values_to_try_go_in_the_grid():
    tried = [None, (0, [0.5, 1, 1])]
    path = rs.path("soft_margin", rs.Dataset(X, LABELS), {"bounds": tried})
    assert path.w[0, 1] < 0 and path.w[1].tolist() >= [0.5, 0, 0] and path.objectives[0] < path.objectives[1]
    assert "#1" in repr(path)
    rs.plots.plot_path(path)


def test_rho_scale_multiplies_a_covariance_too():
    sets = {"uncertainty": "ellipsoid", "covariance": S}
    expected = rs.solve("robust_soft_margin", rs.Dataset(X, LABELS), rho=0.1, **sets).objective
    path = rs.path("robust_soft_margin", rs.Dataset(X, LABELS), rho_scale=[0.1, 1], **sets)
    assert path.objectives[0] == pytest.approx(expected, rel=1e-5)
    model = RobustClassifier(rho_scale=0.1, **sets).fit(X, LABELS)
    assert model.certificate_.objective == pytest.approx(expected, rel=1e-5)


def test_quantile_regression_is_scikit_learns():
    ours = LinearRegressor(C=1 / (0.05 * 48), loss="quantile", quantile=0.8, penalty="l1", tol=1e-9).fit(X, TARGET)
    assert_allclose(ours.coef_, QuantileRegressor(quantile=0.8, alpha=0.05).fit(X, TARGET).coef_, atol=1e-6)


@pytest.mark.parametrize("multi_class", ["ovr", "ovo", "joint"])
def test_bounds_hold_for_every_plane(multi_class):
    classes = np.digitize(TARGET, [-1, 1])
    coef = LinearClassifier(bounds=(0, 0.3), multi_class=multi_class).fit(X, classes).coef_
    assert coef.min() == pytest.approx(0, abs=1e-9) and coef.max() == pytest.approx(0.3)


@pytest.mark.parametrize("kind", [LinearClassifier, KernelClassifier])
def test_an_estimator_runs_the_named_method(kind):
    assert kind(method="interior_point").fit(X, LABELS).certificate_.ok
    with pytest.raises(rs.InputError, match="method"):
        kind(method="simplex").fit(X, LABELS)


@pytest.mark.parametrize(
    ("case", "edit", "message"),
    [
        *(("huber", {"delta": bad}, "delta must") for bad in (0, -1, np.nan, np.inf, "wide", None)),
        *(("quantile", {"quantile": bad}, "quantile must") for bad in (0, 1, 90, np.nan, "median")),
        ("groups", {"feature_groups": [0, 1]}, "one label for each of 3 features"),
        ("groups", {"feature_groups": [[0, 1], [2]]}, "one label for each of 3 features"),
        ("groups", {"feature_groups": [0, 0.5, 1]}, "whole numbers or names"),
        ("groups", {"feature_groups": [0, None, 1]}, "none missing"),
        ("groups", {"feature_groups": [0, np.nan, 1]}, "none missing"),
        *(("bounds", {"bounds": bad}, "must be a pair") for bad in (1, "01", (0, 1, 2), [(0, 1)] * 3, np.array(1))),
        ("bounds", {"bounds": {"lower": 0, "upper": 1}}, "must be a pair"),
        ("bounds", {"bounds": (1, 0)}, "no room for feature 0"),
        ("bounds", {"bounds": (np.inf, None)}, "no room"),
        ("bounds", {"bounds": (np.nan, 1)}, "no NaN"),
        ("bounds", {"bounds": ([0, 0], 1)}, r"shape \(3,\)"),
        ("bounds", {"bounds": ("low", 1)}, "must be numbers"),
        ("budget", {"budget": None}, "needs budget"),
        *(("budget", {"budget": bad}, "budget must") for bad in (-1, np.nan, "two")),
        ("budget", {"loss": "huber"}, "classification loss 'huber'"),
        ("covariance", {"covariance": np.eye(2)}, r"shape \(3, 3\)"),
        ("covariance", {"covariance": np.triu(S)}, "not symmetric"),
        ("covariance", {"covariance": np.diag([1, -1, 1])}, "not positive semidefinite"),
        ("covariance", {"covariance": np.full((3, 3), np.nan)}, "covariance"),
        ("covariance", {"rho": np.array([1, 2, 3])}, "the matrix sets each feature's size"),
    ],
)
def test_a_bad_value_is_named_at_every_front_end(case, edit, message):
    kind, params = CASES[case]
    params = copy.deepcopy(params | edit)
    data = data_for(kind)
    with pytest.raises(rs.InputError, match=message):
        rs.solve(NAMES[kind], data, **params)
    with pytest.raises(rs.InputError, match=message):
        rs.cross_validate(NAMES[kind], data, **params)
    with pytest.raises(rs.InputError, match=message):
        kind(**params).fit(X, data.y)


def test_a_kernel_takes_no_bounds():
    with pytest.raises(rs.InputError, match="bounds are on a plane in the data's own space"):
        rs.solve("kernel_svm", rs.Dataset(X, LABELS), bounds=(0, 1))


@pytest.mark.filterwarnings("ignore:.* has no effect here")
@pytest.mark.parametrize(
    ("case", "idle"),
    [
        ("huber", {"epsilon": 0.3}),
        ("huber", {"quantile": 0.2}),
        ("quantile", {"delta": 2}),
        ("bounds", {"feature_groups": [0, 0, 1]}),
        ("groups", {"l1_ratio": 0.2}),
        ("covariance", {"budget": 1}),
        ("budget", {"covariance": S}),
    ],
)
def test_a_parameter_with_no_effect_is_refused_by_solve_and_dropped_by_the_rest(case, idle):
    kind, params = CASES[case]
    data = data_for(kind)
    (name,) = idle
    with pytest.raises(rs.InputError, match=f"{name} would have no effect here. It goes with"):
        rs.solve(NAMES[kind], data, **params, **idle)
    plain = rs.solve(NAMES[kind], data, **params)
    (in_path,) = rs.path(NAMES[kind], data, C=[1], **params, **idle).solutions
    (fitted,) = kind(**params, **idle).fit(X, data.y).solutions_
    assert plain.objective == in_path.objective == fitted.objective
    assert name not in plain.params | in_path.params | fitted.params


def test_an_estimator_warns_of_a_covariance_that_it_drops():
    with pytest.warns(UserWarning, match="covariance has no effect here. It goes with uncertainty='ellipsoid'"):
        RobustClassifier(rho=0.1, covariance=S).fit(X, LABELS)


@pytest.mark.parametrize("case", ["budget", "covariance", "covariance alone"])
def test_robustness_takes_an_estimators_sets(case):
    kind, params = CASES[case]
    model = kind(**params).fit(X, LABELS)
    w = model.coef_[0]
    if case == "budget":
        reach = 0.2 * np.sort(abs(w)) @ [0, 0.5, 1]
    else:
        reach = params.get("rho", 1) * np.sqrt(w @ params["covariance"] @ w)
    report = rs.robustness(model, X, LABELS)
    assert_allclose(report.radius, abs(model.decision_function(X)) / reach)
    assert_array_equal(report.can_flip, model.predict(report.worst_case) != model.predict(X))
