"""Batches of cones, each with its logarithmic barrier. Their numbers are floats, or flint's balls in object arrays.

A barrier's Hessian is given as a sparse factor B, with H = BᵀB. Near the boundary that keeps digits which H has lost.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from robustsep.data.arrays import Array


class Entries(NamedTuple):
    """Square matrices with one pattern: a row of `values` for each cone."""

    rows: Array
    columns: Array
    values: Array


@dataclass(frozen=True)
class Cones(ABC):
    """`count` cones of `size` rows each, laid end to end from the row `start`."""

    start: int
    count: int
    size: int

    @property
    def rows(self) -> slice:
        return slice(self.start, self.start + self.count * self.size)

    def of(self, vector: Array) -> Array:
        return vector[self.rows].reshape(self.count, self.size)

    @property
    @abstractmethod
    def degree(self) -> int: ...

    @property
    @abstractmethod
    def centre(self) -> Array: ...

    @abstractmethod
    def holds(self, s: Array) -> bool:
        """Say whether every point is strictly inside."""

    @abstractmethod
    def pushed(self, s: Array, margin: Array) -> Array:
        """Return points nearby that are inside by about these margins."""

    @abstractmethod
    def factor(self, s: Array) -> Entries:
        """Return B. It may have one more row than the cone."""

    def from_dual(self) -> Entries:
        """Return a linear map that takes the dual cone onto the cone."""
        return _diagonal(np.ones((1, self.size)))

    def to_standard(self, s: Array | None) -> Entries:
        """Return a map onto the cone that solvers know, which brings a point like `s` near its axis."""
        return _diagonal(np.ones((1, self.size)))


class Nonnegative(Cones):
    degree = 1
    centre = np.ones(1)

    def holds(self, s: Array) -> bool:
        return bool((s > 0).all())

    def pushed(self, s: Array, margin: Array) -> Array:
        return np.maximum(s, margin)

    def factor(self, s: Array) -> Entries:
        return _diagonal(1 / s)


class Rotated(Cones):
    """(t, y, x) with ‖x‖² ≤ t y. The barrier is −log(t − ‖x‖²/y) − log y."""

    degree = 2

    @property
    def centre(self) -> Array:
        return np.r_[1.0, 1.0, np.zeros(self.size - 2)]

    def holds(self, s: Array) -> bool:
        return bool((s[:, 1] > 0).all() and (s[:, 0] * s[:, 1] > (s[:, 2:] ** 2).sum(axis=1)).all())

    def pushed(self, s: Array, margin: Array) -> Array:
        ends = np.maximum(s[:, :2], 0) + margin[:, :2]
        growth = np.linalg.norm(s[:, 2:], axis=1) / np.sqrt(ends.prod(axis=1))
        return np.c_[ends * np.maximum(growth, 1)[:, None] + margin[:, :2], s[:, 2:]]

    def factor(self, s: Array) -> Entries:
        t, y, x = s[:, :1], s[:, 1:2], s[:, 2:]
        ratio = x / y
        slack = t - (x * ratio).sum(axis=1, keepdims=True)
        bend = np.sqrt(2 / (y * slack))
        normal = np.hstack([1 / slack, (ratio * ratio).sum(axis=1, keepdims=True) / slack, -2 * ratio / slack])
        own = np.arange(2, self.size)
        rows = np.r_[np.zeros(self.size, int), 1, own, own]
        columns = np.r_[np.arange(self.size), 1, own, np.ones(len(own), int)]
        return Entries(rows, columns, np.hstack([normal, 1 / y, np.broadcast_to(bend, x.shape), -bend * ratio]))

    def from_dual(self) -> Entries:
        return _diagonal(1 + self.centre[None])

    def to_standard(self, s: Array | None) -> Entries:
        """(t + y, t − y, 2x) lies in the second-order cone, also once t and y are brought to one size."""
        tilt = np.ones((self.count, 1))
        if s is not None:
            is_known = (s[:, :2] > 0).all(axis=1)
            tilt[is_known, 0] = np.sqrt(s[is_known, 1] / s[is_known, 0]).clip(1e-8, 1e8)
        own = np.arange(2, self.size)
        values = np.hstack([tilt, 1 / tilt, tilt, -1 / tilt, np.full((self.count, len(own)), 2.0)]) / 2
        return Entries(np.r_[0, 0, 1, 1, own], np.r_[0, 1, 0, 1, own], values)


class Exponential(Cones):
    """(x, y, t) with y exp(x/y) ≤ t. The barrier is −log(y log(t/y) − x) − log y − log t."""

    degree = 3
    centre = np.array([-0.8, 0.8, 1.3])

    def holds(self, s: Array) -> bool:
        return bool((s[:, 1:] > 0).all() and (s[:, 1] * np.log(s[:, 2] / s[:, 1]) > s[:, 0]).all())

    def pushed(self, s: Array, margin: Array) -> Array:
        y, t = (np.maximum(s[:, 1:], 0) + margin[:, 1:]).T
        return np.c_[np.minimum(s[:, 0], y * np.log(t / y) - margin[:, 0] - margin[:, 1]), y, t]

    def factor(self, s: Array) -> Entries:
        x, y, t = s.T
        logarithm = np.log(t / y)
        slack = y * logarithm - x
        bend = np.sqrt(1 / (y * slack))
        values = [-1 / slack, (logarithm - 1) / slack, y / t / slack, bend, -bend * y / t, 1 / y, 1 / t]
        return Entries(np.array([0, 0, 0, 1, 1, 2, 3]), np.array([0, 1, 2, 1, 2, 1, 2]), np.stack(values, axis=1))

    def from_dual(self) -> Entries:
        return Entries(np.array([0, 0, 1, 2]), np.array([0, 1, 0, 2]), np.array([[1.0, -1.0, -1.0, 1.0]]))


class Semidefinite(Cones):
    """One matrix, as its lower triangle row by row. The barrier is −log det."""

    @property
    def degree(self) -> int:
        return int(np.sqrt(2 * self.size))

    @property
    def triangle(self) -> tuple[Array, Array]:
        rows, columns = np.tril_indices(self.degree)
        return rows, columns

    @property
    def centre(self) -> Array:
        return np.eye(self.degree)[self.triangle]

    def matrix(self, s: Array) -> Array:
        S = np.empty((self.degree, self.degree), s.dtype)
        S[self.triangle] = S.T[self.triangle] = s[0]
        return S

    def holds(self, s: Array) -> bool:
        return _inverse_root(self.matrix(s)) is not None

    def pushed(self, s: Array, margin: Array) -> Array:
        values, vectors = np.linalg.eigh(self.matrix(s))
        S = self.matrix(s) - (vectors * np.minimum(values, 0)) @ vectors.T
        return (S + np.diag(self.matrix(margin).diagonal() + 1e-15 * abs(values).max()))[self.triangle][None]

    def factor(self, s: Array) -> Entries:
        """With W S Wᵀ = I, a change D has the length ‖W D Wᵀ‖_F."""
        W: Any = _inverse_root(self.matrix(s))
        i, j = self.triangle
        B = (W[i][:, i] * W[j][:, j] + W[i][:, j] * W[j][:, i]) * (1 - self.centre / 2)
        B = B * np.sqrt(2 - self.centre + 0 * s[0])[:, None]
        rows, columns = np.divmod(np.arange(B.size), self.size)
        return Entries(rows, columns, B.reshape(1, -1))

    def from_dual(self) -> Entries:
        return _diagonal((1 + self.centre[None]) / 2)

    def to_standard(self, s: Array | None) -> Entries:
        return _diagonal(np.sqrt(2 - self.centre[None]))


def laid_out(blocks: list[tuple[Cones, Entries]], spacing: int = 1) -> tuple[Array, Array, Array]:
    """Return the values, rows and columns of a block-diagonal matrix. A `spacing` of 2 leaves room for factors."""
    parts = [(np.zeros(0), np.zeros(0, int), np.zeros(0, int))]
    for cones, (rows, columns, values) in blocks:
        starts = cones.start + cones.size * np.arange(cones.count)[:, None]
        values = np.broadcast_to(values, (cones.count, len(rows)))
        parts.append((values.ravel(), (spacing * starts + rows).ravel(), (starts + columns).ravel()))
    values, rows, columns = (np.concatenate(part) for part in zip(*parts))
    return values, rows, columns


def _diagonal(values: Array) -> Entries:
    places = np.arange(values.shape[1])
    return Entries(places, places, values)


def _inverse_root(S: Array) -> Array | None:
    """Return the inverse of S's Cholesky factor by elimination, or None if S is not definite."""
    size = len(S)
    work = np.hstack([S, np.eye(size) + 0 * S])
    for k in range(size):
        if not work[k, k] > 0:
            return None
        work[k] = work[k] / np.sqrt(work[k, k : k + 1])
        work[k + 1 :] -= np.outer(work[k, k + 1 : size], work[k])
    return work[:, size:]
