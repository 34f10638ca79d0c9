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
SWEEPS_PER_ROUND = 15
POWER_STEPS = 8
DAMPING = 1e-11  # of the diagonal, for dependent columns
MIN_HELD = 20  # weights, which with a quarter of the rest may be held before a new factor is made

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
    """Move the weights that are at no kink towards the minimum on their face, in place."""
    face = penalty.face(w)
    free = np.flatnonzero(face.is_free)
    if not len(free):
        return
    block = H.take(free, axis=0).take(free, axis=1)
    block.flat[:: len(free) + 1] *= 1 + DAMPING
    solve = Factor.from_gram(block if face.hessian is None else block + face.hessian(free))
    if solve is None:
        return
    low, high = (np.broadcast_to(edge, len(w))[free] for edge in (face.low, face.high))
    end = w.copy()
    end[free] = _along_edges(solve, w[free], solve((descent - face.gradient)[free]), low, high)
    for length in (1.0, 0.5, 0.2, 0.05):  # a curved norm is only roughly its quadratic model
        trial = end if length == 1 else w + length * (end - w)
        bend = H @ (trial - w)
        if (trial - w) @ (bend / 2 - descent) + penalty.norm_change(w, trial) < 0:
            w[:] = trial
            descent -= bend
            return


def _along_edges(solve: Factor, w: Array, move: Array, low: Array, high: Array) -> Array:
    """Follow Newton's move. Hold each weight that reaches an edge there, and aim for the minimum over the others.

    Holding a weight changes the inverse matrix by a term of rank one, so one factor serves the whole way.
    """
    most = min(len(w), MIN_HELD + len(w) // 4)
    terms = np.empty((most, len(w)))
    is_moving = np.ones(len(w), bool)
    for count in range(most):
        edge = np.where(move > 0, high, low)
        to_edge = np.divide(edge - w, move, out=np.full(len(w), np.inf), where=move != 0)
        j = int(to_edge.argmin())
        if not to_edge[j] < 1:
            return w + move
        w = np.clip(w + to_edge[j] * move, low, high)
        w[j] = edge[j]
        unit = np.zeros(len(w))
        unit[j] = 1
        column = solve(unit) - terms[:count, j] @ terms[:count]
        if not column[j] > 0:
            break
        terms[count] = column / np.sqrt(column[j])
        is_moving[j] = False
        move = (1 - to_edge[j]) * (move - column * (move[j] / column[j])) * is_moving
    return w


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
