"""Solve with a Gram matrix that may be singular, as repeated and one-hot columns make it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from robustsep.data.arrays import Array
from robustsep.operators.clock import keep_time

FLOPS = 3e10  # of one core in a large factorisation; it only judges whether one fits the time limit


def factor_cost(size: int) -> float:
    """Estimate the cost of a factor, in the units of `Rows.gram_cost`."""
    return size**2 * (8 + size / 70)


@dataclass(frozen=True, eq=False)
class Factor:
    """H = S⁻¹ RᵀR S⁻¹, where the diagonal S gives H a unit diagonal. Call it with g to solve H x = g."""

    R: Array
    scale: Array

    @classmethod
    def from_gram(cls, H: Array, is_rough: bool = False) -> "Factor | None":
        """`is_rough` works in single precision, in half the time, for a preconditioner that is no finer anyway."""
        keep_time(len(H) ** 3 / 3 / FLOPS)
        diagonal = H.diagonal()
        scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
        factorise = lapack.spotrf if is_rough else lapack.dpotrf
        for ridge in (0.0,) if is_rough else (4e-16, 1e-14, 1e-12, 1e-9, 1e-6):
            scaled = H * scale
            scaled = np.multiply(scaled, scale[:, None], out=np.empty(H.shape, np.float32) if is_rough else scaled)
            scaled.flat[:: len(H) + 1] = 1 + ridge
            R, failure = factorise(scaled.T, clean=False, overwrite_a=True)
            if not failure and np.isfinite(R[-1, -1]):
                return cls(R, scale)
        return None

    @classmethod
    def from_root(cls, B: Array) -> "Factor":
        """H = BᵀB, without squaring B's condition number."""
        lengths = np.linalg.norm(B, axis=0)
        scale = 1 / np.where(lengths > 0, lengths, np.inf)
        regular = np.vstack([B * scale, 1e-13 * np.eye(len(scale))])
        return cls(np.asarray(np.linalg.qr(regular, mode="r")), scale)

    @property
    def pivots(self) -> Array:
        """What is left of each diagonal entry of H once the columns before it are eliminated."""
        return (self.R.diagonal() / self.scale) ** 2

    @property
    def least_pivot(self) -> float:
        return float(abs(self.R.diagonal()).min() ** 2)

    def __call__(self, g: Array) -> Array:
        scale = self.scale if g.ndim == 1 else self.scale[:, None]
        g = scale * g
        if self.R.dtype == float:
            return scale * self._solved(g, blas.dtrsv, lapack.dpotrs)
        unit = abs(g).max() or 1.0  # single precision has a short range
        return unit * scale * self._solved(g / unit, blas.strsv, lapack.spotrs)

    def _solved(self, g: Array, trsv: Any, potrs: Any) -> Array:
        """For one vector, two triangular solves are several times quicker than LAPACK's routine."""
        return trsv(self.R, trsv(self.R, g, trans=1)) if g.ndim == 1 else potrs(self.R, g)[0]
