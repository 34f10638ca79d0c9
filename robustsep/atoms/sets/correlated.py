"""Ellipsoids of correlated errors, u = rho S^½ z with ‖z‖₂ ≤ 1. The support function is rho √(wᵀSw).

By Cauchy and Schwarz, S d / √(dᵀSd) lies in the unit set for every d. So no proof rests on a square root of S.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.lifting import Cones, Lifting
from robustsep.atoms.rounding import Rounding
from robustsep.atoms.sets.uncertainty import Moves, Uncertainty, as_radii
from robustsep.data.arrays import Array, as_numbers
from robustsep.data.errors import InputError

SINGLE_PRECISION = 2.0**-22  # a covariance matrix may have been computed that coarsely
MAX_STEPS = 50


@dataclass(frozen=True, eq=False)
class Correlated(Uncertainty):
    rho: Array  # one column
    covariance: Array
    root: Array  # covariance ≈ root @ root.T
    is_along_axes = False

    @property
    def radii(self) -> tuple[Array, ...]:
        return (self.rho,)

    def with_radii(self, change: Callable[[Array], Array]) -> "Correlated":
        return replace(self, rho=change(self.rho))

    def of_columns(self, columns: Array) -> "Correlated":
        return replace(self, covariance=self.covariance[np.ix_(columns, columns)], root=self.root[columns])

    def uncertain_features(self, p: int) -> Array:
        return (self.covariance.diagonal() > 0) & self.rho.any()

    def expression(self, w: Any, y: Array) -> Any:
        return self.rho[:, 0] * cp.norm2(self.root.T @ w)

    def dual(self, alpha: Any, y: Array, p: int) -> tuple[Any, list[Any]]:
        z = cp.Variable(self.root.shape[1], name="z")
        return self.root @ z, [(cp.norm2(z) <= self.factors(len(y), p)[0] @ alpha).set_label("sets")]

    def support_function(self, w: Array, y: Array) -> Array:
        return np.broadcast_to(self.rho[:, 0] * np.linalg.norm(w @ self.root), y.shape)

    def support_at_most(self, w: Array, y: Array, rounding: Rounding) -> Array:
        return np.broadcast_to(self.rho[:, 0] * rounding.quadratic_form(self.covariance).norm_at_most(w), y.shape)

    def worst_move(self, w: Array, y: Array) -> Array:
        z = w @ self.root
        return -np.outer(y * self.rho[:, 0], self.root @ z / (np.linalg.norm(z) or 1))

    def total_moves(self, alpha: Array, y: Array, aim: Array, w: Array, l2: float, rounding: Rounding) -> Moves:
        radius = float(alpha @ self.factors(len(y), len(aim))[0])
        if not radius > 0:
            return Moves(0 * aim, 0 * aim)
        return Moves(*rounding.quadratic_form(self.covariance).box_inside(radius, self._direction(aim, radius)))

    def _direction(self, aim: Array, radius: float) -> Array:
        """Return d such that S d is the point of the set nearest to `aim`: (S + λI) d = aim, as in a trust region."""
        import scipy.linalg as sl

        used = np.flatnonzero(self.covariance.diagonal() > 0)
        S = self.covariance[np.ix_(used, used)]
        ridge = np.zeros(len(used))
        if self.root.shape[1] < len(used):  # the set is flat, so first come down to it
            aim = self.root @ np.linalg.lstsq(self.root, aim)[0]
            ridge = 1e-12 * S.diagonal()
        shift, d = 0.0, np.zeros(len(used))
        for _ in range(MAX_STEPS):
            factor, failure = sl.lapack.dpotrf(S + np.diag(ridge + shift))
            if failure:
                ridge = 100 * ridge + 1e-14 * S.diagonal()
                continue
            d = sl.lapack.dpotrs(factor, aim[used])[0]
            move = S @ d
            length = np.sqrt(max(d @ move, 0))
            if not length > radius * (1 + 1e-13):
                break
            shift += (length / radius - 1) * length**2 / (move @ sl.lapack.dpotrs(factor, d)[0])
        return np.bincount(used, d, len(aim))

    def lift(self, lifting: Lifting, size: int, axes: Array, price: float) -> None:
        p, rank = self.root.shape
        factor = np.zeros((rank + 1, p + 1))
        factor[0, 0] = 1
        factor[1:, 1:] = self.root.T * axes
        lifting.cones.append(Cones(np.r_[size, :p], factor, np.zeros(1, int)))

    def scatter(self, basis: Array) -> Array:
        return self.rho[:, :, None] ** 2 * (basis.T @ self.covariance @ basis)

    def convexity_error(self, rounding: Rounding) -> float | None:
        return rounding.quadratic_form(self.covariance).backward_error


def correlated(shape: tuple[int, int], *, rho: Any = None, covariance: Any = None) -> Correlated:
    n, p = shape
    radii = as_radii(1.0 if rho is None else rho, "rho", shape)
    if radii.shape[1] > 1:
        raise InputError(
            f"With a covariance, rho is a number or has shape ({n}, 1): the matrix sets each feature's size."
        )
    S = as_numbers(covariance, "covariance")
    if S.shape != (p, p):
        raise InputError(f"covariance must have shape ({p}, {p}), one row and column for each feature, not {S.shape}.")
    return Correlated(radii, *_with_root(S))


def _with_root(S: Array) -> tuple[Array, Array]:
    """Return the matrix made symmetric, and a factor of it. More than rounding away from semidefinite is an error."""
    deviations = np.sqrt(abs(S.diagonal()))
    scales = np.outer(deviations, deviations)
    for i, j in np.argwhere(abs(S - S.T) > SINGLE_PRECISION * scales)[:1]:
        raise InputError(f"covariance is not symmetric: entry ({i}, {j}) is {S[i, j]:g} and ({j}, {i}) is {S[j, i]:g}.")
    S = (S + S.T) / 2
    values, vectors = np.linalg.eigh(S / np.where(scales > 0, scales, 1))
    if values[0] < -SINGLE_PRECISION * len(S) or S[scales == 0].any():
        raise InputError(
            "covariance is not positive semidefinite, so it describes no ellipsoid: its correlation matrix has the "
            f"eigenvalue {values[0]:.3g}."
        )
    kept = values >= min(1e-15 * len(S), values[-1])
    return S, deviations[:, None] * vectors[:, kept] * np.sqrt(values[kept].clip(0))
