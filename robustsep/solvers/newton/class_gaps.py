"""A round's answer, and where its gap comes from."""

from typing import NamedTuple

import numpy as np

from robustsep.data.arrays import Array
from robustsep.modelling.structures import ClassRisk
from robustsep.solvers.forms.multiclass import Form, Iterate
from robustsep.solvers.newton.class_subproblem import Subproblem


class Gaps(NamedTuple):
    """What each of the three smoothings adds to the relative gap."""

    loss: float
    norm: float
    hold: float


def assess(inner: Subproblem) -> tuple[Iterate, Gaps]:
    form, penalty, theta = inner.form, inner.penalty, inner.theta.copy()
    W, V, alpha = theta[inner.W], inner.V[inner.W], form.multipliers(inner.p)
    losses, leads = _losses(form, theta)
    loss, linear = form.cost @ losses, np.vdot(alpha, leads)
    reward = loss + linear if inner.is_smooth else alpha[form.own].sum()
    loss_gap, norm_gap = loss + linear - reward, 0.0
    if inner.ball:  # the weights to return are those that the projection cuts off
        smoothed = loss + penalty.l2 / 2 * np.vdot(W, W) + penalty.norm_weight * np.vdot(inner.ball.Z, W)
        W[:] = inner.ball.excess / inner.tau
        losses = _losses(form, theta)[0]
    upper = form.cost @ losses + penalty.terms(W).sum()
    if inner.ball:
        norm_gap = abs(upper - smoothed)
    if not inner.is_smooth:
        theta, upper = stretched(form, theta, losses, upper)

    imbalance = inner.V.copy()
    imbalance[inner.W] = 0
    lower = max(dual_value(form, reward, V) - inner.residual(imbalance), 0.0)
    held = abs(inner.hold * inner.moved * inner.theta).sum()
    return Iterate(theta, alpha, inner.smoothing, lower, upper), Gaps(*np.array([loss_gap, norm_gap, held]) / upper)


def stretched(form: Form, theta: Array, losses: Array, upper: float) -> tuple[Array, float]:
    """At a huge C, stretching θ until every row is past its margin is cheaper. Returns θ and its objective."""
    if losses.max() < 0.1:
        longer = theta * ((1 + 1e-12) / (1 - losses.max()))
        if (value := form.risk.penalty.terms(longer[:, : form.p]).sum()) < upper * (1 + 1e-11):
            return longer, value
    return theta, upper


def dual_value(form: Form, reward: float, V: Array) -> float:
    """The lower bound from multipliers that earn `reward` and pull on the weights with V, if they balance."""
    penalty = form.risk.penalty
    if penalty.l2:
        return reward - penalty.conjugate_terms(V).sum()
    return reward / max(penalty.dual_norm(V) / penalty.norm_weight, 1)  # α must shrink until V is in the ball


def objective_at_zero(risk: ClassRisk, cost: Array) -> float:
    return cost.sum() * (np.log(risk.classes) if risk.loss.is_smooth else 1)


def is_astray(form: Form, theta: Array) -> bool:
    """Whether θ is far worse than 0, and so no place to start from."""
    objective = form.cost @ _losses(form, theta)[0] + form.risk.penalty.terms(theta[:, : form.p]).sum()
    return not objective <= 2 * objective_at_zero(form.risk, form.cost)


def _losses(form: Form, theta: Array) -> tuple[Array, Array]:
    leads = form.scores(theta)
    leads -= leads[form.own]
    return form.risk.loss.value(leads.T, form.y), leads
