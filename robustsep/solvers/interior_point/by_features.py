"""The interior point's Newton system with one unknown for each feature, for problems in which |w| matters.

Each uⱼ ≥ |wⱼ| appears only in its own two side rows, and in any last row that limits Σ u. So it can be eliminated,
which halves the system and spares seven eighths of its factorisation.
"""

import numpy as np

from robustsep.data.arrays import Array, dense
from robustsep.operators.factor import Factor
from robustsep.solvers.interior_point.program import Layout, Program, has_only_envelopes

MIN_ENVELOPED = 60  # features


def can_eliminate(layout: Layout, program: Program) -> bool:
    """Small systems are kept whole, since QR can then come to their aid."""
    is_plain = has_only_envelopes(layout.form) and not layout.per_cell and program.q.dtype != object
    return is_plain and len(layout.enveloped) >= MIN_ENVELOPED and not program.A.is_cheap_to_write_out


class FeatureFactor:
    """Call it with g to solve (diag(q) + AᵀDA) x = g, where x ends with u."""

    def __init__(self, layout: Layout, program: Program, D: Array) -> None:
        assert program.A.side is not None
        data, first_u, count = program.A.data, layout.u, len(layout.enveloped)
        self.w, self.first_u = layout.enveloped, first_u
        below, above = D[data.n : data.n + 2 * count].reshape(2, count)
        self.both, self.tilt = below + above, (above - below) / (below + above)

        # Once u follows w, each limiting row acts on the other variables, and is softer.
        last = dense(program.A.side.X[2 * count :])
        self.on_u, self.on_rest = last[:, first_u:], last[:, :first_u].copy()
        self.on_rest[:, self.w] -= self.on_u * self.tilt
        self.stiffness = 1 / (1 / D[data.n + 2 * count :] + self.on_u**2 @ (1 / self.both))

        H = (self.on_rest.T * self.stiffness) @ self.on_rest
        H[: data.p, : data.p] += data.gram(D[: data.n])
        H.flat[:: first_u + 1] += program.q[:first_u] + np.bincount(self.w, 4 * below * (above / self.both), first_u)
        self.solve = Factor.from_gram(H)

    def __call__(self, g: Array) -> Array:
        assert self.solve is not None
        g_u = g[self.first_u :]
        pushed = self.on_u @ (g_u / self.both)
        rest = g[: self.first_u] - (self.stiffness * pushed) @ self.on_rest
        rest[self.w] -= self.tilt * g_u
        x = self.solve(rest)
        prices = self.stiffness * (self.on_rest @ x + pushed)
        return np.r_[x, (g_u - prices @ self.on_u) / self.both - self.tilt * x[self.w]]
