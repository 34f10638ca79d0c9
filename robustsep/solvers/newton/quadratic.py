"""Minimise a quadratic plus a penalty that has kinks or bounds, given the quadratic's matrix or products with it.

First-order sweeps find the face of the penalty on which the minimum lies, and Newton's method on that face finishes.
Throughout, `descent` is minus the gradient of the quadratic, whose matrix includes the penalty's L2 term.
"""

import functools
from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack

from robustsep.atoms.penalties.penalty import Penalty
from robustsep.data.arrays import Array
from robustsep.operators.factor import Factor
from robustsep.operators.krylov import largest_eigenvalue

MAX_ROUNDS = 20
SWEEPS_PER_ROUND, COMPILED_SWEEPS = 15, 40  # which cost about as much as a step on the face
MAX_GUESSES = 4  # rounds of holding, after which the end is clipped
MIN_GUESSED = 20  # weights, which with half of the rest may be held at once
MIN_JOINING, FIRST_JOINING = 3, 30  # weights
ROUNDING = 1e-15
POWER_STEPS = 8
DAMPING = 1e-11  # of the diagonal, for dependent columns
MIN_HELD = 100  # weights, which with a quarter of the rest may be held before a new factor is made

# Updates w and `descent` in place by up to so many sweeps, or until the worst violation is small enough. Returns it.
Sweeps = Callable[[Array, Array, int, float], float]


def minimise_on_matrix(
    H: Array, descent: Array, start: Array, penalty: Penalty, accuracy: float, enough: float, rank: int | None = None
) -> Array:
    """Return the w that minimises  ½ uᵀHu − descentᵀu + the norm term at w,  where u = w − start.

    It stops once the worst violation is `accuracy` of what it was, or `enough`. Given a bound on the `rank` of H, it
    is an active-set method, which needs nothing compiled.
    """
    w, descent = start.copy(), descent.copy()
    count, rounds = SWEEPS_PER_ROUND, MAX_ROUNDS
    if not penalty.is_lasso:
        sweeps: Sweeps = ProximalGradient(H.__matmul__, H.diagonal(), penalty)
        first = sweeps(w, descent, 1, 0.0)
    else:
        first = abs(violations(w, descent, penalty.norm_weight)).max()
        if rank is None:
            from robustsep.solvers.newton.lasso_loops import sweep_gram

            sweeps, count = functools.partial(sweep_gram, H, float(penalty.norm_weight)), COMPILED_SWEEPS
        else:
            sweeps, rounds = functools.partial(_admit, H, penalty.norm_weight, rank), MAX_ROUNDS + len(w)
    enough = max(enough, accuracy * first, ROUNDING * abs(descent).max())
    for _ in range(rounds):
        signs = np.sign(w)
        if sweeps(w, descent, count, enough) <= enough:
            break
        _step_on_face(H, w, descent, penalty)
        if rank is not None and (np.sign(w) == signs).all():  # no weight has joined or left
            break
    return w


def violations(w: Array, descent: Array, l1: float | Array) -> Array:
    """Return the steepest way down for each weight under an L1 penalty, which is 0 at the minimum."""
    return descent - np.where(w, np.copysign(l1, w), np.minimum(np.maximum(descent, -l1), l1))


def _admit(H: Array, l1: float, rank: int, w: Array, descent: Array, count: int, enough: float) -> float:
    """In place of sweeps, move off 0 the weights that press hardest. The rank leaves room for only so many."""
    pressure = violations(w, descent, l1)
    worst = float(abs(pressure).max())
    joining = np.flatnonzero((abs(pressure) > enough) & (w == 0) & (H.diagonal() > 0))
    if len(joining):
        move = pressure[joining] / H.diagonal()[joining]
        used = int(np.count_nonzero(w))
        most = min(max((rank - used) // 2, rank // 8, MIN_JOINING), max(used, FIRST_JOINING))
        if len(joining) > most:
            best = np.argpartition(-move * pressure[joining], most)[:most]
            joining, move = joining[best], move[best]
        bend = move @ H[joining]
        length = move @ pressure[joining] / max(move @ bend[joining], move @ pressure[joining])
        w[joining] = length * move
        descent -= length * bend
    return worst


def _step_on_face(H: Array, w: Array, descent: Array, penalty: Penalty) -> None:
    """Move the weights that are at no kink towards the minimum on their face, in place."""
    face = penalty.face(w)
    free = np.flatnonzero(face.is_free)
    if not len(free):
        return
    block = H.copy() if len(free) == len(w) else H.take(free, axis=0).take(free, axis=1)
    block.flat[:: len(free) + 1] *= 1 + DAMPING
    solve = Factor.from_gram(block if face.hessian is None else block + face.hessian(free))
    if solve is None:
        return
    low, high = (edge[free] if np.ndim(edge) else np.full(len(free), edge) for edge in (face.low, face.high))
    move = solve((descent - face.gradient)[free])
    end = w.copy()
    for way, lengths in ((_holding_all, (1.0,)), (_along_edges, (1.0, 0.5, 0.2, 0.05))):
        end[free] = way(solve, w[free], move, low, high)
        for length in lengths:  # a curved norm is only roughly its quadratic model
            trial = end if length == 1 else w + length * (end - w)
            bend = H @ (trial - w)
            if (trial - w) @ (bend / 2 - descent) + penalty.norm_change(w, trial) < 0:
                w[:] = trial
                descent -= bend
                return


def _holding_all(solve: Factor, w: Array, move: Array, low: Array, high: Array) -> Array:
    """Hold at its edge every weight that Newton's move takes past one, and aim for the minimum over the others.

    This guess is quick, and need not be an improvement. A weight that is held against its will is let go.
    """
    end = aim = w + move
    met, edges, sides = np.zeros(0, int), np.zeros(0), np.zeros(0)
    roots = np.zeros((len(w), 0))  # their Gram matrix is that part of the inverse
    is_held = np.zeros(0, bool)
    for _ in range(MAX_GUESSES):
        is_past = (end < low) | (end > high)
        if not is_past.any():
            break
        is_held |= is_past[met]
        is_past[met] = False
        new = np.flatnonzero(is_past)
        if len(met) + len(new) > MIN_GUESSED + len(w) // 2:
            return w
        is_above = end[new] > high[new]
        met, is_held = np.concatenate([met, new]), np.concatenate([is_held, np.ones(len(new), bool)])
        edges = np.concatenate([edges, np.where(is_above, high[new], low[new])])
        sides = np.concatenate([sides, np.where(is_above, -1.0, 1.0)])
        units = np.zeros((len(w), len(new)), order="F")
        units[new, np.arange(len(new))] = solve.scale[new]
        roots = np.hstack([roots, blas.dtrsm(1.0, solve.R, units, trans_a=1, overwrite_b=True)])
        inverse = roots.T @ roots
        forces = np.zeros(len(met))
        while True:
            held = np.flatnonzero(is_held)
            *_, found, failure = lapack.dposv(inverse.take(held, 0).take(held, 1), (edges - aim[met])[held])
            is_willing = found * sides[held] >= 0
            if failure or not is_willing.any():
                return w
            if is_willing.all():
                break
            is_held[held] = is_willing
        forces[held] = found
        end = aim + solve.scale * blas.dtrsv(solve.R, roots @ forces)
        end[met[held]] = edges[held]
    return np.minimum(np.maximum(end, low), high)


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
