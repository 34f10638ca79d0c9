"""The checker's bounds hold for any point, and its parts are checked against rational arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp

import robustsep as rs
from robustsep.checker.multiclass.repairs import repaired
from robustsep.checker.multiclass.rounding import correlations_of, leads_of
from robustsep.checker.norms import matrix_norms_at_most
from robustsep.checker.rounding import Floats
from robustsep.operators.rows import Rows
from tests.support.multiclass_samples import LOSSES, MODELS, blobs, solve

exactly = np.vectorize(Fraction, otypes=[object])


@pytest.mark.parametrize(("loss", "penalty"), MODELS)
@pytest.mark.parametrize("intercept", [True, False])
def test_bounds_hold_however_a_point_is_spoiled(loss, penalty, intercept):
    data, params = blobs(K=4), {"loss": loss, "penalty": penalty, "intercept": intercept}
    best, rng = solve(data, **params), np.random.default_rng(0)
    proof = rs.certify("multiclass", data, w=best.w, b=best.b, alpha=best.alpha, exact=True, **params)
    assert proof.ok and proof.exact and proof.proved
    for noise in 10.0 ** np.arange(-9, 3):
        w, b, alpha = (a + noise * rng.normal(size=a.shape) for a in (best.w, best.b, best.alpha))
        spoiled = rs.certify("multiclass", data, w=w, b=b * intercept, alpha=alpha, **params)
        assert spoiled.lower <= proof.upper and proof.lower <= spoiled.upper
        assert noise < 1e-2 or not spoiled.ok


@pytest.mark.parametrize("loss", LOSSES)
def test_multipliers_that_ignore_the_intercept_prove_nothing_false(loss):
    data = blobs()
    data = rs.Dataset(data.X + 5, data.y)
    free, fixed = solve(data, loss=loss), solve(data, loss=loss, intercept=False)
    certificate = rs.certify("multiclass", data, w=fixed.w, b=fixed.b, alpha=fixed.alpha, loss=loss)
    assert certificate.lower <= free.objective < 0.95 * fixed.objective
    assert any("balance" in fault for fault in certificate.faults)


def test_the_worst_row_is_named_among_the_callers_rows():
    data = blobs().with_weights(np.r_[0, 0, np.ones(43)])
    best = solve(data)
    alpha = best.alpha.copy()
    alpha[17] = -1.5 + 4.5 * (np.arange(3) == data.y[17])
    certificate = rs.certify("multiclass", data, w=best.w, b=best.b, alpha=alpha)
    assert any(fault.startswith("dual feasibility") and fault.endswith("row 17") for fault in certificate.faults)


def test_a_plane_alone_is_judged_as_given():
    data = blobs()
    best = solve(data)
    assert rs.certify("multiclass", data, w=best.w, b=best.b + 3).ok
    worse = rs.certify("multiclass", data, w=1.1 * best.w, b=best.b)
    assert not worse.ok and worse.lower == pytest.approx(best.objective, rel=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_repaired_flows_are_exactly_feasible(seed):
    rng = np.random.default_rng(seed)
    n, K = 40, rng.integers(2, 8)
    y, cost = np.arange(n) % K, 10.0 ** rng.uniform(-3, 3, n) * 10.0 ** rng.integers(-30, 30)
    given = cost[:, None] * rng.normal(size=(n, K)) * (rng.random((n, K)) < rng.uniform(0.1, 1))
    with np.errstate(all="ignore"):
        flows = exactly(repaired(given, y, cost, True)[0])
    assert (flows >= 0).all() and (flows.sum(axis=1) <= exactly(cost)).all()
    assert [flows[y == k].sum() for k in range(K)] == list(flows.sum(axis=0))


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
def test_products_lie_within_their_error_bounds(layout):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 3)) * [1e-8, 1, 1e8] + [0, 1e6, 0], np.arange(200) % 3
    arithmetic, alpha = Floats(Rows(layout(X))), rng.normal(size=(200, 3))
    errors = []
    for allowed in (np.inf, 0):
        V, error = correlations_of(arithmetic, alpha, abs(alpha).max(axis=1), allowed)
        assert (abs(exactly(V) - exactly(X).T @ exactly(alpha)) <= error).all()
        errors.append(error)
    assert (errors[1] < errors[0] / 100).all()
    W, b = rng.normal(size=(3, 3)), rng.normal(size=3) * 1e9
    f = exactly(X) @ exactly(W).T + exactly(b)
    leads, error = leads_of(arithmetic, W, b, y)
    assert (abs(exactly(leads) - (f - f[np.arange(200), y][:, None])) <= error).all()


def test_matrix_norms_are_bounded_even_when_lapack_is_wrong(monkeypatch):
    A = np.array([[3.0, 4, 0], [-8, 6, 0]])  # orthogonal rows of lengths 5 and 10
    spectral, nuclear = matrix_norms_at_most(A)
    assert 10 <= spectral < 10 + 1e-11 and 15 <= nuclear < 15 + 1e-11
    U, s, Vt = np.linalg.svd(A, full_matrices=False)
    for wrong in ((U, s / 2, Vt), (2 * U, s / 2, Vt), (U, s * [1, 0], Vt)):
        monkeypatch.setattr(np.linalg, "svd", lambda *args, wrong=wrong, **options: wrong)
        assert all(np.array(matrix_norms_at_most(A)) >= [10, 15])


def test_a_known_optimum_is_enclosed():
    """Points ±1 of two classes: W = (−½, ½) meets both margins."""
    solution = solve(rs.Dataset([[-1.0], [1.0]], [0, 1]), C=10, exact=True)
    assert solution.certificate.lower <= 0.25 <= solution.certificate.upper < 0.25 + 1e-9
