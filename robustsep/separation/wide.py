"""With many features the data is most often separable, and the native solvers know how to find a plane quickly."""

from collections.abc import Iterator

import numpy as np

from formulations.arrays import Array, Matrix
from formulations.catalogue import lookup
from formulations.dataset import Dataset
from robustsep.certificates.point import floats
from robustsep.certificates.separation.witnesses import Weights
from robustsep.passes.rows import dense, with_columns
from robustsep.separation.cones import keep_time
from robustsep.separation.twins import Through, find_twins
from robustsep.solvers.run import Run

MOST_TWINS = 400  # rows, through which a plane is laid exactly

Proposal = tuple[Array | None, Weights | None]


def solvers_proposals(Z: Matrix, intercept: bool, run: Run) -> Iterator[Proposal]:
    """A strict plane. Where twins rule that out, a plane through them that leaves all other rows off it."""
    if (found := find_twins(Z)) is None:
        yield from ((plane, None) for plane in _planes(Z, intercept, run))
        return
    twins, others = found
    if not len(others):
        yield None, twins
    elif len(twins.rows) <= MOST_TWINS and len(others) > 1:
        through = Through(Z, twins.rows)
        if (reduced := through.reduced(Z[others])) is not None:
            yield from ((through.completed(plane), twins) for plane in _planes(reduced, False, run))


def _planes(Z: Matrix, intercept: bool, run: Run) -> Iterator[Array]:
    from robustsep.solvers.dispatch import NATIVE

    # With no intercept only the products yᵢxᵢ count, so any labels will do.
    y = dense(Z[:, -1:]).ravel() if intercept else np.resize([1.0, -1.0], Z.shape[0])
    data = Dataset(with_columns(Z[:, : Z.shape[1] - intercept], y), y)
    rough = [("erm", {"loss": "squared_hinge", "C": C}, 0.1) for C in (1.0, 1e3)]  # for the widest data
    for name, params, tol in [("feasibility", {}, 1e-3), *rough]:
        problem = lookup(name).pose(data, {"intercept": intercept, **params})
        if solver := next((solver for solver in NATIVE if solver.accepts(problem)), None):
            point = next(solver.propose(problem, run.inner(tol)), None)
            if point is not None and point.w is not None:
                plane = floats(np.r_[point.w, [point.b] * intercept])
                if np.isfinite(plane).all():
                    yield plane
            keep_time(run)
            if name == "feasibility":
                return
