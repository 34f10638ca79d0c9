"""The nuclear norm ‖W‖*, the lasso on the singular values of W. Its conjugate is the constraint ‖V‖₂ ≤ 1."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.penalties.penalty import Penalty
from robustsep.atoms.rounding import Rounding
from robustsep.data.arrays import Array

NEGLIGIBLE = 1e-9  # of the largest singular value


class OntoSpectralBall:
    """Clips the singular values at 1."""

    is_diagonal = False

    def __init__(self, T: Array) -> None:
        self.U, s, self.Vt = np.linalg.svd(np.nan_to_num(T, posinf=0, neginf=0), full_matrices=False)
        clipped = np.minimum(s, 1)
        self.Z = (self.U * clipped) @ self.Vt
        self.excess = (self.U * (s - clipped)) @ self.Vt
        self.kept = 1 / np.maximum(s, 1)
        apart = s[:, None] - s
        together = s[:, None] + s
        self.symmetric = np.where(apart != 0, (clipped[:, None] - clipped) / np.where(apart != 0, apart, 1), s <= 1)
        self.skew = np.where(together > 1, (clipped[:, None] + clipped) / np.maximum(together, 1), 1)
        self.diagonal = (self.U**2 @ self.kept)[:, None] if len(T) == len(s) else self.kept @ self.Vt**2

    def derivative(self, D: Array) -> Array:
        """In the singular vectors' basis, the symmetric part, the skew part and the rest scale apart."""
        U, Vt = self.U, self.Vt
        inside = U.T @ (D @ Vt.T)
        mirrored = inside.swapaxes(-1, -2)
        change = (self.symmetric * (inside + mirrored) + self.skew * (inside - mirrored)) / 2
        if len(U) == len(Vt):
            return (U * self.kept) @ U.T @ D + U @ (change - self.kept[:, None] * inside) @ Vt
        return D @ ((Vt.T * self.kept) @ Vt) + U @ (change - inside * self.kept) @ Vt


@dataclass(frozen=True)
class Nuclear(Penalty):
    norm_weight = 1.0
    l2 = 0.0
    is_rotation_invariant = True

    def expression(self, w: Any) -> Any:
        return cp.normNuc(w)

    def dual(self, v: Any) -> tuple[Any, list[Any]]:
        return 0, [(cp.sigma_max(v) <= 1).set_label("ball")]

    def terms(self, w: Array) -> Array:
        return np.linalg.svd(w, compute_uv=False) if np.isfinite(w).all() else np.array([math.inf])

    def value_at_most(self, w: Array, rounding: Rounding) -> float:
        return rounding.matrix_norms_at_most(w)[1]

    def dual_norm(self, v: Array) -> float:
        return float(self.terms(v).max())

    def dual_norm_at_most(self, v: Array, error: Any, rounding: Rounding) -> float:
        return rounding.matrix_norms_at_most(v, error)[0]

    def prox(self, z: Array, step: Any) -> Array:
        return step * OntoSpectralBall(z / step).excess

    def common_steps(self, steps: Array) -> Array:
        return np.full(len(steps), steps.min())

    def nearest_subgradient(self, v: Array, w: Array) -> Array:
        U, s, Vt = np.linalg.svd(w, full_matrices=False)
        used = s > NEGLIGIBLE * s[0]
        U, Vt = U[:, used], Vt[used]
        rest = v - U @ (U.T @ v)
        rest = rest - rest @ Vt.T @ Vt
        return U @ Vt + OntoSpectralBall(rest).Z

    def onto_dual_ball(self, T: Array) -> OntoSpectralBall:
        return OntoSpectralBall(T)

    def without_negligible(self, w: Array, sizes: Array, least: float) -> Array:
        U, s, Vt = np.linalg.svd(w, full_matrices=False)
        used = s * (abs(Vt) @ sizes) > least
        return (U[:, used] * s[used]) @ Vt[used]
