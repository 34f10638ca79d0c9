"""What every loss of many classes provides.

A row's loss depends on its leads fₖ − f_y, by which each class outscores its own. It is
    max over p in the simplex of  Σ pₖ leadₖ + reward(p),
so the reward is minus the conjugate. A row of cost C c has the multipliers α = C c (e_y − p).
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from robustsep.data.arrays import Array


class ClassLoss(ABC):
    name: ClassVar[str]
    is_smooth: ClassVar[bool]
    is_log_lipschitz: ClassVar[bool] = False  # whether raising every lead by e multiplies it by at most exp(e)

    @abstractmethod
    def highest(self, f: Any, own: Array) -> Any:
        """Return each row's loss plus f_y, in CVXPY. `own` has a 1 at each row's class."""

    @abstractmethod
    def reward(self, p: Any, own: Array) -> Any:
        """Return each row's reward, in CVXPY."""

    @abstractmethod
    def value(self, leads: Array, y: Array) -> Array:
        """Return each row's loss. Nothing cancels, so a tiny loss keeps its digits."""

    @abstractmethod
    def rewards_at_least(self, rivals: Array, cost: Array, drift: Any) -> Array:
        """Bound costᵢ reward(pᵢ) from below. `rivals` is cost · p without p_y, known to within the share `drift`.

        That is a number or one for each row, and at most 1/2.
        """

    @abstractmethod
    def distribution(self, U: Array) -> Array:
        """Return p for each column of scores: the slope of a smooth loss, or else the conjugate's prox."""


def rival_leads(leads: Array, y: Array) -> Array:
    """Return a copy of the leads in which each row's own class can never be the greatest."""
    rivals = leads.copy(order="F")  # NumPy reduces across short rows far faster in this layout
    rivals[np.arange(len(y)), y] = -np.inf
    return rivals


def row_sums(table: Array) -> Array:
    """Add up each row. A product is several times faster than a sum along short rows."""
    return table @ np.ones(table.shape[1])
