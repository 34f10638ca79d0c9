"""What a solver proposes, and what one evaluation of it shows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from robustsep.data.arrays import Array


@dataclass(frozen=True, eq=False)
class Point:
    """A plane and multipliers. Either may be missing. Entries are floats, or rationals in object arrays."""

    w: Any = None
    b: Any = 0.0
    alpha: Any = None

    @property
    def is_exact(self) -> bool:
        return any(part is not None and np.asarray(part).dtype == object for part in (self.w, self.b, self.alpha))

    def rounded(self) -> "Point":
        w, b, alpha = (None if part is None else floats(part) for part in (self.w, self.b, self.alpha))
        return Point(w, float(b) if b is not None and b.ndim == 0 else b, alpha)


@dataclass(frozen=True, eq=False)
class Candidate:
    """What a solver proposes for a user's problem, in the layout of its lifted form.

    `kind` is "point", "multipliers", "contradiction" (multipliers that show infeasibility) or "ray". `tight` lists rows
    that are to be exactly 0. `exact` asks for rationals, and `may_excuse` accepts a backward error in the equalities.
    """

    kind: str
    values: Any
    tight: Any = None
    exact: bool = False
    may_excuse: bool = False


@dataclass(frozen=True)
class Condition:
    """One optimality condition: its relative violation, and the row or feature where that is worst."""

    name: str
    violation: float
    kind: str = "row"
    index: int | None = None

    @classmethod
    def worst(cls, name: str, violations: Array, scale: float = 1.0, kind: str = "row") -> "Condition":
        index = int(violations.argmax())
        violation = max(float(violations[index]), 0.0)
        return cls(name, violation / scale if scale > 0 else violation, kind, index if violation else None)


PRIMAL_FEASIBILITY = "primal feasibility"
DUAL_FEASIBILITY = "dual feasibility"
BALANCE = "balance"
STATIONARITY = "stationarity"
COMPLEMENTARITY = "complementary slackness"


@dataclass
class Evidence:
    """lower ≤ optimum ≤ upper. `objective` is the point's value as floats compute it, `alpha` is as repaired."""

    lower: float = 0.0
    upper: float = np.inf
    objective: float = np.inf
    alpha: Any = None
    conditions: list[Condition] = field(default_factory=list)
    backward_error: float | None = None  # set where the bounds hold only for data changed by this share
    assumptions: tuple[str, ...] = ()  # anything else that the bounds take on trust
    squared_norm: float | None = None  # about ‖w‖², where w lies in a kernel's feature space


def floats(values: Any) -> Array:
    """The nearest floats."""
    values = np.asarray(values)
    if values.dtype != object:
        return values.astype(float, copy=False)
    return np.array([_nearest_float(value) for value in values.flat], dtype=float).reshape(values.shape)


def _nearest_float(value: Any) -> float:
    try:
        return int(value.numerator) / int(value.denominator) if hasattr(value, "denominator") else float(value)
    except OverflowError:
        return np.inf if value > 0 else -np.inf
