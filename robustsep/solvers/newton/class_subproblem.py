"""One round of the augmented Lagrangian: a smooth function of θ, minimised by semismooth Newton steps.

    the loss:  pᵢ = the projection of Uᵢ = pᵢ° + σ (fᵢ + 1 − e_y) onto the simplex, or else softmax(fᵢ)
    the norm:  Z = the projection of T = Z° + τ W onto the dual ball
    gradient:  l2 W + l1 Z + hold (θ − θ°) − V,   V = Σ αᵢxᵢᵀ,   αᵢ = costᵢ (e_y − pᵢ)

A ° marks the last round's value. Each step moves U and T and never recomputes them, so a large σ or τ does
not magnify the rounding of the scores.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from robustsep.data.arrays import Array
from robustsep.solvers.forms.class_design import Design
from robustsep.solvers.newton.class_hessian import Curvature


class Smoothing(NamedTuple):
    """σ sharpens the loss and τ the norm. `hold` keeps θ near its last value. The arrays go by feature."""

    sigma: float
    tau: Array
    hold: Array


class Subproblem:
    def __init__(self, design: Design, theta: Array, p: Array, Z: Array, smoothing: Smoothing) -> None:
        sigma, self.tau, self.hold = self.smoothing = smoothing
        self.design, self.theta, self.moved = design, theta, np.zeros(theta.shape)
        self.penalty, self.is_smooth = design.form.penalty, design.form.loss.is_smooth
        self.sigma = 1.0 if self.is_smooth else sigma
        self.project = design.form.loss.distribution
        self.p_before, self.Z_before = p, Z
        self.W = np.s_[..., : design.p]
        self.U = design.scores(theta)
        self.U[design.own] -= not self.is_smooth
        self.U -= self.U.max(axis=0)
        if not self.is_smooth:
            self.U *= sigma
            self.U += p
        self.p = self.project(self.U)
        self.V = design.correlations(design.multipliers(self.p))
        self.T = Z + self.tau * theta[self.W]
        self.ball = self.penalty.onto_dual_ball(self.T) if self.penalty.norm_weight else None
        if not self.is_smooth:
            self.top, self.is_tied = _leaders(self.p)

    def gradient(self) -> Array:
        g = self.hold * self.moved - self.V
        g[self.W] += self.penalty.l2 * self.theta[self.W]
        if self.ball:
            g[self.W] += self.penalty.norm_weight * self.ball.Z
        return g

    def size(self) -> float:
        """Roughly the objective."""
        return self.design.cost @ (1 - self.p[self.design.own]) + self.penalty.terms(self.theta[self.W]).sum()

    def residual(self, g: Array) -> float:
        """Roughly what a gradient of g adds to the gap."""
        G, W, (l1, l2) = g[self.W], self.theta[self.W], (self.penalty.norm_weight, self.penalty.l2)
        imbalance = abs(g[:, self.design.p :]).sum()  # repairing it lowers the reward, and disturbs V
        lost = imbalance * (1 + np.ptp(self.theta[:, -1]))
        disturbed = imbalance * abs(self.design.centre).max()
        if l2:
            return lost + (np.vdot(G, G) + disturbed**2) / (2 * l2) + disturbed * np.linalg.norm(W)
        return lost + (self.penalty.dual_norm(G) + disturbed) * (self.size() / l1)

    def curvature(self) -> Curvature:
        design, q, scale = self.design, self.p, self.design.cost
        if not self.is_smooth:  # only rows that are shared between classes bend
            tied = np.flatnonzero(self.is_tied)
            design, is_shared = design.take(tied), self.p.take(tied, axis=1) > 0
            count = is_shared.sum(axis=0)
            q, scale = is_shared / count, self.sigma * count * design.cost
        diagonal = np.tile(self.hold, (len(q), 1))
        diagonal[self.W] += self.penalty.l2
        if not (ball := self.ball):
            return Curvature(design, q, scale, diagonal)
        weight, rough = self.penalty.norm_weight * self.tau, np.zeros(design.shape)
        rough[self.W] = weight * ball.diagonal
        if ball.is_diagonal:
            # A step must stop where the first weight reaches 0. This bend keeps any from passing it on its own
            # gradient, and vanishes with the gradient (Coleman and Li's scaling).
            damping = abs(self.gradient()[self.W]) * self.tau / np.maximum(abs(ball.excess), 1e-200)
            rough[self.W] = np.where(ball.diagonal, weight, np.minimum(damping, weight))
            return Curvature(design, q, scale, diagonal + rough)

        def coupling(D: Array) -> Array:
            product = np.zeros(D.shape)
            product[self.W] = weight * ball.derivative(D[self.W])
            return product

        return Curvature(design, q, scale, diagonal, coupling, rough)

    def distance_moved(self) -> float:
        """How far the multipliers are from the last round's, in the units of the objective."""
        moved = np.vdot(self.hold * self.moved, self.moved)
        if not self.is_smooth:
            change = self.p - self.p_before
            moved += np.einsum("ki,ki->i", change, change) @ self.design.cost / self.sigma
        if self.ball:
            moved += self.penalty.norm_weight * ((self.ball.Z - self.Z_before) ** 2 / self.tau).sum()
        return float(moved)

    def along(self, D: Array, first_slope: float) -> Callable[[float], tuple[float, float]]:
        """Return the function's slope along D. Only the rows whose distribution may change are looked at."""
        design, penalty, dW = self.design, self.penalty, D[self.W]
        self.D, self.dU = D, design.scores(self.sigma * D)
        self.changing = rows = None if self.is_smooth else self._rows_that_may_change(self.dU)
        U, change, p = (a if rows is None else a.take(rows, axis=1) for a in (self.U, self.dU, self.p))
        self.part = design if rows is None else design.take(rows)
        self.part_before = p
        bend = penalty.l2 * np.vdot(dW, dW) + np.vdot(self.hold * D, D)
        ball = self.ball

        def slope_at(t: float) -> tuple[float, float]:
            self.found = self.project(U + change if t == 1 else U + t * change)
            rise = np.einsum("ki,ki->i", self.found - p, change) @ self.part.cost / self.sigma + t * bend
            if ball:
                self.ball = penalty.onto_dual_ball(self.T + t * self.tau * dW)
                rise += penalty.norm_weight * np.vdot(self.ball.Z - ball.Z, dW)
            return first_slope + rise, 0.0

        return slope_at

    def move(self, t: float) -> None:
        """Go so far along D, which is where its slope was last asked for."""
        self.theta = self.theta + t * self.D
        self.moved = self.moved + t * self.D
        self.U += self.dU if t == 1 else np.multiply(self.dU, t, out=self.dU)
        if self.ball:
            self.T = self.T + t * self.tau * self.D[self.W]
        if self.changing is None:
            self.p = self.found
            self.V = self.design.correlations(self.design.multipliers(self.found))
            return
        self.p[:, self.changing] = self.found
        self.V = self.V + self.part.correlations((self.part_before - self.found) * self.part.cost)
        self.top[self.changing], self.is_tied[self.changing] = _leaders(self.found)

    def _rows_that_may_change(self, dU: Array) -> Array:
        """A row that one class has to itself at both ends of the step stays so all the way."""
        end, top = self.U + dU, (self.top, self.design.own[1])
        level, end[top] = end[top] - 1, -np.inf
        return np.flatnonzero(self.is_tied | (end.max(axis=0) > level))


def _leaders(p: Array) -> tuple[Array, Array]:
    """Which columns are shared between classes, and for the others the class that holds all."""
    is_tied = (p > 0).sum(axis=0, dtype=np.int32) > 1
    return np.rint(np.arange(len(p)) @ p).astype(int).clip(0, len(p) - 1), is_tied
