"""Show that the matrix of a quadratic form is semidefinite. CVXPY takes that on trust, or to within a tolerance."""

import numpy as np

from robustsep.atoms.tree.errors import Unsupported
from robustsep.checker import norms
from robustsep.checker.tree import matrices
from robustsep.checker.tree.intervals import Interval
from robustsep.data.arrays import Array

MAX_SIZE = 3000
MAX_BACKWARD_ERROR = 2.0**-30


def semidefinite_form(P: Interval) -> tuple[Interval, Array, float, float | None]:
    """Return a symmetric P, its scale, a bound on the scaled least eigenvalue, and any backward error.

    A covariance of low rank is indefinite by its rounding. Its diagonal is then raised by the share that is returned.
    """
    scale = matrices.diagonal_scale(P.middle)
    is_used = ~P.is_zero.all(axis=0)
    used = np.ix_(is_used, is_used)
    if not is_used.any():
        return P, scale, 0.0, None

    def least_of(matrix: Interval) -> float:
        return float(matrices.least_eigenvalue((matrix.rounded() / np.outer(scale, scale))[used]).lo[0])

    least = least_of(P)
    if least > 0:
        return P, scale, least if is_used.all() else 0.0, None
    is_small = is_used.sum() <= norms.MAX_EXACTLY_TESTED
    if (
        _is_diagonally_dominant(P)
        or is_small
        and matrices.is_exactly_semidefinite(Interval.of(0.0, True).like(P[used]))
    ):
        return P, scale, 0.0, None
    share = float(np.ldexp(1.0, np.frexp(-8 * least)[1]))
    raised = P + P * (share * np.eye(len(scale)))
    least = least_of(raised)
    if share > MAX_BACKWARD_ERROR or not least > 0:
        raise Unsupported("the matrix of a quad_form is not semidefinite")
    return raised, scale, least if is_used.all() else 0.0, share


def _is_diagonally_dominant(P: Interval) -> bool:
    """A graph's Laplacian is, with equality, so whole numbers are added without an allowance for rounding."""
    middle, radius = P.ball()
    if radius.any() or (middle != np.rint(middle)).any() or abs(middle).sum() >= 2.0**53:
        return False
    return bool((2 * middle.diagonal() >= abs(middle).sum(axis=1)).all())
