"""An ellipsoid of its own for every row, by sequential quadratic programming.

Away from w = 0 a row's reach ‖ρᵢ ∘ w‖₂ is smooth. To first order the row simply sits at the worst point of its set,
and the second order, summed over the rows, adds to the L2 penalty. In coordinates that make the penalty ½‖u‖² again,
each step is an ordinary problem with no error bars.
"""

import math
from dataclasses import replace

import numpy as np
import scipy.linalg as sl

from robustsep.data.arrays import Array, dense
from robustsep.operators.factor import Factor
from robustsep.operators.rows import Rows
from robustsep.solvers.forms.iterate import Iterate, Method
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.run import Run

MAX_STEPS = 40


def by_moving_rows(method: Method, form: Form, run: Run, start: Iterate | None) -> Iterate:
    """`method` solves the ordinary problems. This gives up at a kink, where all of a row's uncertain weights are 0."""
    x = (
        start
        if start is not None and start.alpha is not None
        else method(replace(form, sets=None), run.inner(1e-2), None)
    )
    upper, gap = form.value(x), math.inf
    vanishing = 1e-6 * abs(x.w).max()
    for _ in range(MAX_STEPS):
        if gap <= run.tol or run.expired or not abs(x.w).max() > vanishing:
            break
        aim = _step(method, form, run.inner(max(min(gap, 1e-2) / 30, run.tol / 4)), x)
        for length in 0.5 ** np.arange(12):
            trial = Iterate(x.w + length * (aim.w - x.w), x.b + length * (aim.b - x.b), aim.alpha)
            if (value := form.value(trial)) <= upper * (1 + run.tol / 4):
                break
        else:
            break
        x, upper = replace(trial, alpha=form.rebalanced(aim.alpha)), value
        lower = form.dual_value(x.alpha, x.w)
        gap = (upper - lower) / upper
        run.report(lower, upper)
    return replace(x, gap=gap)


def _step(method: Method, form: Form, run: Run, x: Iterate) -> Iterate:
    assert form.sets is not None
    moves, reach = form.sets.worst_move(x.w, form.sign), form.sets.support_function(x.w, form.sign)
    bend = np.maximum(x.alpha, 0) / np.where(reach > 0, reach, np.inf)
    diagonal = bend @ form.sets.half_widths**2
    if (factor := Factor.from_gram(np.diag(1 + diagonal) - Rows(moves).gram(bend))) is None:
        return x
    R = np.triu(factor.R) / factor.scale
    back: Array = sl.solve_triangular(R, np.eye(len(R)), check_finite=False)
    moves += dense(form.rows.X)
    u = method(replace(form, rows=Rows(moves @ back), sets=None), run, replace(x, w=R @ x.w))
    return replace(u, w=back @ u.w)
