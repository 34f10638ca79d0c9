"""Count right, wrong and failed answers where the optimum is known: robustsep beside four plain solvers.

    python -m benchmarks.correctness                 # the stored hard cases
    python -m benchmarks.correctness --generated 20  # the problems of 20 generated data sets as well

A plain solver gets the problem from `build`, through CVXPY with default settings, and is taken at its word.
"""

import argparse
import time
import warnings
from collections import Counter
from collections.abc import Sequence

import cvxpy as cp

import robustsep as rs
from benchmarks.hard_cases import Case, generate, stored_cases
from robustsep.checker.certificate import as_text, relative_gap
from robustsep.solvers.conic import SETTINGS, can_take

PLAIN = ("highs", "clarabel", "scs", "ecos")
OUTCOMES = ("right", "wrong", "failed", "cannot state")
TOLERANCE = {"robustsep": 1e-6} | dict.fromkeys(PLAIN, 1e-4)
ZERO = 1e-6  # a plain solver cannot show an optimum of exactly 0, so this much counts as 0


def answer(tool: str, case: Case, seconds: float) -> tuple[str, float | None]:
    """The status that the tool reports, and its objective."""
    data = rs.Dataset(case.X, case.y)
    if tool == "robustsep":
        solution = rs.solve(case.formulation, data, time_limit=seconds, **case.params)
        return solution.status, solution.objective
    problem, clock = rs.build(case.formulation, data, **case.params), SETTINGS[tool][1]
    try:
        problem.solve(solver=tool.upper(), **{clock: seconds} if clock else {})
    except (cp.error.SolverError, ValueError):
        return "failed" if can_take(problem, tool) else "cannot state", None
    return problem.status, problem.value


def outcome(tool: str, case: Case, status: str, objective: float | None) -> str:
    """Wrong is a clean status that is false. Failed is any answer that admits to trouble."""
    if status not in ("optimal", "infeasible"):
        return status if status in OUTCOMES else "failed"
    if status != case.status or case.objective is None or objective is None:
        return "right" if status == case.status else "wrong"
    is_zero = case.objective == 0 and tool in PLAIN and abs(objective) <= ZERO
    return "right" if is_zero or relative_gap(objective, case.objective) <= TOLERANCE[tool] else "wrong"


def table(title: str, cases: Sequence[Case], seconds: float = 20.0) -> str:
    lines = [("tool", "right within", *OUTCOMES, "seconds")]
    for tool in TOLERANCE:
        if tool in PLAIN and tool.upper() not in cp.installed_solvers():
            continue
        began = time.perf_counter()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the status says as much
            counts = Counter(outcome(tool, case, *answer(tool, case, seconds)) for case in cases)
        figures = (str(counts[name]) for name in OUTCOMES)
        lines.append((tool, f"{TOLERANCE[tool]:.0e}", *figures, f"{time.perf_counter() - began:.1f}"))
    return as_text(f"{title}: {len(cases)} problems", lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--generated", type=int, default=0, metavar="N", help="also the seeds 0 to N - 1")
    parser.add_argument("--time-limit", type=float, default=2.0, help="seconds for each problem")
    options = parser.parse_args()
    print(table("Stored cases", stored_cases(), options.time_limit), flush=True)
    if cases := [case for seed in range(options.generated) for case in generate(seed).cases]:
        print(table("Generated cases", cases, options.time_limit))


if __name__ == "__main__":
    main()
