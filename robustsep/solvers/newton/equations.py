"""Solve one Newton equation after another by conjugate gradients, with the cheapest preconditioner that will do.

Nobody knows beforehand how many products a weak preconditioner will need. So the products are counted, and a better
one is made once they have cost a good share of it. That takes at most about twice the time of the best choice.
All costs are in the units of `Rows.gram_cost`.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from robustsep.data.arrays import Array
from robustsep.operators.krylov import Operator, conjugate_gradients

PRODUCT_OVERHEAD = 50_000
FEW_PRODUCTS = 9  # a preconditioner that costs no more is made at once
MIN_PRODUCTS, MAX_PRODUCTS = 3, 200  # in one solve; even a new preconditioner needs the first few
PATIENCE = 0.5  # the share of a preconditioner's cost to spend on products first
FRESH_GAIN = 3  # in accuracy, which comes cheaply with a new preconditioner of the best kind


class Preconditioner(NamedTuple):
    cost: float
    make: Callable[[], Operator]


class Equations:
    """The preconditioner in use, which may date from an earlier step, and what has been spent since it was made."""

    inverse: Operator

    def __init__(self) -> None:
        self.level = -1
        self.spent = self.spent_at_level = 0.0  # in products
        self.failures = 0  # in a row, of a best preconditioner from an earlier step
        self.renewals_due = 0
        self.count = 0  # of the products that the last new best preconditioner needed

    def solve(self, times: Operator, cost: float, offers: Sequence[Preconditioner], g: Array, accuracy: float) -> Array:
        """Return about H⁻¹g. `times` multiplies by H at this `cost`, and `offers` go from the weakest to the best."""
        prices = [offer.cost / (cost + PRODUCT_OVERHEAD) for offer in offers]
        best = len(offers) - 1
        if self.level < 0:
            self._make(offers, max(level for level in range(len(offers)) if not level or prices[level] <= FEW_PRODUCTS))
        elif self.level < best and self.spent >= prices[self.level]:
            self._make(offers, self.level)
        elif self.level == best:
            x = None if self.renewals_due else self._within(PATIENCE * prices[best], times, g, accuracy)
            if x is not None:
                self.failures = 0
                return x
            if not self.renewals_due:  # wait ever longer before trusting an old one again
                self.failures += 1
                self.renewals_due = 2**self.failures
            self.renewals_due -= 1
            self._make(offers, best)
        while self.level < best:
            x = self._within(PATIENCE * prices[self.level + 1], times, g, accuracy)
            if x is not None:
                return x
            self._make(offers, self.level + 1)
        x, self.count = conjugate_gradients(times, self.inverse, g, accuracy / FRESH_GAIN, MAX_PRODUCTS)
        return x

    def _make(self, offers: Sequence[Preconditioner], level: int) -> None:
        if level != self.level or level == len(offers) - 1:
            self.spent_at_level = 0.0
        self.level = level
        self.spent = 0.0
        self.inverse = offers[level].make()

    def _within(self, budget: float, times: Operator, g: Array, accuracy: float) -> Array | None:
        """Solve with the present preconditioner, unless its products would come to more than the budget."""
        allowance = budget - self.spent_at_level
        if allowance < MIN_PRODUCTS:
            return None
        most = math.floor(min(allowance + MIN_PRODUCTS, MAX_PRODUCTS))
        x, count = conjugate_gradients(times, self.inverse, g, accuracy, most)
        self.spent += max(count - MIN_PRODUCTS, 0)
        self.spent_at_level += max(count - MIN_PRODUCTS, 0)
        return x if count < most or allowance > MAX_PRODUCTS else None
