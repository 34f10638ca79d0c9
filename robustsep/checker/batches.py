"""Check several points on the same data, with their products with X made together as two products of matrices."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from robustsep.checker.certificate import Certificate
from robustsep.checker.check import check
from robustsep.checker.point import Point
from robustsep.checker.processor import require_readable
from robustsep.checker.products import correlations_with_sizes, scores_with_sizes, sum_over_rows
from robustsep.checker.rounding import DRIFT, Floats
from robustsep.data.arrays import Array, Matrix
from robustsep.modelling.formulation import Problem
from robustsep.operators.local_rows import product_with_each, transposed_product
from robustsep.operators.rows import Rows, rows_of

MAX_DISTANCE = 1e-11  # of the largest multiplier; after a greater repair the product is made afresh


class Product(NamedTuple):
    """X or Xᵀ times `vector`, and the most terms that were added up for an entry."""

    vector: Array
    value: Array
    sizes: Array
    terms: Any


class Foreseen(Floats):
    """Floats that have one product with X, and one with Xᵀ, at hand. Any other is made as usual.

    The sizes of the first are at least |X| |w|. Those of the second are |X|ᵀ 1.
    """

    def __init__(self, rows: Rows, scores: Product, correlations: Product) -> None:
        super().__init__(rows)
        self.known_scores = scores
        self.known_correlations = correlations

    def _scores(self, w: Array) -> tuple[Array, Array, Array]:
        known = self.known_scores
        return known[1:] if np.array_equal(w, known.vector) else super()._scores(w)

    def _correlations(self, a: Array) -> tuple[Array, Array, int]:
        """A repair moves Xᵀa by at most distance |X|ᵀ 1. The error is over DRIFT times the sizes, so they cover it."""
        known = self.known_correlations
        largest = abs(known.vector).max()
        distance = abs(a - known.vector).max()
        if not distance <= MAX_DISTANCE * largest:
            return super()._correlations(a)
        return known.value, known.sizes * (largest + distance / DRIFT), known.terms


def foreseen(rows: Rows, W: Array, A: Array) -> Iterator[Foreseen]:
    """Yield an arithmetic for each row of W, with the row of A in the same place."""

    def times_planes(X: Matrix) -> Array:
        return product_with_each(X, W)

    def times_multipliers(X: Matrix, shares: Array) -> Array:
        return np.ascontiguousarray(transposed_product(X, shares).T) if sp.issparse(X) else shares.T @ X

    require_readable(rows.X)
    work = 1 + len(W) / 8
    with np.errstate(all="ignore"):  # overflow gives bounds that are discarded
        F = rows.map(times_planes, (), lambda parts: np.concatenate(list(parts), axis=1), work)
        V, additions = sum_over_rows(rows, times_multipliers, A.T, work=work)
        _, row_sizes, terms = scores_with_sizes(rows, abs(W).max(axis=0))
        column_sizes = correlations_with_sizes(rows, np.ones(rows.n))[1]
    for w, f, a, v in zip(W, F, A, V):
        yield Foreseen(rows, Product(w, f, row_sizes, terms), Product(a, v, column_sizes, additions))


def check_together(problems: Sequence[Problem], points: Sequence[Point], tol: float) -> list[Certificate]:
    """Judge a whole point in floats for each problem. The problems are risks of one loss on the same data."""
    data = problems[0].data
    A = np.array([point.alpha for point in points])
    A *= problems[0].structure.loss.sign_and_target(data.y)[0]
    arithmetics = foreseen(rows_of(data.X), np.array([point.w for point in points]), A)
    return [check(problem, point, tol, first=first) for problem, point, first in zip(problems, points, arithmetics)]
