"""The squared loss r², of least squares, ridge regression and the lasso."""

import math
from dataclasses import dataclass
from typing import Any

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.losses.loss import Pieces
from robustsep.atoms.losses.piecewise import PiecewiseQuadratic


@dataclass(frozen=True)
class Squared(PiecewiseQuadratic):
    name = "squared"
    is_regression = True
    pieces = Pieces(lo=-math.inf, hi=math.inf, q=0.5)

    def expression(self, r: Any) -> Any:
        return cp.square(r)
