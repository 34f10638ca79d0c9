"""A fitted line or curve in its tube."""

import numpy as np

from robustsep.data.arrays import as_numbers
from robustsep.data.dataset import Dataset
from robustsep.modelling.kernel_structure import tube_width
from robustsep.plots.layers import Picture
from robustsep.plots.scene import Scene
from robustsep.plots.subject import Subject
from robustsep.plots.views import View, feature_label, plain_view


def draw_regression(subject: Subject) -> Picture:
    """With several features, the target is drawn against the prediction, and the fit is the diagonal."""
    solution, data, loss = subject.solution, subject.data, subject.loss
    y, fitted = as_numbers(data.y, "y"), solution.decision_function(data)
    is_curve = data.p == 1
    x = plain_view(data).points[:, 0] if is_curve else fitted
    xlabel = feature_label(data, 0) if is_curve else "projection: the prediction f(x)"
    scene = Scene(View(np.column_stack([x, y]), xlabel, "target y"), subject)
    epsilon = 0.0 if loss is None else loss.pieces.eps
    if loss is not None and subject.params.get("nu") is not None:  # the training rows' residuals set the tube
        epsilon = tube_width(y - fitted, data.sample_weight, subject.params["nu"]) if subject.is_training else 0.0
    scene.fit(*(np.column_stack([x, fitted + side]) for side in (-epsilon, epsilon)), equal=False)
    grid = np.linspace(scene.frame[0, 0], scene.frame[1, 0], 300)
    points = Dataset.unwatched(grid[:, None], schema=solution.schema)
    curve = np.column_stack([grid, solution.decision_function(points) if is_curve else grid])
    scene.points()
    scene.line(curve, "fit", "fit" if is_curve else "y = f(x)")
    if epsilon:
        scene.band(curve - [0, epsilon], curve + [0, epsilon], f"tube, ε = {epsilon:.3g}")
        scene.rings("support, sized by |α|")
    edge = y.clip(fitted - epsilon, fitted + epsilon)
    rows = np.flatnonzero((abs(y - edge) > 1e-6 * np.ptp(y)) & (subject.codes >= 0))
    scene.slacks(rows, np.column_stack([x, edge])[rows], label="slack" if epsilon else "residual")
    return scene.finish(subject.heading(f"objective {solution.objective:.5g}"), is_geometry=False)
