"""Planes and weights that bound the largest multiple t of the sets:  max over planes of  min marginᵢ / reachᵢ."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
import scipy.sparse as sp
from flint import fmpq

from formulations.arrays import Array
from formulations.catalogue import lookup
from formulations.dataset import Dataset
from formulations.modelling import cp
from formulations.uncertainty import Box, with_radii
from robustsep.certificates.exact_algebra import corrected
from robustsep.certificates.point import floats
from robustsep.certificates.rationals import rationals
from robustsep.certificates.separation import Weights
from robustsep.certificates.separation_sets import Sets
from robustsep.passes.rows import Rows, dense
from robustsep.separation.cones import Frame, keep_time
from robustsep.separation.planes import in_floats_if_exact
from robustsep.solvers import conic
from robustsep.solvers.dispatch import best_answer
from robustsep.solvers.run import Run

MOST_ROUNDS = 40
MOST_CONIC_ENTRIES = 5_000_000

Proposal = tuple[Array | None, Array | None]  # a plane, and a weight for each row


def proposals(data: Dataset, sets: Sets, strict: Array, run: Run) -> Iterator[Proposal]:
    """`strict` is a plane that separates the rows themselves."""
    rho, *others = sets.shape.radii
    if not others and len(rho) == 1 and rho.min() > 1e-100 * max(rho.max(), 1):
        yield _for_equal_sets(data, sets, run)
    if min(data.n, _pool_size(sets)) * data.p <= MOST_CONIC_ENTRIES:
        yield from _by_ratios(sets, floats(strict), run)


def exact_weights(sets: Sets, alpha: Array) -> Iterator[Weights]:
    """The weights without a solver's dust, and made to cancel exactly where no error bar can make up for it."""
    sizes, count = floats(alpha), 0
    for share in (1e-5, 1e-9):
        rows = np.flatnonzero(sizes > share * sizes.max())
        if len(rows) == count:
            continue
        own, a, count = sets.take(rows), alpha[rows], len(rows)
        v = Rows(own.Z).tdot(sizes[rows])
        is_rigid = ~own.falls(v[: sets.p]).any(axis=0)
        Z = own.Z[:, np.r_[np.flatnonzero(is_rigid), sets.p : len(v)]]
        if Z.shape[1]:
            a = corrected(Z, np.zeros(Z.shape[1]), a, np.zeros(count), np.full(count, np.inf), sizes[rows])
        if a is not None:
            yield Weights(rows[a > 0], a[a > 0])


def simplest(plane: Array, weights: Weights, n: int) -> Proposal:
    """Sets that touch exactly can be shown to only by exact numbers. On tidy data these are short fractions."""

    def shortened(values: Array) -> Array:
        values = floats(values)
        nearest = (Fraction(value).limit_denominator(1000) for value in values / abs(values).max())
        return np.array([fmpq(value.numerator, value.denominator) for value in nearest], dtype=object)

    alpha = rationals(np.zeros(n))
    alpha[weights.rows] = shortened(weights.values)
    return in_floats_if_exact(shortened(plane)), alpha


def _for_equal_sets(data: Dataset, sets: Sets, run: Run) -> Proposal:
    """In units of their radii, sets that are all alike are the lecture's spheres or boxes."""
    rho, intercept = sets.shape.radii[0][0], sets.Z.shape[1] > sets.p
    scale = np.broadcast_to(rho.min() / rho, data.p)
    scaled = Dataset(data.X @ sp.diags_array(scale) if data.is_sparse else data.X * scale, data.y)
    problem = lookup("box" if isinstance(sets.shape, Box) else "sphere").pose(
        scaled, {"intercept": intercept}
    )
    point = best_answer(problem, "auto", run.inner(1e-8), exact=False)[0].point
    if point.w is None:
        return None, point.alpha
    w = point.w * (rationals(scale) if point.w.dtype == object else scale)
    return np.append(w, [point.b] * intercept), point.alpha


def _by_ratios(sets: Sets, strict: Array, run: Run) -> Iterator[Proposal]:
    """Dinkelbach's method, on the rows of least ratio. Each round widens the room that is left at the last t."""
    rows, plane, pool, stalls = Rows(sets.Z), strict, np.arange(0), 0
    t, reach = 0.0, sets.shape.reach(strict[: sets.p], sets.y)
    ratios = rows.dot(strict) / reach
    for _ in range(MOST_ROUNDS):
        keep_time(run)
        pool = np.union1d(pool, np.argsort(ratios)[: _pool_size(sets)])
        earlier, t = t, max(float(ratios[pool].min()), 0.0)
        stalls += abs(t - earlier) <= 1e-10 * t
        if stalls > 1 or not math.isfinite(t) or not (solved := _most_room(sets.take(pool), plane, t, run)):
            return
        better, alpha = solved
        # Rows with no error bar end up on the plane itself, so keep a trace of one that has them off it.
        nudged = better + strict * (1e-9 * rows.dot(better)[pool].mean() / rows.dot(strict)[pool].mean())
        yield better, np.bincount(pool, alpha, rows.n)
        yield np.where(abs(better) * abs(sets.Z[pool]).sum(axis=0) > 1e-7 * len(pool), better, 0.0), None
        if not rows.dot(better).min() > 1e-9:
            yield nudged, None
        plane = nudged
        ratios = np.nan_to_num(
            rows.dot(plane) / sets.shape.reach(plane[: sets.p], sets.y), nan=0, posinf=np.inf
        )


def _most_room(sets: Sets, plane: Array, t: float, run: Run) -> tuple[Array, Array] | None:
    """max s  s.t.  marginᵢ − t reachᵢ ≥ s × the last plane's reachᵢ, with a mean margin of 1. And the multipliers."""
    frame = Frame(dense(sets.Z), intercept=sets.Z.shape[1] > sets.p)
    Z, scale = frame.unit / frame.row_scale[:, None], frame.scale[: sets.p]
    last = sets.shape.reach(plane[: sets.p], sets.y)
    last = last / (last.mean() or 1) + 1e-6
    shape = with_radii(sets.shape, lambda rho: t * rho * scale)
    d, s = cp.Variable(Z.shape[1]), cp.Variable()
    room = Z @ d - shape.expression(d[: sets.p], sets.y) >= s * last
    conic.run_solver(cp.Problem(cp.Maximize(s), [room, Z.mean(axis=0) @ d == 1]), "clarabel", run)
    if d.value is None or room.dual_value is None or not np.isfinite(np.r_[d.value, room.dual_value]).all():
        return None
    return floats(frame.plane(d.value)), np.maximum(room.dual_value, 0)


def _pool_size(sets: Sets) -> int:
    return 4 * sets.p + 60
