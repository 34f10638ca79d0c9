"""Crammer and Singer's loss, maxₖ ([k ≠ y] + fₖ) − f_y. Its reward is 1 − p_y. (Hsieh, "LIBLINEAR")"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.losses.class_loss import ClassLoss, rival_leads, row_sums
from robustsep.data.arrays import Array


@dataclass(frozen=True)
class CrammerSinger(ClassLoss):
    name = "crammer_singer"
    is_smooth = False

    def highest(self, f: Any, own: Array) -> Any:
        return cp.max(1 - own + f, axis=1)

    def reward(self, p: Any, own: Array) -> Any:
        return cp.sum(cp.multiply(1 - own, p), axis=1)

    def value(self, leads: Array, y: Array) -> Array:
        return np.maximum(1 + rival_leads(leads, y).max(axis=1), 0)

    def rewards_at_least(self, rivals: Array, cost: Array, drift: Any) -> Array:
        return row_sums(rivals) * (1 - 2 * drift)

    def distribution(self, U: Array) -> Array:
        # Project onto the simplex. Newton's method on the level at which to cut rises to it in a few steps.
        p = U - (U.max(axis=0) - 1)
        count = 0
        while True:
            np.maximum(p, 0, out=p)
            counts = (p > 0).sum(axis=0, dtype=np.int32)
            if counts.sum() == count:
                return p
            count = counts.sum()
            p -= np.maximum(p.sum(axis=0) - 1, 0) / counts
