"""From a CVXPY problem to affine functions and rules, without rounding.

Each atom f(z) gets new columns t = f(z). Every argument, every constraint and the objective is then affine in the
columns, and nesting needs no special case, since z may hold an inner atom's t. CVXPY's own canonical form is not
used, because it rounds.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.atoms.tree import reading
from robustsep.atoms.tree.errors import Outside, Unsupported
from robustsep.atoms.tree.quadratic import QuadraticForm
from robustsep.atoms.tree.reading import Application, Requirement, kind_of, spread
from robustsep.atoms.tree.rule import Rule
from robustsep.atoms.tree.spectral import SymmetricRule
from robustsep.checker.tree import linear_maps, matrices
from robustsep.checker.tree.affine import ONE, Affine, require_within_limit
from robustsep.checker.tree.intervals import Interval
from robustsep.checker.tree.quadratic_forms import MAX_SIZE, semidefinite_form
from robustsep.data.arrays import Array, dense
from robustsep.data.errors import InputError


@dataclass(frozen=True, eq=False)
class Term:
    """One rule on some rows. `slopes` and `weights` are places in `Form.matrix`, and so among the multipliers."""

    rule: Rule
    slopes: Array  # the rows z
    weights: Array  # a column of the rows −t; empty for a constraint
    t: Array  # a column of the columns t; likewise
    depth: int  # 0 if z holds no other atom's t
    requirement: Requirement | None = None

    @property
    def source(self) -> Any:
        """The user's constraint, if it is one."""
        return None if self.requirement is None else self.requirement.source


@dataclass(frozen=True, eq=False)
class Form:
    """Minimise row 0 of `matrix` subject to the terms. For multipliers v with v₀ = 1, the Lagrangian is vᵀ matrix."""

    problem: Any
    matrix: Affine
    width: int
    terms: tuple[Term, ...]
    columns: dict[Any, Array]  # of each variable's entries, with −1 for one that is always 0
    sense: int  # −1 if the problem is a maximisation, whose objective has been negated
    backward_error: float | None = None  # set if a quadratic form is convex only when changed by this share
    has_objective: bool = True
    _exact: list["Form"] = field(default_factory=list)

    @property
    def is_exact(self) -> bool:
        return self.matrix.is_exact

    def in_rationals(self) -> "Form":
        if not self._exact:
            self._exact.append(self if self.is_exact else lift(self.problem, exact=True))
        return self._exact[0] if self.has_objective else self._exact[0].without_objective

    @cached_property
    def without_objective(self) -> "Form":
        """The same constraints with the objective 0."""
        return replace(self, matrix=self.matrix.entries(self.matrix.rows > 0), has_objective=False)

    @cached_property
    def costs(self) -> Array:
        """The objective's coefficients, in floats."""
        objective = self.matrix.entries(self.matrix.rows == 0)
        return np.bincount(objective.columns, objective.ball[0], self.width).astype(float)

    @cached_property
    def is_variable(self) -> Array:
        """Which columns are entries of the user's variables."""
        is_variable = np.zeros(self.width, bool)
        for columns in self.columns.values():
            is_variable[columns[columns >= 0]] = True
        return is_variable

    @cached_property
    def uses(self) -> Array:
        """How many rows hold each column, the objective apart. An outermost atom's t is only in its own row."""
        return np.bincount(self.matrix.columns[self.matrix.rows > 0], minlength=self.width)

    def values_of(self, x: Array) -> dict[Any, Array]:
        """Return each variable's value from the columns'."""
        return {variable: np.where(columns >= 0, x[columns], 0.0) for variable, columns in self.columns.items()}

    def columns_from(self, values: dict[Any, Any]) -> Array:
        """Return the columns from the values of some variables."""
        x = np.zeros(self.width)
        for variable, value in values.items():
            columns = self.columns[variable]
            x[columns[columns >= 0]] = np.reshape(dense(value), columns.shape)[columns >= 0]
        return x


def lift(problem: Any, exact: bool = False) -> Form:
    """Return the problem's form, with coefficients in floats or in rationals. Both have the same layout."""
    with np.errstate(all="ignore"):
        try:
            form = _Lifting(exact).form_of(problem)
        except Outside:
            raise Unsupported("a constant is divided by 0, or lies outside an atom's domain") from None
    if not exact and not np.isfinite(form.matrix.ball[0]).all():
        raise Unsupported("its coefficients overflow")
    return form


def lift_affine_parts(problem: Any) -> Form | None:
    """For a problem with no form: return one that holds just its largest affine expressions, to be searched."""
    lifting = _Lifting(exact=False)
    nodes = [problem.objective.expr, *(arg for c in problem.constraints for arg in _sides(c))]
    parts = [lifting.constant(0.0)]
    try:
        while nodes:
            node = nodes.pop()
            if node.is_affine():
                parts.append(lifting.walk(node))
            else:
                nodes += node.args
    except (Unsupported, Outside):
        return None
    return Form(problem, Affine.stacked(parts), lifting.width, (), lifting.columns, 1)


def _sides(constraint: Any) -> list[Any]:
    return [constraint.expr] if kind_of(constraint) in ("Inequality", "Equality") else constraint.args


