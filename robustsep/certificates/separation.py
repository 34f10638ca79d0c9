"""Exact checks of the witnesses of separation. Z holds the rows zᵢ = yᵢ(xᵢ, 1), and a plane is d = (w, b).

Weights α > 0 with Σ αᵢzᵢ = 0 give Σ αᵢ(zᵢᵀd) = 0 for every d. So a plane with no negative margin passes through
all of their rows, and through every row that those span.
"""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import scipy.sparse as sp
from flint import fmpz_mat

from formulations.arrays import Array, Matrix
from formulations.dataset import Dataset
from robustsep.certificates.equalities import _project
from robustsep.certificates.point import floats
from robustsep.certificates.rationals import exact_dot, exact_tdot, integers
from robustsep.certificates.rounding import TINY, Floats
from robustsep.passes.rows import Rows, dense, with_columns

BLOCK_ENTRIES = 2**19


class Verdict(StrEnum):
    STRICT = "strict"  # a plane has every margin > 0
    WEAK = "weak"  # not strict, but a plane has every margin ≥ 0 and one > 0
    NONE = "none"  # neither
    UNDECIDED = "undecided"

    __repr__ = str.__repr__


@dataclass(frozen=True, eq=False)
class Weights:
    """Positive weights on some rows of Z, as floats or rationals."""

    rows: Array
    values: Array


def signed_rows(data: Dataset, intercept: bool) -> Matrix:
    """Z, for labels of ±1. Changing a sign does not round."""
    return with_columns(data.X, data.y, *[data.y] * intercept)


def verdict_of(Z: Matrix, plane: Array | None, weights: Weights | None) -> Verdict:
    """What these witnesses prove. For `weak` they also prove that no plane leaves more rows off it."""
    on_plane = np.arange(Z.shape[0])
    if plane is not None:
        signed = margins(Z, plane)
        if signed.min() > 0:
            return Verdict.STRICT
        if not (signed.min() == 0 and signed.max() > 0):
            return Verdict.UNDECIDED
        on_plane = np.flatnonzero(signed == 0)
    if weights is None or not cancels(Z, weights) or len(Span(Z[weights.rows]).missed(Z, on_plane)):
        return Verdict.UNDECIDED
    return Verdict.NONE if plane is None else Verdict.WEAK


def cancels(Z: Matrix, weights: Weights) -> bool:
    """Whether α > 0 and Σ αᵢzᵢ = 0, which makes a point in both hulls."""
    is_positive = len(weights.rows) > 0 and (weights.values > 0).all()
    return bool(is_positive and not exact_tdot(Rows(Z[weights.rows]), weights.values).any())


def encloses_cancelling(Z: Matrix, alpha: Array) -> bool:
    """Whether floats show that Z has full rank and that positive weights near α cancel, which proves `none`."""
    with np.errstate(all="ignore"):
        lo, hi = alpha / 2, np.full(len(alpha), np.inf)
        return bool((lo > 0).all()) and _project(Rows(Z), np.zeros(Z.shape[1]), alpha, lo, hi)[1] is not None


def margins(Z: Matrix, plane: Array) -> Array:
    """Z d in floats, each with its exact sign. Only the rows that rounding leaves in doubt take rationals."""
    rounded, n = floats(plane), Z.shape[0]
    values, doubtful = np.zeros(n), np.arange(n)
    if (abs(rounded[plane != 0]) > TINY).all():  # else rounding the plane lost more than its last digits
        with np.errstate(all="ignore"):
            values, error = Floats(Rows(Z)).residuals(rounded, 0.0, -np.ones(n), 0.0)
        doubtful = np.flatnonzero(~(abs(values) > error))
    if len(doubtful):
        used = np.flatnonzero(plane != 0)
        exact = exact_dot(Rows(Z[doubtful][:, used]), plane[used]) if len(used) else np.zeros(len(doubtful))
        values[doubtful] = 0.0
        kept = np.flatnonzero(exact)
        values[doubtful[kept]] = np.where(exact[kept] > 0, 1, -1) * np.maximum(abs(floats(exact[kept])), TINY)
    return values


class Span:
    """The space that a few rows span: all z with  z[free] · denominator = z[pivots] · relations."""

    def __init__(self, block: Matrix) -> None:
        count, self.width = block.shape
        used = np.flatnonzero(abs(block).sum(axis=0)) if count else np.arange(0)
        reduced, denominator, rank = fmpz_mat(0, 0), 1, 0
        if len(used):
            reduced, denominator, rank = fmpz_mat(integers(dense(block[:, used]))[0].tolist()).rref()
        leading: list[int] = []
        for column in range(len(used)):
            if len(leading) < rank and reduced[len(leading), column]:
                leading.append(column)
        self.pivots = used[leading]
        self.free = np.setdiff1d(np.arange(self.width), self.pivots)
        relations = np.zeros((rank, len(self.free)), dtype=object)
        for column in np.setdiff1d(np.arange(len(used)), leading).tolist():
            place = np.searchsorted(self.free, used[column])
            relations[:, place] = [int(reduced[row, column]) for row in range(rank)]
        common = math.gcd(int(denominator), *relations.flat) * (1 if denominator > 0 else -1)
        self.relations, self.denominator = relations // common, int(denominator) // common

    def plane(self, free: Array) -> Array:
        """The plane through all of the span whose free entries are these integers, times the denominator."""
        plane = np.zeros(self.width, dtype=object)
        plane[self.free], plane[self.pivots] = free * self.denominator, -(self.relations @ free)
        return plane

    def remainders(self, Z: Matrix) -> Array:
        """Each row's margins under the planes with one free entry of 1: exact, up to one positive factor."""
        needed = np.flatnonzero(self.relations.any(axis=1))
        if not len(needed):
            return dense(Z[:, self.free])
        relations, part = self.relations[needed], Z[:, np.r_[self.pivots[needed], self.free]]
        entries, count = part.data if sp.issparse(part) else part, len(needed)
        growth = int(abs(relations).sum(axis=0).max()) + self.denominator
        if (entries == np.rint(entries)).all() and growth * int(abs(entries).max(initial=1)) < 2**53:
            # Whole numbers of this size add and multiply in floats without rounding.
            return dense(part[:, count:]) * self.denominator - part[:, :count] @ relations.astype(float)
        whole = integers(dense(part))[0]
        spanned = fmpz_mat(whole[:, :count].tolist()) * fmpz_mat(relations.tolist())
        spanned = np.array([int(entry) for entry in spanned.entries()], dtype=object)
        return whole[:, count:] * self.denominator - spanned.reshape(len(whole), -1)

    def missed(self, Z: Matrix, rows: Array) -> Array:
        """Those of `rows` that lie outside the span."""
        if not len(self.free) or not len(rows):
            return rows[:0]
        blocks = np.array_split(rows, min(len(rows), -(-len(rows) * self.width // BLOCK_ENTRIES)))
        return np.concatenate([block[(self.remainders(Z[block]) != 0).any(axis=1)] for block in blocks])
