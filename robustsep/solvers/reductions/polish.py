"""General solvers return 1e-12 where the answer is 0. Offer the checker the same point with true zeros."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from robustsep.atoms.penalties.penalty import Penalty
from robustsep.checker.hull_plane import centred
from robustsep.checker.point import Point
from robustsep.checker.products import correlations_with_sizes
from robustsep.data.arrays import Array
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernel_structure import KernelRisk
from robustsep.modelling.structures import ClassRisk, Risk
from robustsep.operators.rows import rows_of
from robustsep.solvers.forms.answers import tidied
from robustsep.solvers.forms.iterate import Iterate
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.forms.posing import form_of, is_linear
from robustsep.solvers.reductions import kernel_polish

NEGLIGIBLE = (1e-5, 1e-7, 1e-9)  # shares of the largest entry, from bold to timid


def cleaned(problem: Problem, point: Point, tol: float) -> Iterator[Point]:
    """Yield the point without its negligible parts, for ever stricter meanings of that."""
    shape = problem.structure
    if point.alpha is None:
        return
    if point.w is None or not (is_linear(problem) or isinstance(shape, KernelRisk | ClassRisk)):
        yield from (replace(point, alpha=thresholded(point.alpha, share)) for share in NEGLIGIBLE)
        return
    if isinstance(shape, KernelRisk):
        yield from kernel_polish.points_from(problem, point, [thresholded(point.alpha, s) for s in (*NEGLIGIBLE, 0)])
        return
    weights = problem.data.sample_weight
    sizes = correlations_with_sizes(rows_of(problem.data.X), weights / weights.sum())[1]
    for share in NEGLIGIBLE:
        if isinstance(shape, ClassRisk):
            alpha = point.alpha if shape.loss.is_smooth else thresholded(point.alpha, share)
            b = point.b - np.mean(point.b) + np.zeros(shape.classes)
            yield Point(_sparser(shape.penalty, point.w, sizes, share, least_effect=1e-2), b, alpha)
        else:
            yield _cleaned_plane(problem, point, sizes, share, tol)


def _cleaned_plane(problem: Problem, point: Point, sizes: Array, share: float, tol: float) -> Point:
    form = form_of(problem)
    w = _sparser(form.penalty, point.w, sizes, share)
    if form.sets is not None and form.sets.kinked_features(len(w)).any():
        w = form.penalty.within_bounds(w * (thresholded(w * sizes, share) != 0))
    x = Iterate(w, point.b, point.alpha if form.loss.pieces.is_entropic else thresholded(point.alpha, share))
    if isinstance(problem.structure, Risk):
        x = tidied(form, _onto_limits(form, x, share), tol)
    return centred(problem, Point(x.w, x.b, x.alpha))


def _sparser(penalty: Penalty, w: Array, sizes: Array, share: float, least_effect: float = 0.0) -> Array:
    """Drop what moves the scores by less than a share of the most that any weight does, or of `least_effect`."""
    return penalty.without_negligible(w, sizes, share * max((abs(w) * sizes).max(), least_effect))


def _onto_limits(form: Form, x: Iterate, share: float) -> Iterate:
    """A multiplier just short of its limit would seem to hold its row on the margin, and so to fix b."""
    if form.loss.is_smooth:
        return x
    return replace(x, alpha=np.where(form.is_at_limit(x.alpha, share), form.limit_towards(x.alpha), x.alpha))


def thresholded(values: Array, share: float) -> Array:
    """Set to 0 the values below a share of the largest."""
    return np.where(abs(values) > share * abs(values).max(), values, 0.0)
