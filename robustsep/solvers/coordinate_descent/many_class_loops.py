"""The compiled epoch of dual block coordinate descent.

For sparse rows W has a row for each feature, so that its classes lie side by side in memory. For dense rows it has a
row for each class, so that the classes that are out of the running cost nothing.
"""

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.jit import compiled, prefetch

AHEAD = 32  # features whose weights are on their way from memory
FAR_BEHIND = -1e30  # the score of a class that is set aside


@compiled
def epoch(
    X: tuple[Array, Array, Array],
    dense: Array,
    y: Array,
    cost: Array,
    squares: Array,
    alpha: Array,
    W: Array,
    b: Array,
    eta: float,
    order: Array,
    seen: tuple[Array, Array, Array, Array],
    margin: float,
    is_smooth: bool,
    learns: bool,
) -> None:
    """Visit the rows in `order`, and if it `learns`, maximise the dual over each one's multipliers.

    The rows are those of `dense`, if it has any. b is the weight of a constant feature whose square is `eta`.
    `seen` receives what each row showed on arrival: its loss, its share of the gap, how far its scores are from moving
    it, and which classes are within `margin` of doing so.
    """
    indptr, indices, data = X
    losses, gaps, slack, is_near = seen
    K, last = len(b), len(order) - 1
    # Loops are vectorised only for arrays that lie far enough apart, so fixed distances keep the rounding the same.
    scratch = np.empty((4, K + 64))
    f, old, p, work = scratch[0, :K], scratch[1, :K], scratch[2, :K], scratch[3, :K]
    needed = np.empty(K, np.uint64)
    for place in range(len(order)):
        i, soon, later = order[place], order[min(place + 1, last)], order[min(place + 2, last)]
        own, share = y[i], 1 / cost[i]
        prefetch(alpha, later * K)
        if len(dense):
            for s in range(0, dense.shape[1], 8):
                prefetch(dense, soon * dense.shape[1] + s)
            count = 0
            for k in range(K):
                f[k], needed[count] = FAR_BEHIND, k
                count += (not learns) | is_near[i, k] | (alpha[i, k] != 0) | (k == own)
            _dense_scores(dense, i, W, b, needed, count, f)
        else:
            for s in range(indptr[later], indptr[later + 1], 8):
                prefetch(data, np.int64(s))
                prefetch(indices, np.int64(s))
            _scores(indices[indptr[i] : indptr[i + 1]], data[indptr[i] : indptr[i + 1]], W, b, f)
            first = np.int64(indptr[soon])
            _fetch(indices, first, min(first + AHEAD, np.int64(indptr[soon + 1])), W)
        level = f[own]
        for k in range(K):
            f[k] -= level
            old[k] = -alpha[i, k] * share
        old[own] += 1
        bend = max((squares[i] + eta) * cost[i], 1e-200)
        if is_smooth:
            losses[i], gap = _multinomial_step(f, old, bend, p, work, learns)
        else:
            losses[i], gap, slack[i] = _crammer_singer_step(f, own, old, bend, p)
            for k in range(K if len(dense) else 0):
                is_near[i, k] = f[k] + 1 >= losses[i] - gap - margin
        gaps[i] = cost[i] * gap
        if not (learns and slack[i] == 0):
            continue
        changed = _move(own, cost[i], p, alpha[i], b, eta, work)
        if len(dense):
            _add_dense(dense, i, work, W)
        else:
            _add(indices[indptr[i] : indptr[i + 1]], data[indptr[i] : indptr[i + 1]], work, changed, W)


@compiled
def _dense_scores(X: Array, i: int, W: Array, b: Array, classes: Array, count: int, f: Array) -> None:
    """Score row i for the first `count` of these classes. Three sums at once hide each other's latency."""
    for s in range(0, count, 3):
        k0, k1, k2 = classes[s], classes[min(s + 1, count - 1)], classes[min(s + 2, count - 1)]
        f0, f1, f2 = b[k0], b[k1], b[k2]
        for j in range(X.shape[1]):
            f0 += X[i, j] * W[k0, j]
            f1 += X[i, j] * W[k1, j]
            f2 += X[i, j] * W[k2, j]
        f[k0], f[k1], f[k2] = f0, f1, f2


