"""Mehrotra's predictor-corrector method, whatever solves its equations.

Row i has a multiplier 0 ≤ aᵢ ≤ capᵢ with room uᵢ = capᵢ − aᵢ, a surplus zᵢ ≥ 0 and a slack sᵢ ≥ 0. The method follows
    q ∘ x + c = Aᵀa,      t − Ax − φ′(a) = s − z,      a ∘ z = u ∘ s = μ → 0.
A subclass of `Path` supplies the residuals, and solves Newton's equations. The same code runs in floats and in many
digits.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from robustsep.data.arrays import Array
from robustsep.solvers.run import Run

ROUGH = 1e-3  # an answer wanted only to this gap is a first guess, and not worth settling
MAX_STALLS = 12
HEADING = 0.7  # a row is heading for a bound if the predictor covers this share of the way there


class Direction(NamedTuple):
    x: Array
    a: Array
    z: Array
    s: Array
    multiplier: Array  # the cone's
    primal_step: Any
    dual_step: Any


def follow(path: "Path", run: Run) -> tuple[float, tuple[Array, ...]]:
    """Follow the path to run.tol, and settle there. Returns the relative gap, and x and a as `settle` gives them."""
    unit, tol = path.unit, run.tol
    gap, least_error, stalls = math.inf, math.inf, 0
    for _ in range(100 - int(2 * math.log2(unit))):
        value, error = path.value_and_error()
        gap = float(error / abs(value)) if value else math.inf
        if path.has_estimates():
            run.report(value - error, value + error)
        if path.has_no_loss():
            return 0.0, (path.x, 0 * path.a)
        comp = path.complementarity()
        is_rounding = path.infeasibility < unit and error > 0.9 * least_error and comp < unit**0.5 * path.first_comp
        stalls = stalls + 1 if is_rounding else 0
        least_error = min(least_error, error)
        is_closed = comp <= max(path.floor(), 1e-4 * tol * abs(value))
        if is_closed or stalls > MAX_STALLS or run.expired or not path.linearise():
            break
        if gap <= tol and path.infeasibility < unit**0.2:
            if run.tol >= ROUGH:
                return gap, (path.x, path.a)
            settled = path.settle()
            if settled is not None or tol < run.tol / 500:
                return gap, settled or (path.x, path.a)
            tol = min(tol, gap) / 30
        path.advance(min(0.01, max(gap, path.infeasibility, 1e-4)))
    path.value_and_error()
    settled = path.settle() if path.linearise() else None
    return gap, settled or (path.x, path.a)


class Path(ABC):
    """A point inside the bounds, and the steps that move it."""

    unit: float  # the precision of its numbers
    number: Callable[[Array], Array]
    is_curved: bool  # then the primal and the dual step must be equally long
    cones: Any = None
    scaling: Any
    multiplier = np.zeros(0)  # the cones'
    r: Array  # `value_and_error` sets these two
    dual_error: Array
    D: Array  # `linearise` sets it

    def begin(self, x: Array, a: Array, cap: Array, rows: int, distance: float) -> None:
        """Start from x and a, with slacks of `distance` times the mean residual of the first `rows` rows."""
        is_capped = np.asarray(cap, dtype=float) < np.inf
        self.capped = self.number(is_capped * 1.0)
        self.x, self.a = x, a
        self.u = np.where(is_capped, cap - a, self.number(np.ones(len(a))))
        r = self.row_residual(x, a, self.u)
        pad = self.number(np.array([np.abs(np.asarray(r, dtype=float)[:rows]).mean() or 1.0]))[0] * distance
        self.s = self.capped * (np.maximum(r, 0) + pad)
        self.z = np.maximum(-r, 0) + pad
        # Rows that stand for many others aim at a larger share of the gap.
        weight = np.asarray(a, dtype=float) ** 0.5
        self.share = self.number(weight / weight.mean())
        self.pairs = self.share @ (1 + self.capped) + (0 if self.cones is None else len(self.cones.heads))
        self.infeasibility = 1.0  # how much of the first dual residual is left
        self.first_comp = self.complementarity() / distance

    @abstractmethod
    def row_residual(self, x: Array, a: Array, u: Array) -> Array:
        """t − Ax − φ′(a)."""

    @abstractmethod
    def value_and_error(self) -> tuple[Any, Any]:
        """The Lagrangian, and about how far it can be from the optimum."""

    @abstractmethod
    def linearise(self) -> bool:
        """Factorise Newton's equations, if the numbers still allow it."""

    @abstractmethod
    def newton(self, D: Array, rows: Array, dual_error: Array, shift: Array) -> tuple[Array, Array, Array]:
        """dx, da and the cone multiplier's step, which take up `rows` and make the dual residual vanish."""

    @abstractmethod
    def settle(self) -> tuple[Array, ...] | None:
        """x and a with every row exactly at a bound or left free. None if it is too early."""

    def has_estimates(self) -> bool:
        """Whether the value and its error are worth reporting yet."""
        return self.infeasibility < 0.1

    def has_no_loss(self) -> bool:
        """Whether x is optimal as it stands, with a value of 0."""
        return False

    def floor(self) -> Any:
        """The complementarity below which only rounding is left. An optimum of 0 has no relative gap."""
        return self.unit**1.7 * self.first_comp

    def to_cone(self, x: Array) -> Array:
        return x[:0] if self.cones is None else self.cones.apply(x)

    def complementarity(self) -> Any:
        return self.a @ self.z + self.u @ self.s + self.to_cone(self.x) @ self.multiplier

    def heading(self) -> tuple[Array, Array]:
        """Which rows the predictor takes towards 0, and which towards their caps. It shows that in any units."""
        da = self.direction(0, 0, -self.multiplier, 0.0).a
        return -da / self.a > HEADING, self.capped * da / self.u > HEADING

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
        if self.is_curved:
            primal = dual = min(primal, dual)
        moved: tuple[Array, ...] = (self.x + primal * d.x, self.z + primal * d.z, self.s + primal * d.s)
        moved += (a + dual * d.a, u - dual * self.capped * d.a)
        self.x, self.z, self.s, self.a, self.u = map(self.number, moved)
        self.multiplier = self.multiplier + dual * d.multiplier
        self.infeasibility *= 1 - dual
