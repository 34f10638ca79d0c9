"""Repairs for the multipliers of many classes.

Read α as flows: row i sends −αᵢₖ ≥ 0 from its own class to each rival k, at most costᵢ in all, and αᵢy is that total.
An intercept asks each class to receive as much as it sends. Every repair only lowers flows, so none undoes another.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from formulations.arrays import Array
from robustsep.certificates.point import BALANCE, DUAL_FEASIBILITY, Condition
from robustsep.certificates.rounding import UNIT, Floats


def flows_within(alpha: Array, y: Array, cost: Array) -> Array:
    """The flows of α, with each row's exact total at most its cost."""
    flows = np.maximum(-alpha, 0)
    flows[np.arange(len(y)), y] = 0
    cap = cost * (1 - (alpha.shape[1] + 4) * 2 * UNIT)
    flows *= (cap / np.maximum(row_sums(flows), cap))[:, None]
    return flows


def multipliers(flows: Array, y: Array) -> Array:
    alpha = 0 - flows
    alpha[np.arange(len(y)), y] = row_sums(flows)
    return alpha


def row_sums(table: Array) -> Array:
    """A product is several times faster than a sum along short rows."""
    return table.sum(axis=1) if table.dtype == object else table @ np.ones(table.shape[1])


def balanced(arithmetic: Floats, flows: Array, y: Array) -> Array:
    """The flows, lowered until each class receives what it sends.

    In floats, the sums between classes are rounded but what follows is exact. So an exactly balanced point lies within
    the relative error of those sums, entry by entry.
    """
    n, K = flows.shape
    if arithmetic.is_exact:
        between = np.array([flows[y == k].sum(axis=0) for k in range(K)])
    else:
        between = sp.csc_array((np.ones(n), y, np.arange(n + 1)), shape=(K, n)) @ flows
    before = _as_integers(between)
    after = _circulation(before)
    shares = arithmetic.number(np.ones((K, K)))
    for edge in zip(*np.nonzero(after != before)):
        shares[edge] = (shares[edge] if arithmetic.is_exact else 1) * after[edge] / before[edge]
    return flows * shares.take(y, axis=0)


def _as_integers(values: Array) -> Array:
    """Python integers in proportion to values whose denominators are powers of 2."""
    pairs = [
        value.as_integer_ratio() if isinstance(value, float) else (int(value.p), int(value.q))
        for value in values.ravel().tolist()
    ]
    common = max(denominator for _, denominator in pairs)
    return np.array([k * (common // d) for k, d in pairs], dtype=object).reshape(values.shape)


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
    return np.array(left, dtype=object)


def _path_to_deficit(left: list[list[int]], surplus: list[int], source: int) -> list[tuple[int, int]]:
    """The edges of a shortest such path, last first. There is one, because what is sent must end somewhere."""
    paths: dict[int, list[tuple[int, int]]] = {source: []}
    queue = [source]
    for j in queue:
        reached = [k for k, flow in enumerate(left[j]) if flow and k not in paths]
        if sinks := [k for k in reached if surplus[k] < 0]:
            return [(j, max(sinks, key=left[j].__getitem__)), *paths[j]]
        paths |= {k: [(j, k), *paths[j]] for k in reached}
        queue += reached
    raise AssertionError("flow is not conserved")


def dual_feasibility(given: Array, repaired: Array, intercept: Any) -> list[Condition]:
    """How much repair α needed to bring each row into its simplex, and how far the classes are from balance."""
    size = abs(given)
    conditions = [Condition.worst(DUAL_FEASIBILITY, row_sums(abs(given - repaired)) / 2, size.max())]
    if intercept:
        conditions.append(Condition.worst(BALANCE, abs(np.ones(len(given)) @ given), size.sum(), "class"))
    return conditions
