"""The compiled parts of the primal-dual method. Its matrix is stored by columns, one for each weight."""

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.jit import compiled

Triple = tuple[Array, Array, Array]
Columns = Triple  # where each starts, the rows, and the values


@compiled
def gather(X: Columns, classes: Array, features: Array, place: Array) -> Columns:
    """For each weight, its feature's values in the rows where its class has a `place` that is not negative."""
    starts, rows, values = X
    ends = np.zeros(len(features) + 1, np.uint64)
    for e in range(len(features)):
        places, count = place[classes[e]], 0
        for t in range(starts[features[e]], starts[features[e] + 1]):
            count += places[rows[t]] >= 0
        ends[e + 1] = ends[e] + np.uint64(count)
    pairs, kept = np.empty(ends[-1] + np.uint64(1), np.uint32), np.empty(ends[-1] + np.uint64(1))
    s = 0
    for e in range(len(features)):
        places = place[classes[e]]
        for t in range(starts[features[e]], starts[features[e] + 1]):
            pairs[s], kept[s] = places[rows[t]], values[t]  # overwritten if unwanted, which spares a branch
            s += places[rows[t]] >= 0
    return ends, pairs[:s], kept[:s]


@compiled
def iterate(
    A: Columns,
    weights: Triple,
    shares: Triple,
    tau: Array,
    terms: Triple,
    rows: tuple[Array, ...],
    first: int,
    last: int,
) -> None:
    """Steps `first` to `last` since the restart.

    `weights` and `shares` each hold the anchor, the moving point, and the plain step from it, which is the answer.
    """
    (ends, pairs, values), (w0, w, new_w), (a0, a, new_a) = A, weights, shares
    (pull, l1, l2), (starts, cost, sigma, margin) = terms, rows
    for step in range(first, last):
        to_anchor = 1 / (step + 2)
        for r in range(len(a)):
            new_a[r] = margin[r]
        for e in range(len(w)):
            v = 0.0
            for t in range(ends[e], ends[e + 1]):
                v += values[t] * a[pairs[t]]
            aim = w[e] + tau[e] * (pull[e] - v)
            new_w[e] = np.sign(aim) * max(abs(aim) - tau[e] * l1[e], 0.0) / (1 + tau[e] * l2[e])
            reflected = 2 * new_w[e] - w[e]
            w[e] = reflected + to_anchor * (w0[e] - reflected)
            if abs(reflected) > 0:
                for t in range(ends[e], ends[e + 1]):
                    new_a[pairs[t]] += values[t] * reflected
        for i in range(len(cost)):
            for r in range(starts[i], starts[i + 1]):
                new_a[r] = a[r] + sigma[i] * new_a[r]
            level = _level(new_a, starts[i], starts[i + 1], cost[i])
            for r in range(starts[i], starts[i + 1]):
                new_a[r] = max(new_a[r] - level, 0.0)
        for r in range(len(a)):
            reflected = 2 * new_a[r] - a[r]
            a[r] = reflected + to_anchor * (a0[r] - reflected)


@compiled
def _level(u: Array, start: int, stop: int, total: float) -> float:
    """Where to cut u[start:stop] so that what lies above adds up to `total`."""
    level, before = -np.inf, int(stop - start) + 1
    for r in range(start, stop):
        level = max(level, u[r] - total)
    while True:
        mass, count = 0.0, 0
        for r in range(start, stop):
            mass, count = mass + max(u[r] - level, 0.0), count + (u[r] > level)
        if not 0 < count < before:
            return level
        level, before = level + (mass - total) / count, count
        if count == 1:
            return level
