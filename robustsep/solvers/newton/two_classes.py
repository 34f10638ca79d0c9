"""Newton's method for one plane. A loss with a kink is smoothed; the penalty stays exact within each step's model.

Each step also yields a dual point: the multipliers that the quadratic model predicts, α + d ∘ dr. They satisfy
stationarity and balance outright, so the gap closes as fast as the primal converges.
"""

import functools
import math
from dataclasses import replace

import numpy as np

from robustsep.data.arrays import Array
from robustsep.solvers.forms.iterate import Best, Iterate
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.newton.driver import Direction, newton
from robustsep.solvers.newton.preconditioners import MIN_ROUGH_GRAM, SINGLE_ROUNDING
from robustsep.solvers.newton.reach import Reach
from robustsep.solvers.newton.smoothing import Smoothing
from robustsep.solvers.newton.steps import Model, Step, step_for
from robustsep.solvers.reductions.sampling import sampled
from robustsep.solvers.run import Run

MAX_STEPS = 400
MAX_STALLS = 4
SHORT, SHORT_STEP_COST = 0.5, 5
KINK = 10  # a step is not lengthened if the weights that it sets to 0 cost over a tenth of its gain
GUESSED = 0.05  # of the objective; a step that gains less ends a guess
ROUNDING_TOL, ROUNDED_GAP = 1e-13, 1e-9  # a smaller tol asks for a plane at rounding level, which may leave this gap
FAR, UNFINISHED = 0.05, 1e-4  # shares of the objective that a step promises to gain
SOFT_PATIENCE = 5  # steps on a softened loss are many, but make headway
DAMPED_BELOW, DAMPED_SHARE, FADING = 0.9, 0.3, 0.3  # a step's length; of the curvature lacking; at each step
SMOOTHING_SHARE = 0.8  # of the gap that is asked for
MAX_ROUND = 20  # steps between moves of the multipliers


def solve_by_newton(
    form: Form, run: Run, start: Iterate | None, patience: float = math.inf, step: Step | None = None
) -> Iterate:
    """`patience` counts steps, and a step that the line search cuts short as several. A path lends its own `step`."""
    state = PlaneState(form, run, start or _first_guess(form, run), patience, step or step_for(form))
    x = replace(newton(state, run), value=state.best.upper if form.loss.is_smooth else None)
    return replace(x, is_abandoned=True) if state.patience < 0 and x.gap > 10 * run.tol else x


