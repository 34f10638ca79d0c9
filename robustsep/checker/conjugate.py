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
from robustsep.checker.rounding import DRIFT, SLACK, UNIT, total, up
from robustsep.data.arrays import Array

MAX_PROJECTIONS = 15

Interval = tuple[Array, Array]  # the low and the high end of each entry


class Conjugate(NamedTuple):
    """Once α is multiplied by `scale`, the conjugate is at most `value`, but for underflow."""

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
    if not scale:
        return Conjugate(0.0, 0.0)
    price = total(prices) + SLACK * total(abs(prices))  # bounds that exclude 0 have prices of either sign
    return Conjugate(scale, value + scale * price)


def scaled_conjugate(penalty: Penalty, v: Array, error: Array | float) -> Conjugate:
    """Bound R* within `error` of v. With no L2 term, α must first be scaled to bring v into the domain."""
    if penalty.l2:
        sizes = (abs(v) + error) * (1 + SLACK)  # rounded up before an L1 term is taken from them
        return Conjugate(1.0, total(penalty.conjugate_terms(sizes)))
    dual_norm = up(penalty.dual_norm_at_most(v, error, norms))
    return Conjugate(1.0 if dual_norm <= penalty.norm_weight else penalty.norm_weight / dual_norm, 0.0)


def after_moves(
    sets: Uncertainty, penalty: Penalty, alpha: Array, y: Array, low: Array, high: Array, w: Array
) -> Iterator[Interval]:
    """Yield intervals that hold v + m, where the rows have moved within their sets to lower the conjugate.

    The moves come from alternating projections between the sets and the penalty's subgradients. One projection is
    exact for boxes, and for the elastic net with any sets along the axes. Otherwise they start again from the worst
    moves at w, aim for the subgradients there, and finish with those at 0.
    """
    alpha = alpha * (1 - 2 * (len(y) + len(w) + 8) * UNIT - 2 * DRIFT)  # keeps the rounded moves inside the sets
    v = np.where(-low > high, low, high) * (1 + 1e-13)  # the end that is farther from 0
    wanted = _wanted(penalty, w)

    def projections(move: Array, at: Array, count: int) -> Generator[Interval, None, Array]:
        """Yield an interval for each projection towards the subgradients at `at`, and return the last move."""
        step = np.zeros(len(w))
        for _ in range(count):
            aim = penalty.nearest_subgradient(v + move, at) - v - penalty.l2 * at
            moves = _finite_moves(sets, alpha, y, aim, w, penalty.l2)
            yield _nearest(wanted, low, high, moves)
            last_step = step
            step = np.clip(aim, np.minimum(*moves), np.maximum(*moves)) - move
            move = move + step
            if not abs(step).max() > 1e-14 * abs(move).max():
                break
            move = move + _steps_to_come(step, last_step)
        return move

    origin = penalty.within_bounds(np.zeros(len(w)))
    yield from projections(np.zeros(len(w)), origin, 1)
    if sets.norm != 1 and not (sets.is_along_axes and penalty.is_lasso):
        move = yield from projections(sets.total_worst_move(alpha, y, w), w, MAX_PROJECTIONS)
        yield from projections(move, origin, MAX_PROJECTIONS)


def _steps_to_come(step: Array, last_step: Array) -> Array:
    """Return the sum of all further steps if they shrink slowly along one line (Aitken's method), and else 0."""
    rate = (step @ last_step) / (last_step @ last_step or 1)
    is_straight = abs(step - rate * last_step).max() <= 0.01 * abs(step).max()
    return step * (rate / (1 - rate) if is_straight and 0.5 < rate < 1 else 0.0)


def _wanted(penalty: Penalty, w: Array) -> Array:
    """Return the best value for each entry of v + m: 0, or as far against w as it can be where a bound holds w."""
    lower, upper = penalty.limits(len(w))
    is_held = (w != 0) & ((w <= lower) | (w >= upper))
    return np.where(is_held, np.copysign(math.inf, -w), 0.0)


def _finite_moves(sets: Uncertainty, alpha: Array, y: Array, aim: Array, w: Array, l2: float) -> Moves:
    """Return the sets' moves towards `aim`. If anything overflows, the rows stay where they are."""
    if np.isfinite(aim).all() and np.isfinite(w).all():
        moves = sets.total_moves(alpha, y, aim, w, l2, norms)
        if np.isfinite(moves).all():
            return moves
    return Moves(np.zeros(len(w)), np.zeros(len(w)))


def _nearest(wanted: Array, low: Array, high: Array, moves: Moves) -> Interval:
    """Return an interval that holds v + m, for any v from `low` to `high` and the m that brings it nearest `wanted`."""
    least = np.minimum(low + moves.high, np.maximum(wanted, low + moves.low))
    most = np.maximum(high + moves.low, np.minimum(wanted, high + moves.high))
    return least, most
