"""What is known of one convex function f in a user's problem. A concave atom is the negative of one.

A rule acts on each row of a matrix z. In the dual, a row has a weight λ ≥ 0 and a slope u, and by Fenchel's inequality

    λ f(z) ≥ uᵀz − conjugate(λ, u),    where conjugate(λ, u) = λ f*(u / λ).

A constraint is a function that is 0 or infinite. It has a slope, which is its multiplier, and no weight.

A proof rests on `value`, `room`, `conjugate`, `total` and `recession`, which work on intervals and return columns.
The other methods only propose or print.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np

from robustsep.data.arrays import Array

if TYPE_CHECKING:
    from robustsep.atoms.tree.graph import Graph, Linear
    from robustsep.checker.tree.intervals import Interval


class Matrices(Protocol):
    """What a rule may ask of the checker about one matrix. The rounding analysis stays with the checker."""

    def least_eigenvalue(self, A: Interval) -> Interval: ...

    def semidefinite_room(self, A: Interval) -> Interval: ...

    def spectral_and_nuclear(self, A: Interval) -> tuple[Interval, Interval]: ...

    def log_determinant(self, A: Interval) -> Interval: ...


class Total(NamedTuple):
    """An equality in the conjugate's domain: the slopes at `places` add up to `factor` times the weight."""

    places: Array
    factor: float


class Wording(NamedTuple):
    """The conjugate and its domain in a lecture's notation.

    {u} and {l} stand for the slope and the weight, {ui} and {li} for one entry of each, and {u0} and {u1} for the
    slopes of the first and the last argument. {size} is u where its sign is of no account, {minus} and {minus_i} are
    −u, {sum} is Σ uᵢ and {squares} is Σ uᵢ²/λᵢ. {over} and {times} divide and multiply by the weight, unless it is 1.
    """

    conjugate: str = ""
    domain: tuple[str, ...] = ()
    factor: float = 1.0  # of the conjugate


class Rule(ABC):
    is_constraint: ClassVar[bool] = False
    has_domain: ClassVar[bool] = False  # whether f is infinite somewhere

    @abstractmethod
    def value(self, z: Interval, matrices: Matrices) -> Interval:
        """Enclose f of each row, or raise Outside."""

    def room(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval | None:
        """Return about how far each slope can move within the conjugate's domain, or None if there is no limit.

        The slopes are in the domain where no `lo` is negative.
        """
        return None

    def conjugate(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval | None:
        """Bound the conjugate of each row from above, within its domain. None stands for 0."""
        return None

    def total(self, width: int) -> Total | None:
        return None

    def recession(self, z: Interval, matrices: Matrices) -> Interval:
        """Enclose how fast f can grow along the direction z. For a norm or a cone, that is f itself."""
        return self.value(z, matrices)

    def repair(self, weight: Array, u: Array, margin: float) -> Array:
        """Move slopes into the domain, and keep a share `margin` away from any limit that depends on the weight."""
        return u

    def violation(self, z: Array) -> Array:
        """Return by how much each row breaks a constraint."""
        raise NotImplementedError

    @abstractmethod
    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        """State f(z) ≤ t in cones, for a solver."""

    @abstractmethod
    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        """Return the sum of the conjugates and their domain but for `total`, in CVXPY. `weight` is a column."""

    @abstractmethod
    def wording(self) -> Wording: ...


def across(weight: Any, u: Any) -> Any:
    """Repeat a column of weights for each slope, in CVXPY."""
    return weight if u.shape[1] == 1 else weight @ np.ones((1, u.shape[1]))
