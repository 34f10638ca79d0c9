"""The native methods: each path, awkward data, the clock, warm starts and threads."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp

import robustsep as rs
from robustsep.solvers.coordinate_descent import driver
from robustsep.solvers.newton import class_steps
from robustsep.solvers.newton import class_subproblem as subproblem
from robustsep.solvers.plan import choice
from tests.support.multiclass_samples import LOSSES, MODELS, PENALTIES, blobs, documents, solve, value

every_model = pytest.mark.parametrize(("loss", "penalty"), MODELS)


@every_model
@pytest.mark.parametrize("C", [0.01, 100])
def test_raw_wine(loss, penalty, C):
    from sklearn.datasets import load_wine

    assert solve(rs.Dataset(*load_wine(return_X_y=True)), C=C, loss=loss, penalty=penalty).certificate.gap < 1e-8


def awkward(seed):
    """Mixed units, offsets, idle and repeated columns, repeated rows, rare classes and uneven weights."""
    rng = np.random.default_rng(seed)
    n, p, K = rng.integers(12, 120), rng.integers(1, 12), rng.integers(2, 7)
    data = blobs(n, p, K, seed, spread=rng.choice([0, 1, 5]))
    X = data.X * 10 ** rng.uniform(-2, 2, p) + rng.choice([0, 100]) * rng.normal(size=p)
    X = np.column_stack([X, X[:, 0], np.zeros(n), np.ones(n)])[:, : p + rng.integers(4)]
    X = np.round(X) if rng.random() < 0.3 else X
    y = np.where(np.arange(n) == 0, K, data.y) if rng.random() < 0.3 else data.y
    X = sp.csr_array(X) if rng.random() < 0.3 else X
    params = {"C": 10 ** rng.uniform(-3, 3), "intercept": rng.random() < 0.6}
    params |= {"loss": LOSSES[seed % 2], "penalty": PENALTIES[seed // 2 % 4]}
    return rs.Dataset(X, y, 10 ** rng.uniform(-1, 1, n)), params


@pytest.mark.parametrize("seed", range(32))
def test_awkward_data(seed):
    data, params = awkward(seed)
    solve(data, **params)


@pytest.mark.parametrize("seed", range(0, 96, 8))
def test_awkward_data_by_the_interior_point(seed):
    data, params = awkward(seed)
    params |= {"loss": "crammer_singer", "penalty": "l2"}
    inside, outside = (solve(data, **params, method=method) for method in ("interior_point", "newton"))
    assert inside.objective == pytest.approx(outside.objective, rel=2e-6)


@pytest.mark.parametrize("C", [1e-3, 1, 1e4])
@pytest.mark.parametrize("shape", [{}, {"n": 15, "p": 400}])
def test_a_small_crammer_singer_problem_is_settled_by_the_interior_point(C, shape):
    inside, outside = (solve(blobs(**shape), C=C, loss="crammer_singer", method=m) for m in ("auto", "newton"))
    assert inside.method == "interior point" and inside.certificate.gap < 1e-9
    assert np.array_equal(inside.alpha == 0, outside.alpha == 0)


@pytest.mark.parametrize("seed", [2, 4, 6, 7, 10, 30, 86, 94])
def test_awkward_data_by_the_methods_for_many_unknowns(seed, monkeypatch):
    monkeypatch.setattr(choice, "has_many_unknowns", lambda form: True)
    monkeypatch.setattr(choice, "TEACHING_SIZE", 0)
    data, params = awkward(seed)
    solve(data, **params)


@every_model
def test_rows_of_zeros_and_a_huge_C(loss, penalty):
    solve(rs.Dataset(np.zeros((7, 2)), np.arange(7) % 3), loss=loss, penalty=penalty)
    solve(blobs(spread=9), C=1e10, loss=loss, penalty=penalty)


@every_model
def test_more_features_than_rows(loss, penalty):
    solution = solve(blobs(n=15, p=400), loss=loss, penalty=penalty)
    assert penalty != "l1" or np.count_nonzero(solution.w) < 45


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("intercept", [True, False])
def test_descent_takes_wide_sparse_data_whatever_the_threads(loss, intercept):
    params = {"loss": loss, "intercept": intercept, "method": "coordinate_descent"}
    one, two = (solve(documents(), threads=count, **params) for count in (1, 2))
    assert np.array_equal(one.w, two.w) and np.array_equal(one.alpha, two.alpha)
    solve(documents(), start=one, tol=1e-3, time_limit=1e-9, **params)


@pytest.mark.parametrize("loss", LOSSES)
def test_descent_is_not_held_up_by_equal_rows_with_different_labels(loss, monkeypatch):
    data = documents()
    rows = np.r_[np.arange(data.n), :20]
    twins = rs.Dataset(data.X[rows] * 100, np.r_[data.y, (data.y[:20] + 1) % 5])
    monkeypatch.setattr(driver, "PATIENCE", 100)
    solve(twins, loss=loss, C=100, tol=1e-4, method="coordinate_descent")


WIDE = [
    ("crammer_singer", "l1", "pdhg"),
    ("crammer_singer", "elastic_net", "pdhg"),
    ("crammer_singer", "nuclear", "coordinate_descent"),
    ("multinomial", "nuclear", "coordinate_descent"),
]


@pytest.mark.parametrize(("loss", "penalty", "method"), WIDE)
@pytest.mark.parametrize(("C", "intercept"), [(1e-3, True), (1, False), (100, True)])
def test_wide_sparse_data_with_weights_and_a_rare_class(loss, penalty, method, C, intercept):
    plain = documents(n=500, words=120, K=3)
    data = rs.Dataset(plain.X, np.r_[3, plain.y[1:]], np.random.default_rng(0).uniform(0.5, 2, plain.n))
    solution = solve(data, loss=loss, penalty=penalty, C=C, intercept=intercept, method=method)
    assert solution.objective == pytest.approx(value(data, solution.W, solution.b, C, loss, penalty))
    assert C > 1e-3 or not solution.W.any()


@pytest.mark.parametrize(("loss", "penalty", "method"), WIDE)
def test_wide_sparse_data_from_a_start_and_whatever_the_threads(loss, penalty, method):
    one, two = (
        solve(documents(), loss=loss, penalty=penalty, tol=1e-4, method=method, threads=count) for count in (1, 2)
    )
    assert np.array_equal(one.w, two.w)
    solve(documents(), loss=loss, penalty=penalty, tol=0.05, start=one, method=method, time_limit=1e-9)


@pytest.mark.parametrize(("penalty", "method"), [("l1", "pdhg"), ("nuclear", "coordinate_descent")])
def test_many_unknowns_on_long_correlated_rows(penalty, method):
    data, rng = blobs(n=200, p=12, K=5), np.random.default_rng(0)
    X = np.maximum(data.X @ rng.normal(size=(12, 300)) + 2 * rng.normal(size=(200, 300)), 0)
    solve(rs.Dataset(X, data.y), penalty=penalty, method=method)


@pytest.mark.parametrize("penalty", ["l1", "elastic_net", "nuclear"])
def test_crammer_singer_on_too_much_dense_data_is_refused_unless_it_has_a_time_limit(penalty):
    data = blobs(n=5200, p=50, K=200)
    with pytest.raises(rs.InputError, match="52,000,000.*multinomial.*time_limit"):
        rs.solve("multiclass", data, penalty=penalty)
    with pytest.warns(rs.AccuracyWarning, match="time limit"):
        assert rs.solve("multiclass", data, penalty=penalty, time_limit=1e-9).W.shape == (200, 50)


def test_the_nuclear_norm_gives_wide_sparse_data_a_truly_low_rank():
    data = documents()
    split = rs.Dataset(data.X, np.where(np.arange(data.n) % 25, data.y, 5 + np.arange(data.n) % 2))
    assert np.linalg.matrix_rank(solve(split, loss="multinomial", penalty="nuclear", C=0.1).W) == 4


@pytest.mark.parametrize("loss", LOSSES)
def test_stalled_descent_hands_over(loss, monkeypatch):
    monkeypatch.setattr(choice, "affordable_class_passes", lambda form: 1)
    monkeypatch.setattr(choice, "MIN_PASSES", 0)
    data = documents(n=2200, p=400, K=3)
    solution = solve(data, loss=loss, tol=1e-4, C=0.1)
    assert solution.objective == pytest.approx(solve(data, loss=loss, C=0.1, method="newton").objective, rel=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
def test_newton_on_tall_data_whatever_the_threads(loss):
    one, two = (solve(blobs(n=6000, p=9, K=9), loss=loss, method="newton", threads=count) for count in (1, 2))
    assert np.array_equal(one.w, two.w)


@every_model
@pytest.mark.parametrize("most_in_block", [0, 100])
def test_conjugate_gradients_with_each_preconditioner(loss, penalty, most_in_block, monkeypatch):
    direct = solve(blobs(), loss=loss, penalty=penalty)
    monkeypatch.setattr(class_steps, "MAX_FACTORISED", 0)
    monkeypatch.setattr(class_steps, "MAX_IN_BLOCK", most_in_block)
    assert solve(blobs(), loss=loss, penalty=penalty).objective == pytest.approx(direct.objective, rel=1e-6)


@every_model
def test_a_warm_start_saves_steps(loss, penalty, monkeypatch):
    steps, advance = [], subproblem.Subproblem.move
    monkeypatch.setattr(subproblem.Subproblem, "move", lambda *given: steps.append(1) or advance(*given))
    first, cold = solve(blobs(), loss=loss, penalty=penalty, method="newton"), len(steps)
    solve(blobs(), loss=loss, penalty=penalty, start=first, method="newton")
    assert len(steps) - cold < cold / 2


def test_a_start_with_other_classes_is_ignored():
    assert solve(blobs(K=4), start=solve(blobs(K=3))).w.shape == (4, 4)


def test_a_teaching_size_problem_loads_neither_numba_nor_cvxpy():
    script = """if True:
        import sys, numpy as np, scipy.sparse as sp, robustsep as rs
        X, y = np.random.default_rng(0).normal(size=(90, 4)), np.arange(90) % 3
        for X, penalty in ((X, "l2"), (sp.csr_array(X), "nuclear")):
            assert rs.solve("multiclass", rs.Dataset(X, y), penalty=penalty).status == "optimal"
        assert not {"numba", "cvxpy"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("scale", [1e-4, 1e-8])
def test_the_nuclear_norm_on_wide_data_of_small_values(loss, scale):
    data = documents()
    solution = solve(rs.Dataset(data.X * scale, data.y), loss=loss, penalty="nuclear", method="coordinate_descent")
    assert not solution.W.any()
