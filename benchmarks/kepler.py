"""Does training with the error bars help? The robust and the plain soft margin on held-out Kepler objects.

    python -m benchmarks.kepler FOLDER    # FOLDER holds kepler_koi.csv.xz, NASA's cumulative KOI table

Each model's C is chosen on a validation part of the training rows, for accuracy or for guaranteed accuracy.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

import robustsep as rs
from robustsep.checker.certificate import as_text

QUANTITIES = "period time0bk impact duration depth prad insol steff slogg srad"
COSTS = (0.01, 0.1, 1.0, 10.0, 100.0)
RADII = (0, 1, 2)
FOLDS = 5


class Objects(NamedTuple):
    """Values, labels, and the lower and upper ends of the error bars."""

    X: Any
    y: Any
    low: Any
    high: Any

    def take(self, rows: Any) -> "Objects":
        return Objects(*(part[rows] for part in self))

    def mapped(self, increasing: Any) -> "Objects":
        """An increasing function of each feature takes a box to a box."""
        return Objects(increasing(self.X), self.y, increasing(self.low), increasing(self.high))

    @property
    def bars(self) -> dict[str, Any]:
        return {"rho_below": self.X - self.low, "rho_above": self.high - self.X}


def read(folder: Path) -> Objects:
    data = rs.load(
        folder / "kepler_koi.csv.xz",
        label="koi_disposition",
        classes=["CONFIRMED", "FALSE POSITIVE"],
        features=[f"koi_{name}" for name in QUANTITIES.split()],
        errors_above="{}_err1",
        errors_below="{}_err2",
        missing="drop",
        warn=False,
    )
    bars = rs.error_bars(data)
    return Objects(data.X, data.y, data.X - bars["rho_below"], data.X + bars["rho_above"])


def in_units_of(train: Objects, objects: Objects) -> Objects:
    """The quantities span many decades, so take asinh(x / median), a kind of logarithm, and standardise."""
    median = np.median(train.X, axis=0)
    values = np.arcsinh(train.X / median)
    return objects.mapped(lambda X: (np.arcsinh(X / median) - values.mean(axis=0)) / values.std(axis=0))


def scores(is_robust: bool, C: float, train: Objects, test: Objects) -> Any:
    """The guaranteed accuracy on `test` at each of RADII."""
    train, test = in_units_of(train, train), in_units_of(train, test)
    name, bars = ("robust_soft_margin", train.bars) if is_robust else ("soft_margin", {})
    model = rs.solve(name, rs.Dataset(train.X, train.y), C=C, **bars)
    return rs.robustness(model, test.X, test.y, **test.bars).guaranteed_accuracy(RADII)


def compared(objects: Objects) -> Iterator[tuple[str, ...]]:
    yield ("model", "C chosen for", "accuracy", *(f"guaranteed at {radius}" for radius in RADII[1:]))
    folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(objects.X, objects.y))
    for is_robust in (False, True):
        results = []
        for train, test in folds:
            parts = train_test_split(train, test_size=0.25, random_state=0, stratify=objects.y[train])
            trials = np.array([scores(is_robust, C, *map(objects.take, parts)) for C in COSTS])
            chosen = (COSTS[trials[:, goal].argmax()] for goal in (0, 1))
            results.append([scores(is_robust, C, objects.take(train), objects.take(test)) for C in chosen])
        for goal, shares in zip(("accuracy", "guaranteed at 1"), 100 * np.swapaxes(results, 0, 1)):
            figures = (f"{share.mean():.1f}% ± {share.std(ddof=1):.1f}" for share in shares.T)
            yield ("robust" if is_robust else "plain", goal, *figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    objects = read(parser.parse_args().folder)
    majority = np.unique(objects.y, return_counts=True)[1].max() / len(objects.y)
    title = f"{len(objects.y):,} objects, {majority:.1%} in the larger class; mean ± deviation of {FOLDS} folds"
    print(as_text(title, list(compared(objects))))


if __name__ == "__main__":
    main()
