"""The penalty's side of the lower bound: R*(v), once uncertainty sets and bounds have taken their shares of v.

Every choice of those shares gives a valid bound. The plane w, if there is one, is only a guide to a good choice.
"""

import math
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from robustsep.atoms.penalties.penalty import Penalty
from robustsep.atoms.sets.uncertainty import Moves, Uncertainty
from robustsep.checker import norms
from robustsep.checker.rounding import DRIFT, SLACK, UNIT, down, total, up
from robustsep.data.arrays import Array

MAX_PROJECTIONS = 15


class Conjugate(NamedTuple):
    """Once α is multiplied by `scale`, the conjugate is at most `value`."""

    scale: float
    value: float


def conjugate_at_most(
    penalty: Penalty, low: Array, high: Array, w: Array, spare: float, ignored: Array | None = None
) -> Conjugate:
    """Bound R*(v) for any v from `low` to `high`. Bounds may add `spare` to the gap; `ignored` features have v = 0."""
    if ignored is not None:
        low = np.where(ignored, 0.0, low)
        high = np.where(ignored, 0.0, high)
    low, high, prices = penalty.absorb(low, high, w, spare)
    scale, value = scaled_conjugate(penalty, np.maximum(-low, high), 0.0)
    price = total(prices) + SLACK * total(abs(prices))
    return Conjugate(scale, up(value + scale * price)) if scale else Conjugate(0.0, 0.0)


def scaled_conjugate(penalty: Penalty, v: Array, error: Array | float) -> Conjugate:
    """Bound R* within `error` of v. With no L2 term, α must first be scaled to bring v into the domain."""
    if penalty.l2:
        return Conjugate(1.0, up(total(penalty.conjugate_terms((abs(v) + error) * (1 + SLACK)))))
    largest = up(penalty.dual_norm_at_most(v, error, norms))
    return Conjugate(1.0 if largest <= penalty.norm_weight else down(penalty.norm_weight / largest), 0.0)


def after_moves(
    sets: Uncertainty, penalty: Penalty, alpha: Array, y: Array, low: Array, high: Array, w: Array
) -> Iterator[tuple[Array, Array]]:
    """Yield enclosures of v + m, where the rows have moved within their sets to lower the conjugate.

    The moves come from alternating projections between the sets and the penalty's subgradients. One projection is
    exact for boxes, and for the elastic net with any sets along the axes. Otherwise they start again from the worst
    moves at w, aim for the subgradients there, and finish with those at 0.
    """
    alpha = alpha * (1 - (len(y) + len(w) + 8) * 2 * UNIT - 2 * DRIFT)  # covers the rounding in the moves
    v = np.where(-low > high, low, high) * (1 + SLACK)
    # A weight that a bound holds away from 0 pays for all of its v, so there the move should be as large as it can.
    is_held = (w != 0) & (penalty.within_bounds(2 * w) == w) | (w != 0) & (penalty.within_bounds(0 * w) == w)
    wanted = np.where(is_held, np.copysign(math.inf, -w), 0.0)

    def moved(moves: Moves) -> tuple[Array, Array]:
        least = np.minimum(low + moves.high, np.maximum(wanted, low + moves.low))
        most = np.maximum(high + moves.low, np.minimum(wanted, high + moves.high))
        return least, most

    def projected(move: Array, at: Array, count: int) -> Generator[tuple[Array, Array], None, Array]:
        for _ in range(count):
            aim = penalty.nearest_subgradient(v + move, at) - v - penalty.l2 * at
            moves = sets.total_moves(alpha, y, aim, w, penalty.l2, norms)
            yield moved(moves)
            before, move = move, np.clip(aim, np.minimum(*moves), np.maximum(*moves))
            if not abs(move - before).max() > 1e-14 * abs(move).max():
                break
        return move

    origin = penalty.within_bounds(0 * w)
    yield from projected(0 * w, origin, 1)
    if sets.norm != 1 and not (sets.is_along_axes and penalty.is_lasso):
        move = yield from projected(sets.total_worst_move(alpha, y, w), w, MAX_PROJECTIONS)
        yield from projected(move, origin, MAX_PROJECTIONS)
