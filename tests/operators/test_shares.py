"""Sweeps that are cut into shares."""

import numpy as np
import pytest
import scipy.sparse as sp

import robustsep as rs
from robustsep.operators import shares


def test_larger_sweeps_get_more_shares_unless_the_copies_would_cost_more():
    assert [shares.share_count(entries, 1000) for entries in (1e5, 1e7, 5e7, 1e9, 1e12)] == [1, 2, 4, 8, 16]
    assert shares.share_count(1e7, 10**7) == 1


@pytest.mark.parametrize("params", [{"loss": "hinge"}, {"loss": "logistic", "penalty": "l1"}])
def test_any_number_of_shares_reaches_the_optimum_on_any_number_of_threads(params, monkeypatch):
    rng = np.random.default_rng(0)
    X = sp.random_array((3000, 2000), density=0.015, rng=rng, format="csr")
    data = rs.Dataset(X, X @ rng.normal(size=2000) + rng.normal(size=3000) > 0)
    whole = rs.solve("erm", data, C=0.5, **params)
    monkeypatch.setattr(shares, "MIN_SHARED", 2000)
    one, several = (rs.solve("erm", data, C=0.5, threads=count, **params) for count in (1, 3))
    assert one.status == "optimal" and one.objective == pytest.approx(whole.objective, rel=2e-6)
    assert np.array_equal(one.w, several.w) and not np.array_equal(one.w, whole.w)
