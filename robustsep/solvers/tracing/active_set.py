"""Minimise a quadratic with an L1 penalty again and again, as the penalty and the linear term change a little.

The active-set method (Osborne, Presnell and Turlach, 2000) keeps a factor for the weights that are not 0. It pays
only for those that join or leave, however correlated the features are.
"""

import numpy as np
from scipy.linalg import lapack

from robustsep.atoms.penalties.penalty import Penalty
from robustsep.data.arrays import Array
from robustsep.solvers.tracing.factor_loops import DAMPING, minimise

ACCURACY = 0.01  # the violation that is left, in shares of tol


class ActiveSet:
    """A matrix H of up to `capacity` features, the last minimiser w, and the factor on its features."""

    def __init__(self, capacity: int) -> None:
        self.H = np.empty((capacity, capacity))
        self.R = np.empty((capacity, capacity))
        self.order = np.full(capacity, -1)
        self.w = np.zeros(0)
        self.factored_l2: float | None = None  # None while the factor is not that of H

    @property
    def matrix(self) -> Array:
        return self.H[: len(self.w), : len(self.w)]

    def replace(self, H: Array) -> None:
        """Take another matrix, of the same features and perhaps further ones."""
        self.extend(H)
        self.factored_l2 = None

    def extend(self, last_rows: Array) -> None:
        """Add features, given their rows of the larger matrix."""
        added, size = last_rows.shape
        self.H[size - added : size, :size] = last_rows
        self.H[: size - added, size - added : size] = last_rows[:, : size - added].T
        self.w = np.concatenate([self.w, np.zeros(size - len(self.w))])

    def minimum(self, v: Array, anchor: Array, penalty: Penalty, tol: float) -> Array:
        """Return the w that minimises  ½ uᵀHu − vᵀu + the penalty at w,  where u = w − anchor."""
        l1, l2 = float(penalty.norm_weight), float(penalty.l2)
        if self.factored_l2 != l2:
            self._factorise(l2)
        descent = v - self.matrix @ (self.w - anchor) - l2 * self.w
        minimise(self.H, l1, l2, self.w, descent, self.R, self.order, ACCURACY * tol * l1)
        return self.w.copy()

    def _factorise(self, l2: float) -> None:
        """Where LAPACK meets dependent columns, the factor is left for the loops to build."""
        self.factored_l2 = l2
        self.order[:] = -1
        used = np.flatnonzero(self.w)
        if not len(used):
            return
        block = self.matrix.take(used, axis=0).take(used, axis=1)
        block.flat[:: len(used) + 1] = block.diagonal() * (1 + DAMPING) + l2
        L, failure = lapack.dpotrf(block.T, lower=True, clean=False, overwrite_a=True)
        if not failure:
            self.R[: len(used), : len(used)] = L.T
            self.order[: len(used)] = used
