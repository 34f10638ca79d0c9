"""The parts of the many-class methods against plain linear algebra, and the work that hard problems take."""

import numpy as np
import pytest
import scipy.sparse as sp
from robustsep.formulations.catalogue import lookup

import robustsep as rs
from robustsep.operators.rows import rows_of
from robustsep.solvers.coordinate_descent import many_classes as descent
from robustsep.solvers.forms.class_design import Design
from robustsep.solvers.forms.posing import any_form_of
from robustsep.solvers.newton import class_rows
from robustsep.solvers.newton.class_blocks import block_inverses
from robustsep.solvers.newton.class_hessian import Curvature
from robustsep.solvers.newton.class_subproblem import Subproblem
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
