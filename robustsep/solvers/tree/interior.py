"""Move a solver's answer, which misses its equations by 1e-10 or so, strictly inside the cones and onto them.

Each step is the least change in the metric of the cones' barriers, so it falls on whatever has room to move. That is
the step of an interior-point method which asks for no progress.
"""

import numpy as np
import qdldl
import scipy.sparse as sp

from robustsep.checker.tree.lifting import Form
from robustsep.data.arrays import Array
from robustsep.operators.clock import keep_time
from robustsep.solvers.tree.backends import reaches
from robustsep.solvers.tree.cones import Cones, laid_out
from robustsep.solvers.tree.program import Program

MAX_STEPS = 8
MAX_RATIO = 1e4  # between the most and the least that entries are free to move, which bounds the condition number
REGULARISATIONS = (1e-11, 1e-8)  # equations that repeat each other can need the second
REFINEMENTS = 3


def inside_primal(program: Program, y: Array, margin: float) -> Array | None:
    """Return a point near y whose slacks are at least about `margin` times the size of their terms."""
    G = program.G
    sizes = np.maximum(abs(y), reaches(G.columns, G.rows, G.ball[0], G.sizes(y), y))
    freedom = MAX_RATIO * margin * sizes
    freedom[0] = 0.0
    margins = margin * G.sizes(abs(y) + 1e-3 * sizes * (freedom > 0))
    equations = program.matrix[: program.equalities]
    return _inside(program.cones, program.matrix, equations, np.zeros(program.equalities), y, margins, freedom)


def inside_dual(program: Program, z: Array, margin: float) -> Array | None:
    """Likewise for multipliers. A column with curvature has no equation: its own square takes up the rest."""
    G, height = program.G, program.G.height
    is_linear = program.curvature == 0
    is_linear[0] = False
    part = G.entries(is_linear[G.columns])
    column_sizes = part.transposed(program.width).sizes(z) + abs(program.cost)
    sizes = np.maximum(abs(z), reaches(part.rows, part.columns, part.ball[0], column_sizes, z))
    values, rows, columns = laid_out([(cones, cones.from_dual()) for cones in program.cones])
    to_cones = sp.csr_array((values, (rows, columns)), shape=(height, height))
    margins = margin * np.bincount(rows, abs(values) * sizes[columns], height)
    equations = part.transposed(program.width).matrix(height)
    return _inside(program.cones, to_cones, equations, program.cost * is_linear, z, margins, MAX_RATIO * margin * sizes)


def onto_rows(form: Form, x: Array, rows: Array) -> Array:
    """Return a point near x at which some rows of the form are as nearly 0 as floats allow."""
    x = np.r_[1.0, x[1:]]
    E = form.matrix.take(rows).matrix(form.width)
    freedom = np.r_[0.0, abs(x[1:])]
    for _ in range(2):
        step = _least_change(sp.coo_array((0, form.width)), np.zeros(0), E.tocoo(), -(E @ x), freedom)
        x = x if step is None else x + step
    return x


def _inside(
    cones: list[Cones], M: sp.csr_array, E: sp.csr_array, rhs: Array, v: Array, margins: Array, freedom: Array
) -> Array | None:
    """Return a point near v with M v strictly inside the cones and E v = rhs."""
    for _ in range(MAX_STEPS):
        keep_time()
        target = M @ v  # a slack that has grown weighs less, so repeating this minds only those that are short
        for batch in cones:
            target[batch.rows] = batch.pushed(batch.of(target), batch.of(margins) + 1e-150).ravel()
        if not _holds(cones, target):
            return None
        values, rows, columns = laid_out([(batch, batch.factor(batch.of(target))) for batch in cones], spacing=2)
        rows = np.unique(rows, return_inverse=True)[1]
        B = sp.csr_array((values, (rows, columns)), shape=(rows.max(initial=-1) + 1, len(target)))
        step = _least_change((B @ M).tocoo(), B @ (target - M @ v), E.tocoo(), rhs - E @ v, freedom)
        if step is None:
            return None
        v = v + step
        if _holds(cones, target + 1.2 * (M @ v - target)):
            break
    return v


def _holds(cones: list[Cones], s: Array) -> bool:
    return all(batch.holds(batch.of(s)) for batch in cones)


def _least_change(C: sp.coo_array, aim: Array, E: sp.coo_array, residual: Array, freedom: Array) -> Array | None:
    """Minimise ‖C d − aim‖² + ‖d / freedom‖² subject to E d = residual, by one sparse quasi-definite system."""
    width, softs, hards = len(freedom), C.shape[0], E.shape[0]
    stiffness = np.bincount(C.col, (C.data * freedom[C.col]) ** 2, width) + 1
    units = freedom / np.sqrt(stiffness)
    lengths = np.sqrt(np.bincount(E.row, (E.data * units[E.col]) ** 2, hards))
    lengths = np.where(lengths > 0, lengths, 1.0)
    diagonal = np.concatenate([np.maximum(1 / stiffness, MAX_RATIO**-2), -np.ones(softs), np.zeros(hards)])
    rows = np.concatenate([C.col, E.col])
    columns = np.concatenate([width + C.row, width + softs + E.row])
    values = np.concatenate([C.data * units[C.col], E.data * units[E.col] / lengths[E.row]])
    rhs = np.concatenate([np.zeros(width), aim, residual / lengths])
    solution = _solved(diagonal, rows, columns, values, rhs) if np.isfinite(values).all() else None
    return None if solution is None else units * solution[:width]


def _solved(diagonal: Array, rows: Array, columns: Array, values: Array, rhs: Array) -> Array | None:
    """Solve the symmetric system with these entries above the diagonal. Refinement undoes the regularisation."""
    size = len(diagonal)
    places = np.arange(size)
    pattern = np.concatenate([places, rows]), np.concatenate([places, columns])
    for regularisation in REGULARISATIONS:
        K = sp.csc_array((np.concatenate([diagonal - regularisation * (diagonal == 0), values]), pattern), (size, size))
        try:
            factor = qdldl.Solver(K, upper=True)
        except (RuntimeError, ValueError):
            continue
        x = factor.solve(rhs)
        for _ in range(REFINEMENTS):
            product = np.bincount(rows, values * x[columns], size) + np.bincount(columns, values * x[rows], size)
            x += factor.solve(rhs - product - diagonal * x)
        if np.isfinite(x).all():
            return x
    return None
