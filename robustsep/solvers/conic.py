"""The general solvers behind CVXPY, given a problem exactly as its builder states it."""

import atexit
import functools
import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from dataclasses import replace
from typing import Any

import numpy as np

from robustsep.checker.hull_plane import midway
from robustsep.checker.point import Point
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, require_memory
from robustsep.data.remote import needs_memory
from robustsep.formulations.catalogue import lookup
from robustsep.modelling.building import cp
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernel_structure import KernelRisk
from robustsep.modelling.structures import DUAL_NORM, Hull, Margin
from robustsep.operators.clock import OutOfTime, is_late, keep_time
from robustsep.operators.factor import FLOPS
from robustsep.solvers.reductions import kernel_polish as kernel
from robustsep.solvers.reductions.polish import cleaned
from robustsep.solvers.run import Run, Solver

# For each solver: the options that ask for an accuracy, and the name of its time limit.
SETTINGS: dict[str, tuple[Callable[[float], dict[str, Any]], str | None]] = {
    "clarabel": (lambda e: {"tol_gap_rel": e, "tol_gap_abs": e / 1e3, "tol_feas": e}, "time_limit"),
    "ecos": (lambda e: {"reltol": e, "abstol": e / 1e3, "feastol": e, "max_iters": 300}, None),
    "scs": (lambda e: {"eps_rel": e, "eps_abs": e, "max_iters": 200_000}, "time_limit_secs"),
    "highs": (
        lambda e: (
            {f"{side}_feasibility_tolerance": max(e, 1e-8) for side in ("primal", "dual")}  # it fails at less
            | {"qp_iteration_limit": 100_000}
        ),  # its active-set method can cycle
        "time_limit",
    ),
    "osqp": (lambda e: {"eps_rel": e, "eps_abs": e, "max_iter": 200_000, "polishing": True}, "time_limit"),
}
DEFAULTS: tuple[Callable[[float], dict[str, Any]], None] = (lambda e: {}, None)  # for any other that is installed
INTERRUPTED = {"scs": ("status_val", -5), "ecos": ("exitFlag", -4)}  # these catch Ctrl-C themselves
MAX_COUPLED = 5000  # unknowns; one factorisation of more takes minutes, and no clock is read meanwhile
# Clarabel's threaded factorisation can stall on a busy machine, and gains only where many unknowns couple.
ONE_THREAD, FEW_COUPLED = {"direct_solve_method": "qdldl"}, 500
COMPILER = "SCIPY"  # CVXPY 1.10's default takes memory for every pair of rows in a maximum along an axis
BYTES_PER_ENTRY = 400  # the peak while CVXPY compiles and a solver factorises
CELL_ENTRIES = 8  # that an error bar adds where each cell needs a variable
BYTES_PER_SECOND = 1e9  # of that peak; it only judges whether compiling fits the time limit


def build(problem: Problem, side: str = "primal") -> Any:
    """The CVXPY problem, unless it could not fit in memory."""
    if problem.data.is_remote:
        raise needs_memory("A CVXPY problem")
    require_memory(bytes_needed(problem), "This problem in CVXPY", 'solver="auto" needs far less.')
    if not isinstance(built := problem.build(side), cp.Problem):
        raise InputError(f"The {side} must return a cvxpy.Problem, not {type(built).__name__}.")
    return built


def bytes_needed(problem: Problem) -> float:
    data = problem.data
    if isinstance(problem.structure, KernelRisk) and problem.structure.gram.kernel.name != "linear":
        return BYTES_PER_ENTRY * data.n**2
    copies = len(problem.classes) if problem.classes is not None and len(problem.classes) > 2 else 1
    sets = getattr(problem.structure, "uncertainty", None)
    if sets is not None and sets.varies_by_cell:
        return BYTES_PER_ENTRY * data.n * data.p * (1 if sets.norm == 1 else CELL_ENTRIES)
    return BYTES_PER_ENTRY * copies * (data.X.nnz if data.is_sparse else data.n * data.p)


def unknowns_coupled(data: Dataset) -> float:
    """About the size of the dense system that is left once either the rows or the features are eliminated."""
    if not data.is_sparse:
        return min(data.n, data.p)
    lengths = np.diff(data.X.indptr), np.unique(data.X.indices, return_counts=True)[1]
    return min(data.n, data.p, *(float(np.linalg.norm(length)) for length in lengths))


def run_solver(built: Any, name: str, run: Run) -> str:
    """Solve in place, and return what the solver claims. Nothing relies on that claim."""
    accuracy, clock = SETTINGS.get(name, DEFAULTS)
    options = accuracy(max(min(run.tol * 1e-4, 1e-10), 1e-13))
    if run.deadline < math.inf and clock is None:
        raise InputError(f"{name} has no clock, so it cannot keep a time_limit. clarabel, scs, highs and auto can.")
    if name.upper() not in installed():
        raise InputError(f"The solver {name} is not installed. Install it with: pip install {name}")
    options |= run.options
    is_verbose = options.pop("verbose", False)
    try:
        compile_for_solver = functools.partial(
            built.get_problem_data, _interface(built, name), canon_backend=COMPILER, solver_opts=options
        )
        data, chain, inverse = interruptibly(compile_for_solver, run)
    except cp.error.DCPError as error:
        raise InputError(f"The formulation is not convex by CVXPY's rules. {error}") from None
    except cp.error.SolverError:
        able = ", ".join(other for other in SETTINGS if can_take(built, other)) or "None of the others"
        raise InputError(f"{name} cannot take this problem, since it lacks a cone. {able} can.") from None
    if run.deadline < math.inf and clock is not None:
        options.setdefault(clock, max(run.seconds_left, 1e-3))
    try:
        raw = interruptibly(lambda: chain.solve_via_data(built, data, False, is_verbose, options), run)
        if name in INTERRUPTED and raw["info"][INTERRUPTED[name][0]] == INTERRUPTED[name][1]:
            raise KeyboardInterrupt
        solution = chain.invert(raw, inverse)
    except cp.error.SolverError:
        return "failure"
    except (TypeError, ValueError) as error:
        if not run.options:
            raise
        raise InputError(f"{name} refused solver_options: {error}") from None
    if solution.status in (*cp.settings.SOLUTION_PRESENT, *cp.settings.INF_OR_UNB):
        built.unpack(solution)
    return solution.status


