"""Multipliers can be judged without a plane, and get no credit for the one that is found."""

import numpy as np
import pytest

import robustsep as rs

PAIR = rs.Dataset([[0, 0], [3, 4]], [-1, 1])


def test_the_textbook_pair():
    assert rs.certify("hard_margin", PAIR, alpha=[0.08, 0.08]).ok
    short = rs.certify("hard_margin", PAIR, alpha=[0.05, 0.05])
    assert not short.ok and (short.lower, short.upper) == pytest.approx((0.06875, 0.08))
    assert rs.certify("hard_margin", PAIR, alpha=[0.08, 0.16]).faults


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        *[(name, "separable") for name in ("hard_margin", "sphere", "box", "convex_hull")],
        *[(name, "overlapping") for name in ("soft_margin", "slack_lp", "kernel_svm")],
        ("svr", "line"),
        ("multiclass", "blobs"),
    ],
)
def test_optimal_multipliers_pass_and_halved_ones_do_not(name, rows):
    data = rs.load(rows, n=12)
    alpha = rs.solve(name, data, tol=1e-9).alpha
    assert rs.certify(name, data, alpha=alpha).ok
    assert not rs.certify(name, data, alpha=alpha / 2).ok


@pytest.mark.parametrize("name", ["feasibility", "slack_lp"])
def test_an_optimum_of_zero_does_not_pass_any_multipliers(name):
    assert not rs.certify(name, PAIR, alpha=[1, 1]).ok
    assert rs.certify(name, PAIR, alpha=np.zeros(2)).ok
