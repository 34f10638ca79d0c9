"""Kernel values beyond floats: rationals where they are rational, and balls that enclose exp."""

import itertools
import math

import numpy as np
import scipy.sparse as sp
from flint import arb, arb_mat, fmpq, fmpq_mat, fmpz_mat

from robustsep.checker.equalities import room_of
from robustsep.checker.exact_algebra import basis
from robustsep.checker.point import floats
from robustsep.checker.rationals import integers, midpoint, precision, rationals
from robustsep.data.arrays import Array, Matrix, dense
from robustsep.data.errors import InputError
from robustsep.modelling.kernels import Gram
from robustsep.operators.clock import keep_time

MAX_EQUALITIES = 400
MAX_ENTRIES = 1_000_000  # of the equalities' matrix
MAX_VALUES = 50_000_000  # of the kernel, at a few microseconds each
TILE = 256


def exact_block(gram: Gram, rows: Array, columns: Array) -> Array:
    """K[rows, columns] as rationals, or for the RBF kernel as balls at the current precision."""
    kernel = gram.kernel
    if not kernel.is_formula:
        return rationals(gram.block(rows, columns))
    both, denominator = integers(_used_columns(gram.X[np.r_[rows, columns]]))
    X, Z = both[: len(rows)], both[len(rows) :]
    inner = np.array((fmpz_mat(X.tolist()) * fmpz_mat(Z.T.tolist())).tolist(), dtype=object)
    gamma, coef0 = rationals([kernel.gamma, kernel.coef0])
    if kernel.name != "rbf":
        return (inner * (gamma / denominator**2) + coef0) ** kernel.degree
    distances = (X * X).sum(axis=1)[:, None] - 2 * inner + (Z * Z).sum(axis=1)
    rate = arb(-gamma / denominator**2)
    return np.frompyfunc(lambda distance: (rate * distance).exp(), 1, 1)(distances)


def exact_sums(gram: Gram, beta: Array, rows: Array) -> tuple[Array, Array]:
    """These entries of Kβ as rationals, and how far each is from the truth."""
    n, support = len(rows), np.flatnonzero(beta)
    if n * len(support) > MAX_VALUES:
        raise InputError(
            f"exact=True takes up to {MAX_VALUES:,} kernel values, and {n:,} rows with {len(support):,} support "
            "vectors have more. Without it, the bounds allow for rounding and are proved too."
        )
    matrix = arb_mat if gram.kernel.name == "rbf" else fmpq_mat
    sums = np.full(n, fmpq(0), dtype=object)
    with precision(128 + 2 * max(0, math.frexp(abs(floats(beta)).max())[1])):
        for i, j in itertools.product(range(0, n, TILE), range(0, len(support), TILE)):
            keep_time()
            here, columns = slice(i, i + TILE), support[j : j + TILE]
            tile = matrix(exact_block(gram, rows[here], columns).tolist())
            sums[here] += np.array((tile * matrix(beta[columns, None].tolist())).entries(), dtype=object)
        if matrix is fmpq_mat or not len(support):
            return sums, np.zeros(n)
        # Far from every support vector a sum may be like 2 to the −10¹⁵, which no rational can hold.
        middles = [fmpq(0) if abs(ball.mid()) < 1e-320 else midpoint(ball) for ball in sums]
        return np.array(middles, dtype=object), np.array([2 * float(ball.rad()) + 1e-300 for ball in sums])


def vanishing(gram: Gram, alpha: Array, sign: Array, caps: Array, is_balanced: bool) -> Array | None:
    """Hull weights near α, on its support, for which Σ αᵢsᵢφ(xᵢ) is exactly 0. Rounded to floats, or None."""
    support = np.flatnonzero(alpha)
    a = alpha[support] * ((1 + is_balanced) / alpha.sum())
    if (Z := _spanning(gram, support)) is None:
        return None
    signs = sign[support].astype(int)
    equalities = np.vstack([Z.T * signs, signs * is_balanced, abs(signs)])
    cap = np.minimum(caps[support] * (1 - 2.0**-50), 4.0)  # below the caps before rounding
    a = np.minimum(a, cap)
    room = room_of(a, 0 * a, cap)
    pivots = basis(floats(equalities.T), room + 1e-30)[0]
    spare = np.argsort(-room, kind="stable")[: len(equalities) + 50]  # in case floats misjudged the rank
    moving = np.r_[pivots, spare[~np.isin(spare, pivots)]]
    weights = rationals(a)
    residual = np.array((fmpq_mat(equalities.tolist()) * fmpq_mat(weights[:, None].tolist())).entries())
    residual[-1] -= 1 + is_balanced
    reduced, rank = fmpq_mat(np.c_[equalities[:, moving], residual].tolist()).rref()
    for row in reduced.tolist()[:rank]:
        pivot = next(k for k, entry in enumerate(row) if entry)
        if pivot == len(moving):
            return None
        weights[moving[pivot]] -= row[-1]
    if (weights < 0).any() or (weights > rationals(cap)).any():
        return None
    return np.bincount(support, floats(weights), len(alpha))


def _spanning(gram: Gram, rows: Array) -> Array | None:
    """A rational matrix Z such that Zᵀβ = 0 exactly where Σ βᵢφ(xᵢ) = 0, unless it would be too large."""
    kernel, X = gram.kernel, gram.X[rows]
    if kernel.name == "rbf":  # distinct rows have independent features
        if len(rows) * X.shape[1] > MAX_VALUES and len(rows) > MAX_EQUALITIES:
            return None
        kinds = np.unique(_used_columns(X) + 0.0, axis=0, return_inverse=True)[1].reshape(-1, 1)
        count = kinds.max() + 1
        is_small = count <= MAX_EQUALITIES and count * len(rows) <= MAX_ENTRIES
        return (kinds == np.arange(count)).astype(int) if is_small else None
    if kernel.is_formula:
        X = np.c_[_used_columns(X), np.ones((len(rows), int(kernel.coef0 > 0)))]
        if math.comb(X.shape[1] + kernel.degree - 1, kernel.degree) <= min(len(rows), MAX_EQUALITIES):
            monomials = itertools.combinations_with_replacement(rationals(X).T, kernel.degree)
            return np.column_stack([math.prod(factors) for factors in monomials])
    return exact_block(gram, rows, rows) if len(rows) <= MAX_EQUALITIES else None


def _used_columns(X: Matrix) -> Array:
    return dense(X[:, np.union1d(X.indices if sp.issparse(X) else np.flatnonzero(X.any(axis=0)), [0])])
