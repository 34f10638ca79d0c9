"""A 5-fold search over 10 values of C: rs.cross_validate against GridSearchCV over LinearSVC.

    python -m benchmarks.cross_validation DATA_FOLDER [--datasets a9a magic04] [--losses hinge squared_hinge]

Both solve the same problems on the same folds, without an intercept, since LinearSVC would penalise it. Both
refit the best setting and may use all cores; worker processes are started before the clock is. LinearSVC
gets its best solver and, for each C, the loosest tolerance at which every fold comes within the target gap.
A fit that is cut off before it gets there counts at the time that it had used, which favours LinearSVC.
"""

import argparse
import warnings
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.svm import LinearSVC

import robustsep as rs
from benchmarks.contest import median_seconds
from benchmarks.datasets import Data
from robustsep.modelling.losses import loss_named

TOLERANCES = (1, 3e-1, 1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 1e-5, 1e-6)
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def peer(loss: str) -> LinearSVC:
    return LinearSVC(loss=loss, dual=loss == "hinge", fit_intercept=False, random_state=0)


def tuned(X: Any, y: Any, loss: str, C: float, optima: Any, gap: float, epochs: int) -> tuple[dict, bool]:
    """LinearSVC's cheapest setting for one C, and whether it reaches the target."""

    def is_close(model: LinearSVC, rows: Any, optimum: float) -> bool:
        w = model.fit(X[rows], y[rows]).coef_[0]
        return w @ w / 2 + C * loss_named(loss).value(1 - y[rows] * (X[rows] @ w)).sum() <= optimum * (1 + gap)

    for tol in TOLERANCES:
        model = peer(loss).set_params(C=C, tol=tol, max_iter=epochs)
        reached = all(is_close(model, rows, best) for (rows, _), best in zip(FOLDS.split(X, y), optima))
        if reached or model.n_iter_ >= epochs:
            break
    return {"C": [C], "tol": [tol], "max_iter": [epochs]}, reached


def race(X: Any, y: Any, loss: str, values: Any, gap: float, epochs: int) -> str:
    def ours(tol: float = gap, intercept: bool = False) -> Any:
        options = {"loss": loss, "intercept": intercept, "tol": tol}
        result = rs.cross_validate("erm", rs.Dataset(X, y), C=values, cv=FOLDS, **options)
        if not result.certified:
            raise RuntimeError(result)
        return result

    reference = ours(gap / 100)
    grid, reached = zip(*(tuned(X, y, loss, C, row, gap, epochs) for C, row in zip(values, reference.objectives)))
    search = GridSearchCV(peer(loss), list(grid), cv=FOLDS, n_jobs=-1)
    GridSearchCV(peer(loss), grid[0], cv=FOLDS, n_jobs=-1).fit(X, y)  # starts the workers
    theirs = median_seconds(lambda: search.fit(X, y), budget=5)
    mine, free = median_seconds(ours, budget=3), median_seconds(lambda: ours(intercept=True), budget=3)
    return (
        f"{mine:.2f} s | {theirs:.2f} s | {theirs / mine:.1f} | {sum(reached)} of {len(values)} | "
        f"{ours().best_score:.4f}, {search.best_score_:.4f} | {free:.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--datasets", nargs="+", default=["a9a", "magic04"])
    parser.add_argument("--losses", nargs="+", default=["hinge", "squared_hinge"])
    parser.add_argument("--range", nargs=2, type=float, default=[1e-3, 1e2], help="the least and greatest C")
    parser.add_argument("--gap", type=float, default=1e-4, help="the target")
    parser.add_argument("--epochs", type=int, default=1000, help="where LinearSVC is cut off")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| data | loss | robustsep | GridSearchCV | ratio | C on target | best accuracies | with a free b |")
    print("|" + " --- |" * 8)
    for name in args.datasets:
        for loss in args.losses:
            row = race(*Data(args.folder)(name), loss, np.geomspace(*args.range, 10), args.gap, args.epochs)
            print(f"| {name} | {loss} | {row} |", flush=True)


if __name__ == "__main__":
    main()
