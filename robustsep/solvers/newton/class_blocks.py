"""Invert blocks  Σᵢ bendsᵢ xᵢxᵢᵀ + diag(diagonal),  one for each class, as a preconditioner.

Few rows bend any one class. Where they are fewer than the features, its block is inverted in their space (Woodbury).
"""

import numpy as np
from scipy.linalg import lapack

from robustsep.data.arrays import Array, Matrix
from robustsep.operators.clock import keep_time
from robustsep.operators.factor import Factor, factor_cost
from robustsep.operators.krylov import Operator
from robustsep.operators.rows import Rows
from robustsep.operators.threads import parallel_map

MAX_IN_BLOCK = 1500  # the size of one class's factor
MAX_STACKED = 64  # features; smaller blocks are quicker to handle all at once
FEW_ROWS = 0.9  # for each feature; up to here Woodbury's formula is the quicker
# A block's stiffness is the trace of the rows' part, in units of its diagonal. Beyond these, rounding swamps that.
MAX_SINGLE_STIFFNESS, MAX_WOODBURY_STIFFNESS = 3e7, 1e13
LEAST_SINGLE_PIVOT = 3e-6  # a smaller one is mostly the rounding of single precision
BLOCK_OVERHEAD = 100_000


def block_inverses(rows: Rows, bends: Array, diagonals: Array) -> Operator:
    """Return what solves each class's block. Both tables have a row for each class, and many bends are 0."""
    if rows.p <= MAX_STACKED:
        return _stacked(_grams(rows, bends), diagonals)
    solves = parallel_map(lambda k: block_inverse(rows, bends[k], diagonals[k]), range(len(bends)))
    return lambda g: np.array([solve(row) for solve, row in zip(solves, g)])


def block_sizes(rows: Rows, counts: Array) -> Array:
    """Return the size of each matrix that is factorised, where so many rows bend each class."""
    return np.where(counts > FEW_ROWS * rows.p, rows.p, counts)


def blocks_cost(rows: Rows, counts: Array) -> float:
    """Estimate the cost of `block_inverses`, in the units of `Rows.gram_cost`."""
    sizes = block_sizes(rows, counts)
    return float(rows.gram_cost(counts @ sizes / rows.p) + sum(factor_cost(size) + BLOCK_OVERHEAD for size in sizes))


def block_inverse(rows: Rows, bends: Array, diagonal: Array) -> Operator:
    """Return what solves one block."""
    keep_time()
    members = np.flatnonzero(bends)
    if not len(members):
        return lambda g: (g.T / diagonal).T
    are_few = len(members) <= FEW_ROWS * rows.p
    if are_few and (solve := _by_woodbury(rows, members, np.sqrt(bends[members]), diagonal)):
        return solve
    if rows.p > MAX_IN_BLOCK:
        own_bends = rows.gram_diagonal(bends) + diagonal
        return lambda g: g / own_bends
    for source in dict.fromkeys((rows.rough, rows)):
        H = source.gram(bends)
        H.flat[:: rows.p + 1] += diagonal
        factor = Factor.from_gram(H, source.is_rough)
        if factor and (not source.is_rough or factor.least_pivot > LEAST_SINGLE_PIVOT):
            return factor
    return np.zeros_like


def inverse_of(H: Array) -> Operator:
    """Return what solves with H. After an overflow the step is 0, which ends the method."""
    return Rows.factorise(H) or np.zeros_like


def _by_woodbury(rows: Rows, members: Array, roots: Array, diagonal: Array) -> Operator | None:
    """Return what solves the block, which is S⁻¹(BᵀB + I)S⁻¹ for a diagonal S. None if the formula would cancel."""
    B: Matrix = rows.take(members)
    scale = diagonal**-0.5
    if rows.is_sparse:
        values = B.data = B.data * np.repeat(roots, np.diff(B.indptr)) * scale[B.indices]
    else:
        values = B
        B *= roots[:, None]
        B *= scale
    stiffness = np.vdot(values, values)
    if not stiffness <= MAX_WOODBURY_STIFFNESS:
        return None
    transposed = B.T
    if rows.is_sparse:
        inner = rows.in_memory(transposed.tocsr()).gram(np.ones(rows.p))
    else:
        rounded = B.astype(np.float32) if stiffness <= MAX_SINGLE_STIFFNESS else B
        inner = np.asarray(rounded @ rounded.T, float)
    inner.flat[:: len(inner) + 1] += 1
    solve = inverse_of(inner)

    def inverse(g: Array) -> Array:
        scaled = (scale * g.T).T
        return (scale * (scaled - transposed @ solve(B @ scaled)).T).T

    return inverse


def _grams(rows: Rows, bends: Array) -> Array:
    if rows.is_sparse or np.count_nonzero(bends) > bends.size / 4:
        return np.array([rows.gram(weights) for weights in bends])
    classes, members = np.divmod(np.flatnonzero(bends > 0), rows.n)
    roots = rows.take(members)
    roots *= np.sqrt(bends[classes, members])[:, None]
    ends = np.searchsorted(classes, np.arange(len(bends) + 1)).tolist()
    return np.array([(B := roots[start:stop]).T @ B for start, stop in zip(ends, ends[1:])])


def _stacked(grams: Array, diagonals: Array) -> Operator:
    """Invert many small blocks. Each inverse is held as TᵀT, which keeps it positive whatever the rounding."""
    own = np.arange(grams.shape[1])
    scale = (grams[:, own, own] + diagonals) ** -0.5
    grams *= scale[:, None] * scale[:, :, None]
    grams[:, own, own] = 1 + 1e-13
    if not np.isfinite(grams).all():
        return np.zeros_like
    T = np.array([lapack.dtrtri(lapack.dpotrf(H.T)[0], overwrite_c=True)[0].T for H in grams]) * scale[:, None]
    return lambda g: ((T @ g[:, :, None]).transpose(0, 2, 1) @ T)[:, 0]
