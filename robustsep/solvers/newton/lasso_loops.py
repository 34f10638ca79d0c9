"""Compiled coordinate descent on a quadratic model with an L1 penalty."""

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.jit import compiled


@compiled
def minimise_along(w: float, descent: float, curvature: float, l1: float) -> tuple[float, float]:
    """The best value of one weight, and by how much the present one violates optimality."""
    aim = curvature * w + descent
    violation = abs(descent - l1 * np.sign(w)) if w != 0 else max(abs(descent) - l1, 0.0)
    return (np.sign(aim) * (abs(aim) - l1) / curvature if abs(aim) > l1 and curvature > 0 else 0.0), violation


@compiled
def sweep_gram(H: Array, l1: float, w: Array, descent: Array, sweeps: int, enough: float) -> float:
    """Sweeps that update w and the negative gradient `descent` in place. Returns the worst violation that is left.

    Each sweep begins ahead of the last, by a momentum that is dropped whenever the value rises. The order is random,
    since a fixed one is slower by up to the number of features where they all resemble each other.
    """
    order, seed = np.arange(len(w)), 1
    new, new_descent = w.copy(), descent.copy()
    age, worst = 0, np.inf
    for _ in range(sweeps):
        for k in range(1, len(w)):
            seed = seed * 48271 % (2**31 - 1)
            other = seed * (k + 1) >> 31
            order[k], order[other] = order[other], order[k]
        for place in range(len(w)):
            j = int(order[place])
            best = minimise_along(new[j], new_descent[j], H[j, j], l1)[0]
            change, new[j] = best - new[j], best
            if change != 0:
                for k in range(len(w)):
                    new_descent[k] -= change * H[j, k]
        rise = 0.0
        for j in range(len(w)):
            rise += l1 * (abs(new[j]) - abs(w[j])) - (new[j] - w[j]) * (new_descent[j] + descent[j]) / 2
        if rise > 0 and age > 1:
            new[:], new_descent[:], age = w, descent, 0
            continue
        momentum, worst = age / (age + 3), 0.0
        age += 1
        for j in range(len(w)):
            worst = max(worst, minimise_along(new[j], new_descent[j], 0.0, l1)[1])
            w[j], new[j] = new[j], new[j] + momentum * (new[j] - w[j])
            descent[j], new_descent[j] = new_descent[j], new_descent[j] + momentum * (new_descent[j] - descent[j])
        if worst <= enough:
            break
    return worst


@compiled
def sweep_columns(
    order: Array,
    starts: Array,
    rows: Array,
    values: Array,
    units: Array,
    state: Array,
    features: Array,
    l1: float,
    share: float,
    shift: float,
    echo: float,
) -> tuple[float, float]:
    """One sweep over stored columns. Returns the squared violations, and the new `shift`, which is meanᵀdw.

    `state[block, row]` is (dᵢ, dᵢ xᵢᵀdw).
    A row of `features` is (w, v, curvature or −1 if not yet known, Xᵀd, ridge), and the mean is `share` Xᵀd.
    Each change reaches `state` and `shift` `echo` times over.
    """
    violations, blocks = 0.0, len(state)
    for j in order:
        feature, cuts = features[j], starts[j * blocks : (j + 1) * blocks + 1]
        if feature[2] < 0:
            moment = squares = 0.0
            for block in range(blocks):
                part = state[block]
                for t in range(cuts[block], cuts[block + 1]):
                    term = part[rows[t], 0] * np.float32(values[t])
                    moment += term
                    squares += term * np.float32(values[t])
            squares *= units[j] * units[j]
            feature[3] = moment * units[j]
            feature[2] = max(squares - share * feature[3] ** 2, 1e-4 * squares) + feature[4]
        bend = np.float32(0)
        for block in range(blocks):
            part = state[block]
            for t in range(cuts[block], cuts[block + 1]):
                bend += part[rows[t], 1] * np.float32(values[t])
        descent = feature[1] - feature[4] * feature[0] - bend * units[j] + feature[3] * shift
        best, violation = minimise_along(feature[0], descent, feature[2] * (0.8 + 0.2 * echo), l1)
        change, feature[0] = (best - feature[0]) * echo, best
        violations += violation * violation
        if change != 0:
            shift, step = shift + change * feature[3] * share, np.float32(change * units[j])
            for block in range(blocks):
                part = state[block]
                for t in range(cuts[block], cuts[block + 1]):
                    part[rows[t], 1] += step * np.float32(values[t]) * part[rows[t], 0]
    return violations, shift


