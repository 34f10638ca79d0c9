"""A primal-dual method for Crammer-Singer with many unknowns, under L1 or the elastic net.

    min over θ, max over a of   R(W) + Σ aᵢₖ (fᵢₖ + [k ≠ y] − f_y),    aᵢ = costᵢ pᵢ

It is the hybrid gradient method with diagonal steps, in which each step is reflected and then drawn towards the
point of the last restart (Halpern's iteration). Between restarts it works only on the weights that may leave 0,
and on the pairs of a row and a class that may come to lead.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array
from robustsep.operators.sparse_loops import arrays_of, dot, tdot
from robustsep.solvers.forms.multiclass import Form, Iterate
from robustsep.solvers.newton.class_gaps import dual_value, stretched
from robustsep.solvers.pdhg import many_class_loops as loops
from robustsep.solvers.run import Run

FIRST_WEIGHTS = 1000
MIN_STEPS, GROWTH = 60, 0.2  # between restarts: at least so many, or this share of all so far
PATIENCE = (20_000, 8)  # the gap must halve in so many steps, or before their total grows by this factor
NEAR = 0.01  # a gap below which it pays to bring V within the limit
ENTRIES_PER_CALL = 2**25  # the clock and Ctrl-C are heard between calls


def primal_dual(form: Form, run: Run, start: Iterate | None) -> Iterator[Iterate]:
    state, tol, steps = State(form, start), run.tol, 0
    best = state.assess()
    mark, give_up = best.gap, PATIENCE[0]
    while True:
        part = Part(state, max(int(GROWTH * steps), MIN_STEPS))
        part.advance(run)
        steps += part.count
        best = best.joined(state.assess())
        if not form.risk.penalty.l2 and tol < best.gap < NEAR:
            alpha, _, lower = state.dual_at(part.feasible_shares(run))
            best = best.joined(replace(best, alpha=alpha, lower=lower))
        run.report(best.lower, best.upper)
        if best.gap < mark / 2:
            mark, give_up = best.gap, max(steps + PATIENCE[0], steps * PATIENCE[1])
        is_over = steps > give_up or run.expired or not np.isfinite(state.theta).all()
        if best.gap <= tol or is_over:
            yield best
            if is_over or (tol := tol / 3) < 1e-14:
                return
            best = replace(best, lower=0.0)  # the checker found less in this α than was estimated


class State:
    """The whole problem's point, its leads and pulls, and how far those may move before the next restart."""

    def __init__(self, form: Form, start: Iterate | None) -> None:
        X, penalty, K = sp.csc_array(form.X), form.risk.penalty, form.risk.classes
        self.form, self.columns = form, arrays_of(X)
        largest = abs(X).max(axis=0).toarray().ravel()
        unit = 1 / np.median(largest[largest > 0]) if largest.any() else 1.0
        self.units = np.where(largest > 0, 1 / largest, unit)  # weights of this size move a score by up to 1
        # `balance` is the size of a's steps over that of θ's. It starts as that of a typical multiplier.
        flows = np.minimum(form.cost, penalty.norm_weight * unit + penalty.l2 * unit**2)
        self.balance = flows.mean()
        self.theta = np.zeros(form.shape) if start is None else start.theta.copy()
        self.a = np.tile(flows / K, (K, 1)) if start is None or start.alpha is None else np.maximum(-start.alpha, 0)
        self.a[form.own] = 0
        self.a[form.own] = np.maximum(form.cost - self.a.sum(axis=0), 0)
        self.behind, self.V = self._losses()[1], self.dual_at(self.a)[1]
        self.lead_reach, self.pull_reach = np.full(form.n, 2.0), np.zeros(form.shape)

    def assess(self) -> Iterate:
        """The bounds here. What has moved since the last look is expected to move as far again."""
        form, W = self.form, self.theta[:, : self.form.p]
        (losses, behind), (alpha, V, lower) = self._losses(), self.dual_at(self.a)
        moved = abs(behind - self.behind).max(axis=0)
        self.lead_reach = np.maximum(moved + moved.mean(), self.lead_reach / 2)
        self.pull_reach = np.maximum(2 * abs(V - self.V), self.pull_reach / 2)
        self.behind, self.V = behind, V
        upper = form.cost @ losses + form.risk.penalty.terms(W[W != 0]).sum()
        theta, upper = stretched(form, self.theta.copy(), losses, upper)
        return Iterate(theta, alpha, None, lower, upper)

    def dual_at(self, a: Array) -> tuple[Array, Array, float]:
        """α, V, and an estimate of their lower bound."""
        form = self.form
        V = form.pull(alpha := form.multipliers(a / form.cost))
        imbalance = abs(V[:, form.p :]).sum()
        return alpha, V, max(dual_value(form, alpha[form.own].sum(), V[:, : form.p]) - imbalance, 0.0)

    def likely_weights(self) -> tuple[Array, ...]:
        """Classes and features. At most as many join as are in use."""
        pull = abs(self.V)
        pull[self.theta != 0] = pull[:, self.form.p :] = np.inf
        is_likely = pull + self.pull_reach > 0.97 * self.form.risk.penalty.norm_weight
        most = 2 * np.count_nonzero(self.theta) + len(pull) + FIRST_WEIGHTS
        if np.count_nonzero(is_likely) > most:
            is_likely &= pull >= np.partition(pull[is_likely], -most)[-most]
        return np.divmod(np.flatnonzero(is_likely), pull.shape[1])

    def likely_pairs(self) -> tuple[Array, ...]:
        """Classes and rows, in the order of the rows. A row with one likely class has nothing to decide."""
        is_likely = (self.a > 0) | (self.behind <= self.lead_reach)
        is_likely &= is_likely.sum(axis=0) > 1
        return np.nonzero(is_likely.T)[::-1]

    def _losses(self) -> tuple[Array, Array]:
        """Each row's loss, and how far each class is from being the one that sets it."""
        leads = self.form.scores(self.theta)
        leads += 1 - leads[self.form.own]
        leads[self.form.own] = 0
        return (losses := leads.max(axis=0)), losses - leads


