"""Penalties R(w) = l1 ‖w‖₁ + l2 ½‖w‖₂². The lasso, ridge, elastic net and no penalty differ by two numbers."""

from dataclasses import dataclass
from typing import Any

from robustsep.data.arrays import Array
from robustsep.data.errors import number, unknown
from robustsep.modelling.building import cp


@dataclass(frozen=True)
class Penalty:
    """The conjugate is ‖(|v| − l1)₊‖² / (2 l2). Where l2 = 0 it is the constraint ‖v‖∞ ≤ l1."""

    l1: float
    l2: float

    def __bool__(self) -> bool:
        return bool(self.l1 or self.l2)

    def terms(self, w: Array) -> Array:
        """What each weight contributes."""
        return (self.l1 + self.l2 / 2 * abs(w)) * abs(w)

    def expression(self, w: Any) -> Any:
        """R(w), in CVXPY."""
        lasso = self.l1 * cp.norm1(cp.vec(w, order="C")) if self.l1 else 0
        return lasso + (self.l2 / 2 * cp.sum_squares(w) if self.l2 else 0)

    def dual(self, v: Any) -> tuple[Any, list[Any]]:
        """R*(v) and its constraints, in CVXPY."""
        if self.l2:
            return cp.sum_squares(cp.pos(cp.abs(v) - self.l1) if self.l1 else v) / (2 * self.l2), []
        return 0, [(cp.abs(v) <= self.l1).set_label("ball") if self.l1 else (v == 0).set_label("stationary")]


L1, L2, NO_PENALTY = Penalty(1.0, 0.0), Penalty(0.0, 1.0), Penalty(0.0, 0.0)


def penalty_named(name: str | None, l1_ratio: float = 0.5) -> Penalty:
    """The penalty of that name. Only the elastic net uses `l1_ratio`."""
    ratio = number("l1_ratio", l1_ratio, least=0, most=1)
    penalties = {"l2": L2, "l1": L1, "elastic_net": Penalty(ratio, 1 - ratio), "none": NO_PENALTY}
    if name is not None and (not isinstance(name, str) or name not in penalties):
        raise unknown("penalty", name, penalties)
    return penalties[name or "none"]
