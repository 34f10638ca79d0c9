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
    """Sweeps that update w and the negative gradient `descent` in place. Returns the last one's worst violation."""
    worst = 0.0
    for _ in range(sweeps):
        worst = 0.0
        for j in range(len(w)):
            best, violation = minimise_along(w[j], descent[j], H[j, j], l1)
            change, w[j], worst = best - w[j], best, max(worst, violation)
            if change != 0:
                for k in range(len(w)):
                    descent[k] -= change * H[j, k]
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
    l2: float,
    shift: float,
    echo: float,
) -> tuple[float, float]:
    """One sweep over stored columns. Returns the squared violations, and the new `shift`, which is meanᵀdw.

    `state[block, row]` is (dᵢ, dᵢ xᵢᵀdw). A row of `features` is (w, v, curvature or −1 if not yet known, Xᵀd, mean).
    Each change reaches `state` and `shift` `echo` times over.
    """
    violations, blocks = 0.0, len(state)
    for j in order:
        feature, cuts = features[j], starts[j * blocks : (j + 1) * blocks + 1]
        if feature[2] < 0:
            squares = 0.0
            for block in range(blocks):
                part = state[block]
                for t in range(cuts[block], cuts[block + 1]):
                    squares += part[rows[t], 0] * np.float32(values[t]) * np.float32(values[t])
            squares *= units[j] * units[j]
            feature[2] = max(squares - feature[3] * feature[4], 1e-4 * squares) + l2
        bend = np.float32(0)
        for block in range(blocks):
            part = state[block]
            for t in range(cuts[block], cuts[block + 1]):
                bend += part[rows[t], 1] * np.float32(values[t])
        descent = feature[1] - l2 * feature[0] - bend * units[j] + feature[3] * shift
        best, violation = minimise_along(feature[0], descent, feature[2] * (0.8 + 0.2 * echo), l1)
        change, feature[0] = (best - feature[0]) * echo, best
        violations += violation * violation
        if change != 0:
            shift, step = shift + change * feature[4], np.float32(change * units[j])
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
