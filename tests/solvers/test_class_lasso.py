"""The multinomial loss with an L1 term on sparse rows, by the proximal Newton method."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import minimize_scalar

import robustsep as rs
from benchmarks.generators import Synthetic
from robustsep.solvers.newton import class_sweeps
from robustsep.solvers.newton.class_lasso import best_shifts

pytestmark = pytest.mark.filterwarnings("error::robustsep.AccuracyWarning")


def texts(seed=0, classes=4, **traits):
    return Synthetic(1200, 1200, density=0.04, classes=classes, seed=seed, **traits).generate()


def solved(X, y, sample_weight=None, **params):
    answer = rs.solve(
        "multiclass", rs.Dataset(X, y, sample_weight), **{"loss": "multinomial", "penalty": "l1"} | params
    )
    assert (answer.status, answer.method) == ("optimal", "proximal Newton")
    assert answer.certificate.proved
    return answer


@pytest.mark.parametrize("seed", range(12))
def test_random_problems_are_certified_in_few_steps(seed):
    rng = np.random.default_rng(seed)
    X, y = texts(seed, classes=3 + seed % 4, units=rng.choice([0, 2]), noise=rng.choice([0, 1]))
    penalty = {"penalty": "elastic_net", "l1_ratio": rng.uniform(0.05, 0.95)} if seed % 3 == 0 else {}
    weights = rng.lognormal(size=len(y)) if seed % 2 else None
    answer = solved(X, y, weights, C=10 ** rng.uniform(-2, 3), intercept=bool(rng.integers(2)), **penalty)
    assert len(answer.history) < 50


def test_it_agrees_with_the_augmented_lagrangian_on_the_same_numbers():
    X, y = Synthetic(500, 800, density=0.15, classes=4).generate()
    sparse = solved(X, y, C=3, tol=1e-9)
    dense = rs.solve("multiclass", rs.Dataset(X.toarray() + 1, y), loss="multinomial", penalty="l1", C=3, tol=1e-9)
    assert dense.method == "augmented Lagrangian"
    assert sparse.objective == pytest.approx(dense.objective, rel=1e-8)


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_units_beyond_single_precision_give_the_same_model(scale):
    X, y = texts()
    plain, scaled = solved(X, y, C=2, intercept=False), solved(X * scale, y, C=2 / scale, intercept=False)
    assert scaled.objective * scale == pytest.approx(plain.objective, rel=2e-6)


def test_empty_columns_and_a_text_filed_under_two_classes_are_no_obstacle():
    X, y = texts(noise=0)
    X = sp.hstack([sp.vstack([X, X[:30]]), sp.csr_array((1230, 50))], format="csr")
    answer = solved(X, np.r_[y, (y[:30] + 1) % 4], C=300)
    assert not answer.w[:, -50:].any()


def test_with_no_room_for_lists_every_weight_uses_its_whole_column(monkeypatch):
    X, y = texts()
    listed = solved(X, y, C=30)
    monkeypatch.setattr(class_sweeps, "LIST_ROOM", 0)
    assert solved(X, y, C=30).objective == pytest.approx(listed.objective, rel=2e-6)


def test_a_warm_start_saves_steps():
    X, y = texts()
    assert len(solved(X, y, C=12, start=solved(X, y, C=10)).history) < len(solved(X, y, C=12).history)


@pytest.mark.parametrize("classes", [3, 4, 7, 20])
@pytest.mark.parametrize(("l1", "l2"), [(1, 0), (1, 0.01), (0.3, 0.7)])
def test_the_best_shift_minimises_the_penalty(classes, l1, l2):
    W = np.random.default_rng(classes).normal(1, 2, size=(classes, 10))
    for w, shift in zip(W.T, best_shifts(W, l1, l2)):

        def penalty(c, w=w):
            return l1 * abs(w - c).sum() + l2 / 2 * ((w - c) ** 2).sum()

        assert penalty(shift) <= minimize_scalar(penalty).fun + 1e-12
