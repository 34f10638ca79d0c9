"""The one form to which every problem with one plane is brought for the native methods."""

import functools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robustsep.atoms.losses import HINGE
from robustsep.atoms.losses.loss import Loss
from robustsep.atoms.penalties.elastic_net import L1, L2
from robustsep.atoms.penalties.penalty import Penalty
from robustsep.atoms.sets.uncertainty import Uncertainty
from robustsep.checker import norms
from robustsep.checker.conjugate import conjugate_at_most
from robustsep.data.arrays import Array
from robustsep.modelling.formulation import Problem
from robustsep.modelling.structures import Hull, Risk
from robustsep.operators.rows import Rows
from robustsep.solvers.forms.iterate import Iterate

SAMPLED_ROWS = 64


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
    def labels(self) -> Array:
        """Each row's class, from 0. A regression has one class."""
        return np.asarray(self.sign < 0, dtype=np.int8)

    @property
    def is_hard(self) -> bool:
        """Whether no hull weight can reach its cap, so that no row may cross the margin."""
        return bool(self.hulls and self.cost.min() >= 1)

    @property
    def has_unit_ball(self) -> bool:
        """Whether the penalty stands for the constraint ‖w‖₁ ≤ 1."""
        return bool(self.hulls and self.penalty.norm_weight)

    @property
    def stiffness(self) -> float:
        """About how far a row's multiplier moves its own score as it grows by its cost: the mean of costᵢ ‖xᵢ‖²."""
        sample = np.arange(0, self.rows.n, self.rows.n // SAMPLED_ROWS + 1)
        return float(Rows(self.rows.take(sample)).gram_diagonal(self.cost[sample]).sum() / len(sample))

    def take(self, rows: Array) -> "Form":
        """Return the problem on these rows alone."""
        return replace(
            self,
            rows=self.rows.in_memory(self.rows.take(rows)),
            sign=self.sign[rows],
            target=self.target[rows],
            cost=self.cost[rows],
            sets=self.sets and self.sets.of_rows(rows),
        )

    def take_columns(self, columns: Array) -> "Form":
        """Return the problem on these features alone, which are in ascending order."""
        if len(columns) == self.rows.p and self.rows.is_local:
            return self
        rows = self.rows.in_memory(self.rows.take_columns(columns))
        sets = self.sets and self.sets.of_columns(columns)
        return replace(self, rows=rows, penalty=self.penalty.of_columns(columns), sets=sets)

    def residuals(self, x: Iterate) -> Array:
        r = self.target - self.sign * (self.rows.dot(x.w) + x.b)
        r = r + x.level if self.hulls else r
        return r if self.sets is None else r + self.sets.support_function(x.w, self.sign)

    def value(self, x: Iterate, r: Array | None = None) -> Any:
        """Return the objective, from the residuals if they are known."""
        penalty = 0 if self.has_unit_ball else self.penalty.value(x.w)
        return penalty + self.cost @ self.loss.value(self.residuals(x) if r is None else r) - self.hulls * x.level

    def limit_towards(self, alpha: Array) -> Array:
        """Return each multiplier's limit on the side that it lies on."""
        lo, hi = self.loss.pieces[:2]
        return self.cost * (np.where(alpha < 0, lo, hi) if lo else hi)

    def is_at_limit(self, alpha: Array, share: float = 1e-12) -> Array:
        return abs(alpha) >= abs(self.limit_towards(alpha)) * (1 - share)

    def clipped(self, alpha: Array) -> Array:
        lo, hi = self.loss.limits(self.cost)
        return np.minimum(np.maximum(alpha, lo), hi)

    def at_zero(self) -> Iterate:
        """Return the model with no features and its multipliers, for a smooth loss. A regression takes the mean."""
        b = 0.0
        if self.intercept and self.loss.is_regression:
            b = self.target @ self.cost / self.cost.sum()
        elif self.intercept and (self.sign != self.sign[0]).any():
            b = self.loss.best_constant(float(self.cost @ (self.sign > 0)), float(self.cost @ (self.sign < 0)))
        slopes = self.loss.derivatives(self.target - self.sign * b)[0]
        return Iterate(np.zeros(self.rows.p), float(b), slopes * self.cost)

    def first_alpha(self) -> Array:
        """Return the multipliers of a model with no features, in which both classes or both sides weigh the same."""
        if self.loss.is_smooth and self.sets is None:
            return self.at_zero().alpha
        if self.loss.is_regression:
            return self.cost * (self.target - (np.average(self.target, weights=self.cost) if self.intercept else 0))
        if not self.intercept:
            return self.cost
        is_positive = self.sign > 0
        return self.cost / np.where(is_positive, self.cost @ is_positive, self.cost @ ~is_positive)

    @functools.cached_property
    def first_correlations(self) -> Array:
        return self.correlations(self.first_alpha())

    def rebalanced(self, alpha: Array) -> Array:
        """Make Σ αᵢsᵢ = 0 by moving the free multipliers, which costs the dual only in second order."""
        if not self.intercept:
            return alpha
        size = abs(alpha)
        imbalance = alpha @ self.sign
        room = np.minimum(size, abs(self.limit_towards(alpha)) - size)
        if room.sum() > abs(imbalance):
            return alpha - self.sign * room * (imbalance / room.sum())
        is_heavy = alpha * self.sign * imbalance > 0
        return alpha * (1 - is_heavy * (abs(imbalance) / (size @ is_heavy or 1)))

    def correlations(self, alpha: Array, w: Array | None = None) -> Array:
        """Return |Σ αᵢsᵢxᵢ|, less what moving the rows within their sets takes off. That may be more than all."""
        v = self.rows.tdot(alpha * self.sign)
        if self.sets is None:
            return abs(v)
        if self.sets.norm == 1:
            down, up = self.sets.total_moves(alpha, self.sign, v, v, 0.0, norms)
            return abs(v) - np.where(v > 0, -down, up)
        return abs(v) - abs(self.sets.total_worst_move(alpha, self.sign, v if w is None or not w.any() else w))

    def dual_value(
        self,
        alpha: Array,
        w: Array,
        correlations: Array | None = None,
        spare: float = 0.0,
        conjugates: float | None = None,
    ) -> float:
        """Estimate the dual at a balanced α within its limits. This only tells a method when to call the checker.

        An unpenalised weight's equality is left for the checker to enforce. Bounds that are nearly active at w may
        add `spare` to the gap. `conjugates` is the losses' total at α, if that is known.
        """
        penalty, conjugate = self.penalty, 0.0
        if not penalty.is_absent:
            if penalty.is_bounded:  # the signs matter
                v = self.rows.tdot(alpha * self.sign)
            else:
                v = np.maximum(self.correlations(alpha, w) if correlations is None else correlations, 0)
            if self.has_unit_ball:
                return -float(v.max())
            if penalty.is_smooth:
                conjugate = float(v @ v) / (2 * penalty.l2)
            else:
                is_free = penalty.face(w).is_free if penalty.is_zero else None
                scale, conjugate = conjugate_at_most(penalty, v, v, w, spare, is_free)
                if scale != 1:
                    alpha, conjugates = alpha * scale, None
        if conjugates is None:
            conjugates = float(self.cost @ self.loss.conjugate(alpha / self.cost))
        return float(alpha @ self.target - conjugates - conjugate)


def linear_form(problem: Problem, rows: Rows) -> Form:
    data, shape = problem.data, problem.structure
    if isinstance(shape, Risk):
        sign, target = shape.loss.sign_and_target(data.y)
        cost = shape.C * data.sample_weight
        return Form(rows, sign, target, cost, shape.loss, shape.penalty, shape.intercept, shape.uncertainty)
    cap = np.minimum(shape.mu * data.sample_weight, 2.0) if isinstance(shape, Hull) else np.full(data.n, 2.0)
    if cap.min() < 1:  # with mu on its limit the weights have no room, and an interior point needs some
        cap = cap * max(1, (1 + 1e-12) / min(cap @ (data.y > 0), cap @ (data.y < 0)))
    penalty = L2 if shape.norm == 2 else L1
    return Form(rows, data.y, np.zeros(data.n), cap, HINGE, penalty, shape.intercept, hulls=2 if shape.intercept else 1)
