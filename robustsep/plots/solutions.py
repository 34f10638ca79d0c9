"""The picture that suits a solution."""

from typing import Any

from matplotlib.axes import Axes

from robustsep.data.tasks import Task
from robustsep.plots.hulls import draw_hulls
from robustsep.plots.layers import Picture
from robustsep.plots.painting import paint
from robustsep.plots.planes import draw_plane
from robustsep.plots.regions import draw_classes, draw_kernel
from robustsep.plots.regression import draw_regression
from robustsep.plots.style import axes_or_new
from robustsep.plots.subject import HULLS, MARGINS, Subject
from robustsep.results.solution import BaseSolution


def plot_solution(solution: BaseSolution, ax: Axes | None = None, **options: Any) -> Axes:
    """Draw the rows with the solution's plane, hulls, regions or tube, or with the reason why it has none.

    The options are `data`, `radius`, `zoom`, `crop`, `limits`, `equal`, `title` and `legend`.
    """
    return paint(picture_of(Subject(solution, options)), axes_or_new(ax))


def picture_of(subject: Subject) -> Picture:
    """The picture that suits the subject's solution."""
    solution = subject.solution
    if solution.parts:
        draw = draw_classes
    elif solution.task is Task.REGRESSION:
        draw = draw_regression
    elif isinstance(solution.witness, dict):  # of a tree, and no point in two hulls
        draw = draw_plane
    elif subject.name in HULLS or (subject.name in (*MARGINS, "kernel_svm") and solution.model is None):
        draw = draw_hulls
    elif solution.task is Task.MANY_CLASSES and solution.model is not None:
        draw = draw_classes
    elif solution.model is not None and not subject.is_linear:
        draw = draw_kernel
    else:
        draw = draw_plane
    return draw(subject)


def plot_hulls(solution: BaseSolution, ax: Axes | None = None, **options: Any) -> Axes:
    """The dual view of a margin problem or an SVM: its multipliers pick the closest points of two hulls."""
    return paint(draw_hulls(Subject(solution, options)), axes_or_new(ax))
