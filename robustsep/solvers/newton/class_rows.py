"""The loss's part of a round: each row's distribution p over the classes, and V = Σ αᵢxᵢᵀ, as θ moves.

Each step moves the scores U and never recomputes them, so a large σ does not magnify their rounding.
"""

from collections.abc import Callable

import numpy as np

from robustsep.atoms.losses.crammer_singer import onto_simplices
from robustsep.data.arrays import Array
from robustsep.operators.threads import parallel_map
from robustsep.solvers.forms.class_design import Design, correlations_of, multipliers_of

BARRIER = 0.15  # of the last step's gain
LEAST_WEIGHT = 0.01  # of an entry that is about to be held

Rise = Callable[[float], float]  # of the loss's slope, so far along a direction


class SmoothRows:
    """pᵢ = softmax(fᵢ). Each pass takes a block of rows and its columns of the tables, which together fit in cache."""

    def __init__(self, design: Design, theta: Array) -> None:
        self.design = design
        shape = len(theta), design.n
        self.U: Array = design.scores(theta) if theta.any() else np.zeros(shape)
        self.p: Array = np.empty(shape)

        def fill(part: slice) -> None:
            self.p[:, part] = design.form.loss.distribution(self.U[:, part]) if theta.any() else 1 / len(theta)

        parallel_map(fill, design.parts)
        self._correlate()

    def losses(self, theta: Array, alpha: Array) -> tuple[Array, float]:
        """Return each row's loss at θ, which is where the rows are, and the sum of α times the leads."""
        lost = alpha[self.design.own] / self.design.cost  # 1 − p_y, with all its digits
        losses = np.where(lost < 0.5, -np.log1p(-np.minimum(lost, 0.5)), self.rough_losses())
        return losses, float(np.vdot(self.V, theta))

    def rough_losses(self) -> Array:
        return -np.log(self.p[self.design.own])

    def bends(self, gain: float) -> tuple[Design, Array, Array]:
        """Return the rows that bend the loss, and their q and scale."""
        return self.design, self.p, self.design.cost

    def distance_moved(self) -> float:
        return 0.0

    def along(self, D: Array) -> Rise:
        design, dU = self.design, self.design.scores(D)
        self.end, self.found = np.empty(dU.shape), np.empty(dU.shape)

        def rise(t: float) -> float:
            def of_part(part: slice) -> float:
                change = dU[:, part]
                end = np.add(self.U[:, part], change if t == 1 else t * change, out=self.end[:, part])
                self.found[:, part] = found = design.form.loss.distribution(end)
                found -= self.p[:, part]
                return np.einsum("ki,ki->i", found, change) @ design.cost[part]

            return sum(parallel_map(of_part, design.parts))

        return rise

    def move(self, t: float) -> None:
        self.U, self.p = self.end, self.found
        self._correlate()

    def _correlate(self) -> None:
        design = self.design
        self.V = design.rows.sum(
            lambda X, p, y, cost: correlations_of(X, multipliers_of(p.T, y, cost)),
            *(self.p.T, design.y, design.cost),
            work=len(self.p) / 4,
        )


class ProjectedRows:
    """pᵢ = the projection of Uᵢ = pᵢ° + σ (fᵢ + 1 − e_y) onto the simplex. `held` lists the entries above 0."""

    def __init__(self, design: Design, theta: Array, p_before: Array, sigma: float) -> None:
        self.design = design
        self.p_before = p_before
        self.sigma = sigma
        self.U = design.scores(theta)
        self.U[design.own] -= 1
        self.U -= self.U.max(axis=0)
        self.U *= sigma
        self.U += p_before
        self.p = design.form.loss.distribution(self.U)
        self.V = design.correlations(design.multipliers(self.p))
        self._hold(np.flatnonzero(self.p > 0))

    def _hold(self, entries: Array) -> None:
        self.held = entries
        self.holders = entries % self.design.n
        self.counts = np.bincount(self.holders, minlength=self.design.n)

    def losses(self, theta: Array, alpha: Array) -> tuple[Array, float]:
        losses, leads = self.design.losses(theta)
        return losses, float(np.vdot(alpha, leads))

    def rough_losses(self) -> Array:
        return 1 - self.p[self.design.own]

    def bends(self, gain: float) -> tuple[Design, Array, Array]:
        """Return the rows that are shared between classes, or nearly so, and their q and scale.

        A step that is blind to entries about to be held must stop at the first few. So these bend a little, as they
        would under a barrier whose weight vanishes with the last step's `gain`.
        """
        n, levels = self.design.n, self._levels(self.U)
        barrier = BARRIER * gain * self.sigma / max(len(self.held) - n, 1) / self.design.cost
        is_near = levels - np.sqrt(barrier / LEAST_WEIGHT) < self.U
        is_near.put(self.held, True)
        classes, rows = np.divmod(np.flatnonzero(is_near), n)
        is_tied = np.bincount(rows) > 1
        classes, rows = classes[is_tied[rows]], rows[is_tied[rows]]
        distances = np.where(self.p[classes, rows] > 0, 0, levels[rows] - self.U[classes, rows])
        weights = 1 / (1 + distances**2 / np.maximum(barrier[rows], 1e-300))

        design, places = self.design.take(np.flatnonzero(is_tied)), (np.cumsum(is_tied) - 1)[rows]
        totals = np.bincount(places, weights, design.n)
        q = np.zeros((len(self.p), design.n))
        q[classes, places] = weights / totals[places]
        return design, q, self.sigma * totals * design.cost

    def distance_moved(self) -> float:
        change = self.p - self.p_before
        return np.einsum("ki,ki->i", change, change) @ self.design.cost / self.sigma

    def along(self, D: Array) -> Rise:
        self.dU = self.design.scores(self.sigma * D)
        entries, rows = self._entries_that_may_change()
        U, dU, p = (table.take(entries) for table in (self.U, self.dU, self.p))
        weighted = dU * (self.design.cost[rows] / self.sigma)
        self.changing = entries

        def rise(t: float) -> float:
            self.found = onto_simplices(U + t * dU, rows, self.design.n)
            return (self.found - p) @ weighted

        return rise

    def move(self, t: float) -> None:
        design, entries = self.design, self.changing
        self.U += self.dU if t == 1 else np.multiply(self.dU, t, out=self.dU)
        classes, rows = np.divmod(entries, design.n)
        change = (self.p.take(entries) - self.found) * design.cost[rows]
        self.V = self.V + design.sparse_correlations(classes, rows, change)
        self.p.put(entries, self.found)
        self._hold(np.concatenate([self.settled, entries[self.found > 0]]))

    def _levels(self, U: Array) -> Array:
        """Return where each row of these scores is cut, if it goes on holding the same entries."""
        return (np.bincount(self.holders, U.take(self.held), self.design.n) - 1) / self.counts

    def _entries_that_may_change(self) -> tuple[Array, Array]:
        """Return the entries of p that may change within a whole step, and their rows.

        The level at which a row is cut is convex along the step, so it lies above the line that it starts on.
        An entry that is below that line at both ends stays 0, and one that has a row to itself stays 1.
        """
        end = self.U + self.dU
        may_hold = end > self._levels(end)
        may_hold.put(self.held, True)
        entries = np.flatnonzero(may_hold)
        rows = entries % self.design.n
        is_shared = np.bincount(rows)[rows] > 1
        self.settled = entries[~is_shared]
        return entries[is_shared], rows[is_shared]
