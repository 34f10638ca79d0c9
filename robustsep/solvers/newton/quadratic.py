"""Minimise a quadratic plus a penalty that has kinks or bounds, given the quadratic's matrix or products with it.

First-order sweeps find the face of the penalty on which the minimum lies, and Newton's method on that face finishes.
Throughout, `descent` is minus the gradient of the quadratic, whose matrix includes the penalty's L2 term.
"""

import functools
from collections.abc import Callable

import numpy as np

from robustsep.atoms.penalties.penalty import Penalty
from robustsep.data.arrays import Array
from robustsep.operators.factor import Factor
from robustsep.operators.krylov import largest_eigenvalue

MAX_ROUNDS = 20
SWEEPS_PER_ROUND = 30
POWER_STEPS = 8
DAMPING = 1e-7  # along dependent columns an exact solve leaps so far that only one weight can reach 0

# Updates w and `descent` in place by up to so many sweeps, or until the worst violation is small enough. Returns it.
Sweeps = Callable[[Array, Array, int, float], float]


def minimise_on_matrix(H: Array, descent: Array, start: Array, penalty: Penalty, tol: float) -> Array:
    """Return the w that minimises  ½ uᵀHu − descentᵀu + the norm term at w,  where u = w − start."""
    w, descent = start.copy(), descent.copy()
    if penalty.is_lasso:
        from robustsep.solvers.newton.lasso_loops import sweep_gram

        sweeps: Sweeps = functools.partial(sweep_gram, H, float(penalty.norm_weight))
    else:
        sweeps = ProximalGradient(H.__matmul__, H.diagonal(), penalty)
    enough = max(penalty.norm_weight * tol / 4, 1e-4 * sweeps(w, descent, 1, 0.0))
    for _ in range(MAX_ROUNDS):
        if sweeps(w, descent, SWEEPS_PER_ROUND, enough) <= enough:
            break
        _step_on_face(H, w, descent, penalty)
    return w


def _step_on_face(H: Array, w: Array, descent: Array, penalty: Penalty) -> None:
    """Take the best of a few projected Newton steps on the weights that are at no kink, in place."""
    face = penalty.face(w)
    free = np.flatnonzero(face.is_free)
    if not len(free):
        return
    block = H[np.ix_(free, free)] + np.diag(DAMPING * H.diagonal()[free])
    solve = Factor.from_gram(block if face.hessian is None else block + face.hessian(free))
    if solve is None:
        return
    move = np.zeros(len(w))
    move[free] = solve((descent - face.gradient)[free])
    edge = np.where(move > 0, face.high, face.low)
    to_edge = np.where(move != 0, (edge - w) / move, np.inf)
    best, least = None, 0.0
    for length in (1.0, 0.5, 0.2, 0.05, min(1.0, to_edge.min())):
        trial = np.where(to_edge <= length, edge, w + length * move)
        bend = H @ (trial - w)
        gain = (trial - w) @ (bend / 2 - descent) + penalty.norm_change(w, trial)
        if gain < least:
            best, least = (trial, bend), gain
    if best is not None:
        w[:] = best[0]
        descent -= best[1]


class ProximalGradient:
    """Accelerated proximal gradient steps (Beck and Teboulle, 2009), restarted whenever the momentum points uphill."""

    def __init__(self, times_H: Callable[[Array], Array], diagonal: Array, penalty: Penalty) -> None:
        self.times_H = times_H
        self.penalty = penalty
        steps = penalty.common_steps(1 / np.maximum(diagonal, 1e-30 * diagonal.max() or 1.0))
        root = np.sqrt(steps)
        norm = largest_eigenvalue(lambda u: root * times_H(root * u), len(steps), POWER_STEPS)
        self.steps = steps / max(1.2 * norm, 1.0)  # the power method underestimates

    def __call__(self, w: Array, descent: Array, count: int, enough: float) -> float:
        ahead, descent_ahead = w.copy(), descent.copy()
        age, violation = 0, np.inf
        for _ in range(count):
            new = self.penalty.prox(ahead + self.steps * (descent_ahead + self.penalty.l2 * ahead), self.steps)
            gradient = (new - ahead) / self.steps
            violation = float(abs(gradient).max())
            change = new - w
            bend = self.times_H(change)
            w[:] = new
            descent -= bend
            if violation <= enough:
                break
            age = age + 1 if gradient @ change > 0 else 0
            momentum = age / (age + 3)
            ahead, descent_ahead = w + momentum * change, descent - momentum * bend
        return violation
