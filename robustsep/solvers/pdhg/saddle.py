"""An epoch of the primal-dual method on a form's saddle function,

    R(w) − hulls · level + Σ αᵢrᵢ − Σ costᵢ loss*(αᵢ / costᵢ),   rᵢ = targetᵢ + level + ρᵢ size − signᵢ f(xᵢ),

subject to ‖w‖ ≤ size, in the norm of the error bars. For a hull problem that is the 1-norm, and size stays at 1.
A step needs one product with X and one with Xᵀ.
"""

import math

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.krylov import largest_eigenvalue
from robustsep.solvers.forms.iterate import Iterate
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.pdhg.norm_cones import onto_box_cone, onto_round_cone
from robustsep.solvers.run import Run

B, LEVEL, SIZE = -3, -2, -1  # their places in x, after w
ENOUGH = 0.2  # an epoch ends once a step is this share of the first
MAX_ROW_STEP = 10  # times the median
POWER_STEPS, SAFETY = 20, 1.2  # the power method underestimates the norm


class Saddle:
    """Each variable has its own step, from the length of its row or column. `weight` trades primal against dual."""

    def __init__(self, form: Form, weight: float, floors: Array) -> None:
        self.form = form
        self.price = 0.0  # of the cone, as a first guess for the next projection
        self.rho, self.axes = _radii(form)
        self.norm = form.sets.norm if form.sets is not None else 1 if form.has_unit_ball else None
        sigma, tau = _equilibrated(form, floors)
        self.centre = _centre(form, sigma)
        lengths = sigma.sum() * form.intercept, sigma.sum() * bool(form.hulls), sigma @ self.rho**2
        tau = np.r_[tau, [length and 1 / length for length in lengths]]
        tau /= SAFETY * self._squared_norm(sigma, tau)
        self.sigma, self.tau = sigma * weight, tau / weight
        self.share_step = self.sigma / form.cost

    def epoch(self, start: Iterate, most_steps: int, run: Run) -> tuple[Iterate, float, int]:
        """The last point, how much farther α has moved than x, and the number of steps."""
        size = 1.0 if self.form.has_unit_ball else np.linalg.norm(self.axes * start.w, self.norm or 1)
        x = first_x = np.r_[start.w, start.b + self.centre @ start.w, start.level, size]
        alpha = first_alpha = start.alpha
        lengths = []
        for k in range(1, most_steps + 1):
            new_x = self._primal_step(x, alpha)
            far_x = 2 * new_x - x
            new_alpha = self._dual_step(alpha, self.form.target + self._change(far_x))
            if k % 10 == 1:
                lengths.append(math.hypot(*self._lengths(new_x - x, new_alpha - alpha)))
                if lengths[-1] <= ENOUGH * lengths[0] or run.expired:
                    break
                run.history.tick()
            x = (k * far_x + first_x) / (k + 1)
            alpha = (k * (2 * new_alpha - alpha) + first_alpha) / (k + 1)
        primal, dual = self._lengths(new_x - first_x, new_alpha - first_alpha)
        w = new_x[:B]
        answer = Iterate(w, new_x[B] - self.centre @ w, new_alpha, new_x[LEVEL])
        return answer, dual / primal if primal and dual else 1.0, k

    def _change(self, x: Array) -> Array:
        """r − target, which is linear in x."""
        w = x[:B]
        r = (self.centre @ w - x[B] - self.form.rows.dot(w)) * self.form.sign
        return r + x[LEVEL] if self.form.sets is None else r + self.rho * x[SIZE]

    def _slopes(self, alpha: Array) -> Array:
        """The transpose of `_change`."""
        signed, slopes = alpha * self.form.sign, np.empty(len(self.centre) + 3)
        imbalance = signed.sum()
        slopes[:B] = imbalance * self.centre - self.form.rows.tdot(signed)
        slopes[B:] = -imbalance, alpha.sum(), self.rho @ alpha
        return slopes

    def _primal_step(self, x: Array, alpha: Array) -> Array:
        form, slopes = self.form, self._slopes(alpha)
        slopes[LEVEL] -= form.hulls
        x = x - self.tau * slopes
        tau = self.tau[:B]
        if not form.has_unit_ball:
            x[:B] = form.penalty.prox(x[:B], tau)
        if self.norm is not None:  # after the lasso's prox, the projection gives the prox of the two together
            onto = onto_box_cone if self.norm == 1 else onto_round_cone
            tau = tau / (1 + tau * form.penalty.l2) if form.penalty.l2 else tau
            w, x[SIZE], self.price = onto(abs(x[:B]), tau, x[SIZE], self.tau[SIZE], self.axes, self.price)
            np.copysign(w, x[:B], out=x[:B])
        return x

    def _dual_step(self, alpha: Array, r: Array) -> Array:
        share = alpha / self.form.cost
        return self.form.cost * self.form.loss.conjugate_prox(share + self.share_step * r, self.share_step, share)

    def _lengths(self, dx: Array, da: Array) -> tuple[float, float]:
        return math.sqrt(dx @ (dx / np.where(self.tau > 0, self.tau, np.inf))), math.sqrt(da @ (da / self.sigma))

    def _squared_norm(self, sigma: Array, tau: Array) -> float:
        """Of the scaled operator, by the power method."""
        root = np.sqrt(tau)
        norm = largest_eigenvalue(lambda u: root * self._slopes(sigma * self._change(root * u)), len(tau), POWER_STEPS)
        return norm or 1.0


def _radii(form: Form) -> tuple[Array, Array]:
    """The radii as a factor for each row times a factor for each feature."""
    n, p = form.rows.n, form.rows.p
    return (np.zeros(n), np.ones(p)) if form.sets is None else form.sets.factors(n, p)


def spreads(form: Form, sigma: Array) -> Array:
    """Each feature's mean square about its centre, with the rows weighted by σ."""
    squares = form.rows.gram_diagonal(sigma) / sigma.sum()
    return np.maximum(squares - _centre(form, sigma) ** 2, 1e-12 * squares)


def _centre(form: Form, sigma: Array) -> Array:
    """Measured from the mean row, w does not fight with b."""
    return form.rows.tdot(sigma) * (form.intercept / sigma.sum())


def _equilibrated(form: Form, floors: Array) -> tuple[Array, Array]:
    """Steps for the rows and for the columns, under which all rows have about one length, and all columns another."""
    rows, sigma = form.rows, np.ones(form.rows.n)
    squares = rows.in_memory(rows.X * rows.X)
    for _ in range(2):
        tau, centre = _inverse(spreads(form, sigma) + floors), _centre(form, sigma)
        sigma = _inverse(squares.dot(tau) - 2 * rows.dot(tau * centre) + tau @ centre**2)
        sigma = np.minimum(sigma / np.median(sigma), MAX_ROW_STEP)
    return sigma, form.penalty.common_steps(_inverse(spreads(form, sigma) + floors)) / sigma.sum()


def _inverse(lengths: Array) -> Array:
    """An empty row or column gets a typical step."""
    filled = lengths[lengths > 0]
    return 1 / np.where(lengths > 0, lengths, np.median(filled) if len(filled) else 1.0)
