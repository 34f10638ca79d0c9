"""Seeded properties: what must not change the answer."""

import numpy as np
import pytest

import robustsep as rs
from tests.support.problems import overlapping, separable

EUCLIDEAN = ["hard_margin", "sphere", "convex_hull", "soft_margin", "reduced_hull"]
ALL = [*EUCLIDEAN, "box", "slack_lp"]


@pytest.fixture(params=range(5))
def seed(request):
    return request.param


def sample(name, seed):
    make = overlapping if name in ("soft_margin", "slack_lp") else separable
    X, y = make(seed, p=2 + seed)
    return X, y, rs.solve(name, rs.Dataset(X, y)), np.random.default_rng(seed)


@pytest.mark.parametrize("name", ALL)
def test_row_order(name, seed):
    X, y, first, rng = sample(name, seed)
    order = rng.permutation(len(y))
    second = rs.solve(name, rs.Dataset(X[order], (y[order] > 0).astype(int)))
    assert second.objective == pytest.approx(first.objective, rel=1e-9)
    if name in EUCLIDEAN:
        assert second.w == pytest.approx(first.w, abs=1e-8)
        assert second.alpha == pytest.approx(first.alpha[order], abs=1e-7)


@pytest.mark.parametrize("name", ALL)
def test_label_swap(name, seed):
    X, y, first, _ = sample(name, seed)
    second = rs.solve(name, rs.Dataset(X, -y))
    assert second.objective == pytest.approx(first.objective, rel=1e-9)
    if name in EUCLIDEAN:
        assert np.r_[second.w, second.b] == pytest.approx(-np.r_[first.w, first.b], abs=1e-8)


@pytest.mark.parametrize("name", ALL)
def test_translation(name, seed):
    X, y, first, rng = sample(name, seed)
    shift = 1e4 * rng.normal(size=X.shape[1])
    second = rs.solve(name, rs.Dataset(X + shift, y))
    assert second.objective == pytest.approx(first.objective, rel=1e-8)
    if name in EUCLIDEAN:
        assert second.decision_function(X + shift) == pytest.approx(first.decision_function(X), abs=1e-6)


@pytest.mark.parametrize("name", [*EUCLIDEAN, "slack_lp"])
def test_rotation(name, seed):
    X, y, first, rng = sample(name, seed)
    turn = np.linalg.qr(rng.normal(size=(X.shape[1],) * 2))[0]
    second = rs.solve(name, rs.Dataset(X @ turn, y))
    assert second.objective == pytest.approx(first.objective, rel=1e-9)
    if name in EUCLIDEAN:
        assert second.w == pytest.approx(first.w @ turn, abs=1e-8)
