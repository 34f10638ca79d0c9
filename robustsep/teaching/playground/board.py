"""The playground's controls, and what the mouse does: the same in a window, a notebook and a browser."""

import math
from functools import partial
from typing import Any

import numpy as np
from matplotlib.backend_bases import MouseButton
from matplotlib.widgets import RadioButtons, Slider

from robustsep.api.solution import Solution
from robustsep.plots.style import GREY, INK, SMALL, TEXT, colour
from robustsep.teaching.playground.panels import Panels
from robustsep.teaching.playground.readout import Readout
from robustsep.teaching.playground.sheet import Sheet
from robustsep.teaching.playground.state import KERNELS, PROBLEMS, State

SIZE = (12.4, 7.8)  # inches
GRAB = 10  # how near a click must be to a point, in typographic points
TOOLS = {"add +1": 1, "add −1": -1, "relabel": 0, "delete": 0}
SLIDERS = {
    "C": ("C", 0.01, 1000),
    "rho": ("ρ", 0, 1.5),
    "gamma": ("γ", 0.03, 10),
}  # logarithmic unless from 0
HINT = "Drag a point to move it. Shift-click relabels it, and right-click deletes it."


class Playground:
    """`state` holds the points, `solution` their latest answer, and `menus` and `sliders` the controls."""

    def __init__(self, figure: Sheet, state: State, preset: str) -> None:
        self.figure, self.state, self.panels = figure, state, Panels(figure)
        self.readout = Readout(figure)
        self.held: int | None = None
        self.grip = np.zeros(2)  # from the pointer to the held point, so that it does not jump
        self._solution: Solution | None = None
        self.is_current = False
        self.menus: dict[str, RadioButtons] = {}
        self._add_menu("Problem", list(PROBLEMS), state.problem, self._choose_problem)
        self._add_menu("Kernel", list(KERNELS), state.kernel, self._choose_kernel)
        self._add_menu("Points", state.presets, preset, self._choose_preset)
        self._add_menu("A click will", list(TOOLS), "add +1", lambda tool: None)
        self.sliders = {name: self._add_slider(place, name) for place, name in enumerate(SLIDERS)}
        figure.text(0.2, 0.012, HINT, fontsize=SMALL, color=GREY)
        figure.prepare = self._update
        connect = figure.canvas.mpl_connect
        connect("button_press_event", self._on_button_press)
        connect("motion_notify_event", self._on_motion_notify)
        connect("button_release_event", self._on_button_release)
        connect("figure_leave_event", self._on_button_release)  # a release out there would go unseen
        connect("resize_event", lambda event: figure.scale_to_window(SIZE))
        self._dim_unused()

    @property
    def solution(self) -> Solution | None:
        self._update()
        return self._solution

    def choose(self, menu: str, label: str) -> None:
        """Pick from a menu, as a click would."""
        self.menus[menu].set_active([text.get_text() for text in self.menus[menu].labels].index(label))

    def changed(self) -> None:
        """Ask for a new solve and picture."""
        self.is_current = False
        self.figure.canvas.draw_idle()

    def _update(self) -> None:
        if not self.is_current:
            self.is_current, self._solution = True, self.state.solve()
            self.panels.show(self.state, self._solution)
            self.readout.show(self._solution)

    def _add_menu(self, title: str, labels: list[str], chosen: str, on_choice: Any) -> None:
        top = min([menu.ax.get_position().y0 for menu in self.menus.values()], default=1.0) - 0.05
        height = 0.0305 * (len(labels) + 0.3)
        ax = self.figure.add_axes((0.005, top - height, 0.165, height), frame_on=False, navigate=False)
        self.figure.text(0.018, top + 0.004, title, fontsize=TEXT, weight="bold")
        looks: Any = {"label_props": {"fontsize": [TEXT]}, "activecolor": colour(0), "useblit": False}
        menu = self.menus[title] = RadioButtons(ax, labels, labels.index(chosen), **looks)
        menu.drawon = False  # it would draw before the choice is acted on
        menu.on_clicked(on_choice)
        menu.on_clicked(lambda label: self._dim_unused())

    def _add_slider(self, place: int, name: str) -> Slider:
        symbol, low, high = SLIDERS[name]
        ax = self.figure.add_axes((0.22, 0.145 - 0.045 * place, 0.2, 0.04), navigate=False)
        ends = [math.log10(value) if low else value for value in (low, high, self.state.values[name])]
        slider = Slider(ax, symbol, ends[0], ends[1], valinit=ends[2], initcolor="none", handle_style={"size": 13})
        slider.drawon = False
        for text in (slider.label, slider.valtext):
            text.set_fontsize(TEXT + 1)
        slider.valtext.set_text(f"{self.state.values[name]:g}")
        slider.on_changed(partial(self._slide, name))
        self.figure.keep_live(ax)
        return slider

    def _slide(self, name: str, position: float) -> None:
        value = float(f"{10**position:.2g}") if SLIDERS[name][1] else round(position, 2)
        self.state.values[name] = value
        self.sliders[name].valtext.set_text(f"{value:g}")
        self.changed()

    def _choose_problem(self, label: str) -> None:
        self.state.problem = label

    def _choose_kernel(self, label: str) -> None:
        self.state.kernel = label
        self.choose("Problem", "kernel SVM")

    def _choose_preset(self, label: str) -> None:
        self.held = None
        self.state.load(label)

    def _dim_unused(self) -> None:
        """Grey the controls that the problem has no use for."""
        used = PROBLEMS[self.state.problem].sliders
        for name, slider in self.sliders.items():
            slider.active = name in used
            slider.poly.set_facecolor(colour(0) if slider.active else "#C8C8C8")
            for text in (slider.label, slider.valtext):
                text.set_color(INK if slider.active else "#A0A0A0")
        for text in self.menus["Kernel"].labels:
            text.set_color(INK if "gamma" in used else "#8A8A8A")
        self.figure.forget()
        self.changed()

    def _on_button_press(self, event: Any) -> None:
        is_board = event.inaxes is self.panels.primal or (
            event.inaxes is self.panels.dual and not self.panels.is_dual_mapped
        )
        if not is_board or event.dblclick:  # a browser reports a double click on top of its two clicks
            return
        self.ax, point = event.inaxes, np.array([event.xdata, event.ydata])
        row, tool = self._row_at(event), self.menus["A click will"].value_selected
        if event.button == MouseButton.RIGHT:
            tool = "delete"
        elif "shift" in event.modifiers:
            tool = "relabel"
        self.held = None
        if TOOLS[tool]:
            self.held = self.state.add(point, TOOLS[tool]) if row is None else row
            self.grip = np.zeros(2) if row is None else self.state.X[row] - point
        elif row is not None:
            (self.state.delete if tool == "delete" else self.state.relabel)(row)
        self.changed()

    def _on_motion_notify(self, event: Any) -> None:
        if self.held is not None:
            self.state.move(self.held, self.ax.transData.inverted().transform((event.x, event.y)) + self.grip)
            self.changed()

    def _on_button_release(self, event: Any) -> None:
        self.held = None

    def _row_at(self, event: Any) -> int | None:
        distances = np.hypot(*(self.ax.transData.transform(self.state.X) - (event.x, event.y)).T)
        return int(distances.argmin()) if (distances <= GRAB * self.figure.dpi / 72).any() else None
