"""Which part of the page a picture shows."""

import numpy as np

from robustsep.data.arrays import Array

MIN_CROPPED = 50  # rows; among fewer, a far one is likely to be the point of the picture
MAX_SLACK = 3  # of an axis's whole range over that of the bulk
MAX_STRETCH = 12  # of one axis's spread over the other's, for a picture to scale


def box_around(points: Array) -> Array:
    """The lower left and upper right corners."""
    return np.array([points.min(axis=0), points.max(axis=0)])


def bulk_box(points: Array, codes: Array) -> Array:
    """A box around the points, but for far ones that would squeeze the rest into a corner.

    Each class keeps its middle 80% along an axis, and whatever lies within that width of them.
    """
    whole = box_around(points)
    if len(points) < MIN_CROPPED:
        return whole
    kept = []
    for code in np.unique(codes):
        members = points[codes == code]
        low, high = np.quantile(members, [0.1, 0.9], axis=0)
        is_near = abs(members - (low + high) / 2) <= 1.5 * (high - low) + 1e-9 * np.ptp(whole, axis=0)
        kept.append(box_around(np.where(is_near, members, low)))
    bulk = box_around(np.vstack(kept))
    width, whole_width = np.ptp(bulk, axis=0), np.ptp(whole, axis=0)
    is_flat = width <= 1e-8 * whole_width  # as a feature that is nearly always 0, whose few other values are all to see
    return np.where(~is_flat & (whole_width > MAX_SLACK * width), bulk, whole)


def is_inside(points: Array, box: Array) -> Array:
    return (points == points.clip(*box)).all(axis=1)


def is_legible(box: Array) -> bool:
    """Whether the box, drawn to scale, is more than a streak."""
    narrow, wide = np.sort(np.ptp(box, axis=0))
    return bool(narrow <= 1e-12 * wide or wide <= MAX_STRETCH * narrow)


def frame_around(points: Array, equal: bool, shape: float = 4 / 3) -> Array:
    """The lower left and upper right corners of a picture that holds the points with room to spare."""
    low, high = points.min(axis=0), points.max(axis=0)
    centre, size = (low + high) / 2, 1.14 * (high - low)
    size = np.where(size > 1e-13 * abs(centre), size, size.max() or max(1.0, 1e-6 * abs(centre).max()))
    if equal:
        size = np.maximum(size, [size[1] * shape, size[0] / shape])
    return np.array([centre - size / 2, centre + size / 2])
