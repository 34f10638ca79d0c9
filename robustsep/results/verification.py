"""What `verify` found."""

from dataclasses import dataclass, field
from typing import Any

from robustsep.checker.certificate import Status, as_html, as_text
from robustsep.data.dataset import Dataset
from robustsep.results.solution import BaseSolution

Interval = tuple[float, float]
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
        return bool(low <= high + 1e-14 * abs(high))


@dataclass(repr=False)
class Report:
    """Independent solves by label, the identities between them, and what was skipped and why."""

    data: Dataset
    separable: bool | None = None
    solutions: dict[str, BaseSolution] = field(default_factory=dict)
    identities: list[Identity] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Every answer is certified and every identity holds."""
        is_certified = all(answer.status is not Status.INACCURATE for answer in self.solutions.values())
        return is_certified and all(identity.holds for identity in self.identities)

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
        }

    def _sections(self) -> list[tuple[str, list[Any]]]:
        kind = {True: ", separable", False: ", not separable", None: ""}[self.separable]
        solves = [
            (label, s.status, f"{s.objective:.10g}", f"{c.gap:.0e}", "proved" if c.proved else "not proved")
            for label, s in self.solutions.items()
            for c in [s.certificate]
        ]
        laws = [("holds" if i.holds else "FAILS", i.name, _shown(i.left), _shown(i.right)) for i in self.identities]
        witnesses = [(str(s.witness),) for s in self.solutions.values() if s.witness is not None]
        sections: list[tuple[str, list[Any]]] = [
            (f"{self.data.n:,} rows x {self.data.p:,} features{kind}", witnesses[:1]),
            ("Independent solves", solves),
        ]
        sections += [("Identities", laws)] if laws else []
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
    if low == high or high - low <= 2e-5 * abs(low):
        return f"{(low + high) / 2:.9g}"
    return f"{low:.7g} to {high:.7g}"
