"""At a large C, margins just short of 1 cost more than stretching the plane until they reach it."""

import numpy as np

from robustsep.atoms.penalties.penalty import Penalty
from robustsep.data.arrays import Array

QUANTILES = (0.5, 0.9, 0.99, 1.0)  # of the shortfalls, each of which is tried


def best_stretch(penalty: Penalty, w: Array, cost: Array, shortfalls: Array, is_slight: Array) -> tuple[float, float]:
    """Return the best factor for the plane under the hinge loss, and the objective then.

    `shortfalls` is 1 less each row's margin. Only the rows that are short and `is_slight` suggest factors.
    """
    is_short = shortfalls > 0
    cost, margins = cost[is_short], 1 - shortfalls[is_short]
    norm_term = penalty.norm_change(0 * w, w) if penalty.norm_weight else 0.0
    square_term = penalty.l2 / 2 * np.vdot(w, w)

    def value(factor: float) -> float:
        return float(factor * norm_term + factor**2 * square_term + cost @ np.maximum(1 - factor * margins, 0))

    slight = shortfalls[is_short & is_slight & (shortfalls < 0.5)]
    factors = (1 + 2.0**-50) / (1 - np.quantile(slight, QUANTILES)) if len(slight) else ()
    objective, factor = min((value(factor), factor) for factor in (1.0, *factors))
    return float(factor), objective
