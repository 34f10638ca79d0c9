"""A lifted problem as a conic programme, with the way back to its multipliers.

    minimise  costᵀy + ½ Σ curvatureⱼ yⱼ²   s.t.   G y in the cones,   y₀ = 1

The first columns of y are the form's. The first rows of G are equalities.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from robustsep.atoms.tree.graph import Linear
from robustsep.checker.tree.affine import ONE, Affine
from robustsep.checker.tree.intervals import Interval
from robustsep.checker.tree.lifting import Form, Term
from robustsep.data.arrays import Array
from robustsep.solvers.tree.cones import Cones, Exponential, Nonnegative, Rotated, Semidefinite


@dataclass(frozen=True, eq=False)
class Program:
    form: Form
    G: Affine
    cost: Array
    curvature: Array
    equalities: int
    cones: list[Cones]
    graph: Affine  # G, in terms of the form's rows and the new variables

    @property
    def width(self) -> int:
        return len(self.cost)

    @cached_property
    def matrix(self) -> sp.csr_array:
        return self.G.matrix(self.width)

    def without_objective(self) -> "Program":
        return replace(self, form=self.form.without_objective, cost=0 * self.cost, curvature=0 * self.curvature)

    def without_dual_objective(self) -> "Program":
        """Return the programme whose multipliers have the same feasible set, and nothing to gain within it."""
        is_linear = self.curvature == 0
        is_linear[ONE] = False
        return replace(self, G=self.G.entries(is_linear[self.G.columns]), cost=self.cost * is_linear)

    def rays(self) -> "Program":
        """Return the feasibility problem whose points are the directions along which the cost falls at the rate 1."""
        curved = Affine.selecting(np.flatnonzero(self.curvature), False)
        slope = np.r_[abs(self.cost[1:]).max(), self.cost[1:]]
        falling = Affine.collected(np.zeros(self.width, int), np.arange(self.width), Interval(slope), 1)
        G = Affine.stacked([falling, curved, self.G.entries(self.G.columns != ONE)])
        cones = [replace(batch, start=batch.start + 1 + curved.height) for batch in self.cones]
        return replace(self.without_objective(), G=G, equalities=self.equalities + 1 + curved.height, cones=cones)

    def value(self, y: Array) -> float:
        return float(self.cost @ y + self.curvature @ (y * y) / 2)

    def multipliers(self, z: Array) -> Array:
        """Return the form's multipliers from those of the cones, in floats or in rationals."""
        height = self.form.matrix.height
        pulled = self.graph.entries(self.graph.columns < height).transposed(height)
        v = -(pulled.at(Interval(z)).lo if z.dtype == object else pulled.near(z))
        v[ONE] = Interval.of(1.0, z.dtype == object).lo[0]
        return v


def program_of(form: Form, keeps_squares: bool = True) -> Program:
    """Return the programme. Without `keeps_squares` its objective is linear."""
    builder = _Builder(form, keeps_squares)
    for term, is_used in zip(form.terms, _used_rows(form)):
        if is_used.any():
            builder.add(term, is_used)
    return builder.program()


def _used_rows(form: Form) -> list[Array]:
    """Say which rows of each term matter. One of weight 0 would leave the dual without an interior."""
    rows, columns = form.matrix.rows, form.matrix.columns
    is_used = form.costs != 0
    found = []
    for term in reversed(form.terms):
        is_kept = term.rule.is_constraint or term.rule.has_domain
        found.append(np.full(len(term.slopes), True) if is_kept else is_used[term.t[:, 0]])
        first = term.slopes[0, 0]
        entries = slice(*np.searchsorted(rows, [first, first + term.slopes.size]))
        is_used[columns[entries][found[-1][(rows[entries] - first) // term.slopes.shape[1]]]] = True
    return found[::-1]


class _Builder:
    """The `Graph` that rules write to. Its quantities are 1, the form's other rows, and then new variables."""

    def __init__(self, form: Form, keeps_squares: bool) -> None:
        self.form = form
        self.keeps_squares = keeps_squares
        self.count = form.matrix.height
        self.equalities: list[Linear] = []
        self.batches: dict[tuple[type[Cones], int, int], list[Linear]] = {}
        self.curved: list[tuple[Array, Array]] = []
        self.prices: Array | None = None  # of the current term's t, if only the objective holds them

    def add(self, term: Term, is_used: Array) -> None:
        t = term.t if term.rule.is_constraint else term.t[is_used]
        is_priced = self.keeps_squares and (self.form.uses[t] == 1).all() and (self.form.costs[t] > 0).all()
        self.prices = self.form.costs[t] if is_priced else None
        weights = term.weights if term.rule.is_constraint else term.weights[is_used]
        term.rule.graph(Linear.of(term.slopes[is_used]), -Linear.of(weights), self)

    def variables(self, *shape: int) -> Linear:
        places = self.count + np.arange(math.prod(shape)).reshape(shape)
        self.count += places.size
        return Linear.of(places)

    def zero(self, forms: Linear) -> None:
        self.equalities.append(forms)

    def nonnegative(self, forms: Linear) -> None:
        self.batches.setdefault((Nonnegative, 1, 0), []).append(forms)

    def rotated(self, t: Linear, y: Linear, x: Linear) -> None:
        self.batches.setdefault((Rotated, 2 + x.shape[1], 0), []).append(Linear.joined([t, y, x]))

    def squares(self, t: Linear, x: Linear) -> None:
        if self.prices is None:
            self.rotated(t, t.constant(1), x)
            return
        if x.factors.shape[-1] > 1 or x.places.min() < self.form.matrix.height:
            copy = self.variables(*x.shape)
            self.zero(copy - x)
            x = copy
        self.curved.append((x.places.ravel(), (2 * self.prices * x.factors[..., 0] ** 2).ravel()))
        self.zero(t)

    def exponential(self, x: Linear, y: Linear, t: Linear) -> None:
        parts = [part.reshape(-1, 1) for part in (x, y, t)]
        self.batches.setdefault((Exponential, 3, 0), []).append(Linear.joined(parts))

    def semidefinite(self, matrix: Linear) -> None:
        triangle = matrix[np.tril_indices(matrix.shape[0])]
        self.batches[Semidefinite, triangle.shape[0], len(self.batches)] = [triangle]

    def program(self) -> Program:
        form, exact = self.form, self.form.is_exact
        forms = list(self.equalities)
        start = equalities = sum(math.prod(part.shape) for part in forms)
        cones = []
        for (kind, size, _), parts in self.batches.items():
            rows = sum(math.prod(part.shape) for part in parts)
            cones.append(kind(start, rows // size, size))
            forms += parts
            start += rows
        lengths = [np.full(math.prod(part.shape), part.factors.shape[-1]) for part in forms]
        graph = Affine.collected(
            np.repeat(np.arange(start), np.concatenate([np.arange(0), *lengths])),
            np.concatenate([np.arange(0), *(part.places.ravel() for part in forms)]),
            Interval.of(np.concatenate([np.zeros(0), *(part.factors.ravel() for part in forms)]), exact),
            start,
        )
        added = self.count - form.matrix.height
        one = Affine.selecting(np.array([ONE]), exact)
        new = Affine.selecting(form.width + np.arange(added), exact)
        quantities = Affine.stacked([one, form.matrix.take(np.arange(1, form.matrix.height)), new])
        curvature = np.zeros(form.width + added)
        for places, values in self.curved:
            curvature[places - form.matrix.height + form.width] += values
        cost = np.r_[form.costs, np.zeros(added)]
        return Program(form, graph.after(quantities), cost, curvature, equalities, cones, graph)
