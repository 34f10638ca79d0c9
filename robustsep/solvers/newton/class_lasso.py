"""The proximal Newton method for the multinomial loss with an L1 term (Friedman, Hastie and Tibshirani, 2010).

There is a weight for each class and feature. Few are not 0, and few rows bend each. So a step minimises the quadratic
model by coordinate descent over the weights in play.
"""

import math

import numpy as np

from robustsep.data.arrays import Array
from robustsep.solvers.forms.class_design import Design
from robustsep.solvers.forms.iterate import Best, Iterate
from robustsep.solvers.forms.many_classes import ClassForm
from robustsep.solvers.newton.class_rows import SmoothRows
from robustsep.solvers.newton.class_sweeps import ClassModel
from robustsep.solvers.newton.driver import Direction, newton
from robustsep.solvers.reductions.aggregation import least
from robustsep.solvers.run import Run

FIRST_WEIGHTS = 2000
MAX_STEPS, MAX_STALLS = 200, 4


def solve_by_proximal_newton(form: ClassForm, run: Run, start: Iterate | None) -> Iterate:
    return newton(LassoState(Design.of(form), run, start), run)


class LassoState:
    """θ = (W, b), and the rows' distributions p and correlations V there."""

    def __init__(self, design: Design, run: Run, start: Iterate | None) -> None:
        self.design = design
        self.run = run
        self.penalty = design.form.penalty
        self.model = ClassModel(design)
        self.theta = design.theta(start)
        self.rows = SmoothRows(design, self.theta)
        self.best = Best(design.iterate(self.theta, design.multipliers(self.rows.p)))
        self.steps = self.stalls = 0
        self.is_finished = False

    def _in_play(self) -> tuple[Array, Array]:
        """Return the classes and features of the weights that are not 0, and of as many again that press hardest."""
        pressure = abs(self.rows.V)
        pressure[self.theta != 0] = pressure[:, self.design.p :] = np.inf
        wanted = np.flatnonzero(pressure > self.penalty.norm_weight)
        most = max(2 * int(np.count_nonzero(self.theta)), FIRST_WEIGHTS + len(pressure))
        if len(wanted) > most:
            wanted = wanted[least(-pressure.take(wanted), most)]
        return np.divmod(wanted, pressure.shape[1])

    def direction(self) -> Direction:
        self.entries = self._in_play()
        is_penalised = self.entries[1] < self.design.p
        l1, l2 = self.penalty.norm_weight * is_penalised, self.penalty.l2 * is_penalised
        w = self.theta[self.entries]
        descent = self.rows.V[self.entries] - l2 * w
        accuracy = min(0.2, max(0.1, self.best.gap**0.25))
        end = self.model.minimise(self.entries, self.rows.p, w, descent, l1, l2, accuracy)
        self.dw = dw = end - w
        self.decrement = float(descent @ dw - l1 @ (abs(end) - abs(w)))
        D = np.zeros(self.theta.shape)
        D[self.entries] = dw
        loss_rise = self.rows.along(D)

        def slope_at(t: float) -> tuple[float, float]:
            signs = np.sign(w + t * (1 - 1e-9) * dw)  # on the near side of any kink
            return loss_rise(t) + (t * l2 * dw - descent + l1 * signs) @ dw, 0.0

        return Direction(self.decrement, slope_at, longest=1.0)

    def move(self, length: float) -> None:
        self.theta[self.entries] += length * self.dw
        self.rows.move(length)
        self._shift_crowded_features()
        self.model.reach.follow(length)
        self.steps += 1

    def _shift_crowded_features(self) -> None:
        """The loss is blind to what a feature's weights have in common, so take off whatever the penalty prefers."""
        counts = np.bincount(self.entries[1], minlength=self.design.p)[: self.design.p]
        crowded = np.flatnonzero(2 * counts > len(self.theta))
        self.theta[:, crowded] -= best_shifts(self.theta[:, crowded], self.penalty.norm_weight, self.penalty.l2)

    def is_centred(self) -> bool:
        return False

    def recentre(self) -> None:
        """Nothing is smoothed, so there is no centre to move."""

    def measure(self, is_centred: bool) -> None:
        design, V = self.design, self.rows.V
        alpha = design.multipliers(self.rows.p)
        losses, linear = self.rows.losses(self.theta, alpha)
        loss = design.cost @ losses
        W = self.theta[:, : design.p]
        upper = loss + self.penalty.value(W[W != 0])
        imbalance = abs(V[:, design.p :]).sum() * (1 + np.ptp(self.theta[:, -1]))
        lower = max(design.form.less_conjugate(loss + linear, V[:, : design.p]) - imbalance, 0.0)
        self.best.offer(design.iterate(self.theta, alpha), lower, upper)
        self.run.report(lower, upper)
        self.stalls = 0 if self.decrement > 1e-16 * upper else self.stalls + 1
        self.is_finished = self.stalls > MAX_STALLS or self.steps >= MAX_STEPS or not math.isfinite(upper)


def best_shifts(W: Array, l1: float, l2: float) -> Array:
    """For each column, return the c that minimises  l1 ‖w − c‖₁ + l2/2 ‖w − c‖²,  by Li and Osher's median formula."""
    surplus = np.linspace(-1, 1, len(W) + 1)[:, None]  # of the weights above c over those below, as a share
    if l2:
        stationary = W.mean(axis=0) + surplus * (l1 / l2)
    else:
        stationary = np.zeros(W.shape[1]) + np.where(abs(surplus) < 1e-9, 0, np.copysign(np.inf, surplus))
    return np.median(np.vstack([W, stationary]), axis=0)
