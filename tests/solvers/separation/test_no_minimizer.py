"""The logistic loss with no penalty, on data that a plane separates."""

import math

import numpy as np
import pytest
from robustsep.formulations.catalogue import lookup

import robustsep as rs
from benchmarks.hard_cases import generate
from robustsep.checker.point import Point
from robustsep.checker.separation.infimum import check_infimum
from robustsep.solvers.separation import directions, search

pytestmark = pytest.mark.filterwarnings("error::robustsep.AccuracyWarning")

LOGISTIC = {"loss": "logistic", "penalty": None}
STRICT = rs.Dataset([[-5], [-1], [1], [5]], [0, 0, 1, 1])
WEAK = rs.Dataset([[0], [0], [1], [1]], [0, 1, 1, 1])


def overlapping(n=300):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 3))
    return X, X[:, 0] + rng.logistic(size=n) > 0


@pytest.mark.parametrize("solver", ["auto", "native", "clarabel", "scs"])
@pytest.mark.parametrize(("data", "least"), [(STRICT, 0), (WEAK, 2 * math.log(2))])
def test_separated_data_has_a_direction_and_no_plane(solver, data, least):
    solution = rs.solve("erm", data, solver=solver, **LOGISTIC)
    certificate, direction = solution.certificate, solution.direction
    assert (solution.status, certificate.ok, certificate.proved) == ("no_minimizer", True, True)
    assert certificate.lower <= least <= certificate.upper and certificate.gap <= 1e-6
    margins = (2 * data.y - 1) * (data.X @ direction.w + direction.b)
    assert margins.min() >= 0 and solution.witness.off_plane.tolist() == np.flatnonzero(margins).tolist()
    with pytest.raises(rs.NoModelError, match="no minimiser.*penalty"):
        solution.predict(data.X)


def test_the_infimum_is_the_optimum_of_the_rows_on_the_plane():
    X, y = overlapping()
    rare, weights = (np.arange(len(y)) < 20) & y, np.arange(len(y)) % 3
    data = rs.Dataset(np.c_[X, rare], y, weights, ["a", "b", "c", "rare"])
    solution = rs.solve("erm", data, C=2, **LOGISTIC)
    rest = rs.solve("erm", rs.Dataset(X[~rare], y[~rare], weights[~rare]), C=2, **LOGISTIC)
    assert (solution.status, rest.status, rest.direction) == ("no_minimizer", "optimal", None)
    assert solution.objective == pytest.approx(rest.objective) and solution.certificate.gap <= 1e-6
    assert solution.witness.off_plane.tolist() == np.flatnonzero(rare & (weights > 0)).tolist()
    assert "rare" in solution.notes[0]


def test_without_an_intercept():
    assert rs.solve("erm", rs.Dataset([[1], [2]], [0, 1]), intercept=False, **LOGISTIC).status == "optimal"
    solution = rs.solve("erm", rs.Dataset([[0], [2]], [0, 1]), intercept=False, **LOGISTIC)
    assert solution.status == "no_minimizer" and solution.objective == pytest.approx(math.log(2))


@pytest.mark.parametrize("seed", range(10))
def test_generated_separated_data(seed):
    made = next(m for k in range(99) if (m := generate(99 * seed + k, 40, 4)).verdict != "none")
    assert rs.solve("erm", rs.Dataset(made.X, made.y), **LOGISTIC).status == "no_minimizer"


@pytest.mark.parametrize("uncertainty", ["box", "sphere"])
def test_error_bars(uncertainty):
    small, touching, large = (
        rs.solve("robust_soft_margin", STRICT, uncertainty=uncertainty, rho=rho, **LOGISTIC) for rho in (0.5, 1, 2)
    )
    assert (small.status, small.certificate.upper) == ("no_minimizer", 0)
    assert (touching.status, touching.witness.off_plane.tolist()) == ("no_minimizer", [0, 3])
    assert touching.certificate.lower <= 2 * math.log(2) <= touching.certificate.upper
    assert large.status == "optimal"


def test_a_penalty_or_another_loss_has_a_minimiser():
    assert rs.solve("erm", STRICT, loss="logistic").status == "optimal"
    assert rs.solve("erm", STRICT, loss="hinge", penalty=None).status == "optimal"


def test_overlapping_data_needs_no_exact_search(monkeypatch):
    monkeypatch.delattr(directions, "decide_rows")
    assert rs.solve("erm", rs.Dataset(*overlapping(3000)), **LOGISTIC).status == "optimal"


def test_an_undecided_verdict_is_never_optimal(monkeypatch):
    monkeypatch.setattr(search, "_proposals", lambda *_: iter(()))
    with pytest.warns(rs.AccuracyWarning, match="undecided"):
        assert rs.solve("erm", WEAK, **LOGISTIC).status == "inaccurate"


def test_certify_accepts_no_plane_however_far_along():
    certificate = rs.certify("erm", WEAK, w=[40], b=0, alpha=[0.5, 0.5, 0, 0], **LOGISTIC)
    assert certificate.gap <= 1e-6 and not certificate.ok and "no minimiser" in certificate.faults[0]


@pytest.mark.parametrize(("w", "b"), [(-1.0, 0.0), (0.0, 0.0), (1.0, 1e-300)])
def test_a_false_direction_is_refused(w, b):
    problem = lookup("erm").pose(WEAK, LOGISTIC)
    assert check_infimum(problem, Point(np.array([w]), b), Point(), 1e-6, False).status == "inaccurate"
