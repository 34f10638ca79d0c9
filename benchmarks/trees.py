"""Problems that are written only as a primal: how many are proved, whether any bound is false, and at what cost.

    python -m benchmarks.trees --quick
    python -m benchmarks.trees --data sonar.csv heart_scale --large a9a

Times are CPU seconds, so a busy machine disturbs them little. `--data` adds files to the three built-in data sets.
"""

import argparse
import statistics
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cvxpy as cp
import numpy as np

import robustsep as rs
from benchmarks import textbook
from benchmarks.correctness import outcome
from benchmarks.hard_cases import stored_cases
from benchmarks.random_trees import Tree

SECTIONS = ("hard", "data", "textbook", "random", "large")
SOLVER_ACCURACY = 1e-6  # how far a bound must be from a second solver's value to count as false

Makers = Iterator[tuple[str, Callable[[], cp.Problem]]]


def timed(work: Callable[..., Any], *args: Any, **options: Any) -> tuple[Any, float]:
    began = time.process_time()
    try:
        result = work(*args, **options)
    except cp.error.SolverError:
        result = None
    return result, time.process_time() - began


def hard_cases(step: int) -> str:
    """Pose each stored case's primal as a user's, with no structure and no dual."""
    cases, right, false = stored_cases()[::step], 0, 0
    for case in cases:
        answer = rs.solve(rs.build(case.formulation, rs.Dataset(case.X, case.y), **case.params))
        bounds, optimum = answer.certificate, np.inf if case.objective is None else case.objective
        is_right = bounds.proved and outcome("robustsep", case, answer.status, answer.objective) == "right"
        right += is_right
        false += not bounds.lower * (1 - 1e-15) <= optimum <= bounds.upper * (1 + 1e-15)
        if not is_right:
            print(f"  {case.name}: {answer.status}, {bounds.lower:.9g} to {bounds.upper:.9g}")
    return f"{right} of {len(cases)} right and proved, {false} false bounds"


def against_clarabel(makers: Makers) -> str:
    """Count the proofs, and compare the time with that of a plain solve of a fresh copy."""
    proved, ratios = 0, []
    for label, make in makers:
        answer, seconds = timed(rs.solve, make())
        ratios.append(seconds / timed(make().solve, solver="CLARABEL")[1])
        proved += answer.certificate.ok and answer.certificate.proved
        if not (answer.certificate.ok and answer.certificate.proved) or seconds > 2:
            print(f"  {label}: {answer.status}, gap {answer.certificate.gap:.1e}, {seconds:.1f} s")
    return f"{proved} of {len(ratios)} proved to 1e-6, in a median of {statistics.median(ratios):.2f} plain solves"


def on_data(files: Sequence[str], is_quick: bool) -> Makers:
    sets = {"iris": rs.load("iris", classes=["versicolor", "virginica"])}
    if not is_quick:
        sets |= {"cancer": rs.load("breast_cancer", standardize=True), "raw cancer": rs.load("breast_cancer")}
    for label, data in (sets | {file: rs.load(file) for file in files}).items():
        X = data.X.toarray() if data.is_sparse else np.array(data.X)
        for name, make in textbook.ON_DATA.items():
            yield f"{name} on {label}", lambda make=make, X=X, y=signs(data): make(X, y)  # noqa: B008


def signs(data: rs.Dataset) -> np.ndarray:
    return np.where(data.y == np.unique(data.y)[-1], 1.0, -1.0)


def seeded(seeds: int) -> Makers:
    for seed in range(seeds):
        for name, make in textbook.SEEDED.items():
            yield f"{name}, seed {seed}", lambda make=make, seed=seed: make(np.random.default_rng(seed))


def false_bounds(tree: Tree, answer: rs.Solution) -> list[str]:
    """Hold an answer against CVXPY's own evaluation of the tree: at the answer, and at a point known to be feasible."""
    bounds, problem = answer.certificate, tree.problem
    sense = 1 if isinstance(problem.objective, cp.Minimize) else -1
    promised, attained = (bounds.lower, bounds.upper)[::sense]
    faults = ["beats a feasible point"] if sense * (promised - tree.known) > 1e-12 * abs(tree.known) else []
    if np.isfinite(attained):
        if sense * (problem.objective.value - attained) > 1e-9 * abs(attained) + 1e-13 * abs(tree.known):
            faults.append("is not attained")
        if any(np.max(c.violation()) > 1e-9 * max(np.max(abs(a.value)) for a in c.args) for c in problem.constraints):
            faults.append("is not feasible")
    if (
        not tree.is_badly_scaled
        and timed(problem.solve, solver="CLARABEL")[0] is not None
        and problem.status == "optimal"
    ):
        value, allowed = problem.solution.opt_val, SOLVER_ACCURACY * (1 + abs(problem.solution.opt_val))
        faults += [] if bounds.lower - allowed <= value <= bounds.upper + allowed else ["disagrees with Clarabel"]
    return faults


def random_trees(seeds: range) -> str:
    proved = false = 0
    for seed in seeds:
        tree = Tree(seed)
        answer, seconds = timed(rs.solve, tree.problem)
        faults = false_bounds(tree, answer)
        is_proved = answer.status == "optimal" and answer.certificate.proved
        proved += is_proved
        false += bool(faults)
        if faults or not is_proved or seconds > 2:
            print(f"  seed {seed}: {answer.status}, gap {answer.certificate.gap:.1e}, {seconds:.1f} s", *faults)
    return f"{proved} of {len(seeds)} proved to 1e-6, {false} false bounds"


def large(file: str) -> str:
    """Time two spellings of the soft margin against CVXPY's own `solve`, as it comes and with Clarabel."""
    data = rs.load(file)
    rs.solve(textbook.soft_slacks(data.X, signs(data), C=1.0))  # so that compiling is not counted
    reports = []
    for make in (textbook.soft_slacks, textbook.soft_hinge):
        problems = [make(data.X, signs(data), C=1.0) for _ in range(3)]
        answer, seconds = timed(rs.solve, problems[0])
        plain = f"{timed(problems[1].solve)[1]:.1f} s, or {timed(problems[2].solve, solver='CLARABEL')[1]:.1f} s"
        reports.append(f"{make.__name__} {answer.status} by {answer.solver} in {seconds:.2f} s against {plain}")
    return "; ".join(reports)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="a sample of each section")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--data", nargs="+", default=[], metavar="FILE", help="more data sets of two classes")
    parser.add_argument("--large", metavar="FILE", help="a large data set for the native methods, such as a9a")
    parser.add_argument("--seeds", nargs=2, type=int, metavar=("FIRST", "END"), help="of the random trees")
    options = parser.parse_args()
    sections = {
        "hard": lambda: hard_cases(7 if options.quick else 1),
        "data": lambda: against_clarabel(on_data(options.data, options.quick)),
        "textbook": lambda: against_clarabel(seeded(1 if options.quick else 3)),
        "random": lambda: random_trees(range(*options.seeds or (0, 12 if options.quick else 1000))),
        "large": lambda: large(options.large) if options.large else "give --large FILE",
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the counts say as much
        for name in options.only:
            report, seconds = timed(sections[name])
            print(f"{name}: {report} ({seconds:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
