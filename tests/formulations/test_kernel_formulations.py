"""The three kernel problems on small data: laws, known answers, and what is refused."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR, OneClassSVM

import robustsep as rs
from robustsep.modelling import kernels
from tests.support.kernel_samples import NAMES, assert_agree, sample

KERNELS = [{"kernel": "rbf"}, {"kernel": "poly", "degree": 2, "coef0": 1.0}, {"kernel": "linear"}]
PUBLIC = Path(os.environ.get("ROBUSTSEP_DATA", "no folder"))
needs_public_data = pytest.mark.skipif(not PUBLIC.is_dir(), reason="ROBUSTSEP_DATA names no folder of data sets")


def line(x, y, weights=None):
    return rs.Dataset(np.reshape(x, (-1, 1)), y, weights)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("name", NAMES)
def test_every_solver_and_the_dual_agree(name, kernel):
    data = sample(name)
    best = rs.solve(name, data, **kernel)
    assert best.certificate.proved and best.certificate.gap < 1e-9
    for solver in ("ecos", "scs", "clarabel"):
        other = rs.solve(name, data, solver=solver, **kernel)
        assert_agree(best, other)
        assert np.array_equal(other.support, best.support)
    dual = rs.build(name, data, side="dual", **kernel)
    assert dual.solve(solver="CLARABEL") == pytest.approx(best.objective, rel=1e-6)


@pytest.mark.parametrize("name", NAMES[:2])
def test_without_an_intercept(name):
    data = sample(name)
    solution = rs.solve(name, data, intercept=False)
    assert solution.b == 0 and solution.objective > rs.solve(name, data).certificate.upper
    assert_agree(solution, rs.solve(name, data, intercept=False, solver="clarabel"))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("name", NAMES)
def test_scores_are_those_of_libsvm(name, kernel):
    data, new = sample(name), sample(name, seed=1).X
    ours = rs.solve(name, data, **kernel).decision_function(new)
    theirs = dict(zip(NAMES, (SVC, SVR, OneClassSVM)))[name](tol=1e-9, **kernel).fit(data.X, data.y)
    scores = theirs.predict(new) if name == "kernel_svr" else theirs.decision_function(new)
    scale = 0.5 * data.n if name == "one_class" else 1  # there LIBSVM's multipliers add up to nu n
    assert ours == pytest.approx(scores / scale, abs=1e-4)


@pytest.mark.parametrize("kernel", KERNELS[:2])
@pytest.mark.parametrize("name", NAMES)
def test_a_weight_is_repetition_and_sparse_is_dense(name, kernel):
    data, counts = sample(name, p=3), np.random.default_rng(0).integers(4, size=40)
    X = data.X * (abs(data.X) > 0.5)
    weighted = rs.solve(name, rs.Dataset(sp.csr_array(X), data.y, counts), **kernel)
    repeated = rs.solve(name, rs.Dataset(X.repeat(counts, axis=0), data.y.repeat(counts)), **kernel)
    assert_agree(weighted, repeated)
    assert weighted.model.gamma == pytest.approx(1 / (3 * X.repeat(counts, axis=0).var()))
    assert weighted.decision_function(X) == pytest.approx(repeated.decision_function(sp.csr_array(X)), abs=1e-7)
    assert not weighted.alpha[counts == 0].any()
    assert np.array_equal(weighted.model.support, weighted.support)


def test_four_weighted_rows_with_automatic_gamma():
    weighted = rs.solve("kernel_svm", line([-3, 1, 0, 2], [0, 0, 1, 1], [3, 1, 1, 1]))
    repeated = rs.solve("kernel_svm", line([-3, -3, -3, 1, 0, 2], [0, 0, 0, 0, 1, 1]))
    grid = np.linspace(-4, 4, 9)[:, None]
    assert weighted.decision_function(grid) == pytest.approx(repeated.decision_function(grid), abs=1e-9)


@pytest.mark.parametrize("offset", [0, 100, 1e5])
def test_a_shift_changes_only_b(offset):
    data = line(np.array([0, 1, 3, 4]) + offset, [0, 0, 1, 1])
    solution = rs.solve("kernel_svm", data, kernel="linear", C=10)
    assert (*solution.w, solution.b) == pytest.approx((1, -2 - offset))
    assert solution.predict(data).tolist() == [0, 0, 1, 1]
    assert_agree(rs.solve("kernel_svm", data), rs.solve("kernel_svm", line([0, 1, 3, 4], data.y)))


@pytest.mark.parametrize("kernel", [{"kernel": "linear"}, {"kernel": "poly", "degree": 1, "coef0": 1}])
def test_a_midpoint_of_the_other_class(kernel):
    data = line([0, 1, 2], [1, 0, 1])
    soft, hard = (rs.solve("kernel_svm", data, C=C, **kernel) for C in (1e10, np.inf))
    assert soft.status == "optimal" and soft.objective == pytest.approx(2e10, rel=1e-6)
    assert hard.status == "infeasible" and hard.certificate.proved
    assert hard.witness.weights == pytest.approx([0.5, 1, 0.5])
    with pytest.raises(rs.NoModelError, match="finite C"):
        hard.predict(data)


def test_the_hard_margin_on_xor():
    data = rs.Dataset([[1, 1], [-1, -1], [1, -1], [-1, 1]], [0, 0, 1, 1])
    solution = rs.solve("kernel_svm", data, C=np.inf, kernel="poly", degree=2, gamma=1, coef0=1)
    assert solution.alpha == pytest.approx([1 / 8] * 4)  # f = −x₁x₂
    assert (solution.objective, solution.radius) == pytest.approx((0.25, 2**0.5))
    with pytest.raises(rs.NoModelError, match="feature space"):
        _ = solution.w


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
def test_equal_rows_with_opposite_labels_are_infeasible(solver):
    data = line([0, 1, 2, 1], [0, 0, 1, 1])
    solution = rs.solve("kernel_svm", data, C=np.inf, solver=solver)
    assert solution.status == "infeasible" and solution.witness.rows.tolist() == [1, 3]


def test_rows_that_nearly_coincide_are_still_separable():
    solution = rs.solve("kernel_svm", line([0, 1e-9], [0, 1]), C=np.inf, gamma=1)
    assert solution.status == "optimal" and solution.objective == pytest.approx(1e18, rel=1e-6)  # 1 / (1 − k)


@pytest.mark.filterwarnings("ignore:.*rounded to floats")
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("name", NAMES[:2])
def test_a_huge_C(name, kernel):
    solution = rs.solve(name, sample(name, n=30, p=1, noise=1), C=1e10, **kernel)
    assert solution.status == "optimal" and solution.certificate.proved


def test_one_class_keeps_a_share_nu_outside():
    data = sample("one_class", n=100)
    solution = rs.solve("one_class", data, nu=0.2)
    assert solution.alpha.sum() == pytest.approx(1) and solution.b < 0
    assert (solution.decision_function(data) < -1e-9).sum() <= 20 <= len(solution.support)
    assert solution.predict([[50, 50]]) == -1
    everything = rs.solve("one_class", data, nu=1, gamma=1)
    assert everything.objective == pytest.approx(-rbf_kernel(data.X, gamma=1).mean() / 2)


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_one_class_around_the_origin_has_the_optimum_zero(kernel):
    solution = rs.solve("one_class", sample(), nu=0.2, kernel=kernel)
    assert (solution.status, solution.certificate.lower, solution.certificate.upper) == ("optimal", 0, 0)


def test_a_tube_that_holds_every_row_costs_nothing():
    solution = rs.solve("kernel_svr", line([0, 1, 2], [5.0, 5.1, 5.2]), epsilon=1)
    assert (solution.status, solution.objective, len(solution.support)) == ("optimal", 0, 0)
    assert solution.predict([[7]]) == pytest.approx(5.1)


@pytest.mark.parametrize("name", NAMES)
def test_a_table_and_a_function_give_the_same_model(name):
    data, new = sample(name).with_weights(np.arange(40) % 3), sample(name, seed=1).X[:7]
    named = rs.solve(name, data, gamma=0.5)
    table = rs.Dataset(rbf_kernel(data.X), data.y, data.sample_weight)
    for other, rows in (
        (rs.solve(name, table, kernel="precomputed"), rbf_kernel(new, data.X)),
        (rs.solve(name, data, kernel=rbf_kernel), new),
    ):
        assert_agree(named, other)
        assert other.certificate.proved
        assert other.decision_function(rows) == pytest.approx(named.decision_function(new), abs=1e-8)


def test_a_table_in_single_precision_works_and_says_so():
    data = sample()
    table = rs.Dataset((data.X @ data.X.T).astype(np.float32), data.y)
    solution = rs.solve("kernel_svm", table, kernel="precomputed")
    assert solution.status == "optimal" and not solution.certificate.proved
    assert 0 < solution.certificate.backward_error < 1e-6
    assert solution.objective == pytest.approx(rs.solve("soft_margin", data).objective, rel=1e-5)


def test_a_large_table_needs_assume_psd(monkeypatch):
    monkeypatch.setattr(kernels, "MAX_TESTED", 39)
    with pytest.raises(rs.InputError, match="assume_psd"):
        rs.solve("kernel_svm", sample(), kernel=rbf_kernel)
    solution = rs.solve("kernel_svm", sample(), kernel=rbf_kernel, assume_psd=True)
    assert solution.status == "optimal" and not solution.certificate.proved


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"kernel": "poly", "coef0": -1, "degree": 2}, "not positive semidefinite"),
        ({"kernel": lambda X, Z: np.tanh(X @ Z.T - 1)}, "eigenvalue"),
        ({"kernel": lambda X, Z: X @ Z.T + X[:, :1]}, "not symmetric"),
        ({"kernel": lambda X, Z: X[:, 0]}, "shape"),
        ({"kernel": lambda X, Z: X @ Z.T * np.nan}, "NaN"),
        ({"kernel": "precomputed"}, "square"),
        ({"kernel": "rfb"}, "Did you mean 'rbf'"),
        ({"kernel": "poly", "degree": 2.5}, "whole"),
        ({"kernel": "poly", "gamma": 1e100}, "exceed"),
        ({"gamma": 0}, "gamma"),
        ({"C": -1}, "C must"),
        ({"solver_options": {"cache": 1}}, "cache_mb"),
        ({"solver_options": {"cache_mb": 0}}, "cache_mb"),
    ],
)
def test_bad_parameters_are_refused(params, message):
    with pytest.raises(rs.InputError, match=message):
        rs.solve("kernel_svm", sample(), **params)


def test_a_teaching_size_problem_loads_no_compiler():
    code = (
        "import sys, numpy as np, robustsep as rs; X = np.random.default_rng(0).normal(size=(300, 2)); "
        "rs.solve('kernel_svm', rs.Dataset(X, X[:, 0] * X[:, 1] > 0)).predict(X); "
        "assert not {'numba', 'cvxpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@needs_public_data
def test_the_objective_in_the_libsvm_faq():
    solution = rs.solve("kernel_svm", rs.load(PUBLIC / "heart_scale"), C=1, gamma=1 / 13)
    assert solution.objective == pytest.approx(100.87729, abs=5e-6)


@needs_public_data
@pytest.mark.parametrize(
    ("is_scaled", "C", "gamma", "right"), [(False, 1, 0.25, 2677), (True, 1, 0.25, 3846), (True, 2, 2, 3875)]
)
def test_the_accuracies_in_the_libsvm_guide(is_scaled, C, gamma, right):
    train, test = (rs.load(PUBLIC / name) for name in ("svmguide1", "svmguide1.t"))
    X, new = (sp.csr_array(data.X).toarray() for data in (train, test))
    if is_scaled:
        X, new = (2 * (rows - X.min(axis=0)) / np.ptp(X, axis=0) - 1 for rows in (X, new))
    solution = rs.solve("kernel_svm", rs.Dataset(X, train.y), C=C, gamma=gamma)
    # In the second case one row scores 0.0002. LIBSVM gets it right only because it stops early.
    is_right, is_close = solution.predict(new) == test.y, abs(solution.decision_function(new)) < 5e-4
    assert is_close.sum() <= 1
    assert (is_right & ~is_close).sum() <= right <= (is_right | is_close).sum()  # of 4,000