class Part:
    """The problem on the likely weights and pairs for `count` steps, with the rest held where they are."""

    def __init__(self, state: State, count: int) -> None:
        self.state, self.count, form, penalty = state, count, state.form, state.form.risk.penalty
        self.entries, self.pairs = state.likely_weights(), state.likely_pairs()
        (classes, rows), features = self.pairs, self.entries[1]
        place = np.full(state.a.shape, -1, np.int32)
        place[self.pairs] = np.arange(len(rows))
        self.A = loops.gather(state.columns, *self.entries, place)
        self.firsts = np.flatnonzero(np.diff(rows, prepend=-1))  # each row's first pair
        self.sizes, self.cost = np.diff(self.firsts, append=len(rows)), form.cost[rows[self.firsts]]
        self.margin, is_penalised = (classes != form.y[rows]).astype(float), features < form.p
        held_pull = state.V[self.entries] + dot(*self.A, state.a[self.pairs])
        self.terms = held_pull, penalty.norm_weight * is_penalised, penalty.l2 * is_penalised
        tau, sigma = self._safe_steps(state.units[features])
        growth = self._room_to_grow(tau, sigma)
        self.tau, self.sigma = tau * (growth / state.balance), sigma * (growth * state.balance)

    def _safe_steps(self, units: Array) -> tuple[Array, Array]:
        """The inverse sums of |A| along its columns and its rows are never too long (Pock and Chambolle)."""
        size, pairs = (*self.A[:2], abs(self.A[2])), len(self.margin)
        by_weight, by_pair = dot(*size, np.ones(pairs)), tdot(*size, units, pairs, False)
        return units / np.maximum(by_weight, 1 / units), 1 / np.maximum.reduceat(by_pair, self.firsts).clip(1e-3)

    def _room_to_grow(self, tau: Array, sigma: Array) -> float:
        """Where signs cancel, steps can be longer. The power method finds by how much, and erring matters less
        over a few steps than over many."""
        z, root, norm = np.random.default_rng(0).normal(size=len(tau)), np.sqrt(tau), 1.0
        for _ in range(min(self.count // 6, 100)):
            f = tdot(*self.A, root * z / np.linalg.norm(z), len(self.margin), False)
            f -= np.repeat(np.add.reduceat(f, self.firsts) / self.sizes, self.sizes)  # a row ignores a shift
            z = root * dot(*self.A, f * np.repeat(sigma, self.sizes))
            norm = float(np.linalg.norm(z))
        return max(0.9 / np.sqrt(norm), 1) if norm > 1e-6 else 1

    def advance(self, run: Run) -> None:
        """Move the state. The side that went further gets longer steps next time."""
        state = self.state
        w0, a0 = state.theta[self.entries], state.a[self.pairs]
        state.theta[self.entries], state.a[self.pairs] = w, a = self._steps(w0, a0, self.margin, self.count, run)
        primal = ((w - w0) ** 2 / self.tau).sum()
        dual = (np.add.reduceat((a - a0) ** 2, self.firsts) / self.sigma).sum()
        if primal > 0 and dual > 0:
            state.balance *= np.clip((dual / primal) ** 0.25, 1 / 3, 3)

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
