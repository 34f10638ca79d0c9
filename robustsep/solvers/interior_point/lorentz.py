"""The Lorentz cone g₀ ≥ ‖g₁:‖₂ inside an interior-point step, with Nesterov-Todd scaling."""

import numpy as np

from robustsep.data.arrays import Array


class Lorentz:
    """Linearises g ∘ z = μe at one pair (g, z), as dz = shift − weight @ dg."""

    def __init__(self, g: Array, z: Array) -> None:
        self.z, self.flip = z, np.r_[1.0, -np.ones(len(g) - 1)]
        g_size, z_size = _size(g), _size(z)
        middle = (g / g_size + self.flip * z / z_size) / np.sqrt(2 + 2 * (g @ z) / (g_size * z_size))
        self.axis = np.r_[middle[0] + 1, middle[1:]] / np.sqrt(2 * (middle[0] + 1))
        self.stretch = np.sqrt(g_size / z_size)
        self.scaled, self.determinant = self.forward(z), g_size * z_size  # W z = W⁻¹ g
        mirrored = self.flip * middle
        self.weight = (2 * np.outer(mirrored, mirrored) - np.diag(self.flip)) / self.stretch**2  # W⁻²

    def forward(self, v: Array) -> Array:
        return self.stretch * (2 * (self.axis @ v) * self.axis - self.flip * v)

    def backward(self, v: Array) -> Array:
        return self.flip * self.forward(self.flip * v) / self.stretch**2

    def shift(self, mu: float, dg: Array, dz: Array) -> Array:
        """Aim at μ, correcting for the product of the predictor's steps dg and dz."""
        f, h, scaled = self.backward(dg), self.forward(dz), self.scaled
        head, tail = mu - f @ h, -(f[0] * h[1:] + h[0] * f[1:])
        first = (scaled[0] * head - scaled[1:] @ tail) / self.determinant
        return self.backward(np.r_[first, (tail - first * scaled[1:]) / scaled[0]]) - self.z


def is_inside(v: Array) -> bool:
    return bool(v[0] > np.linalg.norm(v[1:]) * (1 + 1e-15))


def closing_rate(v: Array, dv: Array) -> float:
    """1 over the longest step along dv that stays in the cone."""
    a, b, c = _size(v) ** 2, v[0] * dv[0] - v[1:] @ dv[1:], dv[0] ** 2 - dv[1:] @ dv[1:]
    return max(0.0, (np.sqrt(max(b * b - a * c, 0)) - b) / a)


def _size(v: Array) -> float:
    """A NumPy number, so that dividing by one that has underflowed fails the step and does not raise."""
    length = np.linalg.norm(v[1:])
    return np.sqrt((v[0] - length) * (v[0] + length))
