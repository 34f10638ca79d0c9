"""Enclosures of eigenvalues, matrix norms and determinants. A factorisation is only a hint: its residual is bounded."""

import math

import numpy as np
import scipy.linalg as sl

from robustsep.atoms.tree.errors import Outside, require
from robustsep.checker import norms
from robustsep.checker.rounding import TINY, UNIT, norm_of, up
from robustsep.checker.tree.intervals import Interval
from robustsep.data.arrays import Array
from robustsep.operators.clock import keep_time
from robustsep.operators.factor import FLOPS


def least_eigenvalue(A: Interval) -> Interval:
    """Enclose the least eigenvalue of a matrix's symmetric part. With A = λI + FFᵀ + R, it is at least λ − ‖R‖."""
    middle, radius = _symmetric_ball(A)
    size = len(middle)
    keep_time(10 * size**3 / FLOPS)
    diagonal = Interval.around(middle.diagonal().copy(), radius.diagonal().copy())
    if np.count_nonzero(abs(middle) + radius) == np.count_nonzero(~diagonal.is_zero):
        return diagonal.moved(lambda end: end.min(keepdims=True))
    values, vectors = np.linalg.eigh(middle)
    F = vectors * np.sqrt(values - values[0])
    shifted = middle - values[0] * np.eye(size)
    rounding = 1.01 * (size + 3) * UNIT * (abs(F) @ abs(F).T + abs(shifted))
    missed = up(norm_of(abs(shifted - F @ F.T) + rounding + radius, 2)) + TINY
    v = Interval(vectors[:, :1].T.copy())
    rayleigh = (v * (Interval.around(middle, radius) * v).sum().moved(np.transpose)).sum() / v.square().sum()
    return Interval((Interval(values[:1]) - missed).lo, rayleigh.hi[0])


def semidefinite_room(A: Interval) -> Interval:
    """Return how far each entry may move with the symmetric part staying semidefinite. Only the sign of `lo` is sure.

    Rows and columns are scaled first, which keeps the sign. Rationals decide where floats cannot.
    """
    middle = A.middle
    is_used = ~(A.is_zero.all(axis=0) & A.is_zero.all(axis=1))
    if not is_used.any():
        return Interval(np.zeros(A.shape))
    scale = diagonal_scale(middle)
    used = np.ix_(is_used, is_used)
    least = least_eigenvalue((A.rounded() / np.outer(scale, scale))[used])
    if least.lo[0] < 0 <= least.hi[0] and is_exactly_semidefinite(A[used]):
        least = least.maximum(0)
    return least.moved(lambda end: np.where(end < 0, end, end * np.outer(scale * is_used, scale * is_used)))


def is_exactly_semidefinite(A: Interval) -> bool:
    if not A.is_exact or len(A.lo) > norms.MAX_EXACTLY_TESTED or (A.lo != A.hi).any():
        return False
    return norms.is_semidefinite(A.lo + A.lo.T)


def diagonal_scale(A: Array) -> Array:
    """Return powers of two near the roots of the diagonal."""
    return np.ldexp(1.0, np.frexp(np.sqrt(abs(A.diagonal())))[1].clip(-200, 200))


def spectral_and_nuclear(A: Interval) -> tuple[Interval, Interval]:
    """Enclose both norms. The largest entry serves as a lower bound of either."""
    middle, radius = A.ball()
    if not (middle.any() or radius.any()):
        return Interval(np.zeros(1)), Interval(np.zeros(1))
    require(np.isfinite(middle + radius))
    least = abs(A.rounded()).lo.max(keepdims=True)[0]
    spectral, nuclear = norms.matrix_norms_at_most(middle, radius)
    return Interval(least, np.array([spectral])), Interval(least, np.array([nuclear]))


def log_determinant(A: Interval) -> Interval:
    """Enclose log det of the symmetric part, which must be definite.

    For a triangular W with ‖W A Wᵀ − I‖_F ≤ δ < 1, it is within √n δ / (1 − δ) of −2 Σ log Wᵢᵢ.
    """
    middle, radius = _symmetric_ball(A)
    size = len(middle)
    try:
        W = np.tril(sl.solve_triangular(np.linalg.cholesky(middle), np.eye(size), lower=True))
    except (np.linalg.LinAlgError, ValueError):
        raise Outside from None
    error = abs(W) @ (1.01 * (2 * size + 4) * UNIT * abs(middle) + 1.01 * radius + TINY) @ abs(W).T
    delta = up(norm_of(abs(W @ middle @ W.T - np.eye(size)) + error, 2))
    require(np.array(delta < 0.5))
    missed = np.array([up(math.sqrt(size) * delta / (1 - delta))])
    return Interval(W.diagonal()[None].copy()).log().sum()[0] * -2.0 + Interval(-missed, missed)


def _symmetric_ball(A: Interval) -> tuple[Array, Array]:
    middle, radius = ((A + A.moved(np.transpose)) * 0.5).ball()
    require(np.isfinite(middle + radius))
    return middle, radius
