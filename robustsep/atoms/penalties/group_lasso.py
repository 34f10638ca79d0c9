"""The group lasso, R(w) = Σ ‖w_g‖₂ (Yuan and Lin, 2006). It sets whole groups of features to 0.

The conjugate is the constraint ‖v_g‖₂ ≤ 1 for every group. With many classes, a group holds its features' weights in
all of them.
"""

from functools import cached_property
from typing import Any

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.lifting import Cones, Lifting
from robustsep.atoms.penalties.penalty import BYTES_PER_FEATURE, Face, Penalty
from robustsep.atoms.rounding import Rounding
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, require_memory

NEGLIGIBLE = 1e-9  # of the largest group's norm


class GroupLasso(Penalty):
    norm_weight = 1.0
    l2 = 0.0

    def __init__(self, labels: Array) -> None:
        _, self.group, self.sizes = np.unique(labels, return_inverse=True, return_counts=True)

    @cached_property
    def members(self) -> list[Array]:
        """Each group's features."""
        return np.split(np.argsort(self.group, kind="stable"), np.cumsum(self.sizes)[:-1])

    def expression(self, w: Any) -> Any:
        return sum(cp.sum(norms) for norms in self._norm_expressions(w))

    def dual(self, v: Any) -> tuple[Any, list[Any]]:
        return 0, [(cp.hstack(self._norm_expressions(v)) <= 1).set_label("ball")]

    def _norm_expressions(self, w: Any) -> list[Any]:
        """Return the groups' norms, with one CVXPY atom for all groups of a size: it compiles each atom slowly."""
        flat = cp.vec(w, order="C")
        classes = np.arange(0, w.size, len(self.group))[:, None]
        norms = []
        for size in np.unique(self.sizes):
            places = np.array([(classes + features).ravel() for features in self.members if len(features) == size])
            norms.append(cp.norm(cp.reshape(flat[places.ravel()], places.shape, order="C"), 2, axis=1))
        return norms

    def sums(self, table: Array) -> Array:
        """Add up the entries of each group."""
        return np.bincount(self.group, table if table.ndim == 1 else table.sum(axis=0))

    def norms(self, w: Array) -> Array:
        return np.sqrt(self.sums(w * w))

    def terms(self, w: Array) -> Array:
        return self.norms(w)

    def value_at_most(self, w: Array, rounding: Rounding) -> float:
        return rounding.total(rounding.group_norms_at_most(w, self.group))

    def dual_norm(self, v: Array) -> float:
        return float(self.norms(v).max())

    def dual_norm_at_most(self, v: Array, error: Any, rounding: Rounding) -> float:
        return float(rounding.group_norms_at_most(abs(v) + error, self.group).max())

    def prox(self, z: Array, step: Any) -> Array:
        return z * (1 - step / np.maximum(self.norms(z)[self.group], step))

    def common_steps(self, steps: Array) -> Array:
        least = np.full(len(self.sizes), np.inf)
        np.minimum.at(least, self.group, steps)
        return least[self.group]

    def nearest_subgradient(self, v: Array, w: Array) -> Array:
        norms = self.norms(w)[self.group]
        is_zero = norms <= NEGLIGIBLE * norms.max()
        return np.where(is_zero, self.onto_dual_ball(v).Z, w / np.where(is_zero, 1, norms))

    def onto_dual_ball(self, T: Array) -> "OntoBalls":
        return OntoBalls(self, T)

    def without_negligible(self, w: Array, sizes: Array, least: float) -> Array:
        return w * (self.sums(abs(w) * sizes) > least)[self.group]

    def face(self, w: Array) -> Face:
        norms = self.norms(w)[self.group]
        room = np.where(norms > 0, np.inf, 0.0)
        unit = w / np.where(norms > 0, norms, 1)

        def hessian(features: Array) -> Array:
            together = self.group[features] == self.group[features, None]
            return (np.eye(len(features)) - together * np.outer(unit[features], unit[features])) / norms[features]

        return Face(-room, room, unit, hessian)

    def lift(self, lifting: Lifting) -> None:
        norms = lifting.add_variables(len(self.sizes), start=1.0, cost=1.0)
        variables = np.concatenate([np.r_[norm, features] for norm, features in zip(norms, self.members)])
        heads = np.cumsum(self.sizes + 1) - (self.sizes + 1)
        lifting.cones.append(Cones(variables, np.ones(len(variables)), heads))

    def of_columns(self, columns: Array) -> "GroupLasso":
        return GroupLasso(self.group[columns])


class OntoBalls:
    is_diagonal = False

    def __init__(self, penalty: GroupLasso, T: Array) -> None:
        self.penalty = penalty
        self.diagonal = 1 / np.maximum(penalty.norms(T), 1)[penalty.group]
        self.Z = T * self.diagonal
        self.excess = T - self.Z

    def derivative(self, D: Array) -> Array:
        """Inside its ball a group moves freely. Outside, only across its radius."""
        if D.ndim > self.Z.ndim:
            return np.array([self.derivative(one) for one in D])
        radial = self.penalty.sums(self.Z * D)[self.penalty.group] * (self.diagonal < 1)
        return self.diagonal * (D - radial * self.Z)


def group_lasso(data: Dataset, *, feature_groups: Any = None) -> GroupLasso:
    """Group the features by their labels. By default a category's one-hot columns form a group."""
    require_memory(BYTES_PER_FEATURE * data.p, f"The group lasso of {data.p:,} features", "Leave out empty columns.")
    try:
        labels = data.source_columns() if feature_groups is None else np.asarray(feature_groups)
    except ValueError:
        raise InputError(f"feature_groups needs one label for each of {data.p:,} features, not lists.") from None
    if labels.shape != (data.p,):
        raise InputError(f"feature_groups needs one label for each of {data.p:,} features, not shape {labels.shape}.")
    if labels.dtype.kind == "O" and all(isinstance(label, str) for label in labels):
        labels = labels.astype(str)
    is_whole = labels.dtype.kind == "f" and bool((labels == np.rint(labels)).all())
    if labels.dtype.kind not in "biuU" and not is_whole:
        raise InputError("feature_groups must be whole numbers or names, with none missing.")
    return GroupLasso(labels)
