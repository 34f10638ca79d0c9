"""Bounds for  min R(w) + Σ costᵢ loss(rᵢ),  for any loss, penalty and uncertainty sets.

Any plane gives an upper bound, its objective. Any feasible α gives the lower bound
    Σ αᵢtᵢ − Σ costᵢ loss*(αᵢ / costᵢ) − R*(v),    v = Σ αᵢsᵢxᵢ.
"""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from robustsep.atoms.losses.loss import Loss
from robustsep.checker import norms
from robustsep.checker.certificate import relative_gap
from robustsep.checker.conjugate import after_moves, conjugate_at_most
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
from robustsep.checker.rounding import DRIFT, TINY, UNIT, Floats, down, flushed, sum_at_most, total
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.modelling.structures import Risk
from robustsep.operators.rows import TEACHING_SIZE, Rows

TINY_MOVE = 1e-160  # more than underflow can lose from a radius times a weight


class Lower(NamedTuple):
    """A lower bound, the multipliers that give it, and the ends of an interval that holds their v."""

    value: float
    alpha: Array
    v: tuple[Array, Array]


def evaluate(risk: Risk, data: Dataset, point: Point, arithmetic: Floats, tol: float) -> Evidence:
    """Bound the optimum from above by the point's plane, and from below by its multipliers."""
    evaluation = Evaluation(risk, data, arithmetic, tol)
    evidence = evaluation.evidence
    if point.w is not None:
        evaluation.bound_above(point)
    if evidence.upper == 0:
        evidence.alpha = np.zeros(data.n)
    elif point.alpha is not None:
        evaluation.bound_below(point.alpha)
    if risk.uncertainty is not None:
        evidence.backward_error = risk.uncertainty.convexity_error(norms) or evidence.backward_error
    return evidence


def worst_residuals(risk: Risk, arithmetic: Floats, w: Array, b: Any, sign: Array, target: Any) -> tuple[Array, Array]:
    """Return each row's residual at the worst point of its set, and how far above that the true one may be."""
    if risk.uncertainty is None:
        residuals = arithmetic.leading_residuals if risk.loss.has_margin else arithmetic.residuals
        return residuals(w, b, sign, target)
    r, error = arithmetic.residuals(w, b, sign, target)
    support = risk.uncertainty.support_at_most(floats(w), sign, norms)
    return r + support, error + (len(w) + 8) * UNIT * support + TINY_MOVE


def loss_at_most(loss: Loss, r: Array, error: Array, cost: Array) -> float:
    """Bound the total loss where each residual may be off by its error. A convex function is greatest at an end."""
    ends = [r + error, r - error] if loss.is_regression else [r + error]
    worst = functools.reduce(np.maximum, map(loss.value, ends))
    if not worst.any() and all(loss.is_zero_at(end).all() for end in ends):
        return 0.0
    return total(np.maximum(cost, TINY) * worst) + underflow_of(cost)


def underflow_of(cost: Array) -> float:
    """Bound what underflow can take from a sum of costs times losses."""
    return TINY * (1 + cost.sum())


def multiplier_limits(loss: Loss, cost: Array) -> tuple[Array, Array]:
    """Return the least and the greatest α. A limit that underflow may have rounded outwards becomes 0.

    Other rounding does no harm: shrinking all of α by a few units keeps every equality, and is within DRIFT.
    """
    lo, hi = loss.limits(flushed(cost))
    return flushed(lo), flushed(hi)


def loss_conjugate_at_most(loss: Loss, alpha: Array, radius: Any, cost: Array) -> float:
    """Bound Σ costᵢ loss*(αᵢ / costᵢ) for any feasible point within `radius` and DRIFT of α."""
    if not (loss.is_smooth or loss.pieces.eps):  # the conjugate is 0 within its limits
        return 0.0
    rise = loss.conjugate_rise(alpha, radius + 2 * DRIFT * abs(alpha), cost)
    underflow = underflow_of(cost) * (1 + loss.pieces.eps)
    return sum_at_most(total(_row_conjugates(loss, alpha, cost)), 1.01 * rise, underflow)


def dual_at_least(gain: float, *conjugates: float) -> float:
    """Bound gain − Σ conjugates from below. Overflow, which is no proof of anything, gives −∞."""
    value = down(gain) - sum_at_most(*conjugates, TINY)
    return value if math.isfinite(value) else -math.inf


def _row_conjugates(loss: Loss, alpha: Array, cost: Array) -> Array:
    return cost * loss.conjugate((alpha / cost).clip(loss.pieces.lo, loss.pieces.hi))


