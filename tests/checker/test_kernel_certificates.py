"""The kernel checker: its rounding bounds against exact sums, and its verdict on other people's answers."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.svm import SVC

import robustsep as rs
from robustsep.checker.kernel import tiles
from robustsep.checker.kernel.exact import exact_sums
from robustsep.checker.kernel.sums import Sums, finer_tiles
from robustsep.checker.point import floats
from robustsep.checker.rationals import rationals
from robustsep.modelling.kernels import gram_of
from tests.support.kernel_samples import NAMES, sample, sparse_sample

PLAIN = sample(n=600, p=3).X
LAYOUTS = {
    "plain": PLAIN,
    "offset": PLAIN + 1e8,
    "two far clusters": PLAIN + 1e6 * (np.arange(600) % 3 == 0)[:, None],
    "far from one another": PLAIN * 30,
    "sparse": sparse_sample(600, 5000, 30).X,
}


def assert_encloses(sums, beta):
    rows = np.arange(0, len(beta), 101)
    sums = sums.at(beta)
    (f, error), (exact, radius) = (sums.f, sums.error), exact_sums(sums.gram, rationals(beta), rows)
    assert (abs(floats(rationals(f[rows]) - exact)) <= error[rows] + radius).all()
    assert (error <= 1e-9 * sums.gram.lengths * (abs(beta) @ sums.gram.lengths)).all()


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_rounding_bound_encloses_the_exact_sums(layout, kernel, monkeypatch):
    monkeypatch.setattr(tiles, "MAX_UNCOMPILED", 10**6 if kernel == "rbf" else 10**9)
    rng, X = np.random.default_rng(0), LAYOUTS[layout]
    sums = Sums.zero(gram_of(rs.Dataset(X), kernel, 0.3, 3, 0.7, False))
    beta = rng.normal(size=600) * (rng.random(600) < (0.05 if sp.issparse(X) else 0.6))
    sums = sums.at(beta)
    assert_encloses(sums, beta)
    beta[:5] += 0.1  # only these columns are computed again
    assert_encloses(sums, beta)
    assert_encloses(Sums.zero(sums.gram, finer_tiles(sums.gram, 1)), beta)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("name", NAMES)
def test_an_answer_is_taken_and_a_spoiled_one_is_not(name, kernel):
    data = sample(name)
    solution = rs.solve(name, data, kernel=kernel)
    alpha, b = solution.alpha, solution.b
    for exact in (False, True):
        certificate = rs.certify(name, data, alpha=alpha, b=b, kernel=kernel, exact=exact)
        assert certificate.ok and certificate.proved and certificate.exact == exact
    for spoiled in (
        (alpha, b + 0.3),
        (alpha * 1.1, b),
        (alpha * 0.9, b),
        (np.roll(alpha, 1), b),
        (-alpha, b),
    ):
        certificate = rs.certify(name, data, alpha=spoiled[0], b=spoiled[1], kernel=kernel)
        assert not certificate.ok
        assert certificate.lower <= solution.certificate.upper and solution.certificate.lower <= certificate.upper


def test_a_loosely_converged_libsvm_model_gets_its_true_gap():
    data = sample(n=200)
    gaps = []
    for tol in (0.3, 1e-6):
        model = SVC(C=10, tol=tol).fit(data.X, data.y)
        alpha = np.bincount(model.support_, abs(model.dual_coef_[0]), data.n)
        gaps.append(rs.certify("kernel_svm", data, alpha=alpha, b=model.intercept_[0], C=10).gap)
    assert gaps[0] > 1e-3 and gaps[1] < 1e-5


def test_a_hard_margin_model_that_falls_short_is_a_fault():
    data = sample(noise=0)
    solution = rs.solve("kernel_svm", data, C=np.inf, exact=True)
    assert solution.status == "optimal" and solution.certificate.exact
    short = rs.certify("kernel_svm", data, alpha=solution.alpha * 0.99, b=solution.b * 0.99, C=np.inf)
    assert "primal feasibility" in short.faults[0]


@pytest.mark.parametrize("given", [{"w": [1, 1], "b": 0}, {"w": [1, 1], "alpha": np.ones(40)}])
def test_a_kernel_model_is_alpha_and_b(given):
    with pytest.raises(rs.InputError, match="alpha and b"):
        rs.certify("kernel_svm", sample(), **given)


def test_an_exact_check_that_would_take_minutes_is_refused():
    data = sample(n=8000)
    with pytest.raises(rs.InputError, match="8,000 rows with 8,000 support vectors"):
        rs.certify("kernel_svm", data, alpha=np.ones(data.n), b=0.0, exact=True)
