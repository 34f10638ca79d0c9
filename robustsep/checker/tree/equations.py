"""Enclose a point near a guess that meets linear equations exactly. No clipping or scaling can do that.

Most equations are peeled off: one with a single unknown is solved first, and one with an unknown of its own last.
What is left, the core, is enclosed in floats where it has full rank, and else solved in rationals.
"""

import numpy as np

from robustsep.atoms.tree.errors import require
from robustsep.checker.equalities import MAX_EXACT
from robustsep.checker.tree import core
from robustsep.checker.tree.affine import ONE, Affine
from robustsep.checker.tree.intervals import Interval
from robustsep.data.arrays import Array
from robustsep.operators.clock import keep_time

# Rounds of peeling. A longer chain is left to the core, since intervals widen along it.
MAX_ROUNDS, MAX_EXACT_ROUNDS = 4, 1000
MAX_ASIDE = 20  # equations that are only checked at the end, in the hope that they repeat the rest


def meet(equations: Affine, guess: Interval, room: Array) -> Interval:
    """Enclose a solution of `equations` = 0, or raise Outside. An entry with no room moves only if it is forced to."""
    rows, columns = equations.rows, equations.columns
    is_pivot = (equations.values.lo > 0) | (equations.values.hi < 0)
    is_alone = (np.bincount(rows[columns != ONE], minlength=equations.height) == 1)[rows]
    is_open = room > 0
    is_open[columns[is_alone]] = True
    is_open[ONE] = False
    is_pending = np.ones(equations.height, bool)
    most_rounds = MAX_EXACT_ROUNDS if equations.is_exact else MAX_ROUNDS
    point = guess

    for _ in range(most_rounds):
        live = np.flatnonzero(is_open[columns] & is_pending[rows])
        is_single = np.bincount(rows[live], minlength=equations.height)[rows[live]] == 1
        pivots = live[is_single & is_pivot[live]]
        if not len(pivots):
            break
        pivots = pivots[np.unique(columns[pivots], return_index=True)[1]]
        point = _solved(equations, pivots, point)
        is_pending[rows[pivots]] = False
        is_open[columns[pivots]] = False

    rounds = []
    aside: list[int] = []
    for _ in range(most_rounds if is_pending.any() else 0):
        live = np.flatnonzero(is_open[columns] & is_pending[rows])
        keep_time()
        is_own = np.bincount(columns[live], minlength=len(room))[columns[live]] == 1
        pivots = live[is_own & is_pivot[live]]
        if not len(pivots) and len(aside) < MAX_ASIDE and _is_beyond_rationals(equations, live):
            aside.append(rows[live[0]])  # in a network, one node's balance follows from the others'
            is_pending[aside] = False
            continue
        if not len(pivots):
            break
        pivots = _roomiest(equations, pivots, room)
        rounds.append(pivots)
        is_pending[rows[pivots]] = False
        is_open[columns[pivots]] = False

    if is_pending.any():
        has_unknown = np.bincount(rows[is_open[columns]], minlength=equations.height) > 0
        is_core = is_pending & has_unknown
        if (is_pending & ~has_unknown).any():
            require(equations.entries((is_pending & ~has_unknown)[rows]).at(point).is_zero)
        if is_core.any():
            point = core.solved(_renumbered(equations, is_core), point, np.where(is_open, room, 0.0))
    for pivots in reversed(rounds):
        point = _solved(equations, pivots, point)
    if aside:
        require(equations.entries(np.isin(rows, aside)).at(point).is_zero)
    return point


def _is_beyond_rationals(equations: Affine, live: Array) -> bool:
    """Say whether these entries, in rationals, make a core that is too large to solve."""
    return equations.is_exact and all(
        len(np.unique(side[live])) > MAX_EXACT for side in (equations.rows, equations.columns)
    )


def _roomiest(equations: Affine, entries: Array, room: Array) -> Array:
    """Of these entries, return for each row the one that can take up the largest residual."""
    reach = room[equations.columns[entries]] * abs(equations.ball[0][entries])
    entries = entries[np.argsort(-reach, kind="stable")]
    return entries[np.unique(equations.rows[entries], return_index=True)[1]]


def _solved(equations: Affine, pivots: Array, point: Interval) -> Interval:
    """Solve each pivot's equation for its column. No other of these equations may hold that column."""
    is_used = np.zeros(equations.height, bool)
    is_used[equations.rows[pivots]] = True
    others = is_used[equations.rows]
    others[pivots] = False
    rest = equations.entries(others).at(point)[equations.rows[pivots]]
    return point.replaced(equations.columns[pivots], -rest / equations.values[pivots])


def _renumbered(equations: Affine, is_kept: Array) -> Affine:
    kept = equations.entries(is_kept[equations.rows])
    return Affine((np.cumsum(is_kept) - 1)[kept.rows], kept.columns, kept.values, int(is_kept.sum()))
