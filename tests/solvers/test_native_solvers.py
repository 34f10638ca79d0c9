"""Each native method on the shape that it is for, against the CVXPY builders."""

import functools

import numpy as np
import pytest
import scipy.sparse as sp
from robustsep.formulations.catalogue import lookup

import robustsep as rs
from robustsep.solvers.coordinate_descent.two_classes import solve_by_descent
from robustsep.solvers.forms.posing import form_of
from robustsep.solvers.plan import choice
from robustsep.solvers.run import History, Run
from tests.support.problems import documents, overlapping, separable

pytestmark = pytest.mark.filterwarnings("error::robustsep.AccuracyWarning")


@functools.cache
def sample(shape):
    rng = np.random.default_rng(0)
    if shape == "tall":
        X, y = overlapping(n=7000, p=8)
        X = X * 10.0 ** np.linspace(-1, 2, 8) + 3
    elif shape == "wide":
        X, y = overlapping(n=30, p=2100)
    else:
        n, p, density = {"sparse tall": (6000, 60, 0.15), "sparse wide": (700, 1500, 0.05)}[shape]
        X = sp.random_array((n, p), density=density, rng=rng, format="csr") / (3 if p > n else 1)
        score = X @ (rng.normal(size=p) * (np.arange(p) < 60))
        y = np.where(score + 0.5 * score.std() * rng.normal(size=n) > np.quantile(score, 0.7), 1, -1)
    return X, y, rng.integers(1, 4, len(y))


CASES = [
    ("tall", "hinge", "l2", "newton"),
    ("tall", "logistic", "l1", "newton"),
    ("tall", "squared_hinge", None, "newton"),
    ("tall", "squared", "elastic_net", "newton"),
    ("tall", "epsilon_insensitive", "l2", "newton"),
    ("tall", "hinge", "l1", "interior_point"),
    ("tall", "epsilon_insensitive", None, "interior_point"),
    ("wide", "hinge", "l2", "interior_point"),
    ("wide", "hinge", "l1", "interior_point"),
    ("wide", "logistic", "l1", "newton"),
    ("sparse tall", "logistic", "l2", "newton"),
    ("sparse tall", "hinge", "elastic_net", "newton"),
    ("sparse tall", "hinge", None, "interior_point"),
    ("sparse wide", "hinge", "l2", "coordinate_descent"),
    ("sparse wide", "logistic", "l2", "coordinate_descent"),
    ("sparse wide", "squared_epsilon_insensitive", "l2", "coordinate_descent"),
    ("sparse wide", "logistic", "l1", "newton"),
    ("sparse wide", "squared_hinge", "elastic_net", "newton"),
]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("shape", "loss", "penalty", "method"), CASES)
def test_the_builder_gives_the_answer_its_objective(shape, loss, penalty, method, intercept):
    X, y, weights = sample(shape)
    is_regression = "squared" in loss and "hinge" not in loss or "epsilon" in loss
    data = rs.Dataset(X, y + np.sin(np.arange(len(y))) * is_regression, weights)
    params = {"loss": loss, "penalty": penalty, "intercept": intercept}
    answer = rs.solve("erm", data, method=method, **params)
    assert answer.status == "optimal"
    # The builders evaluate the solver's points independently of the checker; weak duality does the rest.
    primal, dual = (rs.build("erm", data, side=side, **params) for side in ("primal", "dual"))
    sign, target = (1, data.y) if is_regression else (y, loss != "logistic")
    values = {
        "w": answer.w,
        "b": answer.b,
        "r": target - sign * answer.decision_function(X),
        "alpha": answer.alpha,
    }
    for side in (primal, dual):
        for variable in side.variables():
            variable.value = values[variable.name()]
        assert max((np.max(c.violation()) for c in side.constraints), default=0) < 1e-6
        assert side.objective.value == pytest.approx(answer.objective, rel=2e-6)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("reduced_hull", {"mu": 4e-4}),
        ("reduced_hull", {"mu": 0.05}),
        ("robust_soft_margin", {"rho": 0.05}),
        ("robust_soft_margin", {"rho": np.linspace(0, 0.2, 6000)[:, None], "uncertainty": "sphere"}),
    ],
)
def test_row_generation_agrees_with_the_whole_problem(name, params):
    data = rs.Dataset(*overlapping(n=6000, p=3))
    whole = rs.build(name, data, **params).solve(solver="CLARABEL")
    assert rs.solve(name, data, solver="native", **params).objective == pytest.approx(whole, rel=2e-6, abs=1e-8)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic"])
