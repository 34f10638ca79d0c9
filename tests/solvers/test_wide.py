"""Wide problems are solved at the size of their rows, or as a soft margin."""

import math

import numpy as np
import pytest

import robustsep as rs
from robustsep.operators.factor import Factor
from robustsep.solvers import conic
from robustsep.solvers.interior_point import program
from tests.support.problems import documents

BY_ROWS = [
    ("box", {}),
    ("convex_hull", {"norm": math.inf}),
    ("reduced_hull", {"norm": math.inf, "mu": 0.05}),
    ("erm", {"loss": "hinge", "penalty": "l1"}),
    ("erm", {"loss": "hinge", "penalty": "l1", "intercept": False}),
    ("erm", {"loss": "hinge", "penalty": "elastic_net"}),
    ("erm", {"loss": "logistic", "penalty": "l1", "C": 10}),
    ("erm", {"loss": "epsilon_insensitive", "penalty": "l1"}),
    ("robust_soft_margin", {"rho": 0.02}),
    ("robust_soft_margin", {"rho": np.linspace(0.01, 0.1, 300), "penalty": "l1"}),
    ("robust_soft_margin", {"rho": np.linspace(0, 0.05, 40)[:, None], "loss": "squared_hinge"}),
    ("robust_soft_margin", {"rho_below": 0.01, "rho_above": 0.05}),
]


@pytest.fixture
def sizes(monkeypatch):
    """The sizes of the systems that are factorised."""
    seen, factorise = [], Factor.from_gram
    monkeypatch.setattr(Factor, "from_gram", lambda H: seen.append(len(H)) or factorise(H))
    return seen


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize(("name", "params"), BY_ROWS)
def test_systems_have_the_size_of_the_rows(name, params, is_sparse, sizes):
    data = documents(40, 300, words=60)
    data = data if is_sparse else rs.Dataset(data.X.toarray(), data.y, data.sample_weight)
    solution = rs.solve(name, data, solver="native", **params)
    assert solution.status == "optimal"
    assert max(sizes) <= 2 * data.n
    assert 0 < np.count_nonzero(solution.w) < data.p


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("slack_lp", {}),
        ("erm", {"loss": "squared_hinge", "penalty": None}),
        ("reduced_hull", {}),
        ("reduced_hull", {"mu": 0.1}),
        ("robust_soft_margin", {"uncertainty": "sphere", "rho": 0.01}),
        ("robust_soft_margin", {"uncertainty": "sphere", "rho": 1.0}),  # the optimum is w = 0
        ("robust_soft_margin", {"uncertainty": "sphere", "rho": 0.04, "C": 0.1, "intercept": False}),
    ],
)
def test_large_sparse_problems_are_solved_as_soft_margins(name, params, sizes):
    assert rs.solve(name, documents(1100, 3000), **params).status == "optimal"
    assert sizes == []


@pytest.mark.parametrize(("name", "params"), BY_ROWS)
def test_systems_have_the_size_of_the_features(name, params, sizes, monkeypatch):
    monkeypatch.setattr(program, "MAX_QR_WORK", 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 70))
    data = rs.Dataset(X, X[:, :5].sum(axis=1) > 0)
    if np.ndim(rho := params.get("rho")):
        params = params | {"rho": np.resize(rho, 70 if rho.ndim == 1 else (120, 1))}
    solution = rs.solve(name, data, solver="native", **params)
    assert solution.status == "optimal" and max(sizes) <= data.p + 2
    assert solution.objective == pytest.approx(rs.build(name, data, **params).solve("CLARABEL"), rel=2e-6)


def test_general_solvers_are_not_started_on_a_system_that_fills_in():
    with pytest.raises(rs.InputError, match="too large for the general solvers"):
        rs.solve("robust_soft_margin", documents(6000, 6000, 100), uncertainty="sphere", rho=1.0, penalty=None)
    assert conic.unknowns_coupled(documents(6000, 6000, 2)) < conic.MAX_COUPLED
