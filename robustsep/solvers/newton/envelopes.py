"""The smooth stand-ins that the augmented Lagrangian puts in place of the loss and of a norm.

Each is a maximum over a simplex or a ball, less a proximal term about the last round's multiplier. Its
gradient is then a projection onto that set, and its Hessian is the projection's derivative.
"""

import numpy as np

from robustsep.data.arrays import Array
from robustsep.modelling.multiclass_parts import Nuclear
from robustsep.modelling.penalties import Penalty


def onto_simplex(U: Array) -> Array:
    """Project each column. Newton's method on the level at which to cut rises to it in a few steps."""
    p = U - (U.max(axis=0) - 1)
    count = 0
    while True:
        np.maximum(p, 0, out=p)
        counts = (p > 0).sum(axis=0, dtype=np.int32)
        if count == (count := counts.sum()):
            return p
        p -= np.maximum(p.sum(axis=0) - 1, 0) / counts


def softmax(U: Array) -> Array:
    p = U - U.max(axis=0)
    np.exp(np.maximum(p, -200, out=p), out=p)  # subnormal numbers would slow every product
    p /= p.sum(axis=0)
    return p


class OntoBox:
    """The projection Z of T onto the unit ball of the max-norm, what it cuts off, and its derivative."""

    is_diagonal = True

    def __init__(self, T: Array) -> None:
        self.Z = np.clip(T, -1, 1)
        self.excess = T - self.Z
        self.diagonal = abs(T) <= 1

    def derivative(self, D: Array) -> Array:
        return D * self.diagonal


class OntoSpectralBall:
    """The same for the spectral norm, where it is the singular values that are clipped."""

    is_diagonal = False

    def __init__(self, T: Array) -> None:
        self.U, s, self.Vt = np.linalg.svd(np.nan_to_num(T, posinf=0, neginf=0), full_matrices=False)
        g = np.minimum(s, 1)
        self.Z, self.excess = (self.U * g) @ self.Vt, (self.U * (s - g)) @ self.Vt
        self.kept = 1 / np.maximum(s, 1)
        apart, together = s[:, None] - s, s[:, None] + s
        self.symmetric = np.where(apart != 0, (g[:, None] - g) / np.where(apart != 0, apart, 1), s <= 1)
        self.skew = np.where(together > 1, (g[:, None] + g) / np.maximum(together, 1), 1)
        self.diagonal = (self.U**2 @ self.kept)[:, None] if len(T) == len(s) else self.kept @ self.Vt**2

    def derivative(self, D: Array) -> Array:
        """In the singular vectors' basis, the symmetric part, the skew part and the rest scale apart."""
        U, Vt = self.U, self.Vt
        inside = U.T @ (D @ Vt.T)
        mirrored = inside.swapaxes(-1, -2)
        change = (self.symmetric * (inside + mirrored) + self.skew * (inside - mirrored)) / 2
        if len(U) == len(Vt):
            return (U * self.kept) @ U.T @ D + U @ (change - self.kept[:, None] * inside) @ Vt
        return D @ ((Vt.T * self.kept) @ Vt) + U @ (change - inside * self.kept) @ Vt


Projection = OntoBox | OntoSpectralBall


def onto_ball(penalty: Penalty, T: Array) -> Projection:
    return OntoSpectralBall(T) if isinstance(penalty, Nuclear) else OntoBox(T)


def dual_norm(penalty: Penalty, V: Array) -> float:
    return float(np.linalg.norm(V, 2) if isinstance(penalty, Nuclear) and np.isfinite(V).all() else abs(V).max())
