"""A small conic programme in 600-bit numbers, for when floats cannot tell its answer from a wrong one.

The method follows the central path of the homogeneous self-dual embedding with the primal barriers alone (Skajaa and
Ye, 2015), so it takes every cone, and it finds rays too:

    G (τ, y) = s,    Gᵀz = cost τ,    −costᵀy − hᵀz = κ,    where h is G's column of constants.

Both sides are first tightened by a tiny margin, so that the limit of the path is strictly feasible for the original.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, arb_mat

from robustsep.checker.rationals import midpoint, precision
from robustsep.checker.tree.linear_maps import dense_values
from robustsep.data.arrays import Array
from robustsep.operators.clock import keep_time
from robustsep.solvers.tree.backends import Answer
from robustsep.solvers.tree.cones import Cones, Entries, Nonnegative, laid_out
from robustsep.solvers.tree.program import Program

BITS = 600
STIFFNESS = 2.0**200  # the weight of an equality, which stands in for a cone's Hessian
MAX_WORK = 3e6  # rows times the square of the columns
MAX_STEPS = 250
SHARES = (1 - 1e-6, 0.999, 0.99, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.35, 0.2, 0.1, 0.0)  # of the predicting step
MIN_PRODUCT = 0.05  # of each cone's sᵀz, beside the mean
MAX_DISTANCE = 0.9  # from the central path, in each cone's own metric
STAGE = 1e-7  # an answer is offered whenever the path has advanced by this factor

_balls = np.frompyfunc(lambda value: arb(value).mid(), 1, 1)
_rationals = np.frompyfunc(midpoint, 1, 1)


def is_small(program: Program) -> bool:
    return (program.G.height + program.width) * program.width**2 <= MAX_WORK


@dataclass(frozen=True, eq=False)
class Iterate:
    """`y[0]` is τ. The last entries of s and z are τ and κ, a pair like any other."""

    y: Array
    s: Array
    z: Array

    def moved(self, step: "Iterate", share: float) -> "Iterate":
        return Iterate(self.y + step.y * share, self.s + step.s * share, self.z + step.z * share)


def answers(program: Program, margin: float) -> Iterator[Answer]:
    """Yield ever better answers in rationals, for a programme in rationals with a linear objective."""
    with precision(BITS):
        path = _Path(program, margin)
    reported, last = 1.0, margin * 1e-8
    for _ in range(MAX_STEPS):
        keep_time()
        with precision(BITS):
            if not path.advance():
                return
            claim, progress = path.progress()
            answer = path.answer(claim) if progress < reported * STAGE else None
        if answer is not None:
            reported = progress
            yield answer
            if progress < last:
                return


class _Path:
    def __init__(self, program: Program, margin: float) -> None:
        G, height = program.G, program.G.height
        self.cones = [*program.cones, Nonnegative(height, 1, 1)]
        self.degree = sum(batch.count * batch.degree for batch in self.cones)
        self.equalities = program.equalities
        dense = np.zeros((height + 1, program.width), dtype=object)
        dense[G.rows, G.columns] = G.values.lo
        dense[height, 0] = 1
        objective = program.form.matrix.entries(program.form.matrix.rows == 0).transposed(program.width)
        s = np.zeros(height + 1)
        for batch in self.cones:
            s[batch.rows] = np.tile(batch.centre, batch.count)
        s = _balls(s)
        z = self._pull(s)
        self.point = Iterate(_balls(np.eye(1, program.width)[0]), s, z)
        self.shift = z[:-1] * margin
        self.G = _balls(dense)
        self.cost = _balls(dense_values(objective).lo) - self.shift @ self.G[:-1]
        self.cost[0] = arb(0)
        self.G[:-1, 0] -= s[:-1] * margin
        self.matrix = arb_mat(self.G.tolist())
        self.transposed = self.matrix.transpose()

    def _pull(self, s: Array) -> Array:
        """Return minus the barriers' gradient, which is H s."""
        pull = s * 0
        for batch in self.cones:
            pull[batch.rows] = _hessian_times(batch.factor(batch.of(s)), batch.of(s)).ravel()
        return pull

    def _products(self, point: Iterate) -> list[Array]:
        return [(batch.of(point.s) * batch.of(point.z)).sum(axis=1) / batch.degree for batch in self.cones]

    def _mean(self, point: Iterate) -> Any:
        return point.s @ point.z / self.degree

    def advance(self) -> bool:
        """Take the boldest mixture of a predicting and a centring step that stays near the path."""
        predicting, centring = self._steps()
        trials = [(share, 1 - share) for share in SHARES] + [(0.0, 0.5), (0.0, 0.2), (0.0, 0.05)]
        for share, rest in trials:
            trial = self.point.moved(predicting, share).moved(centring, rest)
            if self._is_near_path(trial):
                self.point = Iterate(_balls(trial.y), _balls(trial.s), _balls(trial.z))
                return True
        return False

    def _steps(self) -> tuple[Iterate, Iterate]:
        y, s, z = self.point.y, self.point.s, self.point.z
        factors = []
        for batch, products in zip(self.cones, self._products(self.point)):
            rows, columns, values = batch.factor(batch.of(s))
            factors.append((batch, Entries(rows, columns, values * np.sqrt(products)[:, None])))

        def weighted(ds: Array) -> Array:
            result = ds * STIFFNESS
            for batch, factor in factors:
                result[batch.rows] = _hessian_times(factor, batch.of(ds)).ravel()
            return result

        values, rows, columns = laid_out(factors, spacing=2)
        rows = np.unique(rows, return_inverse=True)[1]
        scaled = np.full((rows.max() + 1, len(y)), arb(0), dtype=object)
        np.add.at(scaled, rows, values[:, None] * self.G[columns])
        scaled = arb_mat(np.vstack([self.G[: self.equalities] * STIFFNESS**0.5, scaled]).tolist()).mid()
        K = scaled.transpose() * scaled
        for j in range(1, len(y)):
            K[j, 0] += self.cost[j]
            K[0, j] -= self.cost[j]
            K[j, j] += 1 / STIFFNESS

        primal = _times(self.matrix, y) - s
        dual = self.cost * y[0] - _times(self.transposed, z)
        dual[0] -= self.cost @ y
        towards_path = self._pull(s) * self._mean(self.point) - z
        away = -z
        towards_path[: self.equalities] = away[: self.equalities] = arb(0)
        sides = [_times(self.transposed, away - weighted(primal)) - dual, _times(self.transposed, towards_path)]
        solved = K.mid().solve(arb_mat(np.transpose(sides).tolist()).mid(), nonstop=True, algorithm="approx")
        steps = []
        for dy, residual, aim in zip(np.array(solved.tolist()).T, (primal, 0), (away, towards_path)):
            ds = _balls(_times(self.matrix, dy) + residual)
            dz = _balls(aim - weighted(ds))
            ds[: self.equalities] = arb(0)
            steps.append(Iterate(dy, ds, dz))
        return steps[0], steps[1]

    def _is_near_path(self, point: Iterate) -> bool:
        least = MIN_PRODUCT * self._mean(point)
        products = self._products(point)
        if not (least > 0 and all((each > least).all() for each in products)):
            return False
        if not all(batch.holds(batch.of(point.s)) for batch in self.cones):
            return False
        curved = [pair for pair in zip(self.cones, products) if not isinstance(pair[0], Nonnegative)]
        return all(_is_centred(batch, point, each) for batch, each in curved)

    def progress(self) -> tuple[str, float]:
        """Return what the iterate points to, and a measure that falls to 0 as that becomes certain."""
        y, z, mean = self.point.y, self.point.z, self._mean(self.point)
        gain, fall = -(self.G[:-1, 0] @ z[:-1]), -(self.cost @ y)
        if y[0] < 1e-6 * z[-1] and (gain > 0 or fall > 0):
            return ("infeasible" if gain > fall else "unbounded"), float(y[0] / z[-1])
        return "optimal", float(mean / y[0])

    def answer(self, claim: str) -> Answer:
        y, z = self.point.y, self.point.z[:-1]
        if claim == "optimal":
            y, z = y / y[0], z / y[0] + self.shift
        return Answer(claim, _rationals(y), _rationals(z), np.ones(len(y)))


