"""The methods for kernel problems: each alone, and at the sizes where one hands over to the next."""

import functools
import itertools
import tracemalloc

import numpy as np
import pytest
from robustsep.formulations.catalogue import lookup
from sklearn.metrics.pairwise import rbf_kernel

import robustsep as rs
from robustsep.checker.check import check
from robustsep.checker.point import Point
from robustsep.operators import clock
from robustsep.operators.threads import using_threads
from robustsep.solvers import run
from robustsep.solvers.interior_point import kernel_precise as precise
from robustsep.solvers.newton.kernel import propose_by_newton
from robustsep.solvers.plan import kernel as plan
from robustsep.solvers.reductions import kernel_blocks as dense
from robustsep.solvers.reductions.kernel_features import propose_whole
from robustsep.solvers.smo import blocks, cache, progress
from tests.support.kernel_samples import NAMES, assert_agree, sample, sparse_sample

SMO = functools.partial(blocks.propose_by_smo, cache_bytes=2**29)
METHODS = {
    "newton": propose_by_newton,
    "smo": SMO,
    "interior point": functools.partial(dense.propose_by_dense_blocks, max_rows=3000),
}


@pytest.fixture
def small_blocks(monkeypatch):
    """Let 300 rows behave like many, and keep SMO from handing them over."""
    for module, name, value in ((plan, "MAX_SMALL", 50), (blocks, "BLOCK", 32), (cache, "STRIP", 64)):
        monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(dense, "MIN_BLOCK", 100)
    monkeypatch.setattr(progress, "work_on_blocks", lambda *sizes: np.inf)


def certificate_by(propose, name, data, **params):
    """The first certificate that is ok among the points of this method alone."""
    problem = lookup(name).pose(data, params)
    with np.errstate(all="ignore"), using_threads():
        certificates = (check(problem, point, 1e-6) for point in propose(problem, run.Run(1e-6, run.History(name))))
        return next(certificate for certificate in certificates if certificate.ok)


def assert_overlap(*certificates):
    assert max(each.lower for each in certificates) <= min(each.upper for each in certificates)


CASES = [
    ("kernel_svm", {}),
    ("kernel_svm", {"C": 50, "intercept": False}),
    ("kernel_svm", {"C": 1e-3}),
    ("kernel_svm", {"C": np.inf, "gamma": 1}),
    ("kernel_svm", {"kernel": "poly", "degree": 4, "coef0": 1}),
    ("kernel_svm", {"gamma": 300}),
    ("kernel_svm", {"kernel": rbf_kernel}),
    ("kernel_svr", {"C": 10}),
    ("kernel_svr", {"epsilon": 0, "intercept": False}),
    ("one_class", {"nu": 0.3}),
]


@pytest.mark.parametrize(("name", "params"), CASES)
def test_each_method_on_blocks_agrees_with_the_whole_factor(name, params, small_blocks):
    data = sample(name, n=300, p=5).with_weights(1 + np.arange(300) % 3)
    methods = propose_whole, METHODS["smo"], METHODS["interior point"]
    assert_overlap(*(certificate_by(method, name, data, **params) for method in methods))


@pytest.mark.parametrize(("name", "params"), [case for case in CASES if case[1].get("C") != np.inf])
def test_each_method_agrees_on_few_rows_with_repeats(name, params):
    data = sample(name, n=150, p=6).take(np.arange(180) % 150).with_weights(1 + np.arange(180) % 3)
    assert_overlap(*(certificate_by(method, name, data, **params) for method in (propose_whole, *METHODS.values())))
    solution = rs.solve(name, data, **params)
    assert solution.certificate.gap < 1e-9
    assert rs.certify(name, data, alpha=solution.alpha, b=solution.b, **params).ok


