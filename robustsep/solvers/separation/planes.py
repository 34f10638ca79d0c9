"""Planes for a person to read: few features and short numbers, where the data allows."""

import math
from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from flint import fmpq
from scipy.optimize import linprog

from robustsep.checker.point import floats
from robustsep.checker.rationals import integers, rationals
from robustsep.checker.separation.witnesses import Span, margins
from robustsep.data.arrays import Array, Matrix
from robustsep.solvers.run import Run
from robustsep.solvers.separation.cones import Frame, keep_time, widest_plane

MAX_SPARSIFIED = 200_000  # non-zeros


def plane_through(span: Span, off: Matrix, run: Run, known: Array | None = None) -> Array | None:
    """A plane through the span that leaves all the rows `off` on their side. `known` is one, however long."""
    remainders = span.remainders(off)
    if remainders.dtype == object:
        remainders = floats(remainders * fmpq(1, max(int(abs(remainders).max()), 1)))
    frame = Frame(remainders, intercept=False)
    for free in _proposals(span, frame, run, known):
        for plane in _roundings(span, free, frame.scale):
            keep_time(run)
            if margins(off, plane).min() > 0:
                return plane
    return known


def in_floats_if_exact(plane: Array) -> Array:
    """The plane scaled so that its largest entry is about 1, and in floats unless that would move it."""
    whole = integers(plane)[0]
    whole = whole // (math.gcd(*whole) or 1)
    bits = int(abs(whole).max()).bit_length()
    plane = rationals(whole) / 2 ** (bits if bits > 20 else 0)
    return floats(plane) if (rationals(floats(plane)) == plane).all() else plane


def _proposals(span: Span, frame: Frame, run: Run, known: Array | None) -> Iterator[Array]:
    """Values for the plane's free entries."""
    unit = sp.csr_array(frame.unit)
    if len(span.pivots) and unit.nnz <= MAX_SPARSIFIED:
        features = 1.0 + np.count_nonzero(span.relations, axis=0)  # that each free entry brings in
        options = {"time_limit": min(max(run.seconds_left, 0.0), 1e9)}
        sparsest = linprog(
            np.r_[features, features],
            sp.hstack([-unit, unit]),
            -frame.row_scale / frame.row_scale.max(),
            options=options,
        )
        if sparsest.success:
            yield frame.plane(np.subtract(*np.split(sparsest.x, 2)))
    if (widest := widest_plane(frame.unit, run)) is not None:
        yield frame.plane(widest)
    if known is not None:
        yield known[span.free]


def _roundings(span: Span, free: Array, scale: Array) -> Iterator[Array]:
    """The plane with ever more bits in its free entries, until they are whole."""
    scaled = rationals(free) / rationals(scale)
    if not scaled.any():
        return
    scaled, bits = scaled / abs(scaled).max(), 0
    while bits <= 2**14:
        whole = np.array([(entry * 2**bits + fmpq(1, 2)).floor() for entry in scaled], dtype=object)
        yield in_floats_if_exact(span.plane(integers(rationals(whole) * rationals(scale))[0]))
        if (whole == scaled * 2**bits).all() or bits > 64 and not _is_long(free):
            return
        bits = max(bits + 2, bits * 3 // 2)


def _is_long(values: Array) -> bool:
    return any(int(value.numerator).bit_length() > 53 for value in rationals(values))
