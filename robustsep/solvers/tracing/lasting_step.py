"""Newton's steps along a path, from one matrix that serves until the rows' curvatures have moved away from it."""

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.rows import Rows
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.newton.steps import Model, Step
from robustsep.solvers.reductions.aggregation import least
from robustsep.solvers.tracing.active_set import ActiveSet

MAX_COLUMNS = 2000
FEW_COLUMNS = 100  # all of which are in play from the start
MIN_JOINING = 50
NEAR_MISS = 0.85  # of the threshold; such columns will soon be wanted, and join in one copy with those that are
MAX_DRIFT = 0.08  # of the total curvature, where that changes smoothly


class TooManyColumns(Exception):
    """The answer needs more features than a matrix is worth."""


class ByActiveSet(Step):
    """The columns in play are copied out of dense rows as they come to be wanted. Of sparse rows, all are in play."""

    def __init__(self, form: Form) -> None:
        self.rows = rows = form.rows
        self.max_drift = MAX_DRIFT if form.loss.pieces.is_entropic else 0.0  # a row on the wrong piece spoils the dual
        self.has_all = rows.is_sparse or rows.p <= FEW_COLUMNS
        self.columns = np.arange(rows.p if self.has_all else 0)
        capacity = min(rows.p, MAX_COLUMNS)
        self.copies = np.empty((0 if self.has_all else capacity, rows.n))  # memory is taken only as they are filled
        self.active = ActiveSet(capacity)
        self.d = np.zeros(rows.n)
        self.is_stale = True

    def curvature(self, d: Array) -> Array:
        if abs(d - self.d).sum() > self.max_drift * d.sum():
            self.d = d
            self.is_stale = True
        return self.d

    def __call__(self, model: Model, accuracy: float) -> Array:
        known = len(self.columns)
        if known < self.rows.p:
            self._admit(model)
        columns = self.columns
        if not len(columns):
            return np.zeros(self.rows.p)
        if self.is_stale:
            self.active.replace(self._last_rows(model, 0))
            self.is_stale = False
        elif known < len(columns):
            self.active.extend(self._last_rows(model, known))
        dw = -model.w
        dw[columns] += self.active.minimum(model.v[columns], model.w[columns], model.penalty, model.tol)
        return dw

    def _admit(self, model: Model) -> None:
        """If a column passes the threshold, copy out those that press hardest."""
        pressure = abs(model.v) / model.penalty.norm_weight
        pressure[self.columns] = 0
        if not pressure.max() > 1:
            return
        known = len(self.columns)
        if known == MAX_COLUMNS:
            raise TooManyColumns
        most = min(MIN_JOINING + int(np.count_nonzero(model.w)) // 2, MAX_COLUMNS - known)
        joining = np.flatnonzero(least(-pressure, most) & (pressure > NEAR_MISS))
        self.columns = np.concatenate([self.columns, joining])
        self.copies[known : len(self.columns)] = self.rows.take_columns(joining).T

    def _last_rows(self, model: Model, first: int) -> Array:
        """Return the Hessian's rows for the columns in play from this one on."""
        copies = self.copies[: len(self.columns)]
        if self.has_all:
            gram = self.rows.gram(self.d)
        elif first:
            gram = (copies[first:] * self.d) @ copies.T
        else:
            gram = Rows(copies.T).gram(self.d)
        if model.mass < np.inf:
            moment = model.moment[self.columns]
            gram -= moment[first:, None] * (moment / model.mass)
        return gram
