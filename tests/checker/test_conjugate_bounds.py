"""The penalties' conjugates, the sets' moves and the norms that they use, against fractions."""

from fractions import Fraction

import numpy as np
import pytest

from robustsep.atoms.penalties.bounds import bounded
from robustsep.atoms.penalties.elastic_net import L1, L2, NO_PENALTY, ElasticNet
from robustsep.atoms.penalties.group_lasso import GroupLasso
from robustsep.atoms.sets.box import Box
from robustsep.atoms.sets.budget import Budgeted
from robustsep.atoms.sets.ellipsoid import Ellipsoid
from robustsep.checker import norms, rounding
from robustsep.checker.check import check
from robustsep.checker.conjugate import after_moves, conjugate_at_most, scaled_conjugate
from robustsep.checker.point import Point
from robustsep.checker.rounding import DRIFT, UNIT
from tests.support.fraction_oracle import LEAST, generators, penalty_of, pose, root, skewed_total
from tests.support.kernel_oracle import fractions


@pytest.mark.parametrize("error", [0, 1e-3])
def test_scaling_brings_v_into_the_dual_ball(error):
    for rng in generators():
        v = 10 * rng.normal(size=3)
        sizes = abs(fractions(v)) + Fraction(error)
        assert Fraction(scaled_conjugate(L1, v, error).scale) * sizes.max() <= 1
        assert Fraction(scaled_conjugate(GroupLasso(np.zeros(3)), v, error).scale) ** 2 * (sizes @ sizes) <= 1


@pytest.mark.parametrize("error", [1e-17, 1e-3])
def test_an_elastic_net_at_the_edge_of_its_flat_part(error):
    assert scaled_conjugate(ElasticNet(0.5, 0.5), np.array([0.5]), error).value >= Fraction(error) ** 2


def test_prices_of_bounds_that_cancel():
    for rng in generators():
        w, z = rng.uniform(1, 2, 2)
        w, v = np.array([w, z]), np.array([z, -w * (1 + 1e-15)])
        found = conjugate_at_most(bounded(NO_PENALTY, (w, w), 2), v, v, w, 1.0)
        assert found.scale == 1 and found.value >= fractions(w) @ fractions(v)


def moves_of(sets, alpha, v):
    """The first interval that holds v + m."""
    with np.errstate(all="ignore"):
        return next(after_moves(sets, L2, alpha, np.ones(len(alpha)), v, v, np.ones(1)))


@pytest.mark.parametrize("n", [1, 6000])
def test_a_move_stays_inside_the_sets_of_every_point_within_the_drift(n):
    class Generous(Box):
        """Its sum over the rows is as far off as a sum of so many terms can be."""

        def total_moves(self, alpha, *rest):
            return super().total_moves(alpha * (1 + n * UNIT), *rest)

    radius = np.ones((1, 1))
    _, high = moves_of(Generous(radius, radius), np.ones(n), np.array([float(n)]))
    assert high[0] >= n * Fraction(DRIFT)


def test_a_move_whose_steps_underflow():
    _, high = moves_of(Ellipsoid(np.array([[1e150]])), np.array([3e-174]), np.array([4e-24]))
    assert high[0] >= Fraction(4e-24) - Fraction(1e150) * Fraction(3e-174)


def test_budgeted_sets_that_dwarf_the_move_that_is_needed():
    v = np.full(2, 1e-200)
    with np.errstate(all="ignore"):
        low, high = next(after_moves(Budgeted(np.full((2, 2), 1e150), 1.0), L2, np.ones(2), np.ones(2), v, v, v))
    assert (low >= 0).all() and (high <= v).all()


def test_a_move_whose_steps_overflow():
    class Overflowing(Box):
        def total_moves(self, alpha, *rest):
            return super().total_moves(alpha * 1e308 * 4 / 1e308 / 4, *rest)

    radius = np.ones((1, 1))
    assert moves_of(Overflowing(radius, radius), np.ones(1), np.array([3.0]))[1][0] >= 2


@pytest.mark.parametrize("sizes", [(1, 1), (1, 1e-170), (1e200, 1e200)])
def test_the_norms_of_groups(sizes):
    group = np.array([0, 0, 1, 1])
    for rng in generators():
        v = rng.normal(size=4) * np.repeat(sizes, 2)
        assert (fractions(norms.group_norms_at_most(v, group)) ** 2 >= (fractions(v) ** 2).reshape(2, 2).sum(1)).all()


def true_norms(A):
    """The spectral and the nuclear norm of a matrix with two columns."""
    nuclear = penalty_of(A, "nuclear")
    return (nuclear + root(max(2 * (A * A).sum() - nuclear**2, 0))) / 2, nuclear


