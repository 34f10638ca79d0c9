"""Seeded random convex problems, nested from every atom that has a rule. Each is feasible at a known point."""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp


class Tree:
    """`problem`, and `known`, a value of its objective at a strictly feasible point.

    One seed in three is badly scaled: variables, constraints and the objective then have units from 1e-5 to 1e5.
    """

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.is_badly_scaled = seed % 3 == 2
        size = int(self.rng.integers(2, 8))
        self.units = np.array([self.unit() for _ in range(size)])
        start = self.rng.uniform(0.2, 1.5, size)
        self.x = cp.Variable(size, name="x", nonneg=bool(self.rng.random() < 0.2))
        self.x.value = start * self.units
        objective = sum(self.rng.uniform(0.1, 3) * self.convex(2) for _ in range(self.rng.integers(1, 4)))
        constraints = [self.constraint() for _ in range(self.rng.integers(0, 4))]
        plain = cp.multiply(1 / self.units, self.x)
        if self.rng.random() < 0.5:  # so that the optimum is attained
            constraints.append(self.pick(cp.norm_inf, cp.norm2, cp.norm1)(plain - start) <= self.rng.uniform(0.5, 3))
        else:
            objective = objective + self.rng.uniform(0.1, 1) * cp.sum_squares(plain)
        objective = self.unit() * objective
        goal = cp.Maximize(-objective) if self.rng.random() < 0.2 else cp.Minimize(objective)
        self.problem = cp.Problem(goal, constraints)
        self.known = float(goal.value)

    def unit(self) -> float:
        return 10.0 ** self.rng.uniform(-5, 5) if self.is_badly_scaled else 1.0

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def affine(self, size: int | None = None) -> Any:
        size = size or int(self.rng.integers(1, 6))
        A = self.rng.normal(size=(size, len(self.units))) / self.units
        if self.rng.random() < 0.2:
            A = sp.csr_array(A * (self.rng.random(A.shape) < 0.6))
        offset = self.rng.normal(size=size)
        if self.rng.random() < 0.1:
            offset = cp.Parameter(size, value=offset)
        return (A @ self.x + offset) / self.pick(1, 1, 3, 7)

    def positive(self, size: int | None = None) -> Any:
        z = self.affine(size)
        return z + (self.rng.uniform(0.3, 2, z.shape) - z.value)

    def matrix(self, rows: int, columns: int) -> Any:
        return cp.reshape(self.affine(rows * columns), (rows, columns), order=self.pick("C", "F"))

    def definite(self) -> Any:
        size = int(self.rng.integers(2, 4))
        M = self.matrix(size, size)
        S = M + M.T
        return S + (self.rng.uniform(0.3, 2) - np.linalg.eigvalsh(S.value)[0]) * np.eye(size)

    def entries(self, depth: int) -> Any:
        """Return a vector of convex functions."""
        z = self.entries(depth - 1) if depth and self.rng.random() < 0.3 else self.affine()
        choices: list[Callable[[], Any]] = [
            lambda: cp.pos(z),
            lambda: cp.square(cp.pos(z)),
            lambda: cp.maximum(z, self.affine(z.size)),
            lambda: cp.logistic(z),
            lambda: cp.exp(z / (1 + abs(z.value).max())),
            lambda: cp.abs(self.affine()),
            lambda: cp.neg(self.affine()),
            lambda: cp.square(self.affine()),
            lambda: cp.huber(self.affine(), self.rng.uniform(0.2, 2)),
            lambda: -cp.minimum(self.affine(3), self.affine(3), 1),
            lambda: -cp.log(self.positive()),
            lambda: -cp.sqrt(self.positive()),
            lambda: -cp.entr(self.positive()),
            lambda: cp.kl_div(self.positive(2), self.positive(2)),
            lambda: cp.rel_entr(self.positive(2), self.positive(2)),
            lambda: cp.norm(self.matrix(2, 3), self.pick(1, 2, np.inf), axis=self.pick(0, 1)),
        ]
        return self.pick(*choices)()

    def convex(self, depth: int) -> Any:
        """Return a convex function of one number."""
        root = self.rng.normal(size=(3, 3))
        choices: list[Callable[[], Any]] = [
            *[lambda: cp.sum(self.entries(depth))] * 6,
            lambda: cp.max(self.entries(depth)),
            lambda: cp.log_sum_exp(self.entries(depth)),
            lambda: cp.sum_largest(cp.hstack([self.entries(depth), self.affine(3)]), self.pick(2, 2.5)),
            lambda: cp.norm(cp.pos(self.entries(depth)), self.pick(1, 2, np.inf)),
            lambda: cp.norm(self.affine(), self.pick(1, 2, np.inf)),
            lambda: cp.norm(self.matrix(2, 3), self.pick("fro", "nuc", 2)),
            lambda: cp.sum_squares(self.affine()),
            lambda: cp.quad_form(self.affine(3), root @ root.T + 0.01 * np.eye(3)),
            lambda: cp.quad_over_lin(self.affine(), self.positive(1)[0]),
            lambda: cp.tv(self.pick(self.affine(4), self.matrix(2, 3))),
            lambda: cp.lambda_max(self.definite()),
            lambda: -cp.log_det(self.definite()),
            lambda: -cp.min(self.affine()),
        ]
        return self.pick(*choices)()

    def constraint(self) -> Any:
        unit, kind = self.unit(), self.rng.integers(7)
        if kind == 0:
            z = self.affine(1) + self.x[0] / self.units[0]  # a sparse row may be empty, and rounding then infeasible
            return unit * z == unit * z.value
        if kind == 1:
            return unit * self.definite() >> 0
        if kind == 2:
            z, t = self.affine(), self.positive(1)
            return cp.SOC(unit * (t[0] + np.linalg.norm(z.value)), unit * z)
        f = self.pick(self.affine, lambda: self.entries(1), lambda: self.convex(1))()
        return unit * f <= unit * (f.value + self.rng.uniform(0.05, 1, f.shape))
