"""The interior-point method for Crammer and Singer's loss with the L2 penalty.

Each row and class has a constraint  fᵢₖ + [k ≠ yᵢ] ≤ ξᵢ  with a multiplier aᵢₖ = costᵢ pᵢₖ, and x holds θ and ξ.
With ξ and a eliminated, Newton's matrix is the `Curvature` that the augmented Lagrangian has too.
"""

from dataclasses import replace

import numpy as np

from robustsep.checker.certificate import relative_gap
from robustsep.checker.rounding import UNIT
from robustsep.data.arrays import Array
from robustsep.solvers.forms.class_design import Design
from robustsep.solvers.forms.iterate import Iterate
from robustsep.solvers.forms.many_classes import ClassForm
from robustsep.solvers.interior_point.mehrotra import Path, follow
from robustsep.solvers.newton.class_hessian import Curvature
from robustsep.solvers.run import Run

DISTANCE = 30  # of the first slacks; from nearer the boundary, nearly separable classes take twice the steps


def class_interior_point(form: ClassForm, run: Run, start: Iterate | None) -> Iterate:
    """Follow the central path to run.tol. A start is of no use to it."""
    design = Design.of(form)
    path = ClassPath(design)
    x, a = follow(path, run)[1]
    theta, alpha = path.theta(x), path.alpha(a)
    losses = design.losses(theta)[0]
    theta, upper = design.stretched(theta, losses, design.cost @ losses + form.penalty.value(theta[:, : design.p]))
    V = design.correlations(alpha)
    lower = form.less_conjugate(alpha[design.own].sum(), V[:, : design.p]) - abs(V[:, design.p :]).sum()
    return replace(design.iterate(theta, alpha), gap=relative_gap(lower, upper))


class ClassPath(Path):
    """Each row's multipliers add up to its cost from the start, and every step keeps that."""

    unit = UNIT
    number = staticmethod(np.asarray)
    is_curved = True

    def __init__(self, design: Design) -> None:
        self.design = design
        K, width = design.shape
        self.is_rival = np.ones((K, design.n))
        self.is_rival[design.own] = 0
        self.ridge = np.zeros(design.shape)
        self.ridge[:, : design.p] = 1
        a = np.tile(design.cost / K, K)
        self.begin(np.r_[np.zeros(K * width), np.ones(design.n)], a, np.full(len(a), np.inf), len(a), DISTANCE)

    def theta(self, x: Array) -> Array:
        return x[: self.ridge.size].reshape(self.ridge.shape)

    def alpha(self, a: Array) -> Array:
        """Return α from the rivals' multipliers, so that nothing cancels."""
        rivals = self.is_rival * a.reshape(self.is_rival.shape)
        return (1 - self.is_rival) * rivals.sum(axis=0) - rivals

    def row_residual(self, x: Array, a: Array, u: Array) -> Array:
        return (self.design.scores(self.theta(x)) + self.is_rival - x[self.ridge.size :]).ravel()

    def value_and_error(self) -> tuple[float, float]:
        W = self.ridge * self.theta(self.x)
        self.r = self.row_residual(self.x, self.a, self.u)
        self.dual_error = W - self.design.correlations(self.alpha(self.a))
        dual = self.is_rival.ravel() @ self.a - np.vdot(W, W) / 2
        error = self.a @ self.z + np.vdot(self.dual_error, self.dual_error) / 2
        return dual + error / 2, error

    def linearise(self) -> bool:
        self.D = (self.a / self.z).reshape(self.is_rival.shape)
        totals = self.D.sum(axis=0)
        self.q = self.D / totals
        self.solve = Curvature(self.design, self.q, totals, self.ridge).factorised()
        return self.solve is not np.zeros_like

    def newton(self, D: Array, rows: Array, dual_error: Array, shift: Array) -> tuple[Array, Array, Array]:
        rows, level = self._centred(rows.reshape(D.shape))
        step = self.solve(-dual_error - self.design.correlations(D * rows))
        step -= step.sum(axis=0) / len(step)  # what all classes have in common would only add rounding
        rows, rise = self._centred(rows + self.design.scores(step))
        return np.concatenate([step.ravel(), level + rise]), (D * rows).ravel(), shift

    def _centred(self, table: Array) -> tuple[Array, Array]:
        """Take from each column its mean under q. A second time removes the rounding, which D would magnify."""
        mean = np.einsum("ki,ki->i", self.q, table)
        table = table - mean
        table -= np.einsum("ki,ki->i", self.q, table)
        return table, mean

    def settle(self) -> tuple[Array, Array]:
        """Take the predictor's whole step, with the multipliers that are heading for 0 held there."""
        is_zero = self.heading()[0]
        a = np.where(is_zero, 0.0, self.a).reshape(self.D.shape)
        self.a = (a * (self.design.cost / a.sum(axis=0))).ravel()
        self.dual_error = self.ridge * self.theta(self.x) - self.design.correlations(self.alpha(self.a))
        self.linearise()
        dx, da, _ = self.newton(self.D, self.r, self.dual_error, self.multiplier)
        return self.x + dx, np.maximum(self.a + da, 0)
