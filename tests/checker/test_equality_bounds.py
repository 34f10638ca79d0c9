"""Enclosures of equalities, and the exact sides of a plane, against fractions."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp

from robustsep.atoms.sets.box import Box
from robustsep.atoms.sets.ellipsoid import Ellipsoid
from robustsep.checker import equalities
from robustsep.checker.equalities import project, restore
from robustsep.checker.exact_algebra import corrected
from robustsep.checker.point import Point
from robustsep.checker.rationals import Rationals
from robustsep.checker.rounding import DRIFT, UNIT, Floats
from robustsep.checker.separation.infimum import is_descent
from robustsep.checker.separation.sets import Sets, sides
from robustsep.operators.rows import Rows
from tests.support.fraction_oracle import generators, pose, supports_of
from tests.support.kernel_oracle import fractions


def can_cancel(z, a, radius):
    """Whether some point within the radius of a has zᵀa = 0."""
    return abs(fractions(z) @ fractions(a)) <= abs(fractions(z)) @ fractions(radius)


@pytest.mark.parametrize("size", [1, 2e-162])
def test_an_enclosure_holds_an_exact_solution(size):
    for rng in generators():
        z = rng.uniform(1, 2, 2) * [1e149, -1e149]
        found = restore(
            Floats(Rows(z[:, None])), size * abs(z[::-1]) / 1e149, np.ones(2), [], 0.0, np.inf, insist=False
        )
        assert found is None or can_cancel(
            z, found.alpha, found.radius + DRIFT * found.alpha * (not found.radius.any())
        )
        assert size < 1 or found.radius.all()


def test_rows_whose_room_would_underflow_take_no_part_in_an_enclosure():
    z, a = np.array([[1e150], [-1e150]]), np.full(2, 1.7e-162)
    with np.errstate(all="ignore"):
        assert project(Rows(z), np.zeros(1), a, np.zeros(2), np.full(2, np.inf))[1] is None


@pytest.mark.parametrize("kind", [Floats, Rationals])
@pytest.mark.parametrize("Z", [[[1.0], [1e-30]], [[1, 1e-30], [-1, 1e-30], [0, 1e-30]], [[1, 1], [-1, -1 + 1e-15]]])
def test_rows_on_one_side_of_a_plane_never_cancel(Z, kind):
    Z = np.array(Z)
    ones = np.ones(len(Z))
    with np.errstate(all="ignore"):
        assert (
            restore(kind(Rows(Z)), kind(None).number(ones / 2), ones, [(ones, 1.0)], 0.0, np.inf, insist=True) is None
        )


def test_an_exact_correction_meets_every_equality_or_is_refused():
    Z, limits = np.array([[1.0, 1.0]]), (np.zeros(1), np.full(1, 9.0))
    assert corrected(Z, np.array([2.0, 3.0]), np.ones(1), *limits, np.ones(1)) is None
    assert list(corrected(Z, np.array([2.0, 2.0]), np.ones(1), *limits, np.ones(1))) == [2]


@pytest.mark.parametrize("n", [2, 4000])
def test_a_backward_error_covers_the_residual_that_was_accepted(n):
    """The two equalities are one, so there is no enclosure."""
    Z = np.repeat(np.resize([1.0, -1.0], n)[:, None], 2, axis=1)
    a, _, backward_error = project(Rows(Z), np.zeros(2), np.ones(n), np.zeros(n), np.full(n, np.inf))
    accepted = Floats(Rows(Z)).correlations(a)[1]
    assert (backward_error * (abs(a) @ abs(Z)) >= 2 * accepted).all()


def test_an_eigenvalue_is_confirmed_with_room_for_the_rounding_of_its_matrix(monkeypatch):
    """H is the identity, and the guess leaves less room below 1 than rounding may take."""
    monkeypatch.setattr(equalities, "least_eigenvalue_guess", lambda solve, size: 2 * (1 - 4 * UNIT))
    Z = np.array([[1.0], [-1.0]])
    assert project(Rows(Z), np.zeros(1), np.ones(2), np.zeros(2), np.full(2, np.inf))[1] is None


@pytest.mark.parametrize("uncertainty", ["box", "ellipsoid"])
@pytest.mark.parametrize(("offset", "size"), [(0, 1), (1e9, 1), (0, 1e-162)])
def test_sets_that_touch_a_plane_to_within_rounding(offset, size, uncertainty):
    p = 3
    for rng in generators(10):
        rho, w, y = size * rng.random((1, p)), size * rng.uniform(1, 9, p), np.ones(1)
        support = supports_of(fractions(w), y, uncertainty, rho)[0]
        z = size * offset * rng.normal(size=p)
        z[0] = (support - fractions(z[1:]) @ fractions(w[1:])) / Fraction(w[0])
        shape = Box(rho, rho) if uncertainty == "box" else Ellipsoid(rho)
        assert sides(Sets(z[None], y, p, shape), w)[0] == np.sign(fractions(z) @ fractions(w) - support)


def test_a_radius_whose_square_is_rounded_up_by_underflow():
    assert sides(Sets(np.array([[2e-162]]), np.ones(1), 1, Ellipsoid(np.array([[1.7e-162]]))), np.ones(1))[0] == 1


def test_a_support_function_as_wrong_as_a_long_sum_may_be():
    class Short(Box):
        def support_function(self, w, y):
            return super().support_function(w, y) * (1 if w.dtype == object else 1 - 200 * UNIT)

    radius, Z = np.ones((1, 1)), sp.csr_array(np.eye(1, 256) * 256 * (1 - 100 * UNIT))
    assert sides(Sets(Z, np.ones(1), 256, Short(radius, radius)), np.ones(256))[0] == -1


def test_a_direction_whose_worst_margin_is_positive_only_in_floats():
    for rng in generators():
        x, w = np.array([1e9, -1e9]) * rng.uniform(1, 2), np.array([0.7, 0.7 - 1e-9])
        rho = float(fractions(x) @ fractions(w) / Fraction(w[0])) * (1 + 1e-12)
        problem = pose("robust_soft_margin", [x, -x], [1, 0], uncertainty="budget", budget=1, rho=rho)
        assert not is_descent(problem, Point(w))
