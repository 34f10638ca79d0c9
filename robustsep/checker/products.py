"""The checker's own products with X, each beside the size of its terms.

An operator only hands over the rows, a block at a time. The additions are counted here as they happen, so no way of
cutting up the rows can break a bound.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix
from robustsep.operators.in_memory import MIN_COMPILED_DENSE
from robustsep.operators.local_rows import plain, sparse_view, transposed_product
from robustsep.operators.rows import TEACHING_SIZE, Rows

WORK = 1.5  # of a product with its sizes, in plain products


class Sum(NamedTuple):
    """A sum over the rows, and the most additions that any one term has passed through."""

    value: Array
    additions: int


def sum_over_rows(rows: Rows, function: Callable[..., Array], *per_row: Array, work: float = WORK) -> Sum:
    """Add up `function(block, *its share of each per_row array)`, which may add that block's rows in any order."""

    def of_block(block: Matrix, *shares: Array) -> Sum:
        return Sum(function(block, *shares), block.shape[0])

    return rows.map(of_block, per_row, _added, work)


def scores_with_sizes(rows: Rows, w: Array) -> tuple[Array, Array, Array]:
    """Return X w, |X| |w|, and the number of terms in each row."""
    is_compiled = _is_compiled(rows)

    def of_block(X: Matrix) -> Array:
        if is_compiled and not sp.issparse(X):
            return _loops().dense_scores(X, plain(w))
        if not sp.issparse(X):
            return np.array([X @ w, abs(X) @ abs(w), np.full(len(X), X.shape[1])])
        if is_compiled:
            return _loops().scores_with_sizes(*_loops().arrays_of(X), plain(w))
        return np.stack([X @ w, _absolute(X) @ abs(w), np.diff(X.indptr)])

    scores, sizes, terms = rows.map(of_block, (), lambda parts: np.concatenate(list(parts), axis=1), WORK)
    return scores, sizes, terms


def correlations_with_sizes(rows: Rows, a: Array) -> tuple[Array, Array, int]:
    """Return Xᵀ a, |X|ᵀ |a|, and the most additions in either."""
    is_compiled = _is_compiled(rows)

    def of_block(X: Matrix, a: Array) -> Array:
        if is_compiled and not sp.issparse(X):
            return _loops().dense_correlations(X, plain(a))
        if is_compiled:
            return _loops().correlations_with_sizes(*_loops().arrays_of(X), plain(a), X.shape[1]).reshape(-1, 2).T
        return np.array([transposed_product(X, a), transposed_product(_absolute(X), abs(a))])

    (v, sizes), additions = sum_over_rows(rows, of_block, a)
    return v, sizes, additions


def _added(parts: Iterable[Sum]) -> Sum:
    parts = iter(parts)
    value, additions = next(parts)
    for part in parts:
        value = value + part.value
        additions = max(additions, part.additions) + 1
    return Sum(value, additions)


def _is_compiled(rows: Rows) -> bool:
    return rows.is_local and rows.entries > (TEACHING_SIZE if rows.is_sparse else MIN_COMPILED_DENSE)


def _loops() -> Any:
    from robustsep.checker import product_loops

    return product_loops


def _absolute(X: Matrix) -> Matrix:
    return sparse_view(sp.csr_array, X.shape, abs(X.data), X.indices, X.indptr) if sp.issparse(X) else abs(X)
