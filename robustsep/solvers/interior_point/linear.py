"""Mehrotra's predictor-corrector method, for problems with few variables and any number of rows.

Row i has a multiplier 0 ≤ aᵢ ≤ capᵢ with room uᵢ = capᵢ − aᵢ, a surplus zᵢ ≥ 0 and a slack sᵢ ≥ 0. The method follows
    q ∘ x + c = Aᵀa,      t − Ax − φ′(a) = s − z,      a ∘ z = u ∘ s = μ → 0.
Eliminating the rows leaves one small system, diag(q) + AᵀDA. The same code runs in floats and in many digits.
"""

import copy
import math
from typing import Any, NamedTuple

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.factor import Factor
from robustsep.solvers.forms.linear import Form, Iterate
from robustsep.solvers.interior_point.by_features import FeatureFactor, can_eliminate
from robustsep.solvers.interior_point.by_rows import RowSystem, is_cheaper_by_rows
from robustsep.solvers.interior_point.lorentz import Scaling
from robustsep.solvers.interior_point.program import Layout, Program
from robustsep.solvers.run import Run

ROUGH = 1e-3  # an answer wanted only to this gap is a first guess, and not worth settling
MAX_REFINEMENTS = 10


class Direction(NamedTuple):
    x: Array
    a: Array
    z: Array
    s: Array
    multiplier: Array  # the cone's
    primal_step: Any
    dual_step: Any


def interior_point(form: Form, run: Run, start: Iterate | None = None, distance: float = 1.0) -> Iterate:
    """Solve to run.tol, then settle each row at a bound or on the margin. It has no use for a start.

    The path begins with slacks of `distance` times the residuals. An optimum far beyond that is reached only slowly,
    while each factor of 100 too many costs one iteration.
    """
    layout = Layout(form)
    program = layout.program()
    kind = WideState if is_cheaper_by_rows(form) else NarrowState if can_eliminate(layout, program) else State
    state = kind(layout, program, distance)
    unit = form.rows.unit
    first_comp = state.complementarity() / distance
    floor = unit**1.7 * first_comp  # an optimum of 0 has no relative gap
    gap, tol, least_error, stalls = math.inf, run.tol, math.inf, 0
    for _ in range(100 - int(2 * math.log2(unit))):
        value, error = state.value_and_error()
        gap = float(error / abs(value)) if value else math.inf
        if form.hulls or state.infeasibility < 0.1:
            run.report(value - error, value + error)
        if form.penalty.is_absent and not state.program.entropic and state.has_no_loss():
            return layout.iterate(0.0, state.x, 0 * state.a)
        comp = state.complementarity()
        is_rounding = state.infeasibility < unit and error > 0.9 * least_error and comp < unit**0.5 * first_comp
        least_error, stalls = min(least_error, error), (stalls + 1) * is_rounding
        if comp <= max(floor, 1e-4 * tol * abs(value)) or stalls > 12 or run.expired or not state.linearise():
            break
        if gap <= tol and state.infeasibility < unit**0.2:
            if run.tol >= ROUGH:
                return layout.iterate(gap, state.x, state.a)
            if (settled := settle(state, unit)) is not None or tol < run.tol / 500:
                return layout.iterate(gap, *settled or (state.x, state.a))
            tol = min(tol, gap) / 30
        state.advance(min(0.01, max(gap, state.infeasibility, 1e-4)))
    state.value_and_error()
    settled = settle(state, unit) if state.linearise() else None
    return layout.iterate(gap, *settled or (state.x, state.a))


