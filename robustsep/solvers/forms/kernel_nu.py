"""A ν problem as a family of ordinary kernel problems, one for each level: the margin, or the tube's half-width.

The level is the multiplier of the dual's constraint ‖β‖₁ = budget. The limits on β are the same at every level.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from robustsep.atoms.losses.epsilon_insensitive import EpsilonInsensitive
from robustsep.checker.kernel.sums import PointWithSums, Sums
from robustsep.checker.point import Point, floats
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernel_structure import FreeMargin, KernelRisk, level_holding
from robustsep.modelling.structures import members

MIN_SQUARE = 1e-15  # of the hulls' distance, as a share of K's diagonal; floats cannot tell less from 0


class Levels(ABC):
    """`unit` is what the values here are multiplied by to give the problem's own."""

    budget: float
    unit = 1.0

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.shape = problem.structure
        self.data = problem.data

    @abstractmethod
    def first(self, sums: Sums) -> float:
        """Guess the level, from the sums at the starting β."""

    @abstractmethod
    def at(self, level: float) -> Problem:
        """Return the ordinary problem at this level."""

    @abstractmethod
    def excess(self, beta: Array, level: float) -> float:
        """Return the objective's slope in the level, as a share of the budget. It rises through 0 at the optimum."""

    @abstractmethod
    def bounds(self, beta: Array, f: Array) -> tuple[float, float]:
        """Return the dual's value at β scaled into the budget, and the primal's with the scores f = Kβ."""

    @abstractmethod
    def point(self, sums: Sums) -> Point:
        """Return the model with these coefficients."""

    @abstractmethod
    def below(self, level: float, wanted: float, lower: float) -> float | None:
        """Return the level to try next on the way down to `wanted`, or None if none is worth trying."""


@dataclass(frozen=True, eq=False)
class AtMargin(KernelRisk):
    """The soft margin that asks for margins of `margin`, in place of 1."""

    margin: float = 1.0

    def sign_and_target(self, data: Dataset) -> tuple[Array, Array]:
        return data.y, np.full(data.n, self.margin)


class Margins(Levels):
    """β is the hull weights times `scale`, which is chosen so that the first margin is 1."""

    def __init__(self, problem: Problem, scale: float) -> None:
        super().__init__(problem)
        self.hulls = [np.flatnonzero(row) for row in members(self.data.y, self.shape.intercept)]
        self.scale = scale
        self.caps = self.shape.C * scale * self.data.sample_weight
        self.budget = len(self.hulls) * scale
        self.unit = scale**-2

    def first(self, sums: Sums) -> float:
        return 1.0

    def at(self, level: float) -> Problem:
        shape = self.shape
        inner = AtMargin(shape.gram, shape.loss, shape.C * self.scale, shape.intercept, margin=level)
        return replace(self.problem, structure=inner)

    def excess(self, beta: Array, level: float) -> float:
        return abs(beta).sum() / self.budget - 1

    def edges(self, f: Array) -> list[float]:
        """Return the margin without b that each hull reaches."""
        margins = self.data.y * f
        return [level_holding(margins[rows], self.caps[rows], self.scale) for rows in self.hulls]

    def bounds(self, beta: Array, f: Array) -> tuple[float, float]:
        square, size = beta @ f, abs(beta).sum() / self.budget
        gain = 0.0
        for rows, edge in zip(self.hulls, self.edges(f)):
            gain += self.scale * edge - self.caps[rows] @ np.maximum(edge - self.data.y[rows] * f[rows], 0)
        lower = -square / size**2 / 2 if size > 1 - 1e-9 else -math.inf
        return lower, -(gain**2) / square / 2 if gain > 0 and square > 0 else 0.0

    def point(self, sums: Sums) -> Point:
        """The model is scaled to margins of 1, as LIBSVM's is. A rough β may have no margin, but still a direction."""
        edges = self.edges(sums.f)
        margin = float(np.mean(edges))
        if not margin > 0:
            margin = float(abs(sums.f).max()) or 1.0
        sums = sums.divided_by(margin)
        return PointWithSums(sums.beta, (edges[-1] - edges[0]) / 2 / margin, abs(sums.beta), sums)

    def below(self, level: float, wanted: float, lower: float) -> float | None:
        return wanted if -lower * self.unit > MIN_SQUARE * self.shape.gram.diagonal.max() else None


class Widths(Levels):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.caps = self.shape.limits(self.data)[1]
        self.budget = self.shape.budget(self.data)
        self.target = self.shape.sign_and_target(self.data)[1]
        self.spread = float(np.ptp(self.target) if self.shape.intercept else abs(self.target).max())

    def first(self, sums: Sums) -> float:
        return self.shape.best_width(self.data, self.target - sums.f - self.intercept(sums.f)) or 1e-3 * self.spread

    def at(self, level: float) -> Problem:
        inner = KernelRisk(self.shape.gram, EpsilonInsensitive(epsilon=level), self.shape.C, self.shape.intercept)
        return replace(self.problem, structure=inner)

    def excess(self, beta: Array, level: float) -> float:
        unspent = 1 - abs(beta).sum() / self.budget
        return unspent if level else min(unspent, 0.0)  # a tube can be no narrower than 0

    def intercept(self, f: Array) -> float:
        """Return the middle of the best tube. Half of the budget lies beyond either edge."""
        if not self.shape.intercept:
            return 0.0
        e = self.target - f
        return (level_holding(e, self.caps, self.budget / 2) - level_holding(-e, self.caps, self.budget / 2)) / 2

    def bounds(self, beta: Array, f: Array) -> tuple[float, float]:
        square, share = beta @ f, self.budget / max(abs(beta).sum(), self.budget)
        r = self.target - f - self.intercept(f)
        width = self.shape.best_width(self.data, r)
        upper = square / 2 + self.budget * width + self.caps @ np.maximum(abs(r) - width, 0)
        return share * (self.target @ beta) - share**2 * square / 2, upper

    def point(self, sums: Sums) -> Point:
        return PointWithSums(sums.beta, self.intercept(sums.f), sums.beta, sums)

    def below(self, level: float, wanted: float, lower: float) -> float | None:
        return wanted if wanted > 1e-4 * self.spread else 0.0


def levels_of(problem: Problem, start: Point | None) -> Levels:
    shape, data = problem.structure, problem.data
    if not isinstance(shape, FreeMargin):
        return Widths(problem)
    if start is not None and start.w is not None and start.alpha is not None and floats(start.alpha).any():
        return Margins(problem, abs(floats(start.alpha)).sum() / (1 + shape.intercept))
    # Start from the soft margin with C = 1, for rows of weight 1 and length 1.
    return Margins(problem, 1 / (shape.C * data.sample_weight.mean() * (shape.gram.diagonal.mean() or 1.0)))


def point_of_weights(problem: Problem, beta: Array) -> Point:
    """Return the ν-SVM's model for these signed hull weights."""
    return Margins(problem, 1.0).point(Sums.zero(problem.structure.gram).at(beta))
