"""How the linear solvers' time grows with ten times the rows, and their memory on top of X.

python -m benchmarks.scaling
"""

import tracemalloc
from typing import Any

import robustsep as rs
from benchmarks.contest import median_seconds
from benchmarks.datasets import overlapping, separable, text

PROBLEMS = {
    "hinge": {"loss": "hinge"},
    "logistic": {"loss": "logistic"},
    "squared hinge": {"loss": "squared_hinge"},
    "L1 logistic": {"loss": "logistic", "penalty": "l1"},
}


def main() -> None:
    print("| data | problem | seconds | time over that of a tenth of the rows | extra memory over X's |")
    print("| --- | --- | --- | --- | --- |")
    report("sparse 677,399 x 47,236", text(677_399, 47_236), {k: ("erm", v) for k, v in PROBLEMS.items()})
    dense = {k: ("erm", v) for k, v in PROBLEMS.items()} | {"slack LP": ("slack_lp", {})}
    report("dense 500,000 x 54", overlapping(500_000, 54), dense)
    report("dense 1,000,000 x 20", separable(1_000_000, 20), {"hard margin": ("hard_margin", {})})


def report(title: str, pair: Any, problems: dict[str, tuple[str, dict[str, Any]]]) -> None:
    X, y = pair
    tenth = X[: len(y) // 10], y[: len(y) // 10]
    size = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes if hasattr(X, "indptr") else X.nbytes
    for label, (name, params) in problems.items():

        def solve(pair: Any, name: str = name, params: Any = params) -> None:
            assert rs.solve(name, rs.Dataset(*pair), tol=1e-4, **params).status == "optimal"

        solve(tenth)
        small, large = (median_seconds(lambda pair=pair: solve(pair)) for pair in (tenth, (X, y)))
        tracemalloc.start()
        solve((X, y))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"| {title} | {label} | {large:.2f} | {large / small:.1f} | {peak / size:.2f} |", flush=True)


if __name__ == "__main__":
    main()
