"""Repairs for the multipliers of many classes.

Read α as flows: row i sends −αᵢₖ ≥ 0 from its own class to each rival k, at most costᵢ in all, and αᵢy is
that total. An intercept asks each class to receive as much as it sends. The flows are counted in whole
multiples of a tiny unit, so every sum is exact and the repaired α is feasible with no rounding at all.
"""

import math

import numpy as np
import scipy.sparse as sp

from robustsep.atoms.losses.class_loss import row_sums
from robustsep.checker.equalities import restore
from robustsep.checker.point import BALANCE, DUAL_FEASIBILITY, Condition, floats
from robustsep.checker.rounding import HUGE, TINY, UNIT, Floats, flushed
from robustsep.data.arrays import Array, Matrix
from robustsep.data.errors import require_memory
from robustsep.operators.rows import Rows, with_columns


def repaired(given: Array, y: Array, cost: Array, intercept: bool) -> tuple[Array, list[Condition]]:
    """Return feasible flows near those of α, and how much repair that took."""
    n, K = given.shape
    own = (np.arange(n), y)
    flows = np.clip(-given, 0, HUGE / (n * K))  # so that no sum overflows
    flows[own] = 0
    sent = row_sums(flows)
    most = np.minimum(sent, cost)
    unit = 2.0 ** math.frexp(max(most.max() * 2.0**-52, most.sum() * 2.0**-61, TINY))[1]
    cap = np.maximum(_most_sent(cost, K) - K * unit, 0)  # leaves room to round each flow up
    flows *= (np.where(sent > cap, flushed(cap / sent), 1) / unit)[:, None]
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


def without_correlation(
    arithmetic: Floats, flows: Array, y: Array, cost: Array, intercept: bool
) -> tuple[Array, Array, float | None] | None:
    """Move the flows until Σ αᵢ(xᵢ, 1)ᵀ = 0, as weights with no penalty demand. Return None if that fails.

    With the flows come, for each row, the share of them within which an exact solution lies, and any backward error.
    """
    K = flows.shape[1]
    rows, rivals = np.nonzero(flows)
    if not len(rows):
        return None
    Z = pair_rows(arithmetic.rows.X, y, rows, rivals, K, intercept)
    given = flows[rows, rivals]
    room = np.maximum(_most_sent(cost, K) - row_sums(flows), 0) / K
    of_pairs = type(arithmetic)(Rows(Z))
    found = restore(of_pairs, of_pairs.number(given), np.ones(len(rows)), [], 0.0, given + room[rows], insist=False)
    if found is None:
        return None
    moved = np.zeros(flows.shape)
    moved[rows, rivals] = floats(found.alpha)
    shares = np.zeros(flows.shape)
    shares[rows, rivals] = np.where(found.radius > 0, found.radius / moved[rows, rivals], 0)
    return moved, shares.max(axis=1), found.backward_error


def pair_rows(X: Matrix, y: Array, rows: Array, rivals: Array, K: int, intercept: bool) -> Matrix:
    """Return (e_y − eₖ) ⊗ (xᵢ, 1) for each pair of a row and a rival. Its product with (W, b) is f_y − fₖ.

    Only differences of scores count, so the last class, whose weights can be taken as 0, is left out.
    """
    X = sp.csr_array(with_columns(X, None, np.ones(len(y))) if intercept else X)
    require_memory(100 * X.nnz * K, "The multinomial loss without a penalty")
    X = X[rows]
    own = y[rows]
    blocks = [sp.diags_array(np.select([own == k, rivals == k], [1.0, -1.0])) @ X for k in range(K - 1)]
    return sp.hstack(blocks, format="csr")


def _most_sent(cost: Array, K: int) -> Array:
    """Return what each row may send, less the rounding of its cost and of a sum of K flows."""
    return cost * (1 - 2 * (K + 4) * UNIT)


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
    """Return the edges of a shortest such path, last first. One exists, as what is sent must end somewhere."""
    paths: dict[int, list[tuple[int, int]]] = {source: []}
    queue = [source]
    while True:
        j = queue.pop(0)
        reached = [k for k, flow in enumerate(left[j]) if flow and k not in paths]
        sinks = [k for k in reached if surplus[k] < 0]
        if sinks:
            return [(j, max(sinks, key=left[j].__getitem__)), *paths[j]]
        paths |= {k: [(j, k), *paths[j]] for k in reached}
        queue += reached
