"""With many features, the native solvers find a plane or an overlap far sooner than projections do."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from robustsep.checker.equalities import project
from robustsep.checker.point import Point, floats
from robustsep.checker.separation.witnesses import Weights
from robustsep.data.arrays import Array, Matrix, dense
from robustsep.data.dataset import Dataset
from robustsep.formulations.catalogue import lookup
from robustsep.operators.rows import Rows, with_columns
from robustsep.solvers.run import Run
from robustsep.solvers.separation.cones import keep_time
from robustsep.solvers.separation.twins import Through, find_twins

MAX_TWINS = 400  # rows, through which a plane is laid exactly

Proposal = tuple[Array | None, Weights | None]


def solvers_proposals(Z: Matrix, intercept: bool, run: Run) -> Iterator[Proposal]:
    """A strict plane. Where twins rule that out, a plane through them that leaves all other rows off it."""
    if (found := find_twins(Z)) is None:
        yield from ((plane, None) for plane in _planes(Z, intercept, run))
        return
    twins, others = found
    if not len(others):
        yield None, twins
    elif len(twins.rows) <= MAX_TWINS and len(others) > 1:
        through = Through(Z, twins.rows)
        if (reduced := through.reduced(Z[others])) is not None:
            yield from ((through.completed(plane), twins) for plane in _planes(reduced, False, run))


def least_slack_proposals(Z: Matrix, intercept: bool, run: Run) -> Iterator[Proposal]:
    """With no penalty, the squared hinge ends at a strict plane, or at multipliers that cancel."""
    point = _first_point(Z, intercept, run.inner(1e-9), "erm", loss="squared_hinge", penalty=None)
    if point is not None and point.alpha.any():
        rows = np.flatnonzero(point.alpha > 0)
        alpha = point.alpha[rows]
        yield None, Weights(rows, project(Rows(Z[rows]), np.zeros(Z.shape[1]), alpha, alpha / 2, 2 * alpha)[0])
    else:
        yield from ((plane, None) for plane in _plane_of(point, intercept))


def _planes(Z: Matrix, intercept: bool, run: Run) -> Iterator[Array]:
    yield from _plane_of(_first_point(Z, intercept, run.inner(1e-3), "feasibility"), intercept)


def _first_point(Z: Matrix, intercept: bool, run: Run, name: str, **params: Any) -> Point | None:
    """What the native solvers first propose, unchecked."""
    from robustsep.solvers.plan.table import steps_for

    # With no intercept only the products yᵢxᵢ count, so any labels will do.
    y = dense(Z[:, -1:]).ravel() if intercept else np.resize([1.0, -1.0], Z.shape[0])
    data = Dataset(with_columns(Z[:, : Z.shape[1] - intercept], y), y)
    problem = lookup(name).pose(data, {"intercept": intercept, **params})
    points = (point for solver in steps_for(problem) for point in solver.propose(problem, run))
    point = next(points, None)
    keep_time(run)
    return point


def _plane_of(point: Point | None, intercept: bool) -> Iterator[Array]:
    if point is not None and point.w is not None:
        plane = floats(np.r_[point.w, [point.b] * intercept])
        if np.isfinite(plane).all():
            yield plane
