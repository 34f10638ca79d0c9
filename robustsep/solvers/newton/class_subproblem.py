"""One round of the augmented Lagrangian: a smooth function of θ, minimised by semismooth Newton steps.

    the loss:  pᵢ = the projection of Uᵢ = pᵢ° + σ (fᵢ + 1 − e_y) onto the simplex, or else softmax(fᵢ)
    the norm:  Z = the projection of T = Z° + τ W onto the dual ball
    gradient:  l2 W + l1 Z + hold (θ − θ°) − V,   V = Σ αᵢxᵢᵀ,   αᵢ = costᵢ (e_y − pᵢ)

A ° marks the last round's value. Each step moves T and never recomputes it, so a large τ does not magnify rounding.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from robustsep.data.arrays import Array
from robustsep.solvers.forms.class_design import Design
from robustsep.solvers.newton.class_hessian import Curvature
from robustsep.solvers.newton.class_rows import ProjectedRows, SmoothRows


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
        self.rows = SmoothRows(design, theta) if self.is_smooth else ProjectedRows(design, theta, p, sigma)
        self.Z_before = Z
        self.W = np.s_[..., : design.p]
        self.T = Z + self.tau * theta[self.W]
        self.ball = self.penalty.onto_dual_ball(self.T) if self.penalty.norm_weight else None

    def gradient(self) -> Array:
        g = self.hold * self.moved - self.rows.V
        g[self.W] += self.penalty.l2 * self.theta[self.W]
        if self.ball:
            g[self.W] += self.penalty.norm_weight * self.ball.Z
        return g

    def size(self) -> float:
        """Roughly the objective."""
        return self.design.cost @ self.rows.rough_losses() + self.penalty.terms(self.theta[self.W]).sum()

    def residual(self, g: Array) -> float:
        """Roughly what a gradient of g adds to the gap."""
        G, W, (l1, l2) = g[self.W], self.theta[self.W], (self.penalty.norm_weight, self.penalty.l2)
        imbalance = abs(g[:, self.design.p :]).sum()  # repairing it lowers the reward, and disturbs V
        lost = imbalance * (1 + np.ptp(self.theta[:, -1]))
        disturbed = imbalance * abs(self.design.centre).max()
        if l2:
            return lost + (np.vdot(G, G) + disturbed**2) / (2 * l2) + disturbed * np.linalg.norm(W)
        return lost + (self.penalty.dual_norm(G) + disturbed) * (self.size() / l1)

    def curvature(self, gain: float) -> Curvature:
        """Return the Hessian, given what the last step gained."""
        design, q, scale = self.rows.bends(gain)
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
        moved = np.vdot(self.hold * self.moved, self.moved) + self.rows.distance_moved()
        if self.ball:
            moved += self.penalty.norm_weight * ((self.ball.Z - self.Z_before) ** 2 / self.tau).sum()
        return float(moved)

    def along(self, D: Array, first_slope: float) -> Callable[[float], tuple[float, float]]:
        """Return the function's slope along D."""
        penalty, dW = self.penalty, D[self.W]
        self.D = D
        loss_rise = self.rows.along(D)
        bend = penalty.l2 * np.vdot(dW, dW) + np.vdot(self.hold * D, D)
        ball = self.ball

        def slope_at(t: float) -> tuple[float, float]:
            rise = loss_rise(t) + t * bend
            if ball:
                self.ball = penalty.onto_dual_ball(self.T + t * self.tau * dW)
                rise += penalty.norm_weight * np.vdot(self.ball.Z - ball.Z, dW)
            return first_slope + rise, 0.0

        return slope_at

    def move(self, t: float) -> None:
        """Go so far along D, which is where its slope was last asked for."""
        self.theta = self.theta + t * self.D
        self.moved = self.moved + t * self.D
        self.rows.move(t)
        if self.ball:
            self.T = self.T + t * self.tau * self.D[self.W]
