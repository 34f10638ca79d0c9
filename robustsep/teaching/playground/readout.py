"""The playground's live certificate, and the path that the two bounds took to it."""

import math
import textwrap

import numpy as np

from robustsep.api.solution import Solution
from robustsep.plots.style import GREY, INK, SMALL, TEXT, TITLE, colour, gap_text
from robustsep.teaching.playground.sheet import Sheet

WITNESS = "The point ({:g}, {:g}) is a weighted mean of each class, so a plane would need it on both sides."


class Readout:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.verdict = sheet.text(0.5, 0.165, "", fontsize=TITLE, weight="bold")
        self.cells = [sheet.text(x, y, "", fontsize=TEXT) for y in (0.128, 0.096, 0.064) for x in (0.5, 0.665)]
        ax = self.closing = sheet.add_axes((0.835, 0.035, 0.15, 0.125), navigate=False, xticks=[], yticks=[])
        ax.set(xlim=(0, 1), ylim=(-0.1, 2.5))
        ax.set_title("the gap closing", fontsize=SMALL)
        self.curves = [ax.plot([], [], color=colour(k), linewidth=2)[0] for k in (0, 1)]
        for k, (name, height) in enumerate([("dual", 0.1), ("primal", 1.95)]):
            ax.text(0.97, height, name, color=colour(k), fontsize=SMALL, ha="right")
        sheet.keep_live(self.verdict, *self.cells, *self.curves)

    def show(self, solution: Solution | None) -> None:
        if solution is None:
            self.verdict.set(text="Nothing to separate yet", color=GREY)
        else:
            proof = "proved" if solution.certificate.proved else "not proved"
            self.verdict.set_text(f"Certificate: {solution.status}, {proof}")
            self.verdict.set_color(INK if solution.certificate.ok else colour(1))
        for cell, text in zip(self.cells, _texts(solution) + [""] * len(self.cells)):
            cell.set_text(text)
        self._show_closing(solution)

    def _show_closing(self, solution: Solution | None) -> None:
        """Both bounds at each of the solver's steps, as multiples of the optimum."""
        steps = np.zeros((0, 2))
        if solution is not None and 0 < solution.objective < math.inf:
            steps = np.array([(step.lower, step.upper) for step in solution.history]) / solution.objective
        for curve, bounds in zip(self.curves, steps.T):
            curve.set_data(np.linspace(0, 1, len(bounds)), bounds.clip(-10, 10))
        if self.closing.get_visible() != (len(steps) > 1):
            self.closing.set_visible(len(steps) > 1)
            self.sheet.forget()


def _texts(solution: Solution | None) -> list[str]:
    """The cells of a table of two columns, row by row."""
    if solution is None:
        return ["Click to add points of both classes."]
    if solution.witness is not None:
        lines = textwrap.wrap(WITNESS.format(*solution.witness.point.round(2) + 0.0), 56)
        return [text for line in lines for text in (line, "")]
    certificate = solution.certificate
    bounds = [
        "primal: upper bound",
        f"{certificate.upper:.10g}",
        "dual: lower bound",
        f"{certificate.lower:.10g}",
    ]
    return [*bounds, "relative gap", gap_text(certificate.gap)]