def _times(matrix: Any, vector: Array) -> Array:
    return np.array((matrix * arb_mat(len(vector), 1, vector.tolist())).entries(), dtype=object)


def _hessian_times(factor: Entries, vectors: Array) -> Array:
    rows, columns, values = factor
    if vectors.shape[1] == 1:
        return values * values * vectors
    images = np.zeros((rows.max() + 1, len(vectors)), dtype=object)
    np.add.at(images, rows, (values * vectors[:, columns]).T)
    result = np.zeros(vectors.shape[::-1], dtype=object)
    np.add.at(result, columns, values.T * images[rows])
    return result.T


def _is_centred(batch: Cones, point: Iterate, products: Array) -> bool:
    """Say whether each z is near μ H s in the metric of H⁻¹, which also puts it inside the dual cone."""
    rows, columns, values = batch.factor(batch.of(point.s))
    for entries, z, product in zip(values, batch.of(point.z), products):
        dense = np.zeros((rows.max() + 1, batch.size), dtype=object)
        dense[rows, columns] = entries
        B = arb_mat(dense.tolist()).mid()
        scaled = arb_mat(batch.size, 1, (z / product).tolist()).mid()
        length = scaled.transpose() * (B.transpose() * B).solve(scaled, nonstop=True, algorithm="approx")
        if not length[0, 0] - batch.degree < MAX_DISTANCE**2:
            return False
    return True
