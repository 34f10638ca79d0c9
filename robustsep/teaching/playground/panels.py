"""The playground's two pictures, the primal and the dual."""

from functools import partial
from typing import Any

from matplotlib.axes import Axes

from robustsep.api.solution import Solution
from robustsep.plots import plot_hulls, plot_solution
from robustsep.plots.scene import key
from robustsep.plots.style import SMALL, TITLE, colour, marker
from robustsep.teaching.playground.sheet import Sheet
from robustsep.teaching.playground.state import REACH, State

LIMITS = ((-REACH, REACH), (-REACH, REACH))
INFEASIBLE = "infeasible, "  # said of the primal, so not for the dual's title


class Panels:
    def __init__(self, sheet: Sheet) -> None:
        self.primal, self.dual = (sheet.add_axes((left, 0.3, 0.39, 0.62)) for left in (0.19, 0.595))
        self.sheet = sheet
        self.legends: dict[Axes, tuple[list[str], Any]] = {}
        self.is_dual_mapped = False  # into feature space, where points cannot be edited
        for ax in (self.primal, self.dual):
            ax.set(xticks=[], yticks=[], navigate=False)
        sheet.keep_live(self.primal, self.dual)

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

    def _show_points(self, state: State, ax: Axes, title: str) -> None:
        for k, label in enumerate((-1, 1)):
            x, y = state.X[state.y == label].T
            ax.scatter(x, y, 48, colour(k), marker=marker(k), gid=f"class {k}")
        self._set_legend(ax, [(key(marker(k), color=colour(k)), name) for k, name in enumerate(("−1", "+1"))])
        ax.set(xlim=LIMITS[0], ylim=LIMITS[1], aspect="equal")
        ax.set_title(title, fontsize=TITLE)

    def _show_primal(self, state: State, solution: Solution) -> None:
        if solution.model is None:
            why = "no plane separates these points" if solution.certificate.ok else "no plane was found"
            self._show_points(state, self.primal, f"Primal: {solution.status}\n{why}")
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
        ax.title.set_text(f"{side}\n{ax.get_title().splitlines()[-1].removeprefix(INFEASIBLE)}")

    def _set_legend(self, ax: Axes, entries: list[tuple[Any, str]]) -> None:
        """Text is slow to draw and legends seldom change, so they belong to the still part of the sheet."""
        labels, (shown, legend) = [label for _, label in entries], self.legends.get(ax, ([], None))
        if labels == shown:
            return
        if legend is not None:
            legend.remove()
        place: Any = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": ax.transAxes}
        looks: dict[str, Any] = {
            "fontsize": SMALL,
            "frameon": False,
            "columnspacing": 1,
            "handletextpad": 0.4,
        }
        self.legends[ax] = (
            labels,
            self.sheet.legend([handle for handle, _ in entries], labels, ncols=3, **place, **looks),
        )
        self.sheet.forget()
