"""Spheres or boxes that grow around the points until a single plane is left between them."""

from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from robustsep.api.solution import Solution
from robustsep.atoms.sets import uncertainty_named
from robustsep.data.arrays import Array
from robustsep.plots import geometry, plot_solution
from robustsep.plots.framing import frame_around
from robustsep.plots.style import GREY

FRAMES, PAUSE, PER_SECOND = 28, 14, 10


def draw_growth(solution: Solution, share: float, ax: Axes) -> Axes:
    """A `sphere` or `box` solution in two features, with its sets at this share of their largest radius."""
    assert solution.data is not None and solution.radius is not None
    X, largest = solution.data.X, solution.radius
    frame, radius = frame_around(np.vstack([X - largest, X + largest]), equal=True), share * largest
    sets = "boxes" if solution.formulation == "box" else "spheres"
    story = f"many planes separate the {sets if share else 'points'}" if share < 1 else "one plane is left"
    plot_solution(solution, ax, radius=radius, limits=frame.T, legend=False, title=f"ρ = {radius:.2f}: {story}")
    hidden = ("band", "margin") if share == 1 else ("band", "margin", "plane", "support")
    for artist in [*ax.lines, *ax.collections]:
        if artist.get_gid() in hidden:
            artist.remove()
    if share < 1:
        planes = _separating_lines(solution, radius, frame)
        ax.add_collection(LineCollection(planes, colors=GREY, linewidths=1, alpha=0.6, gid="planes"), False)
    return ax


def _separating_lines(solution: Solution, radius: float, frame: Array) -> list[Array]:
    """Turn the best plane in small steps. Wherever a slab is left between the sets, take its middle."""
    assert solution.data is not None
    X, y = solution.data.X, np.sign(solution.decision_function(solution.data))
    sets, lines = uncertainty_named(solution.formulation, X.shape, {"rho": radius}), []
    for angle in np.arctan2(*solution.w[::-1]) + np.radians(np.arange(-90, 90, 4) + 2):
        normal = np.array([np.cos(angle), np.sin(angle)])
        nearest = X @ normal - y * sets.support_function(normal, y)
        low, high = nearest[y < 0].max(), nearest[y > 0].min()
        if low < high:
            lines.append(geometry.level_line(normal, -(low + high) / 2, frame))
    return lines


def animate_growth(solution: Solution, figure: Figure) -> FuncAnimation:
    ax = draw_growth(solution, 1, figure.add_subplot())
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # or the Axes would shift from frame to frame

    def draw(share: float) -> Any:
        for artist in [*ax.lines, *ax.collections]:
            artist.remove()
        draw_growth(solution, share, ax)

    shares = [*np.linspace(0, 1, FRAMES), *[1.0] * PAUSE]
    return FuncAnimation(figure, draw, shares, interval=1000 / PER_SECOND)
