"""Linear algebra from products alone."""

from collections.abc import Callable

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.clock import keep_time

Operator = Callable[[Array], Array]


def conjugate_gradients(times: Operator, inverse: Operator, g: Array, accuracy: float, most: int) -> tuple[Array, int]:
    """Solve H x = g until the residual is `accuracy` of what it was, with the preconditioner `inverse`.

    Returns x and the number of products, which is `most` if it did not get there sooner.
    """
    x = np.zeros(g.shape)
    residual = g.copy()
    direction = inverse(residual)
    size = first_size = np.vdot(residual, direction)
    for count in range(1, most):
        keep_time()
        product = times(direction)
        bend = np.vdot(direction, product)
        if not bend > 0:
            return x, count
        x += size / bend * direction
        residual = residual - size / bend * product
        preferred = inverse(residual)
        before, size = size, np.vdot(residual, preferred)
        if size <= accuracy**2 * first_size:
            return x, count
        direction = preferred + size / before * direction
    return x, most


def largest_eigenvalue(times: Operator, size: int, steps: int) -> float:
    """Estimate that of a positive semidefinite operator, from below, by the power method."""
    u = np.random.default_rng(0).normal(size=size)
    for _ in range(steps):
        u = times(u / (np.linalg.norm(u) or 1))
    return float(np.linalg.norm(u))