@pytest.mark.parametrize("data", [sample(n=520, p=100), sparse_sample(520, 4000, 40), sample(n=520, p=3)])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_smo_takes_any_layout(data, offset, request):
    if offset and not data.is_sparse:  # half of the rows are too far away for single precision
        data = rs.Dataset(data.X + offset * (np.arange(data.n) % 2)[:, None], data.y)
    in_one_block = certificate_by(SMO, "kernel_svm", data, gamma=0.05)
    request.getfixturevalue("small_blocks")
    assert_overlap(in_one_block, certificate_by(SMO, "kernel_svm", data, gamma=0.05))


@pytest.mark.parametrize("data", [sample(n=300, p=300), sample(n=300, p=40), sparse_sample(300, 4000, 40)])
def test_neither_threads_nor_a_small_cache_change_the_answer(data, small_blocks):
    one, two = (rs.solve("kernel_svm", data, C=10, threads=count) for count in (1, 2))
    assert np.array_equal(one.alpha, two.alpha) and one.b == two.b
    for size in (1, 50_000):
        cramped = functools.partial(blocks.propose_by_smo, cache_bytes=size)
        assert_overlap(one.certificate, certificate_by(cramped, "kernel_svm", data, C=10))


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_the_units_of_a_target_do_not_matter(scale, small_blocks):
    data = sample("kernel_svr", n=300)
    scaled = certificate_by(SMO, "kernel_svr", data.with_target(data.y * scale), C=scale, epsilon=0.1 * scale)
    assert scaled.objective / scale**2 == pytest.approx(rs.solve("kernel_svr", data).objective, rel=3e-6)


@pytest.mark.parametrize(
    ("name", "change"), [(NAMES[0], {"C": 1.1}), (NAMES[1], {"gamma": 0.21}), (NAMES[2], {"nu": 0.49})]
)
def test_a_warm_start_begins_near_the_answer(name, change, small_blocks):
    data, params = sample(name, n=300, p=5), {"gamma": 0.2}
    warm = rs.solve(name, data, start=rs.solve(name, data, **params), **params | change)
    cold = rs.solve(name, data, **params | change)
    assert_agree(warm, cold)
    assert warm.history[0].lower == pytest.approx(warm.objective, rel=0.02)
    assert cold.history[0].lower != pytest.approx(warm.objective, rel=0.02)


def test_a_large_C_on_overlapping_classes():
    assert rs.solve("kernel_svm", sample(n=510, p=1, noise=1), C=1e6).status == "optimal"


def test_regression_on_features_in_raw_units():
    data = sample("kernel_svr", n=1200, p=8)
    solution = rs.solve("kernel_svr", rs.Dataset(data.X * 10.0 ** np.arange(-3, 5), data.y), C=1e4)
    assert solution.status == "optimal" and solution.certificate.proved


