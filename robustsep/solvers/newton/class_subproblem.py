"""One round of the augmented Lagrangian: a smooth function of θ, minimised by semismooth Newton steps.

    the loss:  pᵢ = the projection of Uᵢ = pᵢ° + σ (fᵢ + 1 − e_y) onto the simplex, or else softmax(fᵢ)
    the norm:  Z = the projection of T = Z° + τ W onto the dual ball
    gradient:  l2 W + l1 Z + hold (θ − θ°) − V,   V = Σ αᵢxᵢᵀ,   αᵢ = costᵢ (e_y − pᵢ)

A ° marks the last round's value. Each step moves U and T and never recomputes them, so a large σ or τ does
not magnify the rounding of the scores.
"""

from collections.abc import Callable

import numpy as np

from robustsep.data.arrays import Array
from robustsep.solvers.forms.multiclass import Form, Smoothing
from robustsep.solvers.newton.class_hessian import Curvature


class Subproblem:
    def __init__(self, form: Form, theta: Array, p: Array, Z: Array, smoothing: Smoothing) -> None:
        sigma, self.tau, self.hold = self.smoothing = smoothing
        self.form, self.theta, self.moved = form, theta, np.zeros(theta.shape)
        self.penalty, self.is_smooth = form.risk.penalty, form.risk.loss.is_smooth
        self.sigma = 1.0 if self.is_smooth else sigma
        self.project = form.risk.loss.distribution
        self.p_before, self.Z_before = p, Z
        self.W = np.s_[..., : form.p]
        self.U = form.scores(theta)
        self.U[form.own] -= not self.is_smooth
        self.U -= self.U.max(axis=0)
        if not self.is_smooth:
            self.U *= sigma
            self.U += p
        self.p = self.project(self.U)
        self.V = form.pull(form.multipliers(self.p))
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
        return self.form.cost @ (1 - self.p[self.form.own]) + self.penalty.terms(self.theta[self.W]).sum()

    def residual(self, g: Array) -> float:
        """Roughly what a gradient of g adds to the gap."""
        G, W, (l1, l2) = g[self.W], self.theta[self.W], (self.penalty.norm_weight, self.penalty.l2)
        imbalance = abs(g[:, self.form.p :]).sum()  # repairing it lowers the reward, and disturbs V
        lost = imbalance * (1 + np.ptp(self.theta[:, -1]))
        disturbed = imbalance * self.form.offset
        if l2:
            return lost + (np.vdot(G, G) + disturbed**2) / (2 * l2) + disturbed * np.linalg.norm(W)
        return lost + (self.penalty.dual_norm(G) + disturbed) * (self.size() / l1)

    def curvature(self) -> Curvature:
        form, q, stiffness = self.form, self.p, self.form.cost
        if not self.is_smooth:  # only rows that are shared between classes bend
            tied = np.flatnonzero(self.is_tied)
            form, is_shared = form.take(tied), self.p.take(tied, axis=1) > 0
            count = is_shared.sum(axis=0)
            q, stiffness = is_shared / count, self.sigma * count * form.cost
        diagonal = np.tile(self.hold, (len(q), 1))
        diagonal[self.W] += self.penalty.l2
        if not (ball := self.ball):
            return Curvature(form, q, stiffness, diagonal)
        weight, rough = self.penalty.norm_weight * self.tau, np.zeros(form.shape)
        rough[self.W] = weight * ball.diagonal
        if ball.is_diagonal:
            # A step must stop where the first weight reaches 0. This bend keeps any from passing it on its own
            # gradient, and vanishes with the gradient (Coleman and Li's scaling).
            damping = abs(self.gradient()[self.W]) * self.tau / np.maximum(abs(ball.excess), 1e-200)
            rough[self.W] = np.where(ball.diagonal, weight, np.minimum(damping, weight))
            return Curvature(form, q, stiffness, diagonal + rough)

        def coupling(D: Array) -> Array:
            product = np.zeros(D.shape)
            product[self.W] = weight * ball.derivative(D[self.W])
            return product

        return Curvature(form, q, stiffness, diagonal, coupling, rough)

    def distance_moved(self) -> float:
        """How far the multipliers are from the last round's, in the units of the objective."""
        moved = np.vdot(self.hold * self.moved, self.moved)
        if not self.is_smooth:
            change = self.p - self.p_before
            moved += np.einsum("ki,ki->i", change, change) @ self.form.cost / self.sigma
        if self.ball:
            moved += self.penalty.norm_weight * ((self.ball.Z - self.Z_before) ** 2 / self.tau).sum()
        return float(moved)

    def advance(self, D: Array, slope: float) -> None:
        """Move along D, where the function starts with `slope`, to near its least value."""
        form, dW, (l1, l2) = self.form, D[self.W], (self.penalty.norm_weight, self.penalty.l2)
        dU = form.scores(self.sigma * D)
        rows = None if self.is_smooth else self._rows_that_may_change(dU)
        U, change, p = (a if rows is None else a.take(rows, axis=1) for a in (self.U, dU, self.p))
        part = form if rows is None else form.take(rows)
        bend, ball, found = l2 * np.vdot(dW, dW) + np.vdot(self.hold * D, D), self.ball, p

        def slope_at(t: float) -> float:
            nonlocal found
            found = self.project(U + change if t == 1 else U + t * change)
            rise = np.einsum("ki,ki->i", found - p, change) @ part.cost / self.sigma + t * bend
            if ball:
                self.ball = self.penalty.onto_dual_ball(self.T + t * self.tau * dW)
                rise += l1 * np.vdot(self.ball.Z - ball.Z, dW)
            return slope + rise

        t = _least_along(slope_at, slope)
        self.theta, self.moved = self.theta + t * D, self.moved + t * D
        self.U += dU if t == 1 else np.multiply(dU, t, out=dU)
        self.T = self.T + t * self.tau * dW if ball else self.T
        if rows is None:
            self.p, self.V = found, form.pull(form.multipliers(found))
        else:
            self.p[:, rows], self.V = found, self.V + part.pull((p - found) * part.cost)
            self.top[rows], self.is_tied[rows] = _leaders(found)

    def _rows_that_may_change(self, dU: Array) -> Array:
        """A row that one class has to itself at both ends of the step stays so all the way."""
        end, top = self.U + dU, (self.top, self.form.own[1])
        level, end[top] = end[top] - 1, -np.inf
        return np.flatnonzero(self.is_tied | (end.max(axis=0) > level))


def _leaders(p: Array) -> tuple[Array, Array]:
    """Which columns are shared between classes, and for the others the class that holds all."""
    is_tied = (p > 0).sum(axis=0, dtype=np.int32) > 1
    return np.rint(np.arange(len(p)) @ p).astype(int).clip(0, len(p) - 1), is_tied


def _least_along(slope_at: Callable[[float], float], first: float) -> float:
    """A step of at most 1 at which a convex function has nearly stopped falling. It is the last one tried."""
    low, high, t = (0.0, first), (1.0, np.inf), 1.0
    for _ in range(40):
        slope = slope_at(tried := t)
        if slope <= -0.1 * first and (t == 1 or slope >= 0.3 * first) or not np.isfinite(slope):
            break
        low, high = ((t, slope), high) if slope < 0 else (low, (t, slope))
        t = low[0] + (high[0] - low[0]) * max(low[1] / (low[1] - high[1]), 0.15)
        if slope < 0:  # the slope steepens, so secants fall short again and again
            t = max(t, min(3 * low[0], (low[0] + high[0]) / 2))
    return tried
