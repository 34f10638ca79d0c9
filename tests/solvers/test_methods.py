"""Every method against every problem that it accepts, on a grid."""

import functools
import math

import numpy as np
import pytest
import scipy.sparse as sp
from robustsep.formulations.catalogue import lookup

import robustsep as rs
from robustsep.atoms.losses import CLASS_LOSSES, LOSSES
from robustsep.solvers.plan.table import METHODS, PLAN
from tests.support.problems import overlapping, regression, separable, three_classes

pytestmark = pytest.mark.filterwarnings("error::robustsep.AccuracyWarning")

N, P = 90, 5
RNG = np.random.default_rng(0)
CELLS = RNG.uniform(0, 0.1, (N, P))
ROOT = RNG.normal(size=(P, P))
BOUNDS = ((0, -np.inf, 0.05, -0.1, -np.inf), (0.3, 0, np.inf, 0.1, np.inf))
PENALTIES = {
    "l2": {},
    "l1": {"penalty": "l1"},
    "elastic net": {"penalty": "elastic_net"},
    "groups": {"penalty": "group_lasso", "feature_groups": (0, 0, 1, 1, 2)},
    "none": {"penalty": None},
}
PENALTIES |= {f"{name} in bounds": params | {"bounds": BOUNDS} for name, params in PENALTIES.items()}
SETS = {
    "box": {"rho": 0.05},
    "box by cell": {"rho": CELLS},
    "lopsided box": {"rho_below": 0.1, "rho_above": CELLS[0]},
    "sphere by row": {"uncertainty": "sphere", "rho": CELLS[:, :1]},
    "ellipsoid": {"uncertainty": "ellipsoid", "rho": CELLS[0]},
    "ellipsoid by cell": {"uncertainty": "ellipsoid", "rho": CELLS},
    "budget": {"uncertainty": "budget", "rho": 0.1, "budget": 2.5},
    "covariance": {"uncertainty": "ellipsoid", "rho": 0.05, "covariance": ROOT @ ROOT.T},
}
PROBLEMS = {
    **{name: (name, separable, {}) for name in ("feasibility", "hard_margin", "sphere", "box", "convex_hull")},
    "convex_hull, max-norm": ("convex_hull", separable, {"norm": math.inf}),
    "reduced_hull": ("reduced_hull", overlapping, {"mu": 0.035}),
    "reduced_hull, max-norm": ("reduced_hull", overlapping, {"mu": 0.035, "norm": math.inf}),
    "equal spheres": ("robust_soft_margin", overlapping, {"uncertainty": "sphere", "rho": 0.1}),
    **{
        f"{loss}, {name}": ("erm", regression if kind.is_regression else overlapping, {"loss": loss} | params)
        for loss, kind in LOSSES.makers.items()
        for name, params in PENALTIES.items()
    },
    **{
        f"{loss}, {name}, {kind}": ("robust_soft_margin", overlapping, {"loss": loss} | PENALTIES[name] | sets)
        for kind, sets in SETS.items()
        for loss, name in (
            ("hinge", "l2"),
            ("logistic", "l1"),
            ("squared_hinge", "groups in bounds"),
            ("hinge", "none"),
        )
    },
    **{
        f"{loss}, {penalty}": ("multiclass", three_classes, {"loss": loss, "penalty": penalty})
        for loss in CLASS_LOSSES.makers
        for penalty in ("l2", "l1", "elastic_net", "group_lasso", "nuclear")
    },
    "kernel_svm": ("kernel_svm", overlapping, {"C": 3}),
    "kernel_svm, hard": ("kernel_svm", separable, {"C": math.inf}),
    "kernel_svr": ("kernel_svr", regression, {"kernel": "poly", "degree": 2, "coef0": 1}),
    "one_class": ("one_class", overlapping, {"nu": 0.3}),
}


def posed(key, layout=np.asarray):
    name, make, params = PROBLEMS[key]
    X, y = make(n=N, p=P)
    return name, rs.Dataset(layout(X), y, 1 + np.arange(N) % 2), params


def methods_for(key):
    name, data, params = posed(key)
    problem = lookup(name).pose(data, params)
    return [method for method in METHODS if any(step.algorithm == method and step.accepts(problem) for step in PLAN)]


@functools.cache
def optimum(key, intercept):
    name, data, params = posed(key)
    return rs.build(name, data, **params | intercept_of(name, intercept)).solve("CLARABEL")


def intercept_of(name, intercept):
    return {} if name in ("one_class", "reduced_hull") else {"intercept": intercept}


GRID = [(key, method) for key in PROBLEMS for method in methods_for(key)]


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize(("layout", "intercept"), [(np.asarray, True), (sp.csr_array, False)], ids=["dense", "sparse"])
@pytest.mark.parametrize(("key", "method"), GRID)
def test_a_method_solves_what_it_accepts(key, method, layout, intercept):
    name, data, params = posed(key, layout)
    answer = rs.solve(name, data, method=method, **params | intercept_of(name, intercept))
    assert (answer.status, answer.solver, answer.certificate.proved) == ("optimal", "native", True)
    assert answer.objective == pytest.approx(optimum(key, intercept), rel=2e-6, abs=1e-8)


def test_the_grid_has_every_method():
    assert {method for _, method in GRID} == set(METHODS)


def test_a_method_that_does_not_take_the_problem_lists_those_that_do():
    name, data, params = posed("hinge, l1")
    with pytest.raises(rs.InputError, match="'smo' does not take erm.*These do: 'interior_point', 'pdhg'."):
        rs.solve(name, data, method="smo", **params)
    with pytest.raises(rs.InputError, match="No native method does"):
        rs.solve("robust_soft_margin", data, method="newton", uncertainty="budget", rho=CELLS, budget=2)


def test_a_methods_name_is_checked():
    name, data, _ = posed("hinge, l2")
    assert rs.solve(name, data, method="Interior point").status == rs.solve(name, data, method="auto").status
    with pytest.raises(rs.InputError, match="Did you mean 'newton'"):
        rs.solve(name, data, method="newtn")
    with pytest.raises(rs.InputError, match="cannot go with solver='scs'"):
        rs.solve(name, data, method="newton", solver="scs")
