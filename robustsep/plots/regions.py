"""The regions of a kernel model, or of many classes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.colors import to_rgba

from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.tasks import Task
from robustsep.plots.layers import NOWHERE, Dots, Line, Lines, Picture, Region
from robustsep.plots.scene import MARGIN_STYLE, MAX_MARKED, Scene
from robustsep.plots.style import colour
from robustsep.plots.subject import Subject
from robustsep.plots.views import View, class_scores_view, classes_view, means_view, plain_view, scores_view
from robustsep.results.schemes import class_scores, pairs, winners

KERNEL_VALUES = 4e7  # for one grid


def draw_kernel(subject: Subject) -> Picture:
    """In one or two features the boundary is a curve. In more, the rows are spread by their scores."""
    solution, is_flat = subject.solution, subject.data.p <= 2 and subject.params.get("kernel") != "precomputed"
    has_margins = solution.task is Task.TWO_CLASSES and "kernel" in subject.params
    scene = Scene(
        plain_view(subject.data) if is_flat else scores_view(subject.data, solution.decision_function(subject.data)),
        subject,
    )
    scene.fit(equal=None if is_flat else False)
    scene.points()
    if is_flat:
        x, y, scores = _grid(scene, int(np.clip(np.sqrt(KERNEL_VALUES / max(len(solution.support), 1)), 60, 110)))
        sides = [(-scores, 0), (scores, 1)] if solution.task is Task.TWO_CLASSES else [(scores, 0)]
        for lead, k in sides:
            _fill(scene, (x, y, lead), k)
        _contour(scene, (x, y, scores), [0], "boundary", Line(NOWHERE), "boundary")
        if has_margins:
            _contour(scene, (x, y, scores), [-1, 1], "margin", Line(NOWHERE, **MARGIN_STYLE), "margins, f = ±1")
    else:
        scene.line(scene.level(0), "plane", "boundary")
        if has_margins:
            scene.band(scene.level(-1), scene.level(1), "margins, f = ±1")
    scene.rings()
    return scene.finish(subject.heading(f"objective {solution.objective:.5g}"), is_geometry=is_flat)


def draw_classes(subject: Subject) -> Picture:
    """Regions are drawn only where the picture decides the prediction: a slice would mislead."""
    solution = subject.solution
    if solution.model is None:
        scene = Scene(means_view(subject.data, subject.codes == 0), subject)
        scene.points()
        return scene.finish(subject.heading("some part has no model"))
    view, is_faithful = _classes_view(subject)
    scene = Scene(view, subject)
    if not hasattr(solution, "w"):
        scene.fit(equal=None if is_faithful else False)
    scene.points()
    if is_faithful:
        cost = len(solution.b) + (0 if hasattr(solution, "w") else len(solution.support))
        x, y, scores = _grid(scene, int(np.clip(np.sqrt(KERNEL_VALUES / cost), 60, 300)))
        for k, lead in enumerate(_leads(scores, solution.scheme, len(subject.names))):
            _fill(scene, (x, y, lead), k)
            _contour(scene, (x, y, lead), [0], "boundary", Line(NOWHERE, width=1.6), None if k else "boundaries")
    is_wrong = (solution.decision_function(subject.data).argmax(axis=1) != subject.codes) & (subject.codes >= 0)
    if 0 < is_wrong.sum() <= MAX_MARKED:
        scene.layers.append(Dots(view.points[is_wrong], "o", 3.2 * scene.dot_area, width=0.9, gid="errors", zorder=5))
        scene.entries.append((Dots(NOWHERE, "o", 121), "misclassified"))
    return scene.finish(subject.heading(f"objective {solution.objective:.5g}", f"{is_wrong.sum():,} misclassified"))


def _classes_view(subject: Subject) -> tuple[View, bool]:
    """The view, and whether a place in it decides the prediction."""
    solution, data = subject.solution, subject.data
    if hasattr(solution, "w"):
        return classes_view(data, solution.W, solution.scheme == "ovo")
    if data.p <= 2 and subject.params["kernel"] != "precomputed":
        return plain_view(data), True
    return class_scores_view(solution.part_scores(data)), False


def _leads(scores: Array, scheme: str, count: int) -> Iterator[Array]:
    """For each class, values on the grid that are positive where it is predicted, and near 0 at its boundary."""
    if scheme != "ovo":
        for k in range(count):
            yield scores[..., k] - np.delete(scores, k, axis=2).max(axis=2)
        return
    winner = winners(class_scores(scores.reshape(-1, scores.shape[2]), scheme, count)).reshape(scores.shape[:2])
    for k in range(count):
        own = [place for place, pair in enumerate(pairs(count)) if k in pair]
        yield np.where(winner == k, 1, -1) * abs(scores[..., own]).min(axis=2)  # votes change where a score is 0


def _grid(scene: Scene, steps: int) -> tuple[Array, Array, Array]:
    """The model's scores over the frame."""
    x, y = np.meshgrid(*np.linspace(scene.frame[0], scene.frame[1], steps).T)
    cells, basis, solution = np.column_stack([x.ravel(), y.ravel()]), scene.view.basis, scene.subject.solution
    assert basis is not None
    if hasattr(solution, "w"):
        planes = solution.W if np.ndim(solution.b) else solution.w
        scores = cells @ (planes @ basis).T + solution.b
    else:
        score = solution.part_scores if solution.parts else solution.decision_function
        scores = score(Dataset.unwatched(cells @ basis.T, schema=solution.schema))
    return x, y, scores.reshape(*x.shape, *scores.shape[1:])


def _fill(scene: Scene, grid: tuple[Array, ...], k: int) -> None:
    """Shade, in the k-th class's colour, the region where the grid's values are positive."""
    if grid[2].max() > 0:
        parts: Any = contour_generator(*grid, fill_type="OuterOffset").filled(0, 2 * grid[2].max())
        rings = [ring for corners, ends in zip(*parts) for ring in np.split(corners, ends[1:-1])]
        scene.layers.append(Region(rings, to_rgba(colour(k), 0.13), gid=f"region {k}", zorder=1))


def _contour(scene: Scene, grid: tuple[Array, ...], levels: list[int], gid: str, key: Line, label: str | None) -> None:
    """Draw the curves on which the grid takes these values, in the style of `key`."""
    levels = [level for level in levels if grid[2].min() < level < grid[2].max()]
    if levels:
        tracer = contour_generator(*grid, line_type="Separate")
        curves = [np.asarray(curve) for level in levels for curve in tracer.lines(level)]
        scene.layers.append(Lines(curves, key.colour, key.width, key.dash, gid=gid))
        if label:
            scene.entries.append((key, label))
