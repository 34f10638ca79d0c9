"""Linear algebra in rationals. Floats only choose the pivots; every result is checked exactly."""

from collections.abc import Callable

import numpy as np
import scipy.linalg as sl
from flint import fmpq_mat, nmod_mat

from robustsep.checker.rationals import exact_tdot, integers, rationals
from robustsep.data.arrays import Array, Matrix, dense
from robustsep.operators.clock import keep_time
from robustsep.operators.rows import Rows

PRIME = 2**61 - 1  # what is independent modulo a prime is independent
SECONDS_PER_CUBE = 1e-7  # an exact solve takes about this, times the cube of its size


def corrected(Z: Matrix, rhs: Array, a: Array, lo: Array, hi: Array, room: Array) -> Array | None:
    """Rationals with Zᵀα = rhs and lo ≤ α ≤ hi that differ from `a` in a few rows, or None."""
    residual = exact_tdot(Rows(Z), a) - rationals(rhs)
    a = rationals(a)
    if not residual.any():
        return a
    keep_time(SECONDS_PER_CUBE * min(Z.shape) ** 3)  # flint cannot be interrupted
    rows, columns = basis(Z, room + 1e-30 * (room.max() or 1))  # a row at a limit may yet move inwards
    block = dense(Z[rows])
    step = exact_solve(block[:, columns].T, residual[columns])
    if (exact_tdot(Rows(block), step) != residual).any():
        return None
    a[rows] -= step
    for limits, side in ((lo[rows], 1), (hi[rows], -1)):
        finite = np.isfinite(limits)
        if ((a[rows][finite] - rationals(limits[finite])) * side < 0).any():
            return None
    return a


def basis(Z: Matrix, weight: Array, exact_rows: Callable[[Array], Array] | None = None) -> tuple[Array, Array]:
    """The rows and columns of a large square part of Z that is exactly non-singular, preferring heavy rows.

    Where Z is only the rounding of a matrix, `exact_rows` gives rows of that matrix in rationals.
    """
    n, p = Z.shape
    largest = np.ravel(dense(abs(Z).max(axis=0)))
    scale = 1 / np.where(largest > 1e-300, largest, 1)

    def weighted(rows: Array) -> Array:
        return dense(Z[rows]) * scale * weight[rows, None]

    rows = np.arange(0)
    for block in np.array_split(np.arange(n), -(-n // max(2048, 4 * p))):  # LU's pivot rows span the rest
        rows = np.r_[rows, block]
        rows = rows[np.argsort(sl.lu(weighted(rows), p_indices=True, check_finite=False)[0])[:p]]
    rows = rows[sl.qr(weighted(rows).T, mode="r", pivoting=True, check_finite=False)[1]]
    spare = np.argsort(-weight, kind="stable")[: p + 64]  # rows may be independent by less than floats can see
    rows = np.r_[rows, spare[~np.isin(spare, rows)]]
    block = integers(exact_rows(rows) if exact_rows else dense(Z[rows]))[0] % PRIME
    independent = _independent_columns(block.T)
    return rows[independent], _independent_columns(block[independent])


def exact_solve(B: Array, rhs: Array) -> Array:
    """x with B x = rhs, for a non-singular B."""
    if not len(rhs):
        return np.zeros(0, dtype=object)
    solution = fmpq_mat(rationals(B).tolist()).solve(fmpq_mat(len(rhs), 1, rationals(rhs).tolist()))
    return np.array(solution.entries(), dtype=object)


def _independent_columns(M: Array) -> Array:
    reduced, rank = nmod_mat(*M.shape, M.ravel().tolist(), PRIME).rref()
    pivots: list[int] = []
    for column in range(M.shape[1]):
        if len(pivots) < rank and int(reduced[len(pivots), column]):
            pivots.append(column)
    return np.array(pivots, dtype=int)
