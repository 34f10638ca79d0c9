"""The one step of the search, in floats: project onto the cone of the rows.

For a target t, let d = t + Σ vᵢzᵢ be shortest over v ≥ 0. Then Z d ≥ 0. So either d = 0, and the weights
cancel t, or d is a plane with no negative margin and tᵀd > 0 (Farkas). Non-negative least squares finds it.
"""

import copy
from typing import NamedTuple

import numpy as np
import scipy.linalg as sl
import scipy.sparse as sp
from scipy.optimize import nnls

from robustsep.checker.exact_algebra import basis
from robustsep.checker.rationals import rationals
from robustsep.checker.rounding import UNIT
from robustsep.checker.separation.witnesses import in_blocks, whole_product
from robustsep.data.arrays import Array, Matrix, dense
from robustsep.operators.rows import Rows, with_columns
from robustsep.solvers.run import Run

FLAT = 1e-6  # a singular value, as a share of the largest
MAX_SHARPENED = 20_000_000  # entries


class OutOfTime(Exception):
    """The time limit ends a search wherever it is."""


def keep_time(run: Run) -> None:
    run.history.tick()
    if run.expired:
        raise OutOfTime


class Frame:
    """Z with centred columns, and with columns and rows of about size 1. None of that changes a verdict."""

    def __init__(self, Z: Matrix, intercept: bool) -> None:
        self.Z, (n, p) = Z, Z.shape
        self.centre, self.extra = np.zeros(p), np.zeros((p, 0), dtype=object)
        if sp.issparse(Z) and n * p <= 4 * Z.nnz + 50_000:
            Z = Z.toarray()
        if intercept and not sp.issparse(Z):
            sample = Z[:: max(1, n // 200)]
            self.centre[:-1] = np.sort(sample[:, :-1] * sample[:, -1:], axis=0)[len(sample) // 2]
            Z = Z - Z[:, -1:] * self.centre
        size = abs(Z)
        self.scale = _reciprocal(size.sum(axis=0) / np.maximum((size > 0).sum(axis=0), 1))
        self.row_scale = _reciprocal(size @ self.scale)
        if sp.issparse(Z):
            self.unit = sp.csr_array(sp.diags_array(self.row_scale) @ Z @ sp.diags_array(self.scale))
        else:
            self.unit = Z * self.scale
            self.unit *= self.row_scale[:, None]

    def exact(self, rows: Array) -> Array:
        """These rows of `unit`, without the rounding of the centring."""
        Z = rationals(dense(self.Z[rows]))
        Z = (Z - Z[:, -1:] * rationals(self.centre)) * rationals(self.scale)
        return Z * rationals(self.row_scale[rows])[:, None]

    def plane(self, d: Array) -> Array:
        """A plane of this frame as a plane of Z, exactly."""
        d, p = rationals(d), len(self.scale)
        plane = d[:p] * rationals(self.scale)
        plane[-1] -= plane @ rationals(self.centre)
        return plane + self.extra @ d[p:]

    def basis(self) -> Array:
        """Rows that span all the rows, as far as floats can tell."""
        return basis(self.unit, np.ones(len(self.row_scale)))[0] if abs(self.unit).max() else np.arange(1)

    def take(self, rows: Array) -> "Frame":
        part = copy.copy(self)
        part.Z, part.unit, part.row_scale = self.Z[rows], self.unit[rows], self.row_scale[rows]
        return part

    def sharpened(self, rows: Array, run: Run) -> "Frame | None":
        """With an exact, magnified column added for each direction in which these rows are flat.

        That opens a thin gap, and shows the rounding by which a column differs from a sum of others.
        """
        part = dense(self.unit[rows])
        sizes, directions = np.linalg.svd(np.linalg.qr(part, mode="r"), full_matrices=False)[1:]
        flat = directions[sizes < FLAT * sizes[0]]
        if not len(flat) or self.Z.shape[0] * self.Z.shape[1] > MAX_SHARPENED:
            return None
        planes, columns = np.column_stack([self.plane(d) for d in flat]), []
        for block in in_blocks(np.arange(self.Z.shape[0]), self.Z.shape[1]):
            keep_time(run)
            whole, denominator = whole_product(self.Z[block], planes)
            columns.append((whole / denominator).astype(float) * self.row_scale[block, None])
        zoom = _reciprocal(abs(np.vstack(columns)[rows]).max(axis=0) * 4)
        unit = np.column_stack([dense(self.unit), np.vstack(columns) * zoom])
        sharp, shrink = copy.copy(self), _reciprocal(abs(unit).sum(axis=1))
        sharp.unit, sharp.row_scale = unit * shrink[:, None], self.row_scale * shrink
        sharp.extra = np.column_stack([self.extra, planes * rationals(zoom)])
        return sharp


class Projection(NamedTuple):
    rows: Array
    weights: Array
    plane: Array | None  # of length 1; None where the weights cancel the target
    margins: Array


def project(unit: Matrix, target: Array, run: Run, start: Array | None = None) -> Projection:
    """Solve on a pool of rows, and refill the pool with the rows of most negative margin."""
    rows, (n, p) = Rows(unit), unit.shape
    batch, shortest = 2 * p + 50, np.inf
    pool = np.arange(0, n, max(1, n // batch))
    pool = pool if start is None else np.union1d(pool, start)
    while True:
        keep_time(run)
        block = dense(rows.take(pool))
        try:
            v = nnls(block.T, -target, maxiter=30 * len(pool))[0]
        except RuntimeError:  # rounding made it cycle
            return Projection(pool[:0], np.zeros(0), None, np.zeros(n))
        kept = v > 1e-14 * v.max()
        support, block, v = pool[kept], block[kept], v[kept]
        d = target + v @ block
        if len(support):  # the sum cancels, so make what is left of it orthogonal to the rows once more
            Q = sl.qr(block.T, mode="economic", check_finite=False)[0]
            d -= Q @ (Q.T @ d)
        length = float(np.linalg.norm(d))
        if length <= 64 * UNIT * (np.linalg.norm(target) + v.sum()):
            return Projection(support, v, None, np.zeros(n))
        margins = rows.dot(d / length)
        wanting = np.setdiff1d(np.flatnonzero(margins < -16 * UNIT), pool, assume_unique=True)
        if not len(wanting) or length >= shortest:
            return Projection(support, v, d / length, margins)
        if len(wanting) > batch:
            wanting = wanting[np.argpartition(margins[wanting], batch)[:batch]]
        pool, shortest = np.r_[support, wanting], length


def widest_plane(unit: Matrix, run: Run) -> Array | None:
    """The plane of greatest least margin, if that is positive, from the hull's nearest point to 0."""
    n, p = unit.shape
    found = project(with_columns(unit, None, np.ones(n)), np.r_[np.zeros(p), -1.0], run)
    if found.plane is None or not len(found.rows):
        return None
    return sl.lstsq(dense(unit[found.rows]), np.ones(len(found.rows)), cond=UNIT, lapack_driver="gelsy")[0]


def _reciprocal(sizes: Array) -> Array:
    """Powers of two, which scale without rounding."""
    return np.ldexp(1.0, -np.clip(np.frexp(sizes)[1], -500, 500))