class _Lifting:
    def __init__(self, exact: bool) -> None:
        self.exact = exact
        self.width = 1
        self.height = 1
        self.rows: list[Affine] = []
        self.terms: list[Term] = []
        self.columns: dict[Any, Array] = {}
        self.backward_error: float | None = None
        # By the node's id: the node, so that the id is not used again, its functions, and its depth.
        self.seen: dict[int, tuple[Any, Affine, int]] = {}

    def form_of(self, problem: Any) -> Form:
        sense = 1 if problem.objective.NAME == "minimize" else -1
        objective = self.walk(problem.objective.expr)
        for requirement in reading.requirements(problem):
            self.apply(requirement.application, requirement)
        for variable in problem.variables():  # one may be only in a constraint whose limits are all infinite
            self.variable(variable)
        matrix = Affine.stacked([objective if sense > 0 else -objective, *self.rows])
        return Form(problem, matrix, self.width, tuple(self.terms), self.columns, sense, self.backward_error)

    def walk(self, node: Any) -> Affine:
        """Return a node's entries, row by row, as functions of the columns."""
        if id(node) not in self.seen:
            self.seen[id(node)] = (node, *self.visit(node))
        return self.seen[id(node)][1]

    def depth(self, *nodes: Any) -> int:
        """Return how deeply atoms are nested in these nodes, or −1 if they hold no variable."""
        for node in nodes:
            self.walk(node)
        return max(self.seen[id(node)][2] for node in nodes)

    def visit(self, node: Any) -> tuple[Affine, int]:
        kind = kind_of(node)
        if kind == "Variable":
            return self.variable(node), 0
        if kind in ("Constant", "Parameter", "CallbackParam"):
            return self.constant(reading.value_of(node)), -1
        if kind == "transpose" and kind_of(node.args[0]) == "Constant":  # it may be sparse and huge
            return self.constant(node.value), -1
        if (same := reading.rewritten(node)) is not None:
            return self.walk(same).take(spread(same.shape, node.shape)), self.depth(same)
        if kind in linear_maps.KINDS:
            args = [self.walk(arg) for arg in node.args]
            is_constant = [self.depth(arg) < 0 for arg in node.args]
            return linear_maps.applied(node, args, is_constant), self.depth(*node.args)
        if kind == "QuadForm" and self.depth(node.args[1]) < 0:
            return self.quadratic_form(node)
        application = reading.application_of(node)
        for requirement in reading.implied_by(node):
            self.apply(requirement.application, requirement)
        return self.apply(application)

    def variable(self, variable: Any) -> Affine:
        if variable not in self.columns:
            require_within_limit(variable.size, self.exact)
            places = reading.places_of(variable)
            self.columns[variable] = np.where(places >= 0, self.width + places, -1)
            self.width += int(places.max(initial=-1)) + 1
        return Affine.selecting(self.columns[variable].ravel(), self.exact)

    def constant(self, value: Any) -> Affine:
        require_within_limit(value.nnz if sp.issparse(value) else int(np.count_nonzero(value)), self.exact)
        if sp.issparse(value):
            entries = value.tocoo()
            rows = np.ravel_multi_index(entries.coords, value.shape)
            values = entries.data.astype(float)
        else:
            rows = np.flatnonzero(value)
            values = np.ravel(value)[rows].astype(float)
        if not np.isfinite(values).all():
            raise InputError("A constant or a parameter holds NaN, or an infinity that is not an inequality's limit.")
        return Affine.collected(
            rows, np.full(len(rows), ONE), Interval.of(values, self.exact), int(np.prod(np.shape(value)))
        )

    def apply(self, application: Application, requirement: Requirement | None = None) -> tuple[Affine, int]:
        rule, layout = application.rule, application.layout
        entries = Affine.stacked([self.walk(arg) for arg in application.args])
        z = entries.take(layout.ravel())
        if isinstance(rule, SymmetricRule):
            z = linear_maps.symmetric_part(z, rule.shape[0])
        t, depth = self.add_term(rule, z, layout.shape, self.depth(*application.args), requirement)
        return (t if application.sign > 0 else -t), depth

    def add_term(
        self, rule: Rule, z: Affine, shape: tuple[int, ...], depth: int, requirement: Requirement | None = None
    ) -> tuple[Affine, int]:
        """Return the rule's values and their depth. Of constants, they are enclosed at once."""
        if depth < 0 and not rule.is_constraint:
            values = rule.value(linear_maps.dense_values(z).moved(lambda end: end.reshape(shape)), matrices)
            return Affine.collected(np.arange(shape[0]), np.full(shape[0], ONE), values[:, 0], shape[0]), -1
        count = 0 if rule.is_constraint else shape[0]
        places = self.height + np.arange(z.height + count)
        columns = self.width + np.arange(count)
        t = Affine.selecting(columns, self.exact)
        self.height += len(places)
        self.width += count
        if z.height:
            slopes = places[: z.height].reshape(shape)
            self.terms.append(
                Term(rule, slopes, places[z.height :, None], columns[:, None], max(depth, 0), requirement)
            )
            self.rows += [z, -t]
        return t, depth + 1

    def quadratic_form(self, node: Any) -> tuple[Affine, int]:
        x, size = self.walk(node.args[0]), node.args[0].size
        if size > MAX_SIZE:
            raise Unsupported(f"quad_form has a rule only up to {MAX_SIZE:,} entries; write it as sum_squares(F @ x)")
        P = linear_maps.dense_values(linear_maps.symmetric_part(self.walk(node.args[1]), size))
        P = P.moved(lambda end: end.reshape(size, size))
        sign = -1 if P.middle.trace() < 0 else 1
        P, scale, least, error = semidefinite_form(P if sign > 0 else -P)
        self.backward_error = max(filter(None, (error, self.backward_error)), default=None)
        rows, columns = np.divmod(np.arange(size * size), size)
        product = Affine.collected(rows, columns, P.moved(np.ravel), size).after(x)
        rule = QuadraticForm(P, scale, least)
        t, depth = self.add_term(rule, Affine.stacked([x, product]), (1, 2 * size), self.depth(node.args[0]))
        return (t if sign > 0 else -t), depth
