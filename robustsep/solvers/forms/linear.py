"""The one form to which every linear problem is brought for the native methods."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from robustsep.atoms.losses import HINGE
from robustsep.atoms.losses.loss import Loss
from robustsep.atoms.penalties.elastic_net import L1, L2
from robustsep.atoms.penalties.penalty import Penalty
from robustsep.atoms.sets.uncertainty import Uncertainty
from robustsep.data.arrays import Array
from robustsep.modelling.formulation import Problem
from robustsep.modelling.structures import Hull, Margin, Risk
from robustsep.operators.rows import Rows, rows_of
from robustsep.solvers.run import Run


@dataclass(frozen=True, eq=False)
class Iterate:
    """A primal and a dual point, and the method's own estimate of their relative gap."""

    w: Array
    b: Any
    alpha: Any
    level: Any = 0.0
    gap: float = math.inf


@dataclass(frozen=True, eq=False)
class Form:
    """min R(w) + Σ costᵢ loss(rᵢ) − hulls · level,   rᵢ = targetᵢ + level − signᵢ f(xᵢ) + supportᵢ(w).

    Hard margins and hull distances are solved with `hulls` > 0 (2 with an intercept, else 1): the margin is then a
    variable `level`, so the problem is always feasible and α is the hull weights. There R is ½‖w‖² or, if the
    penalty is L1, the constraint ‖w‖₁ ≤ 1. Otherwise the level is 0.
    """

    rows: Rows
    sign: Array
    target: Array
    cost: Array
    loss: Loss
    penalty: Penalty
    intercept: bool
    sets: Uncertainty | None = None
    hulls: int = 0

    @property
    def is_hard(self) -> bool:
        """No hull weight can reach its cap, so no row may cross the margin."""
        return bool(self.hulls and self.cost.min() >= 1)

    @property
    def has_unit_ball(self) -> bool:
        """Whether the penalty stands for the constraint ‖w‖₁ ≤ 1."""
        return bool(self.hulls and self.penalty.norm_weight)

    def limit_towards(self, alpha: Array) -> Array:
        """Return each multiplier's limit on the side that it lies on."""
        lo, hi = self.loss.pieces[:2]
        return self.cost * (np.where(alpha < 0, lo, hi) if lo else hi)

    def is_at_limit(self, alpha: Array, share: float = 1e-12) -> Array:
        return abs(alpha) >= abs(self.limit_towards(alpha)) * (1 - share)

    def clipped(self, alpha: Array) -> Array:
        lo, hi = self.loss.limits(self.cost)
        return np.minimum(np.maximum(alpha, lo), hi)

    def residuals(self, x: Iterate) -> Array:
        r = self.target - self.sign * (self.rows.dot(x.w) + x.b)
        r = r + x.level if self.hulls else r
        return r if self.sets is None else r + self.sets.support_function(x.w, self.sign)

    def value(self, x: Iterate, r: Array) -> Any:
        penalty = 0 if self.has_unit_ball else self.penalty.value(x.w)
        return penalty + self.cost @ self.loss.value(r) - self.hulls * x.level

    def take(self, rows: Array) -> "Form":
        """The problem on these rows alone."""
        sets = self.sets and self.sets.of_rows(rows)
        chosen = type(self.rows).in_memory(self.rows.take(rows))
        return replace(
            self, rows=chosen, sign=self.sign[rows], target=self.target[rows], cost=self.cost[rows], sets=sets
        )

    def take_columns(self, columns: Array) -> "Form":
        """The problem on these features alone, which are in ascending order."""
        if len(columns) == self.rows.p and self.rows.is_local:
            return self
        rows = self.rows.in_memory(self.rows.take_columns(columns))
        sets = self.sets and self.sets.of_columns(columns)
        return replace(self, rows=rows, penalty=self.penalty.of_columns(columns), sets=sets)


# A method solves a form to run.tol, from a start if it can use one.
Method = Callable[[Form, Run, Iterate | None], Iterate]


def is_linear(problem: Problem) -> bool:
    return type(problem.structure) in (Risk, Margin, Hull)


_forms: WeakKeyDictionary[Problem, Form] = WeakKeyDictionary()  # each solver asks for it, twice


def form_of(problem: Problem) -> Form:
    if problem not in _forms:
        _forms[problem] = _new_form(problem)
    return _forms[problem]


def _new_form(problem: Problem) -> Form:
    data, shape = problem.data, problem.structure
    rows = rows_of(data.X)
    if isinstance(shape, Risk):
        sign, target = shape.loss.sign_and_target(data.y)
        cost = shape.C * data.sample_weight
        return Form(rows, sign, target, cost, shape.loss, shape.penalty, shape.intercept, shape.uncertainty)
    cap = np.minimum(shape.mu * data.sample_weight, 2.0) if isinstance(shape, Hull) else np.full(data.n, 2.0)
    if cap.min() < 1:  # with mu on its limit the weights have no room, and an interior point needs some
        cap = cap * max(1, (1 + 1e-12) / min(cap @ (data.y > 0), cap @ (data.y < 0)))
    penalty = L2 if shape.norm == 2 else L1
    return Form(rows, data.y, np.zeros(data.n), cap, HINGE, penalty, shape.intercept, hulls=1 + shape.intercept)
