"""Any installed CVXPY solver may be named, and is given the problem as it was written."""

import subprocess
import sys

import cvxpy as cp
import pytest

import robustsep as rs
from robustsep.solvers import conic
from robustsep.solvers.run import History, Run

IRIS = rs.load("iris", classes=["versicolor", "virginica"])


def flat_margin(data, C=10.0):
    w, b = cp.Variable(data.p, name="w"), cp.Variable(name="b")
    hinge = cp.pos(1 - cp.multiply(2.0 * (data.y == data.y[-1]) - 1, data.X @ w + b))
    return cp.Problem(cp.Minimize(cp.norm_inf(w) + C * cp.sum(hinge)))


@pytest.mark.parametrize("solver", ["highs", "scipy"])
def test_a_solver_that_takes_bounds_gets_no_inferred_ones(solver):
    problem = flat_margin(IRIS)
    conic.run_solver(problem, solver, Run(1e-6, History("")))
    assert problem.objective.value == pytest.approx(flat_margin(IRIS).solve(solver="CLARABEL"), rel=1e-6)


@pytest.mark.parametrize("solver", ["highs", "osqp"])
def test_a_quadratic_programme_is_solved(solver):
    answer = rs.solve("svr", rs.load("line"), solver=solver)
    assert (answer.status, answer.solver) == ("optimal", solver)


def test_a_solver_without_settings_of_ours_is_taken():
    assert rs.solve("slack_lp", IRIS, solver="SCIPY").objective == pytest.approx(5.6)


MANY_ROWS = """
import numpy as np, robustsep as rs
data = rs.Dataset(np.random.default_rng(0).normal(size=(5000, 3)), np.arange(5000) % 7)
for loss in ("crammer_singer", "multinomial"):
    rs.solve("multiclass", data, loss=loss, solver="clarabel", solver_options={"max_iter": 1})
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's record of the peak")
def test_compiling_many_classes_takes_memory_in_step_with_the_rows():
    kilobytes = subprocess.run([sys.executable, "-c", MANY_ROWS], capture_output=True, check=True).stdout
    assert int(kilobytes) < 1_000_000
