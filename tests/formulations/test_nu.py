"""The ν-SVM, ν regression and the hard tube: against LIBSVM, the written problems, and exact fractions."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from robustsep.formulations.catalogue import lookup
from sklearn.svm import SVR, NuSVC, NuSVR

import robustsep as rs
from robustsep.checker.check import check
from robustsep.checker.point import Point
from robustsep.estimators import KernelClassifier, KernelRegressor
from tests.support.drawn import layers, new_axes
from tests.support.kernel_oracle import fractions, true_matrix

HARD = {"C": np.inf, "epsilon": 0.3, "gamma": 2}
PROBLEMS = {
    "svm": ("kernel_svm", {"nu": 0.4}),
    "svr": ("kernel_svr", {"nu": 0.4, "C": 2}),
    "hard tube": ("kernel_svr", HARD),
}
each_problem = pytest.mark.parametrize(("name", "params"), PROBLEMS.values(), ids=PROBLEMS)


def sample(name, n=50, seed=0, weighted=False):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    target = np.sin(2 * X[:, 0]) + X[:, 1] + 0.2 * rng.normal(size=n)
    weights = rng.integers(1, 4, n) if weighted else None
    return rs.Dataset(X, target > 0 if name == "kernel_svm" else target, weights)


@pytest.mark.parametrize("n", [50, 600])
@pytest.mark.parametrize("kernel", [{"kernel": "rbf"}, {"kernel": "linear"}, {"kernel": "poly", "coef0": 1}], ids=str)
@pytest.mark.parametrize(
    ("ours", "theirs", "name"), [(KernelClassifier, NuSVC, "kernel_svm"), (KernelRegressor, NuSVR, "kernel_svr")]
)
def test_the_model_is_libsvms(ours, theirs, name, kernel, n):
    data = sample(name, n, weighted=True)
    fit = data.X, data.y, data.sample_weight
    model = ours(nu=0.6, gamma=0.3, tol=1e-9, **kernel).fit(*fit)
    reference = theirs(nu=0.6, gamma=0.3, tol=1e-7, **kernel).fit(*fit)
    scores = "decision_function" if name == "kernel_svm" else "predict"
    assert model.certificate_.ok and model.certificate_.proved and model.solution_.solver == "native"
    assert_allclose(getattr(model, scores)(data.X), getattr(reference, scores)(data.X), atol=1e-3)
    assert rs.audit(reference, *fit, tol=1e-4).ok and rs.audit(model, *fit).ok
    assert not rs.audit(reference.set_params(nu=0.5), *fit, tol=1e-4).ok


def test_many_classes_have_the_attributes_of_nusvc(tmp_path):
    data = sample("kernel_svr", 90)
    y = np.digitize(data.y, [-0.6, 0.6])
    model = KernelClassifier(nu=0.4, tol=1e-9).fit(data.X, y)
    reference = NuSVC(nu=0.4, tol=1e-9).fit(data.X, y)
    assert_array_equal(model.support_, reference.support_)
    assert_allclose(model.dual_coef_, reference.dual_coef_, atol=1e-3)
    assert_allclose(model.intercept_, reference.intercept_, atol=1e-4)
    rs.export_model(model, tmp_path / "model")
    assert rs.audit(rs.import_model(tmp_path / "model"), data.X, y, nu=0.4).ok
    assert rs.audit(reference, data.X, y, tol=1e-4).ok


@each_problem
@pytest.mark.parametrize("intercept", [True, False])
def test_every_method_reaches_the_optimum_of_the_written_primal_and_dual(name, params, intercept):
    data = sample(name, weighted=True)
    params = params | {"intercept": intercept}
    primal, dual = (rs.build(name, data, side=side, **params).solve(solver="CLARABEL") for side in ("primal", "dual"))
    assert primal == pytest.approx(dual, rel=1e-5)
    ways = [{"method": "newton"}, {"method": "interior_point"}, {"solver": "clarabel"}, {"exact": True}]
    for way in [*ways, {"method": "smo"}]:
        solution = rs.solve(name, data, **params, **way)
        assert solution.status == "optimal" and solution.certificate.proved
        assert solution.objective == pytest.approx(primal, rel=2e-5)
    assert rs.verify(data, name, **params).ok


def test_with_the_linear_kernel_it_is_the_reduced_hull():
    data = sample("kernel_svm")
    solution = rs.solve("kernel_svm", data, nu=0.5, kernel="linear")
    hulls = rs.solve("reduced_hull", data, mu=2 / (0.5 * data.n))
    assert solution.objective == pytest.approx(-(hulls.objective**2) / 2, rel=1e-5)
    assert_allclose(solution.w / np.linalg.norm(solution.w), hulls.w, atol=1e-4)


@pytest.mark.parametrize("name", ["kernel_svm", "kernel_svr"])
@pytest.mark.parametrize("nu", [0.2, 0.7])
def test_nu_bounds_the_shares_of_errors_and_of_support_vectors(name, nu):
    data = sample(name, 120)
    alpha = abs(rs.solve(name, data, nu=nu).alpha)
    assert (alpha > alpha.max() * (1 - 1e-9)).mean() <= nu <= (alpha > 0).mean()


@each_problem
@pytest.mark.parametrize("exact", [False, True])
def test_bounds_hold_whatever_the_point(name, params, exact):
    data = sample(name, 20, weighted=True)
    best = rs.solve(name, data, tol=1e-9, **params).certificate
    problem = lookup(name).pose(data, params)
    rng = np.random.default_rng(0)
    for size in 10.0 ** np.arange(-9, 2):
        w, alpha = (part * (1 + size * rng.normal(size=20)) + size**2 for part in (best.point.w, best.point.alpha))
        for point in (Point(w, best.point.b + size, alpha), Point(best.point.w, best.point.b, alpha * (1 + size))):
            found = check(problem, point, 1e-6, exact=exact)
            assert found.lower <= best.upper and best.lower <= found.upper
            assert size < 0.01 or not found.ok


@pytest.mark.parametrize("name", ["kernel_svm", "kernel_svr"])
@pytest.mark.parametrize("seed", range(3))
def test_the_upper_bound_is_just_above_the_models_value_in_fractions(name, seed):
    data = sample(name, 16, seed)
    params = {"nu": 0.5, "kernel": "poly", "gamma": 0.5, "coef0": 1}
    found = rs.solve(name, data, **params).certificate
    problem = lookup(name).pose(data, params)
    beta = fractions(found.point.w)
    f = true_matrix(problem.structure.gram) @ beta
    r = fractions(problem.data.y) - f - Fraction(found.point.b)
    if name == "kernel_svm":  # the best multiple of the model, with hull weights of at most 1/4
        value = -((2 - np.maximum(r * problem.data.y.astype(int), 0).sum() / 4) ** 2) / (beta @ f) / 2
    else:  # the best tube has a row on its edge
        value = beta @ f / 2 + min(8 * width + np.maximum(abs(r) - width, 0).sum() for width in abs(r))
    assert value <= found.upper <= value + abs(value) / 10**9


@pytest.mark.parametrize("name", ["kernel_svm", "kernel_svr"])
def test_there_is_a_model_however_short_the_time(name):
    with pytest.warns(rs.AccuracyWarning):
        assert rs.solve(name, sample(name, 600), nu=0.4, time_limit=1e-9).model is not None


def test_a_model_with_other_margins_is_not_accepted():
    data = sample("kernel_svm")
    solution = rs.solve("kernel_svm", data, nu=0.4)
    assert rs.certify("kernel_svm", data, nu=0.4, alpha=solution.alpha, b=solution.b).ok
    assert not rs.certify("kernel_svm", data, nu=0.4, alpha=2 * solution.alpha, b=2 * solution.b).ok
    assert not rs.certify("kernel_svm", data, nu=0.5, alpha=solution.alpha, b=solution.b).ok


@each_problem
def test_it_is_saved_checked_exported_and_audited(name, params, tmp_path):
    data = sample(name)
    solution = rs.solve(name, data, **params)
    solution.save(tmp_path / "saved")
    assert rs.check(tmp_path / "saved", data).ok and rs.audit(rs.load_solution(tmp_path / "saved"), data).ok
    rs.export_model(solution, tmp_path / "model", labels={False: 0, True: 1} if name == "kernel_svm" else None)
    imported = rs.import_model(tmp_path / "model")
    assert imported.kind == ("epsilon_svr" if params is HARD else "nu_svc" if name == "kernel_svm" else "nu_svr")
    assert_allclose(imported.decision_function(data.X), solution.decision_function(data), atol=1e-9)
    assert rs.audit(imported, data, **{key: params[key] for key in params.keys() - {"gamma"}}).ok


@each_problem
def test_sparse_rows_a_table_and_repeated_rows_give_the_same(name, params):
    data = sample(name, weighted=True)
    params = params | {"gamma": 2}
    expected = rs.solve(name, data, **params).objective
    table = np.exp(-2 * ((data.X[:, None] - data.X) ** 2).sum(axis=2))
    for X, kernel in ((sp.csr_array(data.X), {}), (table, {"kernel": "precomputed", "gamma": None})):
        other = rs.Dataset(X, data.y, data.sample_weight)
        assert rs.solve(name, other, **params | kernel).objective == pytest.approx(expected, rel=1e-5)
    repeated = data.take(np.repeat(np.arange(data.n), data.sample_weight.astype(int)))
    assert rs.solve(name, rs.Dataset(repeated.X, repeated.y), **params).objective == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("name", ["kernel_svm", "kernel_svr"])
def test_a_path_along_nu(name):
    data = sample(name, 600)
    path = rs.path(name, data, nu=[0.3, 0.5, 0.8])
    assert path.certified
    assert path.objectives[2] == pytest.approx(rs.solve(name, data, nu=0.8).objective, rel=1e-5)


@pytest.mark.parametrize(
    ("counts", "params", "largest"),
    [([7, 23], {}, 14 / 30), ([10, 20, 5], {}, 0.4), ([10, 20, 5], {"multi_class": "ovr"}, 10 / 35)],
)
def test_an_infeasible_nu_is_told_the_largest_feasible_one(counts, params, largest):
    data = rs.Dataset(sample("kernel_svm", sum(counts)).X, np.repeat(range(len(counts)), counts))
    with pytest.raises(rs.InputError, match=f"largest feasible nu is {largest:.15g},"):
        rs.solve("kernel_svm", data, nu=0.9, **params)
    assert rs.solve("kernel_svm", data, nu=float(f"{largest:.15g}"), **params).status == "optimal"


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("kernel_svm", {"nu": 0.5, "C": 2}, "C would have no effect here. nu takes its place"),
        ("kernel_svr", {"nu": 0.5, "epsilon": 0.2}, "epsilon would have no effect here. nu takes its place"),
        ("kernel_svm", {"nu": 0}, "nu must be"),
        ("kernel_svm", {"nu": 1.5, "intercept": False}, "nu must be at most 1"),
        ("kernel_svr", {"nu": 1.5}, "largest feasible nu is 1"),
        ("kernel_svr", {"nu": np.nan}, "nu must be"),
        ("kernel_svr", {"nu": 0.5, "C": np.inf}, "C must be"),
        ("kernel_svr", {"C": np.inf, "epsilon": 0}, "needs an epsilon above 0"),
    ],
)
def test_bad_parameters_are_named(name, params, message):
    with pytest.raises(rs.InputError, match=message):
        rs.solve(name, sample(name), **params)


@pytest.mark.parametrize(("n", "kernel"), [(50, "linear"), (50, "rbf"), (3000, "rbf")])
def test_reduced_hulls_that_meet_have_a_witness_and_no_model(n, kernel, tmp_path):
    data = sample("kernel_svm", n)
    data = rs.Dataset(np.sign(data.X), data.y)
    solution = rs.solve("kernel_svm", data, nu=0.05 if n < 100 else 0.2, kernel=kernel)
    assert solution.status == "optimal" and solution.objective == 0 and solution.model is None
    assert "larger nu" in solution.notes[0]
    witness = solution.witness
    assert_allclose((witness.weights * witness.signs) @ data.X[witness.rows], 0, atol=1e-12)
    solution.save(tmp_path / "saved")
    assert rs.check(tmp_path / "saved", data).ok


@pytest.mark.parametrize("kernel", [{"gamma": 2, "epsilon": 0.1}, {"kernel": "linear", "epsilon": 1.5}], ids=str)
def test_the_hard_tube_holds_every_row(kernel):
    data = sample("kernel_svr")
    model = KernelRegressor(C=np.inf, **kernel).fit(data.X, data.y)
    assert abs(model.predict(data.X) - data.y).max() <= kernel["epsilon"]
    assert_allclose(
        model.predict(data.X), SVR(C=1e10, tol=1e-9, **kernel).fit(data.X, data.y).predict(data.X), atol=1e-4
    )
    assert rs.audit(model, data).ok


@pytest.mark.parametrize(("kernel", "n"), [("linear", 50), ("rbf", 50), ("rbf", 900)])
def test_a_tube_that_no_function_fits_is_infeasible(kernel, n):
    data = sample("kernel_svr", n)
    data = rs.Dataset(data.X.round(), data.y)
    solution = rs.solve("kernel_svr", data, C=np.inf, kernel=kernel)
    assert solution.status == "infeasible" and solution.certificate.proved and rs.check(solution, data).ok
    alpha = solution.alpha
    assert_allclose(alpha @ np.c_[data.X, np.ones(n)], 0, atol=1e-12)
    assert alpha @ data.y > 0.1 * abs(alpha).sum()


def test_weights_that_cancel_but_gain_nothing_do_not_show_infeasibility():
    data = rs.Dataset([[0.0], [0], [1]], [0, 0.15, 1])
    problem = lookup("kernel_svr").pose(data, {"C": np.inf})
    assert check(problem, Point(alpha=np.array([-1.0, 1, 0])), 1e-6).lower == 0


def test_the_picture_shows_the_tube_that_was_fitted():
    x = np.linspace(0, 5, 40)
    data = rs.Dataset(x[:, None], np.sin(x) + np.random.default_rng(0).normal(size=40))
    solution = rs.solve("kernel_svr", data, nu=0.5)
    lower, upper = (edge.get_ydata() for edge in layers(solution.plot(new_axes()), "margin"))
    is_free = (solution.alpha != 0) & (abs(solution.alpha) < 1 - 1e-9)
    assert_allclose(abs(data.y - solution.predict(data))[is_free], (upper - lower)[0] / 2, atol=1e-5)
