"""The hinge loss max(0, 1 − y f) and its square. (Hsieh, "General Empirical Risk Minimization")"""

import math
from dataclasses import dataclass
from typing import Any

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.losses.loss import Pieces
from robustsep.atoms.losses.piecewise import PiecewiseQuadratic


@dataclass(frozen=True)
class Hinge(PiecewiseQuadratic):
    name = "hinge"
    pieces = Pieces(lo=0.0, hi=1.0)

    def expression(self, r: Any) -> Any:
        return cp.pos(r)


@dataclass(frozen=True)
class SquaredHinge(PiecewiseQuadratic):
    name = "squared_hinge"
    pieces = Pieces(lo=0.0, hi=math.inf, q=0.5)

    def expression(self, r: Any) -> Any:
        return cp.square(cp.pos(r))
