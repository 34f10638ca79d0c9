"""The logistic loss with no penalty, within bounds and with sets that have no exact test."""

import math

import numpy as np
import pytest
import scipy.sparse as sp
from robustsep.formulations.catalogue import lookup
from scipy.optimize import linprog

import robustsep as rs
from robustsep.checker.point import Point
from robustsep.checker.separation.infimum import check_infimum

pytestmark = pytest.mark.filterwarnings("error::robustsep.AccuracyWarning")

LOGISTIC = {"loss": "logistic", "penalty": None}
LINE = rs.Dataset([[-5], [-1], [1], [5]], [0, 0, 1, 1])
PLANE = rs.Dataset([[-2, 1], [-1, -1], [1, 1], [2, -1], [-1, 0.5], [1, -0.5]], [0, 0, 1, 1, 0, 1])
SETS = [
    {"uncertainty": "budget", "budget": 1.5},
    {"uncertainty": "ellipsoid", "covariance": [[1, 0.5], [0.5, 1]]},
    {"uncertainty": "box", "bounds": (0, None)},
    {"uncertainty": "sphere", "bounds": ([0, -1], [None, 1])},
]


@pytest.mark.parametrize(
    ("bounds", "w"), [((-1, 2), 2), ((None, 2), 2), ((None, -1), -1), ((0, None), None), ((3, None), None)]
)
def test_a_bound_stops_only_the_directions_that_break_it(bounds, w):
    solution = rs.solve("erm", LINE, bounds=bounds, **LOGISTIC)
    assert solution.certificate.proved and rs.check(solution, LINE).ok
    if w is None:
        assert solution.status == "no_minimizer" and solution.direction.w[0] > 0 and solution.objective == 0
    else:
        assert solution.status == "optimal" and solution.w[0] == pytest.approx(w, rel=1e-4)


def test_the_infimum_keeps_the_bounds():
    data = rs.Dataset([[1, 0], [1, 0], [0, 1]], [1, 0, 1])
    solution = rs.solve("erm", data, bounds=([1, 0], None), intercept=False, **LOGISTIC)
    assert solution.status == "no_minimizer" and solution.witness.off_plane.tolist() == [2]
    assert solution.objective == pytest.approx(math.log(1 + math.e) + math.log(1 + 1 / math.e))


@pytest.mark.parametrize("seed", range(16))
def test_the_verdict_agrees_with_a_linear_programme(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(-2, 3, size=(7, 3)).astype(float), np.resize([1, -1], 7)
    lower, upper = rng.choice([-1, -np.inf], 3), rng.choice([1, np.inf, np.inf], 3)
    Z = y[:, None] * np.c_[X, np.ones(7)]
    cone = [(0 if lo > -np.inf else -1, 0 if hi < np.inf else 1) for lo, hi in zip(lower, upper)] + [(-1, 1)]
    rises = -linprog(-Z.sum(axis=0), -Z, np.zeros(7), bounds=cone).fun > 1e-6
    data = rs.Dataset(sp.csr_array(X) if seed % 2 else X, y)
    assert rs.solve("erm", data, bounds=(lower, upper), **LOGISTIC).status == ("no_minimizer" if rises else "optimal")


@pytest.mark.parametrize("bounds", [(None, 2), ([-np.inf], [-1])])
def test_a_direction_that_breaks_a_bound_is_refused(bounds):
    problem = lookup("erm").pose(LINE, LOGISTIC | {"bounds": bounds})
    assert not check_infimum(problem, Point(np.ones(1), 0.0), Point(), 1e-6, False).ok


@pytest.mark.parametrize("sets", SETS)
def test_small_sets_are_separated_and_large_ones_have_a_minimiser(sets):
    small, large = (rs.solve("robust_soft_margin", PLANE, rho=rho, **sets, **LOGISTIC) for rho in (0.7, 1.2))
    assert (small.status, small.certificate.upper, large.status) == ("no_minimizer", 0, "optimal")
    assert rs.check(small, PLANE).ok and large.certificate.proved
    assert rs.certify("robust_soft_margin", PLANE, w=large.w, b=large.b, rho=1.2, **sets, **LOGISTIC).ok
    problem = lookup("robust_soft_margin").pose(PLANE, {"rho": 1.2, **sets, **LOGISTIC})
    assert not check_infimum(problem, small.certificate.direction, Point(), 1e-6, False).ok


def test_a_certain_feature_separates_some_rows():
    data = rs.Dataset([[-1, 0], [1, 0], [0.5, 1]], [0, 1, 1])
    solution = rs.solve("robust_soft_margin", data, uncertainty="budget", budget=1, rho=[2, 0], **LOGISTIC)
    assert solution.status == "no_minimizer" and solution.witness.off_plane.tolist() == [2]
    assert solution.objective == pytest.approx(2 * math.log(2))


def test_sets_that_just_touch_are_refused():
    with pytest.raises(rs.InputError, match="Add a penalty"):
        rs.solve("robust_soft_margin", LINE, uncertainty="budget", budget=1, rho=1, solver="native", **LOGISTIC)


@pytest.mark.parametrize("sets", [{"uncertainty": "budget"}, *SETS[:2]])
def test_separability_refuses_sets_that_have_no_exact_test(sets):
    with pytest.raises(rs.InputError, match="not budgeted or correlated"):
        rs.separability(PLANE, rho=0.1, **sets)
