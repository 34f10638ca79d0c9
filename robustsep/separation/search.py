"""Propose witnesses, cheapest first, until the checker takes a pair."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from formulations.arrays import Array, Matrix
from formulations.catalogue import lookup
from formulations.dataset import Dataset
from robustsep.certificates.exact_algebra import basis, corrected
from robustsep.certificates.point import floats
from robustsep.certificates.separation import (
    Span,
    Verdict,
    Weights,
    cancels,
    encloses_cancelling,
    signed_rows,
    verdict_of,
)
from robustsep.passes.rows import dense
from robustsep.separation.cones import Frame, OutOfTime, keep_time, project, widest_plane
from robustsep.separation.exact import exact_witnesses
from robustsep.separation.planes import plane_through
from robustsep.solvers.run import Run

MOST_RANK, MOST_BLOCK = 2000, 20_000_000  # of the rows that are held dense and solved exactly
MOST_EXACT_RANK = 400
MOST_PROJECTED = 150  # features; with more, the solvers find a strict plane sooner
CLEARLY_OFF = 1e-7  # a margin, for rows and planes of length 1

Proposal = tuple[Array | None, Weights | None]


@dataclass(frozen=True, eq=False)
class Finding:
    """A checked verdict with its witnesses, for the matrix Z."""

    Z: Matrix
    verdict: Verdict
    plane: Array | None = None
    weights: Weights | None = None
    note: str = ""


def decide(data: Dataset, intercept: bool, run: Run) -> Finding:
    """For labels of ±1."""
    Z = signed_rows(data, intercept)
    try:
        with np.errstate(all="ignore"):  # a proposal that overflows simply fails the check
            for plane, weights in _proposals(data, Z, intercept, run):
                if (verdict := verdict_of(Z, plane, weights)) is not Verdict.UNDECIDED:
                    return Finding(Z, verdict, plane, weights)
    except OutOfTime:
        return Finding(Z, Verdict.UNDECIDED, note="The time limit was reached.")
    note = "Floats found no witness, and the data is too large for a search in rationals. Try fewer features."
    return Finding(Z, Verdict.UNDECIDED, note=note)


def overlaps_plainly(data: Dataset, intercept: bool, run: Run) -> bool:
    """A proof of `none` in floats, for most data that is far from separable. False proves nothing.

    Weights that nearly cancel, on rows of full rank, lie within a known distance of weights that do exactly.
    """
    if not data.p + 2 <= min(data.n, MOST_RANK):
        return False
    Z = signed_rows(data.take(sample_of(data.X)), intercept)
    try:
        with np.errstate(all="ignore"):
            frame = Frame(Z, intercept)
            if not (found := _cancelling(frame, np.arange(Z.shape[0]), run)):
                return False
    except OutOfTime:
        return False
    return encloses_cancelling(Z, found.values * frame.row_scale)


def sample_of(Z: Matrix) -> Array:
    """So many rows that, unless the classes are nearly separable, they alone overlap in every direction."""
    n, p = Z.shape
    count = 20 * p + 500
    return (
        np.arange(n) if n < 2 * count else np.sort(np.random.default_rng(0).choice(n, count, replace=False))
    )


def circuit(frame: Frame, run: Run, first: int = 0) -> Weights | None:
    """Weights, in floats, with which as few rows as possible cancel the row `first`."""
    return _cancelling(frame, np.array([first]), run)


def fewest_rows(Z: Matrix, weights: Weights, intercept: bool, run: Run) -> Weights:
    """Exact weights of a common point on as few of these rows as a quick search finds."""
    frame = Frame(Z[weights.rows], intercept)
    tries = [circuit(frame, run, first) for first in range(0, len(weights.rows), -(-len(weights.rows) // 4))]
    least = min(filter(None, tries), key=lambda found: len(found.rows), default=None)
    if least and len(least.rows) < len(weights.rows) and (few := _made_exact(frame, least)):
        few = replace(few, rows=weights.rows[few.rows])
        return few if cancels(Z, few) else weights
    return weights


def _proposals(data: Dataset, Z: Matrix, intercept: bool, run: Run) -> Iterator[Proposal]:
    n, p = Z.shape
    is_held = min(n, p) <= MOST_RANK and p * min(n, 3 * p) <= MOST_BLOCK
    if p > MOST_PROJECTED and (n < 2 * p or not is_held):
        yield from _solvers_planes(data, intercept, run)
    if not is_held:
        return
    sample = sample_of(Z)
    frame = Frame(Z[sample], intercept)
    if (found := circuit(frame, run)) and len(found.rows) > p and (weights := _made_exact(frame, found)):
        yield None, replace(weights, rows=sample[weights.rows])
    if not found:
        frame = frame if len(sample) == n else Frame(Z, intercept)
        if (widest := widest_plane(frame.unit, run)) is not None:
            yield floats(frame.plane(widest / abs(widest * frame.scale).max())), None
    yield _by_stages(Z, intercept, run)
    if min(n, p) <= MOST_EXACT_RANK:
        yield exact_witnesses(Z, intercept, run)


def _solvers_planes(data: Dataset, intercept: bool, run: Run) -> Iterator[Proposal]:
    """With many features the data is most often separable, and the native solvers know how to be quick."""
    from robustsep.solvers.dispatch import NATIVE

    for name, params in (("feasibility", {}), ("erm", {"loss": "squared_hinge", "C": 100.0})):
        problem = lookup(name).pose(data, {"intercept": intercept, **params})
        if solver := next((solver for solver in NATIVE if solver.accepts(problem)), None):
            point = next(solver.propose(problem, run.inner(1e-3)), None)
            keep_time(run)
            if point is not None and point.w is not None:
                plane = floats(np.r_[point.w, [point.b] * intercept])
                yield plane if np.isfinite(plane).all() else None, None
            return


def _by_stages(Z: Matrix, intercept: bool, run: Run) -> Proposal:
    """Set aside the rows off each plane found. Those that are left overlap, and few of them span the rest."""
    rows, weights = np.arange(Z.shape[0]), None
    while len(rows := _without_one_sided(Z, rows)):
        frame = Frame(Z[rows], intercept)
        is_off = project(frame.unit, frame.unit.sum(axis=0), run).margins > CLEARLY_OFF
        if not is_off.any():
            chosen = basis(frame.unit, np.ones(len(rows)))[0] if abs(frame.unit).max() else np.arange(1)
            if not (found := _cancelling(frame, chosen, run)) or not (
                exact := _made_exact(frame, found, chosen)
            ):
                return None, None
            weights = replace(exact, rows=rows[exact.rows])
            break
        rows = rows[~is_off]
    if len(rows) == Z.shape[0]:
        return None, weights
    span = Span(Z[rows[:0] if weights is None else weights.rows])
    if not len(span.free):
        return None, weights
    plane = plane_through(span, Z[np.setdiff1d(np.arange(Z.shape[0]), rows, assume_unique=True)], run)
    return (None, None) if plane is None else (plane, weights)


def _without_one_sided(Z: Matrix, rows: Array) -> Array:
    """A column whose entries have one sign is a plane by itself, as with a category that one class lacks."""
    while len(rows):
        part = Z[rows]
        is_one_sided = ((part > 0).sum(axis=0) > 0) != ((part < 0).sum(axis=0) > 0)
        if not is_one_sided.any():
            break
        rows = rows[abs(part) @ is_one_sided == 0]
    return rows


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
    exact = corrected(
        frame.Z[found.rows], np.zeros(frame.Z.shape[1]), a, np.zeros(count), np.full(count, np.inf), room
    )
    return None if exact is None else Weights(found.rows[exact > 0], exact[exact > 0])
