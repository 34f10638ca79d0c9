"""A linear SVM is a kernel SVM with K = XXᵀ, so SMO solves it, at a cost that does not grow with the features.

That is the way for few rows with many features, and for the parts of a job that share one K.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

from robustsep.atoms.losses import HINGE
from robustsep.atoms.losses.loss import Pieces
from robustsep.atoms.penalties.elastic_net import L2
from robustsep.checker.point import Point
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernel_structure import KernelRisk
from robustsep.modelling.kernels import Gram, Kernel
from robustsep.modelling.structures import Risk
from robustsep.operators.rows import Rows, rows_of
from robustsep.solvers.run import Run

FIXED_WORK = 4e6  # of a linear method, in nanoseconds as SMO counts them
FACTOR_WORK = 0.15  # for each of the rows × unknowns² of its factorisations
PASS_WORK = 50  # for each entry of X, over all of its passes


def is_linear_svm(problem: Problem) -> bool:
    shape = problem.structure
    if type(shape) is not Risk or problem.data.is_remote:
        return False
    is_hinge_or_tube = shape.loss == HINGE or shape.loss.pieces == Pieces(-1.0, 1.0, shape.loss.pieces.eps)
    return is_hinge_or_tube and shape.penalty == L2 and shape.uncertainty is None


def propose_on_gram(problem: Problem, run: Run, cache_bytes: float) -> Iterator[Point]:
    """Yield the planes that SMO finds on the Gram matrix.

    It is slow where the classes overlap in few dimensions, so unless it was named it gets a linear method's work.
    """
    from robustsep.solvers.smo.blocks import propose_by_smo

    shape, rows = problem.structure, rows_of(problem.data.X)
    in_kernel = KernelRisk(Gram(Kernel("linear"), problem.data.X), shape.loss, shape.C, shape.intercept)
    max_work = math.inf if run.method else _work_of_linear_method(rows)
    start = run.start and Point(alpha=run.start.alpha)
    points = propose_by_smo(replace(problem, structure=in_kernel), replace(run, start=start), cache_bytes, max_work)
    for point in points:
        yield Point(rows.tdot(point.w), point.b, point.alpha)


def _work_of_linear_method(rows: Rows) -> float:
    factorisations = 0 if rows.is_sparse else FACTOR_WORK * rows.n * min(rows.n, rows.p) ** 2
    return FIXED_WORK + PASS_WORK * rows.entries + factorisations
