"""The first-order method for problems too large to factorise, against the interior point on small ones."""

import math

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import minimize

import robustsep as rs
from robustsep.solvers.pdhg.norm_cones import onto_box_cone, onto_round_cone
from tests.support.problems import documents

N, P = 500, 700
PROBLEMS = [
    ("box", {}),
    ("box", {"intercept": False}),
    ("convex_hull", {"norm": math.inf}),
    ("reduced_hull", {"norm": math.inf, "mu": 0.02}),
    ("erm", {"penalty": "l1"}),
    ("erm", {"penalty": "l1", "C": 20, "intercept": False}),
    ("erm", {"penalty": "elastic_net"}),
    ("erm", {"penalty": "l1", "loss": "epsilon_insensitive"}),
    ("robust_soft_margin", {"rho": 0.001}),
    ("robust_soft_margin", {"rho": 1.0}),  # the optimum is w = 0
    ("robust_soft_margin", {"rho": np.linspace(0, 0.004, P), "loss": "logistic"}),
    ("robust_soft_margin", {"rho": np.linspace(0, 0.002, N)[:, None], "penalty": "l1"}),
    ("robust_soft_margin", {"uncertainty": "sphere", "rho": 0.02, "loss": "squared_hinge"}),
    ("robust_soft_margin", {"uncertainty": "sphere", "rho": 5.0, "loss": "logistic"}),  # and here
    ("robust_soft_margin", {"uncertainty": "sphere", "rho": np.linspace(0, 0.05, N)[:, None], "penalty": "l1"}),
    ("robust_soft_margin", {"uncertainty": "ellipsoid", "rho": np.linspace(0, 0.05, P)}),
]


@pytest.mark.parametrize(("name", "params"), PROBLEMS)
def test_it_agrees_with_the_interior_point(name, params):
    data = documents(N, P, words=20)
    expected = rs.solve(name, data, method="interior_point", **params)
    answer = rs.solve(name, data, method="pdhg", **params)
    assert answer.status == "optimal"
    assert answer.objective == pytest.approx(expected.objective, rel=2e-6)


def test_a_dense_column_with_an_offset_does_not_stall_it():
    data = documents(1500, 2000)
    years = np.random.default_rng(0).normal(2000, 30, (data.n, 1))
    answer = rs.solve("erm", rs.Dataset(sp.hstack([data.X, years]), data.y), penalty="l1", C=3, method="pdhg")
    assert answer.status == "optimal"
    assert 0 < np.count_nonzero(answer.w) < data.n


@pytest.mark.parametrize("name", ["hard_margin", "box"])
def test_overlap_among_common_features_is_proved(name):
    rng = np.random.default_rng(0)
    X = sp.csr_array((np.ones(24_000), np.minimum(rng.zipf(1.3, 24_000), 4000), np.arange(0, 24_001, 4)))
    answer = rs.solve(name, rs.Dataset(X, rng.random(6000) < 0.5), solver="native")
    assert answer.status == "infeasible" and answer.certificate.proved


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("onto", "order"), [(onto_box_cone, 1), (onto_round_cone, 2)])
def test_the_cones_give_the_nearest_point(onto, order, seed):
    rng = np.random.default_rng(seed)
    (w, steps, axes), size, size_step = rng.uniform(0.1, 2, (3, 4)), 4 * rng.normal(), rng.uniform(0.1, 2)
    axes[0] = 0

    def distance(u):  # with the best size for this u
        return ((u - w) ** 2 / steps).sum() + max(np.linalg.norm(axes * u, order) - size, 0) ** 2 / size_step

    found, found_size, _ = onto(w, steps, size, size_step, axes, rng.uniform(0, 5))
    assert found_size == pytest.approx(max(np.linalg.norm(axes * found, order), size), abs=1e-9)
    assert distance(found) <= minimize(distance, w, bounds=[(0, None)] * 4).fun + 1e-9
