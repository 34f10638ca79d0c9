"""Newton's method on the primal: plain for smooth losses, inside an augmented Lagrangian for those with a kink.

Each step also yields a dual point: the multipliers that the quadratic model predicts, α + d ∘ dr. They satisfy
stationarity and balance outright, so the gap closes as fast as the primal converges.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from robustsep.atoms.penalties.penalty import Penalty
from robustsep.data.arrays import Array
from robustsep.solvers.forms.linear import Form, Iterate
from robustsep.solvers.forms.linear_gaps import dual_value, rebalanced
from robustsep.solvers.newton.smoothing import Smoothed
from robustsep.solvers.newton.steps import Model, Step
from robustsep.solvers.reductions.rows import sampled
from robustsep.solvers.run import Run

MAX_STEPS = 400
MAX_LASSO_STEPS, FEW_FEATURES = 40, 300  # more mean nearly dependent columns, which the interior point takes in stride
STIFFENING = 2.0
CENTRED = 0.05  # the multipliers move once the inner problem's error is this share of their step


def newton(step_for: Callable[[Form], Step], form: Form, run: Run, start: Iterate | None) -> Iterate:
    rows, sign, loss, penalty = form.rows, form.sign, form.loss, form.penalty
    step, x = step_for(form), start or _first_guess(step_for, form, run)
    x = replace(x, w=penalty.within_bounds(x.w))
    r = form.residuals(x) if x.w.any() else form.target - sign * x.b
    smoothed = _first_smoothing(form, x, r)
    upper, lower, best = form.value(x, r), 0.0, np.zeros(rows.n)
    alpha, d = smoothed.derivatives(r)
    least, most, stalls = loss.pieces.lo * form.cost, loss.pieces.hi * form.cost, 0
    exact_fit = 1e-26 * upper  # an optimum of 0 has no relative gap
    can_lose_nothing = (
        penalty.is_absent and loss.has_margin and loss.is_smooth
    )  # if a plane separates, and is stretched
    is_lasso = not penalty.is_smooth and loss.is_smooth and rows.p <= FEW_FEATURES
    for _ in range(MAX_LASSO_STEPS if is_lasso else MAX_STEPS):
        gap = (upper - lower) / upper if upper else 0.0
        d = step.curvature(d)
        dw, db, v = _direction(step, form, x, alpha, d, smoothed.step, gap, run.tol)
        dr = -sign * (rows.dot(dw) + db)
        predicted = alpha + d * dr
        decrement = float(v @ dw + (alpha @ sign) * db - penalty.l2 * x.w @ dw)
        decrement -= penalty.norm_change(x.w, x.w + dw)
        # Past 1, a step loses its zeros and leaves its bounds.
        longest = 1.0 if penalty.is_bounded or penalty.norm_weight and decrement < 0.01 * upper else np.inf
        length, alpha, d = _line_search(form, smoothed, x.w, dw, r, dr, decrement, longest)
        x, r = Iterate(_moved(penalty, x.w, length * dw), x.b + length * db, None), r + length * dr
        if can_lose_nothing and (least_margin := 1 - r.max()) > 1e-3:
            return Iterate(2 * x.w / least_margin, 2 * x.b / least_margin, 0 * alpha, gap=0.0)
        upper = form.value(x, r)
        is_centred = not loss.is_smooth and decrement <= CENTRED * smoothed.distance_from_centre(alpha)
        rows_gap = 0.0
        if decrement < 30 * math.sqrt(run.tol) * upper:
            candidate = np.minimum(np.maximum(predicted, least), most)
            # The rows' share of the gap needs no pass over the data, so look at that first.
            conjugates = form.cost @ loss.conjugate(candidate / form.cost)
            rows_gap = upper - penalty.terms(x.w).sum() + conjugates - candidate @ r
            if rows_gap <= run.tol * upper:
                candidate = rebalanced(form, candidate)
                if (value := dual_value(form, candidate, x.w, spare=run.tol * upper / 4)) > lower:
                    lower, best = value, candidate
        run.report(lower or max(upper - max(decrement, rows_gap, run.tol * upper), 0), upper)
        stalls = stalls + 1 if decrement <= 1e-14 * upper or upper <= exact_fit else 0
        if upper - lower <= run.tol * upper or run.expired or stalls > 4 or not math.isfinite(upper):
            break
        if is_centred:
            smoothed = smoothed.centred_at(alpha, min(smoothed.step * STIFFENING, 1e12))
            alpha, d = smoothed.derivatives(r)
    return replace(x, alpha=best if lower > 0 or not upper else alpha, gap=(upper - lower) / upper if upper else 0.0)


def _moved(penalty: Penalty, w: Array, dw: Array) -> Array:
    """Return w + dw. A weight that reaches its bound does so exactly."""
    if not penalty.is_bounded:
        return w + dw
    return penalty.without_negligible(w + dw, 1 / np.maximum(abs(w) + abs(dw), 1e-300), 1e-15)


def _first_guess(step_for: Callable[[Form], Step], form: Form, run: Run) -> Iterate:
    """A tall problem's answer is close to that of a sample."""
    n, p = form.rows.n, form.rows.p
    if form.loss.is_smooth and (size := max(n // 12, 25 * p, 1500)) <= n // 4:
        return replace(newton(step_for, sampled(form, size)[0], run.inner(0.02), None), alpha=None)
    centre = np.average(form.target, weights=form.cost) if form.intercept and form.loss.is_regression else 0.0
    return Iterate(np.zeros(p), float(centre), None)


def _first_smoothing(form: Form, x: Iterate, r: Array) -> Smoothed:
    """Without multipliers to start from, round off the kink over about half of the rows."""
    loss, smoothed = form.loss, Smoothed(form.loss, form.cost)
    if loss.is_smooth:
        return smoothed
    spread = float(np.median(abs(r[:: len(r) // 1000 + 1]))) or float(abs(r).max()) or 1.0
    if x.alpha is not None:
        return smoothed.centred_at(x.alpha, 2 / spread)
    return smoothed.centred_at(
        form.cost * (loss.pieces.lo + loss.pieces.hi) / 2, 0.4 * (loss.pieces.hi - loss.pieces.lo) / spread
    )


def _direction(
    step: Step, form: Form, x: Iterate, alpha: Array, d: Array, stiffness: float, gap: float, tol: float
) -> tuple[Array, float, Array]:
    """dw, db, and v = Σ αᵢsᵢxᵢ."""
    pulls, accuracy = alpha * form.sign, min(0.2, max(0.03, gap**0.25))
    if not form.intercept:
        v = form.rows.tdot(pulls)
        return step(Model(form.rows, form.penalty, x.w, v, d, 0 * v, np.inf, tol), accuracy), 0.0, v
    v, moment = form.rows.tdot(np.stack([pulls, d]).T).T
    # Where no row is curved, nothing else would limit the step in b.
    mass = d.sum() or form.cost.mean() * min(stiffness, 1e3)
    pull = pulls.sum()
    dw = step(Model(form.rows, form.penalty, x.w, v - moment * (pull / mass), d, moment, mass, tol), accuracy)
    return dw, float(pull - moment @ dw) / mass, v


def _line_search(
    form: Form, smoothed: Smoothed, w: Array, dw: Array, r: Array, dr: Array, decrement: float, longest: float
) -> tuple[float, Array, Array]:
    """Newton's method on the slope along the step, within a bracket. Also α and d at the end of it."""
    penalty, l2 = form.penalty, form.penalty.l2
    low, high, length = 0.0, longest, 1.0
    for attempt in range(30):
        alpha, d = smoothed.derivatives(r + length * dr)
        moved = w + length * dw
        slope = l2 * moved @ dw + alpha @ dr
        if penalty.norm_weight:  # from the near side of any kink
            slope += penalty.face(w + (length * (1 - 1e-9)) * dw).gradient @ dw
        if abs(slope) <= 0.1 * decrement or slope < 0 and length == high or decrement <= 0 or attempt == 29:
            break
        low, high = (low, length) if slope > 0 else (length, high)
        curvature = l2 * dw @ dw + (d * dr) @ dr
        guess = length - slope / curvature if curvature else np.inf
        middle = min(math.sqrt(low * high) if low else high / 8, 8 * length)
        length = guess if low < guess < min(high, 8 * length) and attempt % 4 < 3 else middle
    return length, alpha, d
