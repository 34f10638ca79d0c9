"""Hand a conic programme to a solver, scaled, and bring its answer back. Clarabel is called directly."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.data.arrays import Array
from robustsep.data.errors import InputError
from robustsep.solvers import conic
from robustsep.solvers.run import Run
from robustsep.solvers.tree.cones import Cones, Exponential, Nonnegative, Rotated, laid_out
from robustsep.solvers.tree.program import Program

BALANCING_PASSES = 8
MAX_UNWATCHED = 20_000  # non-zeros; a smaller solve is over before anyone could press Ctrl-C
CLAIMS = {"PrimalInfeasible": "infeasible", "DualInfeasible": "unbounded", "Solved": "optimal"}


class Answer(NamedTuple):
    """What a solver claims, with its point or ray y and its multipliers z. `units` are the sizes of y that it saw."""

    claim: str
    y: Array | None
    z: Array | None
    units: Array


@dataclass(frozen=True, eq=False)
class Scaling:
    """The solver sees y / `columns`, each row times `rows`, and the objective times `objective`."""

    rows: Array
    columns: Array
    objective: float = 1.0
    slack: Array | None = None  # at an earlier answer


def unscaled(program: Program) -> Scaling:
    return Scaling(np.ones(program.G.height), np.ones(program.width))


def balanced(program: Program) -> Scaling:
    """Bring the geometric mean of every row and column near 1, the constants included."""
    G, groups = program.G, _groups(program)
    owners, sizes = groups[G.rows], np.log(abs(G.ball[0]) + 1e-300)
    in_row = np.maximum(np.bincount(owners, minlength=G.height), 1)
    in_column = np.maximum(np.bincount(G.columns, minlength=program.width), 1)
    rows, columns = np.zeros(G.height), np.zeros(program.width)
    for _ in range(BALANCING_PASSES):
        columns = -np.bincount(G.columns, sizes + rows[owners], program.width) / in_column
        rows = -np.bincount(owners, sizes + columns[G.columns], G.height) / in_row
    units = np.exp(columns - columns[0])
    size = max(abs(program.cost * units)[1:].max(initial=0), (program.curvature * units**2).max())
    return Scaling(np.exp(rows + columns[0])[groups], units, 1 / (size or 1.0))


def fitted(program: Program, answer: Answer) -> Scaling:
    """Scale so that an earlier answer has entries, rows and an objective of about 1."""
    assert answer.y is not None
    y = answer.y
    units = np.maximum(
        abs(y), 1e-2 * reaches(program.G.columns, program.G.rows, program.G.ball[0], program.G.sizes(y), y)
    )
    units = np.where(units > 0, units, answer.units)
    units[0] = 1.0
    groups = _groups(program)
    sizes = np.zeros(program.G.height)
    np.maximum.at(sizes, groups[program.G.rows], abs(program.G.ball[0] * units[program.G.columns]))
    value = abs(program.value(y)) or 1.0
    return Scaling(1 / np.where(sizes > 0, sizes, 1)[groups], units, 1 / value, program.G.near(y))


def reaches(unknowns: Array, equations: Array, coefficients: Array, sizes: Array, values: Array) -> Array:
    """Return how large each unknown could be before it led one of its equations, of these sizes."""
    typical = np.median(abs(values[values != 0])) if values.any() else 1.0
    ratios = sizes[equations] / np.maximum(abs(coefficients), 1e-300)
    is_shared = ratios > 1.001 * abs(values[unknowns])  # an equation with no other term says nothing
    found = np.full(len(values), np.inf)
    np.minimum.at(found, unknowns[is_shared], ratios[is_shared])
    return np.where(np.isfinite(found), found, np.maximum(abs(values), typical))


def _groups(program: Program) -> Array:
    """Return for each row the first of its cone, since they must share a scale."""
    groups = np.arange(program.G.height)
    for cones in program.cones:
        groups[cones.rows] = np.repeat(cones.of(groups)[:, 0], cones.size)
    return groups


def solve(program: Program, name: str, scaling: Scaling, run: Run, accuracy: float) -> Answer:
    height, units = program.G.height, scaling.columns
    maps = [(c, c.to_standard(None if scaling.slack is None else c.of(scaling.slack))) for c in program.cones]
    values, rows, columns = laid_out(maps)
    plain = np.arange(program.equalities)
    values, rows, columns = np.r_[np.ones(len(plain)), values], np.r_[plain, rows], np.r_[plain, columns]
    values = values * scaling.rows[columns]
    if len(values) == height:  # no row is mixed with another
        entries = program.G
        G = sp.csc_array(
            (entries.ball[0] * values[entries.rows], (entries.rows, entries.columns)), (height, len(units))
        )
    else:
        G = (sp.csr_array((values, (rows, columns)), shape=(height, height)) @ program.matrix).tocsc()
    G.data *= np.repeat(units, np.diff(G.indptr))
    cost = (scaling.objective * program.cost * units)[1:]
    curvature = (scaling.objective * program.curvature * units**2)[1:]
    if not (np.isfinite(G.data).all() and np.isfinite(cost).all() and np.isfinite(curvature).all()):
        return Answer("failure", None, None, units)
    if name == "clarabel":
        claim, y, z = _by_clarabel(program, G, cost, curvature, run, accuracy)
    else:
        claim, y, z = _by_cvxpy(program, G, cost, curvature, run, name)
    y = None if y is None or not np.isfinite(y).all() else np.r_[0.0 if claim == "unbounded" else 1.0, y] * units
    z = (
        None
        if z is None or not np.isfinite(z).all()
        else np.bincount(columns, values * z[rows], height) / scaling.objective
    )
    return Answer(claim, y, z, units)


def _by_clarabel(program: Program, G: Any, cost: Array, curvature: Array, run: Run, accuracy: float) -> tuple:
    import clarabel

    cones = [clarabel.ZeroConeT(program.equalities)]
    for batch in program.cones:
        if isinstance(batch, Nonnegative):
            cones.append(clarabel.NonnegativeConeT(batch.count))
        elif isinstance(batch, Rotated):
            cones += [clarabel.SecondOrderConeT(batch.size)] * batch.count
        elif isinstance(batch, Exponential):
            cones += [clarabel.ExponentialConeT()] * batch.count
        else:
            cones.append(clarabel.PSDTriangleConeT(batch.degree))
    options: dict[str, Any] = {
        "verbose": False,
        "tol_gap_rel": accuracy,
        "tol_gap_abs": accuracy / 1e3,
        "tol_feas": accuracy,
    }
    options |= {"presolve_enable": False, "chordal_decomposition_enable": False}
    options |= conic.ONE_THREAD if min(G.shape) <= 10 * conic.FEW_COUPLED else {}
    options |= {"time_limit": max(run.seconds_left, 1e-3)} if run.deadline < math.inf else {}
    settings = clarabel.DefaultSettings()
    try:
        for option, value in (options | dict(run.options)).items():
            setattr(settings, option, value)
    except (AttributeError, TypeError, OverflowError) as error:
        raise InputError(f"clarabel refused solver_options: {error}") from None
    size, first = len(cost), G.indptr[1]
    P = sp.csc_array(
        (curvature[curvature > 0], np.flatnonzero(curvature), np.r_[0, np.cumsum(curvature > 0)]), (size, size)
    )
    A = sp.csc_array((-G.data[first:], G.indices[first:], G.indptr[1:] - first), (G.shape[0], size))
    b = np.bincount(G.indices[:first], G.data[:first], G.shape[0]).astype(float)

    def work() -> Any:
        try:
            return clarabel.DefaultSolver(P, cost, A, b, cones, settings).solve()
        except BaseException as error:  # a failed eigenvalue routine makes it panic, which is no Exception
            if type(error).__name__ != "PanicException":
                raise
            return None

    found = work() if A.nnz <= MAX_UNWATCHED else conic.interruptibly(work, run)
    if found is None:
        return "failure", None, None
    return CLAIMS.get(str(found.status).removeprefix("Almost"), "failure"), np.array(found.x), np.array(found.z)


def _by_cvxpy(program: Program, G: Any, cost: Array, curvature: Array, run: Run, name: str) -> tuple:
    y = cp.Variable(len(cost))
    G = G.tocsr()

    def slack(rows: slice) -> Any:
        return G[rows][:, 1:] @ y + G[rows][:, [0]].toarray().ravel()

    constraints = [_constraint(batch, slack(batch.rows)) for batch in program.cones]
    equalities = [-slack(slice(program.equalities)) == 0] if program.equalities else []
    objective = cost @ y + (cp.quad_form(y, sp.diags_array(curvature / 2), assume_PSD=True) if curvature.any() else 0)
    claim = conic.run_solver(cp.Problem(cp.Minimize(objective), equalities + constraints), name, run)
    if any(part.value is None for constraint in equalities + constraints for part in constraint.dual_variables):
        return claim.split("_")[0], y.value, None
    parts = [constraint.dual_value for constraint in equalities]
    parts += [_multipliers(batch, constraint.dual_value) for batch, constraint in zip(program.cones, constraints)]
    return claim.split("_")[0], y.value, np.concatenate([np.zeros(0), *map(np.ravel, parts)])


def _constraint(batch: Cones, s: Any) -> Any:
    if isinstance(batch, Nonnegative):
        return s >= 0
    by_cone = cp.reshape(s, (batch.count, batch.size), order="C")
    if isinstance(batch, Rotated):
        return cp.SOC(by_cone[:, 0], by_cone[:, 1:], axis=1)
    if isinstance(batch, Exponential):
        return cp.ExpCone(by_cone[:, 0], by_cone[:, 1], by_cone[:, 2])
    places: Any = batch.matrix(np.arange(batch.size)[None])  # type: ignore[attr-defined]
    return cp.reshape((s / np.sqrt(2 - batch.centre))[places.ravel()], places.shape, order="C") >> 0


def _multipliers(batch: Cones, value: Any) -> Array:
    if isinstance(batch, Nonnegative):
        return value
    if isinstance(batch, Rotated | Exponential):
        return np.column_stack(value)
    return np.atleast_2d(value)[np.tril_indices(batch.degree)] * np.sqrt(2 - batch.centre)
