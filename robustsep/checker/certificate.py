"""The checker's verdict."""

import html
import math
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from robustsep.checker.point import Candidate, Condition, Point


class Status(StrEnum):
    OPTIMAL = "optimal"  # the gap is within tol
    INFEASIBLE = "infeasible"  # with a proved witness
    UNBOUNDED = "unbounded"  # with a feasible point and a proved ray
    NO_MINIMIZER = "no_minimizer"  # the infimum is not attained, with the direction
    INACCURATE = "inaccurate"  # anything else; the bounds still hold

    __repr__ = str.__repr__


class CrossedBounds(ArithmeticError):
    """A lower bound lies above an upper bound, which weak duality forbids."""


def relative_gap(lower: float, upper: float) -> float:
    """Return how far apart two numbers are, beside the larger. It is 0 where they are equal, even at 0 or infinity.

    A solver's estimates may come in either order. A Certificate's bounds cannot: it raises if they cross.
    """
    if lower == upper:
        return 0.0
    if not (math.isfinite(lower) and math.isfinite(upper)):
        return math.inf
    return abs(upper - lower) / max(abs(upper), abs(lower))


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """lower ≤ optimum ≤ upper, recomputed from the data.

    `proved` says that this holds for the data as stored, rounding accounted for. `faults` lists what keeps the
    certificate from being `ok` other than its gap. `point` is what was judged, on the rows of positive weight.
    """

    formulation: str
    lower: float
    upper: float
    objective: float
    tol: float
    proved: bool
    conditions: tuple[Condition, ...] = ()
    faults: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    exact: bool = False  # whether the products were computed in rationals
    backward_error: float | None = None
    model_gap: float | None = None  # the gap of the plane in floats, where the certificate keeps an exact one
    point: Point = field(default_factory=Point)
    alpha: Any = None  # the multipliers as repaired, on the same rows as `point`
    direction: Point | None = None  # along which the objective falls for ever; the bounds are the infimum's
    squared_norm: float | None = None  # about ‖w‖², where w lies in a kernel's feature space
    candidates: tuple[Candidate, ...] = ()  # what the bounds of a user's problem were computed from
    is_maximum: bool = False  # whether that problem is a maximisation

    def __post_init__(self) -> None:
        if self.proved and self.lower > self.upper:
            raise CrossedBounds(
                f"The lower bound of {self.formulation}, {self.lower!r}, is above its upper bound, {self.upper!r}. "
                "That is a fault in robustsep's checker or in an atom: neither bound can be trusted."
            )

    @property
    def gap(self) -> float:
        return relative_gap(self.lower, self.upper)

    @property
    def ok(self) -> bool:
        return (self.gap <= self.tol or self.direction is not None) and not self.faults

    @property
    def status(self) -> Status:
        if not self.ok:
            return Status.INACCURATE
        if self.direction is not None:
            return Status.NO_MINIMIZER
        if math.isfinite(self.lower):
            return Status.OPTIMAL
        return Status.UNBOUNDED if (self.lower > 0) == self.is_maximum else Status.INFEASIBLE

    def to_dict(self) -> dict[str, Any]:
        """The verdict in plain Python values."""
        names = [
            "formulation",
            "ok",
            "proved",
            "lower",
            "upper",
            "gap",
            "tol",
            "exact",
            "backward_error",
            "model_gap",
            "faults",
            "notes",
        ]
        return {name: getattr(self, name) for name in names} | {"conditions": [vars(c) for c in self.conditions]}

    def headline(self) -> str:
        verdict = "NOT ok" if not self.ok else "ok" if math.isfinite(self.lower) else f"ok, {self.status}"
        verdict += ", no minimizer" * (self.status is Status.NO_MINIMIZER)
        return f"Certificate for {self.formulation}: {verdict} (bounds {'' if self.proved else 'not '}proved)"

    def lines(self) -> list[tuple[str, str]]:
        """Labels and texts, for the terminal and the notebook alike."""
        lines = [
            ("lower bound", f"{self.lower:.12g}"),
            ("upper bound", f"{self.upper:.12g}"),
            ("gap", f"{self.gap:.1e} (tol {self.tol:g})"),
        ]
        for condition in self.conditions:
            where = "" if condition.index is None else f", worst at {condition.kind} {condition.index}"
            lines.append((condition.name, f"{condition.violation:.1e}{where}"))
        if self.backward_error is not None:
            lines.append(("backward error", f"the bounds hold for data within {self.backward_error:.1e}, relative"))
        if self.model_gap is not None:
            lines.append(("model gap", f"{self.model_gap:.1e} for w and b rounded to floats"))
        return lines + [("fault", fault) for fault in self.faults] + [("note", note) for note in self.notes]

    def __repr__(self) -> str:
        return as_text(self.headline(), self.lines())

    def _repr_html_(self) -> str:
        return as_html(self.headline(), self.lines())


def as_text(headline: str, lines: list[Any]) -> str:
    """A headline over rows of text in aligned columns."""
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "\n".join([headline, *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in lines)])


def as_html(headline: str, lines: list[Any], has_header: bool = False) -> str:
    """A headline over a table. Its headers are the first row with `has_header`, and else each row's label."""

    def cell(text: str, row: int, column: int) -> str:
        is_header = row == 0 if has_header else column == 0 and len(lines[row]) > 1
        tag, scope = ("th", f' scope="{"col" if has_header else "row"}"') if is_header else ("td", "")
        return f'<{tag}{scope} style="text-align:left">{html.escape(text)}</{tag}>'

    rows = [f"<tr>{''.join(cell(text, i, j) for j, text in enumerate(line))}</tr>" for i, line in enumerate(lines)]
    head = f"<thead>{rows.pop(0)}</thead>" if has_header else ""
    table = f"<table>{head}<tbody>{''.join(rows)}</tbody></table>" if lines else ""
    return f"<p><b>{html.escape(headline)}</b></p>{table}"
