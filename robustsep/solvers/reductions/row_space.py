"""Where turning the axes leaves a problem as it is, the optimal w combines the rows. So n coordinates are enough."""

from dataclasses import replace

import numpy as np
import scipy.linalg as sl

from robustsep.data.arrays import Array
from robustsep.operators.rows import TEACHING_SIZE, Rows, rows_of
from robustsep.solvers.forms.iterate import Iterate, Method
from robustsep.solvers.forms.posing import AnyForm
from robustsep.solvers.interior_point.program import centre_of
from robustsep.solvers.run import Run

LEAST_PIVOT = 1e-6  # of the greatest; then the factor keeps about ten digits


def is_rotatable(form: AnyForm) -> bool:
    return form.penalty.is_rotation_invariant and (form.sets is None or form.sets.is_rotation_invariant)


class RowSpace:
    """The rows less `centre`, as `coordinates` on an orthonormal basis of their span.

    Cholesky's factor of their Gram matrix gives the coordinates without the basis. It has half the digits, so QR takes
    dense rows that are few or nearly dependent.
    """

    def __init__(self, rows: Rows, is_centred: bool) -> None:
        self.centre = np.zeros(rows.p)
        self.basis: Array | None = None
        is_centred = is_centred and not rows.is_sparse
        if is_centred:
            self.centre = centre_of(rows.X, np.ones(rows.n))
            rows = rows.in_memory(rows.X - self.centre)
        self.rows = rows
        full_rank = max(1, rows.n - 1) if is_centred else rows.n  # centred rows add up to 0
        if rows.is_sparse:
            self._by_cholesky(1e-14)
        elif rows.entries <= TEACHING_SIZE or self._by_cholesky(LEAST_PIVOT) != full_rank:
            Q, R = sl.qr(rows.X.T, mode="economic", check_finite=False)
            self.basis = Q[:, :full_rank]
            self.coordinates = np.ascontiguousarray(R[:full_rank].T)

    def _by_cholesky(self, least_pivot: float) -> int:
        """Set the coordinates, and return the rank."""
        K = self.rows.row_gram()
        K[0, 0] += 1e-300  # so that even an empty X has a rank of 1
        factor, order, rank, _ = sl.lapack.dpstrf(K, tol=least_pivot * K.diagonal().max(), lower=True)
        L = np.tril(factor[:, :rank])
        self.spanning, self.triangle = order[:rank] - 1, L[:rank]
        self.coordinates = L[np.argsort(order)]
        return int(rank)

    def weights(self, u: Array) -> Array:
        """Return the weights that have these coordinates."""
        if self.basis is not None:
            return u @ self.basis.T
        shares = np.zeros((self.rows.n, *u.shape[:-1]))
        shares[self.spanning] = sl.solve_triangular(self.triangle, u.T, trans="T", lower=True, check_finite=False)
        return self.rows.tdot(shares).T

    def projected(self, w: Array) -> Array:
        """Return the coordinates of the nearest weights in the span."""
        if self.basis is not None:
            return w @ self.basis
        scores = self.rows.dot(w.T)[self.spanning]
        return np.asarray(sl.solve_triangular(self.triangle, scores, lower=True, check_finite=False).T)


def in_row_space(method: Method, form: AnyForm, run: Run, start: Iterate | None) -> Iterate:
    space = RowSpace(form.rows, form.intercept)
    if start is not None:
        start = replace(start, w=space.projected(start.w), b=start.b + start.w @ space.centre)
    x = method(replace(form, rows=rows_of(space.coordinates)), run, start)
    w = space.weights(x.w)
    return replace(x, w=w, b=x.b - w @ space.centre)
