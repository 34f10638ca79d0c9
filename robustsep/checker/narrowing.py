"""Leave out the empty columns of a very wide sparse matrix, so that time and memory follow its non-zeros.

No row's score depends on an empty column's weight, and every penalty and every set along the axes is least where that
weight is 0. So the problem without those columns has the same optimum, and a plane that is 0 there the same value.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from robustsep.checker.certificate import Certificate
from robustsep.checker.point import Point
from robustsep.data.arrays import Array
from robustsep.data.errors import require_memory
from robustsep.modelling.formulation import Problem
from robustsep.modelling.structures import ClassRisk, Hull, Margin, Risk


@dataclass(frozen=True, eq=False)
class Narrowing:
    """`problem` has only these `columns`, out of `width`."""

    problem: Problem
    columns: Array
    width: int

    def narrowed(self, point: Point) -> Point:
        return point if point.w is None else replace(point, w=point.w[..., self.columns])

    def widened(self, certificate: Certificate) -> Certificate:
        """Return the certificate with its planes and its features' numbers as the whole problem has them."""
        conditions = tuple(
            replace(c, index=int(self.columns[c.index])) if c.kind == "feature" and c.index is not None else c
            for c in certificate.conditions
        )
        direction = certificate.direction and self._padded(certificate.direction)
        return replace(certificate, conditions=conditions, point=self._padded(certificate.point), direction=direction)

    def _padded(self, point: Point) -> Point:
        if point.w is None:
            return point
        w = np.zeros((*point.w.shape[:-1], self.width), point.w.dtype)
        w[..., self.columns] = point.w
        return replace(point, w=w)


def narrowing_of(problem: Problem, w: Array | None = None) -> Narrowing | None:
    """Keep the columns in which the data or the plane w is not 0. None unless most of the columns can go."""
    data, shape = problem.data, problem.structure
    is_linear = type(shape) in (Risk, ClassRisk, Margin, Hull)
    if not (is_linear and data.is_sparse and not data.is_remote and data.p > 2 * data.X.nnz > 0):
        return None
    if isinstance(shape, Risk | ClassRisk) and shape.penalty.is_bounded:
        return None  # a weight may not be allowed to be 0
    if any(np.ndim(value) for value in problem.params.values()):
        return None  # such a parameter may tie columns together, and is about as large as the weights anyway
    planes = shape.classes if isinstance(shape, ClassRisk) else 1
    require_memory(16 * planes * data.p, f"A model with {planes * data.p:,} weights", "Leave out empty columns.")
    is_used = np.zeros(data.p, bool)
    is_used[data.X.indices] = True
    if w is not None:
        is_used[np.nonzero(w)[-1]] = True
    columns = np.flatnonzero(is_used)
    if 2 * len(columns) > data.p:
        return None
    if isinstance(shape, Risk | ClassRisk):
        shape = replace(shape, penalty=shape.penalty.of_columns(columns))
    if isinstance(shape, Risk) and shape.uncertainty is not None:
        shape = replace(shape, uncertainty=shape.uncertainty.of_columns(columns))
    places = np.empty(data.p, data.X.indices.dtype)
    places[columns] = np.arange(len(columns))
    X = sp.csr_array((data.X.data, places[data.X.indices], data.X.indptr), (data.n, len(columns)))
    narrow = data._replace(X=X, feature_names=None, schema=None)
    return Narrowing(replace(problem, data=narrow, structure=shape), columns, data.p)
