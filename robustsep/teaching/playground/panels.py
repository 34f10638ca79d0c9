"""The playground's three displays: the primal, the dual, and the certificate that joins them."""

import math
import textwrap
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from robustsep.plots import plot_hulls, plot_solution
from robustsep.plots.scene import key
from robustsep.plots.style import GREY, INK, SMALL, TEXT, colour, marker
from robustsep.solution import Solution
from robustsep.teaching.playground.sheet import Sheet
from robustsep.teaching.playground.state import REACH, State

LIMITS = ((-REACH, REACH), (-REACH, REACH))
WITNESS = "The point ({x:g}, {y:g}) is a weighted mean of each class, so a plane would need it on both sides."


class Panels:
    def __init__(self, sheet: Sheet) -> None:
        self.primal, self.dual = (sheet.add_axes((left, 0.3, 0.39, 0.62)) for left in (0.19, 0.595))
        self.sheet = sheet
        self.legends: dict[Axes, tuple[list[str], Any]] = {}
        self.is_dual_mapped = False  # into feature space, where points cannot be edited
        self.closing = sheet.add_axes((0.835, 0.035, 0.15, 0.125), navigate=False, xticks=[], yticks=[])
        self.closing.set_title("the gap closing", fontsize=SMALL, y=1)
        self.curves = [self.closing.plot([], [], color=colour(k), linewidth=2)[0] for k in (0, 1)]
        self.verdict = sheet.text(0.5, 0.165, "", fontsize=TEXT + 1, weight="bold")
        self.details = sheet.text(0.5, 0.15, "", fontsize=TEXT, va="top", linespacing=1.35)
        self.numbers = sheet.text(0.665, 0.15, "", fontsize=TEXT, va="top", linespacing=1.35)
        for k, (name, height) in enumerate([("dual", 0.045), ("primal", 0.135)]):
            sheet.text(0.98, height, name, color=colour(k), fontsize=SMALL, ha="right")
        for ax in (self.primal, self.dual):
            ax.set(xticks=[], yticks=[], navigate=False)
        sheet.keep_live(self.primal, self.dual, *self.curves, self.verdict, self.details, self.numbers)

    def show(self, state: State, solution: Solution | None) -> None:
        self.is_dual_mapped = solution is not None and solution.formulation == "kernel_svm"
        for ax in (self.primal, self.dual):
            for artist in [*ax.lines, *ax.collections]:
                artist.remove()
        if solution is None:
            self._show_points(state, self.primal, "Primal")
            self._show_points(state, self.dual, "Dual")
        else:
            self._show_primal(state, solution)
            self._show_dual(solution)
        self._show_certificate(solution)
        self._show_closing(solution)

    def _show_points(self, state: State, ax: Axes, title: str) -> None:
        for k, label in enumerate((-1, 1)):
            x, y = state.X[state.y == label].T
            ax.scatter(x, y, 48, colour(k), marker=marker(k), gid=f"class {k}")
        self._set_legend(ax, [(key(marker(k), color=colour(k)), name) for k, name in enumerate(("−1", "+1"))])
        ax.set(xlim=LIMITS[0], ylim=LIMITS[1], aspect="equal", title=title, xlabel="", ylabel="")

    def _show_primal(self, state: State, solution: Solution) -> None:
        if solution.model is None:
            self._show_points(state, self.primal, "Primal: infeasible\nno plane separates these points")
        else:
            self._draw(plot_solution, solution, self.primal, "Primal", limits=LIMITS, equal=True)

    def _show_dual(self, solution: Solution) -> None:
        if self.is_dual_mapped:
            self._draw(plot_hulls, solution, self.dual, "Dual, projected from feature space", equal=False)
        else:
            self._draw(plot_hulls, solution, self.dual, "Dual", limits=LIMITS, equal=True)

    def _draw(self, plot: Any, solution: Solution, ax: Axes, side: str, **options: Any) -> None:
        """The controls already name the problem, so the title keeps only its line of facts."""
        plot(solution, ax, legend=partial(self._set_legend, ax), **options)
        ax.set(xlabel="", ylabel="")
        ax.title.set_text(f"{side}\n{ax.get_title().splitlines()[-1]}")

    def _set_legend(self, ax: Axes, entries: list[tuple[Any, str]]) -> None:
        """Text is slow to draw and legends seldom change, so they belong to the still part of the sheet."""
        labels, (shown, legend) = [label for _, label in entries], self.legends.get(ax, ([], None))
        if labels == shown:
            return
        if legend is not None:
            legend.remove()
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": ax.transAxes}
        looks: dict[str, Any] = {
            "fontsize": SMALL,
            "frameon": False,
            "columnspacing": 1,
            "handletextpad": 0.4,
        }
        self.legends[ax] = labels, self.sheet.legend(*zip(*entries), ncols=3, **place, **looks)
        self.sheet.forget()

    def _show_certificate(self, solution: Solution | None) -> None:
        self.numbers.set_text("")
        if solution is None:
            self.verdict.set(text="Nothing to separate yet", color=GREY)
            self.details.set_text("Click to add points of both classes.")
            return
        certificate = solution.certificate
        proof = "proved" if certificate.proved else "checked to rounding"
        self.verdict.set(
            text=f"Certificate: {solution.status}, {proof}", color=INK if certificate.ok else colour(1)
        )
        if solution.witness is not None:
            x, y = solution.witness.point.round(2) + 0.0
            self.details.set_text(textwrap.fill(WITNESS.format(x=x, y=y), 44))
        else:
            self.details.set_text("primal: upper bound\ndual: lower bound\nrelative gap")
            self.numbers.set_text(
                f"{certificate.upper:.10g}\n{certificate.lower:.10g}\n{certificate.gap:.0e}"
            )

    def _show_closing(self, solution: Solution | None) -> None:
        """Both bounds at each step of the solver, as multiples of the optimum."""
        has_scale = solution is not None and 0 < solution.objective < math.inf
        steps: Any = np.array(solution.history) if solution is not None and has_scale else np.zeros((0, 4))
        for side, curve in enumerate(self.curves, 1):
            scale = solution.objective if solution is not None else 1
            curve.set_data(np.linspace(0, 1, len(steps)), np.minimum(steps[:, side] / scale, 10))
        self.closing.set(xlim=(0, 1), ylim=(-0.1, 2.5))
