"""Exact checks of the witnesses of separation. Z holds the rows zᵢ = yᵢ(xᵢ, 1), and a plane is d = (w, b).

Weights α > 0 with Σ αᵢzᵢ = 0 give Σ αᵢ(zᵢᵀd) = 0 for every d. So a plane with no negative margin passes
through all of their rows, and through every row that those span.
"""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import scipy.sparse as sp
from flint import fmpz_mat

from robustsep.checker.equalities import project
from robustsep.checker.point import floats
from robustsep.checker.processor import departures
from robustsep.checker.rationals import exact_dot, exact_tdot, integers
from robustsep.checker.rounding import TINY, Floats
from robustsep.data.arrays import Array, Matrix, dense
from robustsep.data.dataset import Dataset
from robustsep.operators.rows import Rows, with_columns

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
    return with_columns(data.X, data.y, data.y) if intercept else with_columns(data.X, data.y)


def used_columns(Z: Matrix) -> Array:
    """Return the columns with an entry, and the last, so that an intercept keeps its place."""
    return np.union1d(np.flatnonzero(abs(Z).sum(axis=0)), [Z.shape[1] - 1])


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
    is_in_floats = plane is None and weights is not None and weights.values.dtype != object
    if weights and is_in_floats and encloses_cancelling(Z[weights.rows], weights.values):
        return Verdict.NONE
    if weights is None or not cancels(Z, weights) or len(unspanned(Z, weights.rows, on_plane)):
        return Verdict.UNDECIDED
    return Verdict.NONE if plane is None else Verdict.WEAK


def cancels(Z: Matrix, weights: Weights) -> bool:
    """Whether α > 0 and Σ αᵢzᵢ = 0, which makes a point in both hulls."""
    is_positive = len(weights.rows) > 0 and (weights.values > 0).all()
    return bool(is_positive and not exact_tdot(Rows(Z[weights.rows]), weights.values).any())


def encloses_cancelling(Z: Matrix, alpha: Array) -> bool:
    """Whether floats show that Z has full rank and positive weights near α cancel: a proof of `none`."""
    if departures():
        return False
    with np.errstate(all="ignore"):
        lo, hi = alpha / 2, np.full(len(alpha), np.inf)
        return bool((lo > 0).all()) and project(Rows(Z), np.zeros(Z.shape[1]), alpha, lo, hi)[1] is not None


def floats_can_judge(plane: Array) -> bool:
    """Whether error bounds hold for this plane: the processor is sound, and rounding loses only its last digits."""
    return not departures() and bool((abs(floats(plane)[plane != 0]) > TINY).all())


def margins(Z: Matrix, plane: Array) -> Array:
    """Z d in floats, each with its exact sign. Only the rows that rounding leaves in doubt take rationals."""
    rounded, n = floats(plane), Z.shape[0]
    values, doubtful = np.zeros(n), np.arange(n)
    if floats_can_judge(plane):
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
        self.relations = relations // common
        self.denominator = int(denominator) // common

    def plane(self, free: Array) -> Array:
        """The plane through all of the span whose free entries are these integers, times the denominator."""
        plane = np.zeros(self.width, dtype=object)
        plane[self.free] = free * self.denominator
        plane[self.pivots] = -(self.relations @ free)
        return plane

    def remainders(self, Z: Matrix) -> Array:
        """Each row's margins under the planes with one free entry of 1: exact, up to one positive factor."""
        needed = np.flatnonzero(self.relations.any(axis=1))
        if not len(needed):
            return dense(Z[:, self.free])
        count = len(needed)
        relations = self.relations[needed]
        part = Z[:, np.r_[self.pivots[needed], self.free]]
        entries = part.data if sp.issparse(part) else part
        growth = int(abs(relations).sum(axis=0).max()) + self.denominator
        if (entries == np.rint(entries)).all() and growth * int(abs(entries).max(initial=1)) < 2**53:
            # Whole numbers of this size add and multiply in floats without rounding.
            return dense(part[:, count:]) * self.denominator - part[:, :count] @ relations.astype(float)
        planes = np.vstack([-relations, np.eye(len(self.free), dtype=object) * self.denominator])
        return whole_product(part, planes)[0]


def whole_product(Z: Matrix, planes: Array) -> tuple[Array, int]:
    """Z @ planes exactly, as integers and their one denominator."""
    left, d = integers(dense(Z))
    right, e = integers(planes)
    product = fmpz_mat(left.tolist()) * fmpz_mat(right.tolist())
    return np.array([int(entry) for entry in product.entries()], dtype=object).reshape(len(left), -1), d * e


def in_blocks(rows: Array, width: int) -> list[Array]:
    """Rows in groups that are small enough to hold as Python's integers."""
    return np.array_split(rows, min(len(rows), -(-len(rows) * width // BLOCK_ENTRIES)))


def unspanned(Z: Matrix, chosen: Array, rows: Array) -> Array:
    """Some of `rows` that the `chosen` rows do not span. It is empty only if they span them all."""
    rows = np.setdiff1d(rows, chosen, assume_unique=True)
    if not len(rows):
        return rows
    both = np.r_[chosen, rows]
    if sp.issparse(Z):  # a few rows of a text use few of its columns
        Z = Z[:, used_columns(Z[both])]
    if len(both) < np.count_nonzero(abs(Z[chosen]).sum(axis=0)) + len(chosen) // 2:
        independent = Span(Z[both].T).pivots  # relations among few rows are shorter than among many columns
        return both[independent[independent >= len(chosen)]]
    span = Span(Z[chosen])
    if not len(span.free):
        return rows[:0]
    for block in in_blocks(rows, Z.shape[1]):
        is_outside = (span.remainders(Z[block]) != 0).any(axis=1)
        if is_outside.any():
            return block[is_outside][:1]
    return rows[:0]
