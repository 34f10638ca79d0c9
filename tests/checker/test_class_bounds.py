"""The bounds for many classes, against fractions."""

import functools
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp

import robustsep as rs
from robustsep.atoms.losses.multinomial import Multinomial
from robustsep.checker.check import check
from robustsep.checker.multiclass import bounds, repairs
from robustsep.checker.multiclass.repairs import repaired
from robustsep.checker.multiclass.rounding import correlations_of, leads_of
from robustsep.checker.point import Point
from robustsep.checker.rationals import Rationals
from robustsep.checker.rounding import UNIT, Floats
from robustsep.operators.rows import Rows
from tests.support.fraction_oracle import generators, in_decimals, log_sum_exp, pose, risk_of
from tests.support.kernel_oracle import fractions

Y = np.arange(12) % 3
X = np.round(1024 * (np.random.default_rng(0).normal(size=(12, 2)) + 0.5 * np.eye(3, 2)[Y])) / 1024
CASES = [
    *({"loss": "crammer_singer", "penalty": penalty} for penalty in ("l2", "l1")),
    *({"loss": "multinomial", "penalty": penalty} for penalty in ("elastic_net", "nuclear", None)),
    {"loss": "multinomial", "penalty": "group_lasso", "feature_groups": [0, 1]},
]
every_case = pytest.mark.parametrize("case", range(len(CASES)))


@functools.cache
def solved(case):
    point = rs.solve("multiclass", rs.Dataset(X, Y), **CASES[case]).certificate.point
    return point, risk_of(pose("multiclass", X, Y, **CASES[case]), point.w, point.b)


@every_case
@pytest.mark.parametrize("exact", [False, True])
def test_an_optimum_under_a_large_offset(case, exact):
    point, least = solved(case)
    for offset in (0.0, 2.0**20, 2.0**38):
        problem = pose("multiclass", X + offset, Y, **CASES[case])
        moved = replace(point, b=point.b - offset * point.w.sum(axis=1))
        certificate = check(problem, moved, 1e-6, exact=exact)
        assert certificate.lower <= least and risk_of(problem, moved.w, moved.b) <= certificate.upper
        assert certificate.proved and (certificate.ok or offset)


@every_case
def test_points_of_any_size(case):
    point, least = solved(case)
    problem = pose("multiclass", X, Y, **CASES[case])
    for rng, size in zip(generators(), [1e-320, 1e-3, 0.3, 1e3, 1e160, 1e307]):
        w, alpha = point.w + size * rng.normal(size=(3, 2)), point.alpha - size * rng.random((12, 3))
        certificate = check(problem, Point(w, point.b, alpha), 1e-6)
        assert certificate.lower <= least and risk_of(problem, w, point.b) <= certificate.upper


def test_an_enclosure_of_flows_lowers_their_reward(monkeypatch):
    """With X = 0 the best flows are uniform. The flows handed back are only within a third of some others."""
    problem, flows = pose("multiclass", np.zeros((2, 1)), [0, 1], loss="multinomial", penalty=None), 1 - np.eye(2)
    monkeypatch.setattr(bounds, "without_correlation", lambda *_: (0.5 * flows, np.full(2, 1 / 3), None))
    entropy_at_the_end = np.log(3) - 2 / 3 * np.log(2)
    assert check(problem, Point(alpha=-flows), 1e-6).lower <= 2 * entropy_at_the_end


@pytest.mark.parametrize("penalty", ["l2", None])
@pytest.mark.parametrize(("C", "share"), [(0.7, 1 - 1e-13), (1e300, Fraction(3, 10**324))])
def test_the_entropy_of_flows_that_are_nearly_all_or_nothing(C, share, penalty):
    for rng in generators(8):
        weights = np.full(2, rng.uniform(1, 1.1))
        problem = pose("multiclass", np.zeros((2, 1)), [0, 1], weights, loss="multinomial", penalty=penalty, C=C)
        cost = Fraction(C) * Fraction(weights[0])
        certificate = check(problem, Point(alpha=float(cost * share) * (np.eye(2) - 1)), 1e-6)
        p = min(Fraction(certificate.alpha[0, 0]) / cost, 1 - Fraction(certificate.alpha[0, 0]) / cost)
        assert certificate.lower <= 2 * cost * p * (1 - in_decimals(Decimal.ln, p))  # a hair above the entropy


