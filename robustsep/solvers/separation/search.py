"""Propose witnesses, cheapest first, until the checker takes a pair."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from robustsep.checker.equalities import MAX_ENCLOSED
from robustsep.checker.exact_algebra import basis, corrected
from robustsep.checker.point import floats
from robustsep.checker.separation.witnesses import (
    Span,
    Verdict,
    Weights,
    cancels,
    encloses_cancelling,
    signed_rows,
    used_columns,
    verdict_of,
)
from robustsep.data.arrays import Array, Matrix, dense
from robustsep.data.dataset import Dataset
from robustsep.solvers.run import Run
from robustsep.solvers.separation.cones import Frame, OutOfTime, project, widest_plane
from robustsep.solvers.separation.exact import exact_witnesses
from robustsep.solvers.separation.peeling import extended, layers_of, peeled
from robustsep.solvers.separation.planes import in_floats_if_exact, plane_through
from robustsep.solvers.separation.wide import Proposal, least_slack_proposals, solvers_proposals

MAX_RANK, MAX_BLOCK = 2000, 20_000_000  # of the rows that are held dense and solved exactly
MAX_EXACT_RANK = 400
MAX_PROJECTED = 150  # features; with more, the solvers find a strict plane sooner
MAX_LAYERS = 60  # each costs a pass, and makes the weights of those before it larger
CLEARLY_OFF = 1e-7  # a margin, for rows and planes of length 1


@dataclass(frozen=True, eq=False)
class Finding:
    """A checked verdict with its witnesses, for the matrix Z."""

    Z: Matrix
    verdict: Verdict
    plane: Array | None = None
    weights: Weights | None = None
    note: str = ""


def decide(data: Dataset, intercept: bool, run: Run) -> Finding:
    """Decide whether a plane separates two classes, labelled ±1."""
    return decide_rows(signed_rows(data, intercept), intercept, run)


def decide_rows(Z: Matrix, intercept: bool, run: Run) -> Finding:
    """Decide whether any d has Z d ≥ 0 and Z d ≠ 0. With `intercept`, the last column of Z holds the labels."""
    try:
        with np.errstate(all="ignore"):  # a proposal that overflows simply fails the check
            for plane, weights in _proposals(Z, intercept, run):
                if (verdict := verdict_of(Z, plane, weights)) is not Verdict.UNDECIDED:
                    return Finding(Z, verdict, plane, weights)
    except OutOfTime:
        return Finding(Z, Verdict.UNDECIDED, note="The time limit was reached.")
    note = "Floats found no witness, and the data is too large for a search in rationals."
    if not _is_held(Z):
        note = "No separating plane was found, and the data is too large to prove that there is none."
    return Finding(Z, Verdict.UNDECIDED, note=f"{note} Try fewer features.")


def overlaps_plainly(data: Dataset, intercept: bool, run: Run) -> bool:
    """A proof of `none` in floats, for most data that is far from separable. False proves nothing.

    Weights that nearly cancel, on rows of full rank, lie within a known distance of weights that do exactly.
    """
    if not data.p + 2 <= min(data.n, MAX_RANK) or _is_tall_and_broad(data.X):  # there `decide` starts in floats
        return False
    sample = sample_of(data.X)
    for rows in [sample, np.arange(data.n)][: 1 + (len(sample) < data.n <= 5 * len(sample))]:
        Z = signed_rows(data.take(rows), intercept)
        with contextlib.suppress(OutOfTime), np.errstate(all="ignore"):
            frame = Frame(Z, intercept)
            if found := _cancelling(frame, np.arange(len(rows)), run):
                return encloses_cancelling(Z, found.values * frame.row_scale)
    return False


def sample_of(Z: Matrix) -> Array:
    """So many rows that, unless the classes are nearly separable, they alone overlap in every direction."""
    n, p = Z.shape
    count = 20 * p + 500
    return np.arange(n) if n < 2 * count else np.sort(np.random.default_rng(0).choice(n, count, replace=False))


def circuit(frame: Frame, run: Run, first: int = 0) -> Weights | None:
    """Weights, in floats, with which as few rows as possible cancel the row `first`."""
    return _cancelling(frame, np.array([first]), run)


def fewest_rows(Z: Matrix, weights: Weights, intercept: bool, run: Run) -> Weights:
    """Exact weights of a common point on as few of these rows as a quick search finds."""
    part = Z[weights.rows]
    frame = Frame(part[:, used_columns(part)], intercept)
    tries = [circuit(frame, run, first) for first in range(0, len(weights.rows), -(-len(weights.rows) // 4))]
    least = min(filter(None, tries), key=lambda found: len(found.rows), default=None)
    if least and len(least.rows) < len(weights.rows) and (few := _made_exact(frame, least)):
        few = replace(few, rows=weights.rows[few.rows])
        return few if cancels(Z, few) else weights
    return weights


def _is_held(Z: Matrix) -> bool:
    n, p = Z.shape
    return min(n, p) <= MAX_RANK and p * min(n, 3 * p) <= MAX_BLOCK


def _is_wide(Z: Matrix) -> bool:
    n, p = Z.shape
    return p > MAX_PROJECTED and (n < 2 * p or not _is_held(Z))


def _is_tall_and_broad(X: Matrix) -> bool:
    """A sparse matrix of this shape seldom has the full rank that a proof in floats needs."""
    n, p = X.shape
    return MAX_PROJECTED < p <= min(n / 2, MAX_ENCLOSED) and not sp.issparse(X)


def _proposals(Z: Matrix, intercept: bool, run: Run) -> Iterator[Proposal]:
    if _is_tall_and_broad(Z):
        yield from least_slack_proposals(Z, intercept, run)
    if _is_wide(Z):
        yield from _by_peeling(Z, intercept, run)
    yield from _on_all_rows(Z, intercept, run)


def _by_peeling(Z: Matrix, intercept: bool, run: Run) -> Iterator[Proposal]:
    """Of a text, few rows are left once those that single features separate are set aside."""
    n, p = Z.shape
    layers = list(itertools.islice(layers_of(Z, np.arange(n)), MAX_LAYERS))
    rest = layers[-1].rest if layers else np.arange(n)
    if not len(rest):
        yield extended(np.zeros(p), Z, layers), None
        return
    columns = used_columns(Z[rest])
    if len(layers) == MAX_LAYERS or (len(rest), len(columns)) == Z.shape:
        return
    for plane, weights in _on_all_rows(Z[rest][:, columns], intercept, run):
        plane = widened(plane, columns, p)
        if layers:
            plane = extended(np.zeros(p) if plane is None else plane, Z, layers)
        yield plane, weights and replace(weights, rows=rest[weights.rows])


def _on_all_rows(Z: Matrix, intercept: bool, run: Run) -> Iterator[Proposal]:
    n, p = Z.shape
    if _is_wide(Z):
        yield from solvers_proposals(Z, intercept, run)
    if not _is_held(Z):
        return
    if p > n and abs(Z).max():  # n columns can do all that the others can
        columns = basis(Frame(Z, intercept=False).unit, np.ones(n))[1]
        for plane, weights in _search(Z[:, columns], False, run):
            yield widened(plane, columns, p), weights
    yield from _search(Z, intercept, run)


def widened(plane: Array | None, columns: Array, width: int) -> Array | None:
    """A plane on some columns, as one on all of them."""
    if plane is None:
        return None
    wide = np.zeros(width, plane.dtype)
    wide[columns] = plane
    return wide


def _search(Z: Matrix, intercept: bool, run: Run) -> Iterator[Proposal]:
    """A sample, then all rows in floats, then with their flat directions magnified, then in rationals."""
    sample = sample_of(Z)
    frame = Frame(Z[sample], intercept)
    if project(frame.unit, frame.unit.sum(axis=0), run).plane is None:
        weights = _spanning_weights(frame, run)
        if weights is None and (sharp := frame.sharpened(np.arange(len(sample)), run)):
            weights = _spanning_weights(sharp, run)
        if weights is not None:
            yield None, replace(weights, rows=sample[weights.rows])
    frame = frame if len(sample) == Z.shape[0] else Frame(Z, intercept)
    for attempts_left in (2, 1, 0):
        widest = widest_plane(frame.unit, run)
        if widest is not None and np.isfinite(widest).all() and (plane := frame.plane(widest)).any():
            yield floats(plane / abs(plane).max()), None
            yield in_floats_if_exact(plane), None
        rows, weights = _by_stages(frame, intercept, run)
        if weights is not None:
            yield _plane_beside(Z, rows, weights, run), weights
        if not attempts_left or not (sharp := frame.sharpened(rows, run)):
            break
        frame = sharp
    if min(Z.shape) <= MAX_EXACT_RANK:
        yield exact_witnesses(Z, intercept, run)


def _by_stages(whole: Frame, intercept: bool, run: Run) -> tuple[Array, Weights | None]:
    """Set aside the rows off each plane found. The last rows left, with weights if they overlap."""
    rows = last = np.arange(whole.Z.shape[0])
    while len(rows := peeled(whole.Z, rows)):
        frame, last = whole.take(rows) if whole.extra.size else Frame(whole.Z[rows], intercept), rows
        is_off = project(frame.unit, frame.unit.sum(axis=0), run).margins > CLEARLY_OFF
        if not is_off.any():
            weights = _spanning_weights(frame, run)
            return rows, weights and replace(weights, rows=rows[weights.rows])
        rows = rows[~is_off]
    return last, None


def _spanning_weights(frame: Frame, run: Run) -> Weights | None:
    """For rows that all overlap. In general position p + 1 of them will do; else twice a basis."""
    if (found := circuit(frame, run)) and len(found.rows) > frame.Z.shape[1]:
        return _made_exact(frame, found)
    chosen = frame.basis()
    found = _cancelling(frame, chosen, run)
    return found and _made_exact(frame, found, chosen)


def _plane_beside(Z: Matrix, rows: Array, weights: Weights, run: Run) -> Array | None:
    """A plane through the overlapping `rows` that has all others off it."""
    off = np.setdiff1d(np.arange(Z.shape[0]), rows, assume_unique=True)
    if not len(off) or not len((span := Span(Z[weights.rows])).free):
        return None
    return plane_through(span, Z[off], run)


def _cancelling(frame: Frame, chosen: Array, run: Run) -> Weights | None:
    """Weights on the frame's unit rows: 1 on each chosen row, and whatever cancels those."""
    found = project(frame.unit, dense(frame.unit[chosen]).sum(axis=0), run)
    if found.plane is not None:
        return None
    rows, places = np.unique(np.r_[chosen, found.rows], return_inverse=True)
    return Weights(rows, np.bincount(places, np.r_[np.ones(len(chosen)), found.weights]))


def _made_exact(frame: Frame, found: Weights, chosen: Array | None = None) -> Weights | None:
    """Weights on the rows of Z that cancel exactly. The `chosen` rows, if given, take the correction."""
    a, count = found.values * frame.row_scale[found.rows], len(found.rows)
    room = a if chosen is None else a * np.isin(found.rows, chosen)
    exact = corrected(frame.Z[found.rows], np.zeros(frame.Z.shape[1]), a, np.zeros(count), np.full(count, np.inf), room)
    return None if exact is None else Weights(found.rows[exact > 0], exact[exact > 0])
