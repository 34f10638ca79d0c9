"""A primal-dual method for Crammer-Singer with many unknowns, under L1 or the elastic net.

    min over θ, max over a of   R(W) + Σ aᵢₖ (fᵢₖ + [k ≠ y] − f_y),    aᵢ = costᵢ pᵢ

Between restarts it works only on the weights that may leave 0, and on the pairs of a row and a class that may come to
lead.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array
from robustsep.operators.krylov import largest_eigenvalue
from robustsep.operators.sparse_loops import arrays_of, dot, tdot
from robustsep.solvers.forms.class_design import Design
from robustsep.solvers.forms.iterate import Best, Iterate
from robustsep.solvers.forms.many_classes import ClassForm
from robustsep.solvers.pdhg import many_class_loops as loops
from robustsep.solvers.pdhg.driver import pdhg
from robustsep.solvers.run import Run

FIRST_WEIGHTS = 1000
NEAR = 0.01  # a gap below which it pays to bring V within the limit
ENTRIES_PER_CALL = 2**25  # the clock and Ctrl-C are heard between calls


def solve_by_pdhg(form: ClassForm, run: Run, start: Iterate | None) -> Iterate:
    state = ClassState(Design.of(form), run, start)
    return pdhg(state, run, state.typical_flow)


class ClassState:
    """The whole problem's point, its leads and correlations, and how far those may move before the next restart."""

    def __init__(self, design: Design, run: Run, start: Iterate | None) -> None:
        self.design = design
        self.run = run
        X, penalty, K = sp.csc_array(design.X), design.form.penalty, design.form.classes
        self.columns = arrays_of(X)
        largest = abs(X).max(axis=0).toarray().ravel()
        unit = 1 / np.median(largest[largest > 0]) if largest.any() else 1.0
        self.units = np.where(largest > 0, 1 / largest, unit)  # weights of this size move a score by up to 1
        flows = np.minimum(design.cost, penalty.norm_weight * unit + penalty.l2 * unit**2)
        self.typical_flow = flows.mean()
        self.theta = design.theta(start)
        has_alpha = start is not None and start.alpha is not None
        self.a = np.maximum(-start.alpha.T, 0, order="C") if start and has_alpha else np.tile(flows / K, (K, 1))
        self.a[design.own] = 0
        self.a[design.own] = np.maximum(design.cost - self.a.sum(axis=0), 0)
        self.behind = self._losses()[1]
        alpha, self.V, _ = self.dual_at(self.a)
        self.lead_reach, self.correlation_reach = np.full(design.n, 2.0), np.zeros(design.shape)
        self.best = Best(design.iterate(self.theta, alpha))
        self.part: Part | None = None

    def measure(self) -> bool:
        design = self.design
        losses, behind = self._losses()
        alpha, V, lower = self.dual_at(self.a)
        # What has moved since the last look is expected to move as far again.
        moved = abs(behind - self.behind).max(axis=0)
        self.lead_reach = np.maximum(moved + moved.mean(), self.lead_reach / 2)
        self.correlation_reach = np.maximum(2 * abs(V - self.V), self.correlation_reach / 2)
        self.behind, self.V = behind, V
        W = self.theta[:, : design.p]
        theta, upper = design.stretched(self.theta, losses, design.cost @ losses + design.form.penalty.value(W[W != 0]))
        x = design.iterate(theta, alpha)
        self.best.offer(x, lower, upper)
        if self.part and not design.form.penalty.l2 and self.run.tol < self.best.gap < NEAR:
            alpha, _, lower = self.dual_at(self.part.feasible_shares(self.run))
            self.best.offer(replace(x, alpha=alpha.T), lower, upper)
        return bool(np.isfinite(self.theta).all())

    def epoch(self, max_steps: int, weight: float) -> tuple[float, int]:
        self.part = Part(self, max_steps, weight)
        return self.part.advance(self.run), max_steps

    def dual_at(self, a: Array) -> tuple[Array, Array, float]:
        """Return α, V, and an estimate of their lower bound."""
        design = self.design
        alpha = design.multipliers(a / design.cost)
        V = design.correlations(alpha)
        imbalance = abs(V[:, design.p :]).sum()
        return alpha, V, max(design.form.less_conjugate(alpha[design.own].sum(), V[:, : design.p]) - imbalance, 0.0)

    def likely_weights(self) -> tuple[Array, ...]:
        """Classes and features. At most as many join as are in use."""
        size = abs(self.V)
        size[self.theta != 0] = size[:, self.design.p :] = np.inf
        is_likely = size + self.correlation_reach > 0.97 * self.design.form.penalty.norm_weight
        most = 2 * np.count_nonzero(self.theta) + len(size) + FIRST_WEIGHTS
        if np.count_nonzero(is_likely) > most:
            is_likely &= size >= np.partition(size[is_likely], -most)[-most]
        return np.divmod(np.flatnonzero(is_likely), size.shape[1])

    def likely_pairs(self) -> tuple[Array, ...]:
        """Classes and rows, in the order of the rows. A row with one likely class has nothing to decide."""
        is_likely = (self.a > 0) | (self.behind <= self.lead_reach)
        is_likely &= is_likely.sum(axis=0) > 1
        return np.nonzero(is_likely.T)[::-1]

    def _losses(self) -> tuple[Array, Array]:
        """Each row's loss, and how far each class is from being the one that sets it."""
        leads = self.design.scores(self.theta)
        leads += 1 - leads[self.design.own]
        leads[self.design.own] = 0
        return (losses := leads.max(axis=0)), losses - leads


