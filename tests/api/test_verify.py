"""`verify` on a user's formulation and on wide data."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

import robustsep as rs
from robustsep.api.verification import Identity
from tests.support.problems import overlapping, separable

DATA = rs.Dataset(*overlapping())


def least_squares(k, shift=0.0):
    """Its dual is right for k = 1/4."""

    def primal(data):
        w, b = cp.Variable(data.p, name="w"), cp.Variable(name="b")
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum_squares(data.y - data.X @ w - b) + shift))

    def dual(data):
        a = cp.Variable(data.n)
        value = data.y @ a - cp.sum_squares(data.X.T @ a) / 2 - k * cp.sum_squares(a) + shift
        return cp.Problem(cp.Maximize(value), [cp.sum(a) == 0])

    return rs.Formulation("mine", primal, dual if k else None)


@pytest.mark.parametrize("shift", [0, -1000])
def test_a_users_two_sides_are_shown(shift):
    report = rs.verify(DATA, least_squares(1 / 4, shift))
    assert report.ok and "holds  mine: primal = dual" in repr(report) and report.dual_check.ok


@pytest.mark.parametrize(("k", "why"), [(1, "lacks a factor of ¼"), (1 / 8, "lacks a factor of 2")])
def test_a_failure_says_why(k, why):
    report = rs.verify(DATA, least_squares(k))
    assert not report.ok and why in repr(report)
    assert "FAILS  mine: primal = dual" in repr(report)


def test_without_a_written_dual_the_derived_one_is_compared():
    report = rs.verify(DATA, least_squares(None))
    assert report.ok and len(report.identities) == 1 and report.dual_check is None


def test_equal_negative_values_agree():
    assert Identity("", (-2, -2), (-2, -2)).holds and not Identity("", (-2, -2), (-2.001, -2.001)).holds


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("convex_hull", {}),
        ("convex_hull", {"norm": np.inf}),
        ("reduced_hull", {}),
        ("erm", {"loss": "logistic"}),
        ("robust_soft_margin", {"uncertainty": "sphere", "rho": 0.1}),
        ("robust_soft_margin", {"uncertainty": "ellipsoid", "rho": np.linspace(0, 0.1, 60)}),
    ],
)
def test_the_duals_of_wide_data_are_solved_separately(name, params):
    report = rs.verify(rs.Dataset(*separable(0, 12, 60), np.arange(12) % 3), name, **params)
    assert report.ok and len(report.identities) == 1, report


def test_very_many_columns_are_not_handed_to_a_general_solver():
    X, y = separable(0, 12, 3)
    report = rs.verify(rs.Dataset(sp.hstack([X, sp.csr_array((12, 40_000))]), y), "soft_margin")
    assert report.ok and "too large" in report.skipped[0]


@pytest.mark.parametrize("arguments", [("sphere", DATA), (DATA.X, DATA.y)])
def test_the_data_comes_first(arguments):
    with pytest.raises(rs.InputError, match="Dataset first"):
        rs.verify(*arguments)
