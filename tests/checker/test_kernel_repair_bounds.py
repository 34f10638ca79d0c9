"""The kernel checker's repairs, and the errors of sums that it takes over."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from robustsep.checker.check import check
from robustsep.checker.kernel.sums import Sums
from robustsep.checker.point import Point
from robustsep.checker.rounding import UNIT
from robustsep.modelling.kernels import Gram, Kernel
from tests.support.fraction_oracle import pose
from tests.support.kernel_oracle import fractions, true_matrix

HIGH_POWER = Gram(Kernel("poly", 0.7, 100, 0.3), np.random.default_rng(0).uniform(0.9, 1.1, size=(8, 1)))


def test_multipliers_out_of_balance():
    x = np.array([11.0, 9.0])
    problem = pose("kernel_svm", np.outer(x, x), [1, 0], kernel="precomputed", C=100)
    assert check(problem, Point(alpha=x[::-1]), 1e-6).lower <= 0.51


def test_one_class_with_multipliers_that_do_not_add_up():
    problem = pose("one_class", np.zeros((2, 1)), None, kernel="rbf", gamma=1)
    assert check(problem, Point(alpha=np.full(2, 0.1)), 1e-6).lower <= Fraction(-1, 2)


def test_a_change_brings_the_error_of_its_own_kernel_values():
    beta = np.r_[1e-30, 1e-30, 1e-30, 1, np.zeros(4)]
    sums = Sums.zero(HIGH_POWER).at(beta * (beta < 1)).at(beta)
    assert (abs(fractions(sums.f) - true_matrix(HIGH_POWER) @ fractions(beta)) <= fractions(sums.error)).all()


@pytest.mark.parametrize("error", [0, 1e-3])
def test_sums_within_their_error_pass_the_spot_check(error):
    beta = np.ones(8)
    f = (true_matrix(HIGH_POWER) @ fractions(beta)).astype(float) * (1 + error / 2)
    assert replace(Sums.zero(HIGH_POWER), beta=beta, f=f, error=(error + UNIT) * f).passes_spot_check()