@pytest.mark.parametrize("size", [0.05, 0.3, 10])  # with the last, the optimum is w = 0
def test_an_ellipsoid_for_every_row(size, loss, intercept):
    X, y = overlapping(n=200, p=4)
    rng = np.random.default_rng(1)
    rho = size * rng.lognormal(size=X.shape) * (rng.random((200, 1)) < 0.9)
    data = rs.Dataset(X, y, rng.integers(1, 4, len(y)))
    params = {"uncertainty": "ellipsoid", "rho": rho, "loss": loss, "intercept": intercept}
    answer = rs.solve("robust_soft_margin", data, solver="native", **params)
    assert answer.status == "optimal" and answer.w.any() == (size < 10)
    assert answer.objective == pytest.approx(rs.build("robust_soft_margin", data, **params).solve("CLARABEL"), rel=2e-6)


@pytest.mark.parametrize("name", ["hard_margin", "sphere", "box", "convex_hull"])
def test_tall_hard_margins(name):
    X, y = separable(n=20_000, p=5)
    answer = rs.solve(name, rs.Dataset(X, y), solver="native")
    near = np.argsort(y * answer.decision_function(X))[:1500]
    assert len(answer.support) <= 7 and answer.status == "optimal"
    assert answer.objective == pytest.approx(rs.build(name, rs.Dataset(X[near], y[near])).solve("CLARABEL"), rel=2e-6)
    y[12345] *= -1
    spoiled = rs.solve("hard_margin", rs.Dataset(X, y), solver="native")
    assert spoiled.status == "infeasible" and 12345 in spoiled.witness.rows and len(spoiled.witness.rows) <= 7


def test_wide_sparse_hard_margins():
    X = sp.random_array((1200, 9000), density=0.006, rng=0, format="csr")
    y = np.arange(1200) % 2
    answer = rs.solve("hard_margin", rs.Dataset(X, y), method="coordinate_descent")
    assert answer.status == "optimal"
    twins = rs.solve("hard_margin", rs.Dataset(sp.vstack([X, X[[8]]]), np.r_[y, 1]))
    assert twins.status == "infeasible" and twins.witness.rows.tolist() == [8, 1200]


def test_near_duplicate_rows_do_not_hold_up_dual_descent():
    data = documents(3000, 20_000, words=40)
    twins = data.X[:10] + 0.03 * data.X[10:20]
    data = rs.Dataset(sp.vstack([data.X, twins]), np.r_[data.y, ~data.y[:10]])
    form = form_of(lookup("soft_margin").pose(data, {"C": 100}))
    assert solve_by_descent(form, Run(1e-6, History("descent")), None, max_passes=400).gap <= 1e-6


def test_a_stalled_method_hands_over():
    data = rs.Dataset(*sample("sparse tall")[:2])
    form = form_of(lookup("soft_margin").pose(data, {"C": 100}))
    assert choice.descent(form)
    assert solve_by_descent(form, Run(1e-6, History("descent")), None, choice.affordable_passes(form)).gap > 1e-6
    assert rs.solve("soft_margin", data, C=100, solver="native").status == "optimal"


def test_a_warm_start_is_used_and_changes_nothing_else():
    data = rs.Dataset(*sample("sparse tall"))
    solve = functools.partial(rs.solve, "erm", data, loss="logistic")
    cold = solve(C=1.1)
    assert solve(C=1.1, start=solve(C=1.0)).objective == pytest.approx(cold.objective, rel=2e-6)
    assert solve(C=1.1, start=cold, tol=1e-3, time_limit=1e-9).status == "optimal"


def test_a_lasso_on_nearly_dependent_columns():
    rng = np.random.default_rng(0)
    t = rng.uniform(1, 2, 8000)
    data = rs.Dataset(np.vander(t, 9)[:, :-1], np.sin(9 * t) + 0.5 * rng.normal(size=len(t)) > 0)
    assert (
        rs.solve("erm", data, loss="logistic", penalty="l1", C=3, intercept=False, solver="native").status == "optimal"
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sets", [{}, {"uncertainty": "ellipsoid"}, {"uncertainty": "budget", "budget": 1}])
def test_a_full_one_hot_category_beside_error_bars_needs_no_penalty(sets, seed):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=(60, 2)), np.eye(3)[rng.integers(0, 3, 60)]]
    y = np.sign(X[:, 0] + 1.5 * rng.normal(size=60))
    rho = np.array([0.1, 0.1, 0, 0, 0])
    full, reduced = (
        rs.solve("robust_soft_margin", rs.Dataset(X[:, :p], y), loss="logistic", penalty=None, rho=rho[:p], **sets)
        for p in (5, 4)
    )
    assert full.status == "optimal"
    assert full.objective == pytest.approx(reduced.objective, rel=1e-6)
    assert abs(full.w).max() < 10
