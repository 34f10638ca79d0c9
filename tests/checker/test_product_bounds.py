"""The products and the roundings that every bound rests on, against fractions."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp

from robustsep.checker import products, rounding
from robustsep.checker.rationals import Rationals
from robustsep.checker.repairs import balanced, clipped
from robustsep.checker.rounding import DRIFT, UNIT, Floats, down, norm_at_most, sum_at_most, up
from robustsep.operators.rows import Rows
from tests.support.fraction_oracle import LEAST, generators, skewed_total
from tests.support.kernel_oracle import fractions

LOST = 0.99 * UNIT  # added to 1, it leaves no trace
ONE = np.ones(1)


def blocked(X, size):
    rows = Rows(X)
    rows.cuts = [*range(0, rows.n, size), rows.n]
    return rows


def encloses(value, error, truth):
    return bool(np.all(abs(fractions(value) - truth) <= fractions(error)))


@pytest.mark.parametrize("value", [1.0, -1.0, 3e-200])
def test_up_and_down_cover_two_hundred_roundings(value):
    room = 200 * Fraction(UNIT) * abs(Fraction(value))
    assert down(value) <= Fraction(value) - room and Fraction(value) + room <= up(value)


def test_a_sum_of_rounded_terms_that_cancel():
    for rng in generators():
        u, v = rng.normal(size=2)
        assert sum_at_most(u * v, -(u * v)) >= abs(Fraction(u) * Fraction(v) - Fraction(u * v))


@pytest.mark.parametrize("size", [1, 1e200, 1e-200, 3 * LEAST])
def test_norms(size):
    for rng in generators():
        v = size * rng.normal(size=3)
        assert Fraction(norm_at_most(v, 2)) ** 2 >= (fractions(v) ** 2).sum()
        assert norm_at_most(v, 1) >= abs(fractions(v)).sum()


@pytest.mark.parametrize("kind", [Floats, Rationals])
@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    ("offset", "size", "b", "target"), [(1e9, 1e6, 0, 0), (0, 1, 1e9, 0), (0, 1, 0, 1e9), (0, 1e-200, 0, 0)]
)
def test_residuals(offset, size, b, target, layout, kind):
    rng = np.random.default_rng(0)
    X, w = size * (rng.normal(size=(9, 2)) + offset), size * np.array([0.3, -0.3])
    r, error = kind(blocked(layout(X), 4)).residuals(w, b, np.ones(9), target)
    assert encloses(r, error, Fraction(target) - Fraction(b) - fractions(X) @ fractions(w))


def test_a_long_row_whose_small_terms_are_lost():
    x = np.r_[1, np.full(99, LOST)]
    r, error = Floats(Rows(sp.csr_array(x[None]))).residuals(np.ones(100), 0.0, -ONE, 0.0)
    assert encloses(r, error, fractions(x).sum())


@pytest.mark.parametrize("size", [1, 7, 2000])
def test_a_long_column_in_any_blocking(size):
    x = np.r_[1, np.full(1999, LOST)]
    rows = blocked(sp.csr_array(x[:, None]), size)
    v, error = Floats(rows).correlations(np.ones(2000))
    assert encloses(v, error, fractions(x).sum() * (1 + Fraction(DRIFT)))


def test_the_compiled_loops_give_the_same_sums_and_sizes(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.integers(-3, 4, size=(9, 4)).astype(float)
    w, a = rng.integers(-3, 4, 4), rng.integers(-3, 4, 9)
    monkeypatch.setattr(products, "TEACHING_SIZE", 0)
    rows = blocked(sp.csr_array(X), 4)
    assert np.array_equal(products.scores_with_sizes(rows, w), [X @ w, abs(X) @ abs(w), (X != 0).sum(axis=1)])
    assert np.array_equal(products.correlations_with_sizes(rows, a)[:2], [a @ X, abs(a) @ abs(X)])


@pytest.mark.parametrize(("size", "radius"), [(1, 0), (1, 1e-3), (1e-200, 0)])
def test_correlations_hold_for_every_point_within_the_drift(size, radius):
    rng = np.random.default_rng(0)
    X, a = size * (rng.normal(size=(6, 2)) + 1e9), size * np.resize([0.3, -0.3], 6)
    v, error = Floats(Rows(X)).correlations(a, radius)
    moved = (Fraction(DRIFT) * abs(fractions(a)) + Fraction(radius)) @ abs(fractions(X))
    assert all(encloses(v, error, fractions(a) @ fractions(X) + side * moved) for side in (-1, 1))


@pytest.mark.parametrize("radius", [0, 1e-3])
def test_an_inner_product_does_too(radius, monkeypatch):
    a, t = np.array([0.3, -0.3]), np.array([1e9 + 0.1, 1e9])
    monkeypatch.setattr(rounding, "total", skewed_total(100))
    value, error = Floats(None).inner(a, t, radius)
    moved = (Fraction(DRIFT) * abs(fractions(a)) + Fraction(radius)) @ fractions(t)
    assert encloses(value, error, fractions(a) @ fractions(t) - moved)


@pytest.mark.parametrize(("lost", "kept"), [(-3.5, 3), (3.5, 0.5)])
def test_the_leading_row_is_computed_exactly_even_if_floats_rank_it_second(lost, kept):
    X = sp.csr_array([[2.0**56, lost, -(2.0**56), kept], [0, 0, 0, 1]])
    truth = np.array([-lost - kept, -1])
    r, error = Rationals(Rows(X)).leading_residuals(np.ones(4), 0.0, np.ones(2), 0.0)
    assert r[truth.argmax()] == truth.max() and error[truth.argmax()] < 5 * UNIT


@pytest.mark.parametrize("kind", [Floats, Rationals])
def test_each_multiplier_is_clipped_to_its_own_limit(kind):
    alpha = clipped(kind(None), np.array([5.0, 5.0, -1.0]), 0.0, np.array([np.inf, 1, 1]))
    assert list(fractions(alpha)) == [5, 1, 0]


@pytest.mark.parametrize("alpha", [[1, 2, 0.7], [1.7e308, 1.7e308, 1], [1e150, 1e150, 1e-170], [1, 2, 3 * LEAST]])
def test_balancing_neither_overflows_nor_underflows(alpha):
    sign = np.array([1.0, 1.0, -1.0])
    a = fractions(balanced(Floats(None), clipped(Floats(None), np.array(alpha), 0.0, np.inf), sign))
    assert abs(a @ fractions(sign)) <= Fraction(DRIFT) * a[2] and (a <= fractions(alpha)).all()
