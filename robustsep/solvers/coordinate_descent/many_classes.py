"""Coordinate descent for many classes, with each row's multipliers as one block.

Each step maximises the dual over one row's multipliers and keeps W = Σ αᵢxᵢᵀ. The balance Σ αᵢ = 0 has an
augmented Lagrangian of its own: b = centre + η Σ αᵢ, and after each epoch the centre moves to b.
"""

import math

import numpy as np
import scipy.sparse as sp

from robustsep.atoms.losses.class_loss import row_sums
from robustsep.checker.multiclass.repairs import repaired
from robustsep.data.arrays import Array, Matrix, read_only
from robustsep.operators.sparse_loops import arrays_of
from robustsep.operators.threads import parallel_map
from robustsep.solvers.coordinate_descent import many_class_loops as loops
from robustsep.solvers.forms.iterate import Iterate
from robustsep.solvers.forms.many_classes import ClassForm
from robustsep.solvers.reductions.presolve import conflicting_rows
from robustsep.solvers.reductions.stretching import best_stretch
from robustsep.solvers.run import Run

ENTRIES_PER_CALL = 2**26  # times classes; the clock and Ctrl-C are heard between calls
FEW = (48, 400)  # one row in so many gets extra turns, if those hold this share of the gap:
MUCH = 0.3
FEW_TURNS = 0.5  # up to this C‖x‖², duplicates settle in their first turns
PLAIN_EPOCHS = 6  # without momentum; on a smooth loss they often suffice, and it would slow them


