"""Published values, the places where the slides mislead, and faults that users of other tools report."""

import os

import numpy as np
import pytest

import robustsep as rs
from tests.support.problems import XOR, breast_cancer, line, overlapping, regression


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("hard_margin", 292126013.45),
        ("box", 52819.4301),
        ("convex_hull", 8.2742737e-5),
        ("soft_margin", 48.8757257),
    ],
)
def test_raw_breast_cancer(name, value):
    answer = rs.solve(name, breast_cancer())
    assert answer.status == "optimal" and answer.objective == pytest.approx(value, rel=1e-8)


def test_iris_radii():
    iris = rs.load("iris", classes=["setosa", "versicolor"])
    assert rs.solve("sphere", iris).radius == pytest.approx(0.817556, abs=5e-7)
    assert rs.solve("box", iris).radius == pytest.approx(0.55)


def test_the_margin_is_not_the_norm():
    answer = rs.solve("hard_margin", rs.Dataset([[3, 4], [0, 0]], [1, -1]))
    assert (np.linalg.norm(answer.w), answer.radius) == pytest.approx((0.4, 2.5))


@pytest.mark.parametrize("solver", ["auto", "clarabel", "highs"])
def test_a_free_range_of_intercepts_gives_its_midpoint(solver):
    answer = rs.solve("soft_margin", line([4, 2], [1, -1]), C=1 / 8, solver=solver)
    assert (answer.w[0], answer.b) == pytest.approx((0.25, -0.75))


def test_the_box_plane_does_not_bisect_the_closest_pair_perpendicularly():
    data = rs.Dataset([[2, 1], [2, -8], [0, 0]], [1, 1, -1])
    answer = rs.solve("convex_hull", data, norm=np.inf)
    assert answer.objective == pytest.approx(2) and answer.w == pytest.approx([1, 0])
    assert answer.decision_function([np.mean(answer.points, axis=0)]) == pytest.approx(0, abs=1e-12)
    assert answer.predict(data.X).tolist() == [1, 1, -1]


def test_the_intercept_changes_the_dual():
    data = line([3, 1], [1, -1])
    assert rs.solve("soft_margin", data, C=10).objective == pytest.approx(0.5)
    assert rs.solve("soft_margin", data, C=10, intercept=False).objective == pytest.approx(13.389, abs=5e-4)


def test_box_classifiers_need_not_be_sparse():
    assert np.count_nonzero(rs.solve("box", breast_cancer()).w) == 30


@pytest.mark.parametrize("offset", [100, 1e5])
def test_an_offset_changes_only_the_intercept(offset):
    answer = rs.solve("soft_margin", line(offset + np.array([0, 1, 3, 4]), [-1, -1, 1, 1]), C=10)
    assert (answer.w[0], answer.b) == pytest.approx((1, -offset - 2))
    assert answer.support.tolist() == [1, 2]


def test_a_point_between_two_others_is_infeasible_at_once():
    data = line([0, 1, 2], [1, -1, 1])
    answer = rs.solve("hard_margin", data)
    assert answer.status == "infeasible" and answer.certificate.proved and answer.certificate.gap == 0
    assert answer.witness.point == pytest.approx([1]) and answer.witness.weights == pytest.approx([0.5, 1, 0.5])
    with pytest.raises(rs.NoModelError, match="hulls meet.*soft_margin"):
        answer.predict([[1]])
    assert rs.solve("soft_margin", data, C=1e10).objective == pytest.approx(2e10)


def test_thin_gaps_are_separable():
    assert rs.solve("sphere", line([-1, 0, 1e-4, 2e-4, 1], [0, 0, 1, 1, 1])).radius == pytest.approx(5e-5)
    assert rs.solve("hard_margin", line([-1, 0, 1e-7, 1], [0, 0, 1, 1])).w[0] == pytest.approx(2e7)


@pytest.mark.parametrize("solver", ["auto", "ecos", "scs", "clarabel", "highs"])
def test_xor_gets_a_witness_from_every_solver(solver):
    pytest.importorskip("ecos") if solver == "ecos" else None
    answer = rs.solve("box" if solver == "highs" else "hard_margin", XOR, solver=solver)
    assert answer.status == "infeasible" and answer.witness.point == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic"])
def test_l1_gives_exact_zeros(loss, solver):
    w = rs.solve("erm", rs.Dataset(*overlapping(p=12)), loss=loss, penalty="l1", C=0.2, solver=solver).w
    assert 0 < np.count_nonzero(w) < 12 and abs(w[w != 0]).min() > 1e-5


@pytest.mark.parametrize("solver", ["auto", "clarabel", "scs"])
def test_alpha_is_exactly_zero_beyond_the_margin(solver):
    X, y = overlapping()
    answer = rs.solve("soft_margin", rs.Dataset(X, y), solver=solver)
    assert answer.support.tolist() == np.flatnonzero(y * answer.decision_function(X) < 1 + 1e-6).tolist()


@pytest.mark.parametrize("uncertainty", ["box", "sphere", "ellipsoid"])
@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_huge_error_bars_give_exactly_no_plane_and_say_so(uncertainty, loss):
    X, y = overlapping()
    rho = 3 + X**2 if uncertainty == "ellipsoid" else 3
    answer = rs.solve("robust_soft_margin", rs.Dataset(X, y), uncertainty=uncertainty, rho=rho, loss=loss)
    assert answer.status == "optimal" and not answer.w.any() and "w = 0" in answer.notes[0]


def test_an_exact_fit_is_optimal_with_a_backward_error():
    X, _ = regression()
    answer = rs.solve("erm", rs.Dataset(X, X @ [0.1, 0.2, 0.3] + 0.7), loss="squared", penalty=None)
    assert (answer.status, answer.objective) == ("optimal", 0) and answer.w == pytest.approx([0.1, 0.2, 0.3])
    assert not answer.certificate.proved and answer.certificate.backward_error < 1e-13


def test_targets_inside_the_tube_cost_nothing():
    answer = rs.solve("svr", line([0, 1, 2], [5.0, 5.1, 5.04]))
    assert (answer.status, answer.objective, answer.w[0]) == ("optimal", 0, 0) and answer.b == pytest.approx(5.05)


def test_mu_may_sit_on_its_limit():
    answer = rs.solve("reduced_hull", line([0, 1, 5, 6, 7, 11], [0, 0, 0, 1, 1, 1]), mu=1 / 3)
    assert answer.status == "optimal" and answer.objective == pytest.approx(6)


def test_a_plane_that_floats_cannot_hold_is_kept_exactly():
    data = line(1.3 * 2.0**52 + np.array([0, 3]), [0, 1])
    with pytest.warns(rs.AccuracyWarning, match="rounded to floats"):
        answer = rs.solve("hard_margin", data)
    assert answer.status == "optimal" and answer.objective == pytest.approx(2 / 9)
    assert answer.certificate.model_gap > 1e-6


@pytest.mark.skipif("ROBUSTSEP_DATA" not in os.environ, reason="ROBUSTSEP_DATA names no folder of data sets")
def test_liblinears_accuracy_on_heart_scale():
    data = rs.load(os.path.join(os.environ["ROBUSTSEP_DATA"], "heart_scale"))
    answer = rs.solve("erm", data, loss="squared_hinge", intercept=False)
    assert np.count_nonzero(answer.predict(data) == data.y) == 228
