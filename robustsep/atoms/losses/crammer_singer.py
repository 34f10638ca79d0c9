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
        below = U - U.max(axis=0)
        entries = np.flatnonzero(~(below <= -1))  # the others get nothing
        p = np.zeros(U.shape)
        p.put(entries, onto_simplices(below.take(entries), entries % U.shape[1], U.shape[1]))
        return p


def onto_simplices(values: Array, groups: Array, count: int) -> Array:
    """Project each of `count` groups of values onto the simplex.

    Newton's method on the level at which to cut rises to it in a few steps. (Michelot, 1986)
    """
    greatest = np.full(count, -np.inf)
    np.maximum.at(greatest, groups, values)
    p = values - greatest[groups] + 1
    kept, size = np.arange(len(p)), -1
    while len(left := np.flatnonzero(p > 0)) != size:
        kept, groups, p, size = kept[left], groups[left], p[left], len(left)
        p -= (np.bincount(groups, p)[groups] - 1) / np.bincount(groups)[groups]
    projection = np.zeros(len(values))
    projection[kept] = p
    return projection
