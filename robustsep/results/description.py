"""Optimisation problems written out: as text at a prompt, and typeset in a notebook."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from robustsep.results.notation import to_latex

SENSES = {"min": "minimise", "max": "maximise"}


@dataclass(frozen=True)
class Formula:
    """An expression or a constraint, in plain text and in LaTeX."""

    text: str
    latex: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """The formula that is written in the notation of the formulations' docstrings."""
        return cls(text, to_latex(text))


@dataclass(frozen=True)
class Statement:
    """One optimisation problem. `sense` is "min" or "max"."""

    sense: str
    objective: Formula
    constraints: tuple[Formula, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Read "min  objective   s.t.   first,   second", with its wide spaces. Any other text gives None."""
        match = re.fullmatch(r"(min|max)  +(.+?)(?: +s\.t\. +(.+))?", text)
        if match is None:
            return None
        constraints = re.split(r",  +", match[3]) if match[3] else []
        return cls(match[1], Formula.parse(match[2]), tuple(map(Formula.parse, constraints)))

    @property
    def text(self) -> str:
        constraints = ",   ".join(constraint.text for constraint in self.constraints)
        return f"{self.sense}  {self.objective.text}" + (f"   s.t.   {constraints}" if constraints else "")

    @property
    def latex(self) -> str:
        """An `aligned` environment with a line for the objective and one for each constraint."""
        lines = [rf"& \text{{{SENSES[self.sense]}}} && {self.objective.latex}"]
        for k, constraint in enumerate(self.constraints):
            lead = r"\text{subject to}" if k == 0 else ""
            lines.append(f"& {lead} && {constraint.latex}")
        return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"


class Description(str):
    """Text that a notebook typesets. `latex` holds its problems as displayed formulas, to paste into a document.

    `entries` maps a label, such as "primal", to a Statement or to plain text. Empty entries are left out.
    """

    heading: str
    entries: dict[str, Statement | str]
    about: str

    def __new__(cls, heading: str, entries: Mapping[str, Statement | str], about: str = "") -> Self:
        entries = {label: entry for label, entry in entries.items() if entry}
        texts = {label: entry if isinstance(entry, str) else entry.text for label, entry in entries.items()}
        table = "\n".join(f"  {label:<12} {text}" for label, text in texts.items())
        description = super().__new__(cls, "\n\n".join(filter(None, [heading, about, table])))
        description.heading = heading
        description.entries = entries
        description.about = about
        return description

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self.heading, self.entries, self.about)

    @property
    def latex(self) -> str:
        problems = {label: entry for label, entry in self.entries.items() if isinstance(entry, Statement)}
        return "\n\n".join(f"% {label}\n\\[\n{problem.latex}\n\\]" for label, problem in problems.items())

    def __repr__(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        blocks = [f"**{_as_markdown(self.heading)}**", _as_markdown(self.about)]
        for label, entry in self.entries.items():
            lead = f"**{_as_markdown(label[:1].upper() + label[1:])}**"
            if isinstance(entry, Statement):
                blocks.append(f"{lead}\n\n$$\n{entry.latex}\n$$")
            else:
                blocks.append(f"{lead}: {_as_markdown(entry)}")
        return "\n\n".join(filter(None, blocks))


def _as_markdown(text: str) -> str:
    """Markdown that shows this very text. MathJax does not pair dollar signs that lie in separate elements."""
    entities = re.sub(r"[\\`*_\[\]<>&#|~$]", lambda match: f"&#{ord(match[0])};", text)
    return entities.replace("&#36;", "<span>&#36;</span>")
