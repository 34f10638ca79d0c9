"""Bounds on the norms that atoms use. This module is the `Rounding` that they are handed."""

import functools
import math
from typing import Any

import numpy as np
import scipy.linalg as sl

from robustsep.checker.rounding import TINY, UNIT, flushed, norm_of, total, up
from robustsep.data.arrays import Array

__all__ = ["group_norms_at_most", "matrix_norms_at_most", "quadratic_form", "total"]

MAX_EXACTLY_TESTED = 60  # features of a singular covariance


def group_norms_at_most(v: Array, group: Array) -> Array:
    """Bound the 2-norm of each group of columns."""
    size = abs(v).max() or 1.0
    squares = np.atleast_2d((v / size) ** 2)
    terms = len(squares) * np.bincount(group)
    underflow = 1e-150 * (np.bincount(group, np.atleast_2d(v != 0).any(axis=0)) > 0)
    return size * (np.sqrt(np.bincount(group, squares.sum(axis=0))) + underflow) * (1 + (terms + 8) * UNIT)


def matrix_norms_at_most(A: Array, error: Any = 0.0) -> tuple[float, float]:
    """Bound the spectral and the nuclear norm of any matrix within `error` of A. LAPACK's A ≈ U S Vᵀ is only a hint.

    With E = A − U S Vᵀ, either norm of A is at most ‖U‖₂‖V‖₂ times that of S, plus that of E.
    """
    if not np.isfinite(A).all():
        return math.inf, math.inf
    U, s, Vt = np.linalg.svd(A, full_matrices=False)
    rank = len(s)
    # The share that rounding can hide in the three products below: UᵀU and VᵀV, of which a root is taken, and U S Vᵀ.
    rounding = 1.02 * rank * (sum(A.shape) / 2 + rank + 5) * UNIT
    stretch = 1 + rounding
    for Q in (U.T, Vt):  # ‖Q‖₂² ≤ 1 + ‖QQᵀ − I‖
        stretch *= math.sqrt(1 + norm_of(Q @ Q.T - np.eye(rank), 2))
    missed = norm_of(abs(A - (U * s) @ Vt) + error, 2) + TINY
    return up(stretch * abs(s).max() + missed), up(stretch * total(abs(s)) + math.sqrt(rank) * missed)


def quadratic_form(S: Array) -> "QuadraticForm":
    """Return a symmetric matrix, proved positive semidefinite. The last is kept, as a check asks several times."""
    return _quadratic_form(S.tobytes(), len(S))


@functools.lru_cache(maxsize=1)
def _quadratic_form(entries: bytes, size: int) -> "QuadraticForm":
    return QuadraticForm(np.frombuffer(entries).reshape(size, size))


class QuadraticForm:
    """wᵀSw. If S cannot be shown to be semidefinite, its diagonal is raised by the share `backward_error`."""

    def __init__(self, S: Array) -> None:
        self.is_used = S.any(axis=0)
        self.backward_error: float | None = None
        self.S = S
        # Powers of two bring the diagonal near 1, and do not round.
        self.scale = np.ldexp(1.0, np.frexp(np.sqrt(S.diagonal()))[1])
        self.least = self._least_eigenvalue()
        if self.least > 0 or not self.is_used.any():
            return
        if len(S) <= MAX_EXACTLY_TESTED and is_semidefinite(S):
            return
        for share in 2.0 ** np.arange(-50, 0):
            self.backward_error = float(share)
            self.S = S + np.diag(share * S.diagonal())
            self.least = self._least_eigenvalue()
            if self.least > 0:
                return
        raise ArithmeticError("The covariance is far from positive semidefinite.")

    def _least_eigenvalue(self) -> float:
        """Bound that of the scaled matrix from below, or return 0. Cholesky's method confirms LAPACK's guess."""
        used = np.flatnonzero(self.is_used)
        scaled = (self.S / self.scale / self.scale[:, None])[np.ix_(used, used)]
        noise = 2 * len(used) * (len(used) + 8) * UNIT
        guess = float(np.linalg.eigvalsh(scaled)[0]) / 2 if len(used) else 0.0
        is_confirmed = guess > noise and not sl.lapack.dpotrf(scaled - (guess + noise) * np.eye(len(used)))[1]
        return guess if is_confirmed else 0.0

    def norm_at_most(self, w: Array) -> float:
        """Bound √(wᵀSw) from above, with room for a few more roundings."""
        size = np.ldexp(1.0, np.frexp(abs(w * self.scale * self.is_used).max())[1])
        w = w * self.is_used / size
        error = 1.01 * (2 * len(w) + 16) * UNIT * (abs(w) @ abs(self.S) @ abs(w))
        return size * math.sqrt(max(w @ self.S @ w, 0) + error) + TINY

    def box_inside(self, radius: float, d: Array) -> tuple[Array, Array]:
        """Return the ends of a box in the set radius · S^½ · ball, about S d or that scaled into it.

        Where rounding is wider than the room, the ends change places and enclose a point of the set.
        """
        length = self.norm_at_most(d)
        shrink = float(flushed(min(1.0, radius / length)))
        centre = shrink * (self.S @ d)
        error = 1.01 * (len(d) + 6) * UNIT * shrink * (abs(self.S) @ abs(d)) + TINY * self.is_used
        spare = max(radius - shrink * length, 0)
        room = spare * math.sqrt(self.least / len(d)) * self.scale * self.is_used
        return centre - (room - error), centre + (room - error)


def is_semidefinite(S: Array) -> bool:
    """Decide exactly: a symmetric matrix is semidefinite where no coefficient of det(x I + S) is negative."""
    from flint import fmpz_mat

    from robustsep.checker.rationals import integers

    return all(coefficient >= 0 for coefficient in fmpz_mat((-integers(S)[0]).tolist()).charpoly().coeffs())
