"""The interior-point method for problems with few variables and any number of rows.

Eliminating the rows from Newton's equations leaves one small system, diag(q) + AᵀDA.
"""

import copy
import math
from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.factor import Factor
from robustsep.solvers.forms.iterate import Iterate
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.interior_point.by_features import FeatureFactor, can_eliminate
from robustsep.solvers.interior_point.by_rows import RowSystem, is_cheaper_by_rows
from robustsep.solvers.interior_point.lorentz import Scaling
from robustsep.solvers.interior_point.mehrotra import Path, follow
from robustsep.solvers.interior_point.program import Layout, Program
from robustsep.solvers.run import Run

MAX_REFINEMENTS = 10
DIVERGED = 1e5  # the growth of the dual residual at which refinement has failed


def interior_point(form: Form, run: Run, start: Iterate | None = None, distance: float = 1.0) -> Iterate:
    """Solve to run.tol, then settle each row at a bound or on the margin. It has no use for a start.

    The path begins with slacks of `distance` times the residuals. An optimum far beyond that is reached only slowly,
    while each factor of 100 too many costs one iteration.
    """
    layout = Layout(form)
    program = layout.program()
    kind = WideState if is_cheaper_by_rows(form) else NarrowState if can_eliminate(layout, program) else State
    gap, point = follow(kind(layout, program, distance), run)
    return layout.iterate(gap, *point)


class State(Path):
    def __init__(self, layout: Layout, program: Program, distance: float) -> None:
        self.layout, self.program, self.A = layout, program, program.A
        self.unit = layout.form.rows.unit
        self.number = program.A.data.number
        self.is_curved = bool(program.q.any() or program.entropic or program.kappa.any())
        self.cones = program.cones
        if self.cones is not None:
            self.multiplier = self.cones.first_multiplier(program.c - self.A.tdot(program.a0))
        self.begin(program.x0, program.a0, program.cap, self.A.data.n, distance)

    def settle(self) -> tuple[Array, ...] | None:
        return settle(self, self.unit)

    def has_estimates(self) -> bool:
        return bool(self.layout.form.hulls) or super().has_estimates()

    def row_residual(self, x: Array, a: Array, u: Array) -> Array:
        """t − Ax − φ′(a)."""
        r, m = self.program.t - self.A.dot(x) - self.program.kappa * a, self.program.entropic
        if m:
            r[:m] -= np.log(a[:m] / u[:m])
        return r

    def dual_residual(self, x: Array, a: Array, multiplier: Array) -> Array:
        return self.program.q * x + self.program.c - self.A.tdot(a) - self.from_cone(multiplier)

    def from_cone(self, v: Array) -> Any:
        return 0 if self.cones is None else self.cones.adjoint(v)

    def value_and_error(self) -> tuple[Any, Any]:
        """The Lagrangian, and about how far it can be from the optimum."""
        program, x, a, m = self.program, self.x, self.a, self.program.entropic
        self.r = self.row_residual(x, a, self.u)
        self.row_error, self.dual_error = self.r + self.z - self.s, self.dual_residual(x, a, self.multiplier)
        value = (program.q * x / 2 + program.c) @ x + a @ (self.r + program.kappa * a / 2)
        if m:
            value += program.cap[:m] @ np.log1p(a[:m] / self.u[:m])
        return value, self.complementarity() + abs(self.dual_error) @ abs(x) + abs(self.row_error) @ a

    def has_no_loss(self) -> bool:
        if not self.layout.form.penalty.is_absent or self.program.entropic:
            return False
        return bool(((self.r + self.program.kappa * self.a) < -1e-9).all())

    def linearise(self) -> bool:
        """Factorise the normal equations, if the numbers still allow it."""
        program, a, u, m = self.program, self.a, self.u, self.program.entropic
        stiffness = program.kappa + self.z / a + self.s / u
        if m:
            stiffness[:m] += 1 / a[:m] + 1 / u[:m]
        return self.factorise(1 / stiffness)

    def factorise(self, D: Array) -> bool:
        program, self.D = self.program, D
        H = self.A.gram(D)
        H.flat[:: len(H) + 1] += program.q
        if self.cones is not None:
            if not (self.cones.is_inside(self.to_cone(self.x)) and self.cones.is_inside(self.multiplier)):
                return False
            self.scaling = Scaling(self.cones, self.to_cone(self.x), self.multiplier)
            self.scaling.add_to(H)
        self.solve: Any = self.A.data.factorise(H)
        if self.solve is not None and self.solve.least_pivot < 1e-12 and self.A.is_cheap_to_write_out:
            self.solve = Factor.from_root(self._root())
        return self.solve is not None

    def _root(self) -> Array:
        """A matrix whose Gram matrix is that of the normal equations, with twice their digits."""
        parts = [self.A.written_out() * np.sqrt(self.D)[:, None], np.diag(np.sqrt(self.program.q))]
        return np.vstack(parts if self.cones is None else [*parts, self.scaling.root()])

    def newton(self, D: Array, rows: Array, dual_error: Array, shift: Array) -> tuple[Array, Array, Array]:
        """dx, da = D (rows − A dx), and the cone multiplier's step, such that the dual residual vanishes."""
        dx = self.solve(self.A.tdot(D * rows) + self.from_cone(shift) - dual_error)
        return (
            dx,
            D * (rows - self.A.dot(dx)),
            shift if self.cones is None else shift - self.scaling.weigh(self.to_cone(dx)),
        )


