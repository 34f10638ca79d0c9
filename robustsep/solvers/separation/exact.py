"""The last resort: the projection of `cones` in rationals, from where floats left it. It always decides."""

import numpy as np
from flint import fmpq, fmpz_mat

from robustsep.checker.point import floats
from robustsep.checker.rationals import exact_dot, integers, rationals
from robustsep.checker.separation.witnesses import Span, Weights, margins, unspanned
from robustsep.data.arrays import Array, Matrix
from robustsep.operators.rows import Rows
from robustsep.solvers.run import Run
from robustsep.solvers.separation.cones import Frame, keep_time, project
from robustsep.solvers.separation.planes import in_floats_if_exact, plane_through


def exact_witnesses(Z: Matrix, intercept: bool, run: Run) -> tuple[Array | None, Weights | None]:
    """Set aside the rows off each plane found, until the rest cancel or none are left."""
    rows, stages, weights = np.arange(Z.shape[0]), [], None
    while len(rows) and weights is None:
        frame = Frame(Z[rows], intercept)
        chosen = spanning_rows(frame)
        support, v, d = _project(frame, chosen, run)
        if d.any():
            plane = frame.plane(d)
            is_off = margins(frame.Z, plane) > 0
            stages.append((plane, rows[is_off]))
            rows = rows[~is_off]
        else:
            used = np.union1d(chosen, support)
            values = rationals(np.isin(used, chosen))
            values[np.searchsorted(used, support)] += v
            weights = Weights(rows[used], values * rationals(frame.row_scale[used]))
    if not stages:
        return None, weights
    span = Span(Z[rows[:0] if weights is None else weights.rows])
    off = np.concatenate([off for _, off in stages])
    return plane_through(span, Z[off], run, _combined(Z, stages)), weights


def spanning_rows(frame: Frame) -> Array:
    """Few rows that span all the rows. Floats choose them, and whatever they miss is added."""
    Z, everything = frame.Z, np.arange(frame.Z.shape[0])
    chosen = frame.basis()
    while len(missed := unspanned(Z, chosen, everything)):
        chosen = np.r_[chosen, missed]
    return chosen


def _combined(Z: Matrix, stages: list[tuple[Array, Array]]) -> Array:
    """One plane: each stage's plane outweighs all later ones on the rows that it set aside."""
    total = stages[-1][0]
    for plane, off in stages[-2::-1]:
        rows = Rows(Z[off])
        needed = (-exact_dot(rows, total) / exact_dot(rows, plane)).max()
        total = total + plane * (2 * needed if needed > 0 else abs(total).max() / abs(plane).max())
    return in_floats_if_exact(total)


def _project(frame: Frame, chosen: Array, run: Run) -> tuple[Array, Array, Array]:
    """The rows, their weights v, and a positive multiple of the shortest d = Σ chosen rows + Σ vᵢzᵢ."""
    target = frame.exact(chosen).sum(axis=0)
    support = project(frame.unit, floats(target), run).rows
    pool = support
    while True:
        whole = integers(np.vstack([frame.exact(pool), target]))[0]
        places, v, d = _least_squares(whole[:-1], whole[-1], list(range(len(support))), run)
        support = pool[places]
        if not d.any():
            return support, v, d
        signed = margins(frame.Z, frame.plane(rationals(d) / abs(d).max())) * frame.row_scale
        wanting = np.flatnonzero(np.signbit(signed))
        if not len(wanting):
            return support, v, d
        pool = np.r_[support, wanting[np.argsort(signed[wanting])[: 2 * len(d) + 20]]]


def _least_squares(K: Array, t: Array, support: list[int], run: Run) -> tuple[list[int], Array, Array]:
    """Lawson and Hanson's method on integer rows. Each round shortens d, so no support comes twice."""
    if not len(K):
        return [], np.zeros(0, dtype=object), t
    matrix = fmpz_mat(K.tolist())
    gram, pull = _array(matrix * matrix.transpose()), K @ t

    def unconstrained(rows: list[int]) -> Array:
        keep_time(run)
        if not rows:
            return np.zeros(0, dtype=object)
        return _array(fmpz_mat(gram[np.ix_(rows, rows)].tolist()).solve(fmpz_mat([[-pull[i]] for i in rows])))[:, 0]

    try:
        while not ((v := unconstrained(support)) > 0).all():
            support = [row for row, weight in zip(support, v) if weight > 0]
    except ZeroDivisionError:  # floats took dependent rows for independent
        support, v = [], unconstrained([])
    while True:
        whole, denominator = integers(v)
        d = t * denominator + (whole @ K[support] if support else 0)
        signed = _array(matrix * fmpz_mat([[entry] for entry in d]))[:, 0]
        if signed.min() >= 0:
            return support, v, d
        support, v = [*support, int(signed.argmin())], np.r_[v, np.array([fmpq(0)], dtype=object)]
        while not ((aim := unconstrained(support)) > 0).all():
            falling = aim <= 0
            v = v + (aim - v) * (v[falling] / (v[falling] - aim[falling])).min()
            support, v = [row for row, weight in zip(support, v) if weight > 0], v[v > 0]
        v = aim


def _array(matrix: fmpz_mat) -> Array:
    return np.array(matrix.entries(), dtype=object).reshape(matrix.nrows(), matrix.ncols())
