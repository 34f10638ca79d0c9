"""A round's answer, and where its gap comes from."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robustsep.checker.certificate import relative_gap
from robustsep.solvers.forms.iterate import Iterate
from robustsep.solvers.newton.class_subproblem import Subproblem


class Gaps(NamedTuple):
    """What each of the three smoothings adds to the relative gap."""

    loss: float
    norm: float
    hold: float


def assess(inner: Subproblem) -> tuple[Iterate, float, float, Gaps]:
    """Return the round's iterate, estimates of its lower and upper bound, and the parts of their gap."""
    design, penalty, theta = inner.design, inner.penalty, inner.theta.copy()
    W, alpha = theta[inner.W], design.multipliers(inner.rows.p)
    losses, linear = inner.rows.losses(theta, alpha)
    loss = design.cost @ losses
    reward = loss + linear if inner.is_smooth else alpha[design.own].sum()
    loss_gap, norm_gap = loss + linear - reward, 0.0
    upper = loss + penalty.value(W)
    if inner.ball:  # the weights to return are those that the projection cuts off
        smoothed = loss + penalty.l2 / 2 * np.vdot(W, W) + penalty.norm_weight * np.vdot(inner.ball.Z, W)
        W[:] = inner.ball.excess / inner.tau
        losses = design.losses(theta)[0]
        upper = design.cost @ losses + penalty.value(W)
        norm_gap = abs(upper - smoothed)
    if not inner.is_smooth:
        unstretched = upper
        theta, upper = design.stretched(theta, losses, upper)
        loss_gap = max(loss_gap - (unstretched - upper), 0.0)

    imbalance = inner.rows.V.copy()
    imbalance[inner.W] = 0
    lower = max(design.form.less_conjugate(reward, inner.rows.V[inner.W]) - inner.residual(imbalance), 0.0)
    held = abs(inner.hold * inner.moved * inner.theta).sum()
    x = replace(design.iterate(theta, alpha), gap=relative_gap(lower, upper), smoothing=inner.smoothing)
    return x, lower, upper, Gaps(*np.array([loss_gap, norm_gap, held]) / upper)
