"""Products that are made for several points at once, against fractions."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp

from robustsep.checker.batches import foreseen
from robustsep.checker.rounding import DRIFT
from tests.checker.test_product_bounds import LOST, blocked, encloses
from tests.support.kernel_oracle import fractions

LAYOUTS = pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
SIZES = np.array([[1e-200], [1], [0], [1e6]])


def cancelling(size):
    X = size * (np.random.default_rng(0).normal(size=(10, 2)) + 1e9)
    return X, SIZES * [0.3, -0.3], SIZES * np.resize([0.3, -0.3], 10)


@LAYOUTS
@pytest.mark.parametrize("size", [1, 1e-200])
@pytest.mark.parametrize("change", [0, 1e-12])
def test_residuals_hold_for_the_foreseen_plane_and_for_any_other(layout, size, change):
    X, W, A = cancelling(size)
    for w, arithmetic in zip(W * [1, 1 + change], foreseen(blocked(layout(X), 4), W, A), strict=True):
        r, error = arithmetic.residuals(w, 0.0, np.ones(10), 0.0)
        assert encloses(r, error, -fractions(X) @ fractions(w))


@LAYOUTS
@pytest.mark.parametrize("size", [1, 1e-200])
@pytest.mark.parametrize("repair", [0, 4e-12, 1e-3, 1])
def test_correlations_hold_however_the_multipliers_are_repaired(layout, size, repair):
    X, W, A = cancelling(size)
    for a, arithmetic in zip(A - repair * abs(A), foreseen(blocked(layout(X), 4), W, A), strict=True):
        v, error = arithmetic.correlations(a)
        moved = Fraction(DRIFT) * abs(fractions(a)) @ abs(fractions(X))
        assert all(encloses(v, error, fractions(a) @ fractions(X) + side * moved) for side in (-1, 1))
        assert (error <= 1e-10 * abs(a) @ abs(X) + 1e-299).all()


@pytest.mark.parametrize("size", [1, 7, 2000])
def test_small_terms_that_are_lost_in_a_long_sum(size):
    x = np.r_[1, np.full(1999, LOST)]
    ones = np.ones((2, 2000))
    tall = next(foreseen(blocked(sp.csr_array(x[:, None]), size), ones[:, :1], ones))
    assert encloses(*tall.correlations(ones[0]), fractions(x).sum() * (1 + Fraction(DRIFT)))
    wide = next(foreseen(blocked(sp.csr_array(x[None]), size), ones, ones[:, :1]))
    assert encloses(*wide.residuals(ones[0], 0.0, -np.ones(1), 0.0), fractions(x).sum())
