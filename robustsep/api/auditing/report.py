"""The verdict on a model."""

import math
from dataclasses import dataclass
from typing import Any

from robustsep.results.schemes import Combined


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Combined):
    """A certificate whose upper bound, and `objective`, are the value of the model as it was given.

    `changed` counts the training rows that the optimal model predicts differently, out of `rows`.
    `largest_change` is the greatest difference between their scores.
    """

    model: str = ""
    optimum: float = math.nan
    rows: int = 0
    changed: int | None = None
    largest_change: float | None = None

    @property
    def excess(self) -> float:
        """How far the model is above the optimum, as a share of the optimum. 0.02 is 2%."""
        if self.objective <= self.optimum:
            return 0.0
        return (self.objective - self.optimum) / abs(self.optimum) if self.optimum else math.inf

    def to_dict(self) -> dict[str, Any]:
        names = ["model", "objective", "optimum", "excess", "rows", "changed", "largest_change"]
        parts = {name: part.to_dict() for name, part in self.parts.items()}
        return super().to_dict() | {name: getattr(self, name) for name in names} | {"parts": parts}

    def headline(self) -> str:
        return super().headline().replace("Certificate for", f"Audit of {self.model} as", 1)

    def lines(self) -> list[tuple[str, str]]:
        lines = [("model", f"{self.objective:.12g}"), ("optimum", f"{self.optimum:.12g}")]
        lines.append(("above optimum", f"{100 * self.excess:.3g}%"))
        if self.changed is not None:
            differ = f"{self.changed:,} of {self.rows:,} differ from the optimal model's"
            lines.append(("predictions", f"{differ}; scores by up to {self.largest_change:.2g}"))
        return lines + super().lines()
