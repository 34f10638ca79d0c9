"""Compiled steps of the active-set method, on a Cholesky factor RᵀR that gains and loses one feature at a time.

`order` lists the features of the factor, and then −1. The matrix is H + l2 I, and `descent` is minus the gradient of
its quadratic.
"""

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.jit import compiled

DAMPING = 1e-12  # of the diagonal, for dependent columns
MAX_ROUNDS = 500
MIN_JOINING = 6  # features in a round, and an eighth of those that are in


@compiled
def minimise(H: Array, l1: float, l2: float, w: Array, descent: Array, R: Array, order: Array, enough: float) -> None:
    """Minimise the quadratic plus l1 ‖w‖₁ in place, until no feature violates optimality by more than `enough`."""
    count = np.count_nonzero(order >= 0)
    signs = np.sign(w)
    is_missing = w != 0
    is_missing[order[:count]] = False
    for j in np.flatnonzero(is_missing):
        count = _append(H, l2, R, order, count, j)
    for _ in range(MAX_ROUNDS):
        before = w.copy()
        count = _minimise_on_face(l1, w, signs, descent, R, order, count)
        for j in np.flatnonzero(w != before):
            _subtract(descent, w[j] - before[j], H[j])
            descent[j] -= l2 * (w[j] - before[j])
        excess = np.where(signs == 0, np.abs(descent) - l1, 0.0)
        wanting = np.flatnonzero(excess > enough)
        if not len(wanting) or count == len(order):
            return
        for _ in range(min(len(wanting), MIN_JOINING + count // 8, len(order) - count)):
            j = wanting[excess[wanting].argmax()]
            excess[j] = 0.0
            signs[j] = np.sign(descent[j])
            count = _append(H, l2, R, order, count, j)


@compiled
def _minimise_on_face(l1: float, w: Array, signs: Array, descent: Array, R: Array, order: Array, count: int) -> int:
    """Take Newton's steps with the signs held. A weight that reaches 0 leaves. Return how many stay."""
    rest = descent - l1 * signs
    while count:
        step = rest[order[:count]]
        _forward(R, step)
        _backward(R, step)
        reach = np.full(count, np.inf)
        for i in range(count):
            j = order[i]
            if signs[j] * (w[j] + step[i]) <= 0:
                reach[i] = -w[j] / step[i] if step[i] else 0.0
        length = min(reach.min(), 1.0)
        for i in range(count - 1, -1, -1):
            j = order[i]
            w[j] += length * step[i]
            rest[j] *= 1 - length
            if reach[i] <= length:
                w[j] = signs[j] = 0.0
                count = _remove(R, order, count, i)
        if not length < 1:
            break
    return count


@compiled
def _append(H: Array, l2: float, R: Array, order: Array, count: int, j: int) -> int:
    column = H[j][order[:count]]
    _forward(R, column)
    pivot = H[j, j] + l2
    for i in range(count):
        R[i, count] = column[i]
        pivot -= column[i] * column[i]
    R[count, count] = np.sqrt(max(pivot, DAMPING * H[j, j], 1e-300))
    order[count] = j
    return count + 1


@compiled
def _remove(R: Array, order: Array, count: int, place: int) -> int:
    """Take a column out, and make R triangular again by Givens's rotations."""
    last = count - 1
    for i in range(count):
        row = R[i, max(place, i - 1) : count]
        for k in range(len(row) - 1):
            row[k] = row[k + 1]
    for i in range(place, last):
        upper, lower = R[i, i:last], R[i + 1, i:last]
        length = np.hypot(upper[0], lower[0])
        cos, sin = upper[0] / length, lower[0] / length
        for k in range(len(upper)):
            upper[k], lower[k] = cos * upper[k] + sin * lower[k], cos * lower[k] - sin * upper[k]
        order[i] = order[i + 1]
    order[last] = -1
    return last


@compiled
def _forward(R: Array, x: Array) -> None:
    """Solve Rᵀ y = x in place."""
    for i in range(len(x)):
        x[i] /= R[i, i]
        _subtract(x[i + 1 :], x[i], R[i, i + 1 :])


@compiled
def _backward(R: Array, x: Array) -> None:
    """Solve R y = x in place."""
    for i in range(len(x) - 1, -1, -1):
        row, known = R[i, i + 1 :], x[i + 1 :]
        total = 0.0
        for k in range(len(known)):
            total += row[k] * known[k]
        x[i] = (x[i] - total) / R[i, i]


@compiled
def _subtract(x: Array, times: float, other: Array) -> None:
    for k in range(len(x)):
        x[k] -= times * other[k]
