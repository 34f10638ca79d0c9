"""The way back from a general solver, which sees a kernel problem as a linear one on the features Φ."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from formulations import convex_hull
from formulations.dataset import Dataset
from formulations.record import Problem
from robustsep.certificates.point import Point


def point_of(problem: Problem, values: Mapping[str, Any]) -> Point:
    if values.get("alpha") is None:
        return Point()
    shape, alpha = problem.structure, np.array(values["alpha"], dtype=float)
    b = values.get("r" if shape.mass else "b", 0.0)
    if b is None:
        return Point(alpha=alpha)
    return Point(alpha * shape.sign_and_target(problem.data)[0], -float(b) if shape.mass else float(b), alpha)


def hulls_of(problem: Problem) -> Problem:
    """The distance between the classes' hulls in feature space."""
    mapped = Dataset(problem.structure.gram.features(), problem.data.y)
    return convex_hull.FORMULATION.pose(mapped, {"intercept": problem.structure.intercept})
