"""The regions of a kernel model, or of many classes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from robustsep.data.arrays import Array
from robustsep.data.tasks import Task
from robustsep.plots.scene import MOST_MARKED, Scene, key
from robustsep.plots.style import GREY, INK, colour
from robustsep.plots.subject import Subject
from robustsep.plots.views import classes_view, plain_view, scores_view

KERNEL_VALUES = 4e7  # for one grid


def draw_kernel(subject: Subject, ax: Axes) -> Axes:
    """In one or two features the boundary is a curve. In more, the rows are spread by their scores."""
    solution, is_flat = subject.solution, subject.data.p <= 2 and subject.params["kernel"] != "precomputed"
    has_margins = solution.task is Task.TWO_CLASSES
    scene = Scene(
        ax,
        plain_view(subject.data) if is_flat else scores_view(subject.data, solution.decision_function(subject.data)),
        subject,
    )
    scene.fit(equal=None if is_flat else False)
    scene.points()
    if is_flat:
        x, y, scores = _grid(scene, int(np.clip(np.sqrt(KERNEL_VALUES / max(len(solution.support), 1)), 60, 110)))
        sides = [(-scores, 0), (scores, 1)] if has_margins else [(scores, 0)]
        for lead, k in sides:
            _fill(ax, x, y, lead, k)
        _contour(scene, (x, y, scores), [0], "boundary", "boundary", color=INK, linewidth=2.2)
        if has_margins:
            style = {"color": GREY, "linewidth": 1.2, "linestyle": "--"}
            _contour(scene, (x, y, scores), [-1, 1], "margin", "margins, f = ±1", **style)
    else:
        scene.line(scene.level(0), "plane", "boundary")
        if has_margins:
            scene.band(scene.level(-1), scene.level(1), "margins, f = ±1")
    scene.rings()
    return scene.finish(subject.heading(f"objective {solution.objective:.5g}"), is_geometry=is_flat)


def draw_classes(subject: Subject, ax: Axes) -> Axes:
    """Regions are drawn only where the picture decides the prediction: a slice would mislead."""
    solution = subject.solution
    view, is_faithful = classes_view(subject.data, solution.W)
    scene = Scene(ax, view, subject)
    scene.points()
    if is_faithful:
        x, y, scores = _grid(scene, 300)
        for k in range(scores.shape[2]):
            lead = scores[..., k] - np.delete(scores, k, axis=2).max(axis=2)
            _fill(ax, x, y, lead, k)
            _contour(scene, (x, y, lead), [0], "boundary", None if k else "boundaries", color=INK, linewidth=1.6)
    is_wrong = (solution.decision_function(subject.data).argmax(axis=1) != subject.codes) & (subject.codes >= 0)
    if 0 < is_wrong.sum() <= MOST_MARKED:
        x, y = view.points[is_wrong].T
        style: dict[str, Any] = {"facecolors": "none", "edgecolors": INK, "linewidths": 0.9}
        ax.scatter(x, y, 3.2 * scene.dot_area, zorder=5, gid="errors", **style)
        scene.entries.append((key("o", 11, color=INK, markerfacecolor="none"), "misclassified"))
    return scene.finish(subject.heading(f"objective {solution.objective:.5g}", f"{is_wrong.sum():,} misclassified"))


def _grid(scene: Scene, steps: int) -> tuple[Array, Array, Array]:
    """The model's scores over the frame."""
    x, y = np.meshgrid(*np.linspace(scene.frame[0], scene.frame[1], steps).T)
    cells, basis, solution = np.column_stack([x.ravel(), y.ravel()]), scene.view.basis, scene.subject.solution
    assert basis is not None
    if scene.subject.is_linear:
        scores = cells @ (solution.W @ basis).T + solution.b
    else:
        scores = solution.decision_function(cells @ basis.T)
    return x, y, scores.reshape(*x.shape, *scores.shape[1:])


def _fill(ax: Axes, x: Array, y: Array, lead: Array, k: int) -> None:
    if lead.max() > 0:
        region = ax.contourf(x, y, lead, [0, 2 * lead.max()], colors=[colour(k)], alpha=0.13, zorder=1)
        region.set_gid(f"region {k}")


def _contour(scene: Scene, grid: tuple[Array, ...], levels: list[int], gid: str, label: Any, **style: Any) -> None:
    levels = [level for level in levels if grid[2].min() < level < grid[2].max()]
    if levels:
        plurals: Any = {name + "s": [value] for name, value in ({"linestyle": "-"} | style).items()}
        scene.ax.contour(*grid, levels, zorder=3, **plurals).set_gid(gid)
        scene.entries += [(Line2D([], [], **style), label)] * bool(label)