@pytest.mark.parametrize(("size", "error"), [(1, 0), (1, 0.1), (1e200, 0), (9 * LEAST, 0)])
def test_the_norms_of_a_matrix(size, error):
    for rng in generators(10):
        A = size * rng.random((3, 2))
        assert (fractions(norms.matrix_norms_at_most(A, error)) >= true_norms(fractions(A) + Fraction(error))).all()


class InOrder(np.ndarray):
    """A matrix whose products add their terms one by one, as a BLAS may."""

    def __matmul__(self, other):
        return np.cumsum(np.asarray(self)[:, :, None] * np.asarray(other), axis=1)[:, -1]


def test_singular_vectors_that_are_longer_than_floats_show(monkeypatch):
    A = np.r_[1, np.full(4000, 1e-8)][None]
    monkeypatch.setattr(np.linalg, "svd", lambda *_, **options: (np.ones((1, 1)), np.ones(1), A.view(InOrder)))
    assert Fraction(min(norms.matrix_norms_at_most(A))) ** 2 >= (fractions(A) ** 2).sum()


@pytest.mark.parametrize("diagonal", [(3.0, 0.0), (3.0, 3.0)])
def test_a_useless_decomposition_and_sums_as_wrong_as_they_may_be(diagonal, monkeypatch):
    monkeypatch.setattr(np.linalg, "svd", lambda *_, **options: (np.eye(2), np.zeros(2), np.eye(2)))
    monkeypatch.setattr(rounding, "total", skewed_total(-100))
    assert (np.array(norms.matrix_norms_at_most(np.diag(diagonal))) >= [3, sum(diagonal)]).all()


def test_an_eigenvalue_is_confirmed_with_room_for_the_rounding_of_cholesky(monkeypatch):
    monkeypatch.setattr(np.linalg, "eigvalsh", lambda scaled: 2 * scaled[0] * (1 - 2 * UNIT))
    assert norms.QuadraticForm(np.ones((1, 1))).least == 0


def covariance(rng, rank=3, size=1.0):
    root = rng.integers(-9, 10, size=(3, rank)) + np.eye(3, rank) / 2
    return root @ root.T * size


@pytest.mark.parametrize("size", [1, 1e-323])
def test_a_quadratic_form_along_its_flat_direction(size):
    for rng in generators():
        S = covariance(rng, rank=2, size=2.0**-20)
        w = size * np.linalg.svd(S)[0][:, -1]
        form = norms.QuadraticForm(S)
        assert form.backward_error is None
        assert Fraction(form.norm_at_most(w)) ** 2 >= fractions(w) @ fractions(S) @ fractions(w)


def distance_squared(S, u):
    """uᵀS⁻¹u, by elimination."""
    S, u, found = S.copy(), u.copy(), 0
    for k in range(len(u)):
        found += u[k] ** 2 / S[k, k]
        column = S[:, k] / S[k, k]
        u, S = u - column * u[k], S - np.outer(column, S[k])
    return found


@pytest.mark.parametrize(("radius", "size"), [(1, 1), (1e3, 1), (3e-200, 1e123)])
def test_a_box_lies_inside_its_ellipsoid(radius, size):
    for rng in generators():
        S = covariance(rng)
        low, high = norms.QuadraticForm(S).box_inside(radius, size * rng.normal(size=3))
        for is_high in np.ndindex(2, 2, 2) if (low <= high).all() else ():
            assert distance_squared(fractions(S), fractions(np.where(is_high, high, low))) <= Fraction(radius) ** 2


@pytest.mark.parametrize("size", [1, 1e-323])
def test_swapped_ends_enclose_a_point_of_a_flat_ellipsoid(size):
    """The set is a piece of the line along `axis`."""
    for rng in generators():
        axis = rng.integers(1, 99, 2) / 64
        high, low = norms.QuadraticForm(np.outer(axis, axis)).box_inside(1e3, size * rng.normal(size=2))
        assert (fractions(low) / fractions(axis)).max() <= (fractions(high) / fractions(axis)).min()


def test_a_covariance_that_is_indefinite_by_rounding_gives_a_backward_error():
    S = np.array([[1, 1], [1, 1 - 2.0**-53]])
    problem = pose("robust_soft_margin", np.eye(2), [0, 1], uncertainty="ellipsoid", covariance=S)
    certificate = check(problem, Point(np.zeros(2), 0.0, np.ones(2)), 1e-6)
    assert not certificate.proved and 0 < certificate.backward_error < 1e-12
