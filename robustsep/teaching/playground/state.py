"""What the playground holds: points, a problem and its parameters. Nothing here draws."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from robustsep.api.reporting import without_accuracy_warnings
from robustsep.api.solution import Solution
from robustsep.api.solving import solve
from robustsep.data.arrays import Array, dense
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, unknown
from robustsep.files.data.teaching import generate
from robustsep.formulations.catalogue import lookup

REACH = 4.0  # the board runs from −REACH to REACH on both axes
FILL, EDGE = 0.85 * REACH, 0.97 * REACH  # how far out points are put, and how far they can be dragged
MOST_POINTS = 500
TIME_LIMIT = 2.0  # seconds; the bounds so far are better than a frozen window


class Choice(NamedTuple):
    formulation: str
    sliders: tuple[str, ...] = ()
    fixed: dict[str, Any] = {}


PROBLEMS = {
    "largest spheres": Choice("sphere"),
    "largest boxes": Choice("box"),
    "hard margin": Choice("hard_margin"),
    "slack LP": Choice("slack_lp"),
    "soft margin": Choice("soft_margin", ("C",)),
    "robust, spheres": Choice("robust_soft_margin", ("C", "rho"), {"uncertainty": "sphere"}),
    "robust, boxes": Choice("robust_soft_margin", ("C", "rho"), {"uncertainty": "box"}),
    "kernel SVM": Choice("kernel_svm", ("C", "gamma")),
}
KERNELS: dict[str, dict[str, Any]] = {
    "Gaussian": {"kernel": "rbf"},
    "quadratic": {"kernel": "poly", "degree": 2, "coef0": 1.0},
    "cubic": {"kernel": "poly", "degree": 3, "coef0": 1.0},
}
PRESETS = {  # the teaching set and the scale that fills the board
    "separable": ("separable", 1.0),
    "outlier": ("outlier", 1.0),
    "touching hulls": ("touching", 1.2),
    "overlapping": ("overlapping", 1.1),
    "XOR": ("xor", 1.7),
}
PRESET_POINTS = 20
OWN = "your data"


def on_board(data: Dataset) -> tuple[Array, Array]:
    """The points, with labels of ±1. If they overrun the board or fill little of it, they are moved and scaled."""
    data = lookup("feasibility").pose(data, {}).data
    if data.p != 2 or data.n > MOST_POINTS:
        raise InputError(f"The board holds up to {MOST_POINTS} rows of 2 features, not {data.n:,} of {data.p:,}.")
    X = dense(data.X)
    centred = X - (X.min(axis=0) + X.max(axis=0)) / 2
    if abs(X).max() > EDGE or abs(centred).max() < FILL / 8:
        X = centred / (abs(centred).max() or 1) * FILL
    return X, data.y.astype(int)


@dataclass(eq=False)
class State:
    X: Array = field(default_factory=lambda: np.zeros((0, 2)))
    y: Array = field(default_factory=lambda: np.zeros(0, int))
    problem: str = "largest spheres"
    kernel: str = "Gaussian"
    values: dict[str, float] = field(default_factory=lambda: {"C": 1.0, "rho": 0.3, "gamma": 0.5})
    own: tuple[Array, Array] | None = None  # the caller's points and labels

    @property
    def presets(self) -> list[str]:
        return [OWN] * (self.own is not None) + [*PRESETS, "empty"]

    def load(self, preset: str, n: int = PRESET_POINTS) -> None:
        if not isinstance(preset, str) or preset not in self.presets:
            raise unknown("preset", preset, self.presets)
        if preset == "empty":
            self.X, self.y = self.X[:0], self.y[:0]
        elif preset == OWN and self.own is not None:
            self.X, self.y = (part.copy() for part in self.own)
        else:
            name, scale = PRESETS[preset]
            X, self.y = generate(name, n)
            self.X = X * min(scale, FILL / abs(X).max())

    def add(self, point: Array, label: int) -> int | None:
        """The new point's row, unless the board is full."""
        if len(self.y) >= MOST_POINTS:
            return None
        self.X, self.y = np.vstack([self.X, point]), np.append(self.y, label)
        return len(self.y) - 1

    def move(self, row: int, point: Array) -> None:
        self.X[row] = np.clip(point, -EDGE, EDGE)

    def delete(self, row: int) -> None:
        self.X, self.y = np.delete(self.X, row, axis=0), np.delete(self.y, row)

    def relabel(self, row: int) -> None:
        self.y[row] *= -1

    def solve(self) -> Solution | None:
        """The answer for the points as they stand, if there are points of both classes."""
        if len(set(self.y)) < 2:
            return None
        name, sliders, params = PROBLEMS[self.problem]
        params = params | {slider: self.values[slider] for slider in sliders}
        params |= KERNELS[self.kernel] if name == "kernel_svm" else {}
        data = Dataset(self.X.copy(), self.y.copy())
        with without_accuracy_warnings():  # the board shows the status
            return solve(name, data, time_limit=TIME_LIMIT, progress=False, **params)