@compiled
def _fetch(columns: Array, first: int, last: int, W: Array) -> None:
    K = W.shape[1]
    for s in range(first, last):
        start = np.int64(columns[np.uint64(s)]) * K
        prefetch(W, start)
        prefetch(W, start + K // 2)
        prefetch(W, start + K - 1)


@compiled
def _scores(columns: Array, values: Array, W: Array, b: Array, f: Array) -> None:
    for k in range(len(f)):
        f[k] = b[k]
    whole = len(columns) // 4 * 4
    for s in range(0, whole, 4):  # four features at once keep f's loads and stores off the critical path
        _fetch(columns, s + AHEAD, min(s + AHEAD + 4, len(columns)), W)
        j0, j1, j2, j3 = columns[s], columns[s + 1], columns[s + 2], columns[s + 3]
        x0, x1, x2, x3 = values[s], values[s + 1], values[s + 2], values[s + 3]
        for k in range(len(f)):
            f[k] += x0 * W[j0, k] + x1 * W[j1, k] + x2 * W[j2, k] + x3 * W[j3, k]
    for s in range(whole, len(columns)):
        for k in range(len(f)):
            f[k] += values[s] * W[columns[s], k]


@compiled
def _crammer_singer_step(f: Array, own: int, old: Array, bend: float, p: Array) -> tuple[float, float, float]:
    """Project old + (f + 1 − e_y) / bend onto the simplex, into p. Returns loss, gap and slack."""
    f[own] -= 1
    best, second, top, mean = -np.inf, -np.inf, 0, 0.0
    for k in range(len(f)):
        second, mean = max(second, min(f[k], best)), mean + old[k] * f[k]
        if f[k] > best:
            best, top = f[k], k
    level, held = -np.inf, 0
    for k in range(len(f)):
        p[k] = old[k] + (f[k] - best) / bend
        level, held = max(level, p[k] - 1), held + (abs(old[k]) > 1e-15)
    if held == 1 and old[top] > 0.5 and second < best:
        return best + 1, 0.0, best - second
    before = len(f) + 1
    while True:
        mass, count = 0.0, 0
        for k in range(len(f)):
            mass, count = mass + max(p[k] - level, 0.0), count + (p[k] > level)
        if not 0 < count < before:
            break
        level, before = level + (mass - 1) / count, count
    for k in range(len(f)):
        p[k] = max(p[k] - level, 0.0)
    return best + 1, best - mean, 0.0


@compiled
def _multinomial_step(f: Array, old: Array, bend: float, p: Array, u: Array, learns: bool) -> tuple[float, float]:
    """Newton's method on u = log p for  u + bend (p − old) = f − level,  Σ p = 1. Returns loss and gap."""
    K, best, mass, gap = len(f), -np.inf, 0.0, 0.0
    for k in range(K):
        best = max(best, f[k])
    for k in range(K):
        p[k] = np.exp(max(f[k] - best, -200.0))
        mass += p[k]
    loss = best + np.log(mass)
    for k in range(K):
        p[k], u[k] = p[k] / mass, max(f[k] - loss, -200.0)
        if old[k] > 0:
            gap += old[k] * (np.log(old[k]) - f[k] + loss)
    for _ in range(50 if learns else 0):
        surplus, weight, largest = -1.0, 0.0, 0.0
        for k in range(K):
            rate = p[k] / (1 + bend * p[k])
            surplus, weight = surplus + p[k] + rate * (f[k] - u[k] - bend * (p[k] - old[k])), weight + rate
        for k in range(K):
            step = (f[k] - surplus / weight - u[k] - bend * (p[k] - old[k])) / (1 + bend * p[k])
            step = max(min(step, -u[k]), -200 - u[k])
            u[k] += step
            is_slight = abs(step) * (1 + bend) < 0.03  # then a short series will do for exp
            p[k] = p[k] * (1 + step * (1 + step / 2 * (1 + step / 3))) if is_slight else np.exp(u[k])
            largest = max(largest, abs(step) * (1 + bend * p[k]))
        if largest < 0.1:
            break
    return loss, gap


@compiled
def _move(own: int, cost: float, p: Array, alpha: Array, b: Array, eta: float, change: Array) -> int:
    """Make the row's multipliers cost (e_y − p), and keep b in step with them. Returns how many have changed."""
    K, mass, rivals, changed = len(p), p[own], 0.0, 0
    p[own] = 0
    for k in range(K):
        rivals += p[k]
    p[own], scale = -rivals, -cost / (mass + rivals)
    for k in range(K):
        change[k], alpha[k] = scale * p[k] - alpha[k], scale * p[k]
        b[k], changed = b[k] + eta * change[k], changed + (change[k] != 0)
    return changed


@compiled
def _add_dense(X: Array, i: int, change: Array, W: Array) -> None:
    for k in range(len(change)):
        step = change[k]
        if step != 0:
            for j in range(X.shape[1]):
                W[k, j] += step * X[i, j]


@compiled
def _add(columns: Array, values: Array, change: Array, changed: int, W: Array) -> None:
    K = len(change)
    if 3 * changed > K:
        for s in range(len(columns)):
            j, x = columns[s], values[s]
            for k in range(K):
                W[j, k] += x * change[k]
        return
    for k in range(K):
        step = change[k]
        if step != 0:
            for s in range(len(columns)):
                W[columns[s], k] += step * values[s]


@compiled
def extrapolate(now: Array, before: Array, share: float) -> None:
    """Carry on by a share of the move from `before`, which then holds the point that was left."""
    for i in range(len(now)):
        now[i], before[i] = now[i] + share * (now[i] - before[i]), now[i]


@compiled
def extrapolate_rows(now: Array, before: Array, rows: Array, share: float) -> None:
    """Do the same in these rows of a table, where `before` is flat."""
    table = before.reshape(now.shape)
    for i in rows:
        for k in range(now.shape[1]):
            now[i, k], table[i, k] = now[i, k] + share * (now[i, k] - table[i, k]), now[i, k]


@compiled
def row_squares(X: tuple[Array, Array, Array]) -> Array:
    indptr, _, data = X
    squares = np.empty(len(indptr) - 1)
    for i in range(len(squares)):
        square = 0.0
        for s in range(indptr[i], indptr[i + 1]):
            square += data[s] * data[s]
        squares[i] = square
    return squares
