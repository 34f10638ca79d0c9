"""Limits lower ≤ w ≤ upper, on top of any penalty.

The bounds have multipliers z, which take a share of v. For every z, the conjugate is at most
    R*(v − z) + Σ max(lowerⱼ zⱼ, upperⱼ zⱼ).
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.lifting import Lifting
from robustsep.atoms.penalties.penalty import BYTES_PER_FEATURE, Face, Penalty, Projection
from robustsep.atoms.rounding import Rounding
from robustsep.data.arrays import LARGEST_VALUE, Array
from robustsep.data.errors import InputError, require_memory

MAX_ALTERNATIONS = 500


class Bounded(Penalty):
    is_bounded = True

    def __init__(self, inner: Penalty, lower: Array, upper: Array) -> None:
        self.inner = inner
        self.lower = lower
        self.upper = upper
        self.norm_weight = inner.norm_weight
        self.l2 = inner.l2
        self.is_separable = inner.is_separable

    def expression(self, w: Any) -> Any:
        return self.inner.expression(w)

    def constraints(self, w: Any) -> list[Any]:
        return [(side * w[j] <= side * limit).set_label(label) for label, side, j, limit in self._finite_sides()]

    def dual(self, v: Any) -> tuple[Any, list[Any]]:
        price = 0
        signs = []
        for label, side, features, limit in self._finite_sides():
            z = cp.Variable(len(features), name=f"z_{label}")
            v = v - side * _spread(features, len(self.lower)) @ z
            price += side * limit @ z
            signs.append(z >= 0)
        conjugate, constraints = self.inner.dual(v)
        return conjugate + price, constraints + signs

    def _finite_sides(self) -> list[tuple[str, int, Array, Array]]:
        """Return each side's label and sign, the features that it limits, and their limits."""
        sides = []
        for label, side, limits in (("lower", -1, self.lower), ("upper", 1, self.upper)):
            features = np.flatnonzero(np.isfinite(limits))
            if len(features):
                sides.append((label, side, features, limits[features]))
        return sides

    def terms(self, w: Array) -> Array:
        return self.inner.terms(w)

    def value_at_most(self, w: Array, rounding: Rounding) -> float:
        return self.inner.value_at_most(w, rounding)

    def norm_change(self, before: Array, after: Array) -> float:
        return self.inner.norm_change(before, after)

    def dual_norm(self, v: Array) -> float:
        return self.inner.dual_norm(v)

    def dual_norm_at_most(self, v: Array, error: Any, rounding: Rounding) -> float:
        return self.inner.dual_norm_at_most(v, error, rounding)

    def conjugate_terms(self, v: Array) -> Array:
        return self.inner.conjugate_terms(v)

    def within_bounds(self, w: Array) -> Array:
        return np.minimum(np.maximum(w, self.lower), self.upper)

    def absorb(self, low: Array, high: Array, w: Array, spare: float) -> tuple[Array, Array, Array]:
        aim, uses_lower, uses_upper = self._in_use(low, high, w, spare)
        floor = np.where(uses_lower, aim, -np.inf)
        ceiling = np.where(uses_upper, aim, np.inf)
        left = [np.clip(end, floor, ceiling) for end in (low, high)]
        # The price is convex in v, so it is greatest at an end.
        prices = [
            np.where(z < 0, self.lower, np.where(z > 0, self.upper, 0)) * z for z in (low - left[0], high - left[1])
        ]
        return left[0], left[1], np.maximum(*prices)

    def held_by_bounds(self, v: Array, error: Array, w: Array, spare: float) -> Array:
        _, uses_lower, uses_upper = self._in_use(v - error, v + error, w, spare)
        is_held = uses_lower & (v < 0) | uses_upper & (v > 0)
        # Restoring the other features' equalities moves v by about as much as they are violated.
        sizes = abs(v) / np.maximum(error, 1e-300)
        return uses_lower & uses_upper | is_held & (sizes > 100 * sizes[~is_held].max(initial=1))

    def _in_use(self, low: Array, high: Array, w: Array, spare: float) -> tuple[Array, Array, Array]:
        """Return what the penalty would have v be, and which bounds are so near w that using them costs under `spare`.

        Leaving a bound out only relaxes the problem, so any choice gives a valid lower bound.
        """
        aim = self.inner.nearest_subgradient(np.zeros(len(w)), w)
        push = np.maximum(abs(low - aim), abs(high - aim))
        each = spare / len(w)
        with np.errstate(invalid="ignore"):  # no push against an infinite bound
            is_near = [(push * room <= each) & np.isfinite(room) for room in (w - self.lower, self.upper - w)]
        return aim, is_near[0], is_near[1]

    def prox(self, z: Array, step: Any) -> Array:
        if self.is_separable:
            return self.within_bounds(self.inner.prox(z, step))
        share = z - self.within_bounds(z)  # the bounds' share of the move, by Dykstra's alternation
        for _ in range(MAX_ALTERNATIONS):
            moved = self.inner.prox(z - share, step) + share
            before, share = share, moved - self.within_bounds(moved)
            if abs(share - before).max() <= 1e-13 * abs(z).max():
                break
        return self.within_bounds(moved)

    def common_steps(self, steps: Array) -> Array:
        return self.inner.common_steps(steps)

    def nearest_subgradient(self, v: Array, w: Array) -> Array:
        low, high, _ = self.absorb(v, v, w, 1e-9 * float(abs(v) @ abs(w)))
        return v - low + self.inner.nearest_subgradient(low, w)

    def onto_dual_ball(self, T: Array) -> Projection:
        return self.inner.onto_dual_ball(T)

    def without_negligible(self, w: Array, sizes: Array, least: float) -> Array:
        w = self.within_bounds(self.inner.without_negligible(w, sizes, least))
        nearest = np.where(w - self.lower < self.upper - w, self.lower, self.upper)
        return np.where(np.isfinite(nearest) & (abs(w - nearest) * np.maximum(sizes, 1e-300) <= least), nearest, w)

    def face(self, w: Array) -> Face:
        face = self.inner.face(w)
        is_held = (w <= self.lower) | (w >= self.upper)
        low = np.where(is_held, w, np.maximum(face.low, self.lower))
        high = np.where(is_held, w, np.minimum(face.high, self.upper))
        return face._replace(low=low, high=high)

    def kinked_features(self, p: int) -> Array:
        return self.inner.kinked_features(p)

    def lift(self, lifting: Lifting) -> None:
        self.inner.lift(lifting)
        sizes = lifting.feature_sizes()  # so that these rows are in the units of the scores too
        for _, side, features, limit in self._finite_sides():
            target = -side * limit * sizes[features]
            lifting.add_rows([(-side * sizes[features], features)], target, lifting.typical_price / (1 + abs(target)))

    def of_columns(self, columns: Array) -> "Bounded":
        return Bounded(self.inner.of_columns(columns), self.lower[columns], self.upper[columns])


