"""Equal rows with opposite labels, as when a text is filed twice. They cancel, so every plane must hold them."""

import numpy as np
import scipy.sparse as sp

from robustsep.checker.exact_algebra import basis, exact_solve
from robustsep.checker.rationals import exact_dot, rationals
from robustsep.checker.separation.witnesses import Weights, cancels, used_columns
from robustsep.data.arrays import LARGEST_VALUE, Array, Matrix, dense
from robustsep.operators.rows import Rows
from robustsep.solvers.reductions.presolve import conflicting_rows, row_keys


def find_twins(Z: Matrix) -> tuple[Weights, Array] | None:
    """Weights on one pair of each kind, and the rows that equal none of those."""
    signs = np.sign(row_keys(Z))  # turned by these, opposite rows are equal rows with different labels
    first, second, kinds = conflicting_rows(sp.diags_array(signs) @ Z, signs)
    pairs = np.unique(kinds[first], return_index=True)[1]
    empty = np.flatnonzero(signs == 0)[:1]  # a row of zeros is its own twin
    rows = np.sort(np.r_[first[pairs], second[pairs], empty])
    weights = Weights(rows, np.ones(len(rows)))
    return (weights, np.flatnonzero(~np.isin(kinds, kinds[rows]))) if cancels(Z, weights) else None


class Through:
    """The planes through a few rows of Z. Their entries at the `pivots` follow from the others."""

    def __init__(self, Z: Matrix, rows: Array) -> None:
        used = used_columns(Z[rows])
        rarity = 1 / (1 + (Z != 0).sum(axis=0)[used])  # rare pivots keep `reduced` sparse
        columns, independent = basis(Z[rows][:, used].T, rarity)
        self.pivots, self.held = used[columns], Z[rows[independent]]
        self.square = dense(self.held[:, self.pivots])

    def reduced(self, Z: Matrix) -> Matrix | None:
        """Rows whose margins under any plane are about those of Z under it once `completed`, if floats hold them."""
        try:
            inverse = np.linalg.inv(self.square)
        except np.linalg.LinAlgError:
            return None
        rows = Z - Z[:, self.pivots] @ ((sp.csr_array(inverse) if sp.issparse(Z) else inverse) @ self.held)
        return rows if abs(rows).max() <= LARGEST_VALUE else None

    def completed(self, plane: Array) -> Array:
        """The plane, changed at the pivots so that it holds the rows exactly."""
        plane = rationals(plane)
        plane[self.pivots] -= exact_solve(self.square, exact_dot(Rows(self.held), plane))
        return plane
