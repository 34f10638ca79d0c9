"""Planes and weights that bound the sets' largest multiple:  max over planes of  min marginᵢ / reachᵢ."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import scipy.sparse as sp
from flint import fmpq

from robustsep.checker.exact_algebra import corrected
from robustsep.checker.point import floats
from robustsep.checker.rationals import exact_dot, rationals
from robustsep.checker.separation.sets import Sets, separated_multiple
from robustsep.checker.separation.witnesses import Weights, margins
from robustsep.data.arrays import Array, Matrix, dense
from robustsep.data.dataset import Dataset
from robustsep.formulations.catalogue import lookup
from robustsep.modelling.building import cp
from robustsep.operators.rows import Rows
from robustsep.solvers import conic
from robustsep.solvers.dispatch import best_answer
from robustsep.solvers.run import Run
from robustsep.solvers.separation.cones import Frame, keep_time
from robustsep.solvers.separation.planes import in_floats_if_exact

CLOSE_ENOUGH = 1e-6  # the relative gap between the bounds
MAX_ROUNDS = 40
MAX_ENTRIES, MAX_CONE_ENTRIES = 500_000, 50_000  # of the rows that one round hands to a general solver
MAX_WHITENED = 300  # features

Proposal = tuple[Array | None, Array | None]  # a plane, and a weight for each row


def proposals(data: Dataset, sets: Sets, strict: Array, run: Run) -> Iterator[Proposal]:
    """`strict` is a plane that separates the rows themselves."""
    typical: Any = sum(rho.mean(axis=0) for rho in sets.shape.radii)
    if typical.min() > 1e-100 * max(typical.max(), 1):
        plane, alpha = _for_equal_sets(data, sets, typical, run)
        yield plane, alpha
        if plane is not None and separated_multiple(sets, plane) > separated_multiple(sets, strict):
            strict = plane
    has_cone_per_row = sets.shape.norm == 2 and sets.shape.varies_by_cell
    if min(data.n, _pool_size(sets)) * data.p <= (MAX_CONE_ENTRIES if has_cone_per_row else MAX_ENTRIES):
        yield from _by_ratios(sets, strict, run)


def exact_weights(sets: Sets, alpha: Array) -> Iterator[Weights]:
    """The weights without a solver's dust, made to cancel exactly in the columns that cannot move."""
    sizes, count = floats(alpha), 0
    for share in (1e-5, 1e-9):
        rows = np.flatnonzero(sizes > share * sizes.max())
        if len(rows) == count:
            continue
        own, a, count = sets.take(rows), alpha[rows], len(rows)
        v = Rows(own.Z).tdot(sizes[rows])
        is_rigid = ~own.falls(v[: sets.p]).any(axis=0)
        Z = own.Z[:, np.r_[np.flatnonzero(is_rigid), sets.p : len(v)]]
        limits = np.zeros(count), np.full(count, np.inf)
        exact = corrected(Z, np.zeros(Z.shape[1]), a, *limits, sizes[rows]) if Z.shape[1] else a
        if exact is not None:
            yield Weights(rows[exact > 0], exact[exact > 0])


def simplest(plane: Array, weights: Weights, n: int) -> Proposal:
    """Only exact numbers can show that sets just touch. On tidy data these are short fractions."""

    def shortened(values: Array) -> Array:
        values = floats(values)
        nearest = (Fraction(value).limit_denominator(1000) for value in values / abs(values).max())
        return np.array([fmpq(value.numerator, value.denominator) for value in nearest], dtype=object)

    alpha = rationals(np.zeros(n))
    alpha[weights.rows] = shortened(weights.values)
    return in_floats_if_exact(shortened(plane)), alpha


def _for_equal_sets(data: Dataset, sets: Sets, rho: Array, run: Run) -> Proposal:
    """In units of `rho`, equal sets are the lecture's spheres or boxes. For other sets this is a start."""
    intercept = sets.Z.shape[1] > sets.p
    scale = np.broadcast_to(rho.min() / rho, data.p)
    scaled = Dataset(data.X @ sp.diags_array(scale) if data.is_sparse else data.X * scale, data.y)
    problem = lookup("box" if sets.shape.norm == 1 else "sphere").pose(scaled, {"intercept": intercept})
    is_start = len(sets.shape.radii) > 1 or len(sets.shape.radii[0]) > 1
    point = best_answer(problem, "auto", run.inner(1e-2 if is_start else CLOSE_ENOUGH / 2), exact=False)[0].point
    if point.w is None:
        return None, point.alpha
    w = point.w * (rationals(scale) if point.w.dtype == object else scale)
    return np.append(w, [point.b] * intercept), point.alpha


