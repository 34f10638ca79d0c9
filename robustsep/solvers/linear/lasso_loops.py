"""Compiled coordinate descent on a quadratic model with an L1 penalty."""

import numpy as np

from formulations.arrays import Array
from robustsep.jit import compiled


@compiled
def minimise_along(w: float, pull: float, curvature: float, l1: float) -> tuple[float, float]:
    """The best value of one weight, and by how much the present one violates optimality."""
    aim = curvature * w + pull
    violation = abs(pull - l1 * np.sign(w)) if w != 0 else max(abs(pull) - l1, 0.0)
    return (np.sign(aim) * (abs(aim) - l1) / curvature if abs(aim) > l1 and curvature > 0 else 0.0), violation


@compiled
def sweep_gram(H: Array, pull: Array, w: Array, l1: float, sweeps: int, enough: float) -> float:
    """Sweeps that update w and the negative gradient `pull` in place. Returns the last one's worst violation."""
    worst = 0.0
    for _ in range(sweeps):
        worst = 0.0
        for j in range(len(w)):
            best, violation = minimise_along(w[j], pull[j], H[j, j], l1)
            change, w[j], worst = best - w[j], best, max(worst, violation)
            if change != 0:
                for k in range(len(w)):
                    pull[k] -= change * H[j, k]
        if worst <= enough:
            break
    return worst


@compiled
def sweep_columns(
    order: Array,
    starts: Array,
    rows: Array,
    values: Array,
    state: Array,
    features: Array,
    l1: float,
    l2: float,
    shift: float,
) -> tuple[float, float]:
    """One sweep over stored columns.

    A row of `state` is (dᵢ, dᵢ xᵢᵀdw). A row of `features` is (w, the model's pull at dw = 0 less the penalty's share
    of it, curvature, Xᵀd, mean). `shift` is meanᵀdw. Returns the squared violations and the new shift.
    """
    violations = 0.0
    for j in order:
        feature, bend = features[j], np.float32(0)
        if feature[2] < 0:
            for t in range(starts[j], starts[j + 1]):
                bend += state[rows[t], 0] * values[t] * values[t]
            feature[2], bend = max(bend - feature[3] * feature[4], 1e-6 * bend) + l2, np.float32(0)
        for t in range(starts[j], starts[j + 1]):
            bend += state[rows[t], 1] * values[t]
        pull = feature[1] - l2 * feature[0] - bend + feature[3] * shift
        best, violation = minimise_along(feature[0], pull, feature[2], l1)
        change, feature[0] = best - feature[0], best
        violations += violation * violation
        if change != 0:
            shift += change * feature[4]
            for t in range(starts[j], starts[j + 1]):
                state[rows[t], 1] += np.float32(change) * values[t] * state[rows[t], 0]
    return violations, shift


@compiled
def count_entries(indices: Array, p: int) -> Array:
    counts = np.zeros(p, np.int64)
    for j in indices:
        counts[j] += 1
    return counts


@compiled
def scatter_columns(
    indptr: Array,
    indices: Array,
    data: Array,
    first: int,
    is_new: Array,
    ends: Array,
    rows: Array,
    values: Array,
) -> None:
    """Copy the entries of the new columns to where `ends` points, moving it on."""
    for i in range(len(indptr) - 1):
        for t in range(indptr[i], indptr[i + 1]):
            j = indices[t]
            if is_new[j]:
                rows[ends[j]], values[ends[j]] = first + i, data[t]
                ends[j] += 1
