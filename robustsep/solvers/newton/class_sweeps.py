"""Coordinate descent on the multinomial loss's quadratic model, in which each weight has its own short list of rows."""

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array
from robustsep.solvers.forms.class_design import Design
from robustsep.solvers.newton.lasso_loops import list_bending_rows, sweep_class_weights
from robustsep.solvers.newton.momentum import sweep_with_momentum
from robustsep.solvers.newton.quadratic import violations
from robustsep.solvers.newton.reach import Reach

NEGLECTED = 0.005  # of a weight's curvature may come from rows that are left off its list
LIST_ROOM = 3  # times the entries of X
QUICK_SWEEPS = 10  # within which no weight drifts for long
REPEATS, REPEATED_SHARE, VISIT_COST = 256, 0.25, 10  # the share is of a sweep's cost, which is counted in entries


class ClassModel:
    """Holds √costᵢ xᵢⱼ by columns. Single precision will do, since they only shape the step."""

    def __init__(self, design: Design) -> None:
        X = sp.csc_array(design.X)
        self.largest = abs(X).max(axis=0).toarray().ravel()
        roots = np.sqrt(design.cost)
        self.units = np.where(self.largest > 0, self.largest, 1) * roots.max()
        self.starts = X.indptr.astype(np.uint64)
        self.rows = np.empty((1 + LIST_ROOM) * X.nnz + 1, np.uint32)
        self.values = np.empty(len(self.rows), np.float32)
        self.rows[: X.nnz] = X.indices
        self.values[: X.nnz] = X.data * roots[X.indices] / np.repeat(self.units, np.diff(X.indptr))
        self.reach = Reach()
        self.rng = np.random.default_rng(0)
        self.sweeps = 0  # that the last step took

    def minimise(
        self,
        entries: tuple[Array, Array],
        q: Array,
        w: Array,
        descent: Array,
        l1: Array,
        l2: Array,
        accuracy: float,
    ) -> Array:
        """Return new values for these weights, at which the model's violations are `accuracy` of what they were."""
        classes, features = entries
        spans, curvature, left_out = list_bending_rows(self.starts, self.rows, self.values, *entries, q, NEGLECTED)
        units, first = self.units[features], violations(w, descent, l1)
        added = l2 + self.reach.damping(first, self.largest[features])
        ridge, curvature = units**2 * left_out + added, units**2 * curvature + added
        terms = np.column_stack([descent + ridge * w, ridge, curvature, l1, units])
        end, scores, means = w.copy(), np.zeros(q.shape), np.zeros(q.shape[1])
        costs = spans[:, 1] - spans[:, 0] + float(VISIT_COST)

        def visit(order: Array) -> float:
            return sweep_class_weights(order, classes, spans, self.rows, self.values, q, terms, end, scores, means)

        def sweep() -> float:
            before = end.copy()
            left = visit(self.rng.permutation(len(w)))
            if self.sweeps > QUICK_SWEEPS:
                visit(_drifting((end - before) ** 2 * curvature, costs))
            return left

        self.sweeps = sweep_with_momentum(sweep, (end, scores, means), accuracy**2 * (first @ first), self.sweeps)
        return end


def _drifting(gains: Array, costs: Array) -> Array:
    """Return many visits to the few weights that gained most for their cost.

    Rare words of a text that was filed under two classes pass their weight to each other in tiny steps.
    """
    ranked = np.argsort(-gains / costs)
    is_affordable = np.cumsum(costs[ranked]) < REPEATED_SHARE * costs.sum() / REPEATS
    return np.tile(ranked[is_affordable], REPEATS)
