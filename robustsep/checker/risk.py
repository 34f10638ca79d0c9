"""Bounds for  min R(w) + Σ costᵢ loss(rᵢ),  for any loss, penalty and uncertainty sets.

Any plane gives an upper bound. Any feasible α gives the lower bound
    Σ αᵢtᵢ − Σ costᵢ loss*(αᵢ / costᵢ) − R*(v),    v = Σ αᵢsᵢxᵢ.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from robustsep.atoms.losses.loss import Loss
from robustsep.checker import norms
from robustsep.checker.certificate import relative_gap
from robustsep.checker.conjugate import Conjugate, after_moves, conjugate_at_most
from robustsep.checker.equalities import Restored, restore
from robustsep.checker.point import (
    COMPLEMENTARITY,
    PRIMAL_FEASIBILITY,
    STATIONARITY,
    Condition,
    Evidence,
    Point,
    floats,
)
from robustsep.checker.repairs import balanced, clipped, dual_feasibility, signed
from robustsep.checker.rounding import DRIFT, TINY, UNIT, Floats, down, total, up
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.modelling.structures import Risk
from robustsep.operators.rows import Rows


class Lower(NamedTuple):
    """A lower bound, with the multipliers that give it, their rows' conjugates, and the enclosure of v."""

    value: float
    alpha: Array
    conjugates: Array | float
    v: tuple[Array, Array]
    scale: float


def evaluate(risk: Risk, data: Dataset, point: Point, arithmetic: Floats, tol: float) -> Evidence:
    evidence = Evidence()
    evaluation = Evaluation(risk, data, arithmetic, tol, evidence)
    if point.w is not None:
        evaluation.bound_above(point)
    if evidence.upper == 0:
        evidence.alpha = np.zeros(data.n)
    elif point.alpha is not None:
        evaluation.bound_below(point.alpha)
    if risk.uncertainty is not None:
        evidence.backward_error = risk.uncertainty.convexity_error(norms) or evidence.backward_error
    return evidence


def loss_at_most(loss: Loss, r: Array, error: Array, cost: Array) -> float:
    """Bound the total loss where each residual may be off by its error. A convex function is greatest at an end."""
    ends = [r + error, r - error] if loss.is_regression else [r + error]
    worst = np.maximum(*map(loss.value, ends)) if loss.is_regression else loss.value(ends[0])
    may_underflow = not all(loss.is_zero_at(end).all() for end in ends) if not worst.any() else True
    return total(cost * worst) + (TINY * (1 + cost.sum()) if may_underflow else 0.0)


