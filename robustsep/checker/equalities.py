"""Equalities Zᵀα = rhs, which no clipping or scaling can restore.

A residual of 1e-10 would hide a separating plane of that width. So the checker shows that a point near α meets
them exactly and stays within its limits: by an enclosure where Z has full rank, else by solving in rationals.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg as sl

from robustsep.checker.point import floats
from robustsep.checker.products import sum_over_rows
from robustsep.checker.rounding import DRIFT, UNIT, Floats, norm_of
from robustsep.data.arrays import Array, Matrix, dense
from robustsep.operators.clock import OutOfTime, is_late, keep_time
from robustsep.operators.factor import FLOPS
from robustsep.operators.rows import Rows, rows_of, with_columns

MAX_ENCLOSED = 5000  # equalities
MAX_EXACT, MAX_EXACT_ENTRIES = 400, 5_000_000  # unless only a proof will do
MAX_INSISTED = 2000
ALWAYS_TRIED = 60  # equalities; more take seconds, which a point from an unfinished solve is not worth
MIN_ROOM = 1e-150  # with less, a row stays where it is, since its square would underflow
ALWAYS_PROVED = 200_000  # entries; smaller problems get a proof or nothing


@dataclass(frozen=True)
class Restored:
    """A point within `radius` of `alpha` meets the equalities, for data changed by at most `backward_error`."""

    alpha: Array
    radius: Any = 0.0
    backward_error: float | None = None


def restore(
    arithmetic: Floats,
    alpha: Array,
    sign: Array,
    sums: list[tuple[Array, float]],
    lo: Any,
    hi: Any,
    *,
    insist: bool,
) -> Restored | None:
    """Make Σ αᵢ signᵢ xᵢ = 0, and αᵀcolumn = value for each pair in `sums`, moving only α's non-zero entries."""
    support = np.flatnonzero(alpha)
    if not len(support) or is_late():
        return None
    Z = with_columns(arithmetic.rows.take(support), sign[support], *(column[support] for column, _ in sums))
    rhs = np.r_[np.zeros(arithmetic.rows.p), [value for _, value in sums]]
    used = np.flatnonzero((abs(Z).sum(axis=0) > 0) | (rhs != 0))
    if len(used) < len(rhs):
        Z, rhs = Z[:, used], rhs[used]
    lo, hi = (np.broadcast_to(limit, alpha.shape)[support] for limit in (lo, hi))
    insist = insist or arithmetic.is_exact
    try:
        found = _restore(Z, rhs, alpha[support], lo, hi, arithmetic, insist) if len(used) else Restored(alpha[support])
    except OutOfTime:
        return None
    if found is None:
        return None
    restored = arithmetic.number(np.zeros(len(alpha)))
    restored[support] = arithmetic.number(found.alpha)
    radius = np.zeros(len(alpha))
    radius[support] = found.radius
    return Restored(restored, radius, found.backward_error)


def _restore(Z: Matrix, rhs: Array, a: Array, lo: Array, hi: Array, arithmetic: Floats, insist: bool) -> Any:
    """Try an enclosure, then rationals, and last, unless only a proof will do, a backward error."""
    rows = rows_of(Z)
    backward_error = None
    if ALWAYS_TRIED < rows.n < rows.p and not _is_near(rows, rhs, floats(a)):
        return None  # more equalities than unknowns do not come right by chance
    if not arithmetic.is_exact and rows.p <= MAX_ENCLOSED:
        a, radius, backward_error = project(rows, rhs, a, lo, hi)
        if radius is not None:
            return Restored(a, radius)
    size = min(Z.shape)
    fits = size <= MAX_INSISTED if insist else size <= MAX_EXACT and rows.entries <= MAX_EXACT_ENTRIES
    if fits and (size <= ALWAYS_TRIED or _is_near(rows, rhs, floats(a))):
        from robustsep.checker.exact_algebra import corrected

        exact = corrected(Z, rhs, a, lo, hi, room_of(floats(a), lo, hi))
        if exact is not None:
            return Restored(exact)
    if backward_error is not None and not insist and arithmetic.rows.entries > ALWAYS_PROVED:
        return Restored(a, backward_error=backward_error)
    return None


def _is_near(rows: Rows, rhs: Array, a: Array) -> bool:
    """Say whether the equalities nearly hold already."""
    largest = np.ravel(dense(abs(rows.X).max(axis=0)))
    return bool((abs(rows.tdot(a) - rhs) <= 1e-6 * largest * abs(a).sum()).all())


def room_of(a: Array, lo: Array, hi: Array) -> Array:
    """Return how far each entry can move either way."""
    return np.minimum(np.minimum(a - lo, hi - a), abs(a).max())


def project(rows: Rows, rhs: Array, a: Array, lo: Array, hi: Array) -> tuple[Array, Array | None, float | None]:
    """Project a; return it with an enclosure's radius, or else with a backward error, where there is one.

    With H = Zᵀ diag(room²) Z and residual r, the step −room² ∘ Z H⁻¹r is exact, and moves aᵢ by at most
    roomᵢ √(rᵀH⁻¹r). So a lower bound on H's least eigenvalue encloses it.
    """
    room = room_of(a, lo, hi)
    room[room < MIN_ROOM] = 0
    H, additions = sum_over_rows(rows.in_long_blocks, _gram, room * room, work=rows.p / 16)
    scale = 1 / np.sqrt(np.where(H.diagonal() > 1e-280, H.diagonal(), np.inf))
    H *= np.outer(scale, scale)
    if not np.isfinite(H).all():
        return a, None, None
    noise = 2 * rows.p * (additions + rows.p + 8) * UNIT  # covers forming H and factorising it
    keep_time(rows.p**3 / FLOPS)
    factor, order, rank, _ = sl.lapack.dpstrf(H, tol=noise)
    basic, R = order[:rank] - 1, factor[:rank, :rank]

    def solve(g: Array) -> Array:
        """Solve H x = g, with the independent equalities alone."""
        return np.bincount(basic, sl.cho_solve((R, False), g[basic], check_finite=False), rows.p)

    for _ in range(2):
        step = room * room * rows.dot(scale * solve(scale * (rows.tdot(a) - rhs)))
        if np.isfinite(step).all():
            a = np.clip(a - step, lo, hi)
    v, error = Floats(rows).correlations(a)
    least = least_eigenvalue_guess(solve, rows.p) / 2 if rank == rows.p else 0.0  # a guess, which Cholesky confirms
    if least > 2 * noise and sl.lapack.dpotrf(H - (least + noise) * np.eye(rows.p))[1] == 0:
        radius = room * (1.01 * norm_of(scale * (abs(v - rhs) + error), 2) / np.sqrt(least))
        if (radius <= room_of(a, lo, hi)).all():
            return a, radius, None
    missed = scale * (v - rhs)
    is_rounding = (abs(v - rhs) <= error).all() and missed @ solve(missed) <= 1e-18
    return a, None, 2.1 * ((additions + 4) * UNIT + DRIFT) if is_rounding else None


def _gram(block: Matrix, d: Array) -> Array:
    return rows_of(block).gram(d)


def least_eigenvalue_guess(solve: Callable[[Array], Array], size: int) -> float:
    """Estimate the least eigenvalue from above, by inverse iteration."""
    u = np.random.default_rng(0).normal(size=size)
    for _ in range(12):
        u = solve(u / np.linalg.norm(u))
    return float(1 / np.linalg.norm(u))
