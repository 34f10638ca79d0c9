"""The compiled epoch of dual coordinate descent. One loop serves every loss; they differ by four numbers."""

import math

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.jit import compiled, prefetch

ALPHA, SIGNED_COST, TARGET, SQUARED_NORM = range(4)  # a row's state shares one cache line


@compiled
def epoch(
    indptr: Array,
    indices: Array | None,
    data: Array,
    state: Array,
    loss: tuple[float, float, float, float, float],
    order: Array,
    w: Array,
    b: float,
    bias_size: float,
    leeway: float,
    shares: float,
) -> tuple[int, float, float, float]:
    """Maximise the dual over each row of `order` in turn, keeping w = Σ αᵢsᵢxᵢ. Dense rows have no `indices`.

    The intercept moves like the weight of a constant feature whose square is `bias_size`. Rows that are at a bound by
    more than `leeway` are dropped from `order`. Returns how many are kept, b, the sum of the rows' gaps as they were
    met, and the typical residual of a row that moved. Each change reaches w and b `shares` times over.
    """
    lo, hi, eps, q, is_logistic = loss
    flat, count = state.ravel(), len(order)
    kept, moved, gaps, squares = 0, 0, 0.0, 0.0
    for k in range(count):
        if k + 8 < count:  # rows come in random order, so ask for them ahead of time
            prefetch(indptr, order[k + 8])
            prefetch(flat, 4 * order[k + 8])
            ahead = order[k + 4]
            prefetch_row(indices, data, indptr[ahead], indptr[ahead + 1])
        i = order[k]
        row, start, stop = state[i], np.uint64(indptr[i]), np.uint64(indptr[i + 1])
        f = row_dot(indices, data, start, stop, w)
        cost, sign = abs(row[SIGNED_COST]), math.copysign(1.0, row[SIGNED_COST])
        a, r = row[ALPHA], row[TARGET] - sign * (f + b)
        if not is_logistic:
            size, steepest = abs(r) if lo < 0 else r, hi if r > 0 else -lo
            excess = max(size - eps, 0.0)
            slope = min(excess / q, steepest) if q else steepest
            gaps += cost * (slope * (excess - q / 2 * slope) + (eps + q / 2 * abs(a)) * abs(a) - a * r)
            is_pressed = a * r > 0 and abs(a) == steepest and excess > q * steepest + leeway
            if (a == 0 and size < eps - leeway) or is_pressed:
                continue
        order[kept] = i
        kept += 1
        if row[SQUARED_NORM] < 0:
            squared = 0.0
            for t in range(start, stop):
                squared += np.float64(data[t]) ** 2
            row[SQUARED_NORM] = squared
        curvature = cost * (row[SQUARED_NORM] + bias_size) * (0.8 + 0.2 * shares) + 1e-300
        if is_logistic:
            best, gap = logistic_step(a, r, curvature)
            gaps += cost * gap
        else:
            aim = r + curvature * a
            best = min(max(math.copysign(max(abs(aim) - eps, 0.0), aim) / (curvature + q), lo), hi)
        if best != a:
            row[ALPHA], change = best, (best - a) * row[SIGNED_COST] * shares
            moved, squares = moved + 1, squares + (r - q * a - math.copysign(eps, r)) ** 2
            b += bias_size * change
            add_row(indices, data, start, stop, change, w)
    return kept, b, gaps, math.sqrt(squares / max(moved, 1))


@compiled
def row_dot(indices: Array | None, data: Array, start: int, stop: int, w: Array) -> float:
    total = 0.0
    for t in range(stop - start):
        total += data[start + t] * w[t if indices is None else indices[start + t]]
    return total


@compiled
def add_row(indices: Array | None, data: Array, start: int, stop: int, scale: float, w: Array) -> None:
    for t in range(stop - start):
        w[t if indices is None else indices[start + t]] += scale * data[start + t]


@compiled
def prefetch_row(indices: Array | None, data: Array, start: int, stop: int) -> None:
    for t in range(start, stop, 16):
        prefetch(data, t)
        prefetch(data, t + 8)
        if indices is not None:
            prefetch(indices, t)


@compiled
def logistic_step(a: float, r: float, curvature: float) -> tuple[float, float]:
    """Solve logit(best) = r − curvature (best − a) roughly. Also about how much the row adds to the gap."""
    low, high, logit = r - curvature * (1 - a), r + curvature * a, r
    best = 1 / (1 + math.exp(-logit))
    gap = (best - a) ** 2 / ((best + a) * (2 - best - a) / 2 + 1e-300)
    for _ in range(50):
        error, spread = logit - r + curvature * (best - a), best * (1 - best)
        step = error / (1 + curvature * spread)
        if abs(step) < 0.1:
            return best - spread * step * (1 - step * (0.5 - best)), gap
        low, high = (low, logit) if error > 0 else (logit, high)
        logit = logit - step if low < logit - step < high else (low + high) / 2
        best = 1 / (1 + math.exp(-logit))
    return best, gap


@compiled
def shuffle(order: Array, run: int, seed: int) -> None:
    """Fisher-Yates on runs of neighbours, which memory serves far faster than single rows."""
    state = np.uint64(seed)
    for k in range(len(order) // run - 1, 0, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = np.int64(((state >> np.uint64(32)) * np.uint64(k + 1)) >> np.uint64(32))
        for t in range(run):
            order[k * run + t], order[other * run + t] = order[other * run + t], order[k * run + t]