class Evaluation:
    """Fills in the evidence: the upper bound first, since its plane guides the repairs of the lower."""

    def __init__(self, risk: Risk, data: Dataset, arithmetic: Floats, tol: float, evidence: Evidence) -> None:
        self.loss, self.penalty, self.sets = risk.loss, risk.penalty, risk.uncertainty
        self.intercept = risk.intercept
        self.data = data
        self.arithmetic = arithmetic
        self.tol = tol
        self.evidence = evidence
        self.cost = risk.C * data.sample_weight
        self.sign, self.target = risk.loss.sign_and_target(data.y)
        self.w = risk.penalty.within_bounds(np.zeros(data.p))
        self.r: Array | None = None

    def bound_above(self, point: Point) -> None:
        loss, penalty, evidence = self.loss, self.penalty, self.evidence
        w = self._within_bounds(point.w)
        self.w = floats(w)
        self.r, error = self._residuals(w, point.b)
        self.losses = self.cost * loss.value(self.r)
        penalty_value = penalty.value_at_most(self.w, norms)
        total_loss = total(self.losses)
        evidence.objective = penalty_value + total_loss
        if loss.is_log_lipschitz and error.max() < 1e-12:  # this spares a second pass of exponentials
            worst_loss = total_loss * (1 + 2 * error.max()) + TINY * (1 + self.cost.sum())
        else:
            worst_loss = loss_at_most(loss, self.r, error, self.cost)
        underflow = TINY if self.w.any() and not penalty.is_zero else 0.0
        evidence.upper = up(penalty_value + worst_loss + underflow)
        if penalty.is_zero and self._is_perfect_fit(self.r, error):
            evidence.objective = evidence.upper = 0.0

    def _within_bounds(self, w: Array) -> Array:
        """Return the nearest weights that keep their bounds, and record how far that is."""
        if not self.penalty.is_bounded:
            return w
        given = floats(w)
        kept = self.penalty.within_bounds(given)
        size = max(abs(given).max(), abs(kept).max())
        self.evidence.conditions.append(Condition.worst(PRIMAL_FEASIBILITY, abs(given - kept), size, "feature"))
        if w.dtype != object:
            return kept
        # A rational may lie just outside a bound that it rounds to.
        is_inside = (self.penalty.within_bounds(np.nextafter(given, [[-np.inf], [np.inf]])) != kept).all(axis=0)
        return np.where(is_inside, w, self.arithmetic.number(kept))

    def _residuals(self, w: Array, b: object) -> tuple[Array, Array]:
        """Return each row's residual at the worst point of its set, and its error."""
        if self.sets is None:
            residuals = self.arithmetic.leading_residuals if self.loss.has_margin else self.arithmetic.residuals
            return residuals(w, b, self.sign, self.target)
        r, error = self.arithmetic.residuals(w, b, self.sign, self.target)
        fall = self.sets.support_at_most(self.w, self.sign, norms)
        underflow = 2.0**-536 * abs(self.w).sum()  # a radius below this has no square
        return r + fall, error + (self.data.p + 8) * UNIT * fall + 2 * UNIT * abs(r) + underflow

    def _is_perfect_fit(self, r: Array, error: Array) -> bool:
        """Decide whether the optimum is 0. That has no relative gap, so it takes a plane with no loss at all."""
        if self.evidence.upper == 0:
            return True
        if not self.loss.is_regression:  # margins of at least 1 − tol become margins of 1 by scaling
            can_stretch = self.loss.has_margin and self.penalty.is_absent
            return can_stretch and bool((r + error).max() <= min(self.tol, 0.5))
        # Huge weights that cancel make any residual look like rounding, so it must be slight beside y too.
        slight = np.minimum(8 * error, 1e-9 * abs(self.data.y).max())
        if self.arithmetic.is_exact or not self.loss.is_zero_at(r - np.clip(r, -slight, slight)).all():
            return False
        self.evidence.backward_error = 9.1 * (self.data.p + 6) * UNIT
        return True

    def bound_below(self, given: Array) -> None:
        evidence = self.evidence
        lo, hi = self.loss.limits(self.cost)
        evidence.conditions += dual_feasibility(given, lo, hi, self.sign if self.intercept else None)
        alpha = clipped(self.arithmetic, given, lo, hi)
        evidence.alpha = floats(alpha)
        is_free = self._free_features(alpha)
        feasible = self._with_equalities(alpha, is_free, lo, hi)
        if feasible is None:
            return
        best = None
        for found in self._lower_bounds(feasible, is_free):
            best = found if best is None or found.value > best.value else best
            if self.r is None or relative_gap(best.value, evidence.upper) <= self.tol / 2:
                break
        assert best is not None
        evidence.lower = max(0.0, best.value - TINY)
        evidence.alpha = best.alpha if best.scale else evidence.alpha
        evidence.backward_error = feasible.backward_error
        if self.r is not None:
            row_gaps = self.losses + best.conjugates - best.alpha * self.r
            evidence.conditions += [
                self._stationarity(best),
                Condition.worst(COMPLEMENTARITY, row_gaps, evidence.objective),
            ]

    @property
    def _spare(self) -> float:
        """What bounds that are not quite active may add to the gap."""
        return self.tol / 4 * self.evidence.upper

    def _free_features(self, alpha: Array) -> Array | None:
        """Say which weights nothing holds back. Each demands an equality, as b does."""
        if not self.penalty.is_zero:
            return None
        is_free = np.ones(self.data.p, bool)
        if self.sets is not None:
            is_free &= ~self.sets.uncertain_features(self.data.p)
        if self.penalty.is_bounded and is_free.any():
            v, error = Floats(self.arithmetic.rows).correlations(floats(alpha) * self.sign)
            is_free &= ~self.penalty.held_by_bounds(v * is_free, error, self.w, self._spare)
        return is_free if is_free.any() else None

    def _with_equalities(self, alpha: Array, is_free: Array | None, lo: Array, hi: Array) -> Restored | None:
        arithmetic = self.arithmetic
        if is_free is None:
            return Restored(balanced(arithmetic, alpha, self.sign) if self.intercept else alpha)
        if not is_free.all():
            arithmetic = type(arithmetic)(Rows(self.data.X[:, np.flatnonzero(is_free)]))
        return restore(arithmetic, alpha, self.sign, [(self.sign, 0.0)] if self.intercept else [], lo, hi, insist=False)

    def _lower_bounds(self, feasible: Restored, is_free: Array | None) -> Iterator[Lower]:
        """Yield the bound for each way of moving the rows within their sets."""
        alpha, radius = floats(feasible.alpha), feasible.radius
        v, error = self.arithmetic.correlations(signed(feasible.alpha, self.sign), radius)
        gain, gain_error = self.arithmetic.inner(feasible.alpha, self.target, radius)
        enclosures = iter([(v - error, v + error)])
        if self.sets is not None:
            least = np.maximum(alpha - radius, 0)
            enclosures = after_moves(self.sets, self.penalty, least, self.sign, v - error, v + error, self.w)
        for low, high in enclosures:
            conjugate = conjugate_at_most(self.penalty, low, high, self.w, self._spare, is_free)
            yield self._dual_value(alpha, radius, gain - gain_error, conjugate, (low, high))

    def _dual_value(
        self, alpha: Array, radius: Array, gain: float, penalty: Conjugate, v: tuple[Array, Array]
    ) -> Lower:
        loss, cost = self.loss, self.cost
        if penalty.scale < 1:
            alpha = penalty.scale * alpha
            radius = penalty.scale * radius
        conjugates: Array | float = 0.0
        loss_conjugate = 0.0
        if loss.is_smooth or loss.pieces.eps:  # else the conjugate is 0 within its limits
            conjugates = cost * loss.conjugate((alpha / cost).clip(loss.pieces.lo, loss.pieces.hi))
            rise = loss.conjugate_rise(alpha, radius + 2 * DRIFT * abs(alpha), cost)
            loss_conjugate = up(total(np.asarray(conjugates))) + 1.01 * rise
        value = down(down(down(penalty.scale * gain) - loss_conjugate) - penalty.value)
        return Lower(value if value == value else -np.inf, alpha, conjugates, v, penalty.scale)

    def _stationarity(self, lower: Lower) -> Condition:
        """Measure how far v is from the penalty's subgradients at w."""
        v = np.clip(0, *lower.v)
        distance = abs(v - self.penalty.nearest_subgradient(v, self.w))
        size = self.penalty.norm_weight + self.penalty.l2 * abs(self.w).max()
        return Condition.worst(STATIONARITY, distance, size or abs(lower.alpha).sum(), "feature")