def _by_ratios(sets: Sets, best: Array, run: Run) -> Iterator[Proposal]:
    """Dinkelbach's method on the rows of least ratio: find the plane with most room at t, and raise t."""
    t, plane, pool = separated_multiple(sets, best), best, np.arange(0)
    for _ in range(MAX_ROUNDS if t else 0):
        keep_time(run)
        ratios = margins(sets.Z, plane) / sets.shape.support_function(floats(plane)[: sets.p], sets.y)
        lowest = np.argsort(np.where(np.isnan(ratios), -np.inf, ratios))[: _pool_size(sets)]
        is_complete = np.isin(lowest[ratios[lowest] < t], pool).all()
        reached = separated_multiple(sets, plane)
        if len(pool) and is_complete and reached <= t * (1 + 1e-9) or reached == math.inf:
            return
        t, best, pool = max(t, reached), plane if reached > t else best, np.union1d(pool, lowest)
        if not (solved := _most_room(sets.take(pool), best, t, run)):
            return
        plane, alpha = solved
        if separated_multiple(sets, floats(plane)) >= separated_multiple(sets, plane) * (1 - 1e-9):
            plane = floats(plane)
        yield plane, np.bincount(pool, alpha, len(sets.y))
        effect = abs(floats(plane)) * abs(sets.Z[pool]).sum(axis=0)
        if (is_dust := effect < 1e-8 * effect.max()).any():  # with true zeros, some sets may not matter at all
            yield np.where(is_dust, 0 * plane, plane), None


def _most_room(sets: Sets, plane: Array, t: float, run: Run) -> tuple[Array, Array] | None:
    """max s  s.t.  marginᵢ − t reachᵢ ≥ s × the reach of `plane`, at a fixed mean margin. Also its duals.

    Each row is divided by its margin under `plane`, and the unknowns are a multiple of that plane and a step.
    """
    frame, rounded = Frame(dense(sets.Z), intercept=sets.Z.shape[1] > sets.p), floats(plane)
    margin, reach = floats(exact_dot(Rows(sets.Z), plane)), t * sets.shape.support_function(rounded[: sets.p], sets.y)
    size = np.maximum(margin, reach.mean())
    unit = frame.unit / (frame.row_scale * size)[:, None]
    steps = _steps(unit, sets, frame, rounded, t / size)
    e, s = cp.Variable(steps.shape[1] + 1), cp.Variable()
    new_margin = margin / size * e[0] + (unit @ steps) @ e[1:]
    w_size = np.maximum(abs(rounded), frame.scale * abs(steps).sum(axis=1))[: sets.p] + 1e-300
    w = cp.Variable(sets.p)  # in units of w_size
    step = (sp.diags_array(frame.scale[: sets.p] / w_size) @ steps[: sets.p]) @ e[1:]
    new_reach = _reach(sets, w, w_size * t / reach.mean(), reach.mean() / size)
    room = new_margin - new_reach >= s * (reach / size) + 1e-8 * (reach == 0)
    ties = [cp.sum(new_margin) == len(size), w == rounded[: sets.p] / w_size * e[0] + step]
    conic.run_solver(cp.Problem(cp.Maximize(s), [room, *ties]), "clarabel", replace(run, options=conic.ONE_THREAD))
    if e.value is None or room.dual_value is None or not np.isfinite(np.r_[e.value, room.dual_value]).all():
        return None
    better = rationals(plane) * rationals(e.value[0]) + frame.plane(steps @ e.value[1:])
    return better, np.maximum(room.dual_value, 0) / size


def _steps(unit: Array, sets: Sets, frame: Frame, plane: Array, growth: Array) -> Matrix:
    """Directions other than the plane's own, each of which changes margins or reaches by about 1."""
    width, radii = unit.shape[1], np.zeros(unit.shape[1])
    radii[: sets.p] = (sets.shape.radii[0] * growth[:, None] + sets.shape.radii[-1] * growth[:, None]).max(axis=0)
    effects = np.linalg.norm(unit, axis=0), radii * frame.scale
    lengths = np.hypot(*effects)
    own = (abs(plane / frame.scale) * lengths)[: sets.p].argmax()
    others = np.flatnonzero((np.arange(width) != own) & (lengths > 0))
    steps = sp.csr_array((1 / lengths[others], (others, np.arange(len(others)))), (width, len(others)))
    if not 0 < len(others) <= MAX_WHITENED:
        return steps
    _, sizes, directions = np.linalg.svd(np.vstack([unit, np.diag(effects[1])]) @ steps, full_matrices=False)
    return steps @ (directions[sizes > 1e-14].T / sizes[sizes > 1e-14])


def _reach(sets: Sets, w: Any, feature_scale: Array, row_scale: Array) -> Any:
    """Each row's reach in CVXPY. A radius that is the same for every feature stays outside the one norm."""
    shape = sets.shape
    if all(rho.shape[1] == 1 for rho in shape.radii):
        largest = feature_scale.max()
        shape, w = shape.with_radii(lambda rho: rho * largest), cp.multiply(feature_scale / largest, w)
    else:
        shape = shape.with_radii(lambda rho: rho * feature_scale)
    return cp.multiply(row_scale, shape.expression(w, sets.y))


def _pool_size(sets: Sets) -> int:
    return 4 * sets.p + 60
