"""The parts of the many-class methods against plain linear algebra, and the work that hard problems take."""

import numpy as np
import pytest
import scipy.sparse as sp
from robustsep.formulations.catalogue import lookup

import robustsep as rs
from robustsep.operators.factor import Factor
from robustsep.operators.rows import rows_of
from robustsep.solvers.coordinate_descent import many_classes as descent
from robustsep.solvers.forms.class_design import Design
from robustsep.solvers.forms.posing import any_form_of
from robustsep.solvers.newton import class_rows
from robustsep.solvers.newton.class_blocks import block_inverses
from robustsep.solvers.newton.class_hessian import Curvature
from robustsep.solvers.newton.class_subproblem import Subproblem
from robustsep.solvers.newton.preconditioners import thinned
from tests.support.multiclass_samples import LOSSES, blobs, documents, solve


def design_of(data, loss):
    return Design.of(any_form_of(lookup("multiclass").pose(data, {"loss": loss})))


def counted(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(1) or original(*given))
    return calls


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("p", [20, 90])
@pytest.mark.parametrize("scale", [1e-3, 1e6])
def test_each_block_is_inverted_whether_many_rows_bend_it_or_few_or_none(storage, p, scale):
    rng = np.random.default_rng(0)
    X, g, diagonals = rng.normal(size=(200, p)), rng.normal(size=(3, p)), rng.uniform(0.5, 2, (3, p))
    bends = scale * (rng.random((3, 200)) < [[0.0], [0.05], [0.6]])
    found = block_inverses(rows_of(storage(X)), bends, diagonals)(g)
    for k in range(3):
        assert (X.T * bends[k]) @ X @ found[k] + diagonals[k] * found[k] == pytest.approx(g[k], abs=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("may_round", [False, True])
@pytest.mark.parametrize("p", [3, 60])
def test_every_product_with_the_hessian_agrees_with_its_formula(loss, may_round, p):
    design, rng = design_of(blobs(n=1000, p=p, K=8), loss), np.random.default_rng(0)
    q = rng.random((8, 1000)) * (np.argsort(rng.random((8, 1000)), axis=0) < 2)
    q /= q.sum(axis=0)
    D, diagonal = rng.normal(size=design.shape), rng.random(design.shape)
    f = D @ design.X.T
    expected = (design.cost * q * (f - (q * f).sum(axis=0))) @ design.X + diagonal * D
    found = Curvature(design, q, design.cost, diagonal, may_round=may_round).times(D)
    assert found == pytest.approx(expected, abs=1e-2 if may_round else 1e-9)


@pytest.mark.parametrize(("n", "p", "K"), [(9001, 14, 26), (2999, 100, 3), (1203, 500, 20), (3001, 40, 45)])
def test_products_by_strips_and_blocks_agree_with_plain_ones(n, p, K):
    design, rng = design_of(blobs(n=n, p=p, K=K), "multinomial"), np.random.default_rng(0)
    D, alpha = rng.normal(size=design.shape), rng.normal(size=(K, n))
    assert np.allclose(design.scores(D), D @ design.X.T, rtol=0, atol=1e-9)
    assert np.allclose(design.correlations(alpha), alpha @ design.X, rtol=0, atol=1e-9)


@pytest.mark.parametrize("size", [1e-60, 1, 1e60])
@pytest.mark.parametrize("shape", [(30,), (30, 4)])
def test_a_factor_in_single_precision_solves_at_any_scale(size, shape):
    rng = np.random.default_rng(0)
    B, units, x = rng.normal(size=(90, 30)), np.logspace(-20, 20, 30), size * rng.normal(size=shape)
    H = B.T @ B * units * units[:, None]
    assert pytest.approx(x, abs=1e-4 * size) == (Factor.from_gram(H, is_rough=True)(H @ (x.T / units).T).T * units).T
    assert Factor.from_gram(np.array([[1.0, 2], [2, 1]]), is_rough=True) is None


@pytest.mark.parametrize("shape", [(20_000,), (3, 20_000)])
def test_thinned_rows_are_about_as_many_as_asked_and_stand_for_all(shape):
    bends = np.random.default_rng(0).lognormal(0, 2, shape) * (np.arange(20_000) % 2)
    kept = thinned(bends, 1000)
    assert np.count_nonzero(kept, axis=-1) == pytest.approx(1000, rel=0.1)
    assert kept.sum(axis=-1) == pytest.approx(bends.sum(axis=-1), rel=0.1) and not kept[..., ::2].any()


def test_momentum_halves_the_epochs_of_a_stiff_multinomial_problem(monkeypatch):
    data, epochs = blobs(n=400, p=30, K=7, spread=0.4), counted(monkeypatch, descent.ClassState, "epoch")
    solve(data, C=3, loss="multinomial", tol=1e-4, method="coordinate_descent")
    with_momentum = len(epochs)
    monkeypatch.setattr(descent, "PLAIN_EPOCHS", np.inf)
    solve(data, C=3, loss="multinomial", tol=1e-4, method="coordinate_descent")
    assert with_momentum < (len(epochs) - with_momentum) / 2


@pytest.mark.parametrize("unit", [1e-40, 1e-10, 1e10, 1e40])
def test_the_compiled_product_with_the_hessian_holds_in_any_units(unit):
    data, rng = blobs(n=1000, p=60, K=8), np.random.default_rng(0)
    design = design_of(rs.Dataset(unit * data.X, data.y), "multinomial")
    q, D = rng.dirichlet(np.ones(8), 1000).T, rng.normal(size=design.shape) * (np.arange(61) < 60)
    f = D @ design.X.T
    expected = (q * (f - (q * f).sum(axis=0))) @ design.X
    found = Curvature(design, q, design.cost, np.zeros(design.shape), may_round=True).times(D)
    assert (found - expected)[:, :60] / unit**2 == pytest.approx(0, abs=1e-2)


def test_a_step_in_the_intercepts_alone_solves_their_equations():
    design, rng = design_of(blobs(K=5), "multinomial"), np.random.default_rng(0)
    H = Curvature(design, rng.dirichlet(np.ones(5), design.n).T, design.cost, rng.random(design.shape))
    g = rng.normal(size=design.shape)
    D = H.for_intercepts(g)
    assert not D[:, :-1].any() and H.times(D)[:, -1] == pytest.approx(g[:, -1])


def test_following_few_entries_along_a_step_gives_the_whole_projection():
    design, rng = design_of(blobs(n=300, K=7), "crammer_singer"), np.random.default_rng(0)
    theta, before = rng.normal(size=design.shape), np.zeros((7, 300))
    rows = class_rows.ProjectedRows(design, theta, before, 2.0)
    for length in (1.0, 0.3, 0.01):
        D = rng.normal(size=design.shape)
        rows.along(D)(length)
        rows.move(length)
        theta = theta + length * D
        fresh = class_rows.ProjectedRows(design, theta, before, 2.0)
        assert rows.p == pytest.approx(fresh.p, abs=1e-12) and pytest.approx(fresh.V, abs=1e-9) == rows.V


def test_entries_about_to_be_held_spare_newton_many_short_steps(monkeypatch):
    data, steps = blobs(n=500, p=40, K=10, spread=0.3), counted(monkeypatch, Subproblem, "move")
    solve(data, C=100, tol=1e-4, method="newton")
    with_barrier = len(steps)
    monkeypatch.setattr(class_rows, "BARRIER", 0)
    solve(data, C=100, tol=1e-4, method="newton")
    assert with_barrier < 0.8 * (len(steps) - with_barrier)


def test_descent_needs_no_more_epochs_for_a_huge_C_once_the_classes_part(monkeypatch):
    epochs = counted(monkeypatch, descent.ClassState, "epoch")
    solve(documents(n=400), C=1e9, tol=1e-4, method="coordinate_descent")
    assert len(epochs) < 200


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("order", "CF")
def test_descent_on_dense_rows_agrees_with_descent_on_sparse_ones(loss, order):
    data, params = blobs(n=400, p=30, K=7, spread=0.4), {"loss": loss, "C": 0.05, "method": "coordinate_descent"}
    one, two = (solve(rs.Dataset(X, data.y), **params) for X in (data.X.copy(order), sp.csr_array(data.X)))
    assert one.objective == pytest.approx(two.objective, rel=2e-6)
