"""The interior-point method on a block of a kernel problem's dual. Newton's equations have the matrix K + D.

β is split into pieces 0 ≤ a ≤ cap, one for each sign that it can take, and x holds the intercept alone.
"""

from collections.abc import Callable

import numpy as np

from robustsep.checker.rounding import UNIT
from robustsep.data.arrays import Array
from robustsep.operators.factor import Factor
from robustsep.solvers.forms.kernel import Dual, mended
from robustsep.solvers.interior_point.mehrotra import Path, follow
from robustsep.solvers.run import Run

MAX_GROWTH = 1e4  # of β in one block; a later one can go further
MAX_CLIPS = 10
REFINEMENTS = 3

Newton = Callable[[Array, float], tuple[Array, float]]


def solve_block(dual: Dual, K: Array, first: Array, r: Array, size: float, run: Run) -> Array:
    """The block's best β, from the β and e − b that it has now. run.tol is a share of `size`, the whole objective."""
    path = KernelPath(dual, K, first, r, size)
    a = follow(path, run)[1][1]
    inside = path.joined(path.a)
    enough = max(path.gain(inside), 0) - 100 * path.complementarity()
    for found in (path.joined(a), inside.clip(dual.lo, dual.hi)):
        beta = mended(dual, found, first.sum())
        if path.gain(beta) >= enough and path.gain(beta) > -run.tol * size - 100 * path.floor():
            return beta
    return first


def newton_for(H: Array, intercept: bool) -> Newton | None:
    """A function that solves  H dβ + db = r,  with Σ dβᵢ = shortfall or, without an intercept, db = 0."""
    solve = Factor.from_gram(H)
    if solve is None:
        return None
    along = solve(np.ones(len(H)))

    def newton(r: Array, shortfall: float) -> tuple[Array, float]:
        step = solve(r)
        db = (step.sum() - shortfall) / along.sum() if intercept else 0.0
        return step - db * along, db

    return newton


class KernelPath(Path):
    """`first` is the block's β on arrival, and `first_r` was e − b then."""

    unit = UNIT
    number = staticmethod(np.asarray)
    is_curved = True

    def __init__(self, dual: Dual, K: Array, first: Array, first_r: Array, size: float) -> None:
        self.dual = dual
        self.K = K
        self.first = first
        self.first_r = first_r
        self.size = size
        self.lengths = np.sqrt(abs(K.diagonal()))
        caps = np.r_[dual.hi, -dual.lo]
        pieces = np.flatnonzero(caps)
        self.owner = pieces % len(K)
        self.sign = np.where(pieces < len(K), 1.0, -1.0)
        usual = max(abs(first).max(), abs(first_r).max() / (K.diagonal().max() or 1))
        self.cap = np.minimum(caps[pieces], MAX_GROWTH * usual)
        self.begin(np.zeros(1), self.cap / 2, self.cap, len(pieces), 1.0)

    def joined(self, a: Array) -> Array:
        """β from its pieces."""
        return np.bincount(self.owner, self.sign * a, len(self.K))

    def errors(self, beta: Array, b: float) -> Array:
        """e − b at this β, with the intercept moved by b."""
        return self.first_r - self.K @ (beta - self.first) - b

    def gain(self, beta: Array) -> float:
        """How much the dual's value has risen since the block's arrival."""
        change = beta - self.first
        return change @ (self.first_r - self.K @ change / 2) - self.dual.eps * (abs(beta) - abs(self.first)).sum()

    def row_residual(self, x: Array, a: Array, u: Array) -> Array:
        return self.sign * self.errors(self.joined(a), x[0])[self.owner] - self.dual.eps

    def value_and_error(self) -> tuple[float, float]:
        beta = self.joined(self.a)
        self.r = self.row_residual(self.x, self.a, self.u)
        self.dual_error = np.array([(self.first - beta).sum()])
        return max(self.size, self.gain(beta)), self.complementarity()

    def floor(self) -> float:
        """About the rounding error of βᵀKβ."""
        sizes = abs(self.joined(self.a)) * self.lengths
        return max(float(UNIT * sizes.sum() * np.linalg.norm(sizes)), super().floor())

    def linearise(self) -> bool:
        self.D = 1 / (self.z / self.a + self.s / self.u)
        self.diagonal = 1 / np.bincount(self.owner, self.D)
        self.solve = self._factorised(self.K.copy(), self.diagonal)
        return self.solve is not None

    def _factorised(self, H: Array, diagonal: Array) -> Newton | None:
        H.flat[:: len(H) + 1] += diagonal
        return newton_for(H, self.dual.intercept)

    def newton(self, D: Array, rows: Array, dual_error: Array, shift: Array) -> tuple[Array, Array, Array]:
        assert self.solve is not None
        alone = D * rows  # the step if the errors stayed as they are
        joined = self.joined(alone)
        change, db = self.solve(joined * self.diagonal, dual_error[0])
        return np.array([db]), alone + self.sign * D * ((change - joined) * self.diagonal)[self.owner], shift

    def settle(self) -> tuple[Array, Array]:
        """Each piece goes to the limit that it is heading for, and the free rows make up for that."""
        at_zero, at_cap = self.heading()
        beta, b = self.joined(np.where(at_zero, 0, np.where(at_cap, self.cap, self.a))), self.x[0]
        for _ in range(MAX_CLIPS):
            free = np.flatnonzero(self.dual.is_free(beta) & (abs(beta) < self.cap.max()))
            solve = self._factorised(self.K[np.ix_(free, free)], self.diagonal[free]) if len(free) else None
            if solve is None:
                break
            side = np.sign(beta)
            for _ in range(REFINEMENTS):
                change, db = solve((self.errors(beta, b) - self.dual.eps * side)[free], (self.first - beta).sum())
                beta[free] += change
                b += db
            wanted = beta
            beta = np.where(wanted * side > 0, wanted.clip(self.dual.lo, self.dual.hi), 0.0)
            if (beta == wanted).all():
                break
        return np.array([b]), np.maximum(self.sign * beta[self.owner], 0)
