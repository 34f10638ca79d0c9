"""The bounds on a hard margin and on the distance between hulls, against fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest

from robustsep.checker import hull, margin, rounding
from robustsep.checker.check import check
from robustsep.checker.hull_plane import placement_faults
from robustsep.checker.point import Point
from robustsep.checker.rounding import DRIFT, Floats
from robustsep.modelling.structures import Margin
from robustsep.operators.rows import Rows
from tests.support.fraction_oracle import LEAST, generators, pose, root, skewed_evidence, skewed_total
from tests.support.kernel_oracle import fractions

NAMES = ["hard_margin", "sphere", "box", "convex_hull"]


def two_rows(name, X):
    """The problem of one row in each class, its optimal point in floats, and its exact optimum."""
    d = X[0] - X[1]
    exact_d = fractions(X[0]) - fractions(X[1])
    w, alpha = 2 * d / (d @ d), np.full(2, 2 / (d @ d))
    optimum = 2 / (exact_d @ exact_d)
    if name == "sphere":
        alpha, optimum = np.full(2, 1 / np.linalg.norm(d)), 2 / root(exact_d @ exact_d)
    elif name == "box":
        w = np.where(abs(d) == abs(d).max(), 2 / d, 0)
        alpha, optimum = np.full(2, 1 / abs(d).max()), 2 / abs(exact_d).max()
    elif name == "convex_hull":
        alpha, optimum = np.ones(2), root(exact_d @ exact_d)
    return pose(name, X, [1, 0]), Point(w, 1 - w @ X[0], alpha), optimum


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("offset", [0, 1e6, 1e13])
@pytest.mark.parametrize("name", NAMES)
def test_an_optimum_at_rounding_level(name, offset, exact):
    for rng in generators(8):
        problem, point, optimum = two_rows(name, rng.normal(size=(2, 3)) + offset)
        certificate = check(problem, point, 1e-6 if offset else 1e-12, exact=exact)
        assert certificate.lower <= optimum <= certificate.upper and (offset or certificate.ok)


@pytest.mark.parametrize("share", [-1e-3, 1e-3])
@pytest.mark.parametrize("name", NAMES)
def test_products_that_are_off_by_their_whole_error(name, share):
    problem, point, optimum = two_rows(name, np.array([[1.0, 2.0], [0.0, -1.0]]))
    for stretch in (1, 0.9995):
        evidence = skewed_evidence(problem, Point(point.w * stretch, point.b * stretch, point.alpha), share)
        assert evidence.lower <= optimum <= evidence.upper
        assert name == "convex_hull" or evidence.conditions[0].violation >= 1 - stretch


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_points_of_any_size(name, exact):
    for scale in (1e-150, 1, 1e149):
        problem, point, optimum = two_rows(name, scale * np.array([[1.0, 2.0], [0.0, 1.0]]))
        for size in (LEAST, 1e-160, 0.5, 3, 1e160, 1.7e308):
            for alpha in ([size, size], [size, 0], [size, -size], [0, size]):
                certificate = check(problem, Point(np.full(2, size), 0.0, np.array(alpha, float)), 1e-6, exact=exact)
                assert certificate.lower <= optimum <= certificate.upper


@pytest.mark.parametrize(("name", "optimum"), [("hard_margin", 0.5), ("convex_hull", 2)])
@pytest.mark.parametrize("alpha", [[1.7e308, 1.7e308, 1], [1.5, -0.5, 1], [1, -0.25, 0.75]])
def test_multipliers_that_are_negative_or_too_large_to_add_up(name, optimum, alpha):
    certificate = check(pose(name, [[1], [3], [-1]], [1, 1, 0]), Point(np.ones(1), 0.0, np.array(alpha)), 1e-6)
    assert certificate.lower <= optimum <= certificate.upper


def test_multipliers_out_of_balance():
    assert (
        check(pose("hard_margin", [[11], [9]], [1, 0]), Point(np.ones(1), -10.0, np.array([9.0, 11])), 1e-6).lower
        <= 0.5
    )


def test_a_squared_norm_that_underflows():
    assert margin.objective_at_most(Margin(2, 2, True), np.array([1e-170]), 1.0) > 0


@pytest.mark.parametrize(("size", "dual_norm"), [(1, 0.0), (5e-24, 1e300)])
def test_the_duals_value_holds_for_every_point_within_the_drift(size, dual_norm, monkeypatch):
    monkeypatch.setattr(margin, "total", skewed_total(100))
    worst = Fraction(size) * (1 - Fraction(DRIFT)) / Fraction(max(dual_norm, 1))
    assert margin.dual_at_least(Margin(2, 1, True), np.array([0.9 * size]), dual_norm) <= worst * Fraction(0.9)


@pytest.mark.parametrize("exact", [False, True])
def test_reduced_hulls_whose_caps_are_rounded(exact):
    """In one dimension each hull's nearest point fills its caps from the other hull outwards."""
    for rng in generators(10):
        x, c, mu = np.array([1, 2, -1, -2]) * rng.uniform(1, 1.4, 4) + 1e9, rng.uniform(1, 1.2, 4), 0.7
        caps, at = Fraction(mu) * fractions(c), fractions(x)
        optimum = sum(s * (caps[k] * at[k] + (1 - caps[k]) * at[k + 1]) for s, k in ((1, 0), (-1, 2)))
        point = Point(np.ones(1), -1e9, np.array([mu * c[0], 1 - mu * c[0], mu * c[2], 1 - mu * c[2]]))
        certificate = check(pose("reduced_hull", x[:, None], [1, 1, 0, 0], c, mu=mu), point, 1e-6, exact=exact)
        assert certificate.lower <= optimum <= certificate.upper and certificate.ok