def test_a_large_C_is_proved_where_the_usual_allowance_for_rounding_is_wider_than_the_gap():
    """There are too many rows for exact numbers."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3100, 5)) * 10.0 ** np.arange(4, -1, -1)
    data = rs.Dataset(X, np.sin(X[:, 0] / 1e4) + 0.3 * rng.normal(size=3100))
    solution = rs.solve("kernel_svr", data, C=1e4)
    assert solution.status == "optimal" and solution.certificate.proved


def test_exact_refinement_goes_beyond_a_thousand_rows():
    """Multipliers of 1e12 in floats are 1e-4 apart, so on no processor do floats come near this tol."""
    with pytest.warns(rs.AccuracyWarning, match="rounded to floats"):
        certificate = rs.solve("kernel_svm", sample(n=1010, p=1, noise=0.02), C=1e12, tol=1e-11).certificate
    assert certificate.ok and certificate.proved and certificate.point.is_exact
    assert certificate.gap <= 1e-11 < certificate.model_gap


def test_infeasible_at_size():
    data = sample(n=3000, noise=1)
    assert rs.solve("kernel_svm", data, C=np.inf, kernel="poly", coef0=1).status == "infeasible"
    twice = rs.Dataset(np.r_[data.X, data.X[7:8]], np.r_[data.y, ~data.y[7:8]])
    assert rs.solve("kernel_svm", twice, C=np.inf).witness.rows.tolist() == [7, 3000]


def test_a_time_limit_returns_bounds_that_hold(small_blocks, monkeypatch):
    data, looks = sample(n=300), itertools.count()
    optimum = rs.solve("kernel_svm", data, C=100).objective
    monkeypatch.setattr(run.Run, "expired", property(lambda self: next(looks) > 4))
    with pytest.warns(rs.AccuracyWarning, match="time limit"):
        solution = rs.solve("kernel_svm", data, C=100, time_limit=60)
    assert 0 < solution.certificate.lower < optimum < solution.certificate.upper < np.inf


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_no_long_pass_is_made_after_the_time_limit(name, exact):
    data, values = sample(name, n=6000), []

    def kernel(X, Z):
        values.append(len(X) * len(Z))
        return rbf_kernel(X, Z)

    problem = lookup(name).pose(data, {"kernel": kernel, "assume_psd": True})
    alpha = problem.structure.limits(problem.data)[1]
    with clock.until(-np.inf):
        certificate = check(problem, Point(alpha, 0.0, alpha), 1e-6, exact=exact)
    assert certificate.upper == np.inf and certificate.lower <= 0 and not certificate.proved
    assert sum(values) < data.n**2 / 20


def test_ctrl_c_inside_a_tile_ends_the_solve(small_blocks):
    calls = itertools.count()

    def kernel(X, Z):
        if next(calls) == 20:
            raise KeyboardInterrupt
        return rbf_kernel(X, Z)

    with pytest.raises(KeyboardInterrupt):
        rs.solve("kernel_svm", sample(n=300), kernel=kernel, assume_psd=True)
    assert next(calls) < 30


def test_memory_stays_within_the_cache():
    data = sample(n=8000, p=40, noise=0)  # whose kernel matrix would take 488 MiB
    rs.solve("kernel_svm", data.take(np.arange(600)))
    tracemalloc.start()
    solution = rs.solve("kernel_svm", data, solver_options={"cache_mb": 8})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert solution.status == "optimal" and peak < 40 * 2**20


@pytest.mark.parametrize("kernel", ["linear", "poly"])
@pytest.mark.parametrize(("n", "p", "empty"), [(30, 1, 20), (700, 3, 500), (501, 70, 501)])
def test_one_class_with_enough_empty_rows_has_an_optimum_of_0(kernel, n, p, empty):
    X = np.random.default_rng(0).random((n, p)) * (np.arange(n) >= empty)[:, None]
    solution = rs.solve("one_class", rs.Dataset(X, None), kernel=kernel)
    assert (solution.status, solution.objective, solution.certificate.proved) == ("optimal", 0, True)


def test_refinement_gives_up_on_a_block_of_zeros():
    problem = lookup("one_class").pose(rs.Dataset(np.zeros((9, 2)), None), {"kernel": "linear", "nu": 0.01})
    with np.errstate(all="ignore"):
        assert not list(precise.propose_refined(problem, run.Run(1e-6, run.History("one_class"))))


@pytest.mark.parametrize(("name", "params"), [case for case in CASES if case[1].get("C") != np.inf])
def test_a_head_start_from_smo_ends_at_rounding_level_too(name, params):
    data = sample(name, n=150, p=5).with_weights(1 + np.arange(150) % 3)
    plain = certificate_by(propose_by_newton, name, data, **params)
    helped = certificate_by(functools.partial(propose_by_newton, head_start=blocks.head_start), name, data, **params)
    assert_overlap(plain, helped)
    assert helped.gap < 1e-9


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("n", [200, 800])
def test_regression_on_unscaled_features_at_a_large_cost_is_certified(n, kernel):
    random = np.random.default_rng(0)
    X = random.normal(size=(n, 6))
    y = 100 * (X @ random.normal(size=6) + 0.3 * random.normal(size=n))
    data = rs.Dataset((X + 3) * np.geomspace(0.01, 1e4, 6), y)
    assert rs.solve("kernel_svr", data, kernel=kernel, C=1e4).status == "optimal"
