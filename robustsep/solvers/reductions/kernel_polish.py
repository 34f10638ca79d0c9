"""The way back from a general solver, which sees a kernel problem as a linear one on the features Φ."""

from collections.abc import Iterator

import numpy as np

from robustsep.checker.point import Point
from robustsep.data.arrays import Array, dense
from robustsep.data.dataset import Dataset
from robustsep.formulations import convex_hull
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernel_structure import FreeMargin
from robustsep.solvers.forms.kernel_nu import point_of_weights


def points_from(problem: Problem, point: Point, tidy_alphas: list[Array]) -> Iterator[Point]:
    """The solver's w and b, with w written as Σ βᵢφ(xᵢ).

    Its multipliers nearly do that. They are often the less accurate, so free rows make up the difference.
    """
    shape, data = problem.structure, problem.data
    phi, sign, cap = shape.gram.features(), shape.sign_and_target(data)[0], shape.limits(data)[1]
    for alpha in tidy_alphas:
        beta, free = alpha * sign, np.flatnonzero((alpha != 0) & (abs(alpha) < cap * (1 - 1e-5)))
        if len(free):
            beta[free] += np.linalg.lstsq(dense(phi[free]).T, point.w - phi.T @ beta, rcond=1e-7)[0]
        if isinstance(shape, FreeMargin):
            yield point_of_weights(problem, beta)
            continue
        yield Point(beta, point.b, beta * sign + 0.0)
        yield Point(beta, point.b, alpha)
    if shape.mass and np.linalg.norm(point.w) < 1e-4 * shape.gram.lengths.max():  # w = 0 may be optimal
        yield Point(np.zeros(data.n), 0.0, point.alpha)


def hulls_of(problem: Problem) -> Problem:
    """The distance between the classes' hulls in feature space."""
    mapped = Dataset(problem.structure.gram.features(), problem.data.y)
    return convex_hull.FORMULATION.pose(mapped, {"intercept": problem.structure.intercept})
