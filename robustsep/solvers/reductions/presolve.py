"""What the rows show before any method starts: equal rows with different labels, as when a text is filed twice."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix


class Conflicts(NamedTuple):
    """Rows first[k] and second[k] are equal, and their labels differ. Equal rows have the same number in `kinds`."""

    first: Array
    second: Array
    kinds: Array


def conflicting_rows(X: Matrix, labels: Array) -> Conflicts:
    """Pair up equal rows with different labels. No row is in two pairs, and each kind with two labels has a pair."""
    _, kinds, counts = np.unique(row_keys(X), return_inverse=True, return_counts=True)
    order = np.lexsort((labels, kinds))
    # Within a kind, in order of label, each row of the first half meets its like in the second.
    places = np.arange(len(order))
    partners = places + ((counts + 1) // 2)[kinds[order]]
    has_partner = partners < np.cumsum(counts)[kinds[order]]
    first, second = order[has_partner], order[partners[has_partner]]
    differ = labels[first] != labels[second]
    first, second = first[differ], second[differ]
    is_equal = (X[first] != X[second]).sum(axis=1) == 0  # rows that differ can share a key
    return Conflicts(first[is_equal], second[is_equal], kinds)


def row_keys(X: Matrix) -> Array:
    """A random projection of each row. Equal rows get equal keys, and opposite rows get opposite keys."""
    direction = np.random.default_rng(0).normal(size=X.shape[1])
    # BLAS would add up a row's terms in an order that depends on where the row lies.
    return X @ direction if sp.issparse(X) else np.einsum("ij,j->i", X, direction)
