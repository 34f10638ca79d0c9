"""Bounds for  min R(W) + Σ costᵢ loss(W xᵢ + b).

Any W and b give an upper bound. Any α with rows costᵢ (e_y − pᵢ), each pᵢ in the simplex, and with Σ αᵢ = 0
if there is an intercept, gives the lower bound
    Σ costᵢ reward(pᵢ) − R*(V),    V = Σ αᵢxᵢᵀ.
With no penalty, V must be exactly 0.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from robustsep.atoms.losses.class_loss import ClassLoss, row_sums
from robustsep.atoms.penalties.penalty import Penalty
from robustsep.checker import norms
from robustsep.checker.conjugate import scaled_conjugate
from robustsep.checker.multiclass.repairs import repaired, without_correlation
from robustsep.checker.multiclass.rounding import correlations_of, leads_of
from robustsep.checker.point import COMPLEMENTARITY, STATIONARITY, Condition, Evidence, Point
from robustsep.checker.risk import dual_at_least, underflow_of
from robustsep.checker.rounding import TINY, UNIT, Floats, sum_at_most, total
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.modelling.structures import ClassRisk
from robustsep.operators.threads import parallel_map

MIN_SIDE_BY_SIDE = 100_000  # entries of the tables, from which the two bounds repay a thread each


@dataclass(frozen=True, eq=False)
class LimitingRisk(ClassRisk):
    """The limit far along a direction, where each row's loss no longer sees the classes that it has left behind."""

    is_behind: Array  # for each row and class


def evaluate(risk: ClassRisk, data: Dataset, point: Point, arithmetic: Floats, tol: float) -> Evidence:
    """Bound the optimum from above by the point's weights, and from below by its multipliers."""
    evidence = Evidence()
    cost = np.maximum(risk.C * data.sample_weight, TINY)  # above 0, even where the product underflows
    point = _laid_out(point.rounded())
    sides = (
        partial(_bound_below, risk, data, cost, point.alpha, arithmetic, tol, evidence),
        partial(_bound_above, risk, data.y, cost, point, arithmetic, evidence),
    )
    is_long = not arithmetic.is_exact and risk.classes * (data.n + data.p) > MIN_SIDE_BY_SIDE
    dual, primal = parallel_map(lambda side: side(), sides) if is_long else [side() for side in sides]
    if primal and dual:
        (losses, leads), (rewards, V) = primal, dual
        row_gaps = cost * losses - rewards + np.einsum("ik,ik->i", evidence.alpha, leads)
        evidence.conditions += [
            _stationarity(risk.penalty, point.w, V.T),
            Condition.worst(COMPLEMENTARITY, row_gaps, evidence.objective),
        ]
    return evidence


def _bound_above(
    risk: ClassRisk, y: Array, cost: Array, point: Point, arithmetic: Floats, evidence: Evidence
) -> tuple[Array, Array] | None:
    """Set the objective and the upper bound, if there are weights. Return the losses and the leads."""
    if point.w is None:
        return None
    leads, error = leads_of(arithmetic, point.w, point.b + np.zeros(risk.classes), y)
    counted = np.where(risk.is_behind, -np.inf, leads) if isinstance(risk, LimitingRisk) else leads
    losses = risk.loss.value(counted, y)
    penalty = risk.penalty.value_at_most(point.w, norms)
    evidence.objective = penalty + total(cost * losses)
    worst = losses_at_most(risk.loss, counted, y, losses, error)
    evidence.upper = sum_at_most(penalty, total(cost * worst), underflow_of(cost))
    return losses, leads


def _bound_below(
    risk: ClassRisk, data: Dataset, cost: Array, alpha: Array | None, arithmetic: Floats, tol: float, evidence: Evidence
) -> tuple[Array, Array] | None:
    """Set the repaired α and the lower bound, if there are multipliers that give one. Return the rewards and Vᵀ."""
    if alpha is None:
        return None
    y = data.y
    given = np.where(risk.is_behind, 0.0, alpha) if isinstance(risk, LimitingRisk) else alpha
    flows, evidence.conditions = repaired(given, y, cost, risk.intercept)
    evidence.alpha = _multipliers(flows, y)
    drift: Any = _row_error(risk.classes)
    if risk.penalty.is_zero:
        restored = without_correlation(arithmetic, flows, y, cost, risk.intercept)
        if restored is None:
            return None
        flows, shares, evidence.backward_error = restored
        evidence.alpha = _multipliers(flows, y)
        drift = np.minimum(drift + shares, 0.5)
        V = np.zeros((data.p, risk.classes))
        conjugate = 0.0
    else:
        allowed_error = tol * risk.penalty.norm_weight / 100 or math.inf
        V, V_error = correlations_of(arithmetic, evidence.alpha, row_sums(flows), allowed_error)
        scale, conjugate = scaled_conjugate(risk.penalty, V.T, V_error.T)
        if scale != 1:
            flows = scale * flows
        if 0 < scale < 1:
            evidence.alpha = scale * evidence.alpha
    rewards = risk.loss.rewards_at_least(flows, cost, drift)
    evidence.lower = max(0.0, dual_at_least(total(rewards), conjugate, underflow_of(cost)))
    return rewards, V


def losses_at_most(loss: ClassLoss, leads: Array, y: Array, losses: Array, error: Array) -> Array:
    """Bound each row's loss, which is about `losses`, where its leads may be off by their error."""
    if loss.is_log_lipschitz and error.max() < 1e-10:  # this spares a second pass of exponentials
        worst = losses * (1 + 1.01 * error.max(axis=1))
    else:
        worst = loss.value(leads + error, y)
    return worst * (1 + _row_error(leads.shape[1]))


def _laid_out(point: Point) -> Point:
    """Give the tables one layout, whatever they came in. NumPy is far faster along long columns than short rows."""
    W, alpha = (None if table is None else np.asfortranarray(table) for table in (point.w, point.alpha))
    return Point(W, point.b, alpha)


def _row_error(classes: int) -> float:
    """Return the share by which a sum along one row, and a few operations on each term, may be off."""
    return 2 * (classes + 8) * UNIT


def _multipliers(flows: Array, y: Array) -> Array:
    """Return the α that these flows stand for."""
    alpha = 0 - flows
    alpha[np.arange(len(y)), y] = row_sums(flows)
    return alpha


def _stationarity(penalty: Penalty, W: Array, V: Array) -> Condition:
    """Measure how far V is from the penalty's subgradients at W."""
    distance = V - penalty.nearest_subgradient(V, W)
    scale = penalty.norm_weight + penalty.l2 * max(W.max(), -W.min())
    worst = Condition.worst(STATIONARITY, np.abs(distance, out=distance).ravel("F"), scale, "feature")
    return replace(worst, index=worst.index and worst.index // len(W))
