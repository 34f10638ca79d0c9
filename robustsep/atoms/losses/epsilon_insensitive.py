"""The loss of support vector regression, max(0, |r| − ε), and its square."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.losses.loss import Pieces
from robustsep.atoms.losses.piecewise import PiecewiseQuadratic
from robustsep.data.errors import number


@dataclass(frozen=True, kw_only=True)
class EpsilonInsensitive(PiecewiseQuadratic):
    name = "epsilon_insensitive"
    is_regression = True
    epsilon: float = 0.1

    def __post_init__(self) -> None:
        object.__setattr__(self, "epsilon", number("epsilon", self.epsilon, least=0))

    @cached_property
    def pieces(self) -> Pieces:
        return Pieces(lo=-1.0, hi=1.0, eps=self.epsilon)

    def expression(self, r: Any) -> Any:
        return cp.pos(cp.abs(r) - self.epsilon)


class SquaredEpsilonInsensitive(EpsilonInsensitive):
    name = "squared_epsilon_insensitive"

    @cached_property
    def pieces(self) -> Pieces:
        return Pieces(lo=-math.inf, hi=math.inf, eps=self.epsilon, q=0.5)

    def expression(self, r: Any) -> Any:
        return cp.square(super().expression(r))
