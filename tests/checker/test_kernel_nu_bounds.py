"""The bounds for the ν problems and the hard tube, where their optimum is known in fractions."""

from fractions import Fraction

import numpy as np
import pytest
from robustsep.formulations.catalogue import lookup

import robustsep as rs
from robustsep.checker.check import check
from robustsep.checker.kernel.sums import Sums
from robustsep.checker.point import Point
from robustsep.checker.rounding import DRIFT
from robustsep.modelling.kernels import Gram, Kernel
from tests.support.kernel_oracle import fractions, true_matrix

either_arithmetic = pytest.mark.parametrize("exact", [False, True])


def posed(name, x, y, **params):
    return lookup(name).pose(rs.Dataset(np.array(x, float)[:, None], y), {"kernel": "linear"} | params)


@either_arithmetic
@pytest.mark.parametrize("alpha", [[1, 0, 1, 0], [3, 3, 1, 1], [1, 1, 1e-3, 1e-3], [2, -1, 2, -1], [1e308] * 4])
def test_hull_weights_are_repaired(alpha, exact):
    """With nu = 1 the reduced hulls are the classes' means, which are 4 apart."""
    problem = posed("kernel_svm", [1, 3, -1, -3], [1, 1, 0, 0], nu=1)
    assert check(problem, Point(alpha=np.array(alpha, float)), 1e-6, exact=exact).lower <= -8


@either_arithmetic
def test_hulls_whose_squared_distance_underflows_do_not_meet(exact):
    problem = posed("kernel_svm", [1e-170, -1e-170], [1, 0], nu=1)
    assert check(problem, Point(alpha=np.full(2, 1e50)), 1e-6, exact=exact).lower < 0


@either_arithmetic
@pytest.mark.parametrize("alpha", [[-2, 2, 0, 0], [0, 1, 0, 1], [-1, 1, -1, 1]])
def test_the_multipliers_of_a_free_tube_are_repaired(alpha, exact):
    """All rows are at 0, so f is a constant. The best tube has the half-width 1, which costs 3, and leaves 2 + 2."""
    problem = posed("kernel_svr", [0] * 4, [97, 103, 99, 101], nu=0.75)
    found = check(problem, Point(np.zeros(4), 100.0, np.array(alpha, float)), 1e-6, exact=exact)
    assert found.lower <= 7 <= found.upper < 7 + 1e-9
    assert abs(fractions(found.alpha)).sum() * (1 + Fraction(DRIFT)) <= 3


def test_a_tube_whose_cost_underflows_is_not_free():
    problem = posed("kernel_svr", [0, 0], [-1e-200, 1e-200], nu=0.5, C=1e-200)
    assert check(problem, Point(np.zeros(2), 0.0), 1e-6).upper > 0


@either_arithmetic
@pytest.mark.parametrize("alpha", [[0, 1], [-1, 3], [1e308, 1e308], [-1e308, 1e308]])
def test_the_multipliers_of_a_hard_tube_are_repaired(alpha, exact):
    problem = posed("kernel_svr", [0, 1], [100, 103], C=np.inf, epsilon=1)
    assert check(problem, Point(alpha=np.array(alpha, float)), 1e-6, exact=exact).lower <= 0.5


def test_a_row_that_rounding_moves_into_the_hard_tube_is_outside():
    problem = posed("kernel_svr", [1, 1], [1e9, 1e9], C=np.inf, epsilon=1e-9)
    assert check(problem, Point(np.array([1e-8, 0]), 1e9), 1e-6).upper == np.inf


@pytest.mark.parametrize("error", [0, 1e-3])
@pytest.mark.parametrize(("size", "scale"), [(1, 1), (2.0**-500, 1e-150), (2.0**-500, 1e170)])
def test_divided_sums(size, scale, error):
    """The rows and β are whole multiples of powers of 2, so the first sums are exact, but for the error put in."""
    gram = Gram(Kernel("linear"), np.array([[3.0], [5], [7]]))
    for beta in size * np.array([[5e9, -3e9, 0], [1, 0, 0]]):
        f = gram.X[:, 0] * (gram.X[:, 0] @ beta) + size * error
        for divisor in np.random.default_rng(0).uniform(0.1, 1, 20) * scale:
            sums = Sums(gram, Sums.zero(gram).tiles, beta, f, np.full(3, 1.001 * size * error)).divided_by(divisor)
            assert (abs(true_matrix(gram) @ fractions(sums.beta) - fractions(sums.f)) <= fractions(sums.error)).all()
