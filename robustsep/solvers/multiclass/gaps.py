"""A round's answer, and where its gap comes from."""

from typing import NamedTuple

import numpy as np

from formulations.arrays import Array
from robustsep.solvers.multiclass.envelopes import dual_norm
from robustsep.solvers.multiclass.form import Form, Iterate
from robustsep.solvers.multiclass.subproblem import Subproblem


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
        smoothed = loss + penalty.l2 / 2 * np.vdot(W, W) + penalty.l1 * np.vdot(inner.ball.Z, W)
        W[:] = inner.ball.excess / inner.tau
        losses = _losses(form, theta)[0]
    upper = form.cost @ losses + penalty.terms(W).sum()
    if inner.ball:
        norm_gap = abs(upper - smoothed)
    if not inner.is_smooth and losses.max() < 0.1:  # at a huge C, stretching past the margin is cheaper
        stretch = (1 + 1e-12) / (1 - losses.max())
        if (stretched := penalty.terms(stretch * W).sum()) < upper * (1 + 1e-11):
            theta, upper = stretch * theta, stretched

    if penalty.l2:
        lower = reward - (np.maximum(abs(V) - penalty.l1, 0) ** 2).sum() / (2 * penalty.l2)
    else:  # α must shrink until V is in the ball
        lower = reward / max(dual_norm(penalty, V) / penalty.l1, 1)
    imbalance = inner.V.copy()
    imbalance[inner.W] = 0
    lower = max(lower - inner.residual(imbalance), 0.0)
    held = abs(inner.hold * inner.moved * inner.theta).sum()
    return Iterate(theta, alpha, inner.smoothing, lower, upper), Gaps(*np.array([loss_gap, norm_gap, held]) / upper)


def _losses(form: Form, theta: Array) -> tuple[Array, Array]:
    leads = form.scores(theta)
    leads -= leads[form.own]
    return form.risk.loss.value(leads.T, form.y), leads
