"""A trust region for losses whose curvature changes exponentially with a score, as the logistic one's does."""

from robustsep.data.arrays import Array

FIRST_REACH, GROWTH = 8.0, 2.0


class Reach:
    """How far one weight may move a score in a step. A rare feature's curvature alone would let it go far too far."""

    def __init__(self) -> None:
        self.size = FIRST_REACH

    def damping(self, violations: Array, largest: Array) -> Array:
        """Return the curvature to add for each weight, given its feature's largest entry. It is 0 at the minimum."""
        return abs(violations) * largest / self.size

    def follow(self, length: float) -> None:
        """Grow after a whole step, and shrink after one that the line search cut to this length."""
        self.size = self.size * GROWTH if length >= 1 else max(self.size * length / GROWTH, FIRST_REACH)
