"""Repairs for the multipliers of many classes.

Read α as flows: row i sends −αᵢₖ ≥ 0 from its own class to each rival k, at most costᵢ in all, and αᵢy is
that total. An intercept asks each class to receive as much as it sends. The flows are counted in whole
multiples of a tiny unit, so every sum is exact and the repaired α is feasible with no rounding at all.
"""

import math

import numpy as np
import scipy.sparse as sp

from robustsep.atoms.losses.class_loss import row_sums
from robustsep.checker.point import BALANCE, DUAL_FEASIBILITY, Condition
from robustsep.checker.rounding import TINY, UNIT
from robustsep.data.arrays import Array


def repaired(given: Array, y: Array, cost: Array, intercept: bool) -> tuple[Array, list[Condition]]:
    """Feasible flows near those of α, and how much repair that took."""
    (n, K), own = given.shape, (np.arange(len(y)), y)
    flows = np.maximum(-given, 0)
    flows[own] = 0
    sent = row_sums(flows)
    most = np.minimum(sent, cost)
    unit = 2.0 ** math.frexp(max(most.max() * 2.0**-52, most.sum() * 2.0**-61, TINY))[1]
    cap = np.maximum(cost * (1 - (K + 4) * 2 * UNIT) - K * unit, 0)  # leaves room to round each flow up
    flows *= (np.where(sent > cap, cap / sent, 1) / unit)[:, None]
    np.rint(flows, out=flows)

    change = flows * unit
    change[own] = -row_sums(change)
    change += given
    largest = max(given.max(), -given.min())
    conditions = [Condition.worst(DUAL_FEASIBILITY, row_sums(np.abs(change, out=change)) / 2, largest)]
    if intercept:
        conditions.append(Condition.worst(BALANCE, abs(np.ones(n) @ given), 2 * sent.sum(), "class"))
        _balance(flows, y)
    flows *= unit
    return flows, conditions


def _balance(flows: Array, y: Array) -> None:
    """Lower the flows, which are whole numbers, until each class receives what it sends."""
    n, K = flows.shape
    members = sp.csc_array((np.ones(n, np.int64), y, np.arange(n + 1)), shape=(K, n)).tocsr()
    between = members @ flows.astype(np.int64)
    cancelled = between - _circulation(between)
    for j, k in zip(*np.nonzero(cancelled)):
        rows = members.indices[members.indptr[j] : members.indptr[j + 1]]
        flow = flows[rows, k].astype(np.int64)
        cut = (flow * (cancelled[j, k] / between[j, k] * (1 - 8 * UNIT))).astype(np.int64)  # in proportion
        rest = np.minimum(np.cumsum(flow - cut), cancelled[j, k] - cut.sum())  # then from the first rows
        cut += rest
        cut[1:] -= rest[:-1]
        flows[rows, k] = flow - cut


def _circulation(between: Array) -> Array:
    """Cancel flow along paths from classes that send too much to classes that receive too much."""
    surplus, left = (between.sum(axis=1) - between.sum(axis=0)).tolist(), between.tolist()
    for source in range(len(left)):
        while surplus[source] > 0:
            path = _path_to_deficit(left, surplus, source)
            sink = path[0][1]
            amount = min(surplus[source], -surplus[sink], *(left[j][k] for j, k in path))
            for j, k in path:
                left[j][k] -= amount
            surplus[source] -= amount
            surplus[sink] += amount
    return np.array(left, dtype=np.int64)


def _path_to_deficit(left: list[list[int]], surplus: list[int], source: int) -> list[tuple[int, int]]:
    """The edges of a shortest such path, last first. One exists, as what is sent must end somewhere."""
    paths: dict[int, list[tuple[int, int]]] = {source: []}
    queue = [source]
    while True:
        j = queue.pop(0)
        reached = [k for k, flow in enumerate(left[j]) if flow and k not in paths]
        if sinks := [k for k in reached if surplus[k] < 0]:
            return [(j, max(sinks, key=left[j].__getitem__)), *paths[j]]
        paths |= {k: [(j, k), *paths[j]] for k in reached}
        queue += reached