class Evaluation:
    """Fills in the evidence: the upper bound first, since its plane guides the repairs of the lower."""

    def __init__(self, risk: Risk, data: Dataset, arithmetic: Floats, tol: float) -> None:
        self.risk = risk
        self.data = data
        self.arithmetic = arithmetic
        self.tol = tol
        self.evidence = Evidence()
        self.cost = np.maximum(risk.C * data.sample_weight, TINY)  # above 0, even where the product underflows
        self.sign, self.target = risk.loss.sign_and_target(data.y)
        self.w = risk.penalty.within_bounds(np.zeros(data.p))
        self.r: Array | None = None  # the residuals, once there is a plane

    def bound_above(self, point: Point) -> None:
        """Set the objective and the upper bound."""
        loss, penalty, evidence = self.risk.loss, self.risk.penalty, self.evidence
        w = self._within_bounds(point.w)
        self.w = floats(w)
        self.r, error = worst_residuals(self.risk, self.arithmetic, w, point.b, self.sign, self.target)
        self.losses = self.cost * loss.value(self.r)
        penalty_value = penalty.value_at_most(self.w, norms)
        total_loss = total(self.losses)
        evidence.objective = penalty_value + total_loss
        if loss.is_log_lipschitz and error.max() < 1e-12:  # this spares a second pass of exponentials
            worst_loss = total_loss * (1 + 2 * error.max()) + underflow_of(self.cost)
        else:
            worst_loss = loss_at_most(loss, self.r, error, self.cost)
        penalty_underflow = TINY if (w != 0).any() and not penalty.is_zero else 0.0
        evidence.upper = sum_at_most(penalty_value, penalty_underflow, worst_loss)
        if penalty.is_zero and self._is_perfect_fit(self.r, error):
            evidence.objective = evidence.upper = 0.0

    def _within_bounds(self, w: Array) -> Array:
        """Return the nearest weights that keep their bounds, and record how far that is."""
        penalty = self.risk.penalty
        if not penalty.is_bounded:
            return w
        given = floats(w)
        kept = penalty.within_bounds(given)
        size = max(abs(given).max(), abs(kept).max())
        self.evidence.conditions.append(Condition.worst(PRIMAL_FEASIBILITY, abs(given - kept), size, "feature"))
        if w.dtype != object:
            return kept
        # A rational may lie just outside a bound that it rounds to.
        lower, upper = penalty.limits(len(w))
        is_inside = (lower < given) & (given < upper)
        return np.where(is_inside, w, self.arithmetic.number(np.nan_to_num(kept)))

    def _is_perfect_fit(self, r: Array, error: Array) -> bool:
        """Decide whether the optimum is 0. That has no relative gap, so it takes a plane with no loss at all."""
        loss = self.risk.loss
        if self.evidence.upper == 0:
            return True
        if not loss.is_regression:  # margins of at least 1 − tol become margins of 1 by scaling
            can_stretch = loss.has_margin and self.risk.penalty.is_absent
            return can_stretch and bool((r + error).max() <= min(self.tol, 0.5))
        # Huge weights that cancel make any residual look like rounding, so it must be slight beside y too.
        slight = np.minimum(8 * error, 1e-9 * abs(self.data.y).max())
        if self.arithmetic.is_exact or not loss.is_zero_at(r - np.clip(r, -slight, slight)).all():
            return False
        self.evidence.backward_error = 9.1 * (self.data.p + 12) * UNIT
        return True

    def bound_below(self, given: Array) -> None:
        """Repair the multipliers, and set the lower bound that they give."""
        evidence = self.evidence
        lo, hi = multiplier_limits(self.risk.loss, self.risk.C * self.data.sample_weight)
        evidence.conditions += dual_feasibility(given, lo, hi, self.sign if self.risk.intercept else None)
        alpha = clipped(self.arithmetic, given, lo, hi)
        evidence.alpha = floats(alpha)
        is_free = self._free_features(alpha)
        feasible = self._with_equalities(alpha, is_free, lo, hi)
        if feasible is None:
            return
        best = self._best_of(self._lower_bounds(feasible, is_free))
        if self._is_penalty_lost_in_rounding(best):
            best = self._without_penalty(best, alpha, lo, hi)
        evidence.lower = max(0.0, best.value)
        evidence.alpha = best.alpha
        evidence.backward_error = feasible.backward_error
        if self.r is not None:
            row_gaps = self.losses + _row_conjugates(self.risk.loss, best.alpha, self.cost) - best.alpha * self.r
            evidence.conditions += [
                self._stationarity(best),
                Condition.worst(COMPLEMENTARITY, row_gaps, evidence.objective),
            ]

    @property
    def _spare(self) -> float:
        """What bounds that are not quite active may add to the gap."""
        return self.tol / 4 * self.evidence.upper

    def _free_features(self, alpha: Array) -> Array | None:
        """Say which weights nothing holds back, or return None if there are none. Each demands an equality."""
        penalty, sets = self.risk.penalty, self.risk.uncertainty
        if not penalty.is_zero:
            return None
        is_free = np.ones(self.data.p, bool)
        if sets is not None:
            is_free &= ~sets.uncertain_features(self.data.p)
        if penalty.is_bounded and is_free.any():
            v, error = Floats(self.arithmetic.rows).correlations(floats(alpha) * self.sign)
            is_free &= ~penalty.held_by_bounds(v * is_free, error, self.w, self._spare)
        return is_free if is_free.any() else None

    def _with_equalities(self, alpha: Array, is_free: Array | None, lo: Array, hi: Array) -> Restored | None:
        """Return α moved to meet the equalities of b and of the free weights, or None if that fails."""
        arithmetic = self.arithmetic
        if is_free is None:
            return Restored(balanced(arithmetic, alpha, self.sign) if self.risk.intercept else alpha)
        if not is_free.all():
            arithmetic = type(arithmetic)(Rows(self.data.X[:, np.flatnonzero(is_free)]))
        sums = [(self.sign, 0.0)] if self.risk.intercept else []
        return restore(arithmetic, alpha, self.sign, sums, lo, hi, insist=False)

    def _lower_bounds(self, feasible: Restored, is_free: Array | None) -> Iterator[Lower]:
        """Yield the bound for each way of moving the rows within their sets."""
        risk, radius = self.risk, feasible.radius
        alpha = floats(feasible.alpha)
        v, v_error = self.arithmetic.correlations(signed(feasible.alpha, self.sign), radius)
        gain, gain_error = self.arithmetic.inner(feasible.alpha, self.target, radius)
        intervals = iter([(v - v_error, v + v_error)])
        if risk.uncertainty is not None:
            least = np.maximum(alpha - radius, 0)
            intervals = after_moves(risk.uncertainty, risk.penalty, least, self.sign, *next(intervals), self.w)
        for low, high in intervals:
            scale, of_penalty = conjugate_at_most(risk.penalty, low, high, self.w, self._spare, is_free)
            of_loss = loss_conjugate_at_most(risk.loss, scale * alpha, scale * radius, self.cost)
            value = dual_at_least(scale * (gain - gain_error), of_loss, of_penalty)
            yield Lower(value, scale * alpha if scale > 0 else alpha, (low, high))

    def _best_of(self, bounds: Iterator[Lower]) -> Lower:
        """Return the greatest of the bounds, looking no further than one that closes the gap."""
        best = next(bounds)
        while self.r is not None and relative_gap(best.value, self.evidence.upper) > self.tol / 2:
            found = next(bounds, None)
            if found is None:
                break
            if found.value > best.value:
                best = found
        return best

    def _is_penalty_lost_in_rounding(self, lower: Lower) -> bool:
        """Say whether C is so large that the penalty hardly counts, and floats cannot keep v in its dual ball."""
        penalty, upper = self.risk.penalty, self.evidence.upper
        if penalty.l2 or penalty.is_zero or penalty.is_bounded or self.risk.uncertainty is not None or self.r is None:
            return False
        rows = self.arithmetic.rows
        if self.arithmetic.is_exact or not rows.is_local or rows.entries <= TEACHING_SIZE:  # there rationals are quick
            return False
        if not relative_gap(lower.value, upper) > self.tol:
            return False
        low, high = lower.v
        is_blurred = (high - low).max() > self.tol * penalty.norm_weight
        is_slight = penalty.value(self.w) <= self.tol / 2 * upper
        return bool(is_blurred and is_slight)

    def _without_penalty(self, lower: Lower, alpha: Array, lo: Array, hi: Array) -> Lower:
        """Return the better of `lower` and the bound from α moved until v = 0, which is the centre of that ball."""
        is_free = np.ones(self.data.p, bool)
        feasible = self._with_equalities(alpha, is_free, lo, hi)
        if feasible is None or feasible.backward_error is not None:
            return lower
        found = next(self._lower_bounds(feasible, is_free))
        return found._replace(v=lower.v) if found.value > lower.value else lower

    def _stationarity(self, lower: Lower) -> Condition:
        """Measure how far v is from the penalty's subgradients at w."""
        penalty = self.risk.penalty
        v = np.minimum(np.maximum(0, lower.v[0]), lower.v[1])
        distance = abs(v - penalty.nearest_subgradient(v, self.w))
        size = penalty.norm_weight + penalty.l2 * abs(self.w).max()
        return Condition.worst(STATIONARITY, distance, size or abs(lower.alpha).sum(), "feature")
