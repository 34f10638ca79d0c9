"""The compiled loops of SMO. They hold kernel values in single precision, and have no branches,
so that the compiler turns them into vector instructions."""

from typing import Any, NamedTuple

import numpy as np

from robustsep.data.arrays import Array, read_only
from robustsep.operators.jit import compiled

f32: Any = np.float32
i32: Any = np.int32
INDEX = 4095  # a block has at most this many rows
FLAT = f32(1e-6)  # the least curvature that single precision can tell from 0, as a share of the diagonal


class Factors(NamedTuple):
    """Row i of K is 2 to the power of left[i] @ right if `degree` is 0, and otherwise that product to the `degree`."""

    left: Array = np.empty((0, 0), f32)
    right: Array = np.empty((0, 0), f32)
    degree: int = 0


class Lookup(NamedTuple):
    """Row i of K is factor × table[places[i], places]."""

    table: Array = read_only(np.empty((0, 0)))
    places: Array = np.arange(0)
    factor: float = 1.0


NO_FACTORS, NO_LOOKUP = Factors(), Lookup()


class KernelRows(NamedTuple):
    """A block of K. Row i is `table[slot[i]]`, or if that slot is negative, is yet to be made or looked up."""

    table: Array
    slot: Array  # one more entry, the last, counts the rows in the table
    diagonal: Array
    factors: Factors = NO_FACTORS
    lookup: Lookup = NO_LOOKUP


def whole(K: Array) -> KernelRows:
    """A block whose rows are all there."""
    return KernelRows(K, np.arange(len(K) + 1), K.diagonal().copy())


def on_demand(diagonal: Array, factors: Factors = NO_FACTORS, lookup: Lookup = NO_LOOKUP) -> KernelRows:
    """A block whose rows are all yet to be made."""
    n = len(diagonal)
    slot = np.full(n + 1, -1)
    slot[-1] = 0
    return KernelRows(np.empty((n, n), f32), slot, diagonal.astype(f32), factors, lookup)


def restricted(K: KernelRows, keep: Array) -> KernelRows:
    """The block among these of its rows, with those that were made so far."""
    factors, lookup = K.factors, K.lookup
    if len(factors.left):
        factors = Factors(factors.left[keep], factors.right.take(keep, axis=1), factors.degree)
    if len(lookup.places):
        lookup = lookup._replace(places=lookup.places[keep])
    block = on_demand(K.diagonal[keep], factors, lookup)
    made = np.flatnonzero(K.slot[keep] >= 0)
    places = np.arange(len(made))
    gather(K.table, K.slot[keep[made]], keep, block.table, places)
    block.slot[made] = places
    block.slot[-1] = len(made)
    return block


@compiled
def _exp2(t: float) -> float:
    """2ᵗ = 2ᵏ 2ʳ with k whole and |r| ≤ ½, where Taylor's polynomial is as good as single precision."""
    t = max(f32(t), f32(-60))  # smaller values would make subnormal products, which are slow
    k = np.floor(t + f32(0.5))
    x = (t - k) * f32(0.6931471805599453)
    tail = f32(1 / 24) + x * (f32(1 / 120) + x * (f32(1 / 720) + x * f32(1 / 5040)))
    value = f32(1) + x * (f32(1) + x * (f32(1 / 2) + x * (f32(1 / 6) + x * tail)))
    return value * i32(i32(i32(k) + i32(127)) << i32(23)).view(f32)


@compiled
def exponentiate(tile: Array) -> None:
    values = tile.reshape(-1)
    for k in range(len(values)):
        values[k] = _exp2(values[k])


@compiled
def add_rows(table: Array, rows: Array, steps: Array, start: int, e: Array) -> None:
    """e += Σ stepⱼ × (row j of the table, from column `start` on)."""
    count, whole = len(e), len(rows) - len(rows) % 4
    for j in range(0, whole, 4):
        a, b = table[rows[j], start : start + count], table[rows[j + 1], start : start + count]
        c, d = table[rows[j + 2], start : start + count], table[rows[j + 3], start : start + count]
        sa, sb, sc, sd = steps[j], steps[j + 1], steps[j + 2], steps[j + 3]
        for k in range(count):
            e[k] += sa * a[k] + sb * b[k] + sc * c[k] + sd * d[k]
    for j in range(whole, len(rows)):
        a, sa = table[rows[j], start : start + count], steps[j]
        for k in range(count):
            e[k] += sa * a[k]


