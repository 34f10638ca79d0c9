"""The multinomial logistic loss, log Σₖ exp fₖ − f_y. Its reward is the entropy of p."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.losses.class_loss import ClassLoss, rival_leads, row_sums
from robustsep.data.arrays import Array

BELOW_ONE = 1 - 2.0**-53


@dataclass(frozen=True)
class Multinomial(ClassLoss):
    name = "multinomial"
    is_smooth = is_log_lipschitz = True

    def highest(self, f: Any, own: Array) -> Any:
        return cp.log_sum_exp(f, axis=1)

    def reward(self, p: Any, own: Array) -> Any:
        return cp.sum(cp.entr(p), axis=1)

    def value(self, leads: Array, y: Array) -> Array:
        rivals = rival_leads(leads, y)
        top = np.maximum(rivals.max(axis=1), 0)
        rivals -= top[:, None]
        return top + np.log1p(np.expm1(-top) + np.exp(rivals, out=rivals).sum(axis=1))

    def rewards_at_least(self, rivals: Array, cost: Array, drift: Any) -> Array:
        sent = row_sums(rivals)
        p = rivals / cost[:, None]
        of_rivals = -np.einsum("ik,ik->i", p, np.log(np.maximum(p, 1e-300)))
        # The own class's term is concave in what the rivals hold, so it is least at an end of that range.
        ends = (np.minimum(sent / cost * (1 + side * drift), 1) for side in (-2, 2))
        of_own = np.minimum(*((end - 1) * np.log1p(-np.minimum(end, BELOW_ONE)) for end in ends))
        return np.maximum(cost * (of_rivals + of_own) * (1 - 2 * drift) - 2 * drift * sent, 0)

    def distribution(self, U: Array) -> Array:
        p = U - U.max(axis=0)
        np.exp(np.maximum(p, -200, out=p), out=p)  # subnormal numbers would slow every product
        p /= p.sum(axis=0)
        return p
