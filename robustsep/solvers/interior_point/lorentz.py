"""Lorentz cones g₀ ≥ ‖g₁:‖₂ inside an interior-point step, with Nesterov-Todd scaling. All cones move as one vector."""

import numpy as np

from robustsep.atoms.lifting import Cones
from robustsep.data.arrays import Array


class ConeProduct:
    """The cones of a program, and the linear map g = G x into them."""

    def __init__(self, families: list[Cones], variables: int) -> None:
        self.families = families
        self.variables = variables
        ends = np.cumsum([0, *(len(family.factor) for family in families)])
        self.spans = [slice(start, stop) for start, stop in zip(ends, ends[1:])]
        self.heads = np.concatenate([start + family.heads for start, family in zip(ends, families)])
        self.is_head = np.bincount(self.heads, minlength=ends[-1]).astype(float)
        self.owner = np.cumsum(self.is_head).astype(int) - 1
        self.flip = 2 * self.is_head - 1

    def apply(self, x: Array) -> Array:
        return np.concatenate([_times(factor, x[variables]) for variables, factor, _ in self.families])

    def adjoint(self, v: Array) -> Array:
        total = np.zeros(self.variables)
        for (variables, factor, _), span in zip(self.families, self.spans):
            total[variables] += _times(factor.T, v[span])
        return total

    def first_multiplier(self, gradient: Array) -> Array:
        """Return a point on the cones' axes that cancels the gradient in each one's head."""
        return self.is_head * self.apply(gradient)

    def sums(self, v: Array) -> Array:
        """Add up each cone's entries, and give every entry its cone's sum."""
        return np.add.reduceat(v, self.heads)[self.owner]

    def head(self, v: Array) -> Array:
        return v[self.heads][self.owner]

    def size(self, v: Array) -> Array:
        """Return √(g₀² − ‖g₁:‖²), which is NaN outside the cone."""
        tail = self._tail_norm(v)
        return np.sqrt((self.head(v) - tail) * (self.head(v) + tail))

    def is_inside(self, v: Array) -> bool:
        return bool((self.head(v) > self._tail_norm(v) * (1 + 1e-15)).all())

    def closing_rate(self, v: Array, dv: Array) -> float:
        """Return 1 over the longest step along dv that stays in every cone."""
        a = self.size(v) ** 2
        b = self.sums(self.flip * v * dv)
        c = self.sums(self.flip * dv * dv)
        return max(0.0, ((np.sqrt(np.maximum(b * b - a * c, 0)) - b) / a).max())

    def _tail_norm(self, v: Array) -> Array:
        return np.sqrt(self.sums((1 - self.is_head) * v * v))


class Scaling:
    """Linearises g ∘ z = μe at one pair (g, z), as dz = shift − W⁻² dg."""

    def __init__(self, cones: ConeProduct, g: Array, z: Array) -> None:
        self.cones = cones
        self.z = z
        g_size, z_size = cones.size(g), cones.size(z)
        self.determinant = g_size * z_size
        self.stretch = np.sqrt(g_size / z_size)
        middle = (g / g_size + cones.flip * z / z_size) / np.sqrt(2 + 2 * cones.sums(g * z) / self.determinant)
        self.axis = (middle + cones.is_head) / np.sqrt(2 * (cones.head(middle) + 1))
        self.mirrored = cones.flip * middle / self.stretch
        self.scaled = self.forward(z)  # W z = W⁻¹ g

    def forward(self, v: Array) -> Array:
        return self.stretch * (2 * self.cones.sums(self.axis * v) * self.axis - self.cones.flip * v)

    def backward(self, v: Array) -> Array:
        return self.cones.flip * self.forward(self.cones.flip * v) / self.stretch**2

    def weigh(self, v: Array) -> Array:
        """Return W⁻² v."""
        return 2 * self.cones.sums(self.mirrored * v) * self.mirrored - self.cones.flip * v / self.stretch**2

    def add_to(self, H: Array) -> None:
        """Add Gᵀ W⁻² G to the normal equations."""
        for (variables, factor, _), span in zip(self.cones.families, self.cones.spans):
            owner, mirrored = self.cones.owner[span], self.mirrored[span]
            weight = 2 * np.outer(mirrored, mirrored) * (owner == owner[:, None])
            weight.flat[:: len(weight) + 1] -= self.cones.flip[span] / self.stretch[span] ** 2
            block = weight * np.outer(factor, factor) if factor.ndim == 1 else factor.T @ weight @ factor
            H[np.ix_(variables, variables)] += block

    def root(self) -> Array:
        """Return W⁻¹ G."""
        return np.array([self.backward(self.cones.apply(unit)) for unit in np.eye(self.cones.variables)]).T

    def shift(self, mu: float, dg: Array, dz: Array) -> Array:
        """Aim at μ, correcting for the product of the predictor's steps dg and dz."""
        cones, scaled = self.cones, self.scaled
        f, h = self.backward(dg), self.forward(dz)
        aim = np.where(cones.is_head, mu - cones.sums(f * h), -(cones.head(f) * h + cones.head(h) * f))
        first = cones.sums(cones.flip * scaled * aim) / self.determinant
        return self.backward(np.where(cones.is_head, first, (aim - first * scaled) / cones.head(scaled))) - self.z


def _times(factor: Array, v: Array) -> Array:
    return factor * v if factor.ndim == 1 else factor @ v