@compiled
def _make_row(K: KernelRows, i: int) -> None:
    K.slot[i] = K.slot[-1]
    K.slot[-1] += 1
    table, places, factor = K.lookup
    if len(places):
        gather_scaled(table, places[i : i + 1], places, factor, K.table[K.slot[i] :])
    else:
        _multiply_out(K.factors, i, K.table[K.slot[i]])


@compiled
def _multiply_out(factors: Factors, i: int, row: Array) -> None:
    left, right, degree = factors
    for k in range(len(row)):
        row[k] = 0
    add_rows(right, np.arange(len(right)), left[i], 0, row)
    if not degree:
        exponentiate(row)
    elif degree > 1:
        products = row.copy()
        for _ in range(degree - 1):
            for k in range(len(row)):
                row[k] *= products[k]


@compiled
def gather(table: Array, rows: Array, columns: Array, out: Array, places: Array) -> None:
    """out[places] = table[rows][:, columns]. The two may share memory if no entry moves forwards."""
    for j in range(len(rows)):
        source, target = table[rows[j]], out[places[j]]
        for k in range(len(columns)):
            target[k] = source[np.uint64(columns[k])]


@compiled
def gather_scaled(table: Array, rows: Array, columns: Array, factor: float, out: Array) -> None:
    """out = factor × table[rows][:, columns], without the values that would be subnormal, and so slow."""
    for j in range(len(rows)):
        source, target = table[rows[j]], out[j]
        for k in range(len(columns)):
            value = factor * source[np.uint64(columns[k])]
            target[k] = value if abs(value) > 1e-20 else 0.0


@compiled
def _limits(beta: float, lo: float, hi: float, eps: float) -> tuple[float, float]:
    """Raising β pays where e − b is above the first number; lowering it, where it is below the second."""
    rise = np.inf if beta >= hi else eps if beta >= 0 else -eps
    return rise, -np.inf if beta <= lo else -eps if beta <= 0 else eps


@compiled
def _limits_from(edge: float, beta: float, lo: float, hi: float, eps: float) -> tuple[float, float]:
    """The same limits, measured from an edge of the tube."""
    rise, fall = _limits(beta, lo, hi, eps)
    return rise - edge, fall - edge


@compiled
def _from_edges(errors: Array, eps: float) -> tuple[Array, Array]:
    """Each row's nearer edge of the tube, and its error from there. In single precision, eps would swamp that."""
    edge, r = np.empty(len(errors)), np.empty(len(errors), f32)
    for k in range(len(errors)):
        edge[k] = eps if errors[k] > 0 else -eps
        r[k] = errors[k] - edge[k]
    return edge, r


@compiled
def survey(
    beta: Array, e: Array, lo: Array, hi: Array, eps: float, b: float, rising: Array, falling: Array
) -> tuple[float, float]:
    """Fill in what each row gains by rising and by falling. Returns the duality gap's two parts: from rows on
    the wrong side that have room to move, and from rows that hold a multiplier without need."""
    short, idle = 0.0, 0.0
    for k in range(len(beta)):
        r = e[k] - b
        rise, fall = _limits(beta[k], lo[k], hi[k], eps)
        rising[k], falling[k] = r - rise, fall - r
        above, below = max(r - eps, 0.0), max(-r - eps, 0.0)
        short += (hi[k] * above if above > 0 else 0.0) - (lo[k] * below if below > 0 else 0.0)
        idle += eps * abs(beta[k]) - beta[k] * r
    return short, idle


@compiled
def _key(value: float, index: int) -> int:
    """Positive floats sort as their bits do. With the index in the last bits, one maximum finds both."""
    return i32((f32(value).view(i32) & i32(~INDEX)) | i32(index))


@compiled
def _room(beta: float, limit: float) -> float:
    """The end of β's linear piece on the way up to `limit`: it pauses at 0, where |β| has its kink."""
    return 0.0 if beta < 0 < limit else limit


