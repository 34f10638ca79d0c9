"""Slight changes of scale that make a problem kinder to the interior point."""

from dataclasses import replace

import numpy as np

from robustsep.atoms.penalties.elastic_net import L1
from robustsep.solvers.forms.iterate import Iterate, Method
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.run import Run


def in_unit_scale(method: Method, form: Form, run: Run, start: Iterate | None) -> Iterate:
    """Give the method a hull problem's data at a size of about 1, since the problem looks the same at any scale."""
    if not form.hulls or not form.rows.is_local:
        return method(form, run, start)
    X = form.rows.X
    spread = abs(X).max() if form.rows.is_sparse or not form.intercept else (X.max(axis=0) - X.min(axis=0)).max()
    scale = 2.0 ** np.frexp(spread)[1]
    growth = scale if form.penalty.l2 else 1.0  # w is the difference of the closest pair, or has length 1
    outer = run.units
    units = outer and (lambda lower, upper: outer(lower * scale * growth, upper * scale * growth))
    x = method(replace(form, rows=form.rows.in_memory(X / scale)), replace(run, units=units), None)
    return replace(x, w=x.w * growth, b=x.b * scale * growth, level=x.level * scale * growth)


def with_room(form: Form, share: float) -> Form:
    """Shrink the sets by a share. With no L2 term α must be feasible outright, and this leaves room for rounding."""
    if form.sets is None or form.penalty.l2:
        return form
    return replace(form, sets=form.sets.with_radii(lambda rho: rho * (1 - share)))


def with_weaker_norm(form: Form, near: Iterate, tol: float) -> Form:
    """Lower an L1 penalty by as much as costs a quarter of tol, near this answer.

    The multipliers then keep v inside the true dual ball. At a large C rounding needs that room, and it is cheap.
    """
    if form.penalty != L1 or form.hulls or not near.gap < 1:
        return form
    share = tol / 4 * form.value(near) / (form.penalty.value(near.w) or np.inf)
    return replace(form, penalty=replace(L1, norm_weight=1 - min(float(share), 0.5)))
