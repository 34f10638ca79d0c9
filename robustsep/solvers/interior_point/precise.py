"""The last resort: the interior-point method again, in about 200 digits, on the rows near the margin."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from flint import arb, arb_mat

from robustsep.checker.point import Point
from robustsep.checker.rationals import midpoint, precision
from robustsep.data.arrays import Array, Matrix, dense
from robustsep.modelling.formulation import Problem
from robustsep.operators.rows import Rows
from robustsep.solvers.forms.answers import points_from
from robustsep.solvers.forms.iterate import Iterate
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.interior_point.linear import interior_point
from robustsep.solvers.reductions.rows import by_row_generation
from robustsep.solvers.run import Run

BITS = 700
TOL = 1e-30
ROWS_AT_ONCE = 1000  # converted between looks at the clock

_midpoints = np.frompyfunc(lambda value: arb(value).mid(), 1, 1)


class PreciseRows(Rows):
    """An object array of many-digit numbers. Flint's numbers are balls; only their midpoints are used."""

    unit = 2.0**-250  # far coarser than BITS, which leaves room for the normal equations' condition

    def __init__(self, X: Array) -> None:
        super().__init__(X)
        self.matrix = arb_mat(X.tolist()).mid()
        self.transposed = self.matrix.transpose()

    @classmethod
    def in_memory(cls, X: Matrix) -> Rows:
        return cls(X)

    @staticmethod
    def number(values: Array) -> Array:
        return _midpoints(values)

    def dot(self, w: Array) -> Array:
        return _entries(self.matrix * _columns(w))

    def tdot(self, a: Array) -> Array:
        return _entries(self.transposed * _columns(a)).reshape(self.p, *a.shape[1:])

    def gram(self, d: Array) -> Array:
        return _entries(self.transposed * _columns(self.X * _midpoints(d)[:, None])).reshape(self.p, self.p)

    @staticmethod
    def factorise(H: Array) -> "Inverse | None":
        diagonal = H.diagonal()
        H = H + np.diag(diagonal * 2.0 ** (100 - BITS) + (diagonal == 0))  # columns may repeat, or be empty
        identity = _columns(np.eye(len(H), dtype=int).astype(object))
        inverse = _columns(H).solve(identity, nonstop=True, algorithm="approx").mid()
        return Inverse(inverse) if inverse[0, 0].is_finite() else None


class Inverse:
    least_pivot = 1.0  # there are digits to spare

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix

    def __call__(self, g: Array) -> Array:
        return _entries(self.matrix * _columns(g))


def propose_precisely(problem: Problem, form: Form, run: Run, start: Iterate | None) -> Iterator[Point]:
    with precision(BITS):
        numbers = {name: _midpoints(getattr(form, name)) for name in ("sign", "target", "cost")}
        pieces = []
        for piece in form.rows.whole().pieces(ROWS_AT_ONCE):
            if run.expired:
                return
            pieces.append(_midpoints(dense(piece)))
        precise = replace(form, rows=PreciseRows(np.vstack(pieces)), **numbers)
        size = 4 * form.rows.p + 30
        if start is not None:
            start = replace(start, w=_midpoints(start.w), alpha=None)
        x = by_row_generation(functools.partial(interior_point, distance=1e24), precise, run.inner(TOL), start, size)
        limit = precise.limit_towards(np.asarray(x.alpha, dtype=float))
        is_at_limit = np.asarray(x.alpha / limit - 1, dtype=float) ** 2 < 1e-200
        alpha = np.where(is_at_limit, limit, x.alpha)
        x = replace(x, w=_midpoints(x.w), alpha=_midpoints(alpha))
        points = [_in_rationals(point) for point in points_from(problem, precise, x, TOL)]
    yield from points


def _in_rationals(point: Point) -> Point:
    parts = (point.w, point.b, point.alpha)
    return Point(*(None if part is None else np.frompyfunc(midpoint, 1, 1)(part) for part in parts))


def _columns(values: Array) -> Any:
    return arb_mat(len(values), values.size // len(values), values.ravel().tolist()).mid()


def _entries(matrix: Any) -> Array:
    return np.array(matrix.mid().entries(), dtype=object)