@compiled
def move_pairs(
    K: KernelRows, beta: Array, errors: Array, lo: Array, hi: Array, eps: float, enough: float, most: int
) -> int:
    """Sequential minimal optimisation with second-order choice (Fan, Chen and Lin, 2005), on one block.

    Each step raises one β and lowers another as much. `errors` is e − b. Returns the number of steps.
    """
    q, table, slot, diagonal = len(beta), K.table, K.slot, K.diagonal
    edge, r = _from_edges(errors, eps)
    rise, fall = np.empty(q, f32), np.empty(q, f32)
    for k in range(q):
        rise[k], fall[k] = _limits_from(edge[k], beta[k], lo[k], hi[k], eps)
    i, j, step, floor = 0, 0, f32(0), f32(-1)
    for count in range(most):
        if slot[j] < 0:
            _make_row(K, j)
        Ki, Kj, best = table[slot[i]], table[slot[j]], i32(0)
        for k in range(q):
            r[k] -= step * (Ki[k] - Kj[k])
            best = max(best, _key(r[k] - rise[k] - floor, k))
        if best <= INDEX:  # b has moved below the floor
            step, floor = f32(0), floor - f32(4) * (abs(floor) + f32(1))
            if floor < -1e30:
                return count
            continue
        i = best & INDEX
        if slot[i] < 0:
            _make_row(K, i)
        top, Ki, Kii, best, widest = r[i] - rise[i], table[slot[i]], diagonal[i], i32(0), i32(0)
        for k in range(q):
            slope = top - (r[k] - fall[k])
            both = Kii + diagonal[k]
            curvature = max(both - f32(2) * Ki[k], FLAT * both + f32(1e-30))
            best = max(best, _key(slope * abs(slope) / curvature, k))
            widest = max(widest, f32(slope).view(i32))
        width, j = i32(widest).view(f32), best & INDEX
        if width <= enough or best <= INDEX:
            return count
        floor = top - f32(2) * width
        both = Kii + diagonal[j]
        wanted = (top - (r[j] - fall[j])) / max(both - f32(2) * Ki[j], FLAT * both + f32(1e-30))
        end_i, end_j = _room(beta[i], hi[i]), -_room(-beta[j], -lo[j])
        moved = min(np.float64(wanted), end_i - beta[i], beta[j] - end_j)
        beta[i] = end_i if moved >= end_i - beta[i] else beta[i] + moved
        beta[j] = end_j if moved >= beta[j] - end_j else beta[j] - moved
        rise[i], fall[i] = _limits_from(edge[i], beta[i], lo[i], hi[i], eps)
        rise[j], fall[j] = _limits_from(edge[j], beta[j], lo[j], hi[j], eps)
        step = f32(moved)
    return most


@compiled
def move_singly(
    K: KernelRows, beta: Array, errors: Array, lo: Array, hi: Array, eps: float, enough: float, most: int
) -> int:
    """Greedy coordinate ascent, for when there is no intercept and so no sum to keep."""
    q = len(beta)
    edge, r = _from_edges(errors, eps)
    rise, fall, scale = np.empty(q, f32), np.empty(q, f32), np.empty(q, f32)
    for k in range(q):
        rise[k], fall[k] = _limits_from(edge[k], beta[k], lo[k], hi[k], eps)
        scale[k] = 1 / np.sqrt(max(K.diagonal[k], 1e-30))
    i, step = 0, f32(0)
    for count in range(most):
        if K.slot[i] < 0:
            _make_row(K, i)
        Ki, best, widest = K.table[K.slot[i]], i32(0), i32(0)
        for k in range(q):
            r[k] -= step * Ki[k]
        for k in range(q):
            above, below = r[k] - rise[k], fall[k] - r[k]
            slope = above if above > below else below
            best = max(best, _key(slope * scale[k], k))
            widest = max(widest, f32(slope).view(i32))
        if 2 * i32(widest).view(f32) <= enough or best <= INDEX:
            return count
        i, old = best & INDEX, beta[best & INDEX]
        if r[i] > rise[i]:
            beta[i] = min(old + (r[i] - rise[i]) * np.float64(scale[i]) ** 2, _room(old, hi[i]))
        else:
            beta[i] = max(old + (r[i] - fall[i]) * np.float64(scale[i]) ** 2, -_room(-old, -lo[i]))
        rise[i], fall[i] = _limits_from(edge[i], beta[i], lo[i], hi[i], eps)
        step = f32(beta[i] - old)
    return most
