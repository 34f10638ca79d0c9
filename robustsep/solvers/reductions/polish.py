"""General solvers return 1e-12 where the answer is 0. Offer the checker the same point with true zeros."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from robustsep.checker.hull_plane import centred
from robustsep.checker.point import Point
from robustsep.data.arrays import Array
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernel_structure import KernelRisk
from robustsep.modelling.multiclass_parts import ClassRisk
from robustsep.modelling.structures import Risk
from robustsep.solvers.forms.linear import Form, Iterate, form_of, is_linear
from robustsep.solvers.forms.linear_answers import tidied
from robustsep.solvers.reductions import kernel_polish as general
from robustsep.solvers.reductions.class_polish import without_dust
from robustsep.solvers.reductions.columns import favours_zeros

NEGLIGIBLE = (1e-5, 1e-7, 1e-9)  # shares of the largest entry, from bold to timid


def cleaned(problem: Problem, point: Point, tol: float) -> Iterator[Point]:
    if point.alpha is None:
        return
    if isinstance(problem.structure, KernelRisk) and point.w is not None:
        yield from general.points_from(problem, point, [dustless(point.alpha, s) for s in (*NEGLIGIBLE, 0)])
        return
    for share in NEGLIGIBLE:
        if isinstance(problem.structure, ClassRisk):
            yield without_dust(problem, point, share)
            continue
        if not is_linear(problem) or point.w is None:
            yield replace(point, alpha=dustless(point.alpha, share))
            continue
        form = form_of(problem)
        x = Iterate(point.w, point.b, point.alpha)
        if favours_zeros(form):
            effect = abs(x.w) * form.rows.tdot_with_size(form.cost, form.cost)[1]
            x = replace(x, w=x.w * (dustless(effect, share) != 0))
        if form.loss.name != "logistic":
            x = replace(x, alpha=dustless(x.alpha, share))
        if isinstance(problem.structure, Risk):
            x = tidied(form, _onto_caps(form, x, share), tol)
        yield centred(problem, Point(x.w, x.b, x.alpha))


def _onto_caps(form: Form, x: Iterate, share: float) -> Iterate:
    """A multiplier just short of its cap would seem to hold its row on the margin, and so to fix b."""
    cap = form.loss.hi * form.cost
    is_near = (abs(x.alpha) > cap * (1 - share)) & (not form.loss.is_smooth)
    return replace(x, alpha=np.where(is_near, np.copysign(cap, x.alpha), x.alpha))


def dustless(values: Array, share: float) -> Array:
    return np.where(abs(values) > share * abs(values).max(), values, 0.0)
