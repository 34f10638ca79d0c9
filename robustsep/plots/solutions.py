"""The picture that suits a solution."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from robustsep.plots import geometry
from robustsep.plots.scene import Scene, fits_to_scale
from robustsep.plots.style import axes_or_new, plain
from robustsep.plots.views import means_view, plane_view
from robustsep.solution import Solution


def plot_solution(solution: Solution, ax: Axes | None = None, **options: Any) -> Axes:
    """Draw the rows with the plane, or with their hulls where there is none."""
    data, classes = solution.data, solution.classes
    assert data is not None
    codes = np.zeros(data.n, int) if classes is None else np.searchsorted(classes, data.y)
    has_plane = solution.model is not None and solution.w.any()
    view = plane_view(data, solution.w, solution.b) if has_plane else means_view(data, codes)
    names = ["rows"] if classes is None else [plain(label) for label in classes]
    scene = Scene(axes_or_new(ax), view, codes, names, fits_to_scale(view))
    scene.fit()
    scene.points()
    scene.rings(solution.alpha)
    if has_plane:
        scene.line(scene.level(0), "plane", "plane")
    else:
        scene.shapes([geometry.hull(view.points[codes == k]) for k in (0, 1)], (0, 1), "hulls", "hulls")
    return scene.finish(f"{plain(solution.formulation)}: {solution.status}")
