"""Bounds for  min R(W) + Σ costᵢ loss(W xᵢ + b).

Any W and b give an upper bound. Any α with rows costᵢ (e_y − pᵢ), each pᵢ in the simplex, and with Σ αᵢ = 0
if there is an intercept, gives the lower bound
    Σ costᵢ reward(pᵢ) − R*(V),    V = Σ αᵢxᵢᵀ.
"""

import math

import numpy as np

from robustsep.checker.multiclass.repairs import repaired, row_sums
from robustsep.checker.multiclass.rounding import leads_of, norms_at_most, pulls_of
from robustsep.checker.point import COMPLEMENTARITY, STATIONARITY, Condition, Evidence, Point
from robustsep.checker.rounding import SLACK, TINY, UNIT, Floats, down, norm_of, total, up
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.modelling.multiclass_parts import ClassLoss, ClassRisk, Nuclear
from robustsep.modelling.penalties import Penalty


def evaluate(risk: ClassRisk, data: Dataset, point: Point, arithmetic: Floats, tol: float) -> Evidence:
    evidence, y, cost = Evidence(), data.y, risk.C * data.sample_weight
    point, row_error = point.rounded(), (risk.classes + 8) * 2 * UNIT  # of a sum along one row
    if point.w is not None:
        leads, error = leads_of(arithmetic, point.w, point.b + np.zeros(risk.classes), y)
        losses, penalty = risk.loss.value(leads, y), _penalty_at_most(risk.penalty, point.w)
        evidence.objective = penalty + total(cost * losses)
        worst = total(cost * _loss_at_most(risk.loss, leads, y, losses, error)) * (1 + row_error)
        evidence.upper = up(penalty + worst + TINY * (1 + total(cost)))
    if point.alpha is None:
        return evidence

    flows, evidence.conditions = repaired(point.alpha, y, cost, risk.intercept)
    alpha, sent = 0 - flows, row_sums(flows)
    alpha[np.arange(data.n), y] = sent
    V, V_error = pulls_of(arithmetic, alpha, sent, tol * risk.penalty.l1 / 100 or math.inf)
    scale, conjugate = _penalty_conjugate(risk.penalty, V, V_error)
    rewards = _rewards_at_least(risk.loss, flows, scale, cost, SLACK + row_error)
    evidence.lower = max(down(down(total(rewards)) - up(conjugate)) - TINY * (1 + total(cost)), 0.0)
    evidence.alpha = alpha = scale * alpha if 0 < scale < 1 else alpha
    if point.w is not None:
        row_gaps = cost * losses - rewards + np.einsum("ik,ik->i", alpha, leads)
        evidence.conditions += [
            _stationarity(risk.penalty, point.w.T, V),
            Condition.worst(COMPLEMENTARITY, row_gaps, evidence.objective),
        ]
    return evidence


def _loss_at_most(loss: ClassLoss, leads: Array, y: Array, losses: Array, error: Array) -> Array:
    """Raising every lead by e multiplies a multinomial loss by at most exp(e), which spares a second pass."""
    if loss.is_smooth and error.max() < 1e-10:
        return losses * (1 + 1.01 * error.max(axis=1) + 3 * SLACK)  # exp magnifies rounding up to 745 times
    return loss.value(leads + error, y) * (1 + 3 * SLACK)


def _rewards_at_least(loss: ClassLoss, flows: Array, scale: float, cost: Array, drift: float) -> Array:
    """costᵢ reward(pᵢ), where pᵢ may be off by `drift`. A concave function is least at an end."""
    sent = scale * row_sums(flows)
    if not loss.is_smooth:
        return sent * (1 - 2 * drift)
    p = flows * (scale / cost)[:, None]
    rivals = -np.einsum("ik,ik->i", p, np.log(np.maximum(p, TINY)))
    ends = (np.minimum(sent / cost * (1 + side * drift), 1) for side in (-2, 2))
    own = np.minimum(*((end - 1) * np.log1p(-np.minimum(end, 1 - UNIT)) for end in ends))
    return np.maximum(cost * (rivals + own) * (1 - 2 * drift) - 2 * drift * sent, 0)


def _penalty_at_most(penalty: Penalty, W: Array) -> float:
    if isinstance(penalty, Nuclear):
        return penalty.l1 * norms_at_most(W)[1]
    W = W.ravel(order="K")
    return total(penalty.terms(W)) if penalty.l1 else penalty.l2 / 2 * total(W * W)


def _penalty_conjugate(penalty: Penalty, V: Array, error: Array) -> tuple[float, float]:
    """By how much α must be scaled to bring V into the domain of R*, and R*(V) then."""
    if isinstance(penalty, Nuclear):
        largest = norms_at_most(V)[0] + norm_of(np.broadcast_to(error, V.shape), 2)
    else:
        pull = abs(V)
        pull += error
        if penalty.l2:
            pull = np.maximum(pull * (1 + SLACK) - penalty.l1, 0) if penalty.l1 else pull
            return 1.0, total(np.square(pull, out=pull)) / (2 * penalty.l2)
        largest = pull.max()
    return (1.0 if up(largest) <= penalty.l1 else down(penalty.l1 / up(largest))), 0.0


def _stationarity(penalty: Penalty, W: Array, V: Array) -> Condition:
    """The distance of V from R's subgradients at W. Both have a row for each feature here."""
    l1, l2 = penalty.l1, penalty.l2
    largest = max(W.max(), -W.min())
    if isinstance(penalty, Nuclear):  # V must agree with W's own directions
        U, s, Qt = np.linalg.svd(W, full_matrices=False)
        used = s > 1e-9 * s[0]
        distance = abs((V @ Qt[used].T - l1 * U[:, used]) @ Qt[used])
    elif l1:
        distance = np.where(abs(W) <= 1e-9 * largest, abs(V) - l1, abs(V - l2 * W - l1 * np.sign(W)))
    else:
        distance = V - (W if l2 == 1 else l2 * W)
        np.abs(distance, out=distance)
    entry = np.unravel_index(distance.argmax(), distance.shape)
    violation = max(float(distance[entry]), 0.0) / (l1 + l2 * largest or 1)
    return Condition(STATIONARITY, violation, "feature", int(entry[0]) if violation else None)