def bounded(penalty: Penalty, bounds: Any, p: int) -> Penalty:
    """Return the penalty within `bounds`, a pair of numbers or of one number for each feature. None is no limit."""
    if bounds is None:
        return penalty
    lower, upper = limits_of(bounds, p)
    return Bounded(penalty, lower, upper) if np.isfinite(np.r_[lower, upper]).any() else penalty


def limits_of(bounds: Any, p: int) -> tuple[Array, Array]:
    """Validate `bounds`, and return each feature's lower and upper limit."""
    if not (isinstance(bounds, list | tuple) or np.ndim(bounds)) or len(bounds) != 2:
        raise InputError("bounds must be a pair (lower, upper), each a number or one number for each feature.")
    require_memory(BYTES_PER_FEATURE * p, f"A problem with bounds on {p:,} weights", "Leave out empty columns.")
    lower = _limits(bounds[0], "lower", -np.inf, p)
    upper = _limits(bounds[1], "upper", np.inf, p)
    for j in np.flatnonzero((lower > upper) | (lower == np.inf) | (upper == -np.inf))[:1]:
        raise InputError(f"bounds leave no room for feature {j}: its weight must be from {lower[j]:g} to {upper[j]:g}.")
    return lower, upper


def _limits(given: Any, side: str, no_limit: float, p: int) -> Array:
    if isinstance(given, list | tuple):
        given = [no_limit if limit is None else limit for limit in given]
    try:
        limits = np.array(no_limit if given is None else given, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"The {side} bounds must be numbers.") from None
    if limits.shape not in ((), (p,)):
        raise InputError(f"The {side} bounds must be a number or have shape ({p},), not {limits.shape}.")
    if not ((abs(limits) <= LARGEST_VALUE) | np.isinf(limits)).all():
        raise InputError(f"The {side} bounds must be infinite or at most {LARGEST_VALUE:g} in size, with no NaN.")
    return np.broadcast_to(limits, p)


def _spread(features: Array, p: int) -> Any:
    return sp.eye_array(p, format="csc")[:, features]