def _first_guess(form: Form, run: Run) -> Iterate:
    n, p = form.rows.n, form.rows.p
    size = max(n // 12, 25 * p, 1500)
    if (
        form.loss.is_smooth and not form.loss.is_quadratic and size <= n // 4
    ):  # a quadratic takes one step from anywhere
        return replace(solve_by_newton(sampled(form, size)[0], run.guess(0.02), None), alpha=None)
    if form.loss.is_smooth and form.penalty.norm_weight and not form.penalty.is_bounded:
        return form.at_zero()
    centre = form.target @ form.cost / form.cost.sum() if form.intercept and form.loss.is_regression else 0.0
    return Iterate(form.penalty.within_bounds(np.zeros(p)), float(centre), None)


def _bears_rounding(form: Form, tol: float) -> bool:
    """Say whether the answer on rows rounded to single precision is likely to be within tol on the true ones.

    Rounding disturbs v = Σ αᵢsᵢxᵢ. An L2 term feels that in the second order, and a norm in the first.
    """
    rows, penalty = form.rows, form.penalty
    if not form.loss.is_smooth or tol < SINGLE_ROUNDING or rows.p < MIN_ROUGH_GRAM or not rows.rough.is_rough:
        return False
    multipliers = form.cost * form.target if form.loss.is_regression else form.cost
    noise = SINGLE_ROUNDING * abs(rows.X[:: rows.n // 16 + 1]).max() * np.linalg.norm(multipliers)
    if penalty.l2:
        return bool(rows.p * noise**2 < tol * penalty.l2 * form.cost.mean())
    return bool(noise < tol * penalty.norm_weight)


class PlaneState:
    """The plane, its residuals r, and the smoothed loss's slopes α and curvatures d there."""

    def __init__(self, form: Form, run: Run, start: Iterate, patience: float, step: Step) -> None:
        self.run = run
        self.patience = patience
        self.step = step
        self.exact_rows = form.rows
        self.form = form = replace(form, rows=form.rows.rough) if _bears_rounding(form, run.tol) else form
        self.w, self.b = start.w, start.b
        self.r = form.residuals(start) if start.w.any() else form.target - form.sign * start.b
        self.smoothing = Smoothing(form, self.r, start.alpha)
        self.decrement = math.inf
        self.damping = 0.0
        self.reach = Reach() if form.loss.pieces.is_entropic else None
        self.length = 1.0  # of the last step
        self.is_lasso = bool(form.loss.is_smooth and form.penalty.is_lasso and form.penalty.norm_weight)
        self.is_cornered = self.is_lasso and not form.loss.pieces.is_entropic and run.tol > ROUNDING_TOL
        self.alpha, self.d = self.smoothing.derivatives(self.r)
        self.upper = self.first_upper = form.value(start, self.r)
        self.best = Best(replace(start, alpha=self.alpha))
        self.best.offer(self.best.primal, 0.0, self.upper)
        self.steps_left = MAX_STEPS
        self.stalls = 0
        self.is_finished = self.is_sharp_enough = False

    def _ease(self) -> None:
        """Round the loss off more, if the steps make little headway while the minimum is still far."""
        smoothing, is_short = self.smoothing, self.length < SHORT
        is_held_up = self.is_cornered and smoothing.is_absent and (is_short or self.step.is_slow)
        is_eased = False
        if is_held_up and self.decrement > UNFINISHED * self.upper and smoothing.soften_by_fit(self.alpha, self.upper):
            self.damping = 0.0
            self.patience *= SOFT_PATIENCE
            is_eased = True
        elif self.decrement > FAR * self.upper:
            may_soften = is_short and self.run.tol > ROUNDING_TOL  # only whole steps reach rounding level
            is_eased = may_soften and smoothing.soften_by_stiffness() or smoothing.blunt()
        if is_eased:
            self.alpha, self.d = smoothing.derivatives(self.r)

    def direction(self) -> Direction:
        form, penalty, w = self.form, self.form.penalty, self.w
        self._ease()
        d = self.step.curvature(self.d)
        self.dw, self.db, v = self._solve_model(d)
        self.dr = -form.sign * (form.rows.dot(self.dw) + self.db)
        self.predicted = self.alpha + d * self.dr
        self.decrement = float(v @ self.dw + (self.alpha @ form.sign) * self.db - penalty.l2 * w @ self.dw)
        self.decrement -= penalty.norm_change(w, w + self.dw)
        # Past 1, a step loses its zeros and leaves its bounds.
        is_limited = penalty.is_bounded
        if penalty.norm_weight:
            kink = penalty.value(w * (w + self.dw == 0))
            is_limited = is_limited or self.decrement < max(0.01 * self.upper, KINK * kink)
        is_noise = penalty.norm_weight and self.decrement <= 1e-14 * self.upper  # then a search would find nothing
        return Direction(0.0 if is_noise else self.decrement, self._slope_at, 1.0 if is_limited else math.inf)

    def _solve_model(self, d: Array) -> tuple[Array, float, Array]:
        """Return dw, db, and v = Σ αᵢsᵢxᵢ."""
        form, tol = self.form, self.run.tol
        signed = self.alpha * form.sign
        accuracy = min(0.2, max(0.03, self.best.gap**0.25))
        damping = self.damping and self.damping * self.sizes
        if not form.intercept:
            v = form.rows.tdot(signed)
            model = Model(self.exact_rows, form.penalty, self.w, v, d, 0 * v, np.inf, tol, damping, self.reach)
            return self.step(model, accuracy), 0.0, v
        v, moment = form.rows.tdot_each(signed, d)
        # With no row curved, nothing else limits db.
        mass = d.sum() or form.cost.mean() * min(self.smoothing.sharpness, 1e3)
        imbalance = signed.sum()
        centred = v - moment * (imbalance / mass)
        dw = self.step(
            Model(self.exact_rows, form.penalty, self.w, centred, d, moment, mass, tol, damping, self.reach), accuracy
        )
        return dw, float(imbalance - moment @ dw) / mass, v

    def _slope_at(self, length: float) -> tuple[float, float]:
        penalty, dw, dr = self.form.penalty, self.dw, self.dr
        self.alpha, self.d = self.smoothing.derivatives(self.r + length * dr)
        slope = penalty.l2 * (self.w + length * dw) @ dw + self.alpha @ dr
        if penalty.norm_weight:  # from the near side of any kink
            slope += penalty.face(self.w + length * (1 - 1e-9) * dw).gradient @ dw
        return float(slope), float(penalty.l2 * dw @ dw + (self.d * dr) @ dr)

    def move(self, length: float) -> None:
        penalty, dw = self.form.penalty, length * self.dw
        before, self.w = self.w, self.w + dw
        if penalty.is_bounded:  # a weight that reaches its bound does so exactly
            self.w = penalty.without_negligible(self.w, 1 / np.maximum(abs(before) + abs(dw), 1e-300), 1e-15)
        self.b += length * self.db
        self.r = self.r + length * self.dr
        self.steps_left -= 1
        self.patience -= SHORT_STEP_COST if length < SHORT else 1
        self.smoothing.round_steps += 1
        self.length = length
        if self.is_lasso:
            self._damp(length)
        if self.reach:
            self.reach.follow(length)

    def _damp(self, length: float) -> None:
        """Add to later models some of the curvature that a short step shows this one to lack (Levenberg, Marquardt)."""
        self.damping *= FADING
        if 0 < length < DAMPED_BELOW and self.decrement > 1e-12 * self.upper and self.dw.any():
            lacking = (1 / length - 1) * self.decrement
            self.damping += DAMPED_SHARE * lacking / (self.sizes * self.dw @ self.dw or math.inf)

    @functools.cached_property
    def sizes(self) -> Array:
        return self.form.rows.gram_diagonal(self.form.cost)

    def is_centred(self) -> bool:
        return self.smoothing.is_centred(self.alpha, self.decrement)

    def recentre(self) -> None:
        if self.is_sharp_enough and not self.stalls and self.smoothing.round_steps < MAX_ROUND:
            return  # the rest of the gap goes as this function is minimised, and a sharper one would take longer
        self.smoothing.recentre(self.alpha)
        self.alpha, self.d = self.smoothing.derivatives(self.r)

    def measure(self, is_centred: bool) -> None:
        form, tol = self.form, self.run.tol
        x = Iterate(self.w, self.b, self.alpha)
        least_margin = 1 - self.r.max() if form.penalty.is_absent and form.loss.has_margin else 0
        if least_margin > 1e-3:  # the plane separates, so once stretched it loses nothing
            self.best.offer(Iterate(2 * x.w / least_margin, 2 * x.b / least_margin, 0 * x.alpha), 0.0, 0.0)
            return
        upper = self.upper = form.value(x, self.r)
        lower = rows_gap = 0.0
        if self.decrement < 30 * math.sqrt(tol) * upper or self.step.is_exact:
            alpha = form.clipped(self.predicted)
            # The rows' share of the gap needs no pass over the data, so look at that first.
            conjugates = float(form.cost @ form.loss.conjugate(alpha / form.cost))
            rows_gap = upper - form.penalty.value(x.w) + conjugates - alpha @ self.r
            if rows_gap <= tol * upper:
                x = replace(x, alpha=form.rebalanced(alpha))
                known = conjugates if x.alpha is alpha else None
                lower = form.dual_value(x.alpha, x.w, spare=tol * upper / 4, conjugates=known)
        self.is_sharp_enough = 0 < rows_gap <= SMOOTHING_SHARE * tol * upper
        self.best.offer(x, max(lower, 0.0), upper)
        self.run.report(self.best.lower or max(upper - max(self.decrement, rows_gap, tol * upper), 0), upper)
        is_exact_fit = upper <= 1e-26 * self.first_upper  # an optimum of 0 has no relative gap
        self.stalls = self.stalls + 1 if self.decrement <= 1e-14 * upper or is_exact_fit else 0
        is_spent = not self.steps_left or self.patience < 0
        self.is_finished = self.stalls > MAX_STALLS or is_spent or not math.isfinite(upper) or self._is_settled()

    def _is_settled(self) -> bool:
        """Under a norm the gap is of first order in the gradient, so it lags far behind the plane's own error."""
        if not (self.form.loss.is_smooth and self.form.penalty.norm_weight):
            return False
        if self.run.is_guess:
            return self.decrement < min(self.run.tol, GUESSED) * self.upper
        least_stalls = 1 if self.best.gap <= ROUNDED_GAP else 2
        return self.run.tol < ROUNDING_TOL and self.stalls >= least_stalls
