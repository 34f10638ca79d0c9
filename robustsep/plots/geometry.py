"""Outlines of convex sets in the picture's plane."""

from collections.abc import Callable

import numpy as np

from robustsep.atoms.sets.uncertainty import Uncertainty
from robustsep.data.arrays import Array

COMPASS = np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]])
MAX_CORNERS = 400
EXACT_UP_TO = 1000  # points; a reduced hull of more is traced to about a pixel


def outline(farthest: Callable[[Array], Array], tolerance: float = 1e-9) -> Array:
    """A convex set's corners, anticlockwise, given its farthest point in each of some directions.

    Each edge is pushed outwards until none moves. Flat sets need no special care.
    """
    corners = farthest(COMPASS)
    size = np.ptp(corners, axis=0)
    size = np.where(size > 0, size, 1)
    rounding = 1e-13 * (abs(corners).max(axis=0) / size).max()
    is_open = np.ones(len(corners), bool)
    while is_open.any() and len(corners) < MAX_CORNERS:
        edges = np.flatnonzero(is_open)
        along = (corners[(edges + 1) % len(corners)] - corners[edges]) / size
        normals = along[:, ::-1] * [1, -1] / size
        found = farthest(normals)
        lengths = np.hypot(*along.T)
        moved = ((found - corners[edges]) * normals).sum(axis=1) > tolerance * lengths
        moved &= lengths > rounding  # one corner, found twice: such an edge faces in no true direction
        is_open[edges] = moved
        corners = np.insert(corners, edges[moved] + 1, found[moved], axis=0)
        is_open = np.insert(is_open, edges[moved] + 1, True)
    return corners


def hull(points: Array, caps: Array | None = None) -> Array:
    """The convex hull, or the reduced hull in which no point's weight exceeds its cap."""
    if caps is None or caps.min() >= 1:
        return outline(lambda directions: _farthest(points, directions))
    full = min(int(1 / caps[0]), len(caps) - 1)
    is_even = caps.min() == caps.max()

    def farthest(directions: Array) -> Array:  # fill the caps, the farthest points first
        depth = -directions @ points.T
        order = depth.argpartition(full, axis=1)[:, : full + 1] if is_even else depth.argsort(axis=1)
        weights = np.diff(np.minimum(caps[order].cumsum(axis=1), 1), axis=1, prepend=0)
        return (weights[:, None] @ points.take(order, axis=0))[:, 0]

    return outline(farthest, 1e-9 if len(points) <= EXACT_UP_TO else 2e-3)


def swept(corners: Array, shape: Array) -> Array:
    """The region covered by a shape whose centre roams over a polygon."""
    return outline(lambda directions: _farthest(corners, directions) + _farthest(shape, directions), 1e-4)


def _farthest(points: Array, directions: Array) -> Array:
    return points[(directions @ points.T).argmax(axis=1)]


def set_outlines(sets: Uncertainty, basis: Array, normal: Array) -> list[Array]:
    """The shadow on the picture of each row's set, about the origin; one outline if all rows share it."""
    spreads = sets.scatter(basis)
    if spreads is None:
        count = max(map(len, sets.radii))
        return [_shadow(sets.of_rows(np.array([row])), basis) for row in range(count)]
    values, vectors = np.linalg.eigh(spreads)
    roots = (vectors * np.sqrt(np.maximum(values, 0))[:, None]) @ vectors.transpose(0, 2, 1)
    facing = roots @ normal  # start where the ellipse would touch the plane, so that the polygon does too
    angles = np.arctan2(facing[:, 1], facing[:, 0])[:, None] + np.linspace(0, 2 * np.pi, 64, endpoint=False)
    return list(np.stack([np.cos(angles), np.sin(angles)], axis=2) @ roots)


def _shadow(one_set: Uncertainty, basis: Array) -> Array:
    def farthest(directions: Array) -> Array:
        return np.vstack([one_set.worst_move(basis @ direction, -np.ones(1)) for direction in directions]) @ basis

    return outline(farthest, 1e-3)


def level_line(normal: Array, offset: float, frame: Array) -> Array:
    """Two points of the line normal·z + offset = 0, well beyond the frame on either side."""
    centre, size = frame.mean(axis=0), frame[1] - frame[0]
    scaled = normal * size
    length = np.hypot(*scaled)
    foot = -(normal @ centre + offset) / length * scaled / length
    return centre + size * (foot + np.outer([-5, 5], scaled[::-1] * [-1, 1] / length))
