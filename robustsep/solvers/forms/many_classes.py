"""The form of a problem with a plane for each class. The reductions treat it as they do the form with one plane."""

from dataclasses import dataclass, replace

import numpy as np

from robustsep.atoms.losses.class_loss import ClassLoss
from robustsep.atoms.penalties.penalty import Penalty
from robustsep.data.arrays import Array
from robustsep.operators.rows import Rows
from robustsep.solvers.forms.iterate import Iterate


@dataclass(frozen=True, eq=False)
class ClassForm:
    """min R(W) + Σ costᵢ loss(W xᵢ + b, labelᵢ)."""

    rows: Rows
    labels: Array
    cost: Array
    loss: ClassLoss
    penalty: Penalty
    intercept: bool
    classes: int

    sets = None
    is_hard = has_unit_ball = False

    def take(self, rows: Array) -> "ClassForm":
        """Return the problem on these rows alone."""
        return replace(
            self, rows=self.rows.in_memory(self.rows.take(rows)), labels=self.labels[rows], cost=self.cost[rows]
        )

    def take_columns(self, columns: Array) -> "ClassForm":
        """Return the problem on these features alone."""
        rows = self.rows.in_memory(self.rows.take_columns(columns))
        return replace(self, rows=rows, penalty=self.penalty.of_columns(columns))

    def value(self, x: Iterate) -> float:
        leads = self.rows.dot(np.ascontiguousarray(x.w.T)) + x.b
        leads -= leads[np.arange(self.rows.n), self.labels][:, None]
        return float(self.penalty.value(x.w) + self.cost @ self.loss.value(leads, self.labels))

    @property
    def value_at_zero(self) -> float:
        return float(self.cost.sum() * self.loss.value(np.zeros((1, self.classes)), np.zeros(1, int))[0])

    def first_alpha(self) -> Array:
        """Return the multipliers of a model with no features."""
        shares = np.bincount(self.labels, self.cost, self.classes) / self.cost.sum()
        return self.cost[:, None] * (np.eye(self.classes)[self.labels] - shares)

    def correlations(self, alpha: Array, w: Array | None = None) -> Array:
        """Return the greatest |Σ αᵢₖxᵢ| over the classes k, for each feature."""
        return abs(self.rows.tdot(alpha)).max(axis=1)

    def dual_value(self, alpha: Array, w: Array) -> float:
        """Estimate the dual at balanced multipliers."""
        rivals = np.maximum(-alpha, 0)
        return self.less_conjugate(self.loss.rewards_at_least(rivals, self.cost, 0.0).sum(), self.rows.tdot(alpha).T)

    def less_conjugate(self, reward: float, V: Array) -> float:
        """Estimate the dual at multipliers that earn `reward`, and whose Σ αᵢxᵢᵀ is V."""
        if self.penalty.l2:
            return reward - self.penalty.conjugate_terms(V).sum()
        return reward / max(self.penalty.dual_norm(V) / self.penalty.norm_weight, 1)  # α shrinks until V is in the ball
