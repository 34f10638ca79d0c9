"""Small seeded data sets for pictures. Two classes are labelled -1 and +1, and lie in the plane."""

from collections.abc import Callable

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.errors import InputError, require_memory, unknown

Points = tuple[Array, Array]
Random = np.random.Generator
NORMAL = np.array([0.8, 0.6])  # of the plane that the linear sets are built around
ALONG = np.array([-0.6, 0.8])


def separable(n: int, rng: Random) -> Points:
    """Two clouds with a clear gap."""
    y = _signs(n)
    across = y * (0.6 + rng.rayleigh(0.8, n))
    return np.outer(across, NORMAL) + np.outer(rng.normal(size=n), ALONG), y


def overlapping(n: int, rng: Random) -> Points:
    """Two clouds that no line separates."""
    y = _signs(n)
    X = np.outer(y, NORMAL) + rng.normal(size=(n, 2))
    X[0] = X[[1, 3, 5]].mean(axis=0)  # whatever the seed, this one is in the other's hull
    return X, y


def outlier(n: int, rng: Random) -> Points:
    """Separable, but one point close to the other class decides the hard margin."""
    X, y = separable(n, rng)
    X[1] = -0.45 * NORMAL + 0.5 * ALONG
    return X, y


def touching(n: int, rng: Random) -> Points:
    """Hulls that meet on the line x1 = 0: separable weakly, and not strictly."""
    y = _signs(n)
    X = np.column_stack([y * rng.rayleigh(1.0, n), rng.normal(size=n)])
    X[[0, 1, 2]] = [[0, -1], [0, 0], [0, 1]]
    return X, y


def xor(n: int, rng: Random) -> Points:
    """Four clouds, of which opposite ones share a class."""
    corners = np.array([[1, -1], [1, 1], [-1, 1], [-1, -1]])[np.arange(n) % 4]
    return corners + 0.3 * rng.normal(size=(n, 2)), _signs(n)


def moons(n: int, rng: Random) -> Points:
    """Two interlocking half circles."""
    y, angle = _signs(n), rng.uniform(0, np.pi, n)
    arc = np.column_stack([np.cos(angle) - 0.5, np.sin(angle) - 0.25])
    return y[:, None] * arc + 0.1 * rng.normal(size=(n, 2)), y


def circles(n: int, rng: Random) -> Points:
    """One ring inside another."""
    y, angle = _signs(n), rng.uniform(0, 2 * np.pi, n)
    radius = np.where(y > 0, 0.8, 2.0) + 0.15 * rng.normal(size=n)
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]), y


def blobs(n: int, rng: Random) -> Points:
    """Three clouds, labelled 0, 1 and 2."""
    y = np.arange(n) % 3
    return np.array([[0, 2.0], [-1.8, -1], [1.8, -1]])[y] + 0.8 * rng.normal(size=(n, 2)), y


def line(n: int, rng: Random) -> Points:
    """A noisy straight line in one feature, for regression."""
    x = rng.uniform(-3, 3, n)
    return x[:, None], 0.8 * x + 1 + 0.4 * rng.normal(size=n)


def wave(n: int, rng: Random) -> Points:
    """A noisy sine in one feature, for kernel regression."""
    x = rng.uniform(-3, 3, n)
    return x[:, None], np.sin(2 * x) + 0.15 * rng.normal(size=n)


GENERATORS: dict[str, Callable[[int, Random], Points]] = {
    generator.__name__: generator
    for generator in (separable, overlapping, outlier, touching, xor, moons, circles, blobs, line, wave)
}


def generate(name: str, n: int = 60, seed: int = 0) -> Points:
    """`X, y` of the set called `name`."""
    if name not in GENERATORS:
        raise unknown("teaching set", name, GENERATORS)
    if n < 6:
        raise InputError(f"n must be at least 6, not {n}.")
    require_memory(200 * n, f"A set of {n:,} points")
    return GENERATORS[name](n, np.random.default_rng(seed))


def _signs(n: int) -> Array:
    return np.arange(n) % 2 * 2 - 1
