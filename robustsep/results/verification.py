"""What `verify` found."""

import math
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from robustsep.checker.certificate import Certificate, Status, as_html, as_text
from robustsep.data.arrays import dense
from robustsep.data.dataset import Dataset
from robustsep.results.solution import BaseSolution

Interval = tuple[float, float]
MAX_LISTED = 40  # entries of an array in a counterexample
HEADERS = {
    "Independent solves": ("problem", "status", "objective", "gap", "bounds"),
    "Identities": ("check", "identity", "left side", "right side"),
}


@dataclass(frozen=True)
class Identity:
    """Two quantities that theory says are equal, each known to lie in an interval."""

    name: str
    left: Interval
    right: Interval

    @property
    def holds(self) -> bool:
        """The intervals meet, give or take the rounding of a square root or a quotient."""
        low, high = max(self.left[0], self.right[0]), min(self.left[1], self.right[1])
        return bool(low <= high or low <= high + 1e-14 * abs(high))


@dataclass(repr=False)
class Report:
    """Independent solves by label, the identities between them, and what was skipped and why."""

    data: Dataset
    separable: bool | None = None
    solutions: dict[str, BaseSolution] = field(default_factory=dict)
    identities: list[Identity] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    dual_check: "DualCheck | None" = None  # of a user's written dual

    @property
    def ok(self) -> bool:
        """Every answer is certified and every identity holds."""
        is_certified = all(answer.status is not Status.INACCURATE for answer in self.solutions.values())
        is_dual_sound = self.dual_check is None or self.dual_check.ok
        return is_certified and is_dual_sound and all(identity.holds for identity in self.identities)

    def to_dict(self) -> dict[str, Any]:
        """The report in plain Python values."""
        return {
            "ok": self.ok,
            "separable": self.separable,
            "solutions": {
                label: {"status": s.status, "objective": s.objective, "certificate": s.certificate.to_dict()}
                for label, s in self.solutions.items()
            },
            "identities": [vars(identity) | {"holds": identity.holds} for identity in self.identities],
            "skipped": self.skipped,
            "dual_check": None
            if self.dual_check is None
            else {"ok": self.dual_check.ok, "reason": self.dual_check.reason},
        }

    def _sections(self) -> list[tuple[str, list[Any]]]:
        kind = {True: ", separable", False: ", not separable", None: ""}[self.separable]
        solves = [
            (label, s.status, f"{s.objective:.10g}", f"{c.gap:.0e}", "proved" if c.proved else "not proved")
            for label, s in self.solutions.items()
            for c in [s.certificate]
        ]
        laws = [("holds" if i.holds else "FAILS", i.name, _shown(i.left), _shown(i.right)) for i in self.identities]
        witnesses = [(str(s.witness),) for s in self.solutions.values() if not isinstance(s.witness, dict | None)]
        sections: list[tuple[str, list[Any]]] = [
            (f"{self.data.n:,} rows x {self.data.p:,} features{kind}", witnesses[:1]),
            ("Independent solves", solves),
        ]
        sections += [("Identities", laws)] if laws else []
        if self.dual_check is not None:
            sections.append(("The written dual", [(line,) for line in repr(self.dual_check).splitlines()]))
        sections += [("Notes", notes)] if (notes := self._notes()) else []
        sections += [("Skipped", [(reason,) for reason in self.skipped])] if self.skipped else []
        sections = [(title, [HEADERS[title], *rows] if title in HEADERS else rows) for title, rows in sections]
        return [*sections, ("Verified." if self.ok else "NOT verified.", [])]

    def _notes(self) -> list[tuple[str, str]]:
        """Why an answer is not certified, or what its bounds rest on."""
        doubtful = {label: c for label, s in self.solutions.items() if not ((c := s.certificate).ok and c.proved)}
        return [(label, note) for label, c in doubtful.items() for note in (*c.faults, *c.notes)]

    def __repr__(self) -> str:
        return "\n\n".join(as_text(*section) for section in self._sections())

    def _repr_html_(self) -> str:
        return "".join(as_html(title, rows, has_header=title in HEADERS) for title, rows in self._sections())


def _shown(interval: Interval) -> str:
    low, high = interval
    if low == high or math.isfinite(low) and high - low <= 2e-5 * abs(low):
        return f"{(low + high) / 2:.9g}"
    return f"{low:.7g} to {high:.7g}"


@dataclass(frozen=True, eq=False, repr=False)
class Counterexample:
    """A problem on which a written dual fails: the bounds proved for each side, and the points that attain them."""

    data: Dataset
    params: dict[str, Any]
    primal: Certificate
    dual: Certificate
    primal_point: dict[str, Any]
    dual_point: dict[str, Any]

    @property
    def finding(self) -> str:
        return f"On {self.data.n:,} rows the primal {_outcome(self.primal)}, but the dual {_outcome(self.dual)}."

    def lines(self) -> list[tuple[str, str]]:
        data = self.data
        arrays = {"X": data.X, "y": data.y, "weights": None if (data.sample_weight == 1).all() else data.sample_weight}
        lines = [(name, _listed(values)) for name, values in arrays.items() if values is not None]
        lines += [("parameters", ", ".join(f"{name}={value}" for name, value in self.params.items()))]
        for side, point in (("primal", self.primal_point), ("dual", self.dual_point)):
            lines.append((f"{side} point", ", ".join(f"{name} = {_listed(value)}" for name, value in point.items())))
        return [line for line in lines if line[1]]

    def __repr__(self) -> str:
        return as_text(self.finding, self.lines())


@dataclass(frozen=True, eq=False, repr=False)
class DualCheck:
    """What `check_dual` found. It is true only if the dual passed."""

    ok: bool
    reason: str
    counterexample: Counterexample | None = None

    def __bool__(self) -> bool:
        return self.ok

    def _parts(self) -> tuple[str, list[tuple[str, str]]]:
        lines = [] if self.counterexample is None else self.counterexample.lines()
        return f"{'Passed' if self.ok else 'Failed'}. {self.reason}", lines

    def __repr__(self) -> str:
        return as_text(*self._parts())

    def _repr_html_(self) -> str:
        return as_html(*self._parts())


def _outcome(side: Certificate) -> str:
    if side.status in (Status.INFEASIBLE, Status.UNBOUNDED):
        return f"is {side.status}"
    return f"has the optimum {side.objective:.6g}" if side.ok else f"lies from {side.lower:.6g} to {side.upper:.6g}"


def _listed(values: Any) -> str:
    if np.prod(np.shape(values)) > MAX_LISTED:
        return f"({' x '.join(map(str, np.shape(values)))} values)"
    rounded = np.round(dense(values), 4) + 0.0 if np.asarray(dense(values)).dtype.kind == "f" else np.asarray(values)
    return re.sub(r"\.0\b", "", str(rounded.tolist()))
