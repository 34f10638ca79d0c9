"""Solve a hand-written dual on its own, with a general solver."""

from dataclasses import replace

import numpy as np

from robustsep.checker.check import check
from robustsep.checker.point import Point
from robustsep.data.arrays import LARGEST_VALUE, Array
from robustsep.data.dataset import Dataset
from robustsep.modelling.formulation import Problem
from robustsep.modelling.structures import Hull
from robustsep.solvers import conic
from robustsep.solvers.forms.posing import form_of, is_linear
from robustsep.solvers.reductions.row_space import is_rotatable
from robustsep.solvers.run import Run

# Beyond these, a general solver takes far longer than all the rest. An unused column costs it time too.
MAX_BYTES, MAX_FEATURES = 150_000 * conic.BYTES_PER_ENTRY, 30_000


def is_affordable(problem: Problem) -> bool:
    is_small = conic.bytes_needed(problem) <= MAX_BYTES and problem.data.p <= MAX_FEATURES
    return is_small and conic.unknowns_coupled(problem.data) <= conic.FEW_COUPLED


def dual_value(problem: Problem, point: Point, solver: str, run: Run) -> tuple[float | None, str]:
    """The dual's optimum, if the checker accepts its answer beside the primal `point`, and the solver used."""
    narrow, axes = _in_row_space(problem)
    dual = conic.build(narrow, "dual")
    solver = solver if solver in conic.SETTINGS and conic.can_take(dual, solver) else "clarabel"
    conic.run_solver(dual, solver, replace(run, options=conic.ONE_THREAD if solver == "clarabel" else {}))
    found = conic.read_point(narrow, dual)
    if not isinstance(problem.structure, Hull):
        point = replace(point, alpha=found.alpha)
    elif found.w is None:
        return None, solver
    else:  # the dual of a hull problem is a plane
        point = replace(point, w=found.w if axes is None else axes @ found.w)
    return float(dual.objective.value) if check(problem, point, run.tol).ok else None, solver


def _in_row_space(problem: Problem) -> tuple[Problem, Array | None]:
    """A problem that turning the axes leaves alone needs only n of them. Also those axes, if it was turned."""
    data = problem.data
    if data.is_sparse or data.p <= 2 * data.n or not (is_linear(problem) and is_rotatable(form_of(problem))):
        return problem, None
    axes, coordinates = np.linalg.qr(data.X.T)
    if abs(coordinates).max() > LARGEST_VALUE:
        return problem, None
    return replace(problem, data=Dataset(coordinates.T, data.y, data.sample_weight)), axes
