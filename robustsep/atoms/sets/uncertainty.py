"""What every kind of uncertainty set provides. Row i may lie anywhere in xᵢ + Uᵢ.

In the primal, a row's margin falls by the support function of its set. In the dual the adversary moves the rows, which
adds m = Σ αᵢyᵢuᵢ to v = Σ αᵢyᵢxᵢ. Radii are 2-D arrays that broadcast against X, and are never expanded to its shape.

The checker allows for a sum of n or p terms of one sign in `support_function` and `total_moves`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from robustsep.atoms.lifting import Lifting
from robustsep.atoms.rounding import Rounding
from robustsep.data.arrays import Array, as_numbers
from robustsep.data.errors import InputError


class Moves(NamedTuple):
    """Feature by feature, m can be made at most `low`, at least `high`, or anything from `low` to `high`."""

    low: Array
    high: Array


class Uncertainty(ABC):
    # 1 or 2, where the support function is that norm of the radii times w. Separability and PDHG need it.
    norm: ClassVar[int | None] = None
    is_along_axes: ClassVar[bool] = True  # whether a move stays in the set when any of its entries shrinks

    @property
    @abstractmethod
    def radii(self) -> tuple[Array, ...]:
        """One array, or for sets that are not symmetric those below and above."""

    @abstractmethod
    def with_radii(self, change: Callable[[Array], Array]) -> "Uncertainty":
        """Return sets of the same kind, with `change` applied to each array of radii."""

    def of_rows(self, rows: Array) -> "Uncertainty":
        return self.with_radii(lambda rho: rho[rows] if len(rho) > 1 else rho)

    def of_columns(self, columns: Array) -> "Uncertainty":
        return self.with_radii(lambda rho: rho[:, columns] if rho.shape[1] > 1 else rho)

    @property
    def half_widths(self) -> Array:
        """The radii about the sets' centres."""
        return self.radii[0] if len(self.radii) == 1 else (self.radii[0] + self.radii[1]) / 2

    @property
    def centres(self) -> Array | None:
        """How far each set's centre is from its row, if any is off."""
        return None if len(self.radii) == 1 else (self.radii[1] - self.radii[0]) / 2

    @property
    def varies_by_cell(self) -> bool:
        """Whether the sets differ in shape. If not, each is a multiple of one set."""
        return 1 not in self.half_widths.shape

    def factors(self, n: int, p: int) -> tuple[Array, Array]:
        """Return the half-widths of sets of one shape, as a factor for each row and a factor for each feature."""
        rho = self.half_widths
        return (np.ones(n), rho[0]) if rho.shape[1] > 1 else (np.ones(n) * rho[:, 0], np.ones(p))

    def uncertain_features(self, p: int) -> Array:
        return np.broadcast_to(self.radii[0].any(axis=0) | self.radii[-1].any(axis=0), p)

    @property
    def is_rotation_invariant(self) -> bool:
        return False

    @abstractmethod
    def expression(self, w: Any, y: Array) -> Any:
        """Return the support function, in CVXPY."""

    @abstractmethod
    def dual(self, alpha: Any, y: Array, p: int) -> tuple[Any, list[Any]]:
        """Return m and the constraints on it, in CVXPY."""

    @abstractmethod
    def support_function(self, w: Array, y: Array) -> Array:
        """Return the most that each row's margin can fall: max over u of −y wᵀu."""

    def support_at_most(self, w: Array, y: Array, rounding: Rounding) -> Array:
        """Return the support function, raised by whatever cancellation or underflow may have taken from it."""
        return self.support_function(w, y)

    @abstractmethod
    def worst_move(self, w: Array, y: Array) -> Array:
        """Return the u that attains the support function, for each row."""

    def total_worst_move(self, alpha: Array, y: Array, w: Array) -> Array:
        """Return m where every row has made its worst move, for symmetric sets."""
        if self.varies_by_cell:
            return (alpha * y) @ self.worst_move(w, y)
        by_row, by_feature = self.factors(len(y), len(w))
        one_set = self.with_radii(lambda rho: by_feature[None] if rho.shape[1] > 1 else np.ones((1, 1)))
        return (alpha @ by_row) * one_set.worst_move(w, np.ones(1))[0]

    @abstractmethod
    def total_moves(self, alpha: Array, y: Array, aim: Array, w: Array, l2: float, rounding: Rounding) -> Moves:
        """Return values of m that come about as near `aim` as any. This is the projection, and the dual's repair.

        Any answer gives a valid bound. As a guide: at the optimum, `aim` is beyond m by l2 · w.
        """

    def convexity_error(self, rounding: Rounding) -> float | None:
        """Return the share by which the data of the sets may have to change for them to be convex, if any."""
        return None

    def lift(self, lifting: Lifting, size: int, axes: Array, price: float) -> None:
        """State that x[size] is at least the support function of the one set with these axes. `price` is its guess."""
        raise NotImplementedError

    def kinked_features(self, p: int) -> Array:
        """Say for which features `lift` needs a variable for |wⱼ|."""
        return np.zeros(p, bool)

    def scatter(self, basis: Array) -> Array | None:
        """For ellipsoids, return each set's matrix in the span of `basis`, so that its shadow can be drawn."""
        return None


def as_radii(rho: Any, name: str, shape: tuple[int, int]) -> Array:
    """Validate the sizes of error bars, and return them as a 2-D array."""
    if rho is None:
        raise InputError(f"{name}, the size of the error bars, is needed.")
    radii = np.atleast_2d(as_numbers(rho, name))
    n, p = shape
    if radii.shape not in ((1, 1), (1, p), (n, 1), (n, p)):
        raise InputError(
            f"{name} has shape {np.shape(rho)}. Give a number, or one for each feature ({p},), "
            f"row ({n}, 1) or cell ({n}, {p})."
        )
    if radii.min() < 0:
        row, column = np.argwhere(radii < 0)[0]
        where = f" in row {row}" if len(radii) > 1 else ""
        where += f" in column {column}" if radii.shape[1] > 1 else ""
        raise InputError(f"{name} is negative ({radii[row, column]:g}){where}; an error bar is a length.")
    return radii


def times(rho: Array, v: Any) -> Any:
    """Return rho @ v, where a single column stands for every column. For NumPy and CVXPY alike."""
    return rho[:, 0] * v.sum() if rho.shape[1] == 1 else rho @ v


def weighted_sum(alpha: Any, rho: Array) -> Any:
    """Return αᵀ rho, where a single row stands for every row."""
    return times(rho.T, alpha)
