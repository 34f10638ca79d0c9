"""Dual block coordinate descent, for the L2 penalty and many features.

Each step maximises the dual over one row's multipliers and keeps W = Σ αᵢxᵢᵀ. The balance Σ αᵢ = 0 has an
augmented Lagrangian of its own: b = centre + η Σ αᵢ, and after each epoch the centre moves to b.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from robustsep.atoms.losses.class_loss import row_sums
from robustsep.checker.multiclass.repairs import repaired
from robustsep.checker.point import Point
from robustsep.data.arrays import Array, Matrix
from robustsep.modelling.formulation import Problem
from robustsep.operators.rows import rows_of
from robustsep.operators.sparse_loops import arrays_of
from robustsep.operators.threads import parallel_map
from robustsep.solvers.coordinate_descent import many_class_loops as loops
from robustsep.solvers.reductions.presolve import conflicting_rows
from robustsep.solvers.run import Run

ENTRIES_PER_CALL = 2**26  # times classes; the clock and Ctrl-C are heard between calls
PATIENCE = 1000  # passes over the data in which the gap must halve, or the lower bound rise by a fifth
FEW = (48, 400)  # one row in so many gets extra turns, if those hold this share of the gap:
MUCH = 0.3


def coordinate_descent(state: "State", run: Run, most_passes: float) -> Iterator[Point]:
    n, tol, random = len(state.y), run.tol, np.random.default_rng(0)
    active, seen, goal, age = np.arange(n), np.inf, np.inf, 0.0
    passes, due, mark, give_up = 0.0, 0.0, (0.0, np.inf), min(PATIENCE, most_passes)
    while True:
        state.extrapolate(min(age / (age + 10), 0.95))
        order = state.order(active, random)
        state.learn(order, run)
        before, seen = seen, state.gaps[active].sum()
        age = age + 1 if seen < before else 0.7 * age  # momentum builds up for as long as it helps
        passes += state.lengths[order].sum() / state.lengths.sum() + 0.02
        # Set aside the rows that are further from moving than the moving ones are from their optimum.
        margin = 2 * abs(seen) / (state.cost[active] @ (state.slack[active] == 0) or 1)
        state.slack[order[: -len(active)]] = 0  # these may have moved before their last turn
        active = state.still_active(active, margin)
        if seen / state.tau > goal and passes < due and not run.expired:
            continue
        lower, upper = state.bounds()
        run.report(lower, upper)
        if (gap := upper - lower) < mark[1] / 2 or lower > 1.2 * mark[0]:
            mark, give_up = (lower, gap), min(passes + PATIENCE, most_passes)
        due = min(passes + 50, give_up)  # rows that were set aside get another look by then
        is_over = passes >= give_up or run.expired or not np.isfinite(gap)
        if gap <= 0.95 * tol * upper or is_over:
            yield state.point()
            if is_over or (tol := tol / 4) < 1e-14:
                return
        # An epoch sees each row at its worst, so it overstates the gap by a steady factor.
        active = np.union1d(active, np.flatnonzero(state.slack <= margin))
        goal = max(gap / 10, 0.85 * tol * lower) * np.clip(seen / state.tau / gap, 1, 8)


class State:
    tau = 1.0  # how many times the problem's costs are counted

    def __init__(self, problem: Problem, start: Point | None) -> None:
        data, self.risk = problem.data, problem.structure
        X, K = sp.csr_array(data.X), self.risk.classes
        self.X, self.y, self.cost = arrays_of(X), np.array(data.y), self.risk.C * data.sample_weight
        self.squares, self.slack, self.gaps = loops.row_squares(self.X), np.zeros(data.n), np.zeros(data.n)
        self.lately, self.lengths = np.zeros(data.n), np.diff(X.indptr) + 30  # a visit has a cost of its own
        self.eta = self._balance_step()
        self.alpha, self.W, self.b = np.zeros((data.n, K)), np.zeros((data.p, K)), np.zeros(K)
        self.rows_per_call = max(ENTRIES_PER_CALL * data.n // (K * (X.nnz + data.n)), 1)
        if start is not None and start.alpha is not None:
            self.alpha -= repaired(start.alpha, self.y, self.cost, False)[0]
            self.alpha[np.arange(data.n), self.y] = -row_sums(self.alpha)
            self.W += rows_of(X).tdot(self.alpha)
            self.b += start.b * self.risk.intercept
        else:
            self._settle_twins(X)
        has_momentum = not self.risk.loss.is_smooth and data.p < X.nnz  # else it costs more than an epoch
        self.before = [np.zeros(part.size) for part in (self.alpha, self.W) if has_momentum]

    def _balance_step(self) -> float:
        """η must be small beside a row's own curvature, and large beside the inverse of a whole class's."""
        return float(0.03 * np.median(self.squares) + 10 * self.risk.classes / self.cost.sum()) * self.risk.intercept

    def _settle_twins(self, X: Matrix) -> None:
        """Equal rows with different labels trade as much weight as they can, which leaves W alone. Steps on
        one row at a time would take about C‖x‖² turns to get there."""
        twins = conflicting_rows(X, self.y)[:2]
        traded = np.minimum(*(self.cost[rows] for rows in twins)) * (0.5 if self.risk.loss.is_smooth else 1)
        for rows, others in (twins, twins[::-1]):
            self.alpha[rows, self.y[rows]], self.alpha[rows, self.y[others]] = traded, -traded

    def extrapolate(self, share: float) -> None:
        """Momentum. It may leave α infeasible, but only in rows that the next epoch visits and repairs."""
        for now, before in zip((self.alpha, self.W), self.before):
            loops.extrapolate(now.reshape(-1), before, share)

    def order(self, active: Array, random: np.random.Generator) -> Array:
        """Every active row once. Before that, a few that hold much of the gap, as near twins with different
        labels do, get an epoch's worth of turns among themselves."""
        self.lately = np.maximum(self.gaps, self.lately / 2)  # twins show their gap by turns
        gaps, parts = self.lately[active], []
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

    def still_active(self, active: Array, margin: float) -> Array:
        return active[self.slack[active] <= margin]

    def bounds(self) -> tuple[float, float]:
        """Estimates of the lower and the upper bound, from every row."""
        upper = self.total_loss(self.W) + np.vdot(self.W, self.W) / 2
        moved = abs(self.imbalance()).sum()  # the checker will cancel this much flow, at some cost
        repair = moved**2 * self.squares.mean() / 8 + (0 if self.risk.loss.is_smooth else moved / 10)
        return max(upper - self.gaps.sum() - repair, 0.0), upper

    def point(self) -> Point:
        return Point(self.W.copy().T, self.b - self.b.mean(), self.alpha.copy())

    def total_loss(self, W: Array) -> float:
        """It also brings every row's gap and slack up to date."""
        parts = np.array_split(np.arange(len(self.y)), 4)
        return sum(parallel_map(lambda rows: self._visit(rows, W, learns=False), parts))

    def imbalance(self) -> Array:
        return np.ones(len(self.y)) @ self.alpha if self.eta else np.zeros(len(self.b))

    def _visit(self, rows: Array, W: Array, learns: bool) -> float:
        data, unknowns = (self.X, self.y, self.cost, self.squares), (self.alpha, W, self.b, self.eta)
        return loops.epoch(*data, *unknowns, rows, self.slack, self.gaps, self.risk.loss.is_smooth, learns)
