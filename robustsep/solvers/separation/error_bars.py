"""Separability of the sets around the rows, and the largest multiple of them that can be separated."""

import contextlib
import math
from dataclasses import dataclass, replace

import numpy as np

from robustsep.atoms.sets.uncertainty import Uncertainty
from robustsep.checker.certificate import relative_gap
from robustsep.checker.point import floats
from robustsep.checker.separation.sets import (
    Meeting,
    Sets,
    meeting,
    pinned_features,
    separated_multiple,
    sides,
)
from robustsep.checker.separation.witnesses import Verdict, margins
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.solvers.run import Run
from robustsep.solvers.separation.cones import OutOfTime
from robustsep.solvers.separation.multiples import CLOSE_ENOUGH, exact_weights, proposals, simplest
from robustsep.solvers.separation.search import Finding, decide, widened


@dataclass
class Bounds:
    """`plane` separates every multiple below `lower`, and the hulls meet at `met.multiple`."""

    plane: Array
    lower: float
    met: Meeting | None = None

    @property
    def upper(self) -> float:
        return math.inf if self.met is None else self.met.multiple

    def improve(self, sets: Sets, plane: Array | None, alpha: Array | None) -> None:
        if plane is not None and (lower := separated_multiple(sets, plane)) > self.lower:
            self.plane, self.lower = plane, lower
        guide = floats(self.plane if plane is None else plane)[: sets.p]
        for weights in () if alpha is None else exact_weights(sets, alpha):
            met = meeting(sets, weights, guide)
            if met and (self.met is None or met.squared_multiple < self.met.squared_multiple):
                self.met = met


def decide_sets(data: Dataset, shape: Uncertainty, intercept: bool, run: Run) -> tuple[Finding, Bounds | None]:
    """The verdict on the sets. There are bounds where the rows themselves can be strictly separated."""
    found = decide(data, intercept, run)
    if found.plane is None:
        return found, None
    sets = Sets(found.Z, data.y, data.p, shape)
    if found.verdict is Verdict.WEAK:
        if sides(sets, found.plane).min() >= 0:
            return found, None
        on_plane = np.flatnonzero(margins(found.Z, found.plane) == 0)
        return _weak_or_none(data, sets, found, on_plane, run), None
    bounds = _largest_multiple(data, sets, found.plane, run)
    least, met = sides(sets, bounds.plane).min(), bounds.met
    if least > 0:
        return replace(found, plane=bounds.plane), bounds
    if met is None or met.squared_multiple > 1 or met.squared_multiple == 1 and least < 0:
        note = "The time limit was reached." if run.expired else "The bounds on the multiple lie on both sides of 1."
        return Finding(found.Z, Verdict.UNDECIDED, note=note), bounds
    found = Finding(found.Z, Verdict.WEAK, bounds.plane, met.weights)
    return found if least == 0 else _weak_or_none(data, sets, found, met.weights.rows, run), bounds


def _weak_or_none(data: Dataset, sets: Sets, found: Finding, rows: Array, run: Run) -> Finding:
    """A plane with no set on its wrong side holds these rows' whole sets, which rules features out."""
    left, intercept = np.flatnonzero(~pinned_features(sets, rows)), sets.Z.shape[1] > sets.p
    if len(left) == sets.p:
        note = "The sets cannot be strictly separated. Whether they can be weakly is not known."
        return replace(found, verdict=Verdict.UNDECIDED, plane=None, note=note)
    if not len(left):
        return replace(found, verdict=Verdict.NONE, plane=None)
    shape = sets.shape.with_radii(lambda rho: rho[:, left] if rho.shape[1] > 1 else rho)
    narrow, _ = decide_sets(Dataset(data.X[:, left], data.y), shape, intercept, run)
    return replace(found, verdict=narrow.verdict, plane=_widened(narrow.plane, left, sets), note=narrow.note)


def _largest_multiple(data: Dataset, sets: Sets, plane: Array, run: Run) -> Bounds:
    bounds, intercept = Bounds(plane, separated_multiple(sets, plane)), sets.Z.shape[1] > sets.p
    has_bars = np.broadcast_to(sum(rho.any(axis=0) for rho in sets.shape.radii), sets.p)
    if bounds.lower < math.inf and len(certain := np.flatnonzero(has_bars == 0)):
        alone = decide(Dataset(data.X[:, certain], data.y), intercept, run)
        bounds.improve(sets, _widened(alone.plane, certain, sets), None)
    with contextlib.suppress(OutOfTime):
        for better, alpha in proposals(data, sets, plane, run) if bounds.lower < math.inf else ():
            bounds.improve(sets, better, alpha)
            gap, straddles = relative_gap(bounds.lower, bounds.upper), bounds.lower <= 1 <= bounds.upper
            if straddles and gap < 1e-5 and bounds.met:
                bounds.improve(sets, *simplest(bounds.plane, bounds.met.weights, len(sets.y)))
            if gap <= CLOSE_ENOUGH and not straddles or bounds.lower == bounds.upper:
                break
    return bounds


def _widened(plane: Array | None, features: Array, sets: Sets) -> Array | None:
    width = sets.Z.shape[1]
    return widened(plane, np.r_[features, sets.p : width], width)