def test_a_weight_that_rounding_leaves_over_may_go_to_a_far_row():
    """The caps of the near rows add up to just under 1."""
    problem = pose("reduced_hull", np.c_[[1, 1, 1, 1e30, 0, 0, 0, 0]], [1] * 4 + [0] * 4, mu=1 / 3)
    point = Point(alpha=np.array([1, 1, 1, 0] * 2) / 3)
    left = 1 - 3 * Fraction(1 / 3)
    with np.errstate(all="ignore"):
        evidence = hull.evaluate(problem.structure, problem.data, point, Floats(Rows(problem.data.X)), 1e-6)
    assert evidence.upper >= 1 + left * (Fraction(1e30) - 1)


def test_a_cap_that_underflow_rounded_up():
    problem = pose("reduced_hull", np.c_[[4e-174, -1e150, 0]], [1, 1, 0], [2, LEAST, 2], mu=0.6)
    optimum = Fraction(4e-174) - Fraction(0.6) * Fraction(LEAST) * Fraction(1e150)
    assert check(problem, Point(alpha=np.array([1, LEAST, 1])), 1e-6, exact=True).upper >= optimum


def test_a_distance_whose_sum_is_as_wrong_as_it_may_be(monkeypatch):
    monkeypatch.setattr(rounding, "total", skewed_total(-100))
    problem = pose("convex_hull", [[3.0, 4.0], [0.0, 0.0]], [1, 0])
    assert check(problem, Point(alpha=np.ones(2)), 1e-6, exact=True).upper >= 5


@pytest.mark.parametrize(
    ("margins", "cap", "dual_norm", "most"),
    [
        ([1, math.nan], [1, 1], 1, 0),  # a margin that overflowed may be anything
        ([1e308], [math.inf], 1e-10, 1e308),
        ([1e-20, -1e305], [1, 0], 1, 0),  # the second cap was 2e-324
        ([3e-24], [math.inf], 1e300, Fraction(3e-24) / Fraction(1e300)),
        ([LEAST, 0], [1, 0.4], 1e-100, Fraction(LEAST) * Fraction(0.6) / Fraction(1e-100)),
    ],
)
def test_a_distance_at_the_ends_of_the_floats(margins, cap, dual_norm, most):
    with np.errstate(all="ignore"):
        assert hull.distance_at_least([(np.array(margins, float), np.array(cap, float))], dual_norm) <= most


def test_a_plane_is_midway_to_within_the_rounding_of_its_products():
    problem = pose("convex_hull", [[1e13 + 1], [1e13]], [1, 0])
    b = -(1e13 + 0.5)
    assert not placement_faults(problem, Point(np.ones(1), np.nextafter(b, 0)), 1e-6)
    assert placement_faults(problem, Point(np.ones(1), b + 0.25), 1e-6)
