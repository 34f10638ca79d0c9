"""Rows that single features separate, as do the rare words of a text or a category that one class lacks.

A column of Z whose entries have one sign is a plane by itself. It puts its own rows off the plane and leaves all
others on it, so those others decide the verdict. Without the rows that went, more columns may have one sign.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from robustsep.checker.point import floats
from robustsep.checker.rationals import rationals
from robustsep.data.arrays import Array, Matrix


class Layer(NamedTuple):
    signs: Array  # of each column that has only one, and 0 for the others
    off: Array  # the rows with an entry in those columns
    rest: Array


def layers_of(Z: Matrix, rows: Array) -> Iterator[Layer]:
    """Peel these rows, until every column has both signs on the rest, or neither."""
    while len(rows):
        part = Z[rows]
        signs = ((part > 0).sum(axis=0) > 0).astype(np.int8) - ((part < 0).sum(axis=0) > 0)
        if not signs.any():
            return
        is_off = abs(part) @ abs(signs) > 0
        yield Layer(signs, rows[is_off], rows := rows[~is_off])


def peeled(Z: Matrix, rows: Array) -> Array:
    """The rows that are left."""
    for layer in layers_of(Z, rows):
        rows = layer.rest
    return rows


def extended(plane: Array, Z: Matrix, layers: list[Layer]) -> Array | None:
    """A plane for the last layer's rest, with the weights that put every peeled row off it. None if they overflow.

    A layer's columns are 0 in all later rows, so it can outweigh the later layers and leave their margins alone.
    """
    plane = plane.copy()
    for signs, off, _ in reversed(layers):
        size, columns = abs(Z[off]), _few_columns(Z[off], signs)
        needed = (size @ abs(floats(plane)) / size[:, columns].sum(axis=1)).max()
        weights = signs[columns] * np.ldexp(1.0, np.frexp(2 * needed)[1])
        if not np.isfinite(np.r_[needed * 4, weights]).all():
            return None
        plane[columns] = rationals(weights) if plane.dtype == object else weights
    return plane


def _few_columns(part: Matrix, signs: Array) -> Array:
    """For each row, the one of its one-signed columns that most rows share."""
    columns = np.flatnonzero(signs)
    has_entry = part[:, columns] != 0
    return columns[np.unique((has_entry * has_entry.sum(axis=0)).argmax(axis=1))]
