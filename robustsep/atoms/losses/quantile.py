"""The pinball loss max(q r, (q − 1) r) of quantile regression: a share q of the rows ends up below the fit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.losses.loss import Pieces
from robustsep.atoms.losses.piecewise import PiecewiseQuadratic
from robustsep.data.errors import InputError, number


@dataclass(frozen=True, kw_only=True)
class Quantile(PiecewiseQuadratic):
    name = "quantile"
    is_regression = True
    quantile: float = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "quantile", number("quantile", self.quantile))
        if not 0 < self.quantile < 1:
            raise InputError(f"quantile must lie strictly between 0 and 1, not {self.quantile:g}.")

    @cached_property
    def pieces(self) -> Pieces:
        return Pieces(lo=self.quantile - 1, hi=self.quantile)

    def expression(self, r: Any) -> Any:
        return cp.maximum(self.quantile * r, (self.quantile - 1) * r)
