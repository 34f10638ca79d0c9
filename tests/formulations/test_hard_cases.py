"""Problems whose optima are known: "auto" gets them right, and no solver's error passes the checker."""

import math

import cvxpy as cp
import pytest

import robustsep as rs
from benchmarks import correctness
from benchmarks.hard_cases import generate, stored_cases

pytestmark = pytest.mark.filterwarnings("ignore::robustsep.AccuracyWarning")

STORED = stored_cases()
GENERATED = [case for seed in range(12) for case in generate(seed, most_rows=40, most_features=4).cases]
NAMED = [name for name in correctness.PLAIN if name.upper() in cp.installed_solvers()]
ROUNDING = 1e-15  # the known optimum is itself rounded to a float


def solved(case, **options):
    """The solution, once its bounds are seen to enclose the optimum."""
    solution = rs.solve(case.formulation, rs.Dataset(case.X, case.y), **case.params, **options)
    optimum = math.inf if case.objective is None else case.objective
    assert solution.certificate.lower <= optimum * (1 + ROUNDING)
    assert solution.certificate.upper >= optimum * (1 - ROUNDING)
    return solution


@pytest.mark.parametrize("case", STORED + GENERATED, ids=lambda case: case.name)
def test_auto_is_right(case):
    solution = solved(case)
    assert solution.status == case.status
    assert solution.certificate.proved
    if case.objective is not None:
        assert solution.objective == pytest.approx(case.objective, rel=1e-6, abs=0)


@pytest.mark.parametrize("solver", NAMED)
def test_a_named_solver_is_never_wrong(solver):
    cases = [*STORED, *GENERATED[NAMED.index(solver) :: 4]]
    options = {"solver_options": {"max_iters": 2000}} if solver == "scs" else {}
    statuses = set()
    for case in cases:
        has_cone = case.formulation in ("sphere", "convex_hull") and "norm" not in case.params
        if solver == "highs" and has_cone:
            continue
        limit = {} if solver == "ecos" else {"time_limit": 2}
        statuses.add(status := solved(case, solver=solver, **limit, **options).status)
        assert status in (case.status, "inaccurate"), case.name
    assert {"optimal", "infeasible", "inaccurate"} == statuses


def test_the_generator_repeats_itself_and_reaches_every_kind():
    assert (generate(5).X == generate(5).X).all()
    names = " ".join(generate(seed, most_rows=20).name for seed in range(30))
    for trait in ("apart", "touching", "crossed", "degenerate", "offset", "units", "constant column"):
        assert trait in names
    assert len(STORED) == 128


@pytest.mark.parametrize(
    ("status", "objective", "expected"),
    [("optimal", 1.00001, "right"), ("optimal", 1.01, "wrong"), ("infeasible", None, "wrong")]
    + [("optimal_inaccurate", 1.0, "failed")],
)
def test_the_benchmark_tells_right_from_wrong_and_failed(status, objective, expected):
    case = STORED[0]
    assert correctness.outcome("scs", case, status, objective and objective * case.objective) == expected


def test_the_benchmark_prints_a_row_for_each_tool():
    rows = [line.split() for line in correctness.table("Easy", STORED[:2]).splitlines()[2:]]
    assert [row[0] for row in rows] == ["robustsep", *NAMED]
    assert all(row[2:5] == ["2", "0", "0"] for row in rows)
