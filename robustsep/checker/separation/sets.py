"""Exact checks for error bars: bounds on the largest multiple of the sets that a plane can separate.

A plane separates any multiple below the least of marginᵢ / supportᵢ(w). And no plane separates a multiple
within which some rows can be moved to make a point in both hulls.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from robustsep.atoms.sets.box import Box
from robustsep.atoms.sets.uncertainty import Uncertainty
from robustsep.checker import norms
from robustsep.checker.point import floats
from robustsep.checker.rationals import exact_dot, exact_tdot, rationals
from robustsep.checker.rounding import TINY, UNIT, Floats
from robustsep.checker.separation.witnesses import Weights, floats_can_judge, margins
from robustsep.data.arrays import Array, Matrix
from robustsep.operators.rows import Rows

MAX_UNROUNDED = 30  # features


class Sets(NamedTuple):
    """The sets around the rows of Z, which has labels y and p features before any intercept."""

    Z: Matrix
    y: Array
    p: int
    shape: Uncertainty

    def take(self, rows: Array) -> "Sets":
        shape = self.shape.of_rows(rows)
        return Sets(self.Z[rows], self.y[rows], self.p, shape)

    def falls(self, side: Array) -> Array:
        """The radius of each cell in the direction that lowers the margin, if w has the signs of `side`."""
        below, above = self.shape.radii[0], self.shape.radii[-1]
        return np.where(np.outer(self.y, side) > 0, below, above)


class Meeting(NamedTuple):
    """The hulls meet at this multiple of the sets, once the rows of `weights` have made their `moves`."""

    squared_multiple: Any
    weights: Weights
    moves: Array

    @property
    def multiple(self) -> float:
        """Rounded up."""
        bits = (int(self.squared_multiple.p).bit_length() - int(self.squared_multiple.q).bit_length()) // 2
        root = float(np.ldexp(math.sqrt(floats(self.squared_multiple / rationals(2)[()] ** (2 * bits))), bits))
        while root < math.inf and rationals(root)[()] ** 2 < self.squared_multiple:
            root = math.nextafter(root, math.inf)
        return root


def sides(sets: Sets, plane: Array, multiple: float = 1.0) -> Array:
    """Return the exact sign of each row's least margin over this multiple of its set."""
    rounded = floats(plane)
    with np.errstate(all="ignore"):
        margin, error = Floats(Rows(sets.Z)).residuals(rounded, 0.0, -np.ones(len(sets.y)), 0.0)
        w = rounded[: sets.p]
        least = multiple * sets.shape.support_function(np.where(abs(w) > 1e-150 * abs(w).max(), w, 0), sets.y)
        most = multiple * sets.shape.support_at_most(w, sets.y, norms)
        underflow = (1 + multiple) * 1e-150 * (1 + abs(w).max())
        error = error + 2 * (sets.p + 8) * UNIT * most + underflow
        signs = np.select([margin - most > error, least - margin > error], [1.0, -1.0])
    doubtful = np.flatnonzero(signs == 0) if floats_can_judge(plane) else np.arange(len(signs))
    if len(doubtful):
        margin, squared_support = _exactly(sets.take(doubtful), plane)
        excess = margin * abs(margin) - squared_support * rationals(multiple) ** 2
        signs[doubtful] = (excess > 0).astype(int) - (excess < 0)
    return signs


def separated_multiple(sets: Sets, plane: Array) -> float:
    """The plane strictly separates every smaller multiple of the sets. 0 if it fails on the rows alone."""
    margin, w = margins(sets.Z, plane), floats(plane)[: sets.p]
    if not margin.min() > 0:
        return 0.0
    with np.errstate(all="ignore"):
        ratios = margin / sets.shape.support_function(w, sets.y)
        if ratios.min() == math.inf:
            return 0.0 if _exactly(sets, plane)[1].any() else math.inf
        nearest = sets.take(np.argsort(ratios)[: 2 * sets.p + 10])
        estimate = (floats(exact_dot(Rows(nearest.Z), plane)) / nearest.shape.support_function(w, nearest.y)).min()
    for shortfall in (0, 1e-15, 1e-13, 1e-10, 1e-7, 1e-4, 0.1, 0.9):
        if math.isfinite(estimate) and sides(sets, plane, estimate * (1 - shortfall)).min() >= 0:
            return float(estimate * (1 - shortfall))
    return 0.0


def meeting(sets: Sets, weights: Weights, guide: Array) -> Meeting | None:
    """Cancel v = Σ αᵢzᵢ by moving the rows, each in proportion to its radii. None if that cannot be done.

    Any `guide` gives a true bound. For ellipsoids the best one is the w of the best plane.
    """
    own, alpha = sets.take(weights.rows), rationals(weights.values)
    v = exact_tdot(Rows(own.Z), alpha)
    if not len(alpha) or not (alpha > 0).all() or v[sets.p :].any():
        return None
    v = v[: sets.p]
    radii = rationals(own.falls(np.where(v > 0, 1, -1)))
    if sets.shape.norm == 1:
        stretch = (radii != 0).astype(int)
    else:
        support = own.shape.support_function(abs(guide) / (abs(guide).max() or 1) + 1e-14, own.y)
        stretch = radii * rationals(1 / np.where(support > TINY, support, 1))[:, None]
    unit_move = alpha @ (radii * stretch)  # what the rows together take from v, at a rate of 1
    if v[unit_move == 0].any():
        return None
    rates = v / np.where(unit_move == 0, 1, unit_move)
    if sets.p > MAX_UNROUNDED:  # unlike denominators add slowly, and larger rates only raise the bound
        if not np.isfinite(floats(rates) * 2).all():
            return None
        rates = rationals(np.nextafter(floats(rates), np.where(v > 0, np.inf, -np.inf)) * (v != 0))
    z = stretch * rates  # row i moves by −yᵢ radiiᵢ ∘ zᵢ
    size = (z * z).max() if sets.shape.norm == 1 else (z * z).sum(axis=1).max()
    return Meeting(size, weights, -own.y[:, None] * floats(radii * z))


def pinned_features(sets: Sets, rows: Array) -> Array:
    """Where w must be 0, if the whole sets around these rows are to lie on the plane."""
    own, ones = sets.take(rows), np.ones(sets.p)
    return np.asarray(own.falls(ones).any(axis=0) & own.falls(-ones).any(axis=0))


def _exactly(sets: Sets, plane: Array) -> tuple[Array, Array]:
    """Return the margins and the squares of the support functions, in rationals."""
    used = np.flatnonzero(plane[: sets.p] != 0) if plane[: sets.p].any() else np.arange(1)
    w = rationals(plane[used])
    shape = sets.shape.with_radii(lambda rho: rationals(rho[:, used] if rho.shape[1] > 1 else rho))
    if shape.norm == 1:
        return exact_dot(Rows(sets.Z), plane), shape.support_function(w, sets.y) ** 2
    squares = shape.half_widths**2
    return exact_dot(Rows(sets.Z), plane), Box(squares, squares).support_function(w * w, sets.y)