@compiled
def survey_columns(indptr: Array, indices: Array, data: Array, p: int) -> Array:
    """The number of entries and the largest one in each column of a block of rows."""
    found = np.zeros((p, 2), np.float32)
    for t in range(indptr[0], indptr[-1]):
        found[indices[t], 0] += np.float32(1)
        found[indices[t], 1] = max(found[indices[t], 1], np.float32(abs(data[t])))
    return found


@compiled
def scatter_columns(
    indptr: Array,
    indices: Array,
    data: Array,
    places: Array,
    units: Array,
    ends: Array,
    rows: Array,
    values: Array,
) -> None:
    """Copy the entries of those columns to where `ends` points, moving it on."""
    for i in range(len(indptr) - 1):
        for t in range(indptr[i], indptr[i + 1]):
            place = places[indices[t]]
            if place >= 0:
                rows[ends[place]], values[ends[place]] = i, round(data[t] / units[place])
                ends[place] += 1


@compiled
def list_bending_rows(
    starts: Array, rows: Array, values: Array, classes: Array, features: Array, q: Array, neglected: float
) -> tuple[Array, Array, Array]:
    """For each weight, list the rows that give all but a `neglected` share of its curvature, Σ qᵢₖ(1 − qᵢₖ) xᵢⱼ².

    `rows` and `values` begin with X by columns, and the lists go after it. A weight keeps its whole column if a list
    would save little, or there is no room. Returns each list's span, the curvature, and the part that is left out.
    """
    spans = np.empty((len(features), 2), np.uint64)
    curvature, left_out = np.zeros(len(features)), np.zeros(len(features))
    bends, free = np.empty(q.shape[1]), np.int64(starts[-1])
    for e in range(len(features)):
        first, last, shares = starts[features[e]], starts[features[e] + 1], q[classes[e]]
        total, length = 0.0, int(last) - int(first)
        for t in range(first, last):
            share = shares[rows[t]]
            bends[t - first] = np.float64(values[t]) ** 2 * share * max(1 - share, 1e-16)
            total += bends[t - first]
        spans[e, 0], spans[e, 1], curvature[e] = first, last, total
        if free + length >= len(rows):
            continue
        end, least, lost = free, neglected * total / max(length, 1), 0.0
        for t in range(first, last):
            rows[end], values[end] = rows[t], values[t]  # overwritten if unwanted, which spares a branch
            is_kept = bends[t - first] > least
            end += is_kept
            lost += 0.0 if is_kept else bends[t - first]
        if 4 * (end - free) < 3 * length:
            spans[e, 0], spans[e, 1], left_out[e] = free, end, lost
            free = end
    return spans, curvature, left_out


@compiled
def sweep_class_weights(
    order: Array,
    classes: Array,
    spans: Array,
    rows: Array,
    values: Array,
    q: Array,
    terms: Array,
    w: Array,
    scores: Array,
    means: Array,
) -> float:
    """One sweep over weights with those lists. Returns the squared violations.

    The model bends by the variance, under each row's q, of the change in its `scores`, whose `means` it also keeps.
    A row of `terms` is (the descent at w = 0 while no score has changed, ridge, curvature, l1, the unit of `values`).
    """
    violations = 0.0
    for e in order:
        descent, ridge, curvature, l1, unit = terms[e]
        own, shares, bend = scores[classes[e]], q[classes[e]], 0.0
        for t in range(spans[e, 0], spans[e, 1]):
            bend += values[t] * shares[rows[t]] * (own[rows[t]] - means[rows[t]])
        best, violation = minimise_along(w[e], descent - ridge * w[e] - unit * bend, curvature, l1)
        step, w[e] = unit * (best - w[e]), best
        violations += violation * violation
        if step != 0:
            for t in range(spans[e, 0], spans[e, 1]):
                own[rows[t]] += step * values[t]
                means[rows[t]] += step * values[t] * shares[rows[t]]
    return violations
