"""Hull weights as points that a person can look at."""

from dataclasses import dataclass

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.errors import listing
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernel_structure import HardTube, KernelRisk
from robustsep.operators.rows import rows_of


@dataclass(frozen=True, eq=False, repr=False)
class CommonPoint:
    """A point in both classes' hulls: the mean of either class's `rows` under their `weights`.

    Without an intercept the weights add up to 1 over both classes, and the yᵢxᵢ average to the origin.
    A point of a kernel's feature space has no coordinates to show, so there `point` is empty.
    """

    point: Array
    rows: Array
    weights: Array
    signs: Array

    def __repr__(self) -> str:
        positive, negative = (
            listing(f"{weight:.4g} x row {row}" for row, weight in zip(self.rows[side], self.weights[side]))
            for side in (self.signs > 0, self.signs < 0)
        )
        point = listing((f"{value:.6g}" for value in self.point), 6) or "in feature space"
        has_one_hull = self.weights.sum() < 1.5
        claim = "the origin is in the hull of the yᵢxᵢ" if has_one_hull else f"the point ({point}) is in both hulls"
        return f"{claim}: positives {positive or '-'}; negatives {negative or '-'}"


def hull_points(problem: Problem, alpha: Array) -> tuple[Array, Array]:
    """x₊ and x₋. Without an intercept they are the point of the one hull, and the origin."""
    rows, y = rows_of(problem.data.X), problem.data.y
    if not problem.structure.intercept:
        return rows.tdot(alpha * y), np.zeros(rows.p)
    return rows.tdot(alpha * (y > 0)), rows.tdot(alpha * (y < 0))


def common_point(problem: Problem, alpha: Array) -> CommonPoint | None:
    """Return the point that the weights name. A regression has no hulls: its multipliers are the proof."""
    if isinstance(problem.structure, HardTube):
        return None
    support = np.flatnonzero(alpha)
    rows = support if problem.kept is None else problem.kept[support]
    point = np.empty(0) if isinstance(problem.structure, KernelRisk) else hull_points(problem, alpha)[1]
    return CommonPoint(point, rows, alpha[support], problem.data.y[support])
