"""The primal and the dual picture of a board, drawn by `robustsep.plots`."""

from dataclasses import replace

import numpy as np

from robustsep.api.solution import Solution
from robustsep.data.arrays import Array
from robustsep.plots.framing import is_legible
from robustsep.plots.hulls import draw_hulls
from robustsep.plots.layers import Layer, Line, Picture
from robustsep.plots.scene import class_dots, class_keys
from robustsep.plots.solutions import picture_of
from robustsep.plots.style import colour, plain
from robustsep.plots.subject import Subject
from robustsep.teaching.playground.board import Board


def visible_frame(board: Board, shape: Array) -> Array:
    """The board's frame, grown about its centre to hold every point and to fill an area of this width and height."""
    frame = np.array(board.frame, float)
    centre = frame.mean(axis=0)
    half = abs(np.vstack([frame, board.X]) - centre).max(axis=0)
    if is_legible(frame):
        half = shape * (half / shape).max()
    return np.array([centre - half, centre + half])


def is_in_feature_space(solution: Solution | None) -> bool:
    """Whether the dual picture shows the mapped points, which cannot be edited."""
    return solution is not None and solution.formulation == "kernel_svm"


def pictures(board: Board, solution: Solution | None, frame: Array) -> dict[str, Picture]:
    """The two pictures, whose titles hold only their facts, since the page names the problem."""
    is_to_scale = is_legible(np.array(board.frame))
    names = [plain(name) for name in board.names]
    xlabel, ylabel = map(plain, board.features or ("x₁", "x₂"))
    dots: list[Layer] = [class_dots(board.X[board.sides == side], side) for side in (0, 1)]
    bare = Picture(dots, frame, is_to_scale, "", xlabel, ylabel, class_keys(names), board.X)
    if solution is None:
        return {"primal": bare, "dual": bare}

    def subject(**options: object) -> Subject:
        found = Subject(solution, options)
        found.names = list(names)
        return found

    on_board = subject(limits=frame.T, equal=is_to_scale)
    if solution.model is None:
        primal = replace(bare, title="no plane is feasible" if solution.certificate.ok else "no plane was found")
    else:
        primal = picture_of(on_board)
    dual = draw_hulls(subject(equal=False, crop=False) if is_in_feature_space(solution) else on_board)
    return {"primal": _with_facts_only(primal), "dual": _with_facts_only(dual)}


def _with_facts_only(picture: Picture) -> Picture:
    facts = picture.title.splitlines()[-1]
    return replace(picture, title=facts.removeprefix("infeasible, "))  # that is said of the primal alone


def closing_bounds(solution: Solution | None) -> Picture | None:
    """Both bounds at each of the solver's steps, as multiples of the optimum, if there was more than one step."""
    if solution is None or len(solution.history) < 2 or not 0 < solution.objective < np.inf:
        return None
    bounds = np.array([(step.lower, step.upper) for step in solution.history]) / solution.objective
    steps = np.linspace(0, 1, len(bounds))
    curves = [np.column_stack([steps, np.nan_to_num(bound).clip(-10, 10)]) for bound in bounds.T]
    return Picture([Line(curve, colour(2 + k), 1.6) for k, curve in enumerate(curves)], np.array([[0, -0.1], [1, 2.1]]))