class Part:
    """The problem on the likely weights and pairs for `count` steps, with the rest held where they are."""

    def __init__(self, state: ClassState, count: int, weight: float) -> None:
        self.state, self.count, design, penalty = state, count, state.design, state.design.form.penalty
        self.entries, self.pairs = state.likely_weights(), state.likely_pairs()
        (classes, rows), features = self.pairs, self.entries[1]
        place = np.full(state.a.shape, -1, np.int32)
        place[self.pairs] = np.arange(len(rows))
        self.A = loops.gather(state.columns, *self.entries, place)
        self.firsts = np.flatnonzero(np.diff(rows, prepend=-1))  # each row's first pair
        self.sizes, self.cost = np.diff(self.firsts, append=len(rows)), design.cost[rows[self.firsts]]
        self.margin, is_penalised = (classes != design.y[rows]).astype(float), features < design.p
        held = state.V[self.entries] + dot(*self.A, state.a[self.pairs])
        self.terms = held, penalty.norm_weight * is_penalised, penalty.l2 * is_penalised
        tau, sigma = self._safe_steps(state.units[features])
        growth = self._room_to_grow(tau, sigma)
        self.tau, self.sigma = tau * (growth / weight), sigma * (growth * weight)

    def _safe_steps(self, units: Array) -> tuple[Array, Array]:
        """The inverse sums of |A| along its columns and its rows are never too long (Pock and Chambolle)."""
        size, pairs = (*self.A[:2], abs(self.A[2])), len(self.margin)
        by_weight, by_pair = dot(*size, np.ones(pairs)), tdot(*size, units, pairs, False)
        return units / np.maximum(by_weight, 1 / units), 1 / np.maximum.reduceat(by_pair, self.firsts).clip(1e-3)

    def _room_to_grow(self, tau: Array, sigma: Array) -> float:
        """Return the factor by which the safe steps can be longer, because signs cancel."""
        root = np.sqrt(tau)

        def scaled_product(z: Array) -> Array:
            f = tdot(*self.A, root * z, len(self.margin), False)
            f -= np.repeat(np.add.reduceat(f, self.firsts) / self.sizes, self.sizes)  # a row ignores a shift
            return root * dot(*self.A, f * np.repeat(sigma, self.sizes))

        norm = largest_eigenvalue(
            scaled_product, len(tau), min(self.count // 6, 100)
        )  # a short epoch can afford to err
        return max(0.9 / np.sqrt(norm), 1) if norm > 1e-6 else 1

    def advance(self, run: Run) -> float:
        """Move the state, and return how much further the shares went than the weights."""
        state = self.state
        w0, a0 = state.theta[self.entries], state.a[self.pairs]
        state.theta[self.entries], state.a[self.pairs] = w, a = self._steps(w0, a0, self.margin, self.count, run)
        primal = ((w - w0) ** 2 / self.tau).sum()
        dual = (np.add.reduceat((a - a0) ** 2, self.firsts) / self.sigma).sum()
        return float(np.sqrt(dual / primal)) if primal > 0 and dual > 0 else 1.0

    def feasible_shares(self, run: Run) -> Array:
        """An `a` nearby whose V is within the limit of L1. The one weight that is furthest over the limit sets
        the lower bound, and with nothing to earn the same steps bring it back far sooner."""
        a, count = self.state.a.copy(), self.count // 5
        a[self.pairs] = self._steps(np.zeros(len(self.tau)), a[self.pairs], 0 * self.margin, count, run)[1]
        return a

    def _steps(self, w: Array, a: Array, margin: Array, count: int, run: Run) -> tuple[Array, Array]:
        weights, shares = (w, w.copy(), w.copy()), (a, a.copy(), a.copy())
        rows = np.r_[self.firsts, len(a)].astype(np.uint64), self.cost, self.sigma, margin
        at_once = ENTRIES_PER_CALL // (len(self.A[1]) + 10 * (len(w) + len(a)) + 1) + 1
        for first in range(0, count, at_once):
            loops.iterate(self.A, weights, shares, self.tau, self.terms, rows, first, min(first + at_once, count))
            run.history.tick()
            if run.expired:
                break
        return weights[2], shares[2]
