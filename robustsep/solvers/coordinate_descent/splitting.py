"""Coordinate descent under the nuclear norm, by alternating directions.

The loss has the weights W, and the norm a copy Y. A round of epochs works on  τ loss(W) + ½‖W − (Y − U)‖²,
which is the L2 problem about another centre, so that W = Y − U + τV. After each round,
    Y = W + U with τ taken off each singular value,    U = what was taken off.
At the optimum W = Y and U = τV. Singular values come from a Gram matrix of classes by classes.
"""

import numpy as np

from robustsep.data.arrays import Array
from robustsep.solvers.coordinate_descent.many_classes import ClassState
from robustsep.solvers.forms.iterate import Iterate
from robustsep.solvers.forms.many_classes import ClassForm
from robustsep.solvers.run import Run

ROUNDS_PER_TAU = 4
MIN_EPOCHS, MAX_EPOCHS = 5.0, 30  # in a round; for a smooth loss one may do
SMOOTH_TAU = 4  # times a typical singular value; a smooth loss bends so little that it needs a longer step


class SplitState(ClassState):
    """`alpha` and `cost` are τ times those of the problem."""

    def __init__(self, form: ClassForm, run: Run, start: Iterate | None) -> None:
        super().__init__(form, run, start)
        self.U, self.rounds, self.epochs, self.apart = self.W.copy(), 0, 0, np.inf
        self.interval = self.least = 1.0 if self.form.loss.is_smooth else MIN_EPOCHS
        self.Y = self.laid_out(np.zeros(self.W.shape) if start is None else start.w.T.copy())
        self.W[:] = self.Y
        self.singular = _singular_values(self.Y)[0]
        self._scale_tau(self._best_tau() if self.Y.any() else 1 / self.squares.mean())

    def learn(self, order: Array, run: Run) -> None:
        super().learn(order, run)
        self.epochs += 1
        if self.epochs < round(self.interval):
            return
        # After exact solves W and Y could only draw closer. If they part, each solve needs more epochs.
        before, self.apart = self.apart, float(np.linalg.norm(self.W - self.Y))
        self.interval = (
            min(2 * self.interval, MAX_EPOCHS) if self.apart > before else max(0.95 * self.interval, self.least)
        )
        self.epochs, self.rounds = 0, self.rounds + 1
        self._shrink()
        if self.rounds % ROUNDS_PER_TAU or not self.singular.any():
            return
        if not 0.5 < (factor := self._best_tau() / self.tau) < 2:
            self._scale_tau(np.clip(factor, 1 / 3, 3))

    def _shrink(self) -> None:
        self.U += self.W
        s, Q = _singular_values(self.U)
        self.singular = np.maximum(s - self.tau, 0)
        Y = self.laid_out(self.U @ ((Q * (self.singular / np.maximum(s, self.tau))) @ Q.T))
        self.U -= Y
        W = 2 * Y - self.Y  # which keeps V as it is
        if self.before:  # momentum follows the epochs alone
            self.before[1] += (W - self.W).ravel("K")
        self.W, self.Y = W, Y
        self.is_near[:] = True

    def still_active(self, active: Array, margin: float) -> Array:
        """A new centre may move any row."""
        return super().still_active(active, margin) if self.epochs else np.arange(len(self.y))

    def bounds(self) -> tuple[float, float]:
        if self.singular.sum() > self.form.value_at_zero:
            return 0.0, np.inf  # on nearly parallel rows the epochs cannot keep up, and Y runs away
        loss, V, imbalance = self.total_loss(self.Y), self._correlations(), self.imbalance()
        reward = loss - self.gaps.sum() + np.vdot(V, self.Y) - abs(imbalance).sum()
        lower = reward / max(_singular_values(V)[0].max(), self.tau)  # α must shrink until V is in the ball
        return max(lower, 0.0), loss / self.tau + self.singular.sum()

    def iterate(self, gap: float) -> Iterate:
        return Iterate(self.Y.T, self.b - self.b.mean(), self.alpha / self.tau, gap=gap)

    def _correlations(self) -> Array:
        """τV."""
        return self.W + self.U - self.Y

    def _best_tau(self) -> float:
        """The norm bends by 1/s about a singular value s, so τ is best halfway between the extremes."""
        largest = self.singular.max()
        least = self.singular[self.singular > 1e-3 * largest].min(initial=largest)
        return np.sqrt(least * largest) * (SMOOTH_TAU if self.form.loss.is_smooth else 1)

    def _scale_tau(self, factor: float) -> None:
        self.W += (factor - 1) * (self.W - self.Y)
        for part in (self.alpha, self.cost, self.U):
            part *= factor
        self.tau, self.apart, self.eta = self.tau * factor, np.inf, self._balance_step()
        for now, before in zip((self.alpha, self.W), self.before):
            before[:] = now.ravel("K")


def _singular_values(A: Array) -> tuple[Array, Array]:
    """Those of a tall matrix, and its right singular vectors."""
    squares, Q = np.linalg.eigh(np.nan_to_num(A.T @ A, posinf=0, neginf=0))
    return np.sqrt(np.maximum(squares, 0)), Q
