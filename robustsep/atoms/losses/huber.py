"""Huber's loss: r² where |r| ≤ δ, and 2δ|r| − δ² beyond, so that an outlier's influence is bounded."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.losses.loss import Pieces
from robustsep.atoms.losses.piecewise import PiecewiseQuadratic
from robustsep.data.arrays import LARGEST_VALUE
from robustsep.data.errors import number


@dataclass(frozen=True, kw_only=True)
class Huber(PiecewiseQuadratic):
    name = "huber"
    is_regression = True
    delta: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "delta", number("delta", self.delta, above=0, most=LARGEST_VALUE))

    @cached_property
    def pieces(self) -> Pieces:
        return Pieces(lo=-2 * self.delta, hi=2 * self.delta, q=0.5)

    def expression(self, r: Any) -> Any:
        return cp.huber(r, self.delta)