class State:
    def __init__(self, layout: Layout, program: Program, distance: float) -> None:
        self.layout, self.program, self.A = layout, program, program.A
        self.cones = program.cones
        number = self.number = program.A.data.number
        is_capped = np.asarray(program.cap, dtype=float) < np.inf
        self.capped = number(is_capped * 1.0)
        self.x, self.a = program.x0, program.a0
        self.u = np.where(is_capped, program.cap - self.a, number(np.ones(len(is_capped))))
        r = self.row_residual(self.x, self.a, self.u)
        pad = number(np.array([np.abs(np.asarray(r, dtype=float)[: self.A.data.n]).mean() or 1.0]))[0] * distance
        self.s = self.capped * (np.maximum(r, 0) + pad)
        self.z = np.maximum(-r, 0) + pad
        # Rows that stand for many others aim at a larger share of the gap.
        weight = np.asarray(self.a, dtype=float) ** 0.5
        self.share = number(weight / weight.mean())
        self.pairs = self.share @ (1 + self.capped) + (0 if self.cones is None else len(self.cones.heads))
        self.multiplier = np.zeros(0)
        if self.cones is not None:
            self.multiplier = self.cones.first_multiplier(program.c - self.A.tdot(self.a))
        self.infeasibility = 1.0  # how much of the first dual residual is left

    def row_residual(self, x: Array, a: Array, u: Array) -> Array:
        """t − Ax − φ′(a)."""
        r, m = self.program.t - self.A.dot(x) - self.program.kappa * a, self.program.entropic
        if m:
            r[:m] -= np.log(a[:m] / u[:m])
        return r

    def dual_residual(self, x: Array, a: Array, multiplier: Array) -> Array:
        return self.program.q * x + self.program.c - self.A.tdot(a) - self.from_cone(multiplier)

    def to_cone(self, x: Array) -> Array:
        return x[:0] if self.cones is None else self.cones.apply(x)

    def from_cone(self, v: Array) -> Any:
        return 0 if self.cones is None else self.cones.adjoint(v)

    def complementarity(self) -> Any:
        return self.a @ self.z + self.u @ self.s + self.to_cone(self.x) @ self.multiplier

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

    def direction(self, z_aim: Any, s_aim: Any, shift: Array, caution: float) -> Direction:
        """The step towards a ∘ z = a ∘ z_aim and u ∘ s = u ∘ s_aim, stopping short of the boundary by `caution`."""
        dx, da, dm = self.newton(self.D, self.r + (z_aim - s_aim), self.dual_error, shift)
        a_rate, u_rate = da / self.a, self.capped * da / self.u
        dz, ds = z_aim - self.z * (1 + a_rate), s_aim - self.s * (1 - u_rate)
        primal = -min((dz / self.z).min(), (ds / (self.s + (1 - self.capped))).min())
        dual = max(-a_rate.min(), u_rate.max())
        if self.cones is not None:
            primal = max(primal, self.cones.closing_rate(self.to_cone(self.x), self.to_cone(dx)))
            dual = max(dual, self.cones.closing_rate(self.multiplier, dm))
        steps = (1 / max(1, float(rate) / (1 - caution)) for rate in (primal, dual))
        return Direction(dx, da, dz, ds, dm, *steps)

    def advance(self, caution: float) -> None:
        """One predictor and one corrector."""
        a, u, comp = self.a, self.u, self.complementarity()
        d = self.direction(0, 0, -self.multiplier, 0.0)
        step = min(d.primal_step, d.dual_step)
        after = (a + d.dual_step * d.a) @ (self.z + d.primal_step * d.z)
        after += (u - d.dual_step * d.a) @ (self.s + d.primal_step * d.s)
        after += self.to_cone(self.x + d.primal_step * d.x) @ (self.multiplier + d.dual_step * d.multiplier)
        mu = min(1.0, float(after / comp)) ** 2 * comp / self.pairs
        trust = min(1.0, 2 * step) ** 0.5  # a full correction after a short predictor jams the method
        aim, correction = mu * self.share, trust * d.a
        shift = self.multiplier
        if self.cones is not None:
            shift, caution = self.scaling.shift(mu, trust * self.to_cone(d.x), d.multiplier), 0.01
        d = self.direction((aim - correction * d.z) / a, self.capped * (aim + correction * d.s) / u, shift, caution)
        primal, dual = d.primal_step, d.dual_step
        if self.program.q.any() or self.program.entropic or self.program.kappa.any():
            primal = dual = min(primal, dual)
        moved: tuple[Array, ...] = (self.x + primal * d.x, self.z + primal * d.z, self.s + primal * d.s)
        moved += (a + dual * d.a, u - dual * self.capped * d.a)
        self.x, self.z, self.s, self.a, self.u = map(self.number, moved)
        self.multiplier = self.multiplier + dual * d.multiplier
        self.infeasibility *= 1 - dual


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
    da = state.direction(0, 0, -state.multiplier, 0.0).a
    can_settle = np.arange(len(da)) >= program.entropic
    at_zero, at_cap = (can_settle & (rate > 0.7) for rate in (-da / state.a, state.capped * da / state.u))
    is_free = ~(at_zero | at_cap)
    fixed = copy.copy(state)
    if not fixed.factorise(state.D * np.where(is_free, 1, 1e-5)):  # the rest only keep the system regular
        return None
    D, start = state.D * is_free, np.where(at_cap, program.cap, state.a * is_free)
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
        r = state.r - A.dot(x - state.x) + program.kappa * state.a
        inside = np.minimum(np.maximum(a, 0 * a), program.cap)
        is_misplaced = np.maximum(r * at_zero, -r * at_cap).max() > noise * abs(state.r).max()
        if (abs(inside - a) <= noise * abs(a[: A.data.n]).max()).all() and not is_misplaced:
            return x, inside * (inside > unit**0.9 * state.a), is_free
    return None