class ClassState:
    """W, with a row for each feature, the multipliers, and what the last visit showed of each row."""

    tau = 1.0  # how many times the problem's costs are counted
    first_goal = math.inf

    def __init__(self, form: ClassForm, run: Run, start: Iterate | None) -> None:
        self.form = form
        self.run = run
        rows, K = form.rows, form.classes
        X, n, p = rows.X, rows.n, rows.p
        self.X = arrays_of(X if rows.is_sparse else sp.csr_array((0, 0)))
        self.dense = read_only(np.empty((0, 0)) if rows.is_sparse else np.ascontiguousarray(X))
        self.y, self.cost = np.array(form.labels), form.cost.copy()
        self.squares = loops.row_squares(self.X) if rows.is_sparse else np.einsum("ij,ij->i", X, X)
        self.losses, self.gaps, self.slack, self.lately = np.zeros((4, n))
        self.is_near = np.ones((len(self.dense), K), bool)
        self.lengths = (np.diff(X.indptr) if rows.is_sparse else np.full(n, p)) + 30  # a visit has a cost of its own
        self.total_length = self.lengths.sum()
        self.eta = self._balance_step()
        self.alpha, self.W, self.b = np.zeros((n, K)), self.laid_out(np.zeros((p, K))), np.zeros(K)
        self.rows_per_call = max(ENTRIES_PER_CALL * n // (K * (rows.entries + n)), 1)
        if start is not None and start.alpha is not None:
            self.alpha -= repaired(start.alpha, self.y, self.cost, False)[0]
            self.alpha[np.arange(n), self.y] = -row_sums(self.alpha)
            self.W += form.rows.tdot(self.alpha)
            self.b += start.b if form.intercept else 0
        elif self.cost.max() * self.squares.max() > FEW_TURNS:
            self._settle_duplicates(X)
        has_momentum = p < rows.entries  # else it costs more than an epoch
        has_momentum &= not (form.loss.is_smooth and form.penalty.norm_weight)
        self.before = [np.zeros(part.size) for part in (self.alpha, self.W) if has_momentum]
        self.active = self.visited = np.arange(n)
        self.random = np.random.default_rng(0)
        self.passes = self.age = 0.0
        self.seen = self.upper = self.margin = math.inf
        self.stretch = 1.0

    def epoch(self) -> float:
        if self.form.loss.is_smooth and self.passes < PLAIN_EPOCHS:
            self.age = -1.0  # so that the first push, which has no earlier point, is 0
        else:
            self.extrapolate(min(max(self.age, 0) / (self.age + 10), 0.95))
        active = self.visited = self.active
        order = self.order(active, self.random)
        self.learn(order, self.run)
        before, self.seen = self.seen, self.gaps[active].sum()
        self.age = self.age + 1 if self.seen < before else 0.7 * self.age  # momentum builds up while it helps
        self.passes += self.lengths[order].sum() / self.total_length + 0.02
        # Set aside the rows that are further from moving than the moving ones are from their optimum.
        self.margin = 2 * abs(self.seen) / (self.cost[active] @ (self.slack[active] == 0) or 1)
        self.slack[order[: -len(active)]] = 0  # these may have moved before their last turn
        self.active = self.still_active(active, self.margin)
        return self.seen / self.tau / self.upper

    def measure(self) -> tuple[float, float]:
        lower, self.upper = self.bounds()
        return lower, self.upper

    def reactivate(self) -> None:
        is_active = self.slack <= self.margin
        is_active[self.active] = True
        self.active = np.flatnonzero(is_active)

    def _balance_step(self) -> float:
        """η must be small beside a row's own curvature, and large beside the inverse of a whole class's."""
        return float(0.03 * np.median(self.squares) + 10 * self.form.classes / self.cost.sum()) * self.form.intercept

    def _settle_duplicates(self, X: Matrix) -> None:
        """Equal rows with different labels trade as much weight as they can, which leaves W alone. Steps on
        one row at a time would take about C‖x‖² turns to get there."""
        pairs = conflicting_rows(X, self.y)[:2]
        traded = np.minimum(*(self.cost[rows] for rows in pairs)) * (0.5 if self.form.loss.is_smooth else 1)
        for rows, others in (pairs, pairs[::-1]):
            self.alpha[rows, self.y[rows]], self.alpha[rows, self.y[others]] = traded, -traded

    def extrapolate(self, share: float) -> None:
        """Momentum. It may leave α infeasible, but only in rows that the next epoch visits and repairs."""
        if self.before:
            loops.extrapolate_rows(self.alpha, self.before[0], self.visited, share)
            loops.extrapolate(self.W.ravel("K"), self.before[1], share)

    def order(self, active: Array, random: np.random.Generator) -> Array:
        """Every active row once. Before that, a few that hold much of the gap, as near duplicates with different
        labels do, get an epoch's worth of turns among themselves."""
        gaps = np.maximum(self.gaps[active], self.lately[active] / 2)  # duplicates show their gap by turns
        self.lately[active] = gaps
        parts = []
        for few in filter(None, len(active) // np.array(FEW)):
            worst = active[np.argpartition(-gaps, few)[:few]]
            if self.lately[worst].sum() > MUCH * gaps.sum() > 0:
                turns = self.lengths[active].sum() // self.lengths[worst].sum()
                parts.append(random.permuted(np.tile(worst, (turns, 1)), axis=1).ravel())
        return np.concatenate([*parts, random.permutation(active)])

    def learn(self, order: Array, run: Run) -> None:
        """One epoch. It leaves in `gaps` what each row showed on the way."""
        self.b += self.eta * self.imbalance()
        for first in range(0, len(order), self.rows_per_call):
            self._visit(order[first : first + self.rows_per_call], self.W, learns=True)
            run.history.tick()
            if run.expired:
                break

    def laid_out(self, W: Array) -> Array:
        """Return W, which has a row for each feature, as the epoch wants it in memory."""
        return np.asarray(W, order="C" if self.form.rows.is_sparse else "F")

    def still_active(self, active: Array, margin: float) -> Array:
        return active[self.slack[active] <= margin]

    def bounds(self) -> tuple[float, float]:
        """Estimates of the lower and the upper bound, from every row."""
        weights = self.W.ravel("K")
        upper = self.total_loss(self.W) + weights @ weights / 2
        lower = upper - self.gaps.sum()
        self.stretch = 1.0
        if not self.form.loss.is_smooth and self.losses.max() < 0.1:
            doubtful = self.losses + 1e-12  # so that rounding leaves no row short
            self.stretch, upper = best_stretch(self.form.penalty, weights, self.cost, doubtful, doubtful > 0)
        moved = abs(self.imbalance()).sum()  # the checker will cancel this much flow, at some cost
        repair = moved**2 * self.squares.mean() / 8 + (0 if self.form.loss.is_smooth else moved / 10)
        return max(lower - repair, 0.0), upper

    def iterate(self, gap: float) -> Iterate:
        return Iterate(self.stretch * self.W.T, self.stretch * (self.b - self.b.mean()), self.alpha, gap=gap)

    def total_loss(self, W: Array) -> float:
        """It also brings all that is known of each row up to date."""
        parallel_map(lambda rows: self._visit(rows, W, learns=False), np.array_split(np.arange(len(self.y)), 4))
        return self.cost @ self.losses

    def imbalance(self) -> Array:
        return np.ones(len(self.y)) @ self.alpha if self.eta else np.zeros(len(self.b))

    def _visit(self, rows: Array, W: Array, learns: bool) -> None:
        data = self.X, self.dense, self.y, self.cost, self.squares
        unknowns = self.alpha, W if self.form.rows.is_sparse else W.T, self.b, self.eta
        seen = self.losses, self.gaps, self.slack, self.is_near
        loops.epoch(*data, *unknowns, rows, seen, self.margin, self.form.loss.is_smooth, learns)