class NarrowState(State):
    """The same steps, from a system without the variables u ≥ |w|."""

    def factorise(self, D: Array) -> bool:
        self.D, self.solve = D, FeatureFactor(self.layout, self.program, D)
        return self.solve.solve is not None


class WideState(State):
    """The same steps, from a system with one unknown for each row."""

    def __init__(self, layout: Layout, program: Program, distance: float) -> None:
        super().__init__(layout, program, distance)
        self.system = RowSystem(program, layout.p)

    def factorise(self, D: Array) -> bool:
        self.D, self.solve = D, self.system.factorised(D)
        return self.solve is not None

    def newton(self, D: Array, rows: Array, dual_error: Array, shift: Array) -> tuple[Array, Array, Array]:
        is_moving = D > 0  # `settle` holds the other rows still
        dx, da = self.solve.newton(rows * is_moving, dual_error)
        return dx, da * is_moving, shift


def settle(state: State, unit: float) -> tuple[Array, Array, Array] | None:
    """x and a with every row exactly at a bound or left free, and which rows are free. None if it is too early.

    The predictor shows where each row is heading, in any units. With the others fixed, the free rows are then
    brought onto the margin, which is exact if the guess was right. If not, they keep their residuals.
    """
    program, A, noise = state.program, state.A, unit**0.6
    can_settle = np.arange(len(state.a)) >= program.entropic
    at_zero, at_cap = (can_settle & is_heading for is_heading in state.heading())
    is_free = ~(at_zero | at_cap)
    fixed = copy.copy(state)
    if not fixed.factorise(state.D * np.where(is_free, 1, 1e-5)):  # the rest only keep the system regular
        return None
    D, start = state.D * is_free, np.where(at_cap, program.cap, state.a * is_free)
    first_error = abs(state.dual_residual(state.x, start, state.multiplier)).max()
    tolerable = max(first_error, unit * abs(program.q * state.x + program.c).max())
    for kept in (state.r * ~can_settle, state.r):
        x, a, multiplier = state.x, start, state.multiplier
        last_error = math.inf
        for count in range(MAX_REFINEMENTS):  # D magnifies the rows' rounding, so after two steps mend the dual alone
            dual_error = state.dual_residual(x, a, multiplier)
            error = abs(dual_error).max() if count > 2 else math.inf
            if count > 3 and not error < last_error / 2:
                break
            rows = state.r - kept - A.dot(x - state.x) - program.kappa * (a - state.a) if count < 2 else 0 * a
            dx, da, dm = fixed.newton(D, rows, dual_error, 0 * multiplier)
            x, a, multiplier = x + dx, a + da, multiplier + dm
            last_error = error
        if error > DIVERGED * tolerable:  # the free rows do not fix x, so that the system was singular
            x, a = state.x, start
        r = state.r - A.dot(x - state.x) + program.kappa * state.a
        inside = np.minimum(np.maximum(a, 0 * a), program.cap)
        is_misplaced = np.maximum(r * at_zero, -r * at_cap).max() > noise * abs(state.r).max()
        if (abs(inside - a) <= noise * abs(a[: A.data.n]).max()).all() and not is_misplaced:
            return x, inside * (inside > unit**0.9 * state.a), is_free
    return None
