"""The primal-dual hybrid gradient method (Chambolle and Pock, 2011) on a form's saddle function,

    R(w) − hulls · level + Σ αᵢrᵢ − Σ costᵢ loss*(αᵢ / costᵢ),   rᵢ = targetᵢ + level + ρᵢ size − signᵢ f(xᵢ),

subject to ‖w‖ ≤ size, in the norm of the error bars. For a hull problem that is the 1-norm, and size stays at 1.
A step needs one product with X and one with Xᵀ. Steps are reflected, and drawn towards the first point by Halpern's
rule (Lu and Yang, 2024), so the caller restarts the method from each answer.
"""

import math

import numpy as np
from scipy.special import expit

from robustsep.data.arrays import Array
from robustsep.modelling.losses import Logistic
from robustsep.modelling.uncertainty import Ellipsoid
from robustsep.solvers.forms.linear import Form, Iterate
from robustsep.solvers.pdhg.norm_cones import onto_box_cone, onto_round_cone
from robustsep.solvers.run import Run

B, LEVEL, SIZE = -3, -2, -1  # their places in x, after w
ENOUGH = 0.2  # an epoch ends once a step is this share of the first
MAX_ROW_STEP = 10  # times the median
POWER_STEPS, SAFETY = 20, 1.2  # the power method underestimates the norm


class Saddle:
    """Each variable has its own step, from the length of its row or column. `weight` trades primal against dual."""

    def __init__(self, form: Form, weight: float, floors: Array) -> None:
        self.form, self.price, self.logit = form, 0.0, np.zeros(form.rows.n)  # the last two are first guesses
        self.rho, self.axes = _radii(form)
        self.has_ball = bool(form.hulls and form.penalty.l1)
        sigma, tau = _equilibrated(form, floors)
        self.centre = _centre(form, sigma)
        lengths = sigma.sum() * form.intercept, sigma.sum() * bool(form.hulls), sigma @ self.rho**2
        tau = np.r_[tau, [length and 1 / length for length in lengths]]
        tau /= SAFETY * self._squared_norm(sigma, tau)
        self.sigma, self.tau = sigma * weight, tau / weight
        self.limits = form.loss.lo * form.cost, form.loss.hi * form.cost

    def epoch(self, start: Iterate, most_steps: int, run: Run) -> tuple[Iterate, float, int]:
        """The last point, how much farther α has moved than x, and the number of steps."""
        order = 2 if isinstance(self.form.sets, Ellipsoid) else 1
        size = 1.0 if self.has_ball else np.linalg.norm(self.axes * start.w, order)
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
        w, tau = abs(x[:B]), self.tau[:B]
        if form.penalty.l1 and not self.has_ball:
            w = np.maximum(w - tau * form.penalty.l1, 0)
        if form.penalty.l2:
            shrink = 1 / (1 + tau * form.penalty.l2)
            w, tau = w * shrink, tau * shrink
        if self.has_ball or form.sets is not None:
            onto = onto_round_cone if isinstance(form.sets, Ellipsoid) else onto_box_cone
            w, x[SIZE], self.price = onto(w, tau, x[SIZE], self.tau[SIZE], self.axes, self.price)
        np.copysign(w, x[:B], out=x[:B])
        return x

    def _dual_step(self, alpha: Array, r: Array) -> Array:
        loss, cost, sigma = self.form.loss, self.form.cost, self.sigma
        aim = alpha + sigma * r
        if isinstance(loss, Logistic):
            self.logit = _logit(aim / sigma, cost / sigma, self.logit)
            return cost * expit(self.logit)
        if loss.eps:
            aim -= np.clip(aim, -loss.eps * sigma, loss.eps * sigma)
        if loss.q:
            aim /= 1 + loss.q * sigma / cost
        return np.minimum(np.maximum(aim, self.limits[0]), self.limits[1])

    def _lengths(self, dx: Array, da: Array) -> tuple[float, float]:
        return math.sqrt(dx @ (dx / np.where(self.tau > 0, self.tau, np.inf))), math.sqrt(da @ (da / self.sigma))

    def _squared_norm(self, sigma: Array, tau: Array) -> float:
        """Of the scaled operator, by the power method."""
        root, norm = np.sqrt(tau), 0.0
        u = np.random.default_rng(0).normal(size=len(tau))
        for _ in range(POWER_STEPS):
            u = root * self._slopes(sigma * self._change(root * u / np.linalg.norm(u)))
            if not (norm := float(np.linalg.norm(u))):
                return 1.0
        return norm


def _radii(form: Form) -> tuple[Array, Array]:
    """The radii as a factor for each row times a factor for each feature."""
    n, p = form.rows.n, form.rows.p
    if form.sets is None:
        return np.zeros(n), np.ones(p)
    rho = form.sets.radii[0]
    return (np.ones(n), rho[0]) if rho.shape[1] > 1 else (np.ones(n) * rho[:, 0], np.ones(p))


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
    return sigma, _inverse(spreads(form, sigma) + floors) / sigma.sum()


def _inverse(lengths: Array) -> Array:
    """An empty row or column gets a typical step."""
    filled = lengths[lengths > 0]
    return 1 / np.where(lengths > 0, lengths, np.median(filled) if len(filled) else 1.0)


def _logit(aim: Array, stiffness: Array, z: Array) -> Array:
    """Solve z + stiffness expit(z) = aim by Newton's method, which is safe on the root's side of the inflection."""
    side = np.sign(aim - stiffness / 2)
    for _ in range(100):
        z = z * (z * side > 0)
        a = expit(z)
        step = (z + stiffness * a - aim) / (1 + stiffness * a * (1 - a))
        z = z - step
        if abs(step).max() < 1e-5:
            break
    return z
