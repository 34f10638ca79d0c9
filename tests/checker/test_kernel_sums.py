"""The error bound of Kβ against fractions. Each case makes one source of rounding outweigh all the others."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from robustsep.formulations.catalogue import lookup
from sklearn.metrics.pairwise import rbf_kernel

import robustsep as rs
from robustsep.checker.check import check
from robustsep.checker.kernel import split_tiles
from robustsep.checker.kernel.exact import exact_sums
from robustsep.checker.kernel.sums import PointWithSums, Sums, finer_tiles
from robustsep.checker.kernel.tiles import Differences, Products
from robustsep.checker.point import Point
from robustsep.checker.rationals import rationals
from robustsep.modelling.kernels import Gram, Kernel
from tests.support.kernel_oracle import fractions, true_matrix
from tests.support.kernel_samples import sample

RBF = Kernel("rbf", gamma=0.7)


def assert_encloses(sums, rows=slice(None)):
    truth = true_matrix(sums.gram, rows) @ fractions(sums.beta)
    assert (abs(fractions(sums.f[rows]) - truth) <= fractions(sums.error[rows])).all()


def zero_sums(kernel, X, way="products"):
    gram = Gram(kernel, X)
    if way == "differences":
        return Sums.zero(gram, Differences(kernel, X, X))
    if way == "long doubles":
        return Sums.zero(gram, Products(kernel, X, X, np.longdouble))
    return Sums.zero(gram, finer_tiles(gram, len(X)) if way == "finer" else None)


def one_column(n, j):
    return np.where(np.arange(n) == j, 1.0, 0.0)


@pytest.mark.parametrize("way", ["products", "long doubles", "finer"])
@pytest.mark.parametrize("offset", [0, 1e8])
@pytest.mark.parametrize("kernel", [RBF, Kernel("poly", 0.3, 5, 0.7), Kernel("linear")], ids=lambda k: k.name)
def test_huge_opposite_coefficients_on_rows_that_nearly_coincide(kernel, offset, way):
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(6, 3)), 2, axis=0) + 1e-7 * rng.normal(size=(12, 3)) + offset
    beta = 1e12 * np.tile([1, -1], 6) + rng.normal(size=12)
    assert_encloses(zero_sums(kernel, X, way).at(beta))


@pytest.mark.parametrize("way", ["products", "differences"])
@pytest.mark.parametrize("column", [0, 10, 11, 12])
def test_the_rounding_of_a_large_exponent(column, way):
    """Most rows lie at the centre, so either the row alone is far from it, or the column alone."""
    X = np.r_[np.zeros((9, 2)), np.random.default_rng(0).uniform(17, 21, size=(8, 2))]
    assert_encloses(zero_sums(RBF, X, way).at(one_column(17, column)))


def test_a_change_brings_the_rounding_of_its_own_columns():
    X = np.random.default_rng(0).uniform(0.9, 1.1, size=(12, 1))
    sums = zero_sums(Kernel("poly", 0.7, 100, 0.3), X).at(np.full(12, 1e-30))
    assert_encloses(sums.at(sums.beta + one_column(12, 0)))


def test_the_rounding_of_a_high_power():
    X = np.random.default_rng(0).uniform(0.9, 1.1, size=(12, 1))
    assert_encloses(zero_sums(Kernel("poly", 0.7, 100, 0.3), X).at(one_column(12, 0)))


@pytest.mark.parametrize(
    ("kernel", "way"),
    [
        (RBF, "products"),
        (RBF, "differences"),
        (Kernel("poly", 1, 2), "products"),
        (Kernel("linear"), "products"),
        (Kernel("precomputed"), "table"),
    ],
)
def test_small_terms_that_a_long_sum_drops(kernel, way):
    n = 150
    sums = zero_sums(kernel, np.ones((n, n if way == "table" else 1)), way)
    sums.tiles.width = 1  # so that the terms are added one by one, and each small one is lost
    beta = np.full(n, 0.99 * 2.0**-53)
    beta[0] = 1
    assert_encloses(sums.at(beta), slice(0, n, n - 1))


@pytest.mark.parametrize("way", ["products", "differences"])
def test_an_exp_that_is_as_wrong_as_the_manual_allows(way, monkeypatch):
    def exp(t, out=None):
        return np.ones_like(t) + 4 * np.spacing(1.0)

    sums = zero_sums(RBF, np.zeros((3, 1)), way)
    monkeypatch.setattr(np, "exp", exp)
    assert_encloses(sums.at(one_column(3, 0)))


@pytest.mark.parametrize("way", ["products", "differences"])
@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_values_that_underflow(size, way):
    assert_encloses(zero_sums(RBF, np.array([[0.0], [0.0], [25.0], [34.0]]), way).at(size * one_column(4, 0)))


@pytest.mark.parametrize(
    ("p", "gamma", "outlier"), [(1, 0.7, 1), (1, 3e-7, 1), (3, 20, 1), (3, 0.7, 60), (70, 0.01, 1)]
)
@pytest.mark.parametrize("is_whole", [False, True])
def test_split_tiles_are_right_to_less_than_one_rounding(p, gamma, outlier, is_whole):
    rng = np.random.default_rng(p)
    X = rng.normal(size=(600, p)) + 5
    X[0] *= outlier
    X = np.rint(X) if is_whole else X
    beta = rng.normal(size=600) * 10.0 ** rng.uniform(0, 9, 600) * (p < 10 or np.arange(600) < 30)
    sums = zero_sums(Kernel("rbf", gamma), X, "finer").at(beta)
    f, radius = exact_sums(sums.gram, rationals(beta), np.arange(0, 600, 43))
    assert (abs(fractions(sums.f[::43]) - fractions(f)) + fractions(radius) <= fractions(sums.error[::43])).all()
    if outlier == 1 and np.finfo(np.longdouble).eps < 1e-18:
        assert (sums.error <= 2.0**-53 * (abs(sums.f) + abs(beta).sum())).all()


@pytest.mark.parametrize("way", ["long doubles", "finer"])
def test_a_change_in_beta_is_itself_rounded(way):
    """Two equal rows cancel but for 1, and the change that brings that about is no float."""
    sums = zero_sums(RBF, np.zeros((4, 1)), way).at(np.array([0.3, -0.3, 1, 1]))
    assert_encloses(sums.at(np.array([1e15 + 1, -1e15 + 2**-3, 1, 1])))
    assert_encloses(sums.at(np.array([3e15, -0.3, 1, 1 - 3e15])))


def assert_encloses_a_visible_error(sums):
    """The planted error must be far above what any processor's own rounding adds, or it would test nothing."""
    assert isinstance(sums.tiles, split_tiles.SplitTiles)
    assert abs(fractions(sums.f) - true_matrix(sums.gram) @ fractions(sums.beta)).max() > 1e-13
    assert_encloses(sums)


