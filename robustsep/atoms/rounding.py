"""What an atom may ask of the checker, where its own formula could lose digits. The analysis stays with the checker."""

from typing import Any, Protocol

from robustsep.data.arrays import Array


class Rounding(Protocol):
    def total(self, terms: Array) -> float:
        """Add up terms of one sign, within the checker's allowance."""

    def group_norms_at_most(self, v: Array, group: Array) -> Array:
        """Bound the 2-norm of each group of columns."""

    def matrix_norms_at_most(self, A: Array, error: Any = 0.0) -> tuple[float, float]:
        """Bound the spectral and the nuclear norm of any matrix within `error` of A."""

    def quadratic_form(self, S: Array) -> Any:
        """Return S, proved semidefinite: its `backward_error`, `norm_at_most(w)` and `box_inside(radius, d)`."""
