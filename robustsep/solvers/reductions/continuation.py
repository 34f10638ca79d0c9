"""Problems that are a soft margin at the right C, which on wide sparse data is far cheaper to solve."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from robustsep.atoms.losses import HINGE
from robustsep.atoms.penalties.elastic_net import L2
from robustsep.solvers.forms.iterate import Iterate
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.run import Run

MAX_TRIALS, MAX_PASSES = 30, 1000

# From the soft margin's answer at C to the form's, with a misfit that rises with C and is 0 at the right one.
WayBack = Callable[[Form, Iterate, float], tuple[Iterate, float]]


def way_back(form: Form) -> WayBack | None:
    sets = form.sets
    if form.penalty.is_absent:
        return _to_no_slack if sets is None and form.loss.has_margin else None
    if form.loss != HINGE or form.is_hard or form.penalty != L2:
        return None
    if form.hulls:
        return _to_reduced_hulls
    return _to_spheres if sets is not None and sets.is_rotation_invariant and sets.half_widths.size == 1 else None


def through_soft_margin(form: Form, run: Run) -> Iterator[Iterate]:
    """Iterates for the checker to try, by the secant method on log C within a bracket."""
    from robustsep.solvers.coordinate_descent.two_classes import solve_by_descent

    back, soft = way_back(form), _soft_margin(form)
    assert back is not None
    is_given = back is _to_spheres  # for small spheres, C is nearly that of the form
    log_C = 0.0 if is_given else math.log(_natural_C(form))
    x, last, low, high, tol = None, None, -math.inf, math.inf, 1e-3
    for _ in range(4 if form.penalty.is_absent else MAX_TRIALS):
        x = solve_by_descent(replace(soft, cost=math.exp(log_C) * form.cost), run.inner(tol), x, MAX_PASSES)
        answer, misfit = back(form, x, math.exp(log_C))
        yield answer
        if run.expired or x.gap > max(tol, run.tol) or not math.isfinite(misfit):
            return
        if abs(misfit) > 10 * math.sqrt(tol):  # else its sign may be the solve's error
            low, high = (log_C, high) if misfit < 0 else (low, log_C)
        slope = (misfit - last[1]) / (log_C - last[0]) if last and last[0] != log_C else 1.0
        last, step = (log_C, misfit), float(np.clip(-misfit / np.clip(slope, 1e-3, 10), -2.3, 2.3))
        log_C = log_C + step if low < log_C + step < high else (low + high) / 2
        tol = max(min(tol, 1e-3 * misfit**2), run.tol / 1e4, 1e-13)


def hard_margin_by_continuation(form: Form, run: Run) -> Iterator[Iterate]:
    """The soft margin is the hard margin once no multiplier reaches C. If some always do, their rows overlap.

    While a row is misclassified it yields the multipliers that are at C, with no level. In the 2-norm it ends with
    hull weights and their plane.
    """
    from robustsep.solvers.coordinate_descent.two_classes import solve_by_descent

    soft, x = _soft_margin(replace(form, cost=np.ones(form.rows.n))), None
    C = 10 * _natural_C(soft)
    for _ in range(4):
        x = solve_by_descent(replace(soft, cost=C * soft.cost), run.inner(1e-2), x, 100)
        if (soft.residuals(x) >= 1).any():
            yield Iterate(x.w, x.b, x.alpha * (x.alpha > 0.99 * C))
        elif form.penalty != L2:
            return
        elif x.alpha.max() < C / 2:
            x = solve_by_descent(replace(soft, cost=1e9 * C * soft.cost), run.inner(run.tol / 2), x, 2000)
            break
        if run.expired:
            break
        C *= 10
    if x is not None and form.penalty == L2:
        yield Iterate(x.w, x.b, x.alpha * form.hulls / x.alpha.sum(), 1.0, 0.0)


def _soft_margin(form: Form) -> Form:
    return replace(form, target=np.ones(form.rows.n), penalty=L2, sets=None, hulls=0)


def _natural_C(form: Form) -> float:
    """The C at which a typical row, at its cap, just brings itself to the margin."""
    return 1 / (form.rows.gram_diagonal(form.cost).sum() / form.rows.n or 1)


def _to_spheres(form: Form, x: Iterate, C: float) -> tuple[Iterate, float]:
    """The margin must be t = 1 + ρ‖w‖, so w is t times the soft margin's, and t + ρ Σα / ‖w / t‖ = 1 / C."""
    assert form.sets is not None
    rho, size, alpha = form.sets.half_widths.item(), float(np.linalg.norm(x.w)), x.alpha / C
    if not 0 < rho * size < 1:
        return replace(x, alpha=alpha), 10.0 if rho * size else math.nan
    t = 1 / (1 - rho * size)
    return Iterate(t * x.w, t * x.b, alpha), math.log(C * (t + rho * alpha.sum() / size))


def _to_reduced_hulls(form: Form, x: Iterate, C: float) -> tuple[Iterate, float]:
    """Scaled to add up to 1 in each class, the multipliers are hull weights with caps of 2C / Σα."""
    scale = form.hulls / x.alpha.sum()
    return Iterate(scale * x.w, scale * x.b, scale * x.alpha, scale, 0.0), math.log(C * scale)


def _to_no_slack(form: Form, x: Iterate, C: float) -> tuple[Iterate, float]:
    """With no penalty, any plane that separates is optimal once it is stretched."""
    least = (1 - form.residuals(x)).min()
    if least <= 0:
        return replace(x, alpha=0 * x.alpha), -10.0
    return Iterate(2 * x.w / least, 2 * x.b / least, 0 * x.alpha), 0.0