def test_flows_may_move_only_within_the_costs_before_rounding(monkeypatch):
    limits = []
    monkeypatch.setattr(repairs, "restore", lambda *arguments, insist: limits.append(arguments[-1]))
    for rng in generators():
        C, weight = rng.uniform(1, 2, 2)
        flows = np.r_[0, rng.random(63)][None]
        flows *= C * weight * (1 - 10 * UNIT) / flows.sum()
        arithmetic = Floats(Rows(np.ones((1, 1))))
        repairs.without_correlation(arithmetic, flows, np.zeros(1, int), np.array([C * weight]), False)
        assert fractions(limits[-1]).sum() <= Fraction(C) * Fraction(weight)


def test_balancing_raises_no_flow():
    for rng in generators(40):
        y, flows = np.r_[np.zeros(9, int), 1], np.zeros((10, 2))
        flows[1:9, 1], flows[9, 0] = rng.integers(2**51, 2**52, 2)
        before = flows.copy()
        repairs._balance(flows, y)
        assert (flows >= 0).all() and (flows <= before).all()


def test_a_loss_that_underflows_beside_a_huge_cost():
    problem = pose("multiclass", [[-1], [1]], [0, 1], loss="multinomial", penalty=None, C=1e300)
    w = np.array([[0.0], [750.0]])
    assert check(problem, Point(w, np.zeros(2)), 1e-6).upper >= risk_of(problem, w, [0, 0])


@pytest.mark.parametrize("error", [0, 1e-11, 1e-3])
def test_a_rows_loss(error):
    for rng in generators():
        leads, y = np.r_[0, rng.normal(size=4) - 3][None], np.zeros(1, int)
        bound = bounds.losses_at_most(Multinomial(), leads, y, Multinomial().value(leads, y), np.full((1, 1), error))
        assert bound[0] >= log_sum_exp([0, *(fractions(leads[0, 1:]) + Fraction(error))])


@pytest.mark.parametrize("size", [1e-200, 1, 1e307])
def test_repaired_flows_are_feasible_for_the_costs_before_rounding(size):
    for rng in generators():
        C, weights, y = size * rng.uniform(1, 2), rng.uniform(0.5, 1, 40) ** rng.integers(9), np.arange(40) % 4
        with np.errstate(all="ignore"):
            flows = fractions(repaired(-max(size, 1e123) * rng.random((40, 4)), y, C * weights, True)[0])
        assert (flows >= 0).all() and (flows.sum(axis=1) <= Fraction(C) * fractions(weights)).all()
        assert [flows[y == k].sum() for k in range(4)] == list(flows.sum(axis=0))


@pytest.mark.parametrize("kind", [Floats, Rationals])
@pytest.mark.parametrize("size", [1, 1e-170])
def test_leads(size, kind):
    W = size * np.random.default_rng(0).normal(size=(3, 2))
    leads, error = leads_of(kind(Rows(size * X)), W, np.zeros(3), Y)
    f = fractions(size * X) @ fractions(W).T
    assert (abs(fractions(leads) - (f - f[np.arange(12), Y][:, None])) <= fractions(error)).all()


@pytest.mark.parametrize("allowed", [np.inf, 0])
@pytest.mark.parametrize(("x", "a"), [(0.1, 0.3), (1e-170, 1e-170), (1e9 + 0.1, [0.3, -0.3])])
def test_correlations(x, a, allowed):
    rng = np.random.default_rng(0)
    column, alpha = x * (1 + 1e-12 * rng.random((8, 1))), np.resize(a, (8, 1)) * (1 + 64 * UNIT * rng.random((8, 1)))
    V, error = correlations_of(Floats(Rows(sp.csr_array(column))), alpha, abs(alpha[:, 0]), allowed)
    assert (abs(fractions(V) - fractions(column).T @ fractions(alpha)) <= fractions(error)).all()
