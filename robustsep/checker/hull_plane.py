"""A hull problem's bounds depend on the direction of its plane alone. This judges where the plane lies."""

import numpy as np

from robustsep.checker.point import Point
from robustsep.checker.products import scores_with_sizes
from robustsep.data.arrays import Array
from robustsep.modelling.formulation import Problem
from robustsep.modelling.structures import Hull
from robustsep.operators.rows import rows_of


def placement_faults(problem: Problem, point: Point, tol: float) -> tuple[str, ...]:
    """A fault if the plane is not midway between the hulls, to within `tol` of their distance and rounding."""
    hull, data, plane = problem.structure, problem.data, point.rounded()
    if not isinstance(hull, Hull) or not hull.intercept or plane.w is None:
        return ()
    products, sizes, _ = scores_with_sizes(rows_of(data.X), plane.w)
    b, width = midway(problem, products)
    rounding = 4 * (data.p + 2) * np.finfo(float).eps * sizes.max()
    if abs(plane.b - b) <= tol * abs(width) + rounding:
        return ()
    return (f"the plane is not midway between the hulls: b is {plane.b:.12g}, and should be {b:.12g}",)


def midway(problem: Problem, products: Array) -> tuple[float, float]:
    """From the products Xw: the b that puts the plane midway between the hulls, and the space between them along w."""
    y, caps = problem.data.y, np.minimum(problem.structure.mu * problem.data.sample_weight, 1)
    positive = _least_mean(products[y > 0], caps[y > 0])
    negative = -_least_mean(-products[y < 0], caps[y < 0])
    return -(positive + negative) / 2, positive - negative


def _least_mean(margins: Array, caps: Array) -> float:
    """The least margin of a point in the hull, whose weights fill the caps from the lowest margin upwards."""
    order = np.argsort(margins)
    weights = np.diff(np.minimum(np.cumsum(caps[order]), 1), prepend=0)
    least = margins[order[0]]  # taken out first, since the weights add up to 1 only within rounding
    return float(least + weights @ (margins[order] - least))


def centred(problem: Problem, point: Point) -> Point:
    """The point with the b that suits its w, if it is a hull problem's."""
    if not isinstance(problem.structure, Hull) or not problem.structure.intercept:
        return point
    return Point(point.w, midway(problem, rows_of(problem.data.X).dot(point.w))[0], point.alpha)