def test_split_tiles_allow_for_the_rounding_of_their_low_parts(monkeypatch):
    """It is too small to see in floats, so the low parts get single precision, and the tiles are told so."""
    expm1, sums = np.expm1, zero_sums(RBF, np.random.default_rng(0).normal(size=(12, 1)), "finer")
    monkeypatch.setattr(np, "expm1", lambda t, out: expm1(t).astype(np.float32))
    sums.tiles.unit = 2.0**-24
    assert_encloses_a_visible_error(sums.at(one_column(12, 0)))


def test_split_tiles_hold_where_long_doubles_are_short(monkeypatch):
    exp = np.exp
    monkeypatch.setattr(np, "exp", lambda t: exp(t).astype(np.float32).astype(float))
    monkeypatch.setattr(split_tiles, "LONG_UNIT", 2.0**-24)
    assert_encloses_a_visible_error(
        zero_sums(RBF, np.random.default_rng(0).normal(size=(12, 1)), "finer").at(one_column(12, 0))
    )


def test_long_doubles_are_rounded_to_floats():
    X = np.random.default_rng(0).normal(size=(8, 1))
    assert_encloses(zero_sums(RBF, X, "long doubles").at(one_column(8, 0)))


@pytest.mark.parametrize(
    ("f", "error", "change"), [(1.0, 0.0, 1e-17), (0.0, 1.0, 1e-17), (0.0, 1.0, -1e-17), (1.0, 0.0, -1 / 0.3)]
)
def test_a_change_adds_its_rounding_to_an_error_that_was_tight(f, error, change):
    """The first entry of Kβ is exactly 1 before the change."""
    gram = Gram(Kernel("precomputed"), np.array([[1, 0.3, 0], [0.3, 1, 0], [0, 0, 1]]))
    beta = np.array([1.0, 0.0, 1.0])
    before = replace(Sums.zero(gram), beta=beta.copy(), f=np.array([f, 0.3, 1.0]), error=np.array([error, 0.0, 0.0]))
    beta[1] = change
    assert_encloses(before.at(beta))


@pytest.mark.parametrize("kernel", [RBF, Kernel("poly", 0.3, 3, 0.7)], ids=lambda k: k.name)
def test_the_sums_in_many_digits(kernel):
    X = np.array([[0.0], [1e-9], [1.3], [34.0]])
    gram, beta = Gram(kernel, X), np.array([1e18, -1e18, 0.0, 0.0])
    f, error = exact_sums(gram, rationals(beta), np.arange(4))
    assert (abs(fractions(f) - true_matrix(gram) @ fractions(beta)) <= fractions(error)).all()
    assert error.max() < Fraction(1, 10**30)


def test_sums_cannot_be_written_to():
    beta = np.ones(40)
    sums = zero_sums(RBF, sample().X).at(beta)
    beta[0] = 2
    assert sums.beta[0] == 1
    for array in (sums.beta, sums.f, sums.error, sums.tiles.left, sums.tiles.reach):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


@pytest.mark.parametrize("fault", ["none", "other kernel", "wrong values", "wrong values at zero"])
def test_faulty_sums_from_a_solver_do_not_change_the_bounds(fault):
    data = sample()
    point, problem = rs.solve("kernel_svm", data).certificate.point, lookup("kernel_svm").pose(data, {})
    gram = Gram(RBF, data.X / 2) if fault == "other kernel" else problem.structure.gram
    sums = Sums.zero(gram).at(0 * point.w if fault.endswith("zero") else point.w)
    if fault.startswith("wrong"):
        sums = replace(sums, f=sums.f + 1e-9)
    afresh, handed = (
        check(problem, each, 1e-6) for each in (point, PointWithSums(point.w, point.b, point.alpha, sums))
    )
    assert (handed.lower, handed.upper) == (afresh.lower, afresh.upper)
    assert type(handed.point) is Point


def test_a_check_with_the_solvers_sums_makes_no_second_pass():
    values = []

    def kernel(X, Z):
        values.append(len(X) * len(Z))
        return rbf_kernel(X, Z)

    data, params = sample(n=300), {"kernel": kernel, "assume_psd": True}
    point, problem = rs.solve("kernel_svm", data, **params).certificate.point, lookup("kernel_svm").pose(data, params)
    sums = Sums.zero(problem.structure.gram).at(point.w)
    values.clear()
    assert check(problem, PointWithSums(point.w, point.b, point.alpha, sums), 1e-6).ok
    assert 0 < sum(values) < data.n * np.count_nonzero(point.w) / 20
