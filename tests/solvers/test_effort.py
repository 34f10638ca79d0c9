"""How much work the methods need on the kinds of problem that can hold them up. Steps are counted, never timed."""

import numpy as np
import pytest
import scipy.sparse as sp

import robustsep as rs
from benchmarks.generators import Synthetic
from robustsep.operators.factor import Factor
from robustsep.operators.rows import rows_of
from robustsep.solvers.plan import choice
from robustsep.solvers.reductions.row_space import RowSpace

pytestmark = pytest.mark.filterwarnings("error::robustsep.AccuracyWarning")


def labelled(X, noise, seed=0):
    rng = np.random.default_rng(seed)
    score = X @ rng.normal(size=X.shape[1])
    score = score + noise * score.std() * rng.normal(size=len(score))
    return rs.Dataset(X, score > np.median(score))


def correlated(n, p, share, seed=0):
    rng = np.random.default_rng(seed)
    common = rng.normal(size=(n, 5)) @ rng.normal(size=(5, p)) / np.sqrt(5)
    return np.sqrt(1 - share) * rng.normal(size=(n, p)) + np.sqrt(share) * common


def steps(solution):
    return sum(not step.checked for step in solution.history)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic", "epsilon_insensitive"])
def test_descent_takes_the_same_steps_on_dense_and_sparse_rows(loss, intercept):
    X = correlated(120, 900, share=0)
    X *= np.random.default_rng(1).random(X.shape) < 0.22  # so that neither storage is converted
    y = labelled(X, noise=0.3).y * 2.0 - 1
    settings = {"loss": loss, "C": 0.1, "intercept": intercept, "method": "coordinate_descent"}
    dense, sparse = (rs.solve("erm", rs.Dataset(rows, y), **settings) for rows in (X, sp.csr_array(X)))
    assert dense.status == sparse.status == "optimal"
    assert dense.w == pytest.approx(sparse.w, abs=1e-9)


@pytest.mark.parametrize(("n", "p", "C"), [(200, 1500, 100), (4000, 300, 1e-4)], ids=["wide", "small C"])
def test_easy_dense_problems_go_to_descent(n, p, C):
    answer = rs.solve("soft_margin", labelled(correlated(n, p, share=0), noise=0.3), C=C)
    assert (answer.status, answer.method) == ("optimal", "dual coordinate descent")


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_descent_soon_hands_over_a_stiff_tall_problem(loss):
    X = sp.random_array((8000, 1100), density=0.01, rng=0, format="csr")
    answer = rs.solve("erm", labelled(X, noise=1), loss=loss, C=100, tol=1e-4)
    assert (answer.status, answer.method) == ("optimal", "Newton")
    assert steps(answer) < 100


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_newton_is_not_held_up_by_separable_rows_and_a_large_cost(loss):
    data = labelled(correlated(1000, 200, share=0.9), noise=0)
    answer = rs.solve("erm", data, loss=loss, C=5000, tol=1e-4, method="newton")
    assert answer.status == "optimal" and steps(answer) < 70


@pytest.mark.parametrize(
    ("recipe", "loss"),
    [
        (Synthetic(1500, 6000, density=0.01, units=2, noise=0.05, seed=4), "squared"),
        (Synthetic(2700, 1700, density=0.09, units=4, noise=0, seed=1), "squared_hinge"),
    ],
    ids=["interpolating", "separating"],
)
def test_a_weak_l1_penalty_on_sparse_rows_does_not_stall_in_its_sweeps(recipe, loss):
    answer = rs.solve("erm", rs.Dataset(*recipe.generate()), loss=loss, penalty="l1", C=1e4, intercept=False)
    assert (answer.status, answer.method) == ("optimal", "Newton")
    assert steps(answer) < 120


def test_rare_features_do_not_make_logistic_steps_overshoot():
    X, y = Synthetic(12_356, 100_000, density=0.0005, units=2, seed=11).generate()
    answer = rs.solve("erm", rs.Dataset(X, y), loss="logistic", penalty="l1", C=10, tol=1e-4)
    assert answer.status == "optimal" and steps(answer) < 35


def test_a_rare_class_in_fairly_tall_sparse_rows_goes_to_descent():
    X = sp.random_array((3000, 1100), density=0.05, rng=0, format="csr")
    answer = rs.solve("erm", rs.Dataset(X, np.arange(3000) % 20 == 0), loss="squared_hinge", C=1e3, tol=1e-4)
    assert (answer.status, answer.method) == ("optimal", "dual coordinate descent")


def test_newton_hands_a_slow_many_class_problem_to_the_interior_point(monkeypatch):
    data = rs.Dataset(*Synthetic(3000, 20, classes=3).generate())
    unhurried = rs.solve("multiclass", data, C=100)
    monkeypatch.setattr(choice, "affordable_class_steps", lambda form: 2)
    hurried = rs.solve("multiclass", data, C=100)
    assert (unhurried.method, hurried.method) == ("augmented Lagrangian", "interior point")
    assert hurried.objective == pytest.approx(unhurried.objective, rel=2e-6)


def test_the_intercept_keeps_pace_with_descent_at_a_small_cost():
    X = sp.random_array((801, 8000), density=0.05, rng=0, format="csr") / 10
    data = rs.Dataset(X, np.arange(801) % 10 < 3)
    answer = rs.solve("soft_margin", data, C=1e-3, method="coordinate_descent")
    assert answer.status == "optimal" and steps(answer) < 60


@pytest.mark.parametrize("is_centred", [False, True])
@pytest.mark.parametrize("twin_distance", [None, 1e-7, 0], ids=["independent", "near twins", "twins"])
def test_the_row_space_keeps_every_score(twin_distance, is_centred):
    X = correlated(60, 1000, share=0.5) + 3
    if twin_distance is not None:
        X[1] = X[0] + twin_distance * X[1]
    space = RowSpace(rows_of(X), is_centred)
    assert (space.basis is None) == (twin_distance is None)
    u = np.random.default_rng(1).normal(size=space.coordinates.shape[1])
    w = space.weights(u)
    assert (X - space.centre) @ w == pytest.approx(space.coordinates @ u, abs=1e-9)
    assert w @ w == pytest.approx(u @ u, rel=1e-10)
    assert space.projected(w) == pytest.approx(u, abs=1e-9)


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
def test_a_rough_factor_solves_to_single_precision_in_any_units(scale):
    X = correlated(200, 30, share=0.5) * np.logspace(-3, 3, 30) * scale
    x = np.random.default_rng(1).normal(size=30) / abs(X).max(axis=0)
    assert Factor.from_gram(X.T @ X, is_rough=True)(X.T @ (X @ x)) == pytest.approx(x, rel=1e-2, abs=0)
