"""Equations that cannot be solved one by one.

In floats: let B be their matrix with each column multiplied by its room. If B has full row rank, a residual r is
removed exactly by a step that moves no entry by more than its room times ‖r‖ / σ_min(B).
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg as sl
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from robustsep.atoms.tree.errors import Outside, require
from robustsep.checker.equalities import MAX_ENCLOSED, MAX_EXACT, least_eigenvalue_guess
from robustsep.checker.rounding import UNIT, norm_of, up
from robustsep.checker.tree.affine import Affine
from robustsep.checker.tree.intervals import Interval
from robustsep.data.arrays import Array, dense
from robustsep.operators.clock import keep_time
from robustsep.operators.factor import FLOPS

MAX_ALWAYS_DENSE = 200  # equations
MIN_DENSITY = 0.05
FLOOR = 1e-140  # more than underflow can lose in a scaled matrix


def solved(equations: Affine, point: Interval, room: Array) -> Interval:
    """Enclose a solution in which only the entries with room have moved. Those must be points so far."""
    if equations.at(point).is_zero.all():
        return point
    if equations.is_exact:
        return _in_rationals(equations, point, room)
    used = room[equations.columns]
    typical = np.median(used[used > 0])
    for cap in (np.inf, typical, 100 * used[used > 0].min()):  # very unequal room can hide the rank
        try:
            return _in_floats(equations, point, np.minimum(room, cap))
        except Outside:
            continue
    raise Outside


def _in_floats(equations: Affine, point: Interval, weights: Array) -> Interval:
    part = equations.entries(weights[equations.columns] > 0)
    moving, columns = np.unique(part.columns, return_inverse=True)
    require(np.array(len(moving) >= part.height))
    step_sizes = _power_of_two(weights[moving] / weights[moving].max())
    middle, radius = (values * step_sizes[columns] for values in part.ball)
    scale = 1 / _power_of_two(np.sqrt(part.row_sums(middle * middle)))
    B = _matrix(middle * scale[part.rows], part.rows, columns, (part.height, len(moving)))
    solve, least = _least_singular_value(B)
    least -= up(norm_of(radius * scale[part.rows], 2)) + FLOOR
    require(np.array(least > 0))
    centre = point.middle.copy()
    for _ in range(2):
        centre[moving] -= step_sizes * (B.T @ solve(scale * equations.near(centre)))
    point = point.replaced(moving, Interval(centre[moving]))
    residual = abs(equations.at(point)).hi
    if not residual.any():
        return point
    reach = 1.01 * norm_of(residual * scale, 2) / least + FLOOR
    return point.replaced(moving, Interval.around(centre[moving], step_sizes * reach))


def _power_of_two(values: Array) -> Array:
    return np.ldexp(1.0, np.frexp(values)[1].clip(-200, 200))


def _matrix(values: Array, rows: Array, columns: Array, shape: tuple[int, int]) -> Any:
    if len(values) < MIN_DENSITY * shape[0] * shape[1] and shape[0] * shape[1] > 50_000:
        return sp.csr_array((values, (rows, columns)), shape=shape)
    B = np.zeros(shape)
    B[rows, columns] = values
    return B


def _least_singular_value(B: Any) -> tuple[Callable[[Array], Array], float]:
    """Return a solver for H = BBᵀ, and a lower bound on σ_min(B). With H = λI + FFᵀ + R, σ_min² ≥ λ − ‖R‖."""
    size = B.shape[0]
    H = B @ B.T
    if size <= MAX_ALWAYS_DENSE or not sp.issparse(H) or H.nnz > MIN_DENSITY * size**2:
        require(np.array(size <= MAX_ENCLOSED))
        keep_time(2 * size**3 / FLOPS)
        H = dense(H)
    identity = sp.eye_array(size) if sp.issparse(H) else np.eye(size)
    solve, _ = _cholesky(H)
    guess = least_eigenvalue_guess(solve, size) / 2
    shifted = H - guess * identity
    _, F = _cholesky(shifted)
    # A symmetric matrix's norm is at most its largest sum of sizes in a row.
    missed = abs(shifted - F @ F.T).sum(axis=1) + _rounding_of_gram(B) + _rounding_of_gram(F)
    missed = 1.01 * (missed + 2 * UNIT * abs(shifted).sum(axis=1)).max() + FLOOR
    require(np.array(guess > 2 * missed))
    return solve, 0.99 * math.sqrt(guess - missed)


def _rounding_of_gram(A: Any) -> Array:
    """Bound each row's sum of the errors in AAᵀ."""
    terms = (A != 0).sum(axis=1)
    return (terms + 2) * UNIT * (abs(A) @ abs(A).sum(axis=0))


def _cholesky(H: Any) -> tuple[Callable[[Array], Array], Any]:
    """Return a solver for H, and F with FFᵀ near H."""
    try:
        if not sp.issparse(H):
            F = np.linalg.cholesky(H)
            return lambda r: sl.lapack.dpotrs(F.T, r)[0], F
        lu = splu(sp.csc_array(H), permc_spec="COLAMD", diag_pivot_thresh=0, options={"SymmetricMode": True})
    except (np.linalg.LinAlgError, RuntimeError):
        raise Outside from None
    pivots = lu.U.diagonal()
    require(pivots > 0)
    return lu.solve, sp.csr_array(lu.L @ sp.diags_array(np.sqrt(pivots)))[lu.perm_r]


def _in_rationals(equations: Affine, point: Interval, room: Array) -> Interval:
    """Solve on a square part that is exactly non-singular, and then check every equation."""
    from robustsep.checker.exact_algebra import SECONDS_PER_CUBE, basis, exact_solve

    part = equations.entries(room[equations.columns] > 0)
    moving, columns = np.unique(part.columns, return_inverse=True)
    size = min(len(moving), part.height)
    require(np.array(size <= MAX_EXACT and part.height <= 10 * MAX_EXACT))
    keep_time(SECONDS_PER_CUBE * size**3)
    entries = sp.csr_array((1 + np.arange(len(columns)), (columns, part.rows)))
    coefficients = np.r_[point.like(0.0).lo, part.values.lo]

    def exact_rows(rows: Array) -> Array:
        return coefficients[entries[rows].toarray()]

    Z = sp.csr_array((part.ball[0], (columns, part.rows)))
    unknowns, independent = basis(Z, room[moving] / room[moving].max(), exact_rows)
    step = exact_solve(exact_rows(unknowns)[:, independent].T, equations.at(point).lo[independent])
    point = point.replaced(moving[unknowns], point[moving[unknowns]] - Interval(step))
    require(equations.at(point).is_zero)
    return point