def _interface(built: Any, name: str) -> Any:
    """Return CVXPY's name for a solver, or its interface without bounds on variables where it takes those.

    CVXPY 1.10 infers bounds for its own variables, turns the NaN of 0 · ∞ into 0, and so poses another problem.
    """
    defines = cp.reductions.solvers.defines
    conic = defines.SOLVER_MAP_CONIC.get(name.upper())
    quadratic = defines.SOLVER_MAP_QP.get(name.upper())
    is_quadratic = quadratic is not None and built.is_qp() and not built.objective.expr.is_pwl()
    interface = quadratic if is_quadratic or conic is None else conic
    if not getattr(interface, "BOUNDED_VARIABLES", False):
        return name.upper()
    changes = {"BOUNDED_VARIABLES": False, "name": lambda self: f"{name.upper()} without bounds"}
    return type("WithoutBounds", (type(interface),), changes)()


def can_take(built: Any, name: str) -> bool:
    try:
        built.get_problem_data(name.upper(), canon_backend=COMPILER)
    except cp.error.SolverError:
        return False
    return True


def read_point(problem: Problem, built: Any) -> Point:
    """The variables of a solved side, and the other side's variables from the multipliers that they pair with."""
    pairs = problem.formulation.multipliers
    values = {pairs[c.label]: c.dual_value for c in built.constraints if c.label in pairs}
    values |= {variable.name(): variable.value for variable in built.variables()}
    if values.get("r") is not None and isinstance(problem.structure, KernelRisk) and problem.structure.mass:
        values["b"] = -values["r"]
    w, b, alpha = (None if values.get(k) is None else np.array(values[k], dtype=float) for k in ("w", "b", "alpha"))
    if isinstance(problem.structure, Hull) and w is not None and alpha is not None:
        w = w / (np.linalg.norm(w, DUAL_NORM[problem.structure.norm]) or 1)
        if problem.structure.intercept:
            b = np.array(midway(problem, problem.data.X @ w)[0])
    return Point(w, 0.0 if b is None else b[()], alpha)


def propose(name: str, problem: Problem, run: Run, side: str = "primal") -> Iterator[Point]:
    keep_time(bytes_needed(problem) / BYTES_PER_SECOND + unknowns_coupled(problem.data) ** 3 / FLOPS)
    built = build(problem, side)
    claim = run_solver(built, name, run)
    if isinstance(problem.structure, Margin) and claim.startswith("infeasible" if side == "primal" else "unbounded"):
        # Rays can be false or missing, so ask the same solver for a point in both hulls.
        hulls = lookup("convex_hull").pose(problem.data, {"intercept": problem.structure.intercept, "norm": math.inf})
        yield from (Point(alpha=point.alpha) for point in propose(name, hulls, run))
        return
    if type(problem.structure) is KernelRisk and problem.structure.is_hard and not claim.startswith("opt"):
        yield from (Point(alpha=point.alpha) for point in propose(name, kernel.hulls_of(problem), run))
    point = read_point(problem, built)
    yield from cleaned(problem, point, run.tol)
    yield Point(alpha=point.alpha) if isinstance(problem.structure, KernelRisk) else point


def named(name: str) -> Solver:
    return Solver(name, lambda problem: True, lambda problem, run: propose(name, problem, run), name)


def fallback(name: str) -> Solver:
    """For "auto": only what fits in memory, and with none of the options meant for a native method."""

    def accepts(problem: Problem) -> bool:
        is_plain = not problem.data.is_remote and not isinstance(problem.structure, KernelRisk)
        return is_plain and bytes_needed(problem) < 2 * 2**30 and unknowns_coupled(problem.data) <= MAX_COUPLED

    def propose_plainly(problem: Problem, run: Run) -> Iterator[Point]:
        is_narrow = name == "clarabel" and unknowns_coupled(problem.data) <= FEW_COUPLED
        return propose(name, problem, replace(run, options=ONE_THREAD if is_narrow else {}))

    return Solver(name, accepts, propose_plainly, name)


def installed() -> list[str]:
    return cp.reductions.solvers.defines.INSTALLED_SOLVERS


def interruptibly(work: Callable[[], Any], run: Run) -> Any:
    """Compiled code hears neither Ctrl-C nor, while it factorises, the clock. So wait for it from outside."""
    outcome: Future[Any] = Future()

    def guarded() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    worker = threading.Thread(target=guarded, daemon=True)  # a pool's threads would hold up the exit
    worker.start()
    while True:
        run.history.tick()
        if is_late():
            atexit.register(worker.join)  # its own clock stops it soon, and a thread that is cut off aborts Python
            raise OutOfTime
        if wait([outcome], timeout=0.1).done:
            return outcome.result()
