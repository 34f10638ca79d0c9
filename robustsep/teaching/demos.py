"""The demos by name, shown in a window or saved."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from robustsep.data.errors import InputError, unknown
from robustsep.plots.saving import write_gif
from robustsep.plots.style import FORMATS, has_window, image_format, new_figure, panels, save
from robustsep.teaching import figures
from robustsep.teaching.growing import PER_SECOND, animate_growth, draw_growth


@dataclass(frozen=True)
class Demo:
    summary: str
    draw: Callable[..., None]  # takes an Axes for each panel
    grows: str | None = None  # the formulation whose sets grow, if the demo moves

    def figure(self, window: bool = False) -> Figure:
        """The demo as a still picture."""
        axes = panels(len(inspect.signature(self.draw).parameters), window)
        self.draw(*axes)
        return cast(Figure, axes[0].figure)


def _stages(name: str, first: Axes, second: Axes, third: Axes) -> None:
    solution = figures.largest(name)
    for ax, share in ((first, 0), (second, 0.7), (third, 1)):
        draw_growth(solution, share, ax)


DEMOS = {
    "spheres": Demo("spheres grow until one plane is left (also a GIF)", partial(_stages, "sphere"), "sphere"),
    "boxes": Demo("boxes grow until one plane is left (also a GIF)", partial(_stages, "box"), "box"),
} | {draw.__name__: Demo(inspect.getdoc(draw) or "", draw) for draw in figures.IN_ORDER}


def run_demo(name: str, output: str | os.PathLike[str] | None = None) -> None:
    """Show a demo in a window, or save it as PNG, SVG, PDF or, if it moves, GIF."""
    if name not in DEMOS:
        raise unknown("demo", name, DEMOS)
    demo = DEMOS[name]
    if output is None:
        _show(demo)
    elif image_format(output, (*FORMATS, ".gif")) != ".gif":
        save(demo.figure(), output)
    elif demo.grows is None:
        raise InputError(f"Only spheres and boxes move. Save {name} as PNG, SVG or PDF.")
    else:
        animation = animate_growth(figures.largest(demo.grows), new_figure((6.4, 5.2), window=False))
        write_gif(animation, output, fps=PER_SECOND, dpi=90)


def _show(demo: Demo) -> None:
    from matplotlib import pyplot

    if not has_window():
        raise InputError("No window can be opened here. Give an output file, such as demo.png.")
    _alive = animate_growth(figures.largest(demo.grows), new_figure()) if demo.grows else demo.figure(window=True)
    pyplot.show(block=True)
