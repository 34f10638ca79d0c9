"""True zeros, and a truly low rank, in what a general solver returns."""

import numpy as np

from robustsep.checker.point import Point
from robustsep.modelling.formulation import Problem
from robustsep.modelling.multiclass_parts import Nuclear
from robustsep.operators.rows import rows_of


def without_dust(problem: Problem, point: Point, share: float) -> Point:
    """The point without what is below `share` of the largest of its kind."""
    risk, W, b, alpha = problem.structure, point.w, point.b, point.alpha
    if not risk.loss.is_smooth:
        alpha = np.where(abs(alpha) > share * abs(alpha).max(), alpha, 0.0)
    if W is None:
        return Point(alpha=alpha)
    weights = problem.data.sample_weight
    typical = rows_of(problem.data.X).tdot_with_size(weights, weights)[1] / weights.sum()
    if isinstance(risk.penalty, Nuclear):
        U, s, Vt = np.linalg.svd(W, full_matrices=False)
        used = _matters(s * (abs(Vt) @ typical), share)
        W = (U[:, used] * s[used]) @ Vt[used]
    elif risk.penalty.l1:
        W = np.where(_matters(abs(W) * typical, share), W, 0.0)
    return Point(W, b - np.mean(b) + np.zeros(risk.classes), alpha)


def _matters(effect: np.ndarray, share: float) -> np.ndarray:
    """Effects are in the units of the scores, where the margin is 1."""
    return effect > share * max(effect.max(), 1e-2)
