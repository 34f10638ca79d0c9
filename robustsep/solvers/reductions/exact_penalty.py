"""Solve the hard tube with any method for the soft one. Once C is above every multiplier, the two have one answer.

The tube is narrowed by what a part of tol pays for, so that an answer that is not quite exact still lies inside.
If no C is enough, the multipliers over C tend to a proof that no function fits.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from robustsep.atoms.losses.epsilon_insensitive import EpsilonInsensitive
from robustsep.checker.kernel.sums import PointWithSums, Sums
from robustsep.checker.point import Point
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernel_structure import KernelRisk
from robustsep.solvers.forms.kernel import first_sums
from robustsep.solvers.reductions.kernel_levels import Method, solved_by
from robustsep.solvers.run import Run

GROWTH = 100  # of C
MAX_ROUNDS = 16
CANCELLED = 1e-5  # ‖w‖ as a share of the lengths of its terms


def by_exact_penalty(method: Method, problem: Problem, run: Run) -> Iterator[Point]:
    shape, data = problem.structure, problem.data
    eps, target = shape.loss.pieces.eps, shape.sign_and_target(data)[1]
    middle = (target.max() + target.min()) / 2 if shape.intercept else 0.0
    reach = abs(target - middle).max()
    if reach <= eps:
        yield PointWithSums(np.zeros(data.n), middle, np.zeros(data.n), Sums.zero(shape.gram))
    unweighted = replace(problem, data=data.with_weights(np.ones(data.n)))

    def soft(C: float, narrowing: float) -> Problem:
        loss = EpsilonInsensitive(epsilon=eps - narrowing)
        return replace(unweighted, structure=KernelRisk(shape.gram, loss, C, shape.intercept))

    C, narrowing = GROWTH * reach / (shape.gram.diagonal.mean() or 1.0), 0.0
    sums = first_sums(soft(C, narrowing), run)
    last_gap = math.inf
    for _ in range(MAX_ROUNDS):
        start = PointWithSums(sums.beta, 0.0, sums.beta, sums)
        answer = solved_by(method, soft(C, narrowing), replace(run.inner(run.tol / 10), start=start))
        if answer is None:
            return
        sums, estimate = answer
        beta, size = sums.beta, abs(sums.beta).sum()
        is_capped = abs(beta).max() >= C * (1 - 1e-9)
        if is_capped and beta @ sums.f <= (CANCELLED * (abs(beta) @ shape.gram.lengths)) ** 2:
            yield Point(alpha=beta)
        has_stalled = estimate.gap > run.tol or run.expired
        if has_stalled and estimate.gap < last_gap / 2 and not run.expired:  # it may only have stopped early
            last_gap = estimate.gap
            continue
        last_gap = math.inf
        if has_stalled or narrowing and not is_capped:
            b = (estimate.e.max() + estimate.e.min()) / 2 if shape.intercept else 0.0
            yield PointWithSums(beta, b, beta, sums)
            return
        if is_capped:
            C *= GROWTH
        else:  # a row is outside the narrowed tube by at most the gap over C less its multiplier
            C = 2 * size or C
            narrowing = min(eps / 2, run.tol / 2 * estimate.lower / (size or 1))
