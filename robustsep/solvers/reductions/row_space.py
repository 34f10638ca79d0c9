"""Where turning the axes leaves a problem as it is, the optimal w combines the rows. So n coordinates are enough."""

from dataclasses import replace

import numpy as np
import scipy.linalg as sl

from robustsep.data.arrays import Array
from robustsep.operators.rows import Rows
from robustsep.solvers.forms.iterate import Iterate, Method
from robustsep.solvers.forms.posing import AnyForm
from robustsep.solvers.interior_point.program import centre_of
from robustsep.solvers.run import Run


def is_rotatable(form: AnyForm) -> bool:
    return form.penalty.is_rotation_invariant and (form.sets is None or form.sets.is_rotation_invariant)


class RowSpace:
    """The rows less `centre`, as `coordinates` on an orthonormal basis of their span."""

    def __init__(self, rows: Rows, is_centred: bool) -> None:
        self.rows = rows
        self.centre = np.zeros(rows.p)
        if rows.is_sparse:  # the basis is never written out
            K = (rows.X @ rows.X.T).toarray()
            K[0, 0] += 1e-300  # so that even an empty X has a rank of 1
            factor, order, rank, _ = sl.lapack.dpstrf(K, tol=1e-14 * K.diagonal().max(), lower=True)
            L = np.tril(factor[:, :rank])
            self.spanning, self.triangle = order[:rank] - 1, L[:rank]
            self.coordinates = L[np.argsort(order)]
            return
        if is_centred:
            self.centre = centre_of(rows.X, np.ones(rows.n))
        Q, R = sl.qr((rows.X - self.centre).T, mode="economic", check_finite=False, overwrite_a=True)
        rank = max(1, rows.n - 1) if is_centred else rows.n  # centred rows add up to 0
        self.basis = Q[:, :rank]
        self.coordinates = np.ascontiguousarray(R[:rank].T)

    def weights(self, u: Array) -> Array:
        """Return the weights that have these coordinates."""
        if not self.rows.is_sparse:
            return u @ self.basis.T
        shares = np.zeros((self.rows.n, *u.shape[:-1]))
        shares[self.spanning] = sl.solve_triangular(self.triangle, u.T, trans="T", lower=True, check_finite=False)
        return self.rows.tdot(shares).T


def in_row_space(method: Method, form: AnyForm, run: Run, start: Iterate | None) -> Iterate:
    space = RowSpace(form.rows, form.intercept)
    if start is not None:
        start = (
            None if form.rows.is_sparse else replace(start, w=start.w @ space.basis, b=start.b + start.w @ space.centre)
        )
    x = method(replace(form, rows=Rows(space.coordinates)), run, start)
    w = space.weights(x.w)
    return replace(x, w=w, b=x.b - w @ space.centre)
