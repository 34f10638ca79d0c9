"""Bounds for  min R(W) + Σ costᵢ loss(W xᵢ + b).

Any W and b give an upper bound. Any α with rows costᵢ (e_y − pᵢ), each pᵢ in the simplex, and with Σ αᵢ = 0
if there is an intercept, gives the lower bound
    Σ costᵢ reward(pᵢ) − R*(V),    V = Σ αᵢxᵢᵀ.
"""

import math

import numpy as np

from robustsep.atoms.losses.class_loss import ClassLoss, row_sums
from robustsep.atoms.penalties.penalty import Penalty
from robustsep.checker import norms
from robustsep.checker.conjugate import scaled_conjugate
from robustsep.checker.multiclass.repairs import repaired
from robustsep.checker.multiclass.rounding import correlations_of, leads_of
from robustsep.checker.point import COMPLEMENTARITY, STATIONARITY, Condition, Evidence, Point
from robustsep.checker.rounding import SLACK, TINY, UNIT, Floats, down, total, up
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.modelling.structures import ClassRisk


def evaluate(risk: ClassRisk, data: Dataset, point: Point, arithmetic: Floats, tol: float) -> Evidence:
    evidence, y, cost = Evidence(), data.y, risk.C * data.sample_weight
    point, row_error = point.rounded(), (risk.classes + 8) * 2 * UNIT  # of a sum along one row
    if point.w is not None:
        leads, error = leads_of(arithmetic, point.w, point.b + np.zeros(risk.classes), y)
        losses, penalty = risk.loss.value(leads, y), risk.penalty.value_at_most(point.w, norms)
        evidence.objective = penalty + total(cost * losses)
        worst = total(cost * _loss_at_most(risk.loss, leads, y, losses, error)) * (1 + row_error)
        evidence.upper = up(penalty + worst + TINY * (1 + total(cost)))
    if point.alpha is None:
        return evidence

    flows, evidence.conditions = repaired(point.alpha, y, cost, risk.intercept)
    alpha, sent = 0 - flows, row_sums(flows)
    alpha[np.arange(data.n), y] = sent
    V, V_error = correlations_of(arithmetic, alpha, sent, tol * risk.penalty.norm_weight / 100 or math.inf)
    scale, conjugate = scaled_conjugate(risk.penalty, V.T, V_error.T)
    rewards = risk.loss.rewards_at_least(scale * flows, cost, SLACK + row_error)
    evidence.lower = max(down(down(total(rewards)) - conjugate) - TINY * (1 + total(cost)), 0.0)
    evidence.alpha = alpha = scale * alpha if 0 < scale < 1 else alpha
    if point.w is not None:
        row_gaps = cost * losses - rewards + np.einsum("ik,ik->i", alpha, leads)
        evidence.conditions += [
            _stationarity(risk.penalty, point.w, V.T),
            Condition.worst(COMPLEMENTARITY, row_gaps, evidence.objective),
        ]
    return evidence


def _loss_at_most(loss: ClassLoss, leads: Array, y: Array, losses: Array, error: Array) -> Array:
    """Bound each row's loss where its leads may be off by their error."""
    if loss.is_log_lipschitz and error.max() < 1e-10:  # this spares a second pass of exponentials
        return losses * (1 + 1.01 * error.max(axis=1) + 3 * SLACK)  # exp magnifies rounding up to 745 times
    return loss.value(leads + error, y) * (1 + 3 * SLACK)


def _stationarity(penalty: Penalty, W: Array, V: Array) -> Condition:
    """Measure how far V is from the penalty's subgradients at W."""
    distance = abs(V - penalty.nearest_subgradient(V, W)).max(axis=0)
    return Condition.worst(STATIONARITY, distance, penalty.norm_weight + penalty.l2 * abs(W).max(), "feature")
