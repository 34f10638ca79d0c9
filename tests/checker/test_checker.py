"""The checker must fail what it should, and its bounds must hold whatever it is given."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp

import robustsep as rs
from robustsep.checker.point import floats
from robustsep.checker.rationals import Rationals, exact_dot, exact_tdot
from robustsep.checker.rounding import SLACK, Floats, total
from robustsep.operators.rows import Rows, rows_of
from tests.support.problems import XOR, line, overlapping, separable

X, y = overlapping()
DATA = rs.Dataset(X, y)
BEST = rs.solve("soft_margin", DATA)


def certify(data=DATA, **changes):
    return rs.certify("soft_margin", data, **{"w": BEST.w, "b": BEST.b, "alpha": BEST.alpha} | changes)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    "changes",
    [
        {"b": BEST.b + 0.01},
        {"w": BEST.w * 1.01},
        {"w": -BEST.w, "alpha": None},
        {"alpha": BEST.alpha * np.where(y > 0, 0.9, 1)},
        {"alpha": BEST.alpha * np.where(y > 0, 1.1, 1)},
        {"alpha": np.where(BEST.alpha == 1, 5, BEST.alpha)},
        {"alpha": np.where(BEST.alpha == 0, -0.1, BEST.alpha)},
        {"C": 2.0},
        {"C": 0.5},
        {"data": rs.Dataset(*overlapping(seed=1))},
    ],
)
def test_wrong_points_fail(changes, exact):
    assert certify(exact=exact).ok and not certify(exact=exact, **changes).ok


def test_slightly_infeasible_multipliers_are_repaired():
    certificate = certify(alpha=BEST.alpha + 1e-10)
    assert certificate.ok and certificate.alpha.max() <= 1


def test_the_worst_row_is_named_in_the_callers_numbering():
    points, labels = separable()
    data = rs.Dataset(points, labels, np.r_[0, 0, np.ones(38)])
    best = rs.solve("hard_margin", data)
    row = best.support[labels[best.support] > 0][0]
    points = points.copy()
    points[row] -= 0.01 * best.w
    moved = rs.certify("hard_margin", rs.Dataset(points, labels, data.sample_weight), w=best.w, b=best.b)
    assert not moved.ok and f"at row {row}" in moved.faults[0]
    assert f"row {row}" in repr(moved) and f"row {row}" in moved._repr_html_()


@pytest.mark.parametrize("name", ["hard_margin", "sphere", "box"])
@pytest.mark.parametrize("factor", [0.5, 2.0])
def test_a_plane_is_judged_at_the_scale_given(name, factor):
    data = rs.Dataset(*separable())
    best = rs.solve(name, data)
    assert not rs.certify(name, data, w=best.w * factor, b=best.b * factor, alpha=best.alpha).ok


def test_a_plane_on_inseparable_data_is_not_ok():
    certificate = rs.certify("hard_margin", XOR, w=[1, 0], b=0)
    assert not certificate.ok and certificate.lower == np.inf


@pytest.mark.parametrize("width", [1e-10, 1e-14, 1e-30])
def test_a_tiny_residual_does_not_hide_a_thin_plane(width):
    data = rs.Dataset([[-1, width], [1, width], [0, 0]], [1, 1, -1])
    alpha = [0.5, 0.5, 1]
    assert rs.certify("hard_margin", data, alpha=alpha).lower < np.inf
    assert rs.certify("slack_lp", data, w=[0, 0], b=1, alpha=alpha).lower == 0
    assert rs.certify("convex_hull", data, alpha=alpha).upper >= width


def test_overflow_gives_no_false_bound():
    certificate = rs.certify("soft_margin", line([1e150, -1e150], [1, 0]), w=[1e150], b=0, alpha=[1, 1])
    assert not certificate.ok and certificate.lower == 0


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("shape", [(30, 4), (9000, 7)])
def test_float_products_enclose_the_exact_ones(layout, shape):
    rng = np.random.default_rng(0)
    matrix = (rng.normal(size=shape) + 1e9) * 10.0 ** rng.integers(-8, 8, shape[1])
    rows, w, a = rows_of(layout(matrix)), rng.normal(size=shape[1]), rng.normal(size=shape[0])
    r, r_error = Floats(rows).residuals(w, 0.0, -np.ones(shape[0]), 0.0)
    v, v_error = Floats(rows).correlations(a - a.mean())
    assert (abs(r - floats(exact_dot(rows, w))) <= r_error).all()
    assert (abs(v - floats(exact_tdot(rows, a - a.mean()))) <= v_error).all()


def test_exact_products_are_exact():
    matrix, w = (
        np.array([[0.1, 1e-300, 3.0], [0.0, 0.0, 0.0], [-1e100, 2.5, 1 / 3]]),
        np.array([0.7, -1e10, 0.3]),
    )
    expected = [sum(Fraction(x) * Fraction(v) for x, v in zip(row, w)) for row in matrix]
    assert [Fraction(int(f.p), int(f.q)) for f in exact_dot(Rows(matrix), w)] == expected


def test_a_long_total_keeps_its_allowance():
    assert abs(Fraction(total(np.full(10**6, 0.1))) / (10**6 * Fraction(0.1)) - 1) < SLACK / 2


@pytest.mark.parametrize("shift", [0.0, 1e12])
def test_floats_spare_only_the_rows_that_cannot_matter_to_an_exact_bound(shift):
    rng = np.random.default_rng(8)
    X, w = rng.normal(size=(300, 4)) + shift, np.array([0.3, -0.3, 0.7, -0.7])
    arithmetic, sign = Rationals(Rows(X)), np.sign(X @ w)
    for target in (0.0, 1.0):
        exact, least_error = arithmetic.residuals(w, 0.0, sign, target)
        r, error = arithmetic.leading_residuals(w, 0.0, sign, target)
        matters = exact >= min(exact.max(), 0)
        assert (r[matters] == exact[matters]).all() and (error[matters] == least_error[matters]).all()
        assert (abs(r - exact) <= error).all() and (error > least_error).any()
