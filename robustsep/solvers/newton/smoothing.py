"""The loss as Newton's method sees it: rounded off about the current multipliers, and ever less so.

The smoothed loss is  max over a of  a r − conjugate(a) − (a − centre)² / (2 sharpness).  An infinite sharpness leaves
a smooth loss as it is. A round is the steps between two moves of the centre.
"""

import math

import numpy as np

from robustsep.atoms.penalties.elastic_net import L2
from robustsep.data.arrays import Array
from robustsep.solvers.forms.linear import Form

CENTRED = 0.8  # the centre moves once the inner problem's error is this share of that move
SHARPENING, MAX_SHARPNESS = 1.2, 1e12
SHORT_ROUND, QUICK_SHARPENING = 2, 2.0  # a round of so few steps allows this much more
LONG_ROUND, BLUNTING = 8, 30  # after so many steps far from the minimum, the smoothing was too sharp by about this
MIN_SOFTENED = 40  # features; with fewer, so few rows rest on the margin that they soon get there
EASY_STIFFNESS = 100  # sharpness × cost × ‖x‖², at which a few steps find the minimum
CLOSE_FIT = 0.05  # of the loss at w = 0


class Smoothing:
    """`blunt` and the `soften` methods round the loss off more if that is due, and say whether they did."""

    def __init__(self, form: Form, r: Array, alpha: Array | None) -> None:
        """Centre a kink on the multipliers. Without any, round it off over about half of the rows."""
        self.form = form
        self.sharpness, self.shift = math.inf, np.zeros(1)
        self.round_steps = 0
        self.quick_sharpening = QUICK_SHARPENING
        is_broad = form.rows.is_local and form.rows.p >= MIN_SOFTENED
        self.may_soften = form.loss.has_flat_piece and form.penalty == L2 and is_broad
        if form.loss.is_smooth:
            return
        lo, hi = form.loss.pieces[:2]
        sizes = abs(r[:: len(r) // 1000 + 1])
        spread = float(max(np.median(sizes), sizes.mean() / 4)) or float(abs(r).max()) or 1.0
        if alpha is None:
            self._centre_at(form.cost * (lo + hi) / 2, 0.4 * (hi - lo) / spread)
        else:
            self._centre_at(alpha, 2 / spread)

    @property
    def is_absent(self) -> bool:
        return self.sharpness == math.inf

    def derivatives(self, r: Array) -> tuple[Array, Array]:
        """Return each row's slope α and curvature d, its cost included."""
        slope, curvature = self.form.loss.derivatives(r if self.is_absent else r + self.shift, self.sharpness)
        slope *= self.form.cost
        curvature *= self.form.cost
        return slope, curvature

    def is_centred(self, alpha: Array, decrement: float) -> bool:
        """Say whether Newton's method has little left to gain, beside what moving the centre to α would."""
        if self.is_absent:
            return False
        move = alpha / (self.sharpness * self.form.cost) - self.shift
        return decrement <= CENTRED * self.sharpness * float((move * move) @ self.form.cost)

    def recentre(self, alpha: Array) -> None:
        growth = self.quick_sharpening if self.round_steps <= SHORT_ROUND else SHARPENING
        self._centre_at(alpha, min(self.sharpness * growth, MAX_SHARPNESS))

    def blunt(self) -> bool:
        """Take back some sharpness if this round has gone on for long."""
        if self.is_absent or self.round_steps < LONG_ROUND:
            return False
        self._centre_at(self.shift * self.sharpness * self.form.cost, self.sharpness / BLUNTING)
        return True

    def soften_by_stiffness(self) -> bool:
        """Begin again about α = 0, once, if the loss is stiff under an L2 penalty.

        Where a plane can nearly fit every row, the multipliers end far below their costs. A loss as sharp as those
        costs then lets few rows reach their margin in each step.
        """
        if not self.may_soften:
            return False
        self.may_soften = False
        stiffness = self.form.stiffness
        if not stiffness * min(self.sharpness, 1) > 10 * EASY_STIFFNESS:
            return False
        self._centre_at(np.zeros(self.form.rows.n), EASY_STIFFNESS / stiffness)
        return True

    def soften_by_fit(self, alpha: Array, value: float) -> bool:
        """Begin again about α = 0 if the fit is close, which under an L1 penalty is nearly a linear programme.

        The sharpness aims at residuals of the targets' size.
        """
        fit = value / (self.form.cost * (alpha != 0) @ self.form.target**2 or math.inf)
        if not 0 < fit < CLOSE_FIT:
            return False
        self._centre_at(np.zeros(self.form.rows.n), fit)
        self.quick_sharpening = SHARPENING
        return True

    def _centre_at(self, alpha: Array, sharpness: float) -> None:
        self.sharpness = sharpness
        self.round_steps = 0
        self.shift = alpha / (sharpness * self.form.cost)
